//! Follows each piece from frame to frame, to say once when it passes the middle of the picture.

use std::sync::Arc;

use image::RgbImage;
use nalgebra::{Matrix2, Matrix2x4, Matrix4, Vector2, Vector4};

use super::{Blob, Bounds, View};

/// Errors, as shares of the picture's longer side: of a centre that is seen, of one that is guessed for a piece half out of
/// the picture, of a speed a frame at first sight, and of the change in that from one frame to the next.
const CENTRE_ERROR: f32 = 0.005;
const CUT_CENTRE_ERROR: f32 = 0.03;
const FIRST_SPEED_ERROR: f32 = 0.04;
const SPEED_CHANGE: f32 = 0.001;
/// How far a blob may lie outside a track's box, in errors of the track's position.
const GATE: f32 = 2.0;
const LOST_AFTER_FRAMES: u64 = 8;
/// A speck or a reflection is not seen so often, or does not move so far.
const LEAST_SIGHTINGS: u32 = 3;
const LEAST_TRAVEL: f32 = 0.06;
const MOST_TRACKS: usize = 64;
const CANDIDATE_VIEWS: usize = 12;

/// Position and velocity, in pixels and frames.
#[derive(Clone, Debug)]
struct Kalman {
    state: Vector4<f32>,
    covariance: Matrix4<f32>,
}

impl Kalman {
    fn position(&self) -> Vector2<f32> {
        self.state.xy()
    }

    fn velocity(&self) -> Vector2<f32> {
        self.state.fixed_rows::<2>(2).into()
    }

    fn predict(&mut self, frames: f32, speed_change: f32) {
        let mut step = Matrix4::identity();
        (step[(0, 2)], step[(1, 3)]) = (frames, frames);
        let noise =
            Matrix4::from_diagonal(&Vector4::new(0.25, 0.25, 1.0, 1.0)) * (frames * speed_change * speed_change);
        (self.state, self.covariance) = (step * self.state, step * self.covariance * step.transpose() + noise);
    }

    fn update(&mut self, seen: Vector2<f32>, errors: Vector2<f32>) {
        let observe = Matrix2x4::<f32>::identity();
        let spread =
            observe * self.covariance * observe.transpose() + Matrix2::from_diagonal(&errors.component_mul(&errors));
        let Some(inverse) = spread.try_inverse() else { return };
        let gain = self.covariance * observe.transpose() * inverse;
        self.state += gain * (seen - self.position());
        self.covariance = (Matrix4::identity() - gain * observe) * self.covariance;
    }
}

struct Track {
    motion: Kalman,
    size: Vector2<f32>,
    /// Of its box as a whole, which growing does not count as.
    travel: Vector2<f32>,
    last_bounds: Bounds,
    last_seen_in: u64,
    sightings: u32,
    /// Of those, the ones in which it was whole, and in which it was not alone.
    whole: u32,
    crowded: u32,
    has_passed: bool,
    views: Vec<View>,
}

/// A piece has passed the middle of the picture.
pub struct Passage {
    /// When, in frames.
    pub frame: f64,
    /// In pixels a frame.
    pub speed: f32,
    pub is_several: bool,
    /// Best first.
    pub views: Vec<View>,
}

pub struct Tracker {
    middle: Vector2<f32>,
    scale: f32,
    frame: u64,
    tracks: Vec<Track>,
    /// That of the last piece, which the next probably shares.
    belt_velocity: Vector2<f32>,
}

impl Track {
    /// How far the blob's centre is from this one's, if their boxes may overlap.
    fn distance_to(&self, blob: &Blob) -> Option<f32> {
        let (offset, errors) =
            (Vector2::from(blob.centre()) - self.motion.position(), self.motion.covariance.diagonal().xy());
        let reach = (self.size + Vector2::from(blob.size())) / 2.0 + GATE * errors.map(f32::sqrt);
        (offset.x.abs() < reach.x && offset.y.abs() < reach.y).then(|| offset.norm())
    }

    fn covers(&self, point: Vector2<f32>) -> bool {
        let offset = (point - self.motion.position()).abs();
        2.0 * offset.x < self.size.x && 2.0 * offset.y < self.size.y
    }

    fn see(&mut self, blob: &Blob, scale: f32) {
        let (mut centre, mut errors) = (Vector2::from(blob.centre()), Vector2::repeat(CENTRE_ERROR * scale));
        for (axis, size) in blob.size().into_iter().enumerate() {
            let (is_cut_before, is_cut_after) = (blob.cut[axis], blob.cut[axis + 2]);
            let [before, after] = [axis, axis + 2].map(|edge| blob.bounds[edge] as f32 - self.last_bounds[edge] as f32);
            self.travel[axis] += match (is_cut_before, is_cut_after) {
                (true, _) => after,
                (_, true) => before,
                _ => before.min(after).max(0.0) + before.max(after).min(0.0),
            };
            if is_cut_before || is_cut_after {
                // The edge that is in the picture says where the rest must be.
                self.size[axis] = self.size[axis].max(size);
                centre[axis] += (self.size[axis] - size) / 2.0 * (f32::from(is_cut_after) - f32::from(is_cut_before));
                errors[axis] = CUT_CENTRE_ERROR * scale;
            } else {
                errors[axis] += (size - self.size[axis]).abs() / 2.0;
                self.size[axis] = size;
            }
        }
        self.last_bounds = blob.bounds;
        self.motion.update(centre, errors);
    }
}

impl Tracker {
    pub fn new([left, top, right, bottom]: Bounds) -> Self {
        let (middle, scale) =
            (Vector2::new(left + right, top + bottom).cast() / 2.0, (right - left).max(bottom - top) as f32);
        Self { middle, scale, frame: 0, tracks: Vec::new(), belt_velocity: Vector2::zeros() }
    }

