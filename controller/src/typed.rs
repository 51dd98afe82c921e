//! Values as people type them, on the command line or the page.

use setsort_proto::{Bucket, Place};

const PIECES_PER_KILOGRAM: f32 = 660.0;

/// With a decimal point or comma.
pub fn number(text: &str) -> Result<f32, &'static str> {
    text.trim().replace(',', ".").parse().ok().filter(|number: &f32| number.is_finite()).ok_or("expected a number")
}

/// `1,200` could be either of two amounts.
pub fn amount(text: &str) -> Result<f32, &'static str> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || "$€£".contains(c));
    match text.split_once(',') {
        Some((whole, fraction)) if fraction.len() == 3 && whole != "0" => {
            Err("write the amount with no mark between thousands")
        }
        _ => number(text).ok().filter(|amount| *amount >= 0.0).ok_or("expected an amount of zero or more"),
    }
}

/// From a weight in kilograms.
pub fn pieces_by_weight(text: &str) -> Result<u32, &'static str> {
    let weight = number(text.trim().to_lowercase().trim_end_matches("kg")).ok().filter(|weight| *weight > 0.0);
    weight
        .map(|weight| (weight * PIECES_PER_KILOGRAM).round() as u32)
        .ok_or("expected a weight in kilograms, such as 7.5")
}

pub fn years(text: &str) -> Result<(u16, u16), &'static str> {
    let (first, last) = text.split_once(['-', '–']).unwrap_or((text, text));
    first.trim().parse().ok().zip(last.trim().parse().ok()).ok_or("expected a year or two, such as 1998-2006")
}

/// A bucket's number, a box's label, or `bag:` and a rule's name.
pub fn place(text: &str) -> Result<Place, &'static str> {
    match text.trim().parse() {
        Ok(number) => Ok(Place::Bucket(Bucket(number))),
        _ if text.starts_with("bag:") => Ok(Place::Bag(text["bag:".len()..].to_owned())),
        _ if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphabetic()) => {
            Ok(Place::Shelf(text.to_ascii_uppercase()))
        }
        _ => Err("expected a bucket's number, a box's letter, or bag: and a rule's name"),
    }
}
