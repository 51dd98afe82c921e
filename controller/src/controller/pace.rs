//! How fast pieces land, and for how long they have.

use std::{collections::VecDeque, time::Duration};

/// A longer wait for a piece is an empty hopper or a fault, not machine time.
const LONGEST_GAP: Duration = Duration::from_secs(60);
const GAPS_IN_RATE: usize = 60;
/// A crash loses at most this much of a tub's hours.
const RECORDED_EVERY: Duration = Duration::from_secs(30);

#[derive(Debug, Default)]
pub struct Pace {
    last: Option<Duration>,
    gaps: VecDeque<Duration>,
    unrecorded: Duration,
}

impl Pace {
    /// Returns machine time that is due to be recorded.
    pub fn piece_landed(&mut self, now: Duration) -> Option<Duration> {
        if let Some(gap) = self.last.replace(now).map(|last| now.saturating_sub(last)).filter(|gap| *gap <= LONGEST_GAP)
        {
            self.unrecorded += gap;
            self.gaps.push_front(gap);
            self.gaps.truncate(GAPS_IN_RATE);
        }
        (self.unrecorded >= RECORDED_EVERY).then(|| std::mem::take(&mut self.unrecorded))
    }

    /// Returns all the machine time not yet recorded.
    pub fn stop(&mut self) -> Option<Duration> {
        self.last = None;
        Some(std::mem::take(&mut self.unrecorded)).filter(|time| !time.is_zero())
    }

    /// It falls to nothing while no piece comes.
    pub fn per_minute(&self, now: Duration) -> f32 {
        let waited = self.last.map(|last| now.saturating_sub(last)).filter(|waited| *waited <= LONGEST_GAP);
        let time = waited.map(|waited| self.gaps.iter().sum::<Duration>() + waited).filter(|time| !time.is_zero());
        time.map_or(0.0, |time| 60.0 * self.gaps.len() as f32 / time.as_secs_f32())
    }
}
