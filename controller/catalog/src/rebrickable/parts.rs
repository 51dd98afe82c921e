//! The tables about parts: what they are, how they are related, and their element codes.

use rustc_hash::FxHashMap;

use super::folder::Folder;
use crate::{
    CatalogBuilder, ColorId, Element, PartId,
    table::{self, OPTIONAL, TableError},
};

/// Categories of things that no sorter handles. The id still matches if one is renamed.
const NOT_SORTABLE: [(u16, &str); 2] = [(58, "Stickers"), (17, "Non-LEGO")];

#[derive(Default)]
pub(super) struct Parts {
    /// By number in lower case. `None` is a part that is not sortable.
    by_number: FxHashMap<String, Option<PartId>>,
    pub notes: Vec<String>,
}

impl Parts {
    pub fn read(folder: &Folder, builder: &mut CatalogBuilder) -> Result<Self, TableError> {
        let mut parts = Self::default();
        parts.read_names(folder, builder)?;
        parts.read_relationships(folder, builder)?;
        Ok(parts)
    }

    /// A part that the parts table lacks is kept without a name: its set still needs it.
    pub fn find_or_add(&mut self, number: &str, builder: &mut CatalogBuilder) -> Option<PartId> {
        if let Some(&known) = self.by_number.get(number) {
            return known;
        }
        *self.by_number.entry(number.to_ascii_lowercase()).or_insert_with(|| Some(builder.add_part(number, "", None)))
    }

    fn find(&self, number: &str) -> Option<PartId> {
        self.by_number.get(&number.to_ascii_lowercase()).copied().flatten()
    }

    fn read_names(&mut self, folder: &Folder, builder: &mut CatalogBuilder) -> Result<(), TableError> {
        let mut categories = FxHashMap::default();
        table::read(&folder.required("part_categories")?, [&["id"], &["name"]], |[id, name]| {
            let (id, name) = (id.integer::<u16>()?, name.text());
            let sortable = !NOT_SORTABLE.iter().any(|skipped| skipped.0 == id || skipped.1.eq_ignore_ascii_case(name));
            categories.insert(id, (builder.add_category(name), sortable));
            Ok(())
        })?;
        let mut uncategorised = Vec::new();
        table::read(
            &folder.required("parts")?,
            [&["part_num"], &["name"], &["part_cat_id"]],
            |[number, name, category]| {
                let (number, category) = (number.id()?, categories.get(&category.integer()?));
                if category.is_none() {
                    uncategorised.push(number.to_owned());
                }
                let is_sortable = category.is_none_or(|(_, is_sortable)| *is_sortable);
                let part = is_sortable.then(|| builder.add_part(number, name.text(), category.map(|(id, _)| *id)));
                self.by_number.insert(number.to_ascii_lowercase(), part);
                Ok(())
            },
        )?;
        if let Some(example) = uncategorised.first() {
            self.notes
                .push(format!("parts whose category is not in its table: {}, such as {example}", uncategorised.len()));
        }
        Ok(())
    }

    fn read_relationships(&mut self, folder: &Folder, builder: &mut CatalogBuilder) -> Result<(), TableError> {
        let Some(file) = folder.optional("part_relationships") else {
            self.notes.push("there is no part_relationships table, so mould variants count as different parts".into());
            return Ok(());
        };
        table::read(&file, [&["rel_type"], &["child_part_num"], &["parent_part_num"]], |[kind, child, parent]| {
            let (kind, child, parent) = (kind.id()?, child.id()?, parent.id()?);
            // A chain of variants may pass through a part that the parts table lacks.
            if kind.eq_ignore_ascii_case("M")
                && let (Some(child), Some(parent)) =
                    (self.find_or_add(child, builder), self.find_or_add(parent, builder))
            {
                builder.join_moulds(child, parent);
            } else if kind.eq_ignore_ascii_case("B")
                && let (Some(part), Some(assembly)) = (self.find(child), self.find(parent))
            {
                builder.add_sub_part(assembly, part);
            }
            Ok(())
        })
    }

    pub fn read_codes(&self, folder: &Folder, builder: &mut CatalogBuilder) -> Result<(), TableError> {
        let Some(file) = folder.optional("elements") else { return Ok(()) };
        let columns: [table::Column; 4] = [&["element_id"], &["part_num"], &["color_id"], &["design_id", OPTIONAL]];
        table::read(&file, columns, |[code, part, color, design]| {
            let (Some(part), color) = (self.find(part.id()?), ColorId(color.integer()?)) else { return Ok(()) };
            // A few codes are no numbers.
            if let Ok(code) = code.integer() {
                builder.add_code(code, Element { part, color });
            }
            if !design.is_empty() && self.find(design.text_id()).is_none() {
                builder.add_design(design.text_id(), part);
            }
            Ok(())
        })
    }
}
