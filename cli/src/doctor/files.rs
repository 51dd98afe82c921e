//! The catalogue, the prices, the disk, and what the nodes keep on it.

use nix::{
    sys::statvfs::statvfs,
    unistd::{AccessFlags, access},
};
use setsort_controller::{
    ledger,
    settings::{self, CatalogArgs},
};
use setsort_proto::{
    Classified, Node,
    node::{
        Settings,
        stash::{Loss, Stash},
        system,
    },
};

use super::Report;

/// New sets come out every month.
const OLD_FROM_DAYS: u64 = 90;
/// In megabytes. The recordings alone may take 500.
const ROOM: (u64, u64) = (100, 1000);

pub fn catalog(settings: &Settings, speaks_bricklink: bool, is_working: bool, report: &mut Report) {
    let Some(files) = report
        .setting("controller", settings::page_address(settings).and(CatalogArgs::default().or_settings(settings)))
    else {
        return;
    };
    let Some(stored) = &files.catalog else {
        return if !is_working {
            report.problem("catalogue", "none has been imported", "`setsort catalog fetch`")
        };
    };
    if let Err(error) = files.open_catalog(settings) {
        return report.problem("catalogue", format!("{error:#}"), "`setsort catalog fetch --force`");
    }
    let Some(knowledge) = report.setting("controller", files.load(settings)) else { return };
    if let Ok(rig) = setsort_actuator::settings::Section::load(settings).and_then(|section| section.rig()) {
        report.setting("leftovers", knowledge.check_rules(&rig.layout).map_err(Into::into));
    }
    let (catalog, age) = (
        &knowledge.catalog,
        stored.metadata().and_then(|about| about.modified()).ok().and_then(|at| at.elapsed().ok()),
    );
    let (days, newest) = (
        age.unwrap_or_default().as_secs() / 86_400,
        catalog.sets().iter().map(|set| set.year).max().unwrap_or_default(),
    );
    let this_year = 1970 + std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / 31_556_952;
    let found = format!(
        "{} sets up to {newest}, imported {} ago",
        catalog.first_versions().count(),
        crate::text::count(days, "day")
    );
    if catalog.needs_new_import() || days >= OLD_FROM_DAYS || u64::from(newest) + 1 < this_year {
        report.warning("catalogue", found, "`setsort catalog fetch`, and restart the controller");
    } else {
        report.ok("catalogue", found);
    }
    if speaks_bricklink && !catalog.bricklink().knows_colors() {
        let fix = "download BrickLink's codes.txt and colors.txt, and run `setsort catalog import` on them";
        report.warning("catalogue", "the classifier answers in BrickLink's ids, and none has been imported", fix);
    }
    if files.prices.is_none() && !settings.has("bricklink") {
        report.warning(
            "prices",
            "every set's price is an estimate",
            "name a table with `prices` in [controller], or give keys under [bricklink]",
        );
    }
}

pub fn disk(settings: &Settings, report: &mut Report) {
    // A mistake in that section has been reported.
    let Ok(ledger) = settings::ledger_path(settings).and_then(|path| Ok(std::path::absolute(path)?)) else { return };
    let Some(folder) = ledger.ancestors().find(|folder| folder.is_dir()) else { return };
    let free = statvfs(folder).map_or(0, |disk| disk.blocks_available() * disk.fragment_size() / 1_000_000);
    let found = format!("{free} MB free in {}", folder.display());
    let fix = "free some, lower `recordings_mb` in [controller], or move `data_dir` to a larger disk";
    match free {
        _ if access(folder, AccessFlags::W_OK).is_err() => report.problem(
            "disk",
            format!("you may not write in {}", folder.display()),
            "join the group that owns it, or set `data_dir`",
        ),
        _ if free < ROOM.0 => report.problem("disk", found, fix),
        _ if free < ROOM.1 => report.warning("disk", found, fix),
        _ => report.ok("disk", found),
    }
}

pub fn ledger(settings: &Settings, report: &mut Report) {
    let Some(path) = settings::ledger_path(settings).ok().filter(|path| path.exists()) else { return };
    match ledger::check(&path) {
        Ok(tubs) => report.ok("ledger", format!("{} in {}", crate::text::count(tubs, "tub"), path.display())),
        Err(error) => report.problem(
            "ledger",
            format!("{error:#}"),
            "stop the controller, and put a copy from `setsort backup` in its place, with no -wal file beside it",
        ),
    }
}

pub fn memories(settings: &Settings, report: &mut Report) {
    let of_actuator =
        setsort_actuator::memory_path(settings).and_then(|path| Stash::inspect::<setsort_actuator::Memory>(&path));
    let of_bridge =
        setsort_vision_bridge::memory_path(settings).and_then(|path| Stash::inspect::<Vec<Classified>>(&path));
    for (node, loss) in [(Node::Actuator, of_actuator.map(|it| it.1)), (Node::VisionBridge, of_bridge.map(|it| it.1))] {
        let start =
            if node == Node::Actuator { "start it, check the rig, and run `setsort resume`" } else { "start it" };
        match loss {
            Ok(None) => {}
            Ok(Some(loss @ Loss::Damaged)) => report.problem(node, loss, format!("it writes a new one; {start}")),
            Ok(Some(Loss::OutOfDate)) => report.problem(node, "its state file is out of date", "make room on its disk"),
            Err(error) => report.problem(node, format!("{error:#}"), "check the file's permissions, and the disk"),
        }
    }
}

/// This user can reach places that the services' sandbox hides.
pub fn sandbox(settings: &Settings, report: &mut Report) {
    let Ok(files) = CatalogArgs::default().or_settings(settings) else { return };
    let program = setsort_vision_bridge::settings::Section::load(settings)
        .map(|vision| [vision.command, vision.classifier.command].concat());
    let read = [files.prices, files.part_prices, files.popularity].into_iter().flatten();
    let read = read.chain(program.unwrap_or_default().into_iter().map(Into::into));
    for path in read.filter(|path| ["/home", "/root", "/tmp"].iter().any(|hidden| path.starts_with(hidden))) {
        report.warning("services", format!("they cannot see {}", path.display()), "move it to /etc/setsort");
    }
    let written = [settings.rig_dir(), settings::ledger_path(settings).map(|ledger| ledger.with_file_name(""))];
    if let Some(folder) = written.into_iter().flatten().find(|folder| !folder.starts_with(system::DATA_DIR)) {
        let fix = format!(
            "unless you have already, add ReadWritePaths={} to each with `sudo systemctl edit`",
            folder.display()
        );
        report.warning("services", format!("they may write only in {}", system::DATA_DIR), fix);
    }
}
