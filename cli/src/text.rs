//! Tables and printing for the terminal.

use std::{
    fmt::Display,
    io::{self, Write},
};

use comfy_table::{CellAlignment, Table, presets};
pub use setsort_controller::{
    typed::{amount, number},
    words::{ESTIMATE_NOTE, count, list, money, percent},
};

/// Headings that start with `>` are of columns set flush right.
pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(headings.map(|heading| heading.trim_start_matches('>')));
    table.add_rows(rows);
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((0, 2));
        if heading.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// Names come from files and from the network, so control characters are kept from the terminal.
pub fn printable(text: impl Display) -> String {
    text.to_string().replace(|c: char| c.is_control() && c != '\n', "?")
}

pub fn print(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(text))
}

pub fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?)
}
