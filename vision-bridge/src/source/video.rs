//! Sources that bring frames of a moving belt.

use std::{
    io::{self, BufRead},
    path::Path,
    sync::mpsc,
    thread,
    time::Duration,
};

use setsort_proto::node::Problem;

use super::{
    child::Pulse,
    desk::{Desk, Sighting},
    frame_clock::FrameClock,
    mjpeg,
};
use crate::{
    Event,
    camera::{self, Watcher},
    settings::CameraSettings,
};

/// Frames beyond these are skipped, since a late piece is worse than a missed view of it.
const MOST_WAITING: usize = 30;
/// So many bad frames in a row may hide a piece.
const BLIND_AFTER: u64 = 10;
const FFMPEG: &str = "ffmpeg -nostdin -hide_banner -loglevel error";

fn words(line: &str) -> impl Iterator<Item = String> {
    line.split(' ').map(str::to_owned)
}

pub fn rpicam(CameraSettings { width, height, fps, options, .. }: &CameraSettings) -> Vec<String> {
    let usual = "rpicam-vid --timeout 0 --nopreview --verbose 0 --codec mjpeg --quality 90 --flush --output -";
    words(&format!("{usual} --width {width} --height {height} --framerate {fps}")).chain(options.clone()).collect()
}

/// The camera's own JPEGs are passed on. They lack the Huffman tables, which the filter adds.
pub fn usb(CameraSettings { width, height, fps, options, .. }: &CameraSettings, device: &Path) -> Vec<String> {
    let input = format!("{FFMPEG} -f v4l2 -input_format mjpeg -video_size {width}x{height} -framerate {fps}");
    let output = words("-c:v copy -bsf:v mjpeg2jpeg -f mjpeg -flush_packets 1 -");
    words(&input).chain(options.clone()).chain(["-i".to_owned(), device.display().to_string()]).chain(output).collect()
}

/// At the camera's frame rate and no larger than its size. With `is_live`, at the pace at which it was filmed.
pub fn file(CameraSettings { width, fps, options, .. }: &CameraSettings, path: &Path, is_live: bool) -> Vec<String> {
    let input = ["-i".to_owned(), format!("file:{}", path.display())];
    let output =
        format!("-an -vf fps={fps},scale='min(iw,{width})':-2 -pix_fmt yuvj420p -q:v 3 -f mjpeg -flush_packets 1 -");
    words(FFMPEG)
        .chain(is_live.then(|| "-re".to_owned()))
        .chain(options.clone())
        .chain(input)
        .chain(words(&output))
        .collect()
}

pub fn watch(mut input: impl BufRead, settings: &CameraSettings, desk: &Desk, pulse: Pulse) -> io::Result<()> {
    let (frames, waiting) = mpsc::sync_channel(MOST_WAITING);
    thread::scope(|scope| {
        scope.spawn(move || follow(waiting.into_iter(), settings, desk));
        // This thread only reads, so that it knows when each frame arrived.
        let (frames, mut number) = (frames, 0);
        while let Some(jpeg) = mjpeg::next_frame(&mut input)? {
            pulse();
            frames.try_send((number, desk.sink.clock.now(), jpeg)).ok();
            number += 1;
        }
        Ok(())
    })
}

fn follow(frames: impl Iterator<Item = (u64, Duration, Vec<u8>)>, settings: &CameraSettings, desk: &Desk) {
    let (mut watcher, mut clock) = (Watcher::new(settings.optics()), FrameClock::new(settings.fps));
    let mut bad_in_a_row = 0;
    for (frame, arrived_at, jpeg) in frames {
        clock.note(frame, arrived_at);
        let passages = match camera::decode(&jpeg).and_then(|picture| watcher.watch(frame, picture)) {
            Ok(passages) => passages,
            Err(error) => {
                bad_in_a_row += 1;
                match bad_in_a_row {
                    1 => desk.sink.send(Event::Problem(Problem::BadFrame, format!("a frame is skipped: {error:#}"))),
                    BLIND_AFTER => desk.sink.send(Event::blind(
                        format!("the camera's frames are no use: {error:#}"),
                        Some("check its cable, and [vision.camera]"),
                    )),
                    _ => true,
                };
                continue;
            }
        };
        if std::mem::take(&mut bad_in_a_row) >= BLIND_AFTER {
            desk.sink.send(Event::Fault(None));
        }
        for (passage, color) in passages {
            let pixels_a_second = passage.speed / clock.period() as f32;
            desk.take(Sighting {
                at: clock.time_of(passage.frame).saturating_sub(Duration::from_millis(settings.latency_ms.into())),
                speed: settings.width_mm.map(|width| pixels_a_second * width / passage.views[0].picture.width() as f32),
                is_several: passage.is_several,
                views: passage.views,
                color: Some(color),
            });
        }
    }
}
