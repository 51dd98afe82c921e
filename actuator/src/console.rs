//! Drives the board by hand, one job at a time, for setting a rig up.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use setsort_proto::node::{Settings, process, stash::Stash};
use tokio::time::Instant;

use crate::{
    Memory,
    board::{Board, Job},
    node,
    port::{self, Port},
    settings::{Hardware, Section},
};

pub struct Console {
    pub hardware: Hardware,
    path: String,
    port: Port,
    board: Board,
    clock: process::Clock,
    /// Keeps the actuator from starting meanwhile.
    _stash: Stash,
}

impl Console {
    pub async fn open(settings: &Settings, section: &Section) -> Result<Self> {
        let ((path, baud), hardware) = (section.port()?, section.hardware()?);
        let (stash, memory, loss) = Stash::open::<Memory>(node::memory_path(settings)?)
            .context("the chute cannot be moved by hand while the actuator runs, or another such command")?;
        if let Some(halt) = memory.after(loss, process::new_run_id()).halt {
            bail!("the rig is stopped ({}); start the actuator and run `setsort resume` first", halt.cause);
        }
        let port = Port::open(path, baud).map_err(|error| anyhow!(port::describe(path, &error)))?;
        let board = Board::new(&hardware);
        let mut console =
            Self { hardware, path: path.to_owned(), port, board, clock: process::Clock::start(), _stash: stash };
        console.work_until(Board::is_idle, Duration::MAX).await?;
        Ok(console)
    }

    /// Returns how long it took.
    pub async fn carry_out(&mut self, job: Job) -> Result<Duration> {
        let before = Instant::now();
        self.board.start(job);
        self.work_until(Board::is_idle, Duration::MAX).await?;
        Ok(before.elapsed())
    }

    pub fn set_feeder(&mut self, on: bool) {
        self.board.set_feeder(on);
    }

    /// Whether the drop sensor has fired since the last call.
    pub fn take_drop(&mut self) -> bool {
        self.board.take_drop()
    }

    /// Looks after the board meanwhile.
    pub async fn wait(&mut self, time: Duration) -> Result<()> {
        self.work_until(|_| false, self.clock.now().saturating_add(time)).await
    }

    /// Stops whatever is under way, and leaves the motors safe.
    pub async fn close(mut self) -> Result<()> {
        self.board = Board::new(&self.hardware);
        self.work_until(Board::is_idle, Duration::MAX).await
    }

    async fn work_until(&mut self, is_done: fn(&Board) -> bool, deadline: Duration) -> Result<()> {
        let failed = |error| anyhow!(port::describe(&self.path, &error));
        loop {
            self.board.poll(self.clock.now()).map_err(|fault| anyhow!(fault.trouble()))?;
            self.port.write(&self.board.take_bytes_to_send()).await.map_err(failed)?;
            if is_done(&self.board) || self.clock.now() >= deadline {
                return Ok(());
            }
            let wake_at = self.board.wake_at().unwrap_or_default().min(deadline);
            tokio::select! {
                biased;
                bytes = self.port.read() => self.board.receive(&bytes.map_err(failed)?),
                () = self.clock.sleep_until(wake_at) => {}
            }
        }
    }
}
