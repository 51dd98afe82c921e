//! What Home Assistant and the like are told: the status with its time, whether the controller is there, and discovery.

use std::time::SystemTime;

use anyhow::Result;
use serde_json::{Value, json};
use setsort_proto::{
    Message, RigName, Summary, Topic,
    node::{Settings, Will},
};

use crate::{controller::gone_status, settings};

/// Three missed repeats of the status.
const EXPIRES_AFTER_SECONDS: u32 = 30;
/// Each with its platform, its field in the status, and its name.
const ENTITIES: [(&str, &str, &str); 9] = [
    ("binary_sensor", "needs_operator", "Needs the operator"),
    ("binary_sensor", "paused", "Paused"),
    ("sensor", "phase", "Phase"),
    ("sensor", "fault", "Fault"),
    ("sensor", "pass", "Pass"),
    ("sensor", "feeds", "Pieces fed"),
    ("sensor", "in_doubt", "Pieces in doubt"),
    ("sensor", "sets_packed", "Sets packed"),
    ("sensor", "gain", "Gain"),
];

pub fn stamped(mut status: Value) -> Message {
    status["time"] = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().into();
    Message::Summary(Summary(status.to_string()))
}

/// Says that the controller is there, for as long as the result is held.
pub fn announce(settings: &Settings) -> Result<[Will; 2]> {
    let [status, availability] = [Topic::Summary, Topic::Availability].map(|topic| topic.path(&settings.rig));
    let mut retained = vec![(availability.clone(), "online".to_owned())];
    if let Some(prefix) = settings::discovery_prefix(settings)? {
        retained.extend(discovery(&prefix, &settings.rig));
    }
    Ok([
        Will::leave(&settings.broker, &availability, "offline", retained)?,
        Will::leave(&settings.broker, &status, &gone_status().to_string(), Vec::new())?,
    ])
}

/// A topic and a payload for each entity.
fn discovery(prefix: &str, rig: &RigName) -> [(String, String); ENTITIES.len()] {
    // Home Assistant takes only ASCII in an id.
    let plain = |letter: char| if letter.is_ascii() { letter.to_string() } else { format!("u{:x}", u32::from(letter)) };
    let device = format!("setsort-{}", String::from_iter(rig.to_string().chars().map(plain)));
    ENTITIES.map(|(platform, field, name)| {
        let value_template = match (platform, field) {
            ("binary_sensor", _) => format!("{{{{ 'ON' if value_json.{field} else 'OFF' }}}}"),
            // A state may have at most 255 characters.
            (_, "fault") => "{{ (value_json.fault or 'none')[:255] }}".to_owned(),
            _ => format!("{{{{ value_json.{field} }}}}"),
        };
        let config = json!({
            "name": name,
            "unique_id": format!("{device}-{field}"),
            "state_topic": Topic::Summary.path(rig),
            "availability_topic": Topic::Availability.path(rig),
            "value_template": value_template,
            "expire_after": EXPIRES_AFTER_SECONDS,
            "device": { "identifiers": [device], "name": format!("setsort {rig}"), "sw_version": env!("CARGO_PKG_VERSION") },
        });
        (format!("{prefix}/{platform}/{device}/{field}/config"), config.to_string())
    })
}
