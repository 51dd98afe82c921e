//! A made-up catalogue with the traits that make the real one hard: heavy-tailed sizes, a few very common
//! elements and many unique ones, eras, themes, near twins and reissues.

use rand::{RngExt, seq::IndexedRandom};
use setsort_catalog::{Catalog, CatalogBuilder, Color, ColorId, Entry, PartId, Role, Set, SetId, Theme};

use crate::{Random, random, spread};

const FIRST_YEAR: u16 = 1975;
const LAST_YEAR: u16 = 2025;
const SHAPES: [&str; 10] = ["Brick", "Plate", "Tile", "Slope", "Wedge", "Beam", "Hinge", "Panel", "Wheel", "Arch"];
const THEMES: [&str; 12] = [
    "Harbour", "Lunar", "Forest", "Desert", "Polar", "Alpine", "Jungle", "Airport", "Village", "Canyon", "Reef",
    "Volcano",
];
const MODELS: [&str; 14] = [
    "Outpost", "Rover", "Crane", "Lodge", "Patrol", "Ferry", "Tower", "Workshop", "Glider", "Market", "Depot", "Camp",
    "Explorer", "Station",
];
const COLORS: i32 = 48;
/// The first few colours are in every theme, as black and grey are.
const NEUTRAL_COLORS: i32 = 4;
const SETS_PER_THEME: usize = 40;
const NEAR_TWIN_SHARE: f64 = 0.05;
const REISSUE_SHARE: f64 = 0.02;
const PRICED_SHARE: f64 = 0.9;

pub struct MadeUp {
    pub catalog: Catalog,
    pub prices: Vec<(SetId, f32)>,
}

struct ProductLine {
    id: u16,
    name: &'static str,
    year: u16,
    palette: Vec<ColorId>,
    own_parts: Vec<PartId>,
    figure_parts: Vec<(PartId, ColorId)>,
}

struct Maker {
    random: Random,
    builder: CatalogBuilder,
    /// With the years in which each was made, most used first.
    common_parts: Vec<(PartId, std::ops::RangeInclusive<u16>)>,
    special: u16,
    parts_made: u32,
}

/// The same `sets` always gives the same catalogue.
pub fn made_up_catalog(sets: usize) -> MadeUp {
    let mut maker = Maker::new(sets);
    let lines: Vec<_> = (0..sets.div_ceil(SETS_PER_THEME)).map(|index| maker.product_line(index)).collect();
    let (mut made, mut prices) = (Vec::<(Set, Vec<Entry>)>::new(), Vec::new());
    for index in 0..sets {
        let roll = maker.random.random::<f64>();
        let (mut set, inventory) = match made.choose(&mut maker.random).cloned() {
            Some(original) if roll < REISSUE_SHARE => original,
            Some((set, inventory)) if roll < REISSUE_SHARE + NEAR_TWIN_SHARE => (set, maker.vary(inventory)),
            _ => maker.new_set(&lines[index % lines.len()]),
        };
        set.number = format!("M{}-1", 1000 + index);
        let pieces: u32 = inventory.iter().map(|entry| entry.quantity).sum();
        let price = 1.5 + 0.11 * f64::from(pieces) * spread(&mut maker.random, 0.45);
        if maker.random.random_bool(PRICED_SHARE) {
            prices.push((SetId(index as u32), (price * 100.0).round() as f32 / 100.0));
        }
        made.push((set, inventory));
    }
    made.into_iter().for_each(|(set, inventory)| maker.builder.add_set(set, inventory));
    MadeUp { catalog: maker.builder.build().expect("made-up quantities are small"), prices }
}

impl Maker {
    fn new(sets: usize) -> Self {
        let (mut random, mut builder) = (random(0, 0), CatalogBuilder::default());
        for id in 0..COLORS {
            let (name, rgb) = (format!("Colour {id}"), random.random());
            builder.add_color(Color { id: ColorId(id), name, rgb, transparent: id % 8 == 7 });
        }
        let shapes = SHAPES.map(|shape| (shape, builder.add_category(shape)));
        let special = builder.add_category("Special");
        let common_parts = (0..300 + sets / 8)
            .map(|rank| {
                let (shape, category) = shapes[rank % shapes.len()];
                let name = format!("{shape} {} x {}", 1 + rank / 100, 1 + rank / 10 % 10);
                let first = if rank < 25 { FIRST_YEAR } else { random.random_range(FIRST_YEAR - 20..LAST_YEAR) };
                let last = if rank < 25 { LAST_YEAR } else { first + random.random_range(12..60) };
                (builder.add_part(&format!("m{rank}"), &name, Some(category)), first..=last)
            })
            .collect();
        Self { random, builder, common_parts, special, parts_made: 0 }
    }

