//! Views of a piece in, a reading out.

mod calibration;
mod reply;
mod service;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
pub use calibration::{Calibration, Example, FOLDS, calibration_error};
pub use reply::Reply;
use setsort_proto::{IdSpace, Reading};

use self::service::Service;
use crate::{camera::View, settings::ClassifierSettings};

pub struct Classifier {
    service: Service,
    ids: IdSpace,
    calibration: Calibration,
    views: usize,
    timeout: Duration,
}

impl Classifier {
    /// `None` if the settings name none.
    pub fn new(settings: &ClassifierSettings) -> Option<Self> {
        let &ClassifierSettings { ids, calibration, views, .. } = settings;
        Some(Self {
            service: Service::new(settings)?,
            ids,
            calibration,
            views: views.into(),
            timeout: settings.timeout(),
        })
    }

    /// `views` are best first. The time allowed runs from `seen_at`.
    pub fn read(&self, views: &[View], color: Option<[u8; 3]>, seen_at: Instant) -> Result<(Reading, Reply)> {
        let crops: Vec<_> = views.iter().take(self.views).map(View::crop).collect();
        let reply = self.service.ask(&crops, seen_at + self.timeout).context("the classifier failed")?;
        let reading = Reading { measured_color: color, ..reply.reading(self.ids, &self.calibration) };
        reading.check().context("the classifier's reply cannot be used")?;
        Ok((reading, reply))
    }
}
