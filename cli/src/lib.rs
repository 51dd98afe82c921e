//! The `setsort` command.

mod analysis;
mod bench;
pub mod broker;
mod catalog;
mod chute;
mod demo;
mod doctor;
mod init;
mod page;
mod picture;
mod processes;
mod recording;
mod sample;
mod selling;
mod settings_file;
mod status;
mod stop;
mod text;
mod tub;
mod up;
mod vision;

use std::{
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use setsort_controller::{
    ledger,
    settings::{self, CatalogArgs},
};
use setsort_proto::node::{RigArgs, log};

/// Sorts bulk LEGO into sets: works out which sets a tub holds while its pieces go by,
/// and sends each piece to the bucket where it is worth most.
#[derive(Debug, Parser)]
#[command(name = "setsort", version, after_help = "To see it work with no hardware: setsort demo")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Demo(demo::Args),
    Init(init::Args),
    Up(up::Args),
    Doctor(doctor::Args),
    /// Get and inspect the catalogue of sets
    #[command(subcommand)]
    Catalog(catalog::Command),
    /// Operate a running rig
    #[command(subcommand)]
    Tub(tub::Command),
    /// Show the link to the rig's page, and its QR code
    Page(RigArgs),
    Sheet(selling::SheetArgs),
    Export(selling::ExportArgs),
    History(selling::HistoryArgs),
    Identify(analysis::identify::Args),
    Sweeps(analysis::sweeps::Args),
    Study(analysis::study::Args),
    Status(status::Args),
    /// Emergency stop: halt the feeder and the chute until `setsort resume`
    Stop(RigArgs),
    /// Clear an emergency stop or a jam; the chute homes and the rig goes on
    Resume(RigArgs),
    /// Set up and try the chute, while the actuator is not running
    #[command(subcommand)]
    Chute(chute::Command),
    /// Try the camera and the classifier, and calibrate them
    #[command(subcommand)]
    Vision(vision::Command),
    /// Run the engine on standard input and output, for your own machine software
    ///
    /// One JSON object a line in, exactly one line back:
    ///
    ///   {"op":"start","buckets":24,"pieces":5200}                    {}
    ///   {"op":"piece","parts":[["3001",0.93]],"colors":[[4,0.98]]}   {"bucket":3}
    ///   {"op":"sets","top":10}                                       {"sets":[...]}
    ///   {"op":"end_pass"}                                            {"pack":[...],"feed":[...],...}
    #[command(verbatim_doc_comment)]
    Pipe {
        #[command(flatten)]
        rig: RigArgs,
        #[command(flatten)]
        catalog: CatalogArgs,
    },
    /// Copy the ledger safely, even while the controller runs
    Backup {
        /// The copy; it must not exist yet
        file: PathBuf,
        #[command(flatten)]
        rig: RigArgs,
    },
    Record(recording::record::Args),
    Tail(recording::tail::Args),
    Replay(recording::replay::Args),
    /// Measure the engine and the nodes on simulated tubs
    #[command(subcommand)]
    Bench(bench::Command),
    VisionBridge(setsort_vision_bridge::Args),
    Controller(setsort_controller::Args),
    Actuator(setsort_actuator::Args),
    /// Print a script that completes these commands in a shell
    Completions {
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    Broker {
        port: u16,
    },
}

impl Cli {
    pub fn run(self) -> Result<()> {
        match self.command {
            Command::Demo(args) => demo::run(args),
            Command::Init(args) => init::run(&args),
            Command::Up(args) => up::run(args),
            Command::Doctor(args) => doctor::run(&args),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "setsort", &mut script);
                Ok(io::stdout().write_all(&script)?)
            }
            Command::Catalog(command) => command.run(),
            Command::Bench(command) => command.run(),
            Command::Tub(command) => command.run(),
            Command::Identify(args) => analysis::identify::run(&args),
            Command::Sweeps(args) => analysis::sweeps::run(&args),
            Command::Study(args) => analysis::study::run(&args),
            Command::Status(args) => status::run(&args),
            Command::Backup { file, rig } => {
                let tubs = ledger::back_up(&settings::ledger_path(&rig.load()?)?, &file)?;
                Ok(text::print(format!("Copied {} to {}.", text::count(tubs, "tub"), file.display()))?)
            }
            Command::Record(args) => recording::record::run(&args),
            Command::Tail(args) => recording::tail::run(&args),
            Command::Replay(args) => recording::replay::run(&args),
            Command::Broker { port } => broker::run(port),
            Command::Stop(rig) => stop::stop(&rig),
            Command::Resume(rig) => stop::resume(&rig),
            Command::Page(rig) => {
                Ok(writeln!(io::stdout(), "{}", page::describe(&rig.load()?, page::SETTING_FOR_PHONES)?)?)
            }
            Command::Sheet(args) => selling::sheet(&args),
            Command::Export(args) => selling::export(&args),
            Command::History(args) => selling::history(&args),
            Command::Chute(command) => command.run(),
            Command::Vision(command) => command.run(),
            Command::Pipe { rig, catalog } => {
                let settings = rig.load()?;
                log::start(&settings.log)?;
                let knowledge = Arc::new(catalog.load(&settings)?);
                Ok(setsort_controller::pipe::serve(knowledge, io::stdin().lock(), io::stdout().lock())?)
            }
            Command::VisionBridge(args) => setsort_vision_bridge::run(args),
            Command::Controller(args) => setsort_controller::run(args),
            Command::Actuator(args) => setsort_actuator::run(args),
        }
    }
}
