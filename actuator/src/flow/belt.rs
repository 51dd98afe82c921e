//! A belt: each piece arrives when it arrives, and the chute must stand still over its bucket by then.

use std::time::Duration;

use setsort_proto::{Bucket, Landing, Pose, node::Problem};

use super::{Flight, Flow, Line};
use crate::settings::{self, Rig, millis};

/// How many pieces ahead a move is planned.
const LOOK_AHEAD: usize = 6;
/// Moves are planned to take this much longer than they should.
const SLACK: f32 = 1.1;
/// A move starts this long before it must, in case the computer is slow.
const HEAD_START: Duration = Duration::from_millis(150);
/// A piece in a stranger's bucket is this many times worse than one in the safe bucket.
const STRAY_COST: u32 = 10;
/// The feeder allows time to reach any bucket that one of the last so many pieces was meant for.
const IN_USE_FOR: u64 = 300;
/// A measured speed further than this factor from the belt's is a piece that rolls, or a bad measurement.
const SPEED_TOLERANCE: f32 = 2.0;

/// The time in which a piece may be in the chute.
#[derive(Clone, Copy, Debug)]
struct Window {
    opens_at: Duration,
    closes_at: Duration,
}

#[derive(Debug)]
pub struct Belt {
    settings: settings::Belt,
    /// From the earliest that a piece may arrive until it has surely gone, and been heard of.
    window: Duration,
    longest_move: Duration,
    pieces: u64,
    /// It has reported the bridge's present absence.
    has_warned: bool,
    /// For each bucket, the number of the last piece that was meant for it.
    last_wanted: Vec<u64>,
}

impl Belt {
    pub fn new(settings: settings::Belt, rig: &Rig) -> Self {
        let window = 2 * millis(settings.margin_ms) + rig.hardware.mechanics.fall_time + rig.hardware.board.lag();
        let buckets = || (0..rig.layout.buckets).map(Bucket);
        let moves = buckets().flat_map(|from| buckets().map(move |to| rig.travel.seconds_between(from, to)));
        Self {
            settings,
            window,
            longest_move: planned(rig, moves.fold(0.0, f32::max)),
            pieces: 0,
            has_warned: false,
            last_wanted: vec![0; rig.layout.buckets.into()],
        }
    }

    fn window(&self, flight: &Flight) -> Window {
        let settings::Belt { length, speed: usual, margin_ms } = self.settings;
        let is_credible = |speed: &f32| (usual / SPEED_TOLERANCE..=usual * SPEED_TOLERANCE).contains(speed);
        let speed = flight.speed.map(f32::from).filter(is_credible).unwrap_or(usual);
        let opens_for =
            |seen_at: Duration| (seen_at + Duration::from_secs_f32(length / speed)).saturating_sub(millis(margin_ms));
        // A piece whose time is not known may come at any moment.
        let opens_at = if flight.doubt.is_some() { Duration::ZERO } else { opens_for(flight.earliest()) };
        Window { opens_at, closes_at: opens_for(flight.seen_at) + self.window }
    }

    fn land(&mut self, now: Duration, line: &mut Line, flight: Flight, window: Window) {
        let Flight { piece, route, doubt, is_sensed, .. } = flight;
        let Some(bucket) = line.chute.bucket_since(window.opens_at, &line.rig.travel).filter(|_| doubt.is_none())
        else {
            return line.reporter.in_doubt(
                now,
                piece,
                None,
                doubt.unwrap_or("the chute was not standing over a bucket"),
            );
        };
        if line.has_sensor() && !is_sensed {
            line.reporter.not_sensed(now, piece, bucket);
            return if !flight.shared_a_drop {
                line.note_miss(now)
            };
        }
        match route {
            None => line.reporter.monitor.count(Problem::NoRoute, format_args!("piece {piece} had no route in time")),
            Some(route) if route != bucket => {
                let cause = format_args!("piece {piece} fell into {bucket}: there was no time to reach {route}");
                line.reporter.monitor.count(Problem::ChuteTooSlow, cause);
            }
            Some(_) => {}
        }
        self.pieces += 1;
        self.last_wanted[usize::from(route.unwrap_or(bucket).0)] = self.pieces;
        line.reporter.landed(now, piece, if is_sensed { Landing::Sensed(bucket) } else { Landing::Inferred(bucket) });
        line.note_delivery();
    }
}

fn planned(rig: &Rig, seconds: f32) -> Duration {
    if seconds == 0.0 { Duration::ZERO } else { Duration::from_secs_f32(SLACK * seconds) + rig.hardware.board.lag() }
}

