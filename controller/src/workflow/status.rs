//! Where a tub stands.

use std::collections::BTreeSet;

use setsort_catalog::bricklink::SetTitle;
use setsort_engine::BadHint;
use setsort_proto::{Place, PlaceStatus, Purpose, SetEvidence, TubStatus};

use super::Workflow;
use crate::ledger::{Pause, Stage};

const SETS_IN_STATUS: usize = 300;
const UNUSABLE_IN_STATUS: usize = 50;
const MOST_SETS_PRICED: usize = 500;
const LEAST_PROBABILITY_IN_STATUS: f32 = 0.2;

impl Workflow {
    pub fn status(&self) -> TubStatus {
        let ledger = &self.ledger;
        let (orders, purposes) = match &ledger.stage {
            Stage::AwaitingOperator(pause) => (Some(pause.orders.clone()), purposes_with_packs(pause)),
            Stage::Finished => {
                let disabled =
                    self.disabled_buckets().into_iter().map(|bucket| (Place::Bucket(bucket), Purpose::Disabled));
                let filled = ledger.filled_places().map(|place| (place.clone(), self.last_purpose(place)));
                (None, filled.chain(disabled).collect())
            }
            _ => (None, self.tub.purposes()),
        };
        let describe = |(place, purpose)| PlaceStatus { pieces: ledger.count(&place), place, purpose };
        let likely_sets = self.tub.sets_from(LEAST_PROBABILITY_IN_STATUS, SETS_IN_STATUS);
        let places = Vec::from_iter(purposes.into_iter().map(describe));
        let packs = ledger.packs.iter().chain(orders.iter().flat_map(|orders| &orders.pack));
        let goes_on = ledger.is_in_pass()
            || self.phase() == setsort_proto::Phase::MakingRoom
            || orders.as_ref().is_some_and(|orders| !orders.feed.is_empty());
        let unusable = self.tub.unusable().into_iter().take(UNUSABLE_IN_STATUS);
        TubStatus {
            name: ledger.tub.name.clone(),
            cost: ledger.tub.cost,
            moment: ledger.moment,
            phase: self.phase(),
            is_paused: ledger.is_paused,
            pass: ledger.pass(),
            fed_this_pass: ledger.fed_this_pass(),
            feeds: ledger.feeds(),
            pieces_per_minute: 0.0,
            to_come: ledger.pause().map_or_else(|| self.to_come(), |pause| pause.to_come),
            expected_gain: packs
                .fold(if goes_on { self.tub.expected_gain() } else { 0.0 }, |sum, pack| sum + pack.set.gain),
            in_doubt: ledger.in_doubt.len() as u32,
            unseen: ledger.unseen(),
            number: 0,
            lost_journal: ledger.lost_journal,
            is_cancelled: ledger.is_cancelled,
            searches: self.searches(&places),
            places,
            likely_sets,
            verdicts: self.tub.verdicts(),
            orders,
            packed: ledger.packs.iter().map(|pack| pack.set.clone()).collect(),
            tub_size: self.tub.size(),
            habits: self.tub.habits(),
            doubtful_places: ledger.doubtful_places.iter().cloned().collect(),
            lost_power: ledger.lost_power,
            unusable: unusable.map(|(why, pieces)| (why.to_string(), pieces)).collect(),
        }
    }

    /// About how many pieces this pass has yet to feed.
    pub(super) fn to_come(&self) -> u32 {
        self.ledger.poured.unwrap_or(self.tub.size()).saturating_sub(self.ledger.fed_this_pass())
    }

    pub fn explain_set(&self, number: &str) -> Result<SetEvidence, BadHint> {
        let mut evidence = self.tub.explain_set(number)?;
        // The engine takes its orders as carried out, but the pieces still lie where they did.
        let ordered =
            self.ledger.pause().and_then(|pause| pause.orders.pack.iter().find(|p| p.set.set == evidence.set));
        if let Some(pack) = ordered {
            evidence.sheet = pack.sheet.clone();
        } else if let Some(earlier) = &self.before_orders {
            evidence.sheet = earlier.explain_set(number)?.sheet;
        }
        Ok(evidence)
    }

    fn last_purpose(&self, place: &Place) -> Purpose {
        let leftover = self.ledger.leftovers.iter().find(|leftover| leftover.place == *place);
        leftover.map_or(Purpose::Bulk, |leftover| Purpose::Leftovers { rule: leftover.rule.clone(), progress: None })
    }

    /// The sets that matter to this tub and have only an estimated price, those with a bucket first.
    pub fn unpriced_sets(&self) -> Vec<SetTitle> {
        let with_bucket = self.ledger.roles.values().flat_map(|role| &role.aims).map(|aim| aim.set.clone());
        let likely = self.tub.likely_sets(MOST_SETS_PRICED).into_iter();
        let likely = likely.filter(|set| set.probability >= LEAST_PROBABILITY_IN_STATUS).map(|set| set.set);
        let mut named = BTreeSet::new();
        let sets = with_bucket.chain(likely).filter_map(|number| self.knowledge.catalog.find_set(&number));
        sets.filter(|&set| named.insert(set) && self.tub.price(set).is_estimate)
            .map(|set| SetTitle::of(self.knowledge.catalog.set(set)))
            .collect()
    }
}

/// The pieces are looked at afresh when a pass ends, so a place that is to be packed shows its pack's figures.
fn purposes_with_packs(pause: &Pause) -> Vec<(Place, Purpose)> {
    let mut purposes = pause.purposes.clone();
    for (place, purpose) in &mut purposes {
        if let Some(pack) = pause.orders.pack.iter().find(|pack| pack.from.contains(place)) {
            *purpose = Purpose::Set(pack.set.clone());
        }
    }
    purposes
}
