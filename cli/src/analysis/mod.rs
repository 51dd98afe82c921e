//! The commands that need no rig.

pub mod identify;
pub mod study;
pub mod sweeps;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use setsort_engine::pile::Method;

/// A chain this long takes many minutes.
const MOST_ITERATIONS: i64 = 10_000_000;

pub fn methods() -> impl TypedValueParser<Value = Method> {
    let named = |name: String| Method::ALL.into_iter().find(|method| name.eq_ignore_ascii_case(method.name()));
    PossibleValuesParser::new(Method::ALL.map(Method::name)).map(move |name| named(name).expect("it is one of them"))
}

fn iterations() -> impl TypedValueParser<Value = u32> {
    clap::value_parser!(u32).range(1..=MOST_ITERATIONS)
}
