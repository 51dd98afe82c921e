//! Estimates rig time from round trips to the actuator.

use std::{collections::VecDeque, time::Duration};

use setsort_proto::{ClockPong, RigTime, RunId};

/// Few enough that the two clocks cannot drift apart within them.
const SAMPLES: usize = 8;

#[derive(Debug, Default)]
pub struct RigClock {
    samples: VecDeque<Sample>,
}

#[derive(Debug)]
struct Sample {
    actuator_run: RunId,
    round_trip_micros: u64,
    /// Rig time less local time.
    offset_micros: i128,
}

impl RigClock {
    pub fn learn(&mut self, now: Duration, pong: ClockPong) {
        let Some(round_trip_micros) = (now.as_micros() as u64).checked_sub(pong.ping.asker_micros) else { return };
        let halfway = pong.ping.asker_micros + round_trip_micros / 2;
        let (actuator_run, offset_micros) = (pong.now.actuator_run, i128::from(pong.now.micros) - i128::from(halfway));
        self.keep_only(Some(actuator_run));
        self.samples.push_front(Sample { actuator_run, round_trip_micros, offset_micros });
        self.samples.truncate(SAMPLES);
    }

    /// Forgets what was learnt of any other actuator's clock.
    pub fn keep_only(&mut self, actuator_run: Option<RunId>) {
        self.samples.retain(|sample| Some(sample.actuator_run) == actuator_run);
    }

    /// Goes by the quickest round trip, since the error is at most half of it.
    pub fn rig_time(&self, now: Duration) -> Option<RigTime> {
        let best = self.samples.iter().min_by_key(|sample| sample.round_trip_micros)?;
        let micros = u64::try_from(now.as_micros() as i128 + best.offset_micros).ok()?;
        Some(RigTime { actuator_run: best.actuator_run, micros })
    }
}
