//! The `[actuator]` section of `setsort.toml`.

mod chute;

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
pub use chute::{ChuteSection, Positions, Shape};
use serde::Deserialize;
use setsort_proto::{Bucket, Layout, Travel, motion::Profile, node::Settings};

use crate::board::{BoardKind, BoardSettings, grbl, native, sorter_v2};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Section {
    pub board: BoardKind,
    /// There is no default: the actuator must not write to a device that happens to be plugged in.
    pub port: Option<String>,
    pub baud: Option<u32>,
    pub safe_bucket: u16,
    /// In pieces.
    pub bucket_capacity: Option<u32>,
    pub feeder_lag_ms: u16,
    /// So many pieces in a row that the drop sensor misses are a jam.
    pub jam_after: u8,
    pub chute: ChuteSection,
    pub gate: Option<Gate>,
    pub belt: Option<Belt>,
    pub native: native::Settings,
    pub sorter_v2: sorter_v2::Settings,
    pub grbl: grbl::Settings,
}

impl Default for Section {
    fn default() -> Self {
        Self {
            board: BoardKind::Native,
            port: None,
            baud: None,
            safe_bucket: 0,
            bucket_capacity: None,
            feeder_lag_ms: 1000,
            jam_after: 2,
            chute: ChuteSection::default(),
            gate: None,
            belt: None,
            native: native::Settings::default(),
            sorter_v2: sorter_v2::Settings::default(),
            grbl: grbl::Settings::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    pub open_ms: u16,
    /// How long a piece takes from the camera to the gate.
    pub after_camera_ms: u16,
    pub route_timeout_ms: u16,
}

impl Default for Gate {
    fn default() -> Self {
        Self { open_ms: 300, after_camera_ms: 0, route_timeout_ms: 3000 }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Belt {
    /// From the camera to the end of the belt, in millimetres.
    pub length: f32,
    /// In millimetres a second, for pieces whose speed the camera does not give.
    pub speed: f32,
    /// How much sooner or later than reckoned a piece may arrive.
    #[serde(default = "Belt::usual_margin")]
    pub margin_ms: u16,
}

impl Belt {
    fn usual_margin() -> u16 {
        150
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Feed {
    Gate(Gate),
    Belt(Belt),
}

/// All that it takes to drive the board, which is less than it takes to sort: no bucket need be known yet.
#[derive(Clone, Debug)]
pub struct Hardware {
    pub board: BoardSettings,
    pub mechanics: Mechanics,
}

/// Lengths are in the chute's unit.
#[derive(Clone, Copy, Debug)]
pub struct Mechanics {
    pub shape: Shape,
    pub profile: Profile,
    /// The farthest from home that the chute may go.
    pub reach: f32,
    pub door_time: Duration,
    pub settle_time: Duration,
    /// From leaving the gate or belt until the chute may move again.
    pub fall_time: Duration,
    pub gate_time: Duration,
}

/// A section that has passed every check.
#[derive(Clone, Debug)]
pub struct Rig {
    pub hardware: Hardware,
    pub feed: Feed,
    pub layout: Layout,
    pub travel: Travel,
    pub jam_after: u8,
}

pub(crate) fn millis(count: u16) -> Duration {
    Duration::from_millis(count.into())
}

const BAD_SETTING: &str = "bad setting in [actuator]";
const LONGEST_BELT_SECONDS: f32 = 600.0;

impl Rig {
    /// How long after the feeder has stopped the last piece has fallen and the chute has parked.
    pub fn clears_within(&self) -> Duration {
        let margin = if let Feed::Belt(belt) = self.feed { millis(belt.margin_ms) } else { Duration::ZERO };
        let Layout { feeder_lag_millis, transit_millis, .. } = self.layout;
        Duration::from_millis(u64::from(feeder_lag_millis) + u64::from(transit_millis))
            + margin
            + self.hardware.board.lag()
    }
}

impl Section {
    pub fn load(settings: &Settings) -> Result<Self> {
        settings.section("actuator")
    }

    pub fn port(&self) -> Result<(&str, u32)> {
        let path = self.port.as_deref().context("set `port` in [actuator]; `setsort chute ports` lists the choices")?;
        ensure!(self.baud != Some(0), "{BAD_SETTING}: `baud` must not be 0");
        Ok((path, self.baud.unwrap_or(self.board.baud())))
    }

    pub fn hardware(&self) -> Result<Hardware> {
        let board = match self.board {
            BoardKind::Native => BoardSettings::Native(self.native.clone()),
            BoardKind::SorterV2 => BoardSettings::SorterV2(self.sorter_v2.clone()),
            BoardKind::Grbl => BoardSettings::Grbl(self.grbl.clone()),
        };
        let mechanics = self.chute().mechanics(millis(self.gate.unwrap_or_default().open_ms)).context(BAD_SETTING)?;
        board.check(&mechanics).context(BAD_SETTING)?;
        Ok(Hardware { board, mechanics })
    }

    /// With what the board's own machine implies filled in.
    pub fn chute(&self) -> ChuteSection {
        match self.board {
            BoardKind::SorterV2 => self.sorter_v2.complete(self.chute.clone()),
            BoardKind::Native | BoardKind::Grbl => self.chute.clone(),
        }
    }

    pub fn rig(&self) -> Result<Rig> {
        self.rig_on(self.hardware()?).context(BAD_SETTING)
    }

    fn rig_on(&self, hardware: Hardware) -> Result<Rig> {
        let (feed, travel) = (self.feed(&hardware)?, self.chute().travel(&hardware.mechanics)?);
        hardware.board.check_layers(travel.stops.iter().map(|stop| stop.layer).max().unwrap_or_default())?;
        ensure!(self.jam_after > 0, "`jam_after` must be at least 1");
        let Mechanics { profile, reach, door_time, gate_time, fall_time, .. } = hardware.mechanics;
        let waiting = match feed {
            Feed::Gate(gate) => (millis(gate.route_timeout_ms) + gate_time).as_secs_f32(),
            Feed::Belt(belt) => belt.length / belt.speed,
        };
        let transit = waiting + 2.0 * profile.over(reach).seconds + (door_time + fall_time).as_secs_f32();
        let layout = Layout {
            buckets: travel.stops.len().try_into().unwrap_or(u16::MAX),
            safe: Bucket(self.safe_bucket),
            capacity: self.bucket_capacity,
            feeder_lag_millis: self.feeder_lag_ms.into(),
            transit_millis: (1000.0 * transit) as u32,
            travel: Some(travel.clone()),
        };
        layout.check()?;
        Ok(Rig { hardware, feed, layout, travel, jam_after: self.jam_after })
    }

    fn feed(&self, hardware: &Hardware) -> Result<Feed> {
        match (self.gate, self.belt) {
            (Some(_), Some(_)) => bail!("a rig has [actuator.gate] or [actuator.belt], not both"),
            (None, Some(belt)) => {
                let seconds = belt.length / belt.speed;
                ensure!(
                    belt.speed > 0.0
                        && seconds > millis(belt.margin_ms).as_secs_f32()
                        && seconds <= LONGEST_BELT_SECONDS,
                    "the belt's `length` over its `speed` must be more than `margin_ms`, and at most {LONGEST_BELT_SECONDS} s"
                );
                Ok(Feed::Belt(belt))
            }
            (gate, None) => {
                let gate = gate.unwrap_or_default();
                ensure!(hardware.board.has_gate(), "name the board's `gate`, or describe the belt in [actuator.belt]");
                ensure!(
                    gate.route_timeout_ms > gate.after_camera_ms,
                    "`route_timeout_ms` must exceed `after_camera_ms`"
                );
                Ok(Feed::Gate(gate))
            }
        }
    }
}
