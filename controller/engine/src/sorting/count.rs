//! How many of an element a bucket really holds, when each piece is only probably that element.

const WINDOW: usize = 6;

/// A distribution over `least..least + WINDOW`, which slides up as pieces are added.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Count {
    least: u32,
    chances: [f32; WINDOW],
}

impl Default for Count {
    fn default() -> Self {
        Self { least: 0, chances: std::array::from_fn(|offset| if offset == 0 { 1.0 } else { 0.0 }) }
    }
}

impl Count {
    pub fn add(&mut self, probability: f32) {
        let mut wider = [0.0; WINDOW + 1];
        for (offset, chance) in self.chances.into_iter().enumerate() {
            wider[offset] += chance * (1.0 - probability);
            wider[offset + 1] += chance * probability;
        }
        // The lighter end is folded into its neighbour.
        let slides = wider[0] < wider[WINDOW];
        wider[if slides { 1 } else { WINDOW - 1 }] += wider[0].min(wider[WINDOW]);
        self.least += u32::from(slides);
        self.chances.copy_from_slice(&wider[usize::from(slides)..][..WINDOW]);
    }

    pub fn chance_below(&self, needs: u16) -> f32 {
        self.chances.iter().take(u32::from(needs).saturating_sub(self.least) as usize).sum()
    }

    pub fn expected_short_of(&self, needs: u32) -> f32 {
        (self.least..needs).zip(self.chances).map(|(count, chance)| (needs - count) as f32 * chance).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_doubtful_pieces_follow_the_binomial() {
        let mut count = Count::default();
        count.add(0.5);
        count.add(0.5);
        assert_eq!((count.chance_below(1), count.chance_below(2), count.expected_short_of(2)), (0.25, 0.75, 1.0));
    }

    #[test]
    fn many_nearly_sure_pieces_keep_their_mean() {
        let mut count = Count::default();
        (0..100).for_each(|_| count.add(0.99));
        assert!((count.expected_short_of(100) - 1.0).abs() < 0.02);
        assert!((count.chance_below(100) - 0.634).abs() < 0.01);
    }
}
