//! The one reader for every table that setsort imports, as downloaded or as a spreadsheet saved it.

mod number;
mod write;

use std::{
    fmt::Display,
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use csv::{ByteRecord, ReaderBuilder};
pub use number::Amounts;
pub(crate) use number::whole as whole_number;
pub use write::to_csv;

use crate::text;

pub const MAX_TABLE_BYTES: u64 = 1 << 30;
const MAX_LINE_BYTES: usize = 64 << 10;
const MAX_LINES_ABOVE_HEADER: u64 = 50;
const SEPARATORS: [u8; 4] = *b",;\t|";

#[derive(Debug, thiserror::Error)]
#[error("{}{}: {cause}", path.display(), line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct TableError {
    pub path: PathBuf,
    pub line: Option<u64>,
    pub cause: String,
}

impl TableError {
    pub(crate) fn new(path: &Path, line: Option<u64>, cause: impl Display) -> Self {
        Self { path: path.to_owned(), line, cause: cause.to_string() }
    }
}

/// The names that a column goes by, the usual one first. Letter case, spaces and punctuation do not matter.
pub type Column<'a> = &'a [&'a str];
/// Among a column's names, it lets the table lack that column. Its cells are then empty.
pub const OPTIONAL: &str = "?";

/// Calls `row` with the cells of `columns`, in that order, for each row that is not empty. An error that it
/// returns is reported with the file and line. A file whose name ends in `.gz` is unpacked.
pub fn read<const N: usize>(
    path: &Path,
    columns: [Column; N],
    row: impl FnMut([Cell; N]) -> Result<(), String>,
) -> Result<(), TableError> {
    read_below(&[], path, columns, row)
}

/// The same for a file with no header of its own.
pub fn read_below<const N: usize>(
    header: &[u8],
    path: &Path,
    columns: [Column; N],
    mut row: impl FnMut([Cell; N]) -> Result<(), String>,
) -> Result<(), TableError> {
    let (mut input, added_lines) = (
        BufReader::new(header.chain(open(path).map_err(|error| TableError::new(path, None, error))?)),
        u64::from(!header.is_empty()),
    );
    let header = find_header(&mut input, &columns).map_err(|cause| TableError::new(path, None, cause))?;
    let mut reader = dialect(header.separator).from_reader(input);
    let mut record = ByteRecord::new();
    loop {
        let read = reader.read_byte_record(&mut record);
        // After a good row, the position is already on the next line.
        let line = header.line + reader.position().line() - u64::from(read.is_ok()) - added_lines;
        let fail = |cause: &dyn Display| TableError::new(path, Some(line), cause);
        if !read.map_err(|error| fail(&error))? {
            return Ok(());
        }
        if record.iter().all(is_blank) {
            continue;
        }
        if record.iter().skip(header.width).any(|cell| !is_blank(cell)) {
            return Err(fail(&"the row has more cells than the header; a cell that holds the separator needs quotes"));
        }
        if swallows_rows(&record, &header) {
            let spanned = record.as_slice().strip_suffix(b"\n").unwrap_or(record.as_slice());
            let first = line.saturating_sub(spanned.iter().filter(|&&byte| byte == b'\n').count() as u64);
            return Err(TableError::new(path, Some(first), "a quotation mark near here is never closed"));
        }
        let cells = std::array::from_fn(|i| Cell {
            column: columns[i][0],
            heading: header.found[i].map(|(heading, _)| heading),
            bytes: header.found[i].and_then(|(_, position)| record.get(position)).unwrap_or_default().trim_ascii(),
            line,
            comma_separated: header.separator == b',',
        });
        row(cells).map_err(|cause| fail(&cause))?;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Cell<'a> {
    column: &'a str,
    heading: Option<&'a str>,
    bytes: &'a [u8],
    line: u64,
    comma_separated: bool,
}

impl<'a> Cell<'a> {
    pub fn is_empty(self) -> bool {
        self.bytes.is_empty()
    }

    pub fn line(self) -> u64 {
        self.line
    }

    /// Which of its column's names the table uses, or `None` if the table lacks the column.
    pub fn heading(self) -> Option<&'a str> {
        self.heading
    }

    pub fn text(self) -> &'a str {
        std::str::from_utf8(self.bytes).expect("the file was decoded, and cut at ASCII separators").trim()
    }

    /// `3001.0` is `3001`, from a program that took the column for numbers.
    pub fn text_id(self) -> &'a str {
        let text = self.text();
        text.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok()).unwrap_or(text)
    }

    /// The same, for a cell that may not be empty.
    pub fn id(self) -> Result<&'a str, String> {
        Some(self.text_id()).filter(|id| !id.is_empty()).ok_or_else(|| format!("{} is empty", self.column))
    }

    pub fn integer<T: TryFrom<i64>>(self) -> Result<T, String> {
        let whole = number::whole(self.id()?, !self.comma_separated).ok_or_else(|| self.is_not("a whole number"))?;
        T::try_from(whole).map_err(|_| self.is_not("in range"))
    }

    pub fn flag(self) -> Result<bool, String> {
        let among = |words: [&str; 5]| words.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(self.bytes));
        if among(["f", "false", "0", "no", "n"]) {
            Ok(false)
        } else if among(["t", "true", "1", "yes", "y"]) {
            Ok(true)
        } else {
            Err(self.is_not("true or false"))
        }
    }

    pub fn is_not(self, expected: &str) -> String {
        format!("{} is {:?}, which is not {expected}", self.column, self.text())
    }
}

