#![allow(dead_code, reason = "each test file uses its own part")]

pub mod browser;
pub mod http;
pub mod shop;

use std::{
    path::Path,
    process::{Command, Output},
    time::{Duration, Instant},
};

/// The real executable, kept away from the user's settings and catalogue.
pub fn setsort(home: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_setsort"));
    command.env_clear().current_dir(home).env("HOME", home).env("TMPDIR", home);
    command
}

/// `.ci/run` names a Mosquitto here, to run the same tests against it.
pub fn outside_broker() -> Option<String> {
    std::env::var("TEST_BROKER").ok()
}

pub fn stdout(output: &Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout.clone()).unwrap()
}

pub fn failure(output: &Output) -> String {
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr.clone()).unwrap()
}

/// The limit is only there so that a failure ends.
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(90), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
