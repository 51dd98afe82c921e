//! `setsort pipe`: the engine without a broker. One JSON object a line in, exactly one line back.

use std::{
    io::{self, BufRead, Write},
    sync::Arc,
};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use setsort_engine::{Knowledge, Tub};
use setsort_proto::{
    Bucket, Layout, NewTub, Orders, Place, Reading,
    node::lines::{self, Guesses},
};

const DEFAULT_TOP: usize = 100;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
enum Request {
    Start { buckets: u16, pieces: Option<f64>, max_passes: Option<u32> },
    Piece(Guesses),
    Sets { top: Option<usize> },
    EndPass,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Response {
    Routed {
        bucket: Bucket,
        #[serde(skip_serializing_if = "Option::is_none")]
        warning: Option<String>,
    },
    Other(Value),
}

/// Serves until the input ends.
pub fn serve(knowledge: Arc<Knowledge>, mut input: impl BufRead, mut output: impl Write) -> io::Result<()> {
    let mut pipe = Pipe { knowledge, tub: None };
    while let Some(line) = lines::read(&mut input)? {
        let response =
            pipe.answer(&line).unwrap_or_else(|error| Response::Other(json!({ "error": format!("{error:#}") })));
        let mut reply = serde_json::to_vec(&response)?;
        reply.push(b'\n');
        output.write_all(&reply)?;
        output.flush()?;
        if let Some(tub) = &mut pipe.tub {
            tub.refine();
        }
    }
    Ok(())
}

struct Pipe {
    knowledge: Arc<Knowledge>,
    tub: Option<Tub>,
}

impl Pipe {
    fn answer(&mut self, line: &[u8]) -> Result<Response> {
        Ok(Response::Other(match lines::parse(line)? {
            Request::Start { buckets, pieces, max_passes } => {
                if pieces.is_some_and(|pieces| pieces < 0.0) {
                    bail!("`pieces` may not be negative");
                }
                let tub = NewTub { pieces: pieces.map(|pieces| pieces.round() as u32), max_passes };
                let mut tub = Tub::new(self.knowledge.clone(), Layout { buckets, safe: Bucket(0) }, &tub)?;
                tub.inherit(self.tub.take().map(Tub::into_habits).unwrap_or_default());
                self.tub = Some(tub);
                json!({})
            }
            Request::Piece(guesses) => {
                let decision = self.open_tub()?.route(&Reading::try_from(guesses)?);
                let warning =
                    decision.unknown.map(|unknown| unknown.to_string()).inspect(|cause| tracing::warn!("{cause}"));
                return Ok(Response::Routed { bucket: decision.bucket, warning });
            }
            Request::Sets { top } => {
                let tub = self.tub()?;
                tub.settle();
                json!({ "sets": tub.likely_sets(top.unwrap_or(DEFAULT_TOP)) })
            }
            Request::EndPass => orders_json(&self.open_tub()?.end_pass()),
        }))
    }

    fn tub(&mut self) -> Result<&mut Tub> {
        self.tub.as_mut().context("there is no tub; send `start` first")
    }

    fn open_tub(&mut self) -> Result<&mut Tub> {
        Some(self.tub()?).filter(|tub| !tub.is_finished()).context("the tub is finished; send `start` for the next")
    }
}

/// A bucket is a number and a box is its label.
pub fn place_json(place: &Place) -> Value {
    match place {
        Place::Bucket(bucket) => json!(bucket),
        Place::Shelf(label) => json!(label),
    }
}

pub fn orders_json(orders: &Orders) -> Value {
    let places = |places: &[Place]| places.iter().map(place_json).collect::<Value>();
    let packs = orders.pack.iter().map(|pack| {
        let mut fields = json!(pack.set);
        fields["from"] = places(&pack.from);
        fields
    });
    json!({
        "pack": packs.collect::<Value>(),
        "bulk": places(&orders.bulk),
        "shelve": orders.shelve,
        "feed": places(&orders.feed),
    })
}
