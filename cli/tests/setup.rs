//! `init`, `up`, `doctor`, and what systemd hears.

mod common;

use std::{
    fs,
    os::unix::{fs::PermissionsExt, net::UnixDatagram},
    process::{Command, Output},
    time::{Duration, SystemTime},
};

use common::{eventually, failure, free_port, setsort, shop::*, stdout};
use nix::sys::signal::Signal;
use serde_json::Value;
use setsort_sim::{Blueprint, BoardKind};

/// The checks that are not ok, each with what was found and the fix.
fn troubles(doctor: &Output) -> Vec<String> {
    let findings: Vec<Value> = serde_json::from_slice(&doctor.stdout).unwrap();
    assert_eq!(doctor.status.success(), findings.iter().all(|finding| finding["grade"] != "problem"));
    let words = |finding: &Value| ["check", "found", "fix"].map(|field| finding[field].as_str().unwrap()).join(": ");
    // These two depend on the computer.
    let is_own = |trouble: &String| !trouble.contains("MB free") && !trouble.contains("passes a message on");
    findings.iter().filter(|finding| finding["grade"] != "ok").map(words).filter(is_own).collect()
}

#[test]
fn init_writes_sound_settings_for_every_board_and_camera_and_doctor_says_what_is_lacking() {
    for (board, camera, lacking) in [
        ("native", "rpicam", "rpicam-apps"),
        ("sorter-v2", "usb", "apt install ffmpeg"),
        ("grbl", "command", "./classifier cannot be run"),
        ("native", "mqtt", "catalog fetch"),
        ("grbl", "stdin", "catalog fetch"),
    ] {
        let home = tempfile::tempdir().unwrap();
        let init = || {
            setsort(home.path())
                .args(["init", "--board", board, "--camera", camera, "--port", "no \"such\" port", "--phone"])
                .output()
                .unwrap()
        };
        stdout(&init());
        let file = home.path().join("setsort.toml");
        assert!(
            failure(&init()).contains("exists already")
                && fs::metadata(&file).unwrap().permissions().mode() & 0o077 == 0
        );
        assert!(fs::read_to_string(&file).unwrap().contains("shows.\npage = \"0.0.0.0:8420\""));

        let mut doctor = setsort(home.path());
        doctor
            .args(["doctor", "--json"])
            .env("SETSORT_BROKER__ADDRESS", format!("127.0.0.1:{}", free_port()))
            .env("PATH", "/nowhere");
        let found = troubles(&doctor.output().unwrap()).join("\n");
        for expected in ["broker: no connection", "there is no device no \"such\" port", lacking] {
            assert!(found.contains(expected) && !found.contains("correct that in the settings"), "{found}");
        }
    }
}

#[test]
fn up_runs_a_whole_rig_and_brings_back_a_node_that_dies() {
    let mut shop = Shop::furnish(Some(format!("127.0.0.1:{}", free_port())), Blueprint::instant(BoardKind::Native, 10));
    shop.spawn("up", &mut shop.command(&["up"]));
    shop.await_nodes();
    shop.start_slowly();
    assert!(failure(&shop.run(&["up"])).contains("already has a running"));

    let doctor = || troubles(&shop.run(&["doctor", "--json"]));
    assert!(
        doctor().iter().all(|trouble| trouble.starts_with("prices: ") || trouble.contains("up to 202")),
        "{:?}",
        doctor()
    );
    fs::File::open(shop.path("catalog.bin"))
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(200 * 86_400))
        .unwrap();
    stdout(&shop.run(&["stop"]));
    let found = doctor().join("\n");
    assert!(
        found.contains("200 days ago: `setsort catalog fetch`") && found.contains("actuator: emergency stop"),
        "{found}"
    );
    stdout(&shop.run(&["resume"]));

    let up = shop.processes["up"].id().to_string();
    stdout(&Command::new("pkill").args(["-KILL", "-P", &up, "-f", "setsort controller"]).output().unwrap());
    shop.await_pieces(20);
    shop.finish_pass(3);
    shop.end("up", Signal::SIGINT);
    assert!(failure(&shop.run(&["status"])).contains("no connection to the broker"));
}

#[test]
fn each_node_tells_systemd_that_it_is_ready_and_then_that_it_is_alive() {
    let mut shop = Shop::furnish(None, Blueprint::instant(BoardKind::Native, 10));
    for node in NODES {
        let (path, mut heard) = (shop.path(&format!("{node}.socket")), String::new());
        let socket = UnixDatagram::bind(&path).unwrap();
        socket.set_nonblocking(true).unwrap();
        shop.spawn(node, shop.command(&[node]).env("NOTIFY_SOCKET", &path).env("WATCHDOG_USEC", "400000"));
        eventually(node, || {
            let mut bytes = [0; 64];
            heard += socket.recv(&mut bytes).map_or("", |count| str::from_utf8(&bytes[..count]).unwrap());
            heard.starts_with("READY=1\nWATCHDOG=1\nWATCHDOG=1\n")
        });
    }
}

#[test]
fn bash_completes_a_command() {
    let home = tempfile::tempdir().unwrap();
    let script = stdout(&setsort(home.path()).args(["completions", "bash"]).output().unwrap());
    fs::write(
        home.path().join("script"),
        script + "COMP_WORDS=(setsort tub end) COMP_CWORD=2; _setsort setsort end tub; echo ${COMPREPLY[@]}",
    )
    .unwrap();
    assert_eq!(stdout(&Command::new("bash").arg(home.path().join("script")).output().unwrap()), "end-pass\n");
}
