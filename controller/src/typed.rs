//! Values as people type them, on the command line or the page.

use setsort_proto::{Bucket, Place};

const PIECES_PER_KILOGRAM: f32 = 660.0;
/// Few lots weigh more, and a small tub weighed in grams does.
const ASKED_FROM_KILOGRAMS: f32 = 200.0;
const MAX_KILOGRAMS: f32 = 1000.0;

/// With a decimal point or comma.
pub fn number(text: &str) -> Result<f32, &'static str> {
    text.trim().replace(',', ".").parse().ok().filter(|number: &f32| number.is_finite()).ok_or("expected a number")
}

/// `1,200` could be either of two numbers.
fn may_mark_thousands(text: &str) -> bool {
    text.split_once(',').is_some_and(|(whole, fraction)| fraction.len() == 3 && whole != "0")
}

pub fn amount(text: &str) -> Result<f32, &'static str> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || "$€£".contains(c));
    if may_mark_thousands(text) {
        return Err("write the amount with no mark between thousands");
    }
    number(text).ok().filter(|amount| *amount >= 0.0).ok_or("expected an amount of zero or more")
}

/// From a weight in kilograms, or in grams with `g` after it.
pub fn pieces_by_weight(text: &str) -> Result<u32, &'static str> {
    let text = text.trim().to_lowercase();
    let (digits, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let weight = number(digits).ok().filter(|weight| *weight > 0.0);
    let kilograms = match (weight, unit) {
        (Some(_), _) if may_mark_thousands(digits.trim()) => {
            return Err("is that comma a decimal one? Write 7.5 for seven and a half kilograms, or 7500 g");
        }
        (Some(weight), "") if weight > ASKED_FROM_KILOGRAMS => {
            return Err("is that in grams? Write g or kg after it");
        }
        (Some(weight), "" | "kg") => weight,
        (Some(weight), "g") => weight / 1000.0,
        _ => return Err("expected a weight in kilograms, such as 7.5"),
    };
    if kilograms > MAX_KILOGRAMS {
        return Err("that is over a tonne; is it in grams? Write g after it");
    }
    Ok((kilograms * PIECES_PER_KILOGRAM).round() as u32)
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
