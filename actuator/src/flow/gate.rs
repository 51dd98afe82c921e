//! A gated rig: a piece waits until the chute is in place, and the feeder waits until the piece has gone.
//!
//! An open gate may let through all that lies behind it. So whenever that could be more than one known piece,
//! the gate opens over the safe bucket.

use std::time::Duration;

use setsort_proto::{Bucket, Landing, PieceId, Pose, node::Problem};

use super::{Flight, Flow, Line, Rest};
use crate::{
    board::Job,
    settings::{self, millis},
};

/// A piece may be this much slower to fall than usual before it counts as missing.
const SENSOR_PATIENCE: Duration = Duration::from_secs(1);
/// After an outage, for the other nodes to tell of the pieces that they know of.
const CATCH_UP: Duration = Duration::from_millis(500);
/// A bridge that was held up for less has missed no second piece, since the feeder stops for each.
const HICCUP: Duration = Duration::from_secs(1);
/// A longer pause is a stop, and says nothing of the feeder's pace.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug)]
struct Opening {
    bucket: Bucket,
    /// `None` if it is only to clear the gate.
    piece: Option<PieceId>,
    must_be_sensed: bool,
    is_sensed: bool,
    shut_at: Option<Duration>,
}

/// Whether the gate holds a piece that nobody announced.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Uncounted {
    None,
    Possible,
    /// It was opened, and nothing fell.
    OnlyIfJammed,
}

#[derive(Debug)]
pub struct Gate {
    settings: settings::Gate,
    opening: Option<Opening>,
    /// From when to clear the gate of whatever may lie there unknown.
    clear_at: Option<Duration>,
    uncounted: Uncounted,
    /// A piece that is in doubt may still be there.
    may_hold_counted: bool,
    /// When the gate last shut on what may have been everything behind it.
    emptied_at: Option<Duration>,
    /// When it last shut over a bucket other than the safe one, or was broken off.
    shut_unsafely: Option<(Duration, Bucket)>,
    rest: Rest,
    /// Since when the chute has had nothing to do, and whether it has gone to wait for the next piece.
    pause: Option<(Duration, bool)>,
}

impl Gate {
    pub fn new(settings: settings::Gate, was_feeding: bool) -> Self {
        Self {
            settings,
            opening: None,
            clear_at: Some(if was_feeding { CATCH_UP } else { Duration::ZERO }),
            uncounted: if was_feeding { Uncounted::Possible } else { Uncounted::None },
            may_hold_counted: false,
            emptied_at: None,
            shut_unsafely: None,
            rest: Rest::default(),
            pause: None,
        }
    }

    fn note_shut(&mut self, now: Duration, bucket: Bucket, line: &Line) {
        if bucket != line.safe() {
            self.shut_unsafely = Some((now, bucket));
        }
    }

