//! The actuator as a process.

use std::{
    io,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use setsort_proto::{
    Node,
    node::process::{self, NodeArgs},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    time,
};
use tokio_serial::{SerialPortBuilderExt, SerialStream};

use crate::{Actuator, Chute, Event, Output};

const TICK: Duration = Duration::from_millis(50);
const REOPEN_AFTER: Duration = Duration::from_millis(500);
/// A port that takes no bytes for this long is stuck, and must not hold up the node.
const WRITE_WITHIN: Duration = Duration::from_millis(200);
const STOP_WITHIN: Duration = Duration::from_secs(1);

/// Run the actuator: it drives the chute board and reports where each piece landed
#[derive(Debug, clap::Parser)]
#[command(version)]
pub struct Args {
    #[command(flatten)]
    node: NodeArgs,
}

pub fn run(args: Args) -> Result<()> {
    let settings = args.node.start()?;
    let chute: Chute = settings.section("actuator")?;
    chute.check().context("bad setting in [actuator]")?;
    let path =
        chute.port.clone().context("set `port` in [actuator] to the board's serial port, such as /dev/ttyACM0")?;

    process::block_on(async {
        let (started, run) = (Instant::now(), process::new_run_id());
        let mut port = Port { path, baud: chute.baud, stream: None, reopen_at: time::Instant::now(), failure: None };
        let mut actuator = Actuator::new(run, chute);
        let mut session = settings.connect(Some(Node::Actuator), run, &Actuator::TOPICS);
        let (mut stop, mut ticks) = (std::pin::pin!(args.node.stop_requested()?), process::ticks(TICK));
        let mut stopping_since: Option<Instant> = None;
        while stopping_since.is_none_or(|since| !actuator.is_at_rest() && since.elapsed() < STOP_WITHIN) {
            let event = tokio::select! {
                incoming = session.next() => Event::Broker(incoming),
                event = port.next() => event,
                _ = ticks.tick() => Event::Tick,
                () = &mut stop, if stopping_since.is_none() => {
                    stopping_since = Some(Instant::now());
                    Event::Stop
                }
            };
            for output in actuator.step(started.elapsed(), event) {
                match output {
                    Output::Publish(message) => session.publish(&message),
                    Output::ToBoard(frame) => port.write(frame.bytes()).await,
                }
            }
        }
        session.close().await;
        Ok(())
    })
}

/// A serial port that opens itself again after a failure.
struct Port {
    path: String,
    baud: u32,
    stream: Option<SerialStream>,
    reopen_at: time::Instant,
    failure: Option<io::Error>,
}

impl Port {
    async fn next(&mut self) -> Event {
        let result = match (self.failure.take(), &mut self.stream) {
            (Some(failure), _) => Err(failure),
            (None, Some(stream)) => {
                let mut bytes = [0; 256];
                match stream.read(&mut bytes).await {
                    Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
                    read => read.map(|count| Event::FromBoard(bytes[..count].to_vec())),
                }
            }
            (None, None) => {
                time::sleep_until(self.reopen_at).await;
                // After a kill, an exclusive pseudo-terminal can be reopened only by root.
                let opened = tokio_serial::new(&self.path, self.baud).exclusive(false).open_native_async();
                opened.map(|stream| self.stream = Some(stream)).map(|()| Event::PortOpened).map_err(io::Error::from)
            }
        };
        result.unwrap_or_else(|error| {
            (self.stream, self.reopen_at) = (None, time::Instant::now() + REOPEN_AFTER);
            Event::PortFailed(format!("cannot use the serial port {}: {error}", self.path))
        })
    }

    /// A frame that cannot be written is as good as lost on the wire, and is repeated like one.
    async fn write(&mut self, bytes: &[u8]) {
        if let Some(stream) = &mut self.stream {
            let written = time::timeout(WRITE_WITHIN, stream.write_all(bytes)).await;
            self.failure = written.unwrap_or_else(|elapsed| Err(elapsed.into())).err();
        }
    }
}
