//! The tub's status as JSON.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use setsort_controller::pipe::{orders_json, place_json, to_json};
use setsort_proto::{Node, PlaceStatus, Purpose, TubStatus, node::NodeState};

pub fn status_json(status: &TubStatus, nodes: &BTreeMap<Node, NodeState>) -> Value {
    let place = |PlaceStatus { place, pieces, purpose }: &PlaceStatus| match purpose {
        Purpose::Set(set) => {
            json!({ "place": place_json(place), "pieces": pieces, "purpose": "set", "set": to_json(set) })
        }
        Purpose::Leftovers { rule, progress } => {
            json!({ "place": place_json(place), "pieces": pieces, "purpose": "leftovers", "rule": rule, "progress": progress })
        }
        _ => json!({ "place": place_json(place), "pieces": pieces, "purpose": purpose }),
    };
    let mut fields = to_json(status);
    fields["places"] = status.places.iter().map(place).collect();
    fields["doubtful_places"] = status.doubtful_places.iter().map(place_json).collect();
    fields["orders"] = status.orders.as_ref().map(orders_json).into();
    fields["nodes"] = nodes.iter().map(|(node, state)| (node.to_string(), json!(state))).collect();
    fields
}