    /// Returns when the chute may move again, if that is still to come.
    fn follow_opening(&mut self, now: Duration, line: &mut Line) -> Option<Duration> {
        let mut opening = self.opening?;
        if opening.shut_at.is_none() {
            self.note_shut(now, opening.bucket, line);
        }
        let is_missing = opening.must_be_sensed && !opening.is_sensed;
        let patience = if is_missing { SENSOR_PATIENCE } else { Duration::ZERO };
        let clear_at = *opening.shut_at.get_or_insert(now) + line.rig.hardware.mechanics.fall_time + patience;
        self.opening = Some(opening).filter(|_| now < clear_at);
        if self.opening.is_some() {
            return Some(clear_at);
        }

        let Opening { bucket, is_sensed, .. } = opening;
        self.pause = Some((now, false));
        if is_sensed || !line.has_sensor() {
            self.emptied_at = opening.shut_at;
        }
        let is_miss = opening.must_be_sensed && !is_sensed;
        self.uncounted = match self.uncounted {
            Uncounted::Possible if !is_sensed && !is_miss && line.has_sensor() => Uncounted::OnlyIfJammed,
            Uncounted::OnlyIfJammed if !is_sensed && !is_miss => Uncounted::OnlyIfJammed,
            Uncounted::Possible => report_uncounted(now, line),
            Uncounted::OnlyIfJammed if is_miss => report_uncounted(now, line),
            _ if is_sensed && opening.piece.is_none() && !self.may_hold_counted => report_uncounted(now, line),
            _ => Uncounted::None,
        };
        self.may_hold_counted = is_miss;
        let flight @ Flight { piece, doubt, .. } = line.flights.take(opening.piece?)?;
        if let Some(cause) = doubt {
            let near = self.shut_unsafely.filter(|(at, _)| earliest(&flight) <= *at).map(|(_, bucket)| bucket);
            line.reporter.in_doubt(now, piece, near, cause);
        } else if is_missing {
            // If it is stuck, the next piece may knock it loose.
            self.clear_at = Some(now);
            line.reporter.not_sensed(now, piece, bucket);
            line.note_miss(now);
        } else if line.has_sensor() && !is_sensed && !self.has_emptied_since(&flight) {
            // It may have fallen with the piece before it, or it may be stuck.
            (self.may_hold_counted, self.clear_at) = (true, Some(now));
            line.reporter.in_doubt(
                now,
                piece,
                Some(bucket),
                "it is not known when it came, and it was not seen to fall",
            );
        } else {
            line.reporter.landed(
                now,
                piece,
                if is_sensed { Landing::Sensed(bucket) } else { Landing::Inferred(bucket) },
            );
            line.note_delivery();
        }
        None
    }

    /// Whether a piece has surely fallen with another.
    fn has_emptied_since(&self, flight: &Flight) -> bool {
        self.emptied_at.is_some_and(|at| flight.seen_at + millis(self.settings.after_camera_ms) <= at)
    }

    /// Returns when to look again, if it must wait.
    fn serve_first(&mut self, now: Duration, line: &mut Line, pose: Pose) -> Option<Duration> {
        let (safe, waiting) = (line.safe(), line.flights.queue.len());
        let last_arrives_at = line.flights.queue.back()?.seen_at + millis(self.settings.after_camera_ms);
        let first = line.flights.queue.front_mut()?;
        let earliest = earliest(first);
        if self.shut_unsafely.is_some_and(|(at, _)| earliest <= at) {
            first.doubt.get_or_insert("it came while the gate was open for another");
        }
        let may_be_gone = self.emptied_at.is_some_and(|at| earliest <= at);
        let expires_at = first.seen_at + millis(self.settings.route_timeout_ms);
        if !first.is_diverted && first.doubt.is_none() && self.clear_at.is_none() {
            let problem = match first.route {
                _ if waiting > 1 || may_be_gone => Some((Problem::DoubledPiece, "it was not alone at the gate")),
                None if now >= expires_at => Some((Problem::NoRoute, "no route came in time")),
                None => return Some(expires_at),
                Some(_) => None,
            };
            if let Some((problem, cause)) = problem {
                line.reporter
                    .monitor
                    .count(problem, format_args!("piece {} goes to the safe bucket: {cause}", first.piece));
                first.is_diverted = true;
            }
        }
        let is_plain = !first.is_diverted && first.doubt.is_none() && self.clear_at.is_none();
        let (bucket, piece) = (first.route.filter(|_| is_plain).unwrap_or(safe), first.piece);
        let must_be_sensed = first.doubt.is_none() && !may_be_gone && line.has_sensor();
        if let Some((since, _)) = self.pause.take().filter(|(since, _)| now < *since + LONGEST_PAUSE) {
            self.rest.note_pause((now - since).as_secs_f32());
        }
        if !line.go_to(bucket, pose) {
            return None;
        } else if now < last_arrives_at {
            return Some(last_arrives_at);
        }
        self.rest.note_route(bucket);
        self.open(line, Opening { bucket, piece: Some(piece), must_be_sensed, is_sensed: false, shut_at: None });
        None
    }

