//! A simulated tub, camera, board and operator. Only this crate knows the truth; the engine sees readings.

mod audit;
mod camera;
pub mod film;
mod floor;
mod look_alikes;
mod made_up;
mod rig;
mod rivals;
mod score;
pub mod study;
mod tub;
mod wear;
mod workshop;

pub use audit::Audit;
pub use camera::{Camera, Faults};
pub use floor::Floor;
pub use made_up::{MadeUp, made_up_catalog};
use rand::SeedableRng;
pub use rig::{Blueprint, BoardKind, Happening, Machine, PtyRig, Rig, Shape};
pub use rivals::{Rival, RivalIndex, RivalKind};
pub use score::{PackedSet, Score, TubSet};
pub use tub::{Recipe, TooFewSets, TrueTub};
pub use workshop::{Method, Step, Workshop};

/// A generator whose stream is the same on every machine and in every release of its crate.
type Random = rand_pcg::Pcg64Mcg;

/// Each `purpose` has a stream of its own, so that changing one part of a simulation leaves the others alone.
fn random(seed: u64, purpose: u64) -> Random {
    Random::seed_from_u64(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_add(purpose))
}

/// A log-normal factor whose median is 1.
fn spread(random: &mut Random, sigma: f64) -> f64 {
    use rand_distr::{Distribution, StandardNormal};
    let normal: f64 = StandardNormal.sample(random);
    libm::exp(sigma * normal)
}
