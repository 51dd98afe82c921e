//! The one writer for every table that setsort exports.

/// A spreadsheet would run text that starts with one of these.
const FORMULA_SIGNS: [char; 4] = ['=', '+', '-', '@'];

/// Text that would be taken for a formula gets an apostrophe in front. Numbers stay as they are.
pub fn to_csv<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let harmless = |text: &str| {
        let is_formula = text.trim_start_matches([' ', '"']).starts_with(FORMULA_SIGNS);
        if is_formula && !text.parse().is_ok_and(f64::is_finite) { format!("'{text}") } else { text.to_owned() }
    };
    // Some spreadsheets also start a cell at each semicolon.
    let cell = |text: String| Vec::from_iter(text.replace(char::is_control, " ").split(';').map(harmless)).join(";");
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in [headings.map(str::to_owned)].into_iter().chain(rows) {
        writer.write_record(row.map(cell)).expect("memory takes any row");
    }
    String::from_utf8(writer.into_inner().expect("memory takes any table")).expect("it was made of strings")
}
