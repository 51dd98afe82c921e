//! The controller's answers as text.

use std::collections::BTreeMap;

use setsort_controller::words::{self, title};
use setsort_proto::{
    Clue, Node, Orders, Phase, PieceReason, PlaceStatus, Purpose, SetEvidence, TubStatus, Verdict, node::NodeState,
};

use crate::text::{ESTIMATE_NOTE, count, list, money, percent, table};

pub const RESUME: &str = "when all is clear, run `setsort resume`";

/// In `full`, everything; otherwise what follows from a command.
pub fn status(status: &TubStatus, node_states: &BTreeMap<Node, NodeState>, full: bool) -> String {
    let hold_up = |(node, state): (&Node, &NodeState)| Some(format!("HELD UP by the {node}: {}.", fault(state)?));
    let mut parts = Vec::from_iter(node_states.iter().filter_map(hold_up).chain([headline(status)]));
    if full {
        parts.extend([places(status), likely_sets(status), habits(status), unusable(status)].into_iter().flatten());
    }
    parts.extend(unusable(status).filter(|_| !full && status.phase == Phase::AwaitingOperator && status.pass == 1));
    parts.extend(status.searches.iter().map(words::search));
    if let Some(unseen) = words::much_unseen(status).filter(|_| status.phase == Phase::AwaitingOperator) {
        parts
            .push(format!("{unseen} If the hopper is not empty, run `setsort tub reopen` before any of these orders."));
    }
    parts.extend(status.orders.as_ref().map(|given| orders(given, status.phase)));
    parts.extend(packed(status).filter(|_| full || status.phase == Phase::Finished));
    if parts.iter().any(|part| part.contains('~')) {
        parts.push(ESTIMATE_NOTE.to_owned());
    }
    let all_well = node_states.values().all(|node| node.online && node.health.fault.is_none());
    parts.extend((full || !all_well).then(|| nodes(node_states)));
    parts.join("\n\n")
}

/// Of a node that is online.
fn fault(state: &NodeState) -> Option<String> {
    let fault = state.health.fault.clone().filter(|_| state.online)?;
    Some(if state.health.halt.is_some() { format!("{fault}; {RESUME}") } else { fault })
}

