//! `setsort pipe`: the engine without a broker. One JSON object a line in, exactly one line back.

use std::{
    io::{self, BufRead, Write},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use setsort_engine::{Decision, Knowledge, Tub};
use setsort_proto::{
    Bucket, Hints, Layout, NewTub, Orders, Place, Reading,
    node::lines::{self, Guesses},
};

const DEFAULT_TOP: usize = 100;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
enum Request {
    Start {
        buckets: u16,
        capacity: Option<u32>,
        pieces: Option<f64>,
        max_passes: Option<u32>,
        #[serde(default)]
        hints: Hints,
    },
    Piece(Guesses),
    Sets {
        top: Option<usize>,
    },
    Explain {
        set: Option<String>,
        piece: Option<usize>,
    },
    EndPass {},
}

#[derive(Serialize)]
#[serde(untagged)]
enum Response {
    Routed {
        bucket: Bucket,
        #[serde(skip_serializing_if = "Option::is_none")]
        warning: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        make_room: Option<Value>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        enough: bool,
    },
    Other(Value),
}

/// Serves until the input ends.
pub fn serve(knowledge: Arc<Knowledge>, mut input: impl BufRead, mut output: impl Write) -> io::Result<()> {
    let mut pipe = Pipe { knowledge, tub: None, settled: None };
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
    /// Questions are answered from this copy, so that they change no decision. It lasts until the tub changes.
    settled: Option<Tub>,
}

impl Pipe {
    fn answer(&mut self, line: &[u8]) -> Result<Response> {
        Ok(Response::Other(match lines::parse(line)? {
            Request::Start { buckets, capacity, pieces, max_passes, hints } => {
                ensure!(pieces.is_none_or(|pieces| pieces >= 0.0), "`pieces` may not be negative");
                let tub = NewTub {
                    pieces: pieces.map(|pieces| pieces.round() as u32),
                    max_passes,
                    hints,
                    ..NewTub::default()
                };
                let mut tub = Tub::new(self.knowledge.clone(), Layout { capacity, ..Layout::plain(buckets) }, &tub)?;
                self.tub.take().into_iter().for_each(|earlier| tub.inherit(earlier));
                (self.tub, self.settled) = (Some(tub), None);
                json!({})
            }
            Request::Piece(guesses) => {
                let tub = self.open_tub()?;
                let Decision { bucket, unknown, .. } = tub.route(&Reading::try_from(guesses)?);
                let warning = unknown.map(|unknown| unknown.to_string()).inspect(|cause| tracing::warn!("{cause}"));
                let make_room = tub.needs_room().then(|| orders_json(&tub.make_room()));
                return Ok(Response::Routed { bucket, warning, make_room, enough: tub.pass_is_spent() });
            }
            Request::Sets { top } => {
                let tub = self.settled()?;
                json!({ "sets": to_json(&tub.likely_sets(top.unwrap_or(DEFAULT_TOP))), "pieces": tub.size(), "habits": tub.habits() })
            }
            Request::Explain { set: Some(set), piece: None } => to_json(&self.settled()?.explain_set(&set)?),
            Request::Explain { set: None, piece } => {
                let tub = self.tub()?;
                let reason = piece.or(tub.feeds().checked_sub(1)).and_then(|piece| tub.explain_piece(piece));
                to_json(&reason.context("there has been no such piece; they are numbered from 0")?)
            }
            Request::Explain { .. } => bail!("ask about either a `set` or a `piece`"),
            Request::EndPass {} => orders_json(&self.open_tub()?.end_pass()),
        }))
    }

    fn tub(&mut self) -> Result<&mut Tub> {
        self.tub.as_mut().context("there is no tub; send `start` first")
    }

    fn settled(&mut self) -> Result<&Tub> {
        let copy = match self.settled.take() {
            Some(copy) => copy,
            None => self.tub()?.settled(),
        };
        Ok(self.settled.insert(copy))
    }

    fn open_tub(&mut self) -> Result<&mut Tub> {
        self.settled = None;
        Some(self.tub()?).filter(|tub| !tub.is_finished()).context("the tub is finished; send `start` for the next")
    }
}

/// By way of text, so that 35.23 is not widened to 35.22999954223633.
pub fn to_json(value: &impl Serialize) -> Value {
    serde_json::to_vec(value).and_then(|text| serde_json::from_slice(&text)).expect("replies are plain data")
}

/// A bucket is a number and a box is its label.
pub fn place_json(place: &Place) -> Value {
    match place {
        Place::Bucket(bucket) => json!(bucket),
        Place::Shelf(label) | Place::Bag(label) => json!(label),
    }
}

pub fn orders_json(orders: &Orders) -> Value {
    let places = |places: &[Place]| places.iter().map(place_json).collect::<Value>();
    let packs = orders.pack.iter().map(|pack| {
        let mut fields = to_json(&pack.set);
        (fields["from"], fields["sheet"]) = (places(&pack.from), json!(pack.sheet));
        fields
    });
    json!({
        "pack": packs.collect::<Value>(),
        "singles": places(&orders.singles),
        "bulk": places(&orders.bulk),
        "leftovers": Value::from_iter(orders.leftovers.iter().map(|leftover| json!({ "place": place_json(&leftover.place), "rule": leftover.rule }))),
        "hopper_is_bulk": orders.hopper_is_bulk,
        "shelve": orders.shelve,
        "feed": places(&orders.feed),
    })
}
