//! BrickLink's XML lists and BrickStore's files.

use std::{
    fmt::Display,
    io::{BufReader, Read},
    path::Path,
};

use quick_xml::events::Event;
use setsort_proto::IdSpace;

use super::{Kind, Lot, Lots};
use crate::{
    table::{TableError, whole_number},
    text,
};

const MAX_BYTES: u64 = 256 << 20;
const MAX_DEPTH: u32 = 32;
const MAX_FIELDS: usize = 200;

pub(super) fn read(path: &Path) -> Result<Lots, TableError> {
    let fail = |cause: &dyn Display| TableError::new(path, None, cause);
    let input = text::open(path).map_err(|error| fail(&error))?.take(MAX_BYTES);
    let (mut reader, mut buffer) = (quick_xml::Reader::from_reader(BufReader::new(input)), Vec::new());
    // People type remarks into these files by hand.
    reader.config_mut().allow_dangling_amp = true;
    let mut lots = Lots { ids: IdSpace::BrickLink, ..Lots::default() };
    // `item_depth` is that of the item being read.
    let (mut item, mut depth, mut item_depth, mut is_brickstore) = (Item::default(), 0, None, false);
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        if reader.buffer_position() >= MAX_BYTES {
            return Err(fail(&"the file is larger than 256 MiB"));
        }
        let event = event
            .map_err(|error| fail(&format_args!("this is not XML, from byte {}: {error}", reader.error_position())))?;
        let is_in_field = item_depth.is_some_and(|of_item| depth == of_item + 1);
        match event {
            Event::Start(tag) => {
                let name = tag.local_name().into_inner().to_ascii_lowercase();
                depth += 1;
                is_brickstore |= depth == 1 && name.starts_with("bricksto");
                match item_depth {
                    _ if depth > MAX_DEPTH => return Err(fail(&"its tags are nested more than 32 deep")),
                    _ if item.0.len() > MAX_FIELDS => return Err(fail(&"an item has more than 200 fields")),
                    None if name == "item" => item_depth = Some(depth),
                    Some(of_item) if depth == of_item + 1 => item.0.push((name, String::new())),
                    _ => {}
                }
            }
            Event::Text(text) if is_in_field => item.append(&text),
            Event::CData(text) if is_in_field => item.append(&text),
            Event::End(_) => {
                if item_depth.take_if(|of_item| *of_item == depth).is_some() {
                    std::mem::take(&mut item).add_to(&mut lots, is_brickstore).map_err(|cause| fail(&cause))?;
                }
                depth -= 1;
            }
            Event::Eof if depth > 0 => return Err(fail(&"the file is cut short")),
            Event::Eof => return Ok(lots),
            _ => {}
        }
    }
}

/// The fields of one `<ITEM>`, with their names in lower case.
#[derive(Default)]
struct Item(Vec<(String, String)>);

impl Item {
    fn append(&mut self, text: &str) {
        if let Some((_, value)) = self.0.last_mut() {
            value.push_str(text);
        }
    }

    /// An empty field counts as none.
    fn text(&self, names: &[&str]) -> Option<&str> {
        let fields = names.iter().filter_map(|name| self.0.iter().find(|field| field.0 == *name));
        fields.map(|field| field.1.trim()).find(|text| !text.is_empty())
    }

    fn number(&self, names: &[&str], what: &str) -> Result<Option<i64>, String> {
        let Some(text) = self.text(names) else { return Ok(None) };
        let item = self.text(&["itemid"]).unwrap_or("with no number");
        whole_number(text, false)
            .map(Some)
            .ok_or_else(|| format!("item {item} has the {what} {text:?}, which is no whole number"))
    }

    fn add_to(&self, lots: &mut Lots, is_brickstore: bool) -> Result<(), String> {
        let has = |name, value: &str| self.text(&[name]).is_some_and(|text| text.eq_ignore_ascii_case(value));
        // BrickStore marks with X what is excluded.
        if has("alternate", "y") || has("counterpart", "y") || has("status", "x") {
            return Ok(());
        }
        let color = self.number(&["color", "colorid"], "colour")?.unwrap_or(0);
        let lot = Lot {
            kind: Kind::of(
                self.text(&["itemtype", "itemtypeid"]).unwrap_or(""),
                self.text(&["itemname"]).unwrap_or(""),
            ),
            number: self.text(&["itemid"]).unwrap_or("").to_owned(),
            color: i32::try_from(color).map_err(|_| format!("there is no colour {color}"))?,
            color_name: self.text(&["colorname"]).map(str::to_owned),
            is_spare: has("extra", "y") || has("status", "e"),
            filled: self.number(&["qtyfilled"], "filled quantity")?.unwrap_or(0).try_into().unwrap_or(0),
            ..Lot::default()
        };
        let quantity = match (self.number(&["qty"], "quantity")?, self.number(&["minqty"], "quantity")?) {
            (Some(quantity), _) => Some(quantity),
            _ if is_brickstore => None,
            // A wanted list may leave the quantity open, which BrickLink writes as -1.
            (None, None | Some(-1)) => Some(1),
            (None, wanted) => wanted,
        };
        lots.add(lot, quantity)
    }
}
