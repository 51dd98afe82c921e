//! What is known before any tub: the catalogue, indexed for inference, with prices and costs.

use std::{ops::Range, sync::Arc};

use libm::logf;
use setsort_catalog::{Catalog, Element, ElementId, Line, PartPrices, Popularity, Prices, SetId};
use setsort_proto::{Lot, NamedElement};

use crate::{
    Economics, Rule,
    class::{self, ByClass, Class},
    habits::Likeness,
    rules::Sieve,
    unmapped::Unmapped,
};

/// Elements are banded by how many sets hold them: 1, 2 to 3, 4 to 7, and so on.
pub(crate) const RARITY_BANDS: usize = 10;
/// Sets of this size turn up in tubs half as often as small ones.
const RARELY_OWNED_SIZE: f32 = 1500.0;
const HEAP_SHARE: f32 = 0.85;
const SIZE_CLASS_RATIO: f32 = 1.4;

/// How a tub's sets are inferred while it is sorted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Inference {
    #[default]
    Finite,
    Em,
    /// No set is looked for, and the leftovers rules sort everything in one pass.
    Rules,
}

#[derive(Clone, Debug)]
pub struct Knowledge {
    pub catalog: Arc<Catalog>,
    pub prices: Prices,
    pub economics: Economics,
    pub inference: Inference,
    pub part_prices: PartPrices,
    pub popularity: Option<Popularity>,
    largest_piece_mm: Option<f32>,
    /// For each element, its class, or `None` if it is too large for the rig.
    classes: Vec<Option<Class>>,
    /// `None` for the usual ones.
    pub(crate) rules: Option<Vec<Rule>>,
    pub(crate) sieves: Arc<[Sieve]>,
    pub(crate) profiles: Vec<Profile>,
    pub(crate) years: Vec<Year>,
    pub(crate) size_classes: Vec<SizeClass>,
    pub(crate) likeness: Likeness,
    pub(crate) unmapped: Unmapped,
    elements: Vec<ElementUse>,
    holder_groups: Vec<HolderGroup>,
    holders: Vec<SetId>,
    yearly_use: Vec<(u16, f32)>,
}

/// A set in the few numbers that screening reads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Profile {
    /// The pieces that it needs and the rig takes, in all and of each class.
    pub size: f32,
    pub class_sizes: ByClass<f32>,
    is_heap: bool,
    /// How often it turns up, against other sets of its year.
    commonness: f32,
    /// The same, together with the sets that it stands for. Zero if it is not looked for.
    pub weight: f32,
    pub log_weight: f32,
    /// A position in [`Knowledge::years`].
    pub year: u16,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Year {
    pub set_weight: f32,
    pub pieces_by_band: [f32; RARITY_BANDS],
}

/// The sets of about one size.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SizeClass {
    pub share: f32,
    pub size: f32,
    pub price: f32,
}

/// The sets that need the same number of an element.
#[derive(Clone, Debug)]
struct HolderGroup {
    needs: u16,
    holders: Range<u32>,
}

#[derive(Clone, Debug, Default)]
struct ElementUse {
    groups: Range<u32>,
    years: Range<u32>,
    holders: u32,
    /// Besides one piece of this element, how many more its set holds, on average.
    companions: f32,
}

impl Knowledge {
    /// `economics` must have passed its [`check`](Economics::check).
    pub fn new(
        catalog: impl Into<Arc<Catalog>>,
        prices: Prices,
        economics: Economics,
        popularity: Option<&Popularity>,
    ) -> Self {
        Self::for_rig(catalog, prices, economics, popularity, None)
    }

