//! The logic of the chute board, apart from its pins. The simulator runs this same code.
#![no_std]

use setsort_proto::serial::{Deframer, Frame, Order, Position, Progress, Release, Report, Request, WATCHDOG_MILLIS};

/// How long the gate stays open for a piece that does not fall.
const FALL_MILLIS: u64 = 1_000;

pub trait Hardware {
    fn start_move(&mut self, to: Position);
    /// `None` while the chute moves.
    fn resting_position(&mut self) -> Option<Position>;
    fn set_gate(&mut self, open: bool);
    /// Whether the drop sensor has fired since the last call.
    fn take_drop(&mut self) -> bool;
    fn set_feeder(&mut self, on: bool);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Motion {
    #[default]
    Idle,
    Parking,
    Aiming,
    GateOpen {
        since_millis: u64,
        at: Position,
    },
}

#[derive(Debug, Default)]
pub struct Board {
    deframer: Deframer,
    acknowledged: Option<u16>,
    last_release: Option<Release>,
    motion: Motion,
    heard_at_millis: u64,
}

impl Board {
    /// Takes one byte from the host. A good request is answered; a garbled one is not, so the host repeats it.
    pub fn receive(&mut self, now_millis: u64, byte: u8, hardware: &mut impl Hardware) -> Option<Frame> {
        let request: Request = self.deframer.push(byte)?.ok()?;
        self.heard_at_millis = now_millis;
        if request.order == Order::Hello {
            (self.acknowledged, self.last_release) = (Some(request.sequence), None);
        } else if self.acknowledged.is_some_and(|last| last != request.sequence) {
            self.acknowledged = Some(request.sequence);
            self.start(request, hardware);
        }
        hardware.set_feeder(request.feeder_on && self.acknowledged.is_some());
        self.advance(now_millis, hardware);
        Some(self.report())
    }

    /// Call often. Reports when a move or release has ended.
    pub fn tick(&mut self, now_millis: u64, hardware: &mut impl Hardware) -> Option<Frame> {
        if now_millis.saturating_sub(self.heard_at_millis) >= WATCHDOG_MILLIS {
            hardware.set_feeder(false);
        }
        let was_busy = self.motion != Motion::Idle;
        self.advance(now_millis, hardware);
        (was_busy && self.motion == Motion::Idle).then(|| self.report())
    }

    fn start(&mut self, request: Request, hardware: &mut impl Hardware) {
        match (self.motion, request.order) {
            (Motion::Idle, Order::Park(position)) => {
                hardware.start_move(position);
                self.motion = Motion::Parking;
            }
            (Motion::Idle, Order::Release(position)) => {
                hardware.start_move(position);
                self.motion = Motion::Aiming;
                self.last_release = Some(Release { sequence: request.sequence, progress: Progress::UnderWay });
            }
            _ => {}
        }
    }

    fn advance(&mut self, now_millis: u64, hardware: &mut impl Hardware) {
        match (self.motion, hardware.resting_position()) {
            (Motion::Parking, Some(_)) => self.motion = Motion::Idle,
            (Motion::Aiming, Some(at)) => {
                // Whatever tripped the sensor earlier was not this piece.
                hardware.take_drop();
                hardware.set_gate(true);
                self.motion = Motion::GateOpen { since_millis: now_millis, at };
            }
            _ => {}
        }
        if let Motion::GateOpen { since_millis, at } = self.motion {
            let fell = hardware.take_drop();
            if fell || now_millis.saturating_sub(since_millis) >= FALL_MILLIS {
                hardware.set_gate(false);
                self.motion = Motion::Idle;
                if let Some(release) = &mut self.last_release {
                    release.progress = if fell { Progress::Fell(at) } else { Progress::NothingFell };
                }
            }
        }
    }

    fn report(&self) -> Frame {
        let busy = self.motion != Motion::Idle;
        Frame::new(&Report { acknowledged: self.acknowledged, busy, last_release: self.last_release })
    }
}
