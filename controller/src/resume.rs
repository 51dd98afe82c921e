//! Brings a new engine up to date with a tub's ledger.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use setsort_engine::{BadTub, Knowledge, Recall, Roles, Ticket, Tub};
use setsort_proto::{Hints, NewTub, PieceId, Reading};

use crate::ledger::{self, Fact, Ledger, Stop};

/// Returns it with the tickets of the pieces still on their way.
pub fn engine(knowledge: &Arc<Knowledge>, ledger: &Ledger) -> Result<(Tub, BTreeMap<PieceId, Ticket>), BadTub> {
    let new = |told: &NewTub| Tub::after(&ledger.start.lessons, knowledge.clone(), ledger.layout.clone(), told);
    // A newer catalogue may have dropped what a hint names.
    let tub =
        new(&ledger.start.tub).or_else(|_| new(&NewTub { hints: Hints::default(), ..ledger.start.tub.clone() }))?;
    let mut recall = Recall::new(tub, ledger.fed_in_first_pass() as usize);
    let (mut recalled, mut tickets, mut roles, mut is_in_pass) = (HashSet::new(), BTreeMap::new(), Roles::new(), true);
    let unread = Reading::default();
    let is_revoked = |at: usize| {
        ledger.facts()[at..].iter().find(|fact| matches!(fact, Fact::Revoked | Fact::Confirmed)) == Some(&Fact::Revoked)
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
                    Fact::Roles(changes) => ledger::apply(&mut roles, changes),
                    Fact::Ordered(_) if is_revoked(at) => {}
                    Fact::Ordered(pause) if pause.stop == Stop::ForRoom => recall.made_room(&pause.orders),
                    Fact::Ordered(pause) if pause.stop != Stop::EndOfTub => recall.ended_pass(&pause.orders, &roles),
                    _ => {}
                }
                is_in_pass = (is_in_pass && !matches!(fact, Fact::Ordered(_)))
                    || matches!(fact, Fact::Confirmed | Fact::Revoked);
                continue;
            }
        };
        if is_in_pass && recalled.insert(piece) {
            let reading = ledger.classified(piece).map_or(&unread, |classified| &classified.reading);
            let ticket = recall.piece(reading, ledger.bucket_of(piece));
            tickets.extend(ledger.routes.contains_key(&piece).then_some((piece, ticket)));
        }
    }
    Ok((recall.finish(&roles), tickets))
}
