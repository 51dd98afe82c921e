//! Words, numbers and tables for the terminal.

use std::{
    fmt::Display,
    io::{self, Write},
};

use comfy_table::{CellAlignment, Table, presets};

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

/// As people type one, with a decimal point or comma.
pub fn number(text: &str) -> Result<f32, &'static str> {
    text.trim().replace(',', ".").parse().ok().filter(|number: &f32| number.is_finite()).ok_or("expected a number")
}

pub fn amount(text: &str) -> Result<f32, &'static str> {
    number(text).ok().filter(|amount| *amount >= 0.0).ok_or("expected an amount of zero or more")
}

/// Rounds down, so that only a complete set shows as 100%.
pub fn percent(share: f32) -> String {
    format!("{}%", (100.0 * share + 1e-3).floor())
}

/// An amount that rests on an estimated price is marked with `~`.
pub fn money(amount: f32, is_estimate: bool) -> String {
    format!("{}{amount:.2}", if is_estimate { "~" } else { "" })
}

pub const ESTIMATE_NOTE: &str = "~ rests on an estimated price";

pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    let ending = if number == "1" {
        ""
    } else if noun.ends_with('s') {
        "es"
    } else {
        "s"
    };
    format!("{number} {noun}{ending}")
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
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
