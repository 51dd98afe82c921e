//! `setsort tub`

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};
use setsort_controller::pipe::{orders_json, place_json};
use setsort_proto::{
    Act, NewTub, Node, Orders, Phase, PlaceContents, PlaceStatus, Purpose, SetProgress, TubStatus,
    node::{RigArgs, process},
};

use crate::{
    operator::{NodeState, Operator},
    text::{self, ESTIMATE_NOTE, count, list, money, percent, table},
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
    /// Show the pass, the buckets, the likely sets and the nodes
    Status(Common),
    /// List the pieces in each bucket and box, as the camera read them
    Contents(Common),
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
    let number = text.to_lowercase().trim_end_matches("kg").trim().replace(',', ".").parse().ok();
    number.filter(|weight: &f64| *weight > 0.0).ok_or("expected a weight in kilograms, such as 7.5")
}

impl Command {
    pub fn run(self) -> Result<()> {
        let (act, common) = match self {
            Self::Start { pieces, weight, max_passes, common } => {
                let pieces = pieces.or(weight.map(|weight| (weight * PIECES_PER_KILOGRAM).round() as u32));
                (Act::Start(NewTub { pieces, max_passes }), common)
            }
            Self::EndPass { finish, common } => (Act::EndPass { finish }, common),
            Self::Confirm(common) => (Act::Confirm, common),
            Self::Status(common) => (Act::Status, common),
            Self::Contents(common) => (Act::Contents, common),
        };
        let settings = common.rig.load()?;
        process::start_logging("warn")?;
        process::block_on(async {
            let mut operator = Operator::connect(&settings.broker, &settings.rig).await?;
            if act == Act::Contents {
                return Ok(print_contents(&operator.contents().await?, common.json)?);
            }
            let status = operator.act(act.clone()).await?;
            if common.json {
                return Ok(text::print_json(&status_json(&status, operator.nodes()))?);
            }
            let mut parts = vec![headline(&status)];
            if act == Act::Status {
                parts.extend([places(&status), likely_sets(&status)].into_iter().flatten());
            }
            parts.extend(status.orders.as_ref().map(orders));
            parts.extend(packed(&status).filter(|_| act == Act::Status || status.phase == Phase::Finished));
            if parts.iter().any(|part| part.contains('~')) {
                parts.push(ESTIMATE_NOTE.to_owned());
            }
            let all_well = operator.nodes().values().all(|node| node.online && node.health.fault.is_none());
            parts.extend((act == Act::Status || !all_well).then(|| nodes(operator.nodes())));
            Ok(text::print(parts.join("\n\n"))?)
        })
    }
}

fn headline(status: &TubStatus) -> String {
    let TubStatus { pass, fed_this_pass, feeds, in_doubt, .. } = status;
    let fed = count(fed_this_pass, "piece");
    let mut line = match status.phase {
        Phase::NoTub => "No tub yet. Start one with `setsort tub start`.".to_owned(),
        Phase::Sorting => format!("Pass {pass}: {fed} so far. When the hopper is empty, run `setsort tub end-pass`."),
        Phase::EndingPass => format!("Pass {pass} is ending: the last pieces are on their way."),
        Phase::AwaitingOperator => format!("Pass {pass} has ended after {fed}."),
        Phase::Finished => format!(
            "The tub is finished: {} fed in {}. Whatever is left in the buckets and boxes is bulk.",
            count(feeds, "piece"),
            count(pass, "pass"),
        ),
    };
    if *in_doubt > 0 {
        line += &format!("\n{} cannot be accounted for.", count(in_doubt, "piece"));
    }
    line
}

fn places(status: &TubStatus) -> Option<String> {
    let row = |PlaceStatus { place, pieces, purpose }: &PlaceStatus| {
        let [name, complete, gain] = match purpose {
            Purpose::Free => return None,
            Purpose::Bulk => ["bulk".to_owned(), String::new(), String::new()],
            Purpose::Hold => ["hold".to_owned(), String::new(), String::new()],
            Purpose::Set(set) => [title(set), percent(set.completeness), money(set.price, set.price_is_estimate)],
        };
        Some([place.to_string(), pieces.to_string(), name, complete, gain])
    };
    let rows: Vec<_> = status.places.iter().filter_map(row).collect();
    (!rows.is_empty()).then(|| table(["Place", ">Pieces", "For", ">Complete", ">Price"], rows))
}

fn likely_sets(status: &TubStatus) -> Option<String> {
    let rows = status.likely_sets.iter().map(|set| {
        let twins =
            if set.same_contents.is_empty() { String::new() } else { format!(" (or {})", list(&set.same_contents)) };
        [format!("{} {}{twins}", set.set, set.name), percent(set.probability), percent(set.completeness)]
    });
    (!status.likely_sets.is_empty()).then(|| table(["Likely set", ">Probability", ">Of its pieces"], rows))
}

fn packed(status: &TubStatus) -> Option<String> {
    let rows =
        status.packed.iter().map(|set| [title(set), percent(set.completeness), money(set.gain, set.price_is_estimate)]);
    (!status.packed.is_empty()).then(|| table(["Packed", ">Complete", ">Gain"], rows))
}

fn orders(orders: &Orders) -> String {
    let packs = orders.pack.iter().map(|pack| {
        let (complete, gain) = (percent(pack.set.completeness), money(pack.set.gain, pack.set.price_is_estimate));
        format!("Pack {} as {}: {complete} complete, gain {gain}.", list(&pack.from), title(&pack.set))
    });
    let bulk = (!orders.bulk.is_empty()).then(|| format!("Empty {} into bulk.", list(&orders.bulk)));
    let shelves =
        orders.shelve.iter().map(|shelve| format!("Empty {} into box {}, and shelve it.", shelve.bucket, shelve.label));
    let last = match orders.feed.is_empty() {
        true => "Everything else is bulk.".to_owned(),
        false => format!("Pour {} into the hopper.", list(&orders.feed)),
    };
    let steps = packs.chain(bulk).chain(shelves).chain([last, "Run `setsort tub confirm`.".to_owned()]);
    steps.enumerate().map(|(index, step)| format!("{:>2}. {step}", index + 1)).collect::<Vec<_>>().join("\n")
}

fn nodes(nodes: &BTreeMap<Node, NodeState>) -> String {
    let rows = nodes.iter().map(|(node, NodeState { online, health })| {
        let state = if *online { health.fault.as_deref().unwrap_or("online") } else { "offline" };
        let problems = health.problems.iter().map(|(name, times)| format!("{times} {}", name.replace('_', " ")));
        [node.to_string(), state.to_owned(), list(problems)]
    });
    table(["Node", "State", "Problems"], rows)
}

fn title(set: &SetProgress) -> String {
    format!("{} {}", set.set, set.name)
}

fn status_json(status: &TubStatus, nodes: &BTreeMap<Node, NodeState>) -> Value {
    let place = |PlaceStatus { place, pieces, purpose }: &PlaceStatus| match purpose {
        Purpose::Set(set) => json!({ "place": place_json(place), "pieces": pieces, "purpose": "set", "set": set }),
        _ => json!({ "place": place_json(place), "pieces": pieces, "purpose": purpose }),
    };
    let mut fields = json!(status);
    fields["places"] = status.places.iter().map(place).collect();
    fields["orders"] = status.orders.as_ref().map(orders_json).into();
    fields["nodes"] = nodes.iter().map(|(node, state)| (node.to_string(), json!(state))).collect();
    fields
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