/// The best that can be done for these pieces: its cost, and the bucket for the first, or `None` to stay put.
/// A piece goes to its own bucket only if those behind it can still reach theirs or the safe one.
fn plan(rig: &Rig, pieces: &[(Flight, Window)], from: Pose, free_at: Duration) -> (u32, Option<Bucket>) {
    let Some(((flight, window), behind)) = pieces.split_first() else { return (0, None) };
    let own = flight.route.filter(|_| flight.doubt.is_none());
    let choices = own.map(|own| (0, Some(own))).into_iter().chain([(1, Some(rig.layout.safe)), (STRAY_COST, None)]);
    let follow = |(cost, bucket): (u32, Option<Bucket>)| {
        let to = bucket.map_or(from, |bucket| rig.travel.pose_for(bucket, from));
        let is_in_time = to == from || free_at + planned(rig, rig.travel.seconds(from, to)) <= window.opens_at;
        is_in_time.then(|| (cost + plan(rig, behind, to, free_at.max(window.closes_at)).0, bucket))
    };
    choices.filter_map(follow).min_by_key(|(cost, _)| *cost).expect("staying put is always in time")
}

impl Flow for Belt {
    fn advance(&mut self, now: Duration, line: &mut Line, _: bool) -> Option<Duration> {
        while let Some(index) = line.flights.queue.iter().position(|flight| now >= self.window(flight).closes_at) {
            let flight = line.flights.queue.remove(index).expect("found above");
            self.land(now, line, flight, self.window(&flight));
        }
        let mut pieces = Vec::from_iter(line.flights.queue.iter().map(|flight| (*flight, self.window(flight))));
        let (closes_at, safe) = (pieces.iter().map(|(_, window)| window.closes_at).min(), line.safe());
        pieces.sort_by_key(|(_, window)| window.opens_at);
        pieces.truncate(LOOK_AHEAD);
        let first = pieces.first().map(|(_, window)| *window);
        let Some(pose) = line.chute.ready_at(now) else { return closes_at };
        let Some(Window { opens_at, .. }) = first else {
            line.go_to(safe, pose);
            return None;
        };
        let Some(bucket) = plan(&line.rig, &pieces, pose, now).1 else { return closes_at };

        // A piece that the camera missed falls wherever the chute stands, so it waits over the safe bucket if it can.
        let (rig, at_safe) = (&line.rig, line.rig.travel.pose_for(safe, pose));
        let leaves_safe_at = opens_at.saturating_sub(planned(rig, rig.travel.seconds_to(bucket, at_safe)) + HEAD_START);
        if now + planned(rig, rig.travel.seconds(pose, at_safe)) < leaves_safe_at {
            line.go_to(safe, pose);
            return Some(leaves_safe_at);
        }
        line.go_to(bucket, pose);
        closes_at
    }

    /// After each piece the feeder rests for as long as the chute may need to get from its bucket to the next one's.
    fn can_take_a_piece(&self, now: Duration, line: &Line) -> bool {
        let Some(last) = line.flights.queue.back() else { return true };
        let onward = last.route.map_or(self.longest_move, |from| {
            let in_use = (0..).map(Bucket).zip(&self.last_wanted).filter(|(_, last)| self.pieces < **last + IN_USE_FOR);
            let likely = in_use.map(|(bucket, _)| bucket).chain([line.safe()]);
            let pending = line.flights.queue.iter().filter_map(|flight| flight.route);
            planned(
                &line.rig,
                likely.chain(pending).map(|to| line.rig.travel.seconds_between(from, to)).fold(0.0, f32::max),
            )
        });
        now >= last.seen_at + self.window + onward
    }

    fn is_at_rest(&self, line: &Line) -> bool {
        line.flights.queue.is_empty()
    }

    fn drop_sensed(&mut self, now: Duration, line: &mut Line) {
        let is_due =
            |flight: &&mut Flight| (self.window(flight).opens_at..=self.window(flight).closes_at).contains(&now);
        let mut due = Vec::from_iter(line.flights.queue.iter_mut().filter(is_due));
        // One drop vouches for one piece. For others that were due with it, it shows only that there is no jam.
        due.iter_mut().for_each(|flight| flight.shared_a_drop = true);
        due.iter_mut().find(|flight| !flight.is_sensed).into_iter().for_each(|flight| flight.is_sensed = true);
        if due.is_empty() {
            let bucket = line.chute.bucket_since(now, &line.rig.travel);
            line.reporter.unannounced(now, bucket, "it fell when none was due");
        }
    }

    fn interrupted(&mut self, _: Duration, _: &mut Line) {}

    /// The pass may end before the bridge is back, so the warning cannot wait for that.
    fn stays_blind(&mut self, now: Duration, line: &mut Line) {
        if !self.has_warned {
            self.has_warned = true;
            line.reporter.unannounced(now, Some(line.safe()), "one may have come while the vision bridge was down");
        }
    }

    fn was_blind(&mut self, now: Duration, line: &mut Line) {
        self.stays_blind(now, line);
        self.has_warned = false;
    }
}
