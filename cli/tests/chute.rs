//! `setsort chute` on each board's emulator, over a pseudo-terminal, in real time.

mod common;

use std::{
    fs,
    io::{self, Write},
    path::Path,
    process::{Output, Stdio},
};

use common::{eventually, failure, setsort, stdout};
use setsort_proto::Bucket;
use setsort_sim::{Blueprint, BoardKind, PtyRig};
use tempfile::TempDir;

struct Desk {
    home: TempDir,
    rig: PtyRig,
}

impl Desk {
    fn new(blueprint: Blueprint, settings: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join("setsort.toml"), settings).unwrap();
        Self { rig: PtyRig::start(blueprint, None, &home.path().join("port"), io::sink()).unwrap(), home }
    }

    fn usual(blueprint: Blueprint) -> Self {
        Self::new(blueprint, &format!("[actuator]\nport = 'port'\n{blueprint}"))
    }

    fn chute(&self, arguments: &[&str], typed: &str) -> Output {
        let mut command = setsort(self.home.path());
        command.env("SETSORT_ACTUATOR__PORT", "port").arg("chute").args(arguments);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(typed.as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    }

    fn assert_is_safe(&self) {
        self.rig
            .with_rig(|rig| assert!(!rig.machine.motor_powered && !rig.machine.feeder_on && rig.machine.crashes == 0));
    }
}

fn on_each_board(test: fn(BoardKind)) {
    std::thread::scope(|scope| {
        BoardKind::ALL.map(|board| scope.spawn(move || test(board))).map(|thread| thread.join().unwrap())
    });
}

#[test]
fn each_example_moves_its_board() {
    on_each_board(|board| {
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../deploy/rigs/{}.toml", board.name()));
        let example = fs::read_to_string(example).unwrap().replace("17.7778", "20");
        let desk = Desk::new(Blueprint::usual(board, 16), &example);
        stdout(&desk.chute(&["goto", "2"], ""));
        let expected = [54.0, 34.125, 125.0][board as usize];
        let position = desk.rig.with_rig(|rig| rig.machine.position);
        assert!((position - expected).abs() < 0.1, "{board:?} is at {position}");
        desk.assert_is_safe();
    });
}

#[test]
fn the_test_visits_every_bucket_and_finds_the_drop_sensor() {
    on_each_board(|board| {
        let desk = Desk::usual(Blueprint { has_sensor: true, ..Blueprint::usual(board, 4) });
        desk.rig.put_at_gate();
        let said = stdout(&desk.chute(&["test"], ""));
        assert!(said.matches("Reached bucket").count() == 4 && said.contains("The drop sensor fired."), "{said}");
        assert_eq!(desk.rig.with_rig(|rig| rig.machine.bucket_below()), Some(Bucket(0)));
        desk.assert_is_safe();
    });
}

#[test]
fn calibration_writes_what_was_steered_to_and_keeps_the_comments() {
    let settings =
        "# Mine.\n[actuator] # the left rig\nboard = 'grbl'\n\n[actuator.grbl]\ngate = 'spindle' # a solenoid\n";
    let desk = Desk::new(Blueprint::instant(BoardKind::Grbl, 4), settings);
    let saved = || fs::read_to_string(desk.home.path().join("setsort.toml")).unwrap();
    assert!(failure(&desk.chute(&["calibrate"], "")).contains("--buckets"));
    assert!(stdout(&desk.chute(&["calibrate", "--buckets", "4"], "75\n\nq\n")).contains("Nothing was changed"));
    assert_eq!(saved(), settings);

    stdout(&desk.chute(&["calibrate", "--buckets", "4"], "70\n\nback\n+5,5\n-0.5\n\n5000\nwhat\n75\n\n225\n\n\n\n"));
    assert_eq!(saved(), format!("{settings}\n[actuator.chute]\npositions = [75.0, 225.0, 375.0, 525.0]\n"));
    stdout(&desk.chute(&["goto", "3"], ""));
    assert_eq!(desk.rig.with_rig(|rig| rig.machine.bucket_below()), Some(Bucket(3)));
    stdout(&desk.chute(&["calibrate"], "+1\nrest\n"));
    assert!(saved().contains("[76.0, 226.0, 376.0, 526.0]"));
}

#[test]
fn the_chute_is_not_moved_out_of_reach_or_under_a_running_actuator() {
    let desk = Desk::usual(Blueprint::instant(BoardKind::Native, 4));
    assert!(failure(&desk.chute(&["goto", "4"], "")).contains("0 to 3"));
    assert!(failure(&desk.chute(&["goto", "--position", "351"], "")).contains("0 to 350"));

    let nowhere = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let mut actuator = setsort(desk.home.path());
    let mut actuator =
        actuator.arg("actuator").env("SETSORT_BROKER__ADDRESS", nowhere).stderr(Stdio::null()).spawn().unwrap();
    eventually("the actuator homes", || desk.rig.with_rig(|rig| rig.machine.motor_powered));
    let refusals = [
        desk.chute(&["home"], ""),
        setsort(desk.home.path()).args(["chute", "home"]).env("SETSORT_RIG", "other").output().unwrap(),
    ];
    actuator.kill().and_then(|()| actuator.wait()).unwrap();
    assert!(failure(&refusals[0]).contains("while the actuator runs"));
    assert!(failure(&refusals[1]).contains("another program has it open"));
    stdout(&desk.chute(&["home"], ""));
}

#[test]
fn the_emulator_keeps_the_users_settings_but_not_their_board_or_ledger() {
    let home = tempfile::tempdir().unwrap();
    fs::create_dir(home.path().join("rig")).unwrap();
    let own = "data_dir = 'data'\n[broker]\naddress = '127.0.0.1:7'\n[controller]\nprices = 'prices.csv'\nledger = 'real.sqlite'\n\
               [actuator]\nboard = 'grbl'\nport = 'real'\n";
    fs::write(home.path().join("rig/setsort.toml"), own).unwrap();
    let mut emulator = setsort(home.path())
        .args(["chute", "emulate", "--config", "rig/setsort.toml"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    io::Read::read_exact(emulator.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    let settings = setsort_proto::node::Settings::load(Some(&home.path().join("emulated.toml")), []).unwrap();
    let homed = setsort(home.path()).args(["chute", "home", "--config", "emulated.toml"]).output().unwrap();
    emulator.kill().and_then(|()| emulator.wait()).unwrap();

    stdout(&homed);
    let files = setsort_controller::settings::CatalogArgs::default().or_settings(&settings).unwrap();
    assert_eq!((settings.broker.address.port, files.prices), (7, Some(home.path().join("rig/prices.csv"))));
    let ledger = setsort_controller::settings::ledger_path(&settings).unwrap();
    assert_eq!(ledger, home.path().join("rig/data/rigs/emulated/ledger.sqlite"));
}
