//! `[[controller.leftovers]]`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use setsort_catalog::{
    Catalog, ColorId, ColorKey,
    lots::{Kind, Lot, Lots, NO_COLOR_NUMBER},
};
use setsort_engine::Rule;
use setsort_proto::{Bucket, IdSpace, node::Settings};

/// A rule as it is written.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Written {
    name: String,
    bucket: Option<u16>,
    categories: Vec<String>,
    #[serde(alias = "colours")]
    colors: Vec<String>,
    parts: Vec<String>,
    min_price: Option<f32>,
    set: Option<String>,
    wanted_list: Option<PathBuf>,
}

type Wanted = (String, Option<i32>, u32);

impl Written {
    /// With its set or its list read in, so that a recording needs neither.
    pub fn resolve(self, settings: &Settings, catalog: &Catalog) -> Result<Rule> {
        let Self { name, bucket, categories, colors, parts, min_price, set, wanted_list } = self;
        let lists = [
            set.map(|set| needs_of(catalog, &set)),
            wanted_list.map(|file| listed_in(catalog, settings.resolve(&file))),
        ];
        let lists = lists
            .into_iter()
            .flatten()
            .collect::<Result<Vec<_>>>()
            .with_context(|| format!("leftovers rule {name:?}"))?;
        let wanted = (!lists.is_empty()).then(|| lists.concat());
        Ok(Rule { name, bucket: bucket.map(Bucket), categories, colors, parts, min_price, wanted })
    }
}

fn needs_of(catalog: &Catalog, number: &str) -> Result<Vec<Wanted>> {
    let set = catalog.find_set(number).with_context(|| format!("the catalogue has no set {number:?}"))?;
    let wanted = |line: &setsort_catalog::Line| {
        let element = catalog.element(line.element);
        (catalog.part(element.part).number.clone(), Some(element.color.0), line.needs.into())
    };
    Ok(catalog.set(set).lines.iter().map(wanted).collect())
}

/// Each site has a colour that means none, which a wanted list uses for any.
fn takes_any_color(catalog: &Catalog, ids: IdSpace, lot: &Lot) -> bool {
    let is_none = match ids {
        IdSpace::BrickLink => lot.color == 0,
        IdSpace::Rebrickable => lot.color == ColorId::ANY.0,
    };
    let is_blank = lot.color == NO_COLOR_NUMBER && lot.color_name.is_none() && lot.code.is_none();
    let named = catalog.color_of_lot(ids, lot);
    is_none || is_blank || matches!(named, Some(ColorKey::BrickLink(0) | ColorKey::Rebrickable(ColorId::ANY)))
}

fn listed_in(catalog: &Catalog, file: PathBuf) -> Result<Vec<Wanted>> {
    let list = Lots::read(&file)?;
    if let Some(note) = list.note() {
        tracing::warn!("{}: {note}", file.display());
    }
    let Lots { ids, lots, .. } = list;
    let identify = |lot: &Lot| match lot.kind {
        Kind::Part if takes_any_color(catalog, ids, lot) => {
            Some((catalog.parts_meant(ids, &lot.number).first()?.0, None))
        }
        Kind::Part => catalog.elements_of_lot(ids, lot).first().map(|(element, _)| (element.part, Some(element.color))),
        _ => None,
    };
    let (mut wanted, mut unknown) = (Vec::new(), Vec::new());
    for lot in &lots {
        match identify(lot) {
            Some((part, color)) => wanted.push((
                catalog.part(part).number.clone(),
                color.map(|color| color.0),
                lot.quantity.saturating_sub(lot.filled),
            )),
            None => unknown.push(lot.label()),
        }
    }
    ensure!(!wanted.is_empty(), "{}: none of its parts is known; have BrickLink's ids been imported?", file.display());
    if !unknown.is_empty() {
        tracing::warn!(
            "{}: these are no parts that the catalogue knows, and are not collected: {}",
            file.display(),
            unknown.join(", ")
        );
    }
    Ok(wanted)
}
