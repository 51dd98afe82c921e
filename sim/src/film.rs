//! Made-up video of a belt: rails, a seam, a lens's vignetting, drifting light, shadows and noise.

use std::f32::consts::{PI, TAU};

use image::{Rgb, RgbImage, codecs::jpeg::JpegEncoder};
use rand::{RngExt, seq::IndexedRandom};

use crate::random;

pub const WIDTH: u32 = 640;
pub const HEIGHT: u32 = 480;
/// So the picture is 128 mm wide.
pub const PIXELS_PER_MM: f32 = 5.0;
const STUD: f32 = 8.0 * PIXELS_PER_MM;
const RAIL: f32 = 50.0;
const BELT_LENGTH: f32 = 4100.0;
/// In studs. The last is a bar.
const SHAPES: [[f32; 2]; 9] =
    [[1.0, 1.0], [1.0, 1.0], [2.0, 1.0], [2.0, 1.0], [2.0, 2.0], [3.0, 1.0], [4.0, 2.0], [6.0, 1.0], [4.0, 0.45]];
const COLORS: [[u8; 3]; 12] = [
    [27, 42, 52],
    [27, 42, 52],
    [160, 165, 169],
    [160, 165, 169],
    [108, 110, 104],
    [244, 244, 244],
    [201, 26, 9],
    [0, 85, 191],
    [242, 205, 55],
    [228, 205, 158],
    [88, 42, 18],
    [35, 120, 65],
];

#[derive(Clone, Copy, Debug)]
pub struct Script {
    pub pieces: usize,
    /// In pixels a frame. It may be negative.
    pub speed: f32,
    /// As light as it is in the picture's middle.
    pub belt: [u8; 3],
    /// The share of pieces that have another lying against them.
    pub touching: f64,
    pub seed: u64,
}

impl Script {
    /// 120 mm a second at 30 frames a second.
    pub fn usual(pieces: usize, seed: u64) -> Self {
        Self { pieces, speed: 20.0, belt: [225, 222, 215], touching: 0.0, seed }
    }
}

/// One piece, or two that touch.
#[derive(Clone, Debug)]
pub struct Actor {
    /// When it passes the middle of the picture.
    pub frame: f32,
    pub color: [u8; 3],
    bodies: Vec<Body>,
}

impl Actor {
    pub fn is_several(&self) -> bool {
        self.bodies.len() > 1
    }
}

#[derive(Clone, Copy, Debug)]
struct Body {
    /// From the actor's middle along the belt, and from the picture's top.
    at: [f32; 2],
    half: [f32; 2],
    /// The sine and cosine of its angle.
    turn: (f32, f32),
    color: [u8; 3],
}

impl Body {
    fn own(&self, [x, y]: [f32; 2]) -> [f32; 2] {
        let (sine, cosine) = self.turn;
        [x * cosine + y * sine, y * cosine - x * sine]
    }

    /// Negative inside.
    fn distance(&self, offset: [f32; 2]) -> f32 {
        let [x, y] = self.own(offset);
        let (x, y) = (x.abs() - self.half[0], y.abs() - self.half[1]);
        if x > 0.0 && y > 0.0 { (x * x + y * y).sqrt() } else { x.max(y) }
    }

    fn reach(&self) -> [f32; 2] {
        let (sine, cosine) = (self.turn.0.abs(), self.turn.1.abs());
        [self.half[0] * cosine + self.half[1] * sine, self.half[0] * sine + self.half[1] * cosine]
    }
}

pub struct Film {
    script: Script,
    pub actors: Vec<Actor>,
    pub frames: u64,
}

impl Film {
    pub fn new(script: Script) -> Self {
        let (mut random, mut along, mut actors) = (random(script.seed, 7), WIDTH as f32, Vec::new());
        for _ in 0..script.pieces {
            let mut body = || {
                let half = SHAPES.choose(&mut random).expect("there are some").map(|studs| studs * STUD / 2.0);
                let (turn, color) =
                    (random.random_range(0.0..PI).sin_cos(), *COLORS.choose(&mut random).expect("there are some"));
                let body = Body { at: [0.0; 2], half, turn, color };
                let room = HEIGHT as f32 / 2.0 - RAIL - body.reach()[1];
                Body { at: [0.0, HEIGHT as f32 / 2.0 + random.random_range(-room..room)], ..body }
            };
            let (mut bodies, mut second) = (vec![body()], body());
            if random.random_bool(script.touching) {
                bodies[0].at[1] = HEIGHT as f32 / 2.0;
                second.at[1] = bodies[0].at[1];
                // Along the line between their middles, until one's edge meets the other's.
                let edge =
                    |body: &Body| (0..).map(|x| x as f32).find(|&x| body.distance([x, 0.0]) >= 0.0).unwrap_or(0.0);
                second.at[0] = edge(&bodies[0]) + edge(&second);
                bodies.push(second);
            }
            let ends = |side: f32| bodies.iter().map(|body| side * body.at[0] + body.reach()[0]).fold(0.0, f32::max);
            let half_length = (ends(1.0) + ends(-1.0)) / 2.0;
            let shift = half_length - ends(1.0);
            bodies.iter_mut().for_each(|body| body.at[0] += shift);
            along += half_length;
            actors.push(Actor { frame: along / script.speed.abs(), color: bodies[0].color, bodies });
            along += half_length + random.random_range(1.5 * STUD..6.0 * STUD);
        }
        Self { script, actors, frames: ((along + WIDTH as f32) / script.speed.abs()) as u64 }
    }