    /// The same for a rig that takes no piece longer than this. A set is then judged by its other pieces.
    pub fn for_rig(
        catalog: impl Into<Arc<Catalog>>,
        prices: Prices,
        economics: Economics,
        popularity: Option<&Popularity>,
        largest_piece_mm: Option<f32>,
    ) -> Self {
        let catalog = catalog.into();
        let classes = class::of_elements(&catalog, largest_piece_mm);
        let profiles = profiles(&catalog, &classes, &prices, &economics, popularity);
        let years = vec![Year::default(); profiles.iter().map(|p| usize::from(p.year) + 1).max().unwrap_or(1)];
        let (starts, mut uses) = uses_by_element(&catalog, &classes);
        let mut knowledge = Self {
            likeness: Likeness::new(&catalog, starts.windows(2).map(|span| span[1] - span[0])),
            unmapped: Unmapped::new(&catalog),
            rules: None,
            sieves: Sieve::usual(&catalog).into(),
            size_classes: size_classes(&catalog, &prices, &profiles),
            elements: Vec::with_capacity(catalog.elements().len()),
            holder_groups: Vec::new(),
            holders: Vec::new(),
            yearly_use: Vec::new(),
            catalog,
            prices,
            economics,
            inference: Inference::default(),
            part_prices: PartPrices::default(),
            popularity: popularity.cloned(),
            largest_piece_mm,
            classes,
            profiles,
            years,
        };
        for profile in &knowledge.profiles {
            knowledge.years[usize::from(profile.year)].set_weight += profile.weight;
        }
        for span in starts.windows(2) {
            knowledge.index_element(&mut uses[span[0]..span[1]]);
        }
        knowledge
    }

    fn index_element(&mut self, uses: &mut [Use]) {
        let (first_group, first_holder) = (self.holder_groups.len() as u32, self.holders.len() as u32);
        uses.sort_unstable_by_key(|used| (used.needs, used.set));
        for same in uses.chunk_by(|a, b| a.needs == b.needs).filter(|same| same[0].needs > 0) {
            let start = self.holders.len() as u32;
            self.holders.extend(same.iter().map(|used| used.set).filter(|set| self.profiles[set.index()].weight > 0.0));
            if self.holders.len() as u32 > start {
                self.holder_groups
                    .push(HolderGroup { needs: same[0].needs, holders: start..self.holders.len() as u32 });
            }
        }
        let holders = self.holders.len() as u32 - first_holder;

        let first_year = self.yearly_use.len() as u32;
        let (mut pieces, mut pairs) = (0.0, 0.0);
        uses.sort_unstable_by_key(|used| (self.profiles[used.set.index()].year, used.set));
        for used in uses.iter() {
            let profile = self.profiles[used.set.index()];
            let in_box = f32::from(used.needs) + f32::from(used.spares);
            let amount = in_box * profile.commonness;
            (pieces, pairs) = (pieces + amount, pairs + amount * (in_box - 1.0));
            self.years[usize::from(profile.year)].pieces_by_band[band(holders)] += amount;
            match self.yearly_use[first_year as usize..].last_mut() {
                Some((year, total)) if *year == profile.year => *total += amount,
                _ => self.yearly_use.push((profile.year, amount)),
            }
        }
        self.elements.push(ElementUse {
            groups: first_group..self.holder_groups.len() as u32,
            years: first_year..self.yearly_use.len() as u32,
            holders,
            companions: pairs / f32::max(pieces, 1e-9),
        });
    }

    pub fn largest_piece_mm(&self) -> Option<f32> {
        self.largest_piece_mm
    }

    /// Whether the element is small enough for the rig.
    pub fn takes(&self, element: ElementId) -> bool {
        self.classes[element.index()].is_some()
    }

    #[inline]
    pub(crate) fn class(&self, element: ElementId) -> Class {
        self.classes[element.index()].unwrap_or(Class::Large)
    }

    /// A set's lines as the rig sees them.
    #[inline]
    pub(crate) fn lines(&self, set: SetId) -> impl DoubleEndedIterator<Item = Line> {
        self.catalog.set(set).lines.iter().map(|line| on_rig(line, &self.classes))
    }

    #[inline]
    pub(crate) fn classified_lines(&self, set: SetId) -> impl Iterator<Item = (Line, Class)> {
        self.lines(set).map(|line| (line, self.class(line.element)))
    }

    /// Whether the set is nearly all one or two plain elements.
    pub(crate) fn is_heap(&self, set: SetId) -> bool {
        self.profiles[set.index()].is_heap
    }

