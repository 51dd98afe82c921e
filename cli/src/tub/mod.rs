//! `setsort tub`

mod json;
mod shown;
pub mod view;

use std::{
    collections::BTreeMap,
    io::{self, IsTerminal},
};

use anyhow::{Result, bail, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde_json::{Value, json};
use setsort_controller::{pipe::place_json, typed, words};
use setsort_proto::{
    Act, Answer, Bucket, Chore, Hints, NewTub, Phase, PieceFilter, Place, PlaceContents, TubEdit, Verdict,
    node::{Operator, RigArgs, log, process},
};

use crate::text::{self, table};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Start sorting a new tub; every bucket must be empty
    Start {
        /// For its sheets and the history
        #[arg(long, default_value = "", hide_default_value = true)]
        name: String,
        /// What it cost, for the history
        #[arg(long, value_name = "AMOUNT", value_parser = typed::amount)]
        cost: Option<f32>,
        /// About how many pieces it holds
        #[arg(long, value_name = "N")]
        pieces: Option<u32>,
        /// Its weight without the tub itself, from which the pieces are guessed
        #[arg(long, value_name = "KG", conflicts_with = "pieces", value_parser = typed::pieces_by_weight)]
        weight: Option<u32>,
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
    /// Take `end-pass` back and go on with the pass; only before any order has been carried out
    Reopen(Common),
    /// Say that the orders last shown have been carried out; the next pass starts, if there is one
    Confirm {
        /// The `moment` in the JSON status that had the orders, if they were not shown on this computer
        #[arg(long, value_name = "N")]
        moment: Option<u64>,
        #[command(flatten)]
        common: Common,
    },
    /// Change the latest tub's name, cost or weight
    #[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
    Edit {
        #[arg(long, group = "change")]
        name: Option<String>,
        #[arg(long, group = "change", value_name = "AMOUNT", value_parser = typed::amount)]
        cost: Option<f32>,
        /// About how many pieces it holds
        #[arg(long, group = "change", value_name = "N")]
        pieces: Option<u32>,
        #[arg(long, group = "change", value_name = "KG", conflicts_with = "pieces", value_parser = typed::pieces_by_weight)]
        weight: Option<u32>,
        #[command(flatten)]
        common: Common,
    },
    /// Give the tub up; all that has not been packed is bulk
    Cancel(Common),
    /// Hold the feeder
    Pause(Common),
    /// Let the feeder go on after a pause
    GoOn(Common),
    /// Collect and pack a set, even if that does not pay
    Pin(OfSet),
    /// Collect nothing for a set from this tub
    Ban(OfSet),
    /// Take back a pin or a ban
    Auto(OfSet),
    /// Say what a piece really is; it stays where it lies
    Correct {
        /// Its number, as `setsort tub why` shows it
        piece: u32,
        /// Rebrickable's number or name
        part: String,
        /// Its name, or Rebrickable's number
        #[arg(allow_negative_numbers = true)]
        color: String,
        #[command(flatten)]
        common: Common,
    },
    /// See to a bucket in mid-run; the feeder stops first, and orders follow
    Bucket {
        bucket: u16,
        #[arg(value_parser = chores(), ignore_case = true)]
        chore: Chore,
        #[command(flatten)]
        common: Common,
    },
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
        #[arg(value_parser = typed::amount)]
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
        /// Explain the least sure pieces in this bucket or box
        #[arg(long = "in", value_name = "PLACE", conflicts_with_all = ["set", "last"], value_parser = typed::place)]
        place: Option<Place>,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Debug, clap::Args)]
