//! The files of one download.

use std::path::{Path, PathBuf};

use crate::table::{self, Cell, Column, TableError};

/// A table may have so many rows that refer to nothing, or one in so many if that is more. Rebrickable itself serves a
/// few at times. Any more, and the tables are of different downloads, or one was cut short.
const MAX_ORPHANS: usize = 20;
const MAX_ORPHANS_ONE_IN: usize = 100;

/// Why a row was not taken.
pub(super) enum BadRow {
    /// It refers to something that no table has.
    Orphan(String),
    Malformed(String),
}

impl From<String> for BadRow {
    fn from(cause: String) -> Self {
        Self::Malformed(cause)
    }
}

pub(super) struct Folder {
    pub path: PathBuf,
    files: Vec<PathBuf>,
}

/// Whether these are the files of a folder of Rebrickable's tables.
pub fn holds_tables(files: &[PathBuf]) -> bool {
    let folder = Folder { path: PathBuf::new(), files: files.to_vec() };
    ["sets", "inventories", "inventory_parts"].into_iter().any(|table| folder.optional(table).is_some())
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self, TableError> {
        let files = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        Ok(Self { path: path.to_owned(), files: files.map_err(|error| TableError::new(path, None, error))? })
    }

    /// The table's file. If it is there both plain and gzipped, the plain one is what the user may have edited.
    pub fn optional(&self, table: &str) -> Option<PathBuf> {
        let named = |name: String| {
            self.files.iter().find(|file| file.file_name().is_some_and(|f| f.eq_ignore_ascii_case(&name)))
        };
        named(format!("{table}.csv")).or(named(format!("{table}.csv.gz"))).cloned()
    }

    pub fn required(&self, table: &str) -> Result<PathBuf, TableError> {
        let missing = || TableError::new(&self.path, None, format!("there is no {table}.csv or {table}.csv.gz here"));
        self.optional(table).ok_or_else(missing)
    }
}

/// Reads a table whose rows refer to other tables. Returns a note if a few of them refer to nothing.
pub(super) fn read_referring<const N: usize>(
    file: &Path,
    columns: [Column; N],
    mut row: impl FnMut([Cell; N]) -> Result<(), BadRow>,
) -> Result<Option<String>, TableError> {
    let (mut rows, mut orphans, mut first) = (0, 0, None);
    table::read(file, columns, |cells| {
        rows += 1;
        match row(cells) {
            Ok(()) => {}
            Err(BadRow::Malformed(cause)) => return Err(cause),
            Err(BadRow::Orphan(cause)) => {
                orphans += 1;
                first.get_or_insert((cells[0].line(), cause));
            }
        }
        Ok(())
    })?;
    let Some((line, cause)) = first else { return Ok(None) };
    if orphans > MAX_ORPHANS.max(rows / MAX_ORPHANS_ONE_IN) {
        let cause =
            format!("{cause}; {orphans} rows refer to nothing, so a table is incomplete or of another download");
        return Err(TableError::new(file, Some(line), cause));
    }
    let name = file.file_name().unwrap_or_default().display();
    Ok(Some(format!("rows of {name} that refer to nothing are skipped: {orphans}, such as line {line}, where {cause}")))
}
