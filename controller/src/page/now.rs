//! The rig as it stands.

use askama::Template;
use axum::extract::State;
use setsort_proto::{Bucket, Layout, Phase, Place, PlaceStatus, Purpose, TubStatus};

use super::{
    Shared,
    frame::{Frame, node_name},
    pieces::Routed,
    places::Card,
    reply::{Reply, render},
};
use crate::words;

#[derive(Template)]
#[template(path = "now.html")]
struct Page<'a> {
    frame: &'a Frame,
    status: &'a TubStatus,
    is_idle: bool,
    headline: String,
    /// The pieces of this whole pass, and those that the buckets and boxes hold.
    in_pass: u32,
    held: u32,
    /// The orders in words, each with the number of its sheet if it packs a set.
    steps: Vec<(String, Option<usize>)>,
    /// Whether another pass follows the orders, and whether they end one.
    goes_on: bool,
    ends_pass: bool,
    notes: Vec<String>,
    rows: Vec<(String, Vec<Card>)>,
    pieces: Vec<Routed>,
    /// Each with whether it is well, and what it has worked around.
    nodes: Vec<(&'static str, bool, Vec<String>)>,
    themes: Vec<&'a str>,
}

pub async fn show(State(site): Shared) -> Reply {
    let (frame, catalog) = (site.frame("now").await, &site.knowledge.catalog);
    let (glance, status) = (&frame.glance, &frame.glance.status);
    let (is_idle, orders) = (matches!(status.phase, Phase::NoTub | Phase::Finished), status.orders.as_ref());
    let sheets = (status.packed.len() + 1..).take(orders.map_or(0, |orders| orders.pack.len())).map(Some);
    let steps = orders.map(|orders| words::steps(orders, status.phase)).unwrap_or_default();
    let top_themes = catalog.themes().iter().filter(|theme| is_idle && theme.parent.is_none());
    let health = |(&node, state): (_, &setsort_proto::node::NodeState)| {
        let problems = state.health.problems.iter().map(|(name, times)| format!("{times} × {}", problem(name)));
        (node_name(node), state.online && state.health.fault.is_none(), problems.collect())
    };
    let card = |place: &PlaceStatus| Card::new(catalog, place, glance);
    render(&Page {
        frame: &frame,
        status,
        is_idle,
        headline: headline(status, !frame.troubles.is_empty()),
        in_pass: status.fed_this_pass + if status.phase == Phase::AwaitingOperator { 0 } else { status.to_come },
        held: status.places.iter().map(|listed| listed.pieces).sum(),
        steps: steps.into_iter().zip(sheets.chain(std::iter::repeat(None))).collect(),
        goes_on: orders.is_some_and(|orders| !orders.feed.is_empty()),
        ends_pass: status.phase == Phase::AwaitingOperator,
        notes: words::doubts(status).into_iter().chain(status.searches.iter().map(words::search)).collect(),
        rows: rows(status, glance.layout.as_ref())
            .into_iter()
            .map(|(name, places)| (name, places.iter().map(card).collect()))
            .collect(),
        pieces: glance.pieces.iter().filter(|_| !is_idle).map(|reason| Routed::new(catalog, reason)).collect(),
        nodes: glance.nodes.0.iter().map(health).collect(),
        themes: std::collections::BTreeSet::from_iter(top_themes.map(|theme| &theme.name[..])).into_iter().collect(),
    })
}

fn headline(status: &TubStatus, has_trouble: bool) -> String {
    let pass = status.pass;
    match status.phase {
        Phase::Sorting if has_trouble => format!("Pass {pass} is held up"),
        Phase::Sorting if status.is_paused => format!("Pass {pass} is paused"),
        Phase::Sorting => format!("Pass {pass} is running"),
        Phase::Stopping => "The last pieces are landing".to_owned(),
        Phase::MakingRoom => format!("Pass {pass} is waiting for you"),
        Phase::AwaitingOperator => format!("Pass {pass} has ended"),
        Phase::NoTub | Phase::Finished => "Finished".to_owned(),
    }
}

/// One row for each of the rig's layers, from the top and from the chute's home, and then the shelf.
fn rows(status: &TubStatus, layout: Option<&Layout>) -> Vec<(String, Vec<PlaceStatus>)> {
    let stop = |bucket: u16| layout.and_then(|layout| layout.travel.as_ref()?.stops.get(usize::from(bucket)).copied());
    let spot = |bucket: &u16| stop(*bucket).map_or((0, Some(0.0)), |stop| (stop.layer, stop.position));
    let mut buckets = Vec::from_iter(0..layout.map_or(0, |layout| layout.buckets));
    buckets.sort_by(|a, b| spot(a).partial_cmp(&spot(b)).unwrap_or(std::cmp::Ordering::Equal));
    // The last orders have had everything emptied.
    let current =
        || status.places.iter().filter(|listed| status.phase != Phase::Finished || listed.purpose == Purpose::Disabled);
    let listed = std::collections::BTreeMap::from_iter(current().map(|listed| (&listed.place, listed)));
    let of_bucket = |&bucket: &u16| {
        let place = Place::Bucket(Bucket(bucket));
        listed
            .get(&place)
            .map_or(PlaceStatus { place: place.clone(), pieces: 0, purpose: Purpose::Free }, |&listed| listed.clone())
    };
    let layers = Vec::from_iter(buckets.chunk_by(|a, b| spot(a).0 == spot(b).0));
    let row = |layer: &&[u16]| {
        let name = match spot(&layer[0]) {
            _ if layers.len() == 1 => "Buckets".to_owned(),
            (_, None) => "Tray".to_owned(),
            (layer, _) => format!("Layer {}", u16::from(layer) + 1),
        };
        (name, layer.iter().map(of_bucket).collect())
    };
    let shelf = Vec::from_iter(current().filter(|listed| matches!(listed.place, Place::Shelf(_))).cloned());
    layers.iter().map(row).chain((!shelf.is_empty()).then(|| ("On the shelf".to_owned(), shelf))).collect()
}

/// What a node's count of problems means, and what helps if it keeps growing.
fn problem(name: &str) -> &str {
    match name {
        "unknown_part" => "a part that the catalogue lacks. A newer catalogue may have it",
        "not_one_part" => "not one part. Take minifigures and assemblies apart",
        "classifier_failed" => "the classifier did not answer. Check it, and the network",
        "source_failed" | "bad_frame" => "the camera gave no picture. Check its cable",
        "malformed_line" => "the classifier wrote a line that cannot be read",
        "garbled_frame" => "noise on the board's cable. Keep it away from the motors",
        "no_route" => "no bucket was chosen in time, so the piece went to the hold",
        "piece_in_doubt" => "a piece was not seen to fall. Check the drop sensor",
        "piece_outside_pass" => "a piece came while no pass was running",
        "doubled_piece" | "chute_too_slow" => "pieces came too close together. Slow the feeder",
        "chute_fault" => "the chute broke off a move. Check that it runs freely",
        "malformed_message" | "refused_node" | "bad_route" => "a message made no sense. Are all nodes of one version?",
        other => other,
    }
}
