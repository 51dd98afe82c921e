//! The `[actuator]` section of `setsort.toml`: the board's port and where the buckets stand.

use std::time::Duration;

use serde::Deserialize;
use setsort_proto::{BadLayout, Bucket, Layout, serial::Position};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Chute {
    /// There is no default: the actuator must not write to a device that happens to be plugged in.
    pub port: Option<String>,
    pub baud: u32,
    pub buckets: u16,
    pub safe_bucket: u16,
    /// In pieces.
    pub bucket_capacity: Option<u32>,
    /// In motor steps from home.
    pub first_bucket_steps: i32,
    pub steps_between_buckets: i32,
    /// How long a piece waits at the gate for its route before it goes to the safe bucket.
    pub route_timeout_ms: u32,
}

impl Default for Chute {
    fn default() -> Self {
        Self {
            port: None,
            baud: 115_200,
            buckets: 16,
            safe_bucket: 0,
            bucket_capacity: None,
            first_bucket_steps: 0,
            steps_between_buckets: 200,
            route_timeout_ms: 3_000,
        }
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadChute {
    #[error(transparent)]
    Layout(#[from] BadLayout),
    #[error("`steps_between_buckets` must not be 0, or so large that the last bucket is out of range")]
    Spacing,
    #[error("neither `baud` nor `route_timeout_ms` may be 0")]
    Zero,
}

impl Chute {
    pub fn check(&self) -> Result<(), BadChute> {
        let span = self.steps_between_buckets.checked_mul(self.buckets.into());
        self.layout().check()?;
        if span.filter(|&span| span != 0).and_then(|span| span.checked_add(self.first_bucket_steps)).is_none() {
            Err(BadChute::Spacing)
        } else if self.route_timeout_ms == 0 || self.baud == 0 {
            Err(BadChute::Zero)
        } else {
            Ok(())
        }
    }

    pub fn layout(&self) -> Layout {
        Layout { buckets: self.buckets, safe: Bucket(self.safe_bucket), capacity: self.bucket_capacity }
    }

    pub fn route_timeout(&self) -> Duration {
        Duration::from_millis(self.route_timeout_ms.into())
    }

    pub fn position(&self, bucket: Bucket) -> Position {
        Position(self.first_bucket_steps + self.steps_between_buckets * i32::from(bucket.0))
    }

    /// `None` if the chute stands anywhere but squarely over a bucket.
    pub fn bucket_at(&self, position: Position) -> Option<Bucket> {
        let steps = position.0.checked_sub(self.first_bucket_steps)?;
        let bucket = Bucket(steps.checked_div(self.steps_between_buckets)?.try_into().ok()?);
        (bucket.0 < self.buckets && self.position(bucket) == position).then_some(bucket)
    }
}
