//! What the page and the terminal both say.

use std::fmt::Display;

use setsort_proto::{Left, Orders, Phase, Purpose, Search, Searched, SetEvidence, SetProgress, Sheet, TubStatus};

use crate::ledger::Summary;

pub const ESTIMATE_NOTE: &str = "~ rests on an estimated price";

/// Rounds down, so that only a complete set shows as 100%.
pub fn percent(share: f32) -> String {
    format!("{}%", (100.0 * share + 1e-3).floor())
}

/// How likely a set is to be in the tub. Real piles bear the model's probability out only roughly, so people get no figure.
pub fn likelihood(probability: f32) -> &'static str {
    match probability {
        0.97.. => "very likely",
        0.8.. => "likely",
        0.5.. => "plausible",
        0.1.. => "doubtful",
        _ => "unlikely",
    }
}

/// The list of likely sets gives near twins one verdict together, so this names them too.
pub fn presence(evidence: &SetEvidence, status: &TubStatus) -> String {
    let listed = status.likely_sets.iter().find(|set| set.set == evidence.set);
    let verdict = likelihood(listed.map_or(evidence.probability, |set| set.probability_of_any));
    let twins = list(listed.iter().flat_map(|set| &set.one_of).filter(|twin| **twin != evidence.set));
    match twins.is_empty() {
        true => format!("It is {verdict} that it is in the tub."),
        false => format!("It is {verdict} that the tub holds this set or a near twin: {twins}."),
    }
}

/// Where a pass stands that seems far from its end.
pub fn much_unseen(status: &TubStatus) -> Option<String> {
    let (fed, all) = (status.fed_this_pass, status.fed_this_pass + status.to_come);
    status
        .has_much_to_come()
        .then(|| format!("Only {fed} of about {} have been seen in this pass.", count(all, "piece")))
}

/// An amount that rests on an estimated price is marked with `~`.
pub fn money(amount: f32, is_estimate: bool) -> String {
    format!("{}{amount:.2}", if is_estimate { "~" } else { "" })
}

