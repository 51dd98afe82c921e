//! Where pieces come from. Each source runs in the background and sends the bridge its events.

mod child;
mod desk;
mod frame_clock;
mod lines;
pub mod mjpeg;
mod photos;
mod video;

use std::{io, thread, time::Duration};

use anyhow::{Context, Result};
pub use frame_clock::FrameClock;
pub use photos::is_photo;
use setsort_proto::node::{Settings, process};
use tokio::sync::mpsc;
pub use video::file as video_command;

use self::{
    child::{Habit, Program},
    desk::Desk,
};
use crate::{
    Event,
    settings::{Section, Source},
};

const USUAL_DEVICE: &str = "/dev/video0";

/// It closes when the source has ended and its last piece has been classified. An error ends the bridge.
pub type Events = mpsc::Receiver<Result<Event>>;
/// Starts the source. Call it inside the runtime.
pub type Starter = Box<dyn FnOnce()>;

#[derive(Clone)]
struct Sink {
    events: mpsc::Sender<Result<Event>>,
    clock: process::Clock,
}

impl Sink {
    /// From a thread. Returns whether the bridge is still there.
    fn send(&self, event: Event) -> bool {
        self.events.blocking_send(Ok(event)).is_ok()
    }

    async fn tell(&self, event: Event) {
        self.events.send(Ok(event)).await.ok();
    }

    fn run_task(self, work: impl Future<Output = Result<()>> + Send + 'static) -> Starter {
        let reporting = async move {
            if let Err(error) = work.await {
                self.events.send(Err(error)).await.ok();
            }
        };
        Box::new(|| drop(tokio::spawn(reporting)))
    }

    fn run_thread(self, work: impl FnOnce() -> Result<()> + Send + 'static) -> Starter {
        Box::new(|| {
            drop(thread::spawn(move || work().err().map(|error| self.events.blocking_send(Err(error)).is_ok())))
        })
    }
}

/// Whether the feeder must wait until the source says that it can see.
pub fn needs_time_to_start(section: &Section) -> bool {
    section.source != Source::Stdin && (section.source != Source::Photos || section.watch)
}

pub fn prepare(settings: &Settings, section: &Section, clock: process::Clock) -> Result<(Starter, Events)> {
    let Section { source, command, path, camera, classifier, watch, .. } = section.clone();
    let (events, received) = mpsc::channel(16);
    let (sink, folder) = (Sink { events, clock }, classifier.folder.clone());
    let (own, path) = (sink.clone(), std::path::absolute(path.unwrap_or(USUAL_DEVICE.into()))?);
    let starter = match source {
        Source::Stdin => {
            sink.run_thread(move || lines::read(io::stdin().lock(), &own, &|| ()).context("cannot read standard input"))
        }
        Source::Command => {
            let program = Program {
                words: command,
                folder,
                habit: Habit::Quiet(Duration::from_millis(section.ready_after_ms.into())),
            };
            sink.run_task(program.supervise(own.clone(), move |output, pulse| lines::read(output, &own, pulse)))
        }
        Source::Mqtt => {
            let options = settings.broker.options(format!(
                "setsort/{}/classifier/{:x}",
                settings.rig,
                process::new_run_id().0
            ))?;
            sink.run_task(lines::subscribe(options, section.topic.clone(), own))
        }
        Source::Photos => {
            let (desk, read) =
                (Desk::open(&classifier, own, !watch)?, if watch { photos::watch } else { photos::read_all });
            sink.run_thread(move || read(&path, camera.optics(), &desk))
        }
        Source::Rpicam | Source::Usb | Source::Video | Source::Frames => {
            let (words, habit) = match source {
                Source::Rpicam => (video::rpicam(&camera), Habit::Steady),
                Source::Usb => (video::usb(&camera, &path), Habit::Steady),
                Source::Video => (video::file(&camera, &path, true), Habit::Once),
                _ => (command, Habit::Steady),
            };
            let (desk, program) = (Desk::open(&classifier, own.clone(), false)?, Program { words, folder, habit });
            sink.run_task(program.supervise(own, move |output, pulse| video::watch(output, &camera, &desk, pulse)))
        }
    };
    Ok((starter, received))
}
