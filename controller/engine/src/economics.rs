//! What a packed set is worth, and what the rig's and the operator's time cost.

use serde::{Deserialize, Serialize};

/// All amounts are in the currency of the price file. The defaults are assumptions, not market data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Economics {
    /// What one piece fetches when sold by weight.
    pub bulk_per_piece: f32,
    pub packing_per_set: f32,
    /// Taking a piece that does not belong out of a set.
    pub cost_per_stray: f32,
    /// Emptying one bucket or box.
    pub cost_per_handling: f32,
    /// The machine time for one piece.
    pub cost_per_feed: f32,
    /// Listing and sending one piece that is sold by itself.
    pub cost_per_single: f32,
    /// Searching the hopper and the belt once for pieces that stayed behind.
    pub cost_per_sweep: f32,
    /// Sets with fewer pieces are not looked for.
    pub smallest_set: u32,
    /// Pairs of completeness and the share of the price that it fetches, joined by straight lines.
    pub price_share: Vec<(f32, f32)>,
}

impl Default for Economics {
    fn default() -> Self {
        Self {
            bulk_per_piece: 0.017,
            packing_per_set: 1.0,
            cost_per_stray: 0.05,
            cost_per_handling: 0.05,
            cost_per_feed: 0.02,
            cost_per_single: 0.5,
            cost_per_sweep: 0.25,
            smallest_set: 25,
            price_share: vec![(0.70, 0.0), (0.90, 0.5), (0.99, 0.85), (1.0, 1.0)],
        }
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadEconomics {
    #[error("`{0}` must be a number of zero or more")]
    Negative(&'static str),
    #[error("`price_share` needs two or more [completeness, share] pairs between 0 and 1, both rising")]
    PriceShare,
}

impl Economics {
    pub fn check(&self) -> Result<(), BadEconomics> {
        let amounts = [
            ("bulk_per_piece", self.bulk_per_piece),
            ("packing_per_set", self.packing_per_set),
            ("cost_per_stray", self.cost_per_stray),
            ("cost_per_handling", self.cost_per_handling),
            ("cost_per_feed", self.cost_per_feed),
            ("cost_per_single", self.cost_per_single),
            ("cost_per_sweep", self.cost_per_sweep),
        ];
        if let Some((name, _)) = amounts.iter().find(|(_, amount)| !(0.0..f32::INFINITY).contains(amount)) {
            return Err(BadEconomics::Negative(name));
        }
        let points = &self.price_share;
        let in_range = points.iter().all(|(x, y)| (0.0..=1.0).contains(x) && (0.0..=1.0).contains(y));
        let rising = points.windows(2).all(|pair| pair[0].0 < pair[1].0 && pair[0].1 <= pair[1].1);
        if points.len() >= 2 && in_range && rising { Ok(()) } else { Err(BadEconomics::PriceShare) }
    }

    /// The share of its price that a set fetches. Below the first point it cannot be sold as a set at all.
    pub fn share(&self, completeness: f32) -> f32 {
        let above = self.price_share.partition_point(|point| point.0 <= completeness);
        match (above.checked_sub(1).map(|below| self.price_share[below]), self.price_share.get(above)) {
            (Some((x0, y0)), Some((x1, y1))) => y0 + (y1 - y0) * (completeness - x0) / (x1 - x0),
            (Some((_, last)), None) => last,
            (None, _) => 0.0,
        }
    }

    /// The gain over bulk from packing `pieces` as a set that needs `size`, of which `found` are there.
    /// An expected, fractional `found` lies between the whole numbers around it.
    pub fn gain(&self, price: f32, size: f32, found: f32, pieces: f32, strays: f32) -> f32 {
        let (below, fraction) = (found.floor(), found - found.floor());
        let share = (1.0 - fraction) * self.share(below / size) + fraction * self.share((below + 1.0) / size);
        price * share - self.packing_per_set - self.cost_per_stray * strays - self.bulk_per_piece * pieces
    }

    /// What one more needed piece adds to a set that will end near `completeness`.
    pub fn piece_value(&self, price: f32, size: f32, completeness: f32) -> f32 {
        let reach = (1.0 / size).max(0.02);
        let (low, high) = (completeness - reach, (completeness + reach).min(1.0));
        price * (self.share(high) - self.share(low)) / ((high - low) * size) - self.bulk_per_piece
    }

    /// The gain over bulk from selling a piece by itself.
    pub fn single_gain(&self, price: f32) -> f32 {
        price - self.cost_per_single - self.bulk_per_piece
    }

    /// What a wrong piece in a set's bucket loses.
    pub(crate) fn stray_loss(&self) -> f32 {
        self.cost_per_stray + self.bulk_per_piece
    }
}
