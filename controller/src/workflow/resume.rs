//! Brings a new engine up to date with a tub's ledger.

use std::{collections::HashMap, sync::Arc};

use setsort_engine::{BadTub, Knowledge, Lessons, Recall, Roles, Tub};
use setsort_proto::{Bucket, Chore, Hints, Layout, NewTub, Orders, PieceId, Reading};

use crate::ledger::{self, Fact, Ledger, Stop};

/// The engine as the next tub would find it.
pub fn empty_rig(knowledge: &Arc<Knowledge>, layout: &Layout, disabled: &[Bucket]) -> Result<Tub, BadTub> {
    Ok(without(Tub::after(&Lessons::default(), knowledge.clone(), layout.clone(), &NewTub::default())?, disabled))
}

fn without(mut tub: Tub, disabled: &[Bucket]) -> Tub {
    for &bucket in disabled {
        tub.do_chore(bucket, Chore::Disable, &mut Orders::default());
    }
    tub
}

/// Returns it with the pieces in the order that it took them.
pub fn engine(knowledge: &Arc<Knowledge>, ledger: &Ledger) -> Result<(Tub, Vec<PieceId>), BadTub> {
    let new = |told: &NewTub| Tub::after(&ledger.start.lessons, knowledge.clone(), ledger.layout.clone(), told);
    // A newer catalogue may have dropped what a hint names.
    let tub = new(&ledger.tub).or_else(|_| new(&NewTub { hints: Hints::default(), ..ledger.tub.clone() }))?;
    let mut recall = Recall::new(without(tub, &ledger.start.disabled), ledger.fed_in_first_pass() as usize);
    let (mut tickets, mut fed, mut roles, mut is_in_pass) = (HashMap::new(), Vec::new(), Roles::new(), true);
    let unread = Reading::default();
    let is_revoked = |at: usize| {
        ledger.facts()[at..]
            .iter()
            .find(|fact| fact.takes_orders_back() || **fact == Fact::Confirmed)
            .is_some_and(Fact::takes_orders_back)
    };
    for (at, fact) in ledger.facts().iter().enumerate() {
        let piece = match fact {
            Fact::Read { classified, .. } => classified.seen.piece,
            Fact::Landed(landed) => landed.piece,
            _ => {
                match fact {
                    Fact::Priced(prices) => {
                        let known = |(set, price): &(String, f32)| Some((knowledge.catalog.find_set(set)?, *price));
                        recall.priced(&Vec::from_iter(prices.iter().filter_map(known)));
                    }
                    Fact::Judged(set, verdict) => {
                        knowledge.sought_set(set).into_iter().for_each(|set| recall.judged(set, *verdict))
                    }
                    Fact::Corrected(piece, lot) => {
                        if let (Some(&ticket), Some(element)) =
                            (tickets.get(piece), knowledge.catalog.element_of(&lot.part, lot.color))
                        {
                            recall.corrected(ticket, element);
                        }
                    }
                    Fact::Roles(changes) => ledger::apply(&mut roles, changes),
                    Fact::Ordered(_) if is_revoked(at) => {}
                    Fact::Ordered(pause) if pause.stop == Stop::ForRoom => recall.made_room(&pause.orders),
                    Fact::Ordered(pause) if pause.stop != Stop::EndOfTub => recall.ended_pass(&pause.orders, &roles),
                    _ => {}
                }
                is_in_pass = (is_in_pass && !matches!(fact, Fact::Ordered(_)))
                    || *fact == Fact::Confirmed
                    || fact.takes_orders_back();
                continue;
            }
        };
        if is_in_pass && !tickets.contains_key(&piece) && !ledger.is_unseen(piece) {
            let reading = ledger.classified(piece).map_or(&unread, |classified| &classified.reading);
            tickets.insert(piece, recall.piece(reading, ledger.bucket_of(piece), &roles));
            fed.push(piece);
        }
    }
    Ok((recall.finish(&roles), fed))
}
