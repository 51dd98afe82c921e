//! When each frame was taken. Frames are taken evenly, but arrive late by varying amounts.

use std::{collections::VecDeque, time::Duration};

const REMEMBERED: usize = 90;
/// Until so many have come, the camera is believed to keep the rate that it was asked for.
const MEASURED_FROM: usize = 10;

pub struct FrameClock {
    asked_period: f64,
    /// Frames, and when they arrived, in seconds.
    arrivals: VecDeque<(f64, f64)>,
}

impl FrameClock {
    pub fn new(fps: f32) -> Self {
        Self { asked_period: 1.0 / f64::from(fps), arrivals: VecDeque::new() }
    }

    pub fn note(&mut self, frame: u64, arrived_at: Duration) {
        self.arrivals.push_back((frame as f64, arrived_at.as_secs_f64()));
        self.arrivals.drain(..self.arrivals.len().saturating_sub(REMEMBERED));
    }

    /// In seconds: the median over stretches of half the memory, which one stall cannot spoil.
    pub fn period(&self) -> f64 {
        if self.arrivals.len() < MEASURED_FROM {
            return self.asked_period;
        }
        let stretches = self.arrivals.iter().zip(self.arrivals.iter().skip(self.arrivals.len() / 2));
        let mut periods: Vec<_> = stretches.map(|(first, last)| (last.1 - first.1) / (last.0 - first.0)).collect();
        let middle = periods.len() / 2;
        periods.select_nth_unstable_by(middle, f64::total_cmp).1.max(1e-4)
    }

    /// Goes by the promptest of the frames around it.
    pub fn time_of(&self, frame: f64) -> Duration {
        let (period, near) = (self.period(), self.arrivals.iter().rev().take(MEASURED_FROM));
        let time = near.map(|(other, arrived_at)| arrived_at + (frame - other) * period).fold(f64::MAX, f64::min);
        Duration::try_from_secs_f64(time).unwrap_or_default()
    }
}