pub struct HintArgs {
    /// A hint: the years that its sets are probably from, such as 1998-2006
    #[arg(long, value_name = "FIRST-LAST", value_parser = typed::years)]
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

#[derive(Debug, clap::Args)]
pub struct OfSet {
    /// The set's number
    set: String,
    #[command(flatten)]
    common: Common,
}

fn chores() -> impl TypedValueParser<Value = Chore> {
    const ALL: [(Chore, &str, &str); 4] = [
        (Chore::Swap, "swap", "Make room in it, and keep its pieces"),
        (Chore::Empty, "empty", "Give its pieces up"),
        (Chore::Disable, "disable", "Send nothing more to it, in later tubs too"),
        (Chore::Enable, "enable", "Use it again"),
    ];
    let named =
        |name: String| ALL.iter().find(|chore| name.eq_ignore_ascii_case(chore.1)).expect("it is one of them").0;
    PossibleValuesParser::new(ALL.map(|(_, name, help)| PossibleValue::new(name).help(help))).map(named)
}

impl Command {
    pub fn run(self) -> Result<()> {
        let mut moment = None;
        let (act, common) = match self {
            Self::Start { name, cost, pieces, weight, max_passes, hints, common } => (
                Act::Start(NewTub { name, cost, pieces: pieces.or(weight), max_passes, hints: hints.to_hints() }),
                common,
            ),
            Self::Pause(common) => (Act::Pause(true), common),
            Self::GoOn(common) => (Act::Pause(false), common),
            Self::Pin(OfSet { set, common }) => (Act::Judge(set, Verdict::Pin), common),
            Self::Ban(OfSet { set, common }) => (Act::Judge(set, Verdict::Ban), common),
            Self::Auto(OfSet { set, common }) => (Act::Judge(set, Verdict::Auto), common),
            Self::Correct { piece, part, color, common } => (Act::Correct { piece, part, color }, common),
            Self::Bucket { bucket, chore, common } => (Act::Tend(Bucket(bucket), chore), common),
            Self::EndPass { finish, common } => (Act::EndPass { finish }, common),
            Self::Swept { pieces, common } => (Act::Swept(pieces), common),
            Self::FeedAgain(common) => (Act::FeedAgain, common),
            Self::Confirm { moment: given, common } => {
                moment = given;
                (Act::Confirm, common)
            }
            Self::Reopen(common) => (Act::Reopen, common),
            Self::Cancel(common) => (Act::Cancel, common),
            Self::Edit { name, cost, pieces, weight, common } => {
                (Act::Edit(TubEdit { name, cost, pieces: pieces.or(weight), clears_cost: false }), common)
            }
            Self::Price { set, price, common } => (Act::Price(vec![(set, price)]), common),
            Self::Status(common) => (Act::Status, common),
            Self::Contents(common) => (Act::Contents, common),
            Self::Why { place: Some(place), common, .. } => (Act::PiecesIn(place, PieceFilter::All), common),
            Self::Why { set, last, common, .. } => (set.map_or(Act::ExplainPieces(last), Act::ExplainSet), common),
        };
        let settings = common.rig.load()?;
        log::start("warn")?;
        process::block_on(async {
            let operator = Operator::connect(&settings.broker, &settings.rig).await?;
            let (is_full, as_json) = (act == Act::Status, common.json);
            // The status would not show that these have worked.
            let done = if matches!(act, Act::Price(_) | Act::Correct { .. } | Act::Tend(..) | Act::Edit(_)) {
                "Done. "
            } else {
                ""
            };
            let is_confirmation = act == Act::Confirm;
            if is_confirmation && moment.is_none() {
                moment = Some(shown::check(&settings, &operator.act(Act::Status).await?)?);
            } else if matches!(act, Act::EndPass { .. }) && !as_json {
                ask_if_much_is_unseen(&operator).await?;
            }
            let answer = operator.ask_at(moment, act).await?;
            // Or a confirmation that is sent twice would confirm the orders that follow the first.
            if let Answer::Status(status) = &answer
                && !is_confirmation
            {
                shown::note(&settings, status);
            }
            Ok(match answer {
                Answer::Status(status) if as_json => text::print_json(&json::status_json(&status, &operator.nodes())),
                Answer::Status(status) => {
                    text::print(done.to_owned() + &view::status(&status, &operator.nodes(), is_full))
                }
                Answer::Evidence(evidence) if as_json => text::print_json(&evidence),
                Answer::Evidence(evidence) => text::print(view::evidence(&evidence, &operator.act(Act::Status).await?)),
                Answer::Reasons(reasons) if as_json => text::print_json(&reasons),
                Answer::Reasons(reasons) => text::print(view::reasons(&reasons)),
                Answer::Contents(contents) => print_contents(&contents, as_json),
                _ => bail!("the controller answered another question"),
            }?)
        })
    }
}

/// Only a person is asked. A program's pass ends, and can be reopened.
async fn ask_if_much_is_unseen(operator: &Operator) -> Result<()> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Ok(());
    }
    let status = operator.act(Act::Status).await?;
    if let Some(unseen) = words::much_unseen(&status).filter(|_| status.phase == Phase::Sorting) {
        text::print(format!("{unseen} Is the hopper really empty? [y/N]"))?;
        let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await??;
        ensure!(answer.is_some_and(|answer| answer.trim().to_lowercase().starts_with('y')), "the pass goes on");
    }
    Ok(())
}

fn print_contents(contents: &[PlaceContents], as_json: bool) -> io::Result<()> {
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
