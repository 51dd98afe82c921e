//! Lists of parts, as Rebrickable, BrickLink and BrickStore write them.

use std::{fs::File, io::BufReader, path::Path};

use quick_xml::events::Event;
use serde::{Deserialize, Serialize};
use setsort_proto::IdSpace;

use crate::table::{self, Cell, Column, OPTIONAL, TableError};

const MAX_XML_BYTES: u64 = 256 << 20;
/// In place of the number of a colour that is only named.
pub const NAMED_COLOR: i32 = i32::MIN;
const MOST_IN_A_LOT: u32 = 10_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Part,
    Figure,
    Set,
    /// A book, a box, a sticker sheet and the like.
    Other,
}

/// So many of one thing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lot {
    pub kind: Kind,
    pub number: String,
    pub color: i32,
    /// Where the file gives it, beside the number or in its place.
    #[serde(skip)]
    pub color_name: Option<String>,
    pub quantity: u32,
    pub is_spare: bool,
    /// How many of them a wanted list has already.
    #[serde(skip)]
    pub filled: u32,
}

#[derive(Debug, PartialEq)]
pub struct Lots {
    pub ids: IdSpace,
    pub lots: Vec<Lot>,
}

impl Kind {
    /// From BrickLink's letter or word for it, and the thing's name.
    pub(crate) fn of(code: &str, name: &str) -> Self {
        match &code.to_ascii_uppercase()[..] {
            _ if name.to_ascii_lowercase().starts_with("sticker sheet") => Self::Other,
            "P" | "PART" | "" => Self::Part,
            "M" | "MINIFIG" => Self::Figure,
            "S" | "SET" => Self::Set,
            _ => Self::Other,
        }
    }
}

impl Lots {
    /// A file that ends in `.xml` or `.bsx` is XML. Any other is a table, whose header says whose ids it has.
    pub fn read(path: &Path) -> Result<Self, TableError> {
        let is_xml = path.extension().is_some_and(|end| ["xml", "bsx"].iter().any(|xml| end.eq_ignore_ascii_case(xml)));
        let lots = if is_xml { read_xml(path) } else { read_table(path) }?;
        if lots.lots.is_empty() { Err(TableError::new(path, None, "it lists nothing")) } else { Ok(lots) }
    }
}

fn quantity(whole: u32) -> Result<u32, String> {
    if whole <= MOST_IN_A_LOT { Ok(whole) } else { Err(format!("a quantity may be at most {MOST_IN_A_LOT}")) }
}

fn read_table(path: &Path) -> Result<Lots, TableError> {
    let columns: [Column; 9] = [
        &["part", "part_num", "item_no", "item_id"],
        &["color_id", "color", "colour_id", "colour"],
        &["quantity", "qty"],
        &["is_spare", "extra", OPTIONAL],
        &["item_no", "item_id", OPTIONAL],
        &["type", "item_type", OPTIONAL],
        &["item_name", OPTIONAL],
        &["alternate", OPTIONAL],
        &["counterpart", OPTIONAL],
    ];
    let (mut lots, mut ids) = (Vec::new(), IdSpace::Rebrickable);
    table::read(path, columns, |[number, color, count, spare, of_bricklink, kind, name, alternate, counterpart]| {
        if ["total", "sum"]
            .iter()
            .any(|word| number.text().is_ok_and(|text| text.trim_end_matches(':').eq_ignore_ascii_case(word)))
        {
            return Ok(());
        }
        let is_set = |cell: Cell| if cell.is_empty() { Ok(false) } else { cell.flag() };
        let is_named =
            of_bricklink.is_empty() && color.id()?.starts_with(|first: char| first.is_alphabetic() || first == '[');
        let mut lot = Lot {
            kind: Kind::Part,
            number: number.id()?.to_owned(),
            color: if is_named { NAMED_COLOR } else { color.integer()? },
            color_name: is_named.then_some(color.text()?.to_owned()),
            quantity: quantity(count.integer()?)?,
            is_spare: is_set(spare)?,
            filled: 0,
        };
        if of_bricklink.id().is_ok_and(|number| number == lot.number) {
            (ids, lot.kind) = (IdSpace::BrickLink, Kind::of(kind.text()?, name.text()?));
        }
        // These are other ways to list pieces that have a row of their own.
        lots.extend((!is_set(alternate)? && !is_set(counterpart)?).then_some(lot));
        Ok(())
    })?;
    Ok(Lots { ids, lots })
}