struct Header<'a, const N: usize> {
    separator: u8,
    /// For each column that the table has, the name that it goes by and its position.
    found: [Option<(&'a str, usize)>; N],
    width: usize,
    line: u64,
}

fn dialect(separator: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    builder
}

fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

/// A stray quotation mark makes one cell of the rows after it, which would otherwise go missing unnoticed.
fn swallows_rows<const N: usize>(record: &ByteRecord, header: &Header<N>) -> bool {
    let is_row = |line: &[u8]| line.iter().filter(|&&byte| byte == header.separator).count() + 1 >= header.width;
    record.as_slice().contains(&b'\n') && record.iter().any(|cell| cell.split(|&b| b == b'\n').skip(1).any(is_row))
}

/// The header is the first line that names every column, under any of the separators.
fn find_header<'a, const N: usize>(
    input: &mut impl BufRead,
    columns: &[Column<'a>; N],
) -> Result<Header<'a, N>, String> {
    let plain = |name: &[u8]| -> Vec<u8> {
        name.iter()
            .filter(|byte| !byte.is_ascii_punctuation() && !byte.is_ascii_whitespace())
            .map(u8::to_ascii_lowercase)
            .collect()
    };
    let mut least_missing = Vec::from_iter(columns.iter().filter(|names| !names.contains(&OPTIONAL)));
    for line in 1..=MAX_LINES_ABOVE_HEADER {
        let mut text = Vec::new();
        input.read_until(b'\n', &mut text).map_err(|error| error.to_string())?;
        for separator in SEPARATORS {
            let Some(Ok(record)) = dialect(separator).from_reader(&text[..]).into_byte_records().next() else {
                continue;
            };
            let headings: Vec<_> = record.iter().map(plain).collect();
            let find = |names: Column<'a>| {
                let position = |name: &str| headings.iter().position(|heading| *heading == plain(name.as_bytes()));
                names.iter().filter(|&&name| name != OPTIONAL).find_map(|&name| Some((name, position(name)?)))
            };
            let is_missing = |names: &&Column<'a>| !names.contains(&OPTIONAL) && find(names).is_none();
            let missing: Vec<_> = columns.iter().filter(is_missing).collect();
            if missing.is_empty() {
                return Ok(Header { separator, found: columns.map(find), width: headings.len(), line });
            }
            if missing.len() < least_missing.len() {
                least_missing = missing;
            }
        }
    }
    Err(match least_missing[..] {
        [[usual, others @ ..]] if !others.is_empty() => {
            format!("no header row names {usual}, which may also be headed {}", others.join(", "))
        }
        _ => {
            let names = Vec::from_iter(least_missing.iter().map(|names| names[0]));
            format!("no header row names {}; is it a CSV table with those columns?", names.join(", "))
        }
    })
}

fn open(path: &Path) -> io::Result<impl Read> {
    Ok(Lines { input: text::open(path)?, total: 0, since_newline: 0, previous: b'\n' })
}

/// Ends every line with one `\n`, so that lines are numbered as an editor numbers them, and stops a file that
/// is no table before it fills the memory.
struct Lines<R> {
    input: R,
    total: u64,
    since_newline: usize,
    previous: u8,
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut kept = 0;
        while kept == 0 {
            let count = self.input.read(buffer)?;
            if count == 0 {
                return if std::mem::replace(&mut self.since_newline, 0) > 0 {
                    (&b"\n"[..]).read(buffer)
                } else {
                    Ok(0)
                };
            }
            for index in 0..count {
                let byte = buffer[index];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from((self.previous, byte) != (b'\r', b'\n'));
                self.previous = byte;
            }
        }
        self.total += kept as u64;
        let newline = buffer[..kept].iter().rev().position(|&byte| byte == b'\n');
        self.since_newline = newline.unwrap_or(self.since_newline + kept);
        if self.total > MAX_TABLE_BYTES {
            Err(io::Error::other("the table is larger than 1 GiB"))
        } else if self.since_newline > MAX_LINE_BYTES {
            Err(io::Error::other("a line is longer than 64 KiB"))
        } else {
            Ok(kept)
        }
    }
}
