//! Stopping a rig of real processes, whatever has become of their logs and their disk.

mod common;

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::process::CommandExt,
    process::{Command, Stdio},
};

use common::{eventually, failure, free_port, outside_broker, shop::*, stdout};
use nix::sys::signal::Signal;
use setsort_sim::{Blueprint, BoardKind};

fn await_halt(shop: &Shop, cause: &str) {
    shop.await_status(cause, |status| {
        let actuator = &status["nodes"]["actuator"];
        actuator["online"] == true && actuator["halt"].is_u64() && actuator["fault"].to_string().contains(cause)
    });
    eventually("the board is still", || shop.rig.with_rig(|rig| !rig.machine.feeder_on && !rig.machine.motor_powered));
}

#[test]
fn a_log_that_is_full_closed_or_blocked_delays_neither_pieces_nor_the_stop() {
    let (_unread, mut blocked) = io::pipe().unwrap();
    let capacity = nix::fcntl::fcntl(&blocked, nix::fcntl::FcntlArg::F_GETPIPE_SZ).unwrap();
    blocked.write_all(&vec![b'\n'; capacity as usize]).unwrap();
    let logs: [&dyn Fn() -> Stdio; 3] =
        [&|| File::create("/dev/full").unwrap().into(), &|| io::pipe().unwrap().1.into(), &|| {
            blocked.try_clone().unwrap().into()
        }];
    for log in logs {
        let mut shop = Shop::furnish(outside_broker(), Blueprint::instant(BoardKind::Native, 10));
        for node in NODES {
            shop.spawn_with_log(node, &mut shop.command(&[node]), log());
        }
        shop.await_nodes();
        shop.start_slowly();
        stdout(&shop.run(&["stop"]));
        await_halt(&shop, "from the operator");
        stdout(&shop.run(&["resume"]));
        shop.finish_pass(2);
        NODES.into_iter().for_each(|node| shop.end(node, Signal::SIGTERM));
    }
}

#[test]
fn a_stop_on_a_full_disk_outlasts_a_restart_and_a_broker_that_forgets() {
    for has_room_before_the_kill in [true, false] {
        let mut shop = Shop::furnish(None, Blueprint::instant(BoardKind::Native, 10));
        let mut ignoring = Command::new("sh");
        ignoring.env_clear().current_dir(shop.home.path());
        ignoring.args(["-c", "trap '' XFSZ; exec \"$0\" actuator", env!("CARGO_BIN_EXE_setsort")]);
        shop.spawn("actuator", &mut ignoring);
        ["vision-bridge", "controller"].into_iter().for_each(|node| shop.start_node(node));
        shop.await_nodes();
        shop.start_slowly();

        shop.limit_file_size("actuator", "0:unlimited");
        assert!(stdout(&shop.run(&["stop"])).contains("has not saved the stop"));
        if has_room_before_the_kill {
            shop.limit_file_size("actuator", "unlimited");
            eventually("it is saved", || !shop.rig_path("actuator.out-of-date").exists());
        }
        shop.end("actuator", Signal::SIGKILL);
        shop.restart_broker();
        let fed = shop.feeds();
        shop.start_node("actuator");
        await_halt(&shop, if has_room_before_the_kill { "from the operator" } else { "could not be written" });
        assert_eq!(shop.feeds(), fed);
        stdout(&shop.run(&["resume"]));
        shop.finish_pass(3);
    }
}

#[test]
fn with_damaged_state_files_the_nodes_start_and_the_rig_waits_for_the_operator() {
    let mut shop = Shop::open(outside_broker());
    shop.start_slowly();
    for node in ["actuator", "vision-bridge"] {
        shop.end(node, Signal::SIGTERM);
        fs::write(shop.rig_path(&format!("{node}.json")), "{\"ha").unwrap();
    }
    let found = String::from_utf8(shop.run(&["doctor"]).stdout).unwrap();
    assert_eq!(found.matches("its state file is damaged").count(), 2, "{found}");
    ["actuator", "vision-bridge"].into_iter().for_each(|node| shop.start_node(node));
    await_halt(&shop, "its state file is damaged");
    stdout(&shop.run(&["resume"]));
    shop.finish_pass(3);
}

#[test]
fn ctrl_c_lets_a_long_belt_run_empty_and_the_chute_park() {
    let blueprint = Blueprint { has_belt: true, ..Blueprint::usual(BoardKind::Native, 6) };
    let mut shop = Shop::furnish(Some(format!("127.0.0.1:{}", free_port())), blueprint);
    shop.spawn("up", &mut shop.command(&["up"]));
    shop.await_nodes();
    shop.start();
    shop.await_pieces(2);
    stdout(&shop.tub(&["pause"]));
    shop.end("up", Signal::SIGINT);
    shop.rig.with_rig(|rig| assert!(!rig.machine.holds_pieces() && !rig.machine.motor_powered));

    shop.spawn("up", &mut shop.command(&["up"]));
    shop.await_nodes();
    stdout(&shop.tub(&["end-pass"]));
    shop.assert_ledger_is_true(0);
    shop.end("up", Signal::SIGINT);
}

#[test]
fn up_under_nohup_outlasts_its_terminal_and_its_broker_asks_for_the_login() {
    let blueprint = Blueprint::instant(BoardKind::Native, 10);
    let mut shop = Shop::furnish(Some(format!("127.0.0.1:{}", free_port())), blueprint);
    shop.configure(blueprint, "username = 'rig'\npassword = 'right'");
    let mut nohup = Command::new("nohup");
    nohup.current_dir(shop.home.path()).args([env!("CARGO_BIN_EXE_setsort"), "up"]).process_group(0);
    shop.spawn("up", &mut nohup);
    shop.await_nodes();
    shop.start_slowly();
    shop.signal("up", Signal::SIGHUP);
    shop.await_pieces(100);

    let wrong = shop.command(&["status"]).env("SETSORT_BROKER__PASSWORD", "wrong").output().unwrap();
    fs::write(shop.path("no-login.toml"), format!("broker.address = '{}'", shop.address)).unwrap();
    for refused in [wrong, shop.run(&["status", "--config", "no-login.toml"])] {
        assert!(failure(&refused).contains("refuses this login"));
    }
    shop.end("up", Signal::SIGINT);
}

#[test]
fn the_state_files_of_release_0_1_0_keep_their_stop_and_their_pieces() {
    let mut shop = Shop::open(outside_broker());
    shop.set_pace(3_600_000);
    shop.start();
    for node in ["actuator", "vision-bridge"] {
        shop.end(node, Signal::SIGTERM);
        let released = format!("{}/tests/released/{node}.json", env!("CARGO_MANIFEST_DIR"));
        fs::copy(released, shop.rig_path(&format!("{node}.json"))).unwrap();
        shop.start_node(node);
    }
    await_halt(&shop, "emergency stop, from the operator");
    assert_eq!(shop.json("status")["nodes"]["actuator"]["halt"], 8_257_001_091_391_075_u64);
    eventually("the four pieces are listed as they were read", || {
        let rows = shop.json("contents").as_array().cloned().unwrap_or_default();
        rows.iter().filter(|row| row["part"].is_string()).map(|row| row["pieces"].as_u64().unwrap()).sum::<u64>() == 4
    });
}
