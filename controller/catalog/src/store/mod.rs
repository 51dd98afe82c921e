//! The imported catalogue on disk: a magic line, a version byte, a CRC-32, then the contents in postcard.

mod format_1;

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crc::{CRC_32_ISO_HDLC, Crc, Table};
use serde::{Serialize, de::DeserializeOwned};
use setsort_proto::node::files;

use crate::{Catalog, contents::Contents, rebrickable, table::TableError};

const MAGIC: &[u8] = b"setsort catalogue\n";
const FORMAT_VERSION: u8 = 2;
/// The controller may run as another user than the one who imports.
const MODE: u32 = 0o644;
static CRC: Crc<u32, Table<16>> = Crc::<u32, Table<16>>::new(&CRC_32_ISO_HDLC);

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct StoreError {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("this is neither a catalogue that setsort imported nor a folder of Rebrickable's tables")]
    Foreign,
    #[error(
        "the catalogue has format {0}, and this setsort reads formats up to {FORMAT_VERSION}; upgrade it or import again"
    )]
    Version(u8),
    #[error("the catalogue is damaged; import it again")]
    Damaged,
    #[error("the file is damaged ({0}); remove it, and import what it held again")]
    Json(#[from] serde_json::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Stored(#[from] StoreError),
    #[error(transparent)]
    Tables(#[from] TableError),
}

/// Where an import is kept.
pub fn stored_path(data_dir: &Path) -> PathBuf {
    data_dir.join("catalog.bin")
}

impl Catalog {
    /// Reads a folder of Rebrickable's tables, or a file written by [`Catalog::save`].
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        if path.is_dir() {
            return Ok(rebrickable::import(path)?.catalog);
        }
        let loaded = fs::read(path).map_err(Cause::from).and_then(|bytes| decode(&bytes));
        Ok(loaded.map_err(|cause| StoreError { path: path.to_owned(), cause })?)
    }

    /// The same for the same contents, however they were read.
    pub fn fingerprint(&self) -> u32 {
        self.earlier_fingerprint.unwrap_or_else(|| fingerprint(&self.contents))
    }

    /// Whether importing its tables again would add later versions of sets, figures and exact moulds.
    pub fn needs_new_import(&self) -> bool {
        self.contents.is_from_format_1
    }

    pub fn save(&self, path: &Path) -> Result<(), StoreError> {
        let body = postcard::to_stdvec(&self.contents).expect("a catalogue holds nothing that postcard refuses");
        let bytes = [MAGIC, &[FORMAT_VERSION], &CRC.checksum(&body).to_le_bytes(), &body].concat();
        files::replace(path, &bytes, MODE).map_err(|error| StoreError { path: path.to_owned(), cause: error.into() })
    }
}

/// A checksum by which a recording names what it was made with.
pub fn fingerprint(value: &impl Serialize) -> u32 {
    CRC.checksum(&postcard::to_stdvec(value).expect("nothing here is refused by postcard"))
}

fn decode(bytes: &[u8]) -> Result<Catalog, Cause> {
    let (version, checksum, body) = match bytes.strip_prefix(MAGIC).ok_or(Cause::Foreign)? {
        [version @ 1..=FORMAT_VERSION, a, b, c, d, body @ ..] => (*version, u32::from_le_bytes([*a, *b, *c, *d]), body),
        [1..=FORMAT_VERSION, ..] | [] => return Err(Cause::Damaged),
        [other, ..] => return Err(Cause::Version(*other)),
    };
    if CRC.checksum(body) != checksum {
        return Err(Cause::Damaged);
    }
    let contents = if version == 1 { format_1::decode(body) } else { postcard::from_bytes(body).ok() };
    let mut catalog = Catalog::new(contents.filter(Contents::is_sound).ok_or(Cause::Damaged)?);
    catalog.earlier_fingerprint = (version < FORMAT_VERSION).then_some(checksum);
    Ok(catalog)
}

/// A missing file holds nothing.
pub(crate) fn read_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T, StoreError> {
    let cause = |error: io::Error| error.downcast::<serde_json::Error>().map_or_else(Cause::from, Cause::from);
    files::read_json(path).map_err(|error| StoreError { path: path.to_owned(), cause: cause(error) })
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<(), StoreError> {
    let bytes = serde_json::to_vec(value).expect("nothing here is refused by JSON");
    files::replace(path, &bytes, MODE).map_err(|error| StoreError { path: path.to_owned(), cause: error.into() })
}
