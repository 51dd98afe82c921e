//! A set need not have the same number on both sites, so its name and year must agree as well.

use crate::Set;

/// A set from BrickLink whose number is another set's on Rebrickable gets this in front of it.
pub(super) const BRICKLINK_PREFIX: &str = "bl-";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetTitle {
    pub number: String,
    /// It is empty if it is not known.
    pub name: String,
    pub year: Option<u16>,
}

impl SetTitle {
    pub fn of(set: &Set) -> Self {
        // A downloaded inventory has no name or year of its own, and its number is BrickLink's in any case.
        let (name, year) = if set.from_bricklink { (String::new(), None) } else { (set.name.clone(), Some(set.year)) };
        Self { number: set.number.clone(), name, year }
    }

    /// The number to try first on BrickLink.
    pub(super) fn on_bricklink(&self) -> &str {
        self.number.strip_prefix(BRICKLINK_PREFIX).unwrap_or(&self.number)
    }

    /// The sites often word a name differently, or differ by a year or two, but seldom both.
    pub(super) fn may_be(&self, other: &Self) -> bool {
        let (ours, theirs) = (words(&self.name), words(&other.name));
        let names_agree = ours.is_empty() || theirs.is_empty() || ours.iter().any(|word| theirs.contains(word));
        match self.year.zip(other.year) {
            Some((ours, theirs)) => ours == theirs || (names_agree && ours.abs_diff(theirs) <= 2),
            None => names_agree,
        }
    }
}

fn words(name: &str) -> Vec<String> {
    let words = name.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
    words.filter(|word| word.len() > 2 && !["the", "and", "set", "with"].contains(&&word[..])).collect()
}
