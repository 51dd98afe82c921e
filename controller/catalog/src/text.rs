//! The one place where a file's bytes become text.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

/// Yields UTF-8. A byte order mark may say that the file is UTF-16, and any other byte that is not UTF-8 becomes
/// U+FFFD, which leaves the ids and numbers of a Windows file as they are. A name that ends in `.gz` is unpacked.
pub(crate) fn open(path: &Path) -> io::Result<impl Read + use<>> {
    let file = File::open(path)?;
    let is_packed = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let bytes: Box<dyn Read> = if is_packed { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    Ok(DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(bytes))
}