pub fn count(number: impl Display, noun: &str) -> String {
    match number.to_string() {
        one if one == "1" => format!("1 {noun}"),
        number => format!("{number} {noun}{}", if noun.ends_with('s') { "es" } else { "s" }),
    }
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub fn capital(text: impl Display) -> String {
    let text = text.to_string();
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A terminal's way of marking commands and settings, for the page.
pub fn quoted(text: &str) -> String {
    text.replace('`', "\"")
}

pub fn duration(minutes: f32) -> String {
    match minutes.round() as u32 {
        0 => "under 1 min".to_owned(),
        minutes @ ..60 => format!("{minutes} min"),
        minutes => format!("{} h {} min", minutes / 60, minutes % 60),
    }
}

pub fn time_left(status: &TubStatus) -> Option<String> {
    (status.pieces_per_minute > 0.0).then(|| duration(status.to_come as f32 / status.pieces_per_minute))
}

pub fn expected_gain(status: &TubStatus) -> String {
    let collected = status
        .places
        .iter()
        .filter_map(|listed| if let Purpose::Set(set) = &listed.purpose { Some(set) } else { None });
    money(status.expected_gain, collected.chain(&status.packed).any(|set| set.price_is_estimate))
}

/// With "and" before the last.
pub fn series(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", list(items)) }
}

pub fn title(set: &SetProgress) -> String {
    format!("{} {}{}", set.set, set.name, if set.from_loose_pieces { " (made from loose pieces)" } else { "" })
}

pub fn purpose(purpose: &Purpose) -> String {
    match purpose {
        Purpose::Free => "free".to_owned(),
        Purpose::Bulk => "bulk".to_owned(),
        Purpose::Hold => "hold".to_owned(),
        Purpose::Singles => "single sale".to_owned(),
        Purpose::Disabled => "disabled".to_owned(),
        Purpose::Set(set) => title(set),
        Purpose::Leftovers { rule, progress: None } => rule.clone(),
        Purpose::Leftovers { rule, progress: Some((found, wanted)) } => format!("{rule}: {found} of {wanted}"),
    }
}

pub fn completeness(sheet: &Sheet) -> String {
    let of = |(found, needs): (u32, u32)| {
        format!("{} ({found} of {needs})", percent(if needs == 0 { 1.0 } else { found as f32 / needs as f32 }))
    };
    match sheet.with_figures.1 == sheet.without_figures.1 {
        true => format!("{} complete. It has no minifigures.", of(sheet.with_figures)),
        false => {
            format!("{} complete with minifigures, {} without.", of(sheet.with_figures), of(sheet.without_figures))
        }
    }
}

/// In the order to carry them out. Those that pack come first, one for each pack.
pub fn steps(orders: &Orders, phase: Phase) -> Vec<String> {
    let mut steps = Vec::from_iter(orders.pack.iter().map(|pack| {
        let (complete, gain) = (percent(pack.set.completeness), money(pack.set.gain, pack.set.price_is_estimate));
        format!("Pack {} as {}: {complete} complete, gain {gain}.", series(&pack.from), title(&pack.set))
    }));
    steps.extend(
        (!orders.singles.is_empty()).then(|| format!("Set {} aside, to sell piece by piece.", series(&orders.singles))),
    );
    steps.extend(
        orders
            .leftovers
            .iter()
            .map(|leftover| format!("Empty {} into a bag marked \"{}\".", leftover.place, leftover.rule)),
    );
    let bulk = Vec::from_iter(
        orders.bulk.iter().filter(|place| orders.leftovers.iter().all(|leftover| leftover.place != **place)),
    );
    steps.extend((!bulk.is_empty()).then(|| format!("Empty {} into bulk.", series(bulk))));
    steps.extend(orders.hopper_is_bulk.then(|| "Empty the hopper into bulk: nothing more in it is wanted.".to_owned()));
    steps.extend(
        orders.shelve.iter().map(|shelve| format!("Empty {} into box {}, and shelve it.", shelve.bucket, shelve.label)),
    );
    steps.extend(match &orders.feed[..] {
        [] => (phase != Phase::MakingRoom).then(|| "Empty whatever is still in a bucket or box into bulk.".to_owned()),
        places => Some(format!("Pour {} into the hopper.", series(places))),
    });
    steps
}

pub fn search(Search { of, counts, left, is_worth_another }: &Search) -> String {
    let (what, again, enough) = match of {
        Searched::Machine => ("Sweeping the machine found", "Sweep again.", "Another try would not pay."),
        Searched::Hold => (
            "For the sets in the buckets, feeding again found",
            "These orders feed the hold again.",
            "These orders do not feed it again.",
        ),
    };
    let left = left.map(|Left { mean, low, high, next, .. }| {
        format!(" About {mean:.1} may still be there ({low} to {high}), and another try should find {next:.1}.")
    });
    let verdict = if *is_worth_another { again } else { enough };
    format!("{what} {}.{} {verdict}", list(counts), left.unwrap_or_default())
}

/// What the ledger cannot vouch for.
pub fn doubts(status: &TubStatus) -> Vec<String> {
    let has_doubtful = !status.doubtful_places.is_empty() && status.phase != Phase::Finished;
    let lost = status.in_doubt - status.unseen;
    let doubts = [
        (lost > 0).then(|| format!("{} cannot be accounted for.", count(lost, "piece"))),
        (status.unseen > 0).then(|| "Pieces that the camera never reported may have fallen.".to_owned()),
        status.lost_journal.then(|| {
            "The ledger was found without its -wal file after a crash. If it was moved without that file, the last pieces and acts may be missing.".to_owned()
        }),
        status.lost_power.then(|| {
            "The power failed during this tub. If the disk was stalled then, any bucket may hold unlisted pieces."
                .to_owned()
        }),
        has_doubtful.then(|| {
            format!("Look for strays when you pack from these, which may hold pieces that are not listed: {}.", list(&status.doubtful_places))
        }),
    ];
    doubts.into_iter().flatten().collect()
}

pub fn errors(summary: &Summary) -> String {
    let faults: u32 = summary.faults.iter().map(|(_, times)| times).sum();
    let counts = [
        (summary.in_doubt - summary.unseen, "in doubt"),
        (summary.unseen, "perhaps unseen"),
        (summary.unnamed, "not named"),
        (summary.misrouted, "fell elsewhere"),
        (summary.corrected, "corrected"),
    ];
    let errors = counts.into_iter().filter(|(pieces, _)| *pieces > 0).map(|(pieces, what)| format!("{pieces} {what}"));
    Some(list(errors.chain((faults > 0).then(|| count(faults, "fault")))))
        .filter(|errors| !errors.is_empty())
        .unwrap_or("none".to_owned())
}
