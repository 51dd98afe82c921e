//! `setsort tub`

mod json;
pub mod view;

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use setsort_controller::pipe::place_json;
use setsort_proto::{
    Act, Answer, Hints, NewTub, PlaceContents,
    node::{RigArgs, process},
};

use crate::{
    operator::Operator,
    text::{self, table},
};

const PIECES_PER_KILOGRAM: f64 = 660.0;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Start sorting a new tub; every bucket must be empty
    Start {
        /// About how many pieces it holds
        #[arg(long, value_name = "N")]
        pieces: Option<u32>,
        /// Its weight without the tub itself, from which the pieces are guessed
        #[arg(long, value_name = "KG", conflicts_with = "pieces", value_parser = kilograms)]
        weight: Option<f64>,
        /// The most passes to make [default: as many as pay]
        #[arg(long, value_name = "N")]
        max_passes: Option<u32>,
        #[command(flatten)]
        hints: HintArgs,
        #[command(flatten)]
        common: Common,
    },
    /// Say that the hopper is empty, and get the orders: what to pack, shelve and feed again
    EndPass {
        /// Pack what can be packed now, and make no further pass
        #[arg(long)]
        finish: bool,
        #[command(flatten)]
        common: Common,
    },
    /// Say that the orders have been carried out; the next pass starts, if there is one
    Confirm(Common),
    /// Say what a sweep of the hopper and the belt turned up, and hear whether to sweep again
    Swept {
        pieces: u32,
        #[command(flatten)]
        common: Common,
    },
    /// In place of the orders, feed the hold once more for pieces that the camera missed
    FeedAgain(Common),
    /// Say what a set sells for, for the rest of this tub
    Price {
        set: String,
        #[arg(value_parser = text::number)]
        price: f32,
        #[command(flatten)]
        common: Common,
    },
    /// Show the pass, the buckets, the likely sets and the nodes
    Status(Common),
    /// List the pieces in each bucket and box, as the camera read them
    Contents(Common),
    /// Say which pieces speak for a set, or why the last pieces went where they did
    Why {
        /// The set's number
        set: Option<String>,
        /// How many pieces to explain
        #[arg(long, value_name = "N", default_value_t = 10, conflicts_with = "set")]
        last: u16,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Debug, clap::Args)]
pub struct HintArgs {
    /// A hint: the years that its sets are probably from, such as 1998-2006
    #[arg(long, value_name = "FIRST-LAST", value_parser = years)]
    years: Option<(u16, u16)>,
    /// A hint: a theme that many of its sets are of; may be repeated
    #[arg(long = "theme", value_name = "NAME")]
    themes: Vec<String>,
    /// A hint: a set that is in it; may be repeated
    #[arg(long = "set", value_name = "NUMBER")]
    sets: Vec<String>,
}

impl HintArgs {
    pub fn to_hints(&self) -> Hints {
        Hints { years: self.years, themes: self.themes.clone(), sets: self.sets.clone() }
    }
}

#[derive(Debug, clap::Args)]
pub struct Common {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rig: RigArgs,
}

fn kilograms(text: &str) -> Result<f64, &'static str> {
    let number = text::number(text.to_lowercase().trim_end_matches("kg")).ok().map(f64::from);
    number.filter(|weight: &f64| *weight > 0.0).ok_or("expected a weight in kilograms, such as 7.5")
}

fn years(text: &str) -> Result<(u16, u16), &'static str> {
    let (first, last) = text.split_once(['-', '–']).unwrap_or((text, text));
    first.trim().parse().ok().zip(last.trim().parse().ok()).ok_or("expected a year or two, such as 1998-2006")
}

impl Command {
    pub fn run(self) -> Result<()> {
        let (act, common) = match self {
            Self::Start { pieces, weight, max_passes, hints, common } => {
                let pieces = pieces.or(weight.map(|weight| (weight * PIECES_PER_KILOGRAM).round() as u32));
                (Act::Start(NewTub { pieces, max_passes, hints: hints.to_hints() }), common)
            }
            Self::EndPass { finish, common } => (Act::EndPass { finish }, common),
            Self::Swept { pieces, common } => (Act::Swept(pieces), common),
            Self::FeedAgain(common) => (Act::FeedAgain, common),
            Self::Confirm(common) => (Act::Confirm, common),
            Self::Price { set, price, common } => (Act::Price(vec![(set, price)]), common),
            Self::Status(common) => (Act::Status, common),
            Self::Contents(common) => (Act::Contents, common),
            Self::Why { set, last, common } => (set.map_or(Act::ExplainPieces(last), Act::ExplainSet), common),
        };
        let settings = common.rig.load()?;
        process::start_logging("warn")?;
        process::block_on(async {
            let mut operator = Operator::connect(&settings.broker, &settings.rig).await?;
            let (is_full, as_json) = (act == Act::Status, common.json);
            Ok(match operator.ask(act).await? {
                Answer::Status(status) if as_json => text::print_json(&json::status_json(&status, operator.nodes())),
                Answer::Status(status) => text::print(view::status(&status, operator.nodes(), is_full)),
                Answer::Evidence(evidence) if as_json => text::print_json(&evidence),
                Answer::Evidence(evidence) => text::print(view::evidence(&evidence)),
                Answer::Reasons(reasons) if as_json => text::print_json(&reasons),
                Answer::Reasons(reasons) => text::print(view::reasons(&reasons)),
                Answer::Contents(contents) => print_contents(&contents, as_json),
                Answer::Refused(reason) => bail!(reason),
            }?)
        })
    }
}

fn print_contents(contents: &[PlaceContents], as_json: bool) -> std::io::Result<()> {
    let mut counts = BTreeMap::<_, u32>::new();
    for PlaceContents { place, pieces } in contents {
        pieces.iter().for_each(|piece| *counts.entry((place, &piece.part, piece.color)).or_default() += 1);
    }
    let rows = counts.into_iter();
    if as_json {
        let row = |((place, part, color), n)| json!({ "place": place_json(place), "part": part, "color": color, "pieces": n });
        return text::print_json(&rows.map(row).collect::<Value>());
    }
    let rows = rows.map(|((place, part, color), pieces)| {
        let color = color.map(|color| color.to_string()).unwrap_or_default();
        [place.to_string(), part.as_deref().unwrap_or("unread").to_owned(), color, pieces.to_string()]
    });
    text::print(table(["Place", "Part", ">Colour", ">Pieces"], rows))
}
