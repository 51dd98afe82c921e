//! The rig as it stands.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use askama::Template;
use axum::extract::State;
use setsort_proto::{
    Bucket, Layout, Orders, Phase, Place, PlaceStatus, Purpose, TubStatus,
    node::{NodeState, Problem},
};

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
    /// Says so if the pass seems far from its end.
    much_unseen: Option<String>,
    /// The pieces of this whole pass.
    in_pass: u32,
    /// The orders in words, each with the number of its sheet if it packs a set.
    steps: Vec<(String, Option<usize>)>,
    /// Changes with what has to be moved, so that ticks outlast a new figure but not new orders.
    orders_id: u64,
    /// Whether another pass follows the orders, and whether they end one.
    goes_on: bool,
    ends_pass: bool,
    only_feeds_hold: bool,
    notes: Vec<String>,
    rows: Vec<(String, Vec<Card>)>,
    pieces: Vec<Routed>,
    /// Each with whether it is well, and what it has worked around.
    nodes: Vec<(&'static str, bool, Vec<String>)>,
    themes: Vec<&'a str>,
}

pub async fn show(State(site): Shared) -> Reply {
    let (frame, catalog) = (site.frame("now").await, &site.knowledge.catalog);
    let (snapshot, status) = (&frame.snapshot, &frame.snapshot.status);
    let (is_idle, orders) = (matches!(status.phase, Phase::NoTub | Phase::Finished), status.orders.as_ref());
    let sheets = (status.packed.len() + 1..).take(orders.map_or(0, |orders| orders.pack.len())).map(Some);
    let steps = orders.map(|orders| words::steps(orders, status.phase)).unwrap_or_default();
    let top_themes = catalog.themes().iter().filter(|theme| is_idle && theme.parent.is_none());
    let health = |(&node, state): (_, &NodeState)| {
        let problems =
            state.health.problems.iter().filter_map(|(name, times)| Some(format!("{times} × {}", problem(name)?)));
        (node_name(node), state.online && state.health.fault.is_none(), problems.collect())
    };
    let card = |place: &PlaceStatus| Card::new(catalog, place, snapshot);
    render(&Page {
        frame: &frame,
        status,
        is_idle,
        much_unseen: words::much_unseen(status),
        in_pass: status.fed_this_pass + if status.phase == Phase::AwaitingOperator { 0 } else { status.to_come },
        orders_id: orders.map_or(0, |orders| fingerprint(status, orders)),
        steps: steps.into_iter().zip(sheets.chain(std::iter::repeat(None))).collect(),
        goes_on: orders.is_some_and(|orders| !orders.feed.is_empty()),
        ends_pass: status.phase == Phase::AwaitingOperator,
        only_feeds_hold: orders
            .zip(snapshot.layout.as_ref())
            .is_some_and(|(orders, layout)| orders.pack.is_empty() && orders.feed == [Place::Bucket(layout.safe)]),
        notes: words::doubts(status).into_iter().chain(status.searches.iter().map(words::search)).collect(),
        rows: rows(status, snapshot.layout.as_ref())
            .into_iter()
            .map(|(name, places)| (name, places.iter().map(card).collect()))
            .collect(),
        pieces: snapshot.pieces.iter().filter(|_| !is_idle).map(|reason| Routed::new(catalog, reason)).collect(),
        nodes: frame.nodes.iter().map(health).collect(),
        themes: std::collections::BTreeSet::from_iter(top_themes.map(|theme| &theme.name[..])).into_iter().collect(),
    })
}

fn fingerprint(status: &TubStatus, orders: &Orders) -> u64 {
    let packed = Vec::from_iter(orders.pack.iter().map(|pack| (&pack.set.set, &pack.from)));
    let Orders { singles, bulk, shelve, feed, .. } = orders;
    let moves = format!("{:?}", (status.number, status.pass, status.feeds, packed, singles, bulk, shelve, feed));
    BuildHasherDefault::<DefaultHasher>::default().hash_one(moves)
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
fn problem(name: &str) -> Option<&str> {
    let Some(problem) = Problem::named(name) else { return Some(name) };
    Some(match problem {
        // Each node counts these in its own way, and the tub's note has the one true count.
        Problem::PieceInDoubt | Problem::UnseenPiece => return None,
        Problem::UnknownPart => "a part that the catalogue lacks. A newer catalogue may have it",
        Problem::NotOnePart => "not one part. Take minifigures and assemblies apart",
        Problem::ClassifierFailed => "the classifier did not answer. Check it, and the network",
        Problem::SourceFailed | Problem::BadFrame => "the camera gave no picture. Check its cable",
        Problem::MalformedLine => "the classifier wrote a line that cannot be read. The log shows which",
        Problem::GarbledFrame => "noise on the board's cable. Keep it away from the motors",
        Problem::NoRoute => "no bucket was chosen in time, so the piece went to the hold. Check the classifier's speed",
        Problem::DropNotSensed => "a piece was not seen to fall. Check the drop sensor",
        Problem::PieceOutsidePass => "a piece came while no pass was running. Raise feeder_lag_ms in the settings",
        Problem::DoubledPiece | Problem::ChuteTooSlow => "pieces came too close together. Slow the feeder",
        Problem::ChuteFault => "the chute broke off a move. Check that it runs freely",
        Problem::MalformedMessage | Problem::RefusedNode | Problem::BadRoute => {
            "a message made no sense. Check that all nodes are of one version"
        }
    })
}
