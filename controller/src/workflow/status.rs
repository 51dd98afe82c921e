//! Where a tub stands.

use std::collections::BTreeSet;

use setsort_catalog::bricklink::SetTitle;
use setsort_proto::{Place, PlaceStatus, Purpose, TubStatus};

use super::Workflow;
use crate::ledger::Stage;

const SETS_IN_STATUS: usize = 300;
const UNUSABLE_IN_STATUS: usize = 50;
const MOST_SETS_PRICED: usize = 500;
const LEAST_PROBABILITY_IN_STATUS: f32 = 0.2;

impl Workflow {
    pub fn status(&self) -> TubStatus {
        let ledger = &self.ledger;
        let (orders, purposes) = match &ledger.stage {
            Stage::AwaitingOperator(pause) => (Some(pause.orders.clone()), pause.purposes.clone()),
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
            name: ledger.start.tub.name.clone(),
            cost: ledger.start.tub.cost,
            moment: ledger.moment,
            phase: self.phase(),
            is_paused: ledger.is_paused,
            pass: ledger.pass(),
            fed_this_pass: ledger.fed_this_pass(),
            feeds: ledger.feeds(),
            pieces_per_minute: 0.0,
            to_come: ledger.poured.unwrap_or(self.tub.size()).saturating_sub(ledger.fed_this_pass()),
            expected_gain: packs
                .fold(if goes_on { self.tub.expected_gain() } else { 0.0 }, |sum, pack| sum + pack.set.gain),
            in_doubt: ledger.in_doubt,
            searches: self.searches.of(ledger, &self.knowledge.economics, &places, self.tub.size()),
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
