//! What must hold after any run. These see only the machine's truth and the facts on the ledger's disk.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use setsort_controller::ledger::Fact;
use setsort_proto::{Bucket, Landed, Landing, PieceId};

/// One piece's way past the camera.
#[derive(Clone, Debug, Default)]
pub struct Trip {
    pub fed_at: Duration,
    /// `None` if no bridge read its line.
    pub id: Option<PieceId>,
    /// `None` if it ended on the floor, in the operator's hand, or nowhere yet.
    pub bucket: Option<Bucket>,
}

#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub trips: Vec<Trip>,
    /// Each with the time at which it reached the disk.
    pub facts: Vec<(Duration, Fact)>,
    pub in_doubt: u32,
    /// The trips that the controller, asked for the contents, ever listed in the wrong place or twice.
    pub misplaced: BTreeSet<usize>,
    pub has_finished: bool,
    /// For each start of the actuator: whether it had reported a halt in time to save it, and whether it started halted.
    pub halts_at_starts: Vec<(bool, bool)>,
    /// Of the pieces fed well after the last fault.
    pub calm_since: Duration,
}

pub fn all(trace: &Trace) -> Result<(), String> {
    [
        makes_progress,
        counts_each_piece_once,
        puts_no_piece_in_the_wrong_place,
        loses_no_piece_silently,
        is_sure_again_when_calm,
        forgets_no_stop,
    ]
    .iter()
    .try_for_each(|check| check(trace))
}

fn landings(trace: &Trace) -> impl Iterator<Item = (Duration, Landed)> {
    trace
        .facts
        .iter()
        .filter_map(|(at, fact)| if let Fact::Landed(landed) = fact { Some((*at, *landed)) } else { None })
}

fn by_piece(trace: &Trace) -> BTreeMap<PieceId, Landing> {
    landings(trace).map(|(_, landed)| (landed.piece, landed.landing)).collect()
}

fn makes_progress(trace: &Trace) -> Result<(), String> {
    if trace.has_finished {
        Ok(())
    } else {
        Err("the tub was never finished, though the faults had stopped".to_owned())
    }
}

fn counts_each_piece_once(trace: &Trace) -> Result<(), String> {
    let mut counted = BTreeSet::new();
    landings(trace)
        .find(|(_, landed)| !counted.insert(landed.piece))
        .map_or(Ok(()), |(_, twice)| Err(format!("{twice:?} is counted twice")))
}

fn puts_no_piece_in_the_wrong_place(trace: &Trace) -> Result<(), String> {
    let truth: BTreeMap<_, _> = trace.trips.iter().filter_map(|trip| Some((trip.id?, trip.bucket))).collect();
    for (_, Landed { piece, landing }) in landings(trace) {
        if landing.bucket().is_some() && truth.get(&piece) != Some(&landing.bucket()) {
            return Err(format!("piece {piece} is {landing:?}, but really in {:?}", truth.get(&piece)));
        }
    }
    trace.misplaced.first().map_or(Ok(()), |trip| Err(format!("the contents listed trip {trip} wrongly")))
}

/// A piece that no message survived to name cannot be listed, but the operator must have been warned since.
fn loses_no_piece_silently(trace: &Trace) -> Result<(), String> {
    let (landed, named) = (by_piece(trace), BTreeSet::from_iter(trace.trips.iter().filter_map(|trip| trip.id)));
    let is_warning = |fact: &Fact| match fact {
        Fact::Landed(Landed { piece, landing: Landing::InDoubt(_) }) => !named.contains(piece),
        fact => *fact == Fact::PowerFailed,
    };
    let last_warning_at = trace.facts.iter().filter(|(_, fact)| is_warning(fact)).map(|(at, _)| *at).max();
    let is_lost =
        |trip: &Trip| trip.id.is_none_or(|id| !landed.contains_key(&id)) && last_warning_at < Some(trip.fed_at);
    trace
        .trips
        .iter()
        .position(is_lost)
        .map_or(Ok(()), |trip| Err(format!("trip {trip} is lost: {:?}", trace.trips[trip])))
}

/// Or a rig that put every piece in doubt would pass.
fn is_sure_again_when_calm(trace: &Trace) -> Result<(), String> {
    let landed = by_piece(trace);
    let is_unsure =
        |trip: &Trip| trip.fed_at >= trace.calm_since && trip.id.and_then(|id| landed.get(&id)?.bucket()).is_none();
    trace
        .trips
        .iter()
        .position(is_unsure)
        .map_or(Ok(()), |trip| Err(format!("trip {trip} is in doubt with no fault: {:?}", trace.trips[trip])))
}

fn forgets_no_stop(trace: &Trace) -> Result<(), String> {
    let forgetful = trace.halts_at_starts.iter().position(|&(was_halted, is_halted)| was_halted && !is_halted);
    forgetful.map_or(Ok(()), |start| Err(format!("the actuator forgot a stop at its start {start}")))
}

#[cfg(test)]
mod tests {
    use setsort_proto::RunId;

    use super::*;

    #[test]
    fn each_check_can_fail() {
        let (piece, second) = (PieceId { run: RunId(1), serial: 0 }, Duration::from_secs(1));
        let fact = |landing| (second, Fact::Landed(Landed { piece, landing }));
        let good = Trace {
            trips: vec![Trip { fed_at: Duration::ZERO, id: Some(piece), bucket: Some(Bucket(2)) }],
            facts: vec![fact(Landing::Sensed(Bucket(2)))],
            has_finished: true,
            ..Trace::default()
        };
        assert_eq!(all(&good), Ok(()));
        for (bad, cause) in [
            (Trace { has_finished: false, ..good.clone() }, "never finished"),
            (Trace { facts: [&good.facts[..], &good.facts].concat(), ..good.clone() }, "twice"),
            (Trace { facts: vec![fact(Landing::Inferred(Bucket(3)))], ..good.clone() }, "really in"),
            (Trace { misplaced: [0].into(), ..good.clone() }, "listed trip 0"),
            (Trace { facts: Vec::new(), ..good.clone() }, "lost"),
            (Trace { facts: vec![fact(Landing::InDoubt(None))], ..good.clone() }, "no fault"),
            (Trace { halts_at_starts: vec![(true, false)], ..good.clone() }, "forgot a stop"),
        ] {
            assert!(all(&bad).unwrap_err().contains(cause), "{cause}");
        }
    }
}
