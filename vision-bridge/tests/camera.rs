//! All pictures here are made up.

use std::time::Duration;

use proptest::{prelude::*, test_runner::RngSeed};
use setsort_sim::film::{Film, Script};
use setsort_vision_bridge::{
    camera::{self, Optics, Passage, Watcher},
    source::{FrameClock, mjpeg},
};

fn watch(film: &Film, frames: impl Iterator<Item = (u64, u64)>) -> Vec<(Passage, [u8; 3])> {
    let mut watcher = Watcher::new(Optics::default());
    frames.flat_map(|(number, shown)| watcher.watch(number, film.picture(shown)).unwrap()).collect()
}

fn all_of(film: &Film) -> Vec<(Passage, [u8; 3])> {
    watch(film, (0..film.frames).zip(0..))
}

fn assert_each_once(film: &Film, passages: &[(Passage, [u8; 3])]) {
    let expected: Vec<_> = (0..film.actors.len()).map(Some).collect();
    assert_eq!(film.identify(passages.iter().map(|(passage, _)| passage.frame)), expected);
}

#[test]
fn each_piece_is_told_of_once_with_its_time_and_speed_whichever_way_the_belt_runs() {
    for (speed, belt) in [(20.0, [225, 222, 215]), (-35.0, [40, 75, 60])] {
        let film = Film::new(Script { speed, belt, ..Script::usual(14, 11) });
        let passages = all_of(&film);
        assert_each_once(&film, &passages);
        for ((passage, _), actor) in passages.iter().zip(&film.actors) {
            assert!((passage.frame - f64::from(actor.frame)).abs() < 0.6, "{} for {actor:?}", passage.frame);
            assert!((passage.speed / speed.abs() - 1.0).abs() < 0.08, "{}", passage.speed);
            assert!(!passage.is_several && passage.views.iter().all(|view| view.blob.cut == [false; 4]));
        }
    }
}

#[test]
fn skipped_frames_and_a_belt_that_stops_change_nothing() {
    let film = Film::new(Script::usual(8, 12));
    assert_each_once(&film, &watch(&film, (0..film.frames).zip(0..).filter(|(frame, _)| frame % 5 < 3)));
    let stop = film.actors[3].frame as u64;
    let shown = (0..stop).chain([stop; 60]).chain(stop..film.frames);
    assert_eq!(watch(&film, (0..).zip(shown)).len(), 8);
}

#[test]
fn pieces_that_touch_count_once_and_many_are_flagged() {
    let film = Film::new(Script { touching: 1.0, belt: [40, 75, 60], speed: 35.0, ..Script::usual(16, 13) });
    let passages = all_of(&film);
    assert_each_once(&film, &passages);
    assert!(passages.iter().filter(|(passage, _)| passage.is_several).count() >= 16 / 3);
}

#[test]
fn colours_come_out_true_on_a_green_belt_once_a_white_piece_has_been_shown() {
    let film = Film::new(Script { belt: [70, 120, 95], ..Script::usual(30, 15) });
    let in_middle = |optics: Optics, frame: f32| {
        let found = optics.look(&film.picture(frame.round() as u64)).unwrap();
        found.into_iter().find(|(blob, _)| (blob.centre()[0] - 320.0).abs() < 30.0).unwrap()
    };
    let white = film.actors.iter().find(|actor| actor.color == [244; 3]).unwrap();
    let belt_color = Some(camera::belt_color_from(&in_middle(Optics::default(), white.frame).0));
    let error = |optics| {
        let errors = film.actors.iter().flat_map(|actor| in_middle(optics, actor.frame).1.into_iter().zip(actor.color));
        errors.map(|(seen, truth)| f32::from(seen.abs_diff(truth))).sum::<f32>() / 90.0
    };
    let (calibrated, uncalibrated) = (error(Optics { belt_color, region: None }), error(Optics::default()));
    assert!(calibrated < 12.0 && uncalibrated > 2.0 * calibrated, "{calibrated} {uncalibrated}");
}

#[test]
fn a_stream_is_split_at_frames_despite_thumbnails_noise_and_a_broken_frame() {
    let plain = Film::new(Script::usual(1, 1)).jpeg(0);
    let with_thumbnail = [&[0xFF, 0xD8, 0xFF, 0xE1, 0, 6, 0xFF, 0xD8, 0xFF, 0xD9], &plain[2..]].concat();
    let stream = [b"noise", &with_thumbnail[..], &plain[..2000], &plain, &plain[..700]].concat();
    let mut input = std::io::BufReader::with_capacity(7, &stream[..]);
    assert!(Vec::from_iter(std::iter::from_fn(|| mjpeg::next_frame(&mut input).unwrap())) == [with_thumbnail, plain]);
    assert!(mjpeg::next_frame(&mut std::io::BufReader::new(std::io::repeat(7))).is_err());
}

#[test]
fn frames_get_the_time_they_were_taken_from_a_camera_that_is_slow_and_bursty() {
    let mut clock = FrameClock::new(30.0);
    (0..200).for_each(|frame| clock.note(frame, Duration::from_millis(50 * frame.next_multiple_of(5))));
    assert!(clock.time_of(197.5).abs_diff(Duration::from_millis(9875)) < Duration::from_millis(2));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_picture_is_looked_at_or_refused(width in 1..300_u32, height in 1..300_u32, patch in 1..60_u32, salt in any::<u32>()) {
        let shade = |x: u32, y: u32, frame: u32| ((x + 9 * frame) / patch * 7919 + y / patch * 104_729).wrapping_mul(salt);
        let mut watcher = Watcher::new(Optics::default());
        for frame in 0..6 {
            let picture = image::RgbImage::from_fn(width, height, |x, y| image::Rgb([8, 16, 24].map(|by| (shade(x, y, frame) >> by) as u8)));
            let seen = watcher.watch(frame.into(), picture);
            prop_assert_eq!(seen.is_ok(), width.min(height) >= 48);
            seen.into_iter().flatten().for_each(|(passage, _)| drop(passage.views[0].crop()));
        }
    }
}
