//! Announces each piece that a camera sees at once, and has it classified in the background.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
        mpsc::{self, SyncSender, TrySendError},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use setsort_proto::{Reading, Thing, node::Problem};

use super::Sink;
use crate::{Event, camera::View, classifier::Classifier, settings::ClassifierSettings};

/// Each holds its pictures, so this bounds the memory.
const MOST_WAITING: usize = 32;

pub struct Sighting {
    /// On the bridge's clock.
    pub at: Duration,
    pub speed: Option<f32>,
    pub is_several: bool,
    /// Best first.
    pub views: Vec<View>,
    pub color: Option<[u8; 3]>,
}

#[derive(Clone)]
pub struct Desk {
    pub sink: Sink,
    waiting: SyncSender<(u64, Instant, Sighting)>,
    next_number: Arc<AtomicU64>,
    most_views: usize,
}

impl Desk {
    /// With `is_patient`, no piece is taken until the classifier is free for it.
    pub fn open(settings: &ClassifierSettings, sink: Sink, is_patient: bool) -> Result<Self> {
        let missing = "a camera needs a classifier: set `url` or `command` under [vision.classifier]";
        let classifier = Arc::new(Classifier::new(settings).context(missing)?);
        let (waiting, queue) =
            mpsc::sync_channel::<(u64, Instant, Sighting)>(if is_patient { 0 } else { MOST_WAITING });
        let queue = Arc::new(Mutex::new(queue));
        for _ in 0..settings.at_once {
            let (classifier, queue, sink) = (classifier.clone(), queue.clone(), sink.clone());
            let next = move || queue.lock().ok()?.recv().ok();
            thread::spawn(move || {
                while let Some((number, since, Sighting { views, color, .. })) = next() {
                    match classifier.read(&views, color, if is_patient { Instant::now() } else { since }) {
                        Ok((reading, _)) => drop(sink.send(Event::Read(number, reading))),
                        Err(error) => give_up(&sink, number, format!("{error:#}")),
                    }
                }
            });
        }
        Ok(Self { sink, waiting, next_number: Arc::default(), most_views: settings.views.into() })
    }

    /// Never waits for the classifier.
    pub fn take(&self, sighting: Sighting) {
        if let Some(Err(TrySendError::Full((number, ..)))) =
            self.announce(sighting).map(|job| self.waiting.try_send(job))
        {
            give_up(&self.sink, number, "the classifier is too far behind".to_owned());
        }
    }

    pub fn take_when_free(&self, sighting: Sighting) {
        self.announce(sighting).map(|job| self.waiting.send(job));
    }

    fn announce(&self, mut sighting: Sighting) -> Option<(u64, Instant, Sighting)> {
        let number = self.next_number.fetch_add(1, Ordering::Relaxed);
        self.sink.send(Event::Passed { number, at: sighting.at, speed: sighting.speed });
        if sighting.is_several || sighting.views.is_empty() {
            let thing = if sighting.is_several { Thing::Several } else { Thing::Piece };
            self.sink.send(Event::Read(number, Reading { thing, ..Reading::default() }));
            return None;
        }
        sighting.views.truncate(self.most_views);
        Some((number, Instant::now(), sighting))
    }
}

fn give_up(sink: &Sink, number: u64, cause: String) {
    sink.send(Event::Problem(Problem::ClassifierFailed, format!("a piece goes on unread: {cause}")));
    sink.send(Event::Read(number, Reading::default()));
}
