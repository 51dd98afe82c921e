//! Keeps the chute usable: connects, homes, recovers from faults, and stands still when only the operator can help.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use setsort_proto::{Bucket, HaltId, Pose, RunId, Travel, Trouble, TroubleKind};

use crate::{
    board::{Board, Fault, Job, Remedy},
    settings::Hardware,
};

const RECONNECT_AFTER: Duration = Duration::from_millis(500);
/// After so many stalls and the like with no piece delivered between them, the operator must look.
const SETBACKS: u8 = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Halt {
    pub id: HaltId,
    pub cause: String,
    #[serde(default)]
    kind: TroubleKind,
    #[serde(default)]
    remedy: Option<String>,
}

impl Halt {
    pub(crate) fn new(id: HaltId, Trouble { kind, cause, remedy }: Trouble) -> Self {
        Self { id, cause, kind, remedy }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    PortClosed,
    Waiting {
        until: Duration,
    },
    /// Connected or connecting, with the motors off.
    Unhomed,
    Working(Job),
    /// Homed, and still from this time on, which may lie ahead while it settles.
    Ready {
        since: Duration,
    },
}

pub struct Chute {
    hardware: Hardware,
    run: RunId,
    board: Option<Board>,
    stage: Stage,
    pose: Pose,
    /// Why the chute is not ready, from a fault until it has homed again.
    fault: Option<Fault>,
    halt: Option<Halt>,
    setbacks: u8,
    halts: u64,
    is_shutting_down: bool,
    new_faults: Vec<Fault>,
}

impl Chute {
    pub fn new(run: RunId, hardware: Hardware, halt: Option<Halt>) -> Self {
        Self {
            hardware,
            run,
            board: None,
            stage: Stage::PortClosed,
            pose: Pose::default(),
            fault: None,
            halt,
            setbacks: 0,
            halts: 0,
            is_shutting_down: false,
            new_faults: Vec::new(),
        }
    }

    pub fn board(&mut self) -> Option<&mut Board> {
        self.board.as_mut()
    }

    pub fn halt(&self) -> Option<&Halt> {
        self.halt.as_ref()
    }

    /// What the operator should be told. `saved` is the halt that the disk has.
    pub fn trouble(&self, saved: Option<HaltId>) -> Option<Trouble> {
        let Some(Halt { id, cause, mut kind, remedy }) = self.halt.clone() else {
            return self.fault.as_ref().map(Fault::trouble);
        };
        if let TroubleKind::OperatorStop { is_saved } = &mut kind {
            *is_saved = saved == Some(id);
        }
        Some(Trouble { kind, cause, remedy })
    }

    /// The faults since the last call that broke off work, rather than just an attempt to recover.
    pub fn take_new_faults(&mut self) -> Vec<Fault> {
        std::mem::take(&mut self.new_faults)
    }

    /// Homed, whether moving or not.
    pub fn is_up(&self) -> bool {
        matches!(self.stage, Stage::Ready { .. } | Stage::Working(Job::Move(_) | Job::OpenGate))
    }

    /// Where it stands, if it can take a job now.
    pub fn ready_at(&self, now: Duration) -> Option<Pose> {
        matches!(self.stage, Stage::Ready { since } if since <= now).then_some(self.pose)
    }

    /// The bucket that it has stood over all the time from `since` on.
    pub fn bucket_since(&self, since: Duration, travel: &Travel) -> Option<Bucket> {
        let pose = self.ready_at(since)?;
        (0..travel.stops.len() as u16).map(Bucket).find(|&bucket| travel.pose_for(bucket, pose) == pose)
    }

    /// Only when it [is ready](Self::ready_at).
    pub fn start(&mut self, job: Job) {
        self.board.iter_mut().for_each(|board| board.start(job));
        self.stage = Stage::Working(job);
    }

    pub fn note_delivery(&mut self) {
        self.setbacks = 0;
    }

    pub fn port_opened(&mut self) {
        self.reconnect();
    }

    pub fn port_failed(&mut self, now: Duration, trouble: Trouble) {
        self.fail(now, Fault::Port(trouble));
        (self.board, self.stage) = (None, Stage::PortClosed);
    }

    /// Stops everything at once.
    pub fn fail(&mut self, now: Duration, fault: Fault) {
        let was_connected = matches!(self.stage, Stage::Working(_) | Stage::Ready { .. });
        self.setbacks = self.setbacks.saturating_add((fault.remedy() == Remedy::TryAgain).into());
        let cause = match fault.remedy() {
            Remedy::Operator => Some(fault.to_string()),
            Remedy::TryAgain if self.setbacks >= SETBACKS => Some(format!("{fault}, again and again")),
            _ => None,
        };
        if let Some(cause) = cause.filter(|_| self.halt.is_none()) {
            self.halts += 1;
            self.halt =
                Some(Halt::new(HaltId(self.run.0.wrapping_add(self.halts)), Trouble { cause, ..fault.trouble() }));
        }
        self.new_faults.extend(was_connected.then(|| fault.clone()));
        self.fault = Some(fault);
        match self.stage {
            Stage::PortClosed => {}
            _ if was_connected => self.reconnect(),
            _ => (self.board, self.stage) = (None, Stage::Waiting { until: now + RECONNECT_AFTER }),
        }
    }

    pub fn emergency_stop(&mut self, now: Duration, id: HaltId) {
        if self.halt.replace(Halt::new(id, Fault::OperatorStop.trouble())).is_none() {
            self.fail(now, Fault::OperatorStop);
        }
    }

    pub fn resume(&mut self) {
        (self.halt, self.fault, self.setbacks) = (None, None, 0);
        if self.stage != Stage::PortClosed {
            // The operator may have moved anything by hand.
            self.reconnect();
        }
    }

    /// Leaves the motors off, for good.
    pub fn shut_down(&mut self) {
        if !std::mem::replace(&mut self.is_shutting_down, true) && self.board.is_some() {
            self.reconnect();
        }
    }

    pub fn has_shut_down(&self) -> bool {
        self.is_shutting_down && self.board.as_ref().is_none_or(Board::is_idle)
    }

    fn reconnect(&mut self) {
        (self.board, self.stage) = (Some(Board::new(&self.hardware)), Stage::Unhomed);
    }

    pub fn wake_at(&self, now: Duration) -> Option<Duration> {
        let own = match self.stage {
            Stage::Waiting { until: at } | Stage::Ready { since: at } => Some(at).filter(|at| *at > now),
            _ => None,
        };
        own.into_iter().chain(self.board.as_ref().and_then(Board::wake_at)).min()
    }

    pub fn poll(&mut self, now: Duration) {
        if matches!(self.stage, Stage::Waiting { until } if now >= until) && !self.is_shutting_down {
            self.reconnect();
        }
        while let Some(board) = &mut self.board {
            match (board.poll(now).map(|()| board.is_idle()), self.stage) {
                (Err(fault), _) => self.fail(now, fault),
                (Ok(true), Stage::Unhomed) if self.halt.is_none() && !self.is_shutting_down => self.start(Job::Home),
                (Ok(true), Stage::Working(job)) => return self.finish(now, job),
                (Ok(_), _) => return,
            }
        }
    }

    fn finish(&mut self, now: Duration, job: Job) {
        let settled_at = now + self.hardware.mechanics.settle_time;
        let (pose, since) = match job {
            // No layer is set until the first move.
            Job::Home => (Pose { position: 0.0, layer: u8::MAX }, now),
            Job::Move(pose) => (pose, settled_at),
            Job::OpenGate => (self.pose, now),
        };
        (self.pose, self.stage, self.fault) = (pose, Stage::Ready { since }, None);
    }
}
