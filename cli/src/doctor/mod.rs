//! `setsort doctor`

mod devices;
mod files;
mod network;

use anyhow::{Result, ensure};
use serde::Serialize;
use setsort_proto::{
    Node,
    node::{RigArgs, Roster, Settings, process, system},
};

use crate::text;

/// Check the settings, the broker, the nodes, the board, the camera, the catalogue, the ledger and the disk
///
/// It moves nothing and writes to no port, so it is safe while the rig runs.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rig: RigArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Grade {
    Ok,
    Warning,
    Problem,
}

#[derive(Debug, Serialize)]
struct Finding {
    check: String,
    grade: Grade,
    found: String,
    fix: Option<String>,
}

#[derive(Default)]
struct Report(Vec<Finding>);

impl Report {
    fn add(&mut self, grade: Grade, check: impl ToString, found: impl ToString, fix: Option<String>) {
        self.0.push(Finding { check: check.to_string(), grade, found: found.to_string(), fix });
    }

    fn ok(&mut self, check: impl ToString, found: impl ToString) {
        self.add(Grade::Ok, check, found, None);
    }

    fn warning(&mut self, check: impl ToString, found: impl ToString, fix: impl ToString) {
        self.add(Grade::Warning, check, found, Some(fix.to_string()));
    }

    fn problem(&mut self, check: impl ToString, found: impl ToString, fix: impl ToString) {
        self.add(Grade::Problem, check, found, Some(fix.to_string()));
    }

    /// An error in the settings becomes a problem.
    fn setting<T>(&mut self, check: &str, outcome: Result<T>) -> Option<T> {
        outcome.inspect_err(|error| self.problem(check, format!("{error:#}"), "correct that in the settings")).ok()
    }
}

pub fn run(args: &Args) -> Result<()> {
    let mut report = Report::default();
    if let Some(settings) = report.setting("settings", args.rig.load()) {
        examine(&settings, &mut report)?;
    }
    let lines = report.0.iter().map(|Finding { check, grade, found, fix }| {
        let (grade, fix) =
            (["ok", "warning", "PROBLEM"][*grade as usize], fix.as_ref().map(|fix| format!("\n{:24}Fix: {fix}", "")));
        format!("{grade:9}{check:15}{found}{}", fix.unwrap_or_default())
    });
    if args.json { text::print_json(&report.0) } else { text::print(Vec::from_iter(lines).join("\n")) }?;
    let problems = report.0.iter().filter(|finding| finding.grade == Grade::Problem).count();
    ensure!(problems == 0, "{} found", text::count(problems, "problem"));
    Ok(())
}

fn examine(settings: &Settings, report: &mut Report) -> Result<()> {
    match settings.file() {
        file if file.exists() => report.ok("settings", format!("{}, for rig \"{}\"", file.display(), settings.rig)),
        _ if system::is_shut_out() => report.problem("settings", "the rig's own cannot be read", system::JOIN_GROUP),
        _ => report.problem(
            "settings",
            "there is no setsort.toml",
            "`setsort init --board BOARD --camera CAMERA` writes one; `setsort init --help` lists the choices",
        ),
    }
    let nodes: Roster = process::block_on(async { Ok(network::examine(settings, report).await) })?;
    // One that works on another computer needs nothing on this one.
    let is_working = |node| nodes.0[&node].online && nodes.0[&node].health.fault.is_none();
    devices::board(settings, is_working(Node::Actuator), report);
    let speaks_bricklink = devices::camera(settings, is_working(Node::VisionBridge), report);
    files::catalog(settings, speaks_bricklink, is_working(Node::Controller), report);
    files::disk(settings, report);
    files::ledger(settings, report);
    files::memories(settings, report);
    if settings.file() == system::SETTINGS {
        files::sandbox(settings, report);
    }
    Ok(())
}
