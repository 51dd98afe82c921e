//! Lists of parts as BrickLink, BrickStore and Rebrickable take them, each in its own ids.

use std::{collections::BTreeMap, fmt::Write};

use quick_xml::escape::escape;
use setsort_proto::{Inventory, Lot};

use crate::{Catalog, table::to_csv};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// A BrickLink wanted list.
    Xml,
    /// BrickStore's, with BrickLink's ids.
    Bsx,
    /// A Rebrickable parts list.
    Csv,
}

#[derive(Debug)]
pub struct Export {
    pub text: String,
    pub pieces: u32,
    /// What it does not hold, in words, with how many pieces.
    pub left_out: Vec<(String, u32)>,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Xml, Self::Bsx, Self::Csv];

    pub fn extension(self) -> &'static str {
        ["xml", "bsx", "csv"][self as usize]
    }

    /// `remark` goes with each lot, where the format has a field for it.
    pub fn export(self, catalog: &Catalog, Inventory { lots, unnamed }: &Inventory, remark: &str) -> Export {
        // Two lots may share one of BrickLink's ids.
        let (mut mapped, mut left_out) = (BTreeMap::<_, u32>::new(), Vec::new());
        for lot @ Lot { part, color, quantity } in lots {
            let name = || {
                catalog.element_of(part, *color).map_or(format!("colour {color}"), |element| catalog.name_of(element))
            };
            match self.ids(catalog, lot) {
                Some(ids) => *mapped.entry(ids).or_default() += quantity,
                None => left_out.push((format!("{} ({part})", name().trim()), *quantity)),
            }
        }
        left_out.extend(unnamed.iter().cloned());
        let (pieces, lots) = (mapped.values().sum(), mapped.into_iter());
        let remark = escape(remark.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " "));
        let mut text = String::new();
        match self {
            Self::Csv => {
                let rows =
                    lots.map(|((part, color), quantity)| [part.to_owned(), color.to_string(), quantity.to_string()]);
                text = to_csv(["Part", "Color", "Quantity"], rows);
            }
            // BrickLink refuses a file with an XML declaration.
            Self::Xml => {
                text += "<INVENTORY>\n";
                for ((part, color), quantity) in lots {
                    let ids =
                        format_args!("<ITEMTYPE>P</ITEMTYPE><ITEMID>{}</ITEMID><COLOR>{color}</COLOR>", escape(part));
                    writeln!(text, " <ITEM>{ids}<MINQTY>{quantity}</MINQTY><REMARKS>{remark}</REMARKS></ITEM>").ok();
                }
                text += "</INVENTORY>\n";
            }
            Self::Bsx => {
                text += "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<BrickStoreXML>\n <Inventory>\n";
                for ((part, color), quantity) in lots {
                    let ids = format_args!(
                        "<ItemID>{}</ItemID><ItemTypeID>P</ItemTypeID><ColorID>{color}</ColorID>",
                        escape(part)
                    );
                    writeln!(
                        text,
                        "  <Item>{ids}<Qty>{quantity}</Qty><Condition>U</Condition><Remarks>{remark}</Remarks></Item>"
                    )
                    .ok();
                }
                text += " </Inventory>\n</BrickStoreXML>\n";
            }
        }
        Export { text, pieces, left_out }
    }

    fn ids<'a>(self, catalog: &'a Catalog, lot: &'a Lot) -> Option<(&'a str, i32)> {
        let (element, bricklink) = (catalog.element_of(&lot.part, lot.color), catalog.bricklink());
        match self {
            Self::Csv => element.is_none_or(|element| !bricklink.is_foreign(element)).then_some((&lot.part, lot.color)),
            Self::Xml | Self::Bsx => bricklink.ids_of(element?),
        }
    }
}