    /// The sets that need `element`, grouped by how many they need, fewest first.
    pub(crate) fn holders(&self, element: ElementId) -> impl DoubleEndedIterator<Item = (u16, &[SetId])> {
        let groups = slice(&self.holder_groups, &self.elements[element.index()].groups);
        groups.iter().map(|group| (group.needs, slice(&self.holders, &group.holders)))
    }

    pub(crate) fn holder_count(&self, element: ElementId) -> usize {
        self.elements[element.index()].holders as usize
    }

    pub(crate) fn band(&self, element: ElementId) -> usize {
        band(self.elements[element.index()].holders)
    }

    pub(crate) fn companions(&self, element: ElementId) -> f32 {
        self.elements[element.index()].companions
    }

    /// How many of `element` each year's sets hold together.
    pub(crate) fn yearly_use(&self, element: ElementId) -> &[(u16, f32)] {
        slice(&self.yearly_use, &self.elements[element.index()].years)
    }

    /// The set that stands for `set` and those with the same contents, unless it is too small to be looked for.
    pub fn stand_in(&self, set: SetId) -> Option<SetId> {
        self.catalog.identical_to(set).chain([set]).find(|set| self.profiles[set.index()].weight > 0.0)
    }

    /// The same for every version of the set, each once.
    pub fn stand_ins(&self, set: SetId) -> Vec<SetId> {
        let related = self
            .catalog
            .versions(set)
            .chain(self.catalog.identical_to(set).flat_map(|twin| self.catalog.versions(twin)));
        let mut stand_ins = Vec::new();
        for stand_in in
            related.filter(|&other| self.is_same_set(set, other)).filter_map(|version| self.stand_in(version))
        {
            if !stand_ins.contains(&stand_in) {
                stand_ins.push(stand_in);
            }
        }
        stand_ins
    }

    /// One id for all the versions of a set, and for the set that stands for its first.
    pub(crate) fn family(&self, set: SetId) -> SetId {
        let first = self.catalog.first_version(set);
        self.catalog.first_version(self.stand_in(first).unwrap_or(first))
    }

    pub(crate) fn is_same_set(&self, a: SetId, b: SetId) -> bool {
        a == b || self.family(a) == self.family(b)
    }

    /// The element in a mould that a set really has in that colour, for a piece whose own mould is not known.
    pub fn real_mould(&self, element: ElementId) -> Element {
        let holder = self.holders(element).flat_map(|(_, sets)| sets).next();
        let listed =
            holder.and_then(|&set| Some(self.catalog.own_moulds(set, self.catalog.set(set).line(element)?)[0].0));
        listed.unwrap_or(self.catalog.element(element))
    }

    pub fn name(&self, element: Element) -> NamedElement {
        NamedElement {
            part: self.catalog.part(element.part).number.clone(),
            color: element.color.0,
            name: self.catalog.name_of(element),
        }
    }

    /// In order of colour and part.
    pub fn lots(&self, counts: impl IntoIterator<Item = (Element, u32)>) -> Vec<Lot> {
        let lot = |(Element { part, color }, quantity)| Lot {
            part: self.catalog.part(part).number.clone(),
            color: color.0,
            quantity,
        };
        let mut lots = Vec::from_iter(counts.into_iter().map(lot));
        lots.sort_unstable_by(|a, b| (a.color, &a.part).cmp(&(b.color, &b.part)));
        lots
    }

    /// `None` if they are the usual ones.
    pub fn rules(&self) -> Option<&[Rule]> {
        self.rules.as_deref()
    }

    pub(crate) fn size(&self, set: SetId) -> f32 {
        self.profiles[set.index()].size
    }

    pub(crate) fn price(&self, set: SetId) -> f32 {
        self.prices.of(set).amount
    }
}

fn slice<'a, T>(items: &'a [T], range: &Range<u32>) -> &'a [T] {
    &items[range.start as usize..range.end as usize]
}

fn band(holders: u32) -> usize {
    (holders.max(1).ilog2() as usize).min(RARITY_BANDS - 1)
}

fn ownership(size: f32) -> f32 {
    1.0 / (1.0 + (size / RARELY_OWNED_SIZE) * (size / RARELY_OWNED_SIZE))
}

