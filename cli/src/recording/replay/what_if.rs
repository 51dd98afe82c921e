//! Sorts each recorded tub again, as it was set up and with changed settings.
//!
//! Other decisions would have put other pieces in the later passes, so those cannot be taken from the recording.
//! The first pass gives the pieces, and one that is fed again is read as it was then.

use std::{collections::HashSet, sync::Arc};

use anyhow::{Result, ensure};
use serde::Serialize;
use setsort_controller::{
    ledger::{Fact, Start, Stop},
    provenance::{Basis, Provenance},
};
use setsort_engine::{Knowledge, Tub};
use setsort_proto::{
    Act, Classified, Layout, Message, NewTub, Node, PieceId, Reading, SetProgress, node::recording::Reader,
};
use setsort_sim::{Faults, Floor};

use super::{Args, inputs::Inputs, subjects::basis_in};
use crate::text::{self, money, percent, table};

struct RecordedTub {
    provenance: Provenance,
    start: Start,
    readings: Vec<Reading>,
    known: HashSet<PieceId>,
    is_in_first_pass: bool,
    /// The orders that ended it have been confirmed, so it cannot be reopened.
    is_past_first_pass: bool,
}

#[derive(Serialize)]
struct Outcome {
    packed: Vec<SetProgress>,
    gain: f32,
    feeds: usize,
    passes: u32,
}

#[derive(Serialize)]
struct Row {
    pieces: usize,
    as_recorded: Outcome,
    /// `None` if nothing was changed.
    changed: Option<Outcome>,
}

impl RecordedTub {
    fn of(Basis { provenance, facts }: Basis) -> Option<Self> {
        let (Fact::TubStarted(start), facts) = facts.split_first()? else { return None };
        let (readings, known) = Default::default();
        let mut tub = Self {
            provenance: provenance.into_owned(),
            start: (**start).clone(),
            readings,
            known,
            is_in_first_pass: true,
            is_past_first_pass: false,
        };
        for fact in facts {
            match fact {
                Fact::Read { classified, .. } => tub.add(classified.clone()),
                Fact::Ordered(pause) if pause.stop != Stop::ForRoom => tub.is_in_first_pass = false,
                Fact::Reopened(None) => tub.follow(&Act::Reopen),
                Fact::Confirmed => tub.follow(&Act::Confirm),
                _ => {}
            }
        }
        Some(tub)
    }

    fn follow(&mut self, act: &Act) {
        self.is_past_first_pass |= *act == Act::Confirm && !self.is_in_first_pass;
        self.is_in_first_pass |= *act == Act::Reopen && !self.is_past_first_pass;
    }

    fn add(&mut self, Classified { seen, reading, .. }: Classified) {
        if self.is_in_first_pass && self.known.insert(seen.piece) {
            self.readings.push(reading);
        }
    }

    fn sort(&self, knowledge: Arc<Knowledge>, layout: Layout, told: &NewTub) -> Result<Outcome> {
        let mut floor = Floor::in_order(self.readings.len());
        floor.sort(&mut Tub::after(&self.start.lessons, knowledge, layout, told)?, Faults::default(), |piece| {
            self.readings[piece].clone()
        });
        let packed: Vec<_> = floor.sets_packed().cloned().collect();
        Ok(Outcome {
            gain: packed.iter().fold(0.0, |sum, set| sum + set.gain),
            packed,
            feeds: floor.feeds(),
            passes: floor.passes,
        })
    }

    fn compare(&self, args: &Args, inputs: &mut Inputs) -> Result<Row> {
        let Start { layout, tub, .. } = &self.start;
        let ((then, as_found), (now, _)) = (inputs.unchanged(&self.provenance)?, inputs.changed(&self.provenance)?);
        if let Some((what, _)) = as_found.first_difference(self.provenance.fingerprints) {
            eprintln!("The tub was recorded with {what} than can be found here, so even as recorded it may differ.");
        }
        let new_layout = args
            .buckets
            .map_or(layout.clone(), |buckets| Layout { capacity: layout.capacity, ..Layout::plain(buckets) });
        let new_tub = NewTub { max_passes: args.max_passes.or(tub.max_passes), ..tub.clone() };
        let is_changed = !Arc::ptr_eq(&then, &now) || new_layout != *layout || new_tub != *tub;
        Ok(Row {
            pieces: self.readings.len(),
            as_recorded: self.sort(then, layout.clone(), tub)?,
            changed: is_changed.then(|| self.sort(now, new_layout, &new_tub)).transpose()?,
        })
    }
}

pub fn run(args: &Args, mut inputs: Inputs) -> Result<()> {
    let (mut tub, mut rows, mut is_ending) = (None::<RecordedTub>, Vec::new(), false);
    let mut conclude = |tub: Option<RecordedTub>| {
        let row = tub.filter(|tub| !tub.readings.is_empty()).map(|tub| tub.compare(args, &mut inputs));
        row.transpose().map(|row| rows.extend(row))
    };
    for record in Reader::open(&args.file)? {
        let record = record?;
        if let Some(next) = basis_in(&record)?.and_then(RecordedTub::of) {
            // After a restart the same tub opens again, with all its facts so far.
            conclude(tub.take().filter(|tub| tub.start != next.start))?;
            (tub, is_ending) = (Some(next), false);
        } else if let Some(tub) = tub.as_mut().filter(|_| record.channel.node != Some(Node::Actuator)) {
            match record.message() {
                Some(Message::Classified(classified)) => tub.add(classified),
                Some(Message::Command(command)) => {
                    is_ending = matches!(command.act, Act::EndPass { .. }) || (is_ending && command.act != Act::Reopen);
                    tub.follow(&command.act);
                }
                Some(Message::Orders(orders)) => tub.is_in_first_pass &= !is_ending && orders.feed.is_empty(),
                _ => {}
            }
        }
    }
    conclude(tub)?;
    ensure!(!rows.is_empty(), "it holds no tub with pieces; a recording must begin before its tub does");
    if args.json {
        return Ok(text::print_json(&rows)?);
    }
    for (row, number) in rows.iter().zip(1..) {
        text::print(format!("Tub {number}, of {}", text::count(row.pieces, "piece")))?;
        show("As recorded", &row.as_recorded)?;
        row.changed.iter().try_for_each(|changed| show("With the changes", changed))?;
    }
    Ok(())
}

fn show(heading: &str, Outcome { packed, gain, feeds, passes }: &Outcome) -> std::io::Result<()> {
    let (sets, gain) = (text::count(packed.len(), "set"), money(*gain, packed.iter().any(|set| set.price_is_estimate)));
    text::print(format!(
        "\n{heading}: {sets} packed for a gain of {gain}, feeding {feeds} pieces in {}.",
        text::count(passes, "pass")
    ))?;
    let rows = packed.iter().map(|set| {
        [setsort_controller::words::title(set), percent(set.completeness), money(set.gain, set.price_is_estimate)]
    });
    if packed.is_empty() { Ok(()) } else { text::print(table(["Packed", ">Complete", ">Gain"], rows)) }
}