    fn special_part(&mut self, name: &str) -> PartId {
        self.parts_made += 1;
        self.builder.add_part(&format!("s{}", self.parts_made), name, Some(self.special))
    }

    /// A rank below `count`, with a chance that falls as one over the rank.
    fn zipf(&mut self, count: usize) -> usize {
        let rank = 3.0 * libm::pow(1.0 + count as f64 / 3.0, self.random.random()) - 3.0;
        (rank as usize).min(count - 1)
    }

    /// Colours come into use over the years.
    fn color(&mut self, year: u16) -> ColorId {
        let in_use = 10 + usize::from(year - FIRST_YEAR) * (COLORS as usize - 10) / usize::from(LAST_YEAR - FIRST_YEAR);
        ColorId(self.random.random_range(0..in_use).min(self.random.random_range(0..in_use + 8)) as i32)
    }

    fn product_line(&mut self, index: usize) -> ProductLine {
        let name = THEMES[index % THEMES.len()];
        // More sets come out each year.
        let year = FIRST_YEAR + (f64::from(LAST_YEAR - FIRST_YEAR - 4) * self.random.random::<f64>().sqrt()) as u16;
        ProductLine {
            id: self.builder.add_theme(Theme { name: format!("{name} {year}"), parent: None }),
            palette: (0..7).map(|_| self.color(year)).collect(),
            own_parts: (0..15).map(|_| self.special_part(&format!("{name} Fitting"))).collect(),
            figure_parts: (0..50)
                .map(|_| (self.special_part(&format!("{name} Figure Part")), self.color(year)))
                .collect(),
            name,
            year,
        }
    }

    fn new_set(&mut self, line: &ProductLine) -> (Set, Vec<Entry>) {
        let year = line.year + self.random.random_range(0..5);
        let size = (85.0 * spread(&mut self.random, 1.25)).clamp(5.0, 6000.0);
        let mut palette: Vec<_> = line.palette.sample(&mut self.random, 3).copied().collect();
        palette.push(self.color(year));
        let mut inventory = Vec::new();
        let kinds = (1.35 * libm::pow(size, 0.76)).min(size);
        for _ in 0..kinds as usize {
            let (part, commonness) = self.pick_part(line, year);
            let color = match self.random.random_range(0..10) {
                0..4 => ColorId(self.random.random_range(0..NEUTRAL_COLORS)),
                4..9 => palette[self.zipf(palette.len())],
                _ => self.color(year),
            };
            let quantity = (0.6 * size / kinds * commonness * spread(&mut self.random, 0.8)).round().clamp(1.0, 400.0);
            inventory.push(Entry { part, color, quantity: quantity as u32, role: Role::Needed });
            if self.random.random_bool(0.05 * commonness) {
                inventory.push(Entry { part, color, quantity: 1, role: Role::Spare });
            }
        }
        for _ in 0..3 * self.random.random_range(0..=1 + (size as usize / 120).min(5)) {
            let (part, color) = line.figure_parts[self.zipf(line.figure_parts.len())];
            inventory.push(Entry { part, color, quantity: 1, role: Role::InFigure });
        }
        for _ in 0..self.random.random_range(0..3) {
            inventory.push(Entry {
                part: self.special_part("Printed Tile"),
                color: palette[0],
                quantity: 1,
                role: Role::Needed,
            });
        }
        let name = format!("{} {}", line.name, MODELS[self.random.random_range(0..MODELS.len())]);
        (Set { name, year, theme: Some(line.id), ..Set::default() }, inventory)
    }

    /// A part, and how many of it a set holds against the usual.
    fn pick_part(&mut self, line: &ProductLine, year: u16) -> (PartId, f64) {
        if self.random.random_bool(0.06) {
            return (line.own_parts[self.zipf(line.own_parts.len())], 0.6);
        }
        loop {
            let rank = self.zipf(self.common_parts.len());
            if self.common_parts[rank].1.contains(&year) {
                return (self.common_parts[rank].0, if rank < 40 { 1.3 } else { 0.8 });
            }
        }
    }

    /// A near twin: the same model with a few pieces in another colour, and a print of its own.
    fn vary(&mut self, mut inventory: Vec<Entry>) -> Vec<Entry> {
        let (share, color) = (self.random.random_range(0.02..0.2), self.color(FIRST_YEAR));
        inventory.iter_mut().filter(|_| self.random.random_bool(share)).for_each(|entry| entry.color = color);
        inventory.push(Entry { part: self.special_part("Printed Tile"), color, quantity: 1, role: Role::Needed });
        inventory
    }
}