    /// Frames are numbered as the camera took them, so some may be missing.
    pub fn step(&mut self, frame: u64, picture: &Arc<RgbImage>, blobs: &[Blob]) -> Vec<Passage> {
        let elapsed = frame.saturating_sub(std::mem::replace(&mut self.frame, frame)) as f32;
        self.tracks.iter_mut().for_each(|track| track.motion.predict(elapsed, SPEED_CHANGE * self.scale));
        let mut pairs = Vec::new();
        for (t, track) in self.tracks.iter().enumerate() {
            pairs.extend(blobs.iter().enumerate().filter_map(|(b, blob)| Some((track.distance_to(blob)?, t, b))));
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));

        let mut owners = vec![None; blobs.len()];
        for &(_, t, b) in &pairs {
            if owners[b].is_none() && !owners.contains(&Some(t)) {
                owners[b] = Some(t);
            }
        }
        let mut absorbed = vec![false; self.tracks.len()];
        for (b, blob) in blobs.iter().enumerate() {
            let Some(owner) = owners[b] else {
                self.start(blob);
                continue;
            };
            // Another has run into it, and from now on they are one.
            for (t, is_absorbed) in absorbed.iter_mut().enumerate().filter(|(t, _)| !owners.contains(&Some(*t))) {
                if !*is_absorbed && blob.holds(self.tracks[t].motion.position().into()) {
                    let Track { has_passed, whole, .. } = self.tracks[t];
                    *is_absorbed = true;
                    self.tracks[owner].has_passed |= has_passed;
                    if whole.min(self.tracks[owner].whole) >= LEAST_SIGHTINGS {
                        self.tracks[owner].crowded = u32::MAX;
                    }
                }
            }
            self.sight(owner, picture, blob);
        }
        let mut absorbed = absorbed.into_iter();
        let patience = LOST_AFTER_FRAMES + elapsed as u64;
        self.tracks.retain(|track| absorbed.next() != Some(true) && frame - track.last_seen_in < patience);
        (0..self.tracks.len()).filter_map(|track| self.passage(track)).collect()
    }

    fn start(&mut self, blob: &Blob) {
        let position = Vector2::from(blob.centre());
        // A fragment of a piece that is followed already.
        if self.tracks.len() >= MOST_TRACKS || self.tracks.iter().any(|track| track.covers(position)) {
            return;
        }
        let is_beside = |track: &Track| track.has_passed && track.distance_to(blob).is_some();
        let errors =
            Vector4::new(CUT_CENTRE_ERROR, CUT_CENTRE_ERROR, FIRST_SPEED_ERROR, FIRST_SPEED_ERROR) * self.scale;
        let state = Vector4::new(position.x, position.y, self.belt_velocity.x, self.belt_velocity.y);
        self.tracks.push(Track {
            motion: Kalman { state, covariance: Matrix4::from_diagonal(&errors.component_mul(&errors)) },
            size: blob.size().into(),
            travel: Vector2::zeros(),
            last_bounds: blob.bounds,
            last_seen_in: self.frame,
            sightings: 1,
            whole: 0,
            crowded: 0,
            // It has come apart from one that was told of.
            has_passed: !blob.cut.contains(&true) && self.tracks.iter().any(is_beside),
            views: Vec::new(),
        });
    }

    fn sight(&mut self, track: usize, picture: &Arc<RgbImage>, blob: &Blob) {
        let (track, is_whole) = (&mut self.tracks[track], !blob.cut.contains(&true));
        track.see(blob, self.scale);
        (track.last_seen_in, track.sightings) = (self.frame, track.sightings.saturating_add(1));
        track.whole = track.whole.saturating_add(is_whole.into());
        track.crowded = track.crowded.saturating_add((is_whole && blob.is_several).into());
        if track.has_passed {
            return track.views.clear();
        }
        // Views that differ are worth more than the same one again.
        let apart = |view: &View| (Vector2::from(view.blob.centre()) - Vector2::from(blob.centre())).norm();
        if track.views.iter().rev().nth(1).is_some_and(|before_last| apart(before_last) < LEAST_TRAVEL * self.scale) {
            track.views.pop();
        }
        track.views.push(View { picture: picture.clone(), blob: blob.clone() });
        track.views.drain(..track.views.len().saturating_sub(CANDIDATE_VIEWS));
    }

    fn passage(&mut self, track: usize) -> Option<Passage> {
        let track = &mut self.tracks[track];
        let travel = track.travel;
        let is_real = track.sightings >= LEAST_SIGHTINGS && travel.norm() >= LEAST_TRAVEL * self.scale;
        let along = travel.iamax();
        let beyond = (track.motion.position() - self.middle)[along] * travel[along].signum();
        let is_real = is_real && track.motion.velocity()[along] * travel[along] > 0.0;
        if track.has_passed || !is_real || beyond < 0.0 || track.last_seen_in != self.frame {
            return None;
        }
        (track.has_passed, self.belt_velocity) = (true, track.motion.velocity());
        let (speed, mut views) = (self.belt_velocity[along].abs(), std::mem::take(&mut track.views));
        // The middle is where the lens and the light are best.
        views.reverse();
        if views.iter().any(|view| !view.blob.cut.contains(&true)) {
            views.retain(|view| !view.blob.cut.contains(&true));
        }
        Some(Passage {
            frame: self.frame as f64 - f64::from((beyond / speed.max(0.5)).min(60.0)),
            speed,
            is_several: track.crowded > track.whole / 2,
            views,
        })
    }
}