pub fn evidence(evidence: &SetEvidence, status: &TubStatus) -> String {
    let clues = |heading, clues: &[Clue]| {
        let rows = clues.iter().map(|Clue { element, needs, seen, sets_with_it, factor }| {
            let factor = if *factor >= 1.0 { format!("{factor:.1}x") } else { format!("1/{:.1}", 1.0 / factor) };
            [
                format!("{:.60}", element.name),
                element.part.clone(),
                format!("{seen:.0}"),
                needs.to_string(),
                sets_with_it.to_string(),
                factor,
            ]
        });
        (!clues.is_empty()).then(|| table([heading, "Part", ">Seen", ">Needs", ">In sets", ">Odds"], rows))
    };
    let headline = format!("{} {}\n{}", evidence.set, evidence.name, words::presence(evidence, status));
    let parts = [
        Some(format!("{headline}\nSo far it is {}", words::completeness(&evidence.sheet))),
        clues("Speaks for it", &evidence.speaks_for),
        clues("Speaks against it", &evidence.speaks_against),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

pub fn reasons(reasons: &[PieceReason]) -> String {
    let line = |PieceReason { piece, bucket, taken_for, probability, reason }: &PieceReason| {
        let what = taken_for.as_ref().map(|element| format!(" ({}, {} sure)", element.name, percent(*probability)));
        format!("Piece {piece}{} went to {bucket}: {reason}.", what.unwrap_or_default())
    };
    if reasons.is_empty() {
        "There is no such piece yet.".to_owned()
    } else {
        reasons.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

fn habits(status: &TubStatus) -> Option<String> {
    let pairs = status.habits.iter().map(|(real, read)| format!("{real} as {read}"));
    (!status.habits.is_empty()).then(|| format!("The camera often reads part {}. That is allowed for.", list(pairs)))
}

fn unusable(status: &TubStatus) -> Option<String> {
    let rows = status.unusable.iter().take(10).map(|(why, pieces)| [pieces.to_string(), why.clone()]);
    (!status.unusable.is_empty()).then(|| table([">Pieces", "Could not be named because"], rows))
}

pub fn headline(status: &TubStatus) -> String {
    let TubStatus { pass, fed_this_pass, feeds, .. } = status;
    let fed = count(fed_this_pass, "piece");
    let line = match status.phase {
        Phase::NoTub => "No tub yet. Start one with `setsort tub start`.".to_owned(),
        Phase::Sorting if status.is_paused => {
            format!("Pass {pass} is paused after {fed}. To go on, run `setsort tub go-on`.")
        }
        Phase::Sorting => format!("Pass {pass}: {fed} so far. When the hopper is empty, run `setsort tub end-pass`."),
        Phase::Stopping => format!("Pass {pass}: the feeder has stopped, and the last pieces are on their way."),
        Phase::MakingRoom => format!("Pass {pass} is waiting after {fed}: a bucket has to be emptied."),
        Phase::AwaitingOperator => format!("Pass {pass} has ended after {fed}."),
        Phase::Finished if status.is_cancelled => {
            "The tub was cancelled. Empty the hopper, the buckets and the boxes before the next.".to_owned()
        }
        Phase::Finished => format!(
            "The tub is finished: {} fed in {}.{}",
            count(feeds, "piece"),
            count(pass, "pass"),
            if status.packed.is_empty() { "" } else { " `setsort sheet` has its packing sheets." },
        ),
    };
    let pace = words::time_left(status).map(|time| {
        format!(
            "{:.0} pieces a minute; {time} left in this pass; expected gain {}.",
            status.pieces_per_minute,
            words::expected_gain(status)
        )
    });
    let verdicts = [(Verdict::Pin, "Pinned"), (Verdict::Ban, "Banned")].map(|(verdict, word)| {
        let sets = list(status.verdicts.iter().filter(|given| given.1 == verdict).map(|given| &given.0));
        (!sets.is_empty()).then(|| format!("{word}: {sets}."))
    });
    Vec::from_iter([line].into_iter().chain(pace).chain(verdicts.into_iter().flatten()).chain(words::doubts(status)))
        .join("\n")
}

fn places(status: &TubStatus) -> Option<String> {
    let row = |PlaceStatus { place, pieces, purpose }: &PlaceStatus| {
        let [name, complete, gain] = match purpose {
            Purpose::Free => return None,
            Purpose::Set(set) => [title(set), percent(set.completeness), money(set.price, set.price_is_estimate)],
            other => [words::purpose(other), String::new(), String::new()],
        };
        Some([place.to_string(), pieces.to_string(), name, complete, gain])
    };
    let rows: Vec<_> = status.places.iter().filter_map(row).collect();
    (!rows.is_empty()).then(|| table(["Place", ">Pieces", "For", ">Complete", ">Price"], rows))
}

fn likely_sets(status: &TubStatus) -> Option<String> {
    // Twins share a row, under the likeliest of them.
    let leads = status.likely_sets.iter().filter(|set| set.one_of.first().is_none_or(|first| *first == set.set));
    let rows = leads.map(|set| {
        let mut title = format!("{} {}", set.set, set.name);
        if !set.one_of.is_empty() {
            title = format!("one of these: {title}, {}", list(&set.one_of[1..]));
        } else if !set.same_contents.is_empty() {
            title += &format!(" (or {})", list(&set.same_contents));
        }
        [title, set.copies.to_string(), words::likelihood(set.probability_of_any).to_owned(), percent(set.completeness)]
    });
    (!status.likely_sets.is_empty()).then(|| table(["Likely set", ">Copies", "In the tub", ">Of its pieces"], rows))
}

fn packed(status: &TubStatus) -> Option<String> {
    let rows =
        status.packed.iter().map(|set| [title(set), percent(set.completeness), money(set.gain, set.price_is_estimate)]);
    (!status.packed.is_empty()).then(|| table(["Packed", ">Complete", ">Gain"], rows))
}

fn orders(orders: &Orders, phase: Phase) -> String {
    let steps = words::steps(orders, phase).into_iter().chain(["Run `setsort tub confirm`.".to_owned()]);
    steps.enumerate().map(|(index, step)| format!("{:>2}. {step}", index + 1)).collect::<Vec<_>>().join("\n")
}

pub fn nodes(nodes: &BTreeMap<Node, NodeState>) -> String {
    let rows = nodes.iter().map(|(node, state)| {
        let usual = if state.online { "online" } else { "offline" };
        let words = fault(state).or(state.refused.clone()).unwrap_or(usual.to_owned());
        let problems = state.health.problems.iter().map(|(name, times)| format!("{}: {times}", name.replace('_', " ")));
        [node.to_string(), words, list(problems)]
    });
    table(["Node", "State", "Problems"], rows)
}