    pub fn picture(&self, frame: u64) -> RgbImage {
        let (Script { speed, belt, .. }, time) = (self.script, frame as f32);
        let mut random = random(self.script.seed, 1_000_000 + frame);
        let wave = |frames: f32| (TAU * time / frames).sin();
        // The lamp dims, flickers and changes its colour, and its brightest spot wanders.
        let brightness = 0.9 + 0.12 * wave(700.0) + random.random_range(-0.015..0.015);
        let (cast, spot) = ([1.0 + 0.05 * wave(1100.0), 1.0, 1.0 - 0.05 * wave(1100.0)], 320.0 + 60.0 * wave(1900.0));
        let seam = (time * speed).rem_euclid(BELT_LENGTH);
        let middle = |actor: &Actor| WIDTH as f32 / 2.0 + (time - actor.frame) * speed;
        let in_view = self.actors.iter().filter(|actor| (middle(actor) - WIDTH as f32 / 2.0).abs() < WIDTH as f32);
        let placed = |actor: &'_ Actor| {
            Vec::from_iter(actor.bodies.iter().map(|body| (middle(actor) + body.at[0], body.reach(), *body)))
        };
        let bodies: Vec<_> = in_view.flat_map(placed).collect();

        RgbImage::from_fn(WIDTH, HEIGHT, |x, y| {
            let (x, y) = (x as f32, y as f32);
            let (across, down) = ((x - spot) / 400.0, (y - 240.0) / 400.0);
            // The lens bends the rails.
            let beyond_edge = (y - 240.0).abs() - (240.0 - RAIL + 14.0 * (1.0 - across * across));
            let is_seam = (x - seam - 0.03 * y).abs() < 2.5;
            let mut surface = if beyond_edge > 0.0 { [95.0; 3] } else { belt.map(f32::from) };
            let mut shade = if is_seam || beyond_edge.abs() < 2.0 { 0.35 } else { 1.0 };
            let near = || {
                bodies.iter().filter(|(at, reach, body)| {
                    (x - at).abs() < reach[0] + 50.0 && (y - body.at[1]).abs() < reach[1] + 50.0
                })
            };
            for (at, _, body) in near() {
                shade *=
                    1.0 - 0.3 * (0.5 - body.distance([x - at - 8.0, y - body.at[1] - 14.0]) / 40.0).clamp(0.0, 1.0);
            }
            for (at, _, body) in near() {
                let offset = [x - at, y - body.at[1]];
                if body.distance(offset) < 0.0 {
                    let [along, down] = body.own(offset);
                    let [a, b] = [along + body.half[0], down + body.half[1]].map(|at| at % STUD - STUD / 2.0);
                    let is_in_relief = body.distance(offset) > -3.0 || (110.0..170.0).contains(&(a * a + b * b));
                    (surface, shade) = (body.color.map(f32::from), if is_in_relief { 0.78 } else { 1.0 });
                }
            }
            let (light, noise) =
                (brightness * shade * (1.0 - 0.42 * (across * across + down * down)), random.random_range(-5.0..5.0));
            Rgb([0, 1, 2].map(|c| (surface[c] * light * cast[c] + noise) as u8))
        })
    }

    pub fn jpeg(&self, frame: u64) -> Vec<u8> {
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, 80)
            .encode_image(&self.picture(frame))
            .expect("memory takes any picture");
        jpeg
    }

    /// Pairs each frame at which a piece was said to pass with the actor that passed then. `None` is a piece too many.
    pub fn identify(&self, passages: impl IntoIterator<Item = f64>) -> Vec<Option<usize>> {
        let (mut is_taken, tolerance) = (vec![false; self.actors.len()], STUD / self.script.speed.abs());
        let identify = |frame: f64| {
            let first = self.actors.partition_point(|actor| actor.frame < frame as f32 - tolerance);
            let is_near = self.actors.get(first)?.frame < frame as f32 + tolerance;
            (is_near && !std::mem::replace(&mut is_taken[first], true)).then_some(first)
        };
        passages.into_iter().map(identify).collect()
    }
}