/// A piece that is too large for the rig counts as a spare: it is not needed, and is no stray if it comes.
#[inline]
fn on_rig(line: &Line, classes: &[Option<Class>]) -> Line {
    match classes[line.element.index()] {
        Some(_) => *line,
        None => Line { needs: 0, in_figures: 0, spares: line.spares.saturating_add(line.needs), ..*line },
    }
}

fn profiles(
    catalog: &Catalog,
    classes: &[Option<Class>],
    prices: &Prices,
    economics: &Economics,
    popularity: Option<&Popularity>,
) -> Vec<Profile> {
    let year = |set| catalog.set(set).year.clamp(1949, 2100);
    let first_year = catalog.set_ids().map(year).min().unwrap_or_default();
    // Of sets with the same contents one stands for all: the cheapest with a real price, so as not to overclaim.
    let rank = |set: SetId| (prices.of(set).is_estimate, prices.of(set).amount.to_bits(), set);
    let profile = |set: SetId| {
        let (mut class_sizes, mut largest) = (ByClass::<f32>::default(), [0; 2]);
        for line in &catalog.set(set).lines {
            if let Some(class) = classes[line.element.index()] {
                class_sizes[class as usize] += f32::from(line.needs);
                if matches!(class, Class::Plain | Class::Large) {
                    largest = [largest[0].max(line.needs), largest[1].max(largest[0].min(line.needs))];
                }
            }
        }
        let size = class_sizes.iter().sum::<f32>() as u32;
        let commonness = |set| {
            let of_all_versions = ownership(size as f32) * popularity.map_or(1.0, |popularity| popularity.of(set));
            of_all_versions / catalog.versions(set).len() as f32
        };
        let sought = size >= economics.smallest_set.max(1) && catalog.identical_to(set).all(|o| rank(set) < rank(o));
        let weight =
            if sought { commonness(set) + catalog.identical_to(set).map(commonness).sum::<f32>() } else { 0.0 };
        Profile {
            size: size as f32,
            class_sizes,
            is_heap: f32::from(largest[0]) + f32::from(largest[1]) >= HEAP_SHARE * size as f32,
            commonness: commonness(set),
            weight,
            log_weight: logf(weight),
            year: year(set) - first_year,
        }
    };
    catalog.set_ids().map(profile).collect()
}

fn size_classes(catalog: &Catalog, prices: &Prices, profiles: &[Profile]) -> Vec<SizeClass> {
    let mut classes = std::collections::BTreeMap::<i32, SizeClass>::new();
    for (set, profile) in catalog.set_ids().zip(profiles).filter(|(_, profile)| profile.weight > 0.0) {
        let class = classes.entry((logf(profile.size) / logf(SIZE_CLASS_RATIO)) as i32).or_default();
        class.share += profile.weight;
        class.size += profile.weight * profile.size;
        class.price += profile.weight * prices.of(set).amount;
    }
    let total: f32 = classes.values().map(|class| class.share).sum();
    let average = |sums: SizeClass| SizeClass {
        share: sums.share / total,
        size: sums.size / sums.share,
        price: sums.price / sums.share,
    };
    classes.into_values().rev().map(average).collect()
}

#[derive(Clone, Copy)]
struct Use {
    set: SetId,
    needs: u16,
    spares: u16,
}

/// Every line of every set, sorted by element, and where each element's lines start.
fn uses_by_element(catalog: &Catalog, classes: &[Option<Class>]) -> (Vec<usize>, Vec<Use>) {
    let mut starts = vec![0; catalog.elements().len() + 1];
    for line in catalog.sets().iter().flat_map(|set| &set.lines) {
        starts[line.element.index() + 1] += 1;
    }
    for index in 1..starts.len() {
        starts[index] += starts[index - 1];
    }
    let mut next = starts.clone();
    let mut uses = vec![Use { set: SetId(0), needs: 0, spares: 0 }; starts[starts.len() - 1]];
    for set in catalog.set_ids() {
        for line in catalog.set(set).lines.iter().map(|line| on_rig(line, classes)) {
            uses[next[line.element.index()]] = Use { set, needs: line.needs, spares: line.spares };
            next[line.element.index()] += 1;
        }
    }
    (starts, uses)
}
