//! A gated rig on a pseudo-terminal: the real board logic, with a feeder, camera and chute that take no time.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::fd::{AsFd, OwnedFd},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, Weak},
    time::Instant,
};

use nix::{
    fcntl::{FcntlArg, FdFlag, OFlag, fcntl},
    poll::{PollFd, PollFlags, poll},
    pty::openpty,
    sys::termios::{SetArg, cfmakeraw, tcgetattr, tcsetattr},
};
use setsort_firmware::{Board, Hardware};
use setsort_proto::{
    Bucket, Reading,
    serial::{Frame, Position},
};

use crate::Workshop;

const TICK_MILLIS: u8 = 10;

/// Runs until it is dropped.
#[derive(Debug)]
pub struct Rig {
    port: PathBuf,
    machine: Arc<Mutex<Machine>>,
    /// With no slave open, the master reads only errors.
    _slave: OwnedFd,
}

#[derive(Debug)]
struct Machine {
    workshop: Workshop,
    position: Position,
    feeder_on: bool,
    /// The trip of the piece that waits at the gate.
    at_gate: Option<usize>,
    dropped: bool,
    noise: Vec<u8>,
}

impl Rig {
    /// Bucket `n` stands `n` times this many steps from home.
    pub const STEPS_BETWEEN_BUCKETS: i32 = 160;

    /// The camera writes one JSON line to `classifier` for each piece, so a piece's serial is its trip's number.
    pub fn start(workshop: Workshop, classifier: impl Write + Send + 'static) -> io::Result<Self> {
        let pty = openpty(None, None)?;
        // Until the actuator sets the port up, the terminal would echo the board's bytes back to it.
        let mut settings = tcgetattr(&pty.slave)?;
        cfmakeraw(&mut settings);
        tcsetattr(&pty.slave, SetArg::TCSANOW, &settings)?;
        fcntl(&pty.master, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        for end in [&pty.master, &pty.slave] {
            fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        }
        let machine = Machine {
            workshop,
            position: Position(0),
            feeder_on: false,
            at_gate: None,
            dropped: false,
            noise: Vec::new(),
        };
        let rig =
            Self { port: nix::unistd::ttyname(&pty.slave)?, machine: Arc::new(Mutex::new(machine)), _slave: pty.slave };
        let machine = Arc::downgrade(&rig.machine);
        std::thread::spawn(move || run(File::from(pty.master), &machine, classifier));
        Ok(rig)
    }

    pub fn port(&self) -> &Path {
        &self.port
    }

    /// Whether every piece that was in the hopper has fallen.
    pub fn has_run_empty(&self) -> bool {
        let machine = lock(&self.machine);
        machine.at_gate.is_none() && machine.workshop.floor.in_hopper() == 0
    }

    /// Sends these bytes to the host between two frames.
    pub fn add_noise(&self, bytes: &[u8]) {
        lock(&self.machine).noise.extend(bytes);
    }

    /// Lays one more piece at the gate, behind the camera's back. Returns the number of its trip.
    pub fn put_at_gate(&self) -> usize {
        let mut machine = lock(&self.machine);
        let trip = machine.workshop.floor.start_trip(0);
        *machine.at_gate.insert(trip)
    }

    pub fn with_workshop<T>(&self, act: impl FnOnce(&mut Workshop) -> T) -> T {
        act(&mut lock(&self.machine).workshop)
    }
}

fn lock(machine: &Mutex<Machine>) -> MutexGuard<'_, Machine> {
    machine.lock().expect("the simulation does not panic")
}

fn run(mut port: File, machine: &Weak<Mutex<Machine>>, mut classifier: impl Write) -> io::Result<()> {
    let (started, mut board, mut bytes) = (Instant::now(), Board::default(), [0; 256]);
    loop {
        let readable =
            poll(&mut [PollFd::new(port.as_fd(), PollFlags::POLLIN)], TICK_MILLIS).is_ok_and(|ready| ready > 0);
        let count = if readable { port.read(&mut bytes)? } else { 0 };
        let Some(machine) = machine.upgrade() else { return Ok(()) };
        let (mut machine, now) = (lock(&machine), started.elapsed().as_millis() as u64);
        let mut frames: Vec<_> =
            bytes[..count].iter().filter_map(|&byte| board.receive(now, byte, &mut *machine)).collect();
        frames.extend(board.tick(now, &mut *machine));
        let (reading, noise) = (machine.feed(), std::mem::take(&mut machine.noise));
        drop(machine);

        for bytes in frames.iter().map(Frame::bytes).chain([&noise[..]]) {
            // As on a wire, what nobody reads is lost.
            port.write_all(bytes).ok();
        }
        if let Some(Reading { parts, colors, .. }) = reading {
            let line = serde_json::json!({ "parts": parts, "colors": colors });
            classifier.write_all(format!("{line}\n").as_bytes())?;
        }
    }
}

impl Machine {
    fn feed(&mut self) -> Option<Reading> {
        let (trip, reading) = (self.feeder_on && self.at_gate.is_none()).then(|| self.workshop.feed())??;
        self.at_gate = Some(trip);
        Some(reading)
    }
}

impl Hardware for Machine {
    fn start_move(&mut self, to: Position) {
        self.position = to;
    }

    fn resting_position(&mut self) -> Option<Position> {
        Some(self.position)
    }

    fn set_gate(&mut self, open: bool) {
        if let Some(trip) = self.at_gate.take_if(|_| open) {
            self.workshop.floor.land(trip, Bucket((self.position.0 / Rig::STEPS_BETWEEN_BUCKETS) as u16));
            self.dropped = true;
        }
    }

    fn take_drop(&mut self) -> bool {
        std::mem::take(&mut self.dropped)
    }

    fn set_feeder(&mut self, on: bool) {
        self.feeder_on = on;
    }
}
