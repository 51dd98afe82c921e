//! What the user has got from BrickLink, in its own ids. It is kept, so that any later catalogue can be linked to it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use setsort_proto::IdSpace;

use crate::{
    lots::{Lot, Lots},
    store::{self, StoreError},
    table::{self, OPTIONAL, TableError},
};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Downloads {
    /// A part, its colour's name, and one of LEGO's codes for that element.
    pub codes: Vec<(String, String, u32)>,
    pub colors: BTreeMap<i32, String>,
    /// Part numbers that BrickLink has.
    pub numbers: BTreeSet<String>,
    /// Other numbers that it lists for a part, in lower case, each with the part's own.
    pub alternates: BTreeMap<String, String>,
    pub grams: BTreeMap<String, f32>,
    /// Width and length in studs, and height in bricks.
    pub sizes: BTreeMap<String, [f32; 3]>,
    /// As Rebrickable's API states them: its id, and BrickLink's.
    pub stated_parts: Vec<(String, String)>,
    pub stated_colors: Vec<(i32, i32)>,
    pub sets: BTreeMap<String, Inventory>,
    pub figures: BTreeMap<String, Vec<Lot>>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inventory {
    /// A downloaded file has neither.
    pub name: Option<String>,
    pub year: Option<u16>,
    pub lots: Vec<Lot>,
}

enum Download {
    Codes,
    Colors,
    /// With the header that it lacks, if any.
    Numbers(&'static [u8]),
    Set(String),
    Figure(String),
}

impl Download {
    /// By the name that BrickLink gives the file, which a browser may have numbered, as in `codes (2).txt`.
    fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?.to_ascii_lowercase();
        let (stem, _) = name.trim_end_matches(".gz").rsplit_once('.')?;
        match stem.split(['(', ' ']).next()? {
            "codes" => Some(Self::Codes),
            "colors" => Some(Self::Colors),
            "parts" => Some(Self::Numbers(b"")),
            "part-weights" => Some(Self::Numbers(b"number,grams\n")),
            stem => {
                let set = stem.strip_prefix("s-").map(|number| Self::Set(number.to_owned()));
                set.or(stem.strip_prefix("m-").map(|number| Self::Figure(number.to_owned())))
            }
        }
    }
}

impl Downloads {
    fn path(data_dir: &Path) -> PathBuf {
        data_dir.join("bricklink.json")
    }

    pub fn open(data_dir: &Path) -> Result<Self, StoreError> {
        store::read_json(&Self::path(data_dir))
    }

    pub fn save(&self, data_dir: &Path) -> Result<(), StoreError> {
        store::write_json(&Self::path(data_dir), self)
    }

    pub fn is_download(path: &Path) -> bool {
        Download::of(path).is_some()
    }

    /// It replaces any earlier download of the same thing.
    pub fn read(&mut self, path: &Path) -> Result<(), TableError> {
        let fail = |cause| Err(TableError::new(path, None, cause));
        let lots = || match Lots::read(path)? {
            Lots { ids: IdSpace::BrickLink, lots, .. } => Ok(lots),
            _ => Err(TableError::new(path, None, "no header row names Item No, as BrickLink's inventories do")),
        };
        match Download::of(path) {
            Some(Download::Codes) => {
                self.codes.clear();
                table::read(path, [&["item_no"], &["color", "colour"], &["code"]], |[part, color, code]| {
                    let (part, color) = (part.id()?.to_owned(), color.id()?.to_owned());
                    // A few of LEGO's codes are no numbers, and the catalogue has none of those.
                    self.codes.extend(code.id().map(|_| code.integer().ok())?.map(|code| (part, color, code)));
                    Ok(())
                })?;
                if self.codes.is_empty() {
                    return fail("it lists no element code");
                }
            }
            Some(Download::Colors) => {
                self.colors.clear();
                table::read(path, [&["color_id"], &["color_name"]], |[id, name]| {
                    self.colors.insert(id.integer()?, name.id()?.to_owned());
                    Ok(())
                })?;
                if self.colors.is_empty() {
                    return fail("it lists no colour");
                }
            }
            Some(Download::Numbers(header)) => self.read_parts(header, path)?,
            Some(Download::Set(number)) => self.sets.entry(number).or_default().lots = lots()?,
            Some(Download::Figure(number)) => drop(self.figures.insert(number, lots()?)),
            None => {
                return fail(
                    "BrickLink's downloads are known by name: codes.txt, colors.txt, parts.txt, S-7140-1.txt or M-sw0019.txt",
                );
            }
        }
        Ok(())
    }

    /// BrickLink writes a question mark for what it does not know.
    fn read_parts(&mut self, header: &[u8], path: &Path) -> Result<(), TableError> {
        let columns: [table::Column; 4] = [
            &["number"],
            &["alternate_item_number", OPTIONAL],
            &["weight_in_grams", "grams", OPTIONAL],
            &["dimensions", OPTIONAL],
        ];
        let measure = |text: &str| {
            text.trim().replace(',', ".").parse().ok().filter(|measure: &f32| measure.is_finite() && *measure >= 0.0)
        };
        table::read_below(header, path, columns, |[number, alternates, grams, size]| {
            let number = number.id()?.to_owned();
            for alternate in alternates.text().split(',').map(str::trim).filter(|alternate| !alternate.is_empty()) {
                self.alternates.insert(alternate.to_ascii_lowercase(), number.clone());
            }
            if let Some(grams) = measure(grams.text()).filter(|grams| *grams > 0.0) {
                self.grams.insert(number.clone(), grams);
            }
            if let [Some(width), Some(length), ref height @ ..] =
                Vec::from_iter(size.text().split('x').map(measure))[..]
                && width.max(length) > 0.0
            {
                self.sizes.insert(number.clone(), [width, length, height.first().copied().flatten().unwrap_or(0.0)]);
            }
            self.numbers.insert(number);
            Ok(())
        })
    }
}