/// The fields of one `<ITEM>`, with their names in lower case.
#[derive(Default)]
struct Item(Vec<(String, String)>);

impl Item {
    fn get(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.0.iter().find(|field| field.0 == *name)).map(|field| field.1.trim())
    }

    fn lot(&self) -> Result<Option<Lot>, String> {
        let number = self.get(&["itemid"]).filter(|id| !id.is_empty()).ok_or("an item has no ITEMID")?;
        let is_set = |name| self.get(&[name]).is_some_and(|flag| flag.eq_ignore_ascii_case("y"));
        let kind = Kind::of(self.get(&["itemtype", "itemtypeid"]).unwrap_or(""), self.get(&["itemname"]).unwrap_or(""));
        // A wanted list may leave either out, for one of any colour.
        let (color, count) =
            (self.get(&["color", "colorid"]).unwrap_or("0"), self.get(&["qty", "minqty"]).unwrap_or("1"));
        let status = self.get(&["status"]).unwrap_or("");
        let lot = Lot {
            kind,
            number: number.to_owned(),
            color: color
                .parse()
                .map_err(|_| format!("item {number} has the colour {color:?}, which is not a number"))?,
            color_name: self.get(&["colorname"]).map(str::to_owned),
            quantity: match count {
                "-1" => 1,
                _ => quantity(count.parse().map_err(|_| format!("item {number} has the quantity {count:?}"))?)?,
            },
            is_spare: is_set("extra") || status.eq_ignore_ascii_case("E"),
            filled: self.get(&["qtyfilled"]).and_then(|count| count.parse().ok()).unwrap_or(0),
        };
        // BrickStore marks with X what is excluded.
        Ok((!is_set("alternate") && !is_set("counterpart") && !status.eq_ignore_ascii_case("X")).then_some(lot))
    }
}

fn read_xml(path: &Path) -> Result<Lots, TableError> {
    let fail = |cause: &dyn std::fmt::Display| TableError::new(path, None, cause);
    let file = File::open(path).map_err(|error| fail(&error))?;
    if file.metadata().is_ok_and(|about| about.len() > MAX_XML_BYTES) {
        return Err(fail(&"the file is larger than 256 MiB"));
    }
    let (mut reader, mut buffer) = (quick_xml::Reader::from_reader(BufReader::new(file)), Vec::new());
    // `item_depth` is that of the item being read.
    let (mut lots, mut item, mut depth, mut item_depth) = (Vec::new(), Item::default(), 0_u32, None);
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        let event = event
            .map_err(|error| fail(&format_args!("this is not XML, from byte {}: {error}", reader.error_position())))?;
        match event {
            Event::Start(tag) => {
                let name = tag.local_name().into_inner().to_ascii_lowercase();
                depth += 1;
                match item_depth {
                    _ if depth > 32 => return Err(fail(&"its tags are nested more than 32 deep")),
                    None if name == "item" => item_depth = Some(depth),
                    Some(of_item) if depth == of_item + 1 => item.0.push((name, String::new())),
                    _ => {}
                }
            }
            Event::Text(text) if item_depth.is_some_and(|of_item| depth == of_item + 1) => {
                item.0.last_mut().into_iter().for_each(|field| field.1.push_str(&text));
            }
            Event::CData(text) if item_depth.is_some_and(|of_item| depth == of_item + 1) => {
                item.0.last_mut().into_iter().for_each(|field| field.1.push_str(&text));
            }
            Event::End(_) => {
                if item_depth.take_if(|of_item| *of_item == depth).is_some() {
                    lots.extend(std::mem::take(&mut item).lot().map_err(|cause| fail(&cause))?);
                }
                depth -= 1;
            }
            Event::Eof if depth > 0 => return Err(fail(&"the file is cut short")),
            Event::Eof => return Ok(Lots { ids: IdSpace::BrickLink, lots }),
            _ => {}
        }
    }
}
