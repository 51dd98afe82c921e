//! The lines that Grbl 1.1 sends.

/// X, Y and Z.
pub type Vector = [f32; 3];

#[derive(Clone, Debug, PartialEq)]
pub enum Line {
    Ok,
    Error(u8),
    Alarm(u8),
    /// With the version.
    Banner(String),
    Status(Status),
    Setting(u16, f32),
    /// The parser's modes, such as `G0 G54 M3 M9`.
    Modes(String),
    /// A message that needs no action.
    Remark,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    /// Without its sub-state.
    pub state: String,
    pub position: Vector,
    /// If so, `position` is less the latest `work_offset`.
    pub is_work_position: bool,
    pub work_offset: Option<Vector>,
    /// A letter for each input that is on.
    pub pins: String,
}

impl Line {
    pub fn parse(line: &str) -> Option<Self> {
        let within = |start, end| line.strip_prefix(start)?.strip_suffix(end);
        if line == "ok" {
            Some(Self::Ok)
        } else if let Some(code) = line.strip_prefix("error:") {
            code.parse().ok().map(Self::Error)
        } else if let Some(code) = line.strip_prefix("ALARM:") {
            code.parse().ok().map(Self::Alarm)
        } else if let Some(fields) = within("<", ">") {
            Status::parse(fields).map(Self::Status)
        } else if let Some(modes) = within("[GC:", "]") {
            Some(Self::Modes(modes.to_owned()))
        } else if within("[", "]").is_some() || line.starts_with('>') {
            Some(Self::Remark)
        } else if let Some((number, value)) = line.strip_prefix('$').and_then(|setting| setting.split_once('=')) {
            // Ports of Grbl have settings that are text.
            Some(number.parse().ok().zip(finite(value)).map_or(Self::Remark, |(n, value)| Self::Setting(n, value)))
        } else {
            // A board that starts up may send a few stray bytes first.
            let (_, banner) = line.split_once("Grbl")?;
            Some(Self::Banner(banner.split(' ').nth(1)?.to_owned()))
        }
    }
}

impl Status {
    fn parse(fields: &str) -> Option<Self> {
        let mut fields = fields.split('|');
        let state = fields.next()?.split(':').next()?.to_owned();
        let (kind, position) = fields.next()?.split_once(':').filter(|(kind, _)| ["MPos", "WPos"].contains(kind))?;
        let mut status =
            Self { state, position: vector(position)?, is_work_position: kind == "WPos", ..Self::default() };
        for field in fields {
            match field.split_once(':')? {
                ("WCO", offset) => status.work_offset = Some(vector(offset)?),
                ("Pn", pins) => status.pins = pins.to_owned(),
                _ => {}
            }
        }
        Some(status)
    }
}

fn finite(text: &str) -> Option<f32> {
    text.parse().ok().filter(|value: &f32| value.is_finite())
}

fn vector(text: &str) -> Option<Vector> {
    let mut values = text.split(',').map(finite);
    Some([values.next()??, values.next()??, values.next()??])
}

pub fn error_meaning(code: u8) -> &'static str {
    match code {
        5 => "homing is not enabled",
        8 | 9 => "it is locked or busy",
        13 => "its safety door is open",
        20 => "it lacks that command, as with `mist` in the usual build",
        _ => "the line may have been damaged on the way",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn status_reports_are_read_in_any_of_their_forms() {
        let status = |line| if let Some(Line::Status(status)) = Line::parse(line) { Some(status) } else { None };
        let plain = status("<Idle|MPos:0.000,-10.000,5.000|FS:0.0,0>").unwrap();
        assert_eq!(plain, Status { state: "Idle".into(), position: [0.0, -10.0, 5.0], ..Status::default() });
        let full = status("<Door:1|WPos:-2.500,0.000,11.000,9.0|Bf:15,128|Pn:PZ|WCO:0.000,1.551,5.664|A:SF>").unwrap();
        assert_eq!((&full.state[..], full.is_work_position, &full.pins[..]), ("Door", true, "PZ"));
        assert_eq!(full.work_offset, Some([0.0, 1.551, 5.664]));
        assert_eq!(status("<Idle|MPos:0.000,NaN,1>"), None);
        assert_eq!(status("<Idle,MPos:0.000,0.000,0.000,WPos:0.000,0.000,0.000>"), None);
    }

    #[test]
    fn only_a_bare_ok_answers_a_line() {
        assert_eq!(Line::parse(">G54G20:ok"), Some(Line::Remark));
        assert_eq!(Line::parse("\u{fffd}Grbl 1.1h ['$' for help]"), Some(Line::Banner("1.1h".into())));
        assert_eq!(Line::parse("GrblHAL 1.1f ['$' or '$HELP' for help]"), Some(Line::Banner("1.1f".into())));
        assert_eq!(Line::parse("$110=500.000"), Some(Line::Setting(110, 500.0)));
        for unusable in ["$130=inf", "$25=NaN", "$130=1e39"] {
            assert_eq!(Line::parse(unusable), Some(Line::Remark));
        }
        assert_eq!(Line::parse("okay"), None);
    }
}
