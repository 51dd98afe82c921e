//! JSON lines, as the vision bridge and `setsort pipe` take them.

use std::{
    fmt,
    io::{self, BufRead, Read},
};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned},
};

use crate::{BadReading, IdSpace, Reading, Thing};

pub const MAX_LINE_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum BadLine {
    #[error("the line is longer than {MAX_LINE_BYTES} bytes")]
    TooLong,
    #[error("the line is not a JSON object")]
    NotAnObject,
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("its colours must be all numbers or all names")]
    MixedColors,
    #[error(transparent)]
    Reading(#[from] BadReading),
}

/// The next line, or `None` at the end. Of an overlong line it keeps just enough for [`parse`] to refuse it.
pub fn read(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    input.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
    if line.len() > MAX_LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
    }
    Ok((!line.is_empty()).then_some(line))
}

pub fn parse<T: DeserializeOwned>(line: &[u8]) -> Result<T, BadLine> {
    if line.len() > MAX_LINE_BYTES {
        return Err(BadLine::TooLong);
    }
    // serde would fill a struct from an array as well.
    if !line.trim_ascii_start().starts_with(b"{") {
        return Err(BadLine::NotAnObject);
    }
    Ok(serde_json::from_slice(line)?)
}

/// `{"parts":[["3001",0.93]],"colors":[[4,0.98]]}`
#[derive(Debug, Deserialize)]
pub struct Guesses {
    ids: Option<IdSpace>,
    parts: Vec<(Id, f32)>,
    /// By number or by name.
    #[serde(default)]
    colors: Vec<(Id, f32)>,
    rgb: Option<[u8; 3]>,
    #[serde(default, rename = "type")]
    thing: Thing,
    pub tag: Option<u64>,
    /// How long before this line the piece passed the camera.
    #[serde(default)]
    pub age_ms: u16,
    /// In millimetres a second.
    pub speed: Option<f32>,
}

impl Guesses {
    /// Unless the line says otherwise.
    pub fn in_ids_of(self, usual: IdSpace) -> Self {
        Self { ids: self.ids.or(Some(usual)), ..self }
    }
}

impl TryFrom<Guesses> for Reading {
    type Error = BadLine;

    fn try_from(Guesses { ids, parts, colors, rgb, thing, .. }: Guesses) -> Result<Self, BadLine> {
        let parts = parts.into_iter().map(|(Id(id), probability)| (id, probability)).collect();
        let mut reading = Self { ids: ids.unwrap_or_default(), parts, measured_color: rgb, thing, ..Self::default() };
        for (Id(color), probability) in colors {
            match color.parse() {
                Ok(number) => reading.colors.push((number, probability)),
                Err(_) => reading.color_names.push((color, probability)),
            }
        }
        if !reading.colors.is_empty() && !reading.color_names.is_empty() {
            return Err(BadLine::MixedColors);
        }
        reading.check()?;
        Ok(reading)
    }
}

/// Classifiers write ids as strings or as numbers.
#[derive(Debug)]
pub struct Id(pub String);

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(IdVisitor)
    }
}

struct IdVisitor;

impl de::Visitor<'_> for IdVisitor {
    type Value = Id;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a part or colour id")
    }

    fn visit_str<E>(self, id: &str) -> Result<Id, E> {
        Ok(Id(id.to_owned()))
    }

    fn visit_i64<E>(self, id: i64) -> Result<Id, E> {
        Ok(Id(id.to_string()))
    }

    fn visit_u64<E>(self, id: u64) -> Result<Id, E> {
        Ok(Id(id.to_string()))
    }
}