    fn open(&mut self, line: &mut Line, opening: Opening) {
        line.chute.start(Job::OpenGate);
        (self.opening, self.clear_at) = (Some(opening), None);
    }
}

fn report_uncounted(now: Duration, line: &mut Line) -> Uncounted {
    line.reporter.unannounced(now, Some(line.safe()), "one may have come that the vision bridge never announced");
    Uncounted::None
}

fn earliest(flight: &Flight) -> Duration {
    if flight.blur > HICCUP || flight.is_presumed { flight.seen_at.saturating_sub(flight.blur) } else { flight.seen_at }
}

impl Flow for Gate {
    fn advance(&mut self, now: Duration, line: &mut Line, is_running: bool) -> Option<Duration> {
        if line.chute.halt().is_some() {
            for flight in std::mem::take(&mut line.flights.queue) {
                line.reporter.in_doubt(now, flight.piece, None, "the rig was stopped while it was at the gate");
                self.may_hold_counted = true;
            }
            // The operator may take out whatever is there.
            if self.uncounted != Uncounted::None {
                self.uncounted = report_uncounted(now, line);
            }
            self.clear_at = Some(now);
        }
        line.chute.ready_at(now)?;
        if let Some(clear_at) = self.follow_opening(now, line) {
            return Some(clear_at);
        }
        let (pose, safe) = (line.chute.ready_at(now)?, line.safe());
        if !line.flights.queue.is_empty() {
            return self.serve_first(now, line, pose);
        }
        if !is_running || self.clear_at.is_some() {
            self.pause = None;
            if line.go_to(safe, pose) && self.clear_at.is_some_and(|at| now >= at) {
                self.open(
                    line,
                    Opening { bucket: safe, piece: None, must_be_sensed: false, is_sensed: false, shut_at: None },
                );
            }
        } else if let Some((_, has_gone @ false)) = &mut self.pause {
            *has_gone = true;
            let best = self.rest.best(&line.rig.travel, pose);
            if best != pose {
                line.chute.start(Job::Move(best));
            }
        }
        self.clear_at.filter(|at| *at > now)
    }

    fn can_take_a_piece(&self, _: Duration, line: &Line) -> bool {
        self.is_at_rest(line) && self.clear_at.is_none()
    }

    fn is_at_rest(&self, line: &Line) -> bool {
        line.flights.queue.is_empty()
            && self.opening.is_none()
            && (self.clear_at.is_none() || self.uncounted != Uncounted::Possible)
    }

    fn drop_sensed(&mut self, _: Duration, _: &mut Line) {
        self.opening.iter_mut().for_each(|opening| opening.is_sensed = true);
    }

    fn interrupted(&mut self, now: Duration, line: &mut Line) {
        // By the time that the chute is back, a route may be out of date.
        line.flights.queue.iter_mut().for_each(|flight| flight.is_diverted = true);
        if let Some(Opening { bucket, piece, .. }) = self.opening.take() {
            // Even over the safe bucket, since the chute may move before all that was behind the gate has fallen.
            self.shut_unsafely = Some((now, bucket));
            (self.clear_at, self.may_hold_counted) = (Some(now), piece.is_some());
            if self.uncounted != Uncounted::None {
                self.uncounted = report_uncounted(now, line);
            }
            if let Some(flight) = piece.and_then(|piece| line.flights.take(piece)) {
                line.reporter.in_doubt(now, flight.piece, Some(bucket), "the chute failed while it was falling");
            }
        }
    }

    fn is_clearing_unknown(&self) -> bool {
        self.opening.is_some() && self.uncounted == Uncounted::Possible
    }

    fn lost_sight(&mut self) {
        self.uncounted = Uncounted::Possible;
    }

    fn was_blind(&mut self, now: Duration, line: &mut Line) {
        let lag = Duration::from_millis(line.rig.layout.feeder_lag_millis.into());
        (self.clear_at, self.uncounted) = (Some(now + lag + CATCH_UP), Uncounted::Possible);
    }
}
