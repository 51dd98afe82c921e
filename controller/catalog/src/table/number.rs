//! Amounts with a decimal point or a decimal comma. `1,234` means nothing alone, so the whole column decides.

use super::Cell;

#[derive(Debug, Default)]
pub struct Amounts {
    read: Vec<Amount>,
    comma_separated: bool,
    are_counts: bool,
}

#[derive(Debug)]
struct Amount {
    text: String,
    line: u64,
    with_point: Option<f64>,
    with_comma: Option<f64>,
}

impl Amounts {
    /// Of a count, `5,400` can only mean the whole number.
    pub fn of_counts() -> Self {
        Self { are_counts: true, ..Self::default() }
    }

    pub fn push(&mut self, cell: Cell) -> Result<(), String> {
        let text = cell.text();
        // In a file that is not UTF-8, a currency sign or a hard space has become U+FFFD.
        let is_unit = |c: char| c.is_whitespace() || "$€£¥\u{fffd}".contains(c);
        let code = |word: &str| {
            ["kr", "kr.", "zł"].contains(&word) || word.len() == 3 && word.bytes().all(|b| b.is_ascii_uppercase())
        };
        let digits: String = text.split(is_unit).filter(|word| !code(word)).collect();
        let digits = digits.replace(['\'', '’'], "");
        let mut readings = [parse(&digits, '.', ','), parse(&digits, ',', '.')];
        if self.are_counts && readings.iter().flatten().any(is_whole) {
            readings = readings.map(|reading| reading.filter(is_whole));
        }
        let [with_point, with_comma] = readings;
        if with_point.or(with_comma).is_none() {
            return Err(cell.is_not("a number of zero or more"));
        }
        self.comma_separated = cell.comma_separated;
        self.read.push(Amount { text: text.to_owned(), line: cell.line, with_point, with_comma });
        Ok(())
    }

    /// The amounts in the order pushed, or the line of one that could mean two things and a message saying so.
    pub fn finish(self) -> Result<Vec<f64>, (u64, String)> {
        let uses_point = self.read.iter().any(|amount| amount.with_comma.is_none());
        let uses_comma = self.read.iter().any(|amount| amount.with_point.is_none());
        let value = |amount: &Amount| match (amount.with_point, amount.with_comma) {
            (Some(point), Some(comma)) if point != comma => match (uses_point, uses_comma) {
                (true, false) => Ok(point),
                (false, true) => Ok(comma),
                // Spreadsheets that write decimal commas do not separate cells by commas.
                (false, false) if self.comma_separated && (self.are_counts || !amount.text.contains(',')) => Ok(point),
                _ => Err((
                    amount.line,
                    format!("{:?} could be {point} or {comma}; write it with two decimals", amount.text),
                )),
            },
            (point, comma) => Ok(point.or(comma).expect("push refuses what is neither")),
        };
        self.read.iter().map(value).collect()
    }
}

fn is_whole(number: &f64) -> bool {
    number.fract() == 0.0
}

/// With a spreadsheet's decimals, exponent or thousands, if that can mean only one whole number. Where no decimal
/// comma is to be expected, `1,000` can only be a thousand.
pub fn whole(text: &str, may_have_decimal_comma: bool) -> Option<i64> {
    if let Ok(plain) = text.parse() {
        return Some(plain);
    }
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let text = text.replace(|c: char| c.is_whitespace() || "'’\u{fffd}".contains(c), "");
    let whole = match [parse(&text, '.', ','), parse(&text, ',', '.')].map(|reading| reading.filter(is_whole)) {
        [Some(point), Some(comma)] if point != comma && (may_have_decimal_comma || !text.contains(',')) => None,
        [point, comma] => point.or(comma),
    };
    whole.map(|whole| sign * whole as i64)
}

fn parse(text: &str, decimal_mark: char, group_mark: char) -> Option<f64> {
    let (text, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = text.split_once(decimal_mark).unwrap_or((text, ""));
    let groups: Vec<_> = whole.split(group_mark).collect();
    if groups.len() > 1 && exponent != "0" {
        return None;
    }
    let grouped_in_threes = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    if groups.len() > 1 && !grouped_in_threes {
        return None;
    }
    let plain = format!("{}.{fraction}e{exponent}", groups.concat());
    whole.bytes().all(|byte| byte.is_ascii_digit() || char::from(byte) == group_mark).then(|| plain.parse().ok())?
}
