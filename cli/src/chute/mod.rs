//! `setsort chute`

mod calibrate;
mod emulate;
mod ports;
mod trial;

use anyhow::{Result, anyhow, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use setsort_actuator::{Console, board::Job, settings::Section};
use setsort_proto::{
    Bucket, Pose,
    node::{RigArgs, Settings, log, process},
};
use setsort_sim::BoardKind;

use crate::text;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List the serial ports, and say which look like boards
    Ports,
    /// Find the home switch
    Home(RigArgs),
    /// Home, then move the chute to a bucket
    Goto {
        /// Numbered from 0
        #[arg(required_unless_present = "position")]
        bucket: Option<u16>,
        /// In place of a bucket: millimetres or degrees from home
        #[arg(long, conflicts_with = "bucket", value_parser = text::number)]
        position: Option<f32>,
        /// With a position: the layer, from 0 at the top
        #[arg(long, default_value_t = 0, requires = "position")]
        layer: u8,
        #[command(flatten)]
        rig: RigArgs,
    },
    /// Visit every bucket, work the gate and the feeder, and compare the times with the settings
    Test(RigArgs),
    /// Steer the chute to each bucket, and write the positions into the settings
    Calibrate(calibrate::Args),
    /// Stand in for a board, to try these commands with no hardware
    Emulate(emulate::Args),
}

pub fn board_kinds() -> impl TypedValueParser<Value = BoardKind> {
    let named = |name: String| BoardKind::ALL.into_iter().find(|board| board.name() == name).expect("it was listed");
    PossibleValuesParser::new(BoardKind::ALL.map(BoardKind::name)).map(named)
}

impl Command {
    pub fn run(self) -> Result<()> {
        log::start("warn")?;
        match self {
            Self::Ports => ports::list(),
            Self::Home(rig) => {
                let (settings, section) = load(&rig)?;
                with_console(&settings, &section, async |_| Ok(text::print("The chute is at home.")?))
            }
            Self::Goto { bucket, position, layer, rig } => {
                let (settings, section) = load(&rig)?;
                let pose = match bucket {
                    Some(bucket) => pose_of(&section, bucket)?,
                    None => checked(&section, Pose { position: position.unwrap_or_default(), layer })?,
                };
                with_console(&settings, &section, async |console| {
                    console.carry_out(Job::Move(pose)).await?;
                    let unit = console.hardware.mechanics.shape.unit();
                    Ok(text::print(format!(
                        "The chute is {} {unit} from home, set for layer {}.",
                        pose.position, pose.layer
                    ))?)
                })
            }
            Self::Test(rig) => {
                let (settings, section) = load(&rig)?;
                let rig = section.rig()?;
                with_console(&settings, &section, async |console| trial::run(console, &rig).await)
            }
            Self::Calibrate(args) => calibrate::run(&args),
            Self::Emulate(args) => emulate::run(&args),
        }
    }
}

fn load(rig: &RigArgs) -> Result<(Settings, Section)> {
    let settings = rig.load()?;
    Section::load(&settings).map(|section| (settings, section))
}

fn pose_of(section: &Section, bucket: u16) -> Result<Pose> {
    let rig = section.rig()?;
    ensure!(bucket < rig.layout.buckets, "the rig's buckets are 0 to {}", rig.layout.buckets - 1);
    Ok(rig.travel.pose_for(Bucket(bucket), Pose::default()))
}

fn checked(section: &Section, pose: Pose) -> Result<Pose> {
    let hardware = section.hardware()?;
    let (reach, unit) = (hardware.mechanics.reach, hardware.mechanics.shape.unit());
    ensure!((0.0..=reach).contains(&pose.position), "the chute's `reach` is 0 to {reach} {unit}");
    hardware.board.check_layers(pose.layer)?;
    Ok(pose)
}

/// Homes first. However the work ends, Ctrl-C included, the motors are left safe.
fn with_console(
    settings: &Settings,
    section: &Section,
    work: impl AsyncFnOnce(&mut Console) -> Result<()>,
) -> Result<()> {
    process::block_on(async {
        let interrupted = process::stop_signal()?;
        let mut console = Console::open(settings, section).await?;
        let homed_work = async {
            eprintln!("Homing...");
            console.carry_out(Job::Home).await?;
            work(&mut console).await
        };
        let outcome = tokio::select! {
            outcome = homed_work => outcome,
            () = interrupted => Err(anyhow!("interrupted")),
        };
        let closed = console.close().await;
        outcome.and(closed)
    })
}
