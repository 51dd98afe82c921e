//! The board and the camera. Neither is opened: a board may restart when its port is.

use std::{
    os::unix::fs::{FileTypeExt, MetadataExt},
    path::Path,
};

use nix::unistd::{AccessFlags, Gid, Group, access};
use setsort_proto::{IdSpace, node::Settings};
use setsort_vision_bridge::settings::Source;

use super::Report;

pub fn board(settings: &Settings, is_working: bool, report: &mut Report) {
    if !settings.has("actuator") && is_working {
        return;
    }
    let Some(section) = report.setting("board", setsort_actuator::settings::Section::load(settings)) else { return };
    let Some(((port, _), rig)) = report.setting("board", section.port().and_then(|port| Ok((port, section.rig()?))))
    else {
        return;
    };
    match device_trouble(
        Path::new(port),
        "plug it in with a cable that carries data; `setsort chute ports` lists the ports",
    )
    .filter(|_| !is_working)
    {
        Some((found, fix)) => report.problem("board", found, fix),
        None => report.ok("board", format!("{port}, with {} buckets", rig.layout.buckets)),
    }
}

/// Returns whether its readings are in BrickLink's ids.
pub fn camera(settings: &Settings, is_working: bool, report: &mut Report) -> bool {
    let Some(section) = report.setting("camera", setsort_vision_bridge::settings::Section::load(settings)) else {
        return false;
    };
    let (classifier, source) = (&section.classifier, section.source);
    let takes_pictures = !matches!(source, Source::Stdin | Source::Command | Source::Mqtt);
    let program = match source {
        Source::Rpicam => Some(("rpicam-vid", "`sudo apt install rpicam-apps`")),
        Source::Usb | Source::Video => Some(("ffmpeg", "`sudo apt install ffmpeg`")),
        _ => section.command.first().map(|program| (&program[..], "install it, or correct `command` in [vision]")),
    };
    let programs = program.into_iter().chain(
        classifier
            .command
            .first()
            .map(|program| (&program[..], "install it, or correct `classifier.command` in [vision]")),
    );
    let lacking = programs.filter(|(program, _)| !can_run(program, &classifier.folder));
    let mut troubles =
        Vec::from_iter(lacking.map(|(program, fix)| (format!("the program {program} cannot be run"), fix.to_owned())));
    troubles.extend(match (source, section.path.as_deref()) {
        (Source::Usb, path) => {
            device_trouble(path.unwrap_or(Path::new("/dev/video0")), "plug it in, or set `path` in [vision]")
        }
        (Source::Rpicam, _) => device_trouble(
            Path::new("/dev/media0"),
            "check the camera's ribbon; `rpicam-hello --list-cameras` must list it",
        ),
        (_, path) => path
            .filter(|path| !path.exists())
            .map(|path| (format!("there is no {}", path.display()), "correct `path` in [vision]".to_owned())),
    });
    if takes_pictures && classifier.url.is_none() && classifier.command.is_empty() {
        troubles.push((
            "no classifier is set".to_owned(),
            "give `classifier.url` or `classifier.command` in [vision]".to_owned(),
        ));
    }
    if is_working || troubles.is_empty() {
        report.ok("camera", if is_working { "the vision bridge sees" } else { "what its source needs is there" });
    } else {
        troubles.into_iter().for_each(|(found, fix)| report.problem("camera", found, fix));
    }
    (if takes_pictures { classifier.ids } else { section.ids }) == IdSpace::BrickLink
}

fn can_run(program: &str, folder: &Path) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = if program.contains('/') { vec![folder.to_owned()] } else { std::env::split_paths(&path).collect() };
    folders.iter().any(|folder| access(&folder.join(program), AccessFlags::X_OK).is_ok())
}

/// What is wrong with it, and the fix.
fn device_trouble(device: &Path, if_absent: &str) -> Option<(String, String)> {
    let Some(about) = device.metadata().ok().filter(|about| about.file_type().is_char_device()) else {
        return Some((format!("there is no device {}", device.display()), if_absent.to_owned()));
    };
    access(device, AccessFlags::R_OK | AccessFlags::W_OK).err()?;
    let group = Group::from_gid(Gid::from_raw(about.gid())).ok().flatten().map(|group| group.name);
    let fix = match group.filter(|_| about.gid() != 0 && about.mode() & 0o060 == 0o060) {
        Some(group) => format!("`sudo usermod -aG {group} $USER`, and log in again"),
        None => "give it to a group of yours, such as dialout or video, with a udev rule".to_owned(),
    };
    Some((format!("you may not use {}", device.display()), fix))
}
