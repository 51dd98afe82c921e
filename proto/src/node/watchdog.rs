//! Tells systemd that a node is ready, and that it still runs.

use std::time::{Duration, Instant};

use sd_notify::NotifyState;

/// Does nothing unless systemd started this process.
pub struct Watchdog {
    period: Option<Duration>,
    fed_at: Instant,
}

impl Watchdog {
    /// Says that the node is ready.
    pub fn start() -> Self {
        sd_notify::notify(&[NotifyState::Ready]).ok();
        Self {
            period: sd_notify::watchdog_enabled().map(|limit| (limit / 4).min(Duration::from_secs(2))),
            fed_at: Instant::now(),
        }
    }

    /// Call it from the node's own loop, so that a loop that hangs is noticed.
    pub fn feed(&mut self) {
        if self.period.is_some_and(|period| self.fed_at.elapsed() >= period) {
            sd_notify::notify(&[NotifyState::Watchdog]).ok();
            self.fed_at = Instant::now();
        }
    }
}
