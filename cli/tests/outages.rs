//! Real processes that die, are replaced, or have trouble with their disk.

mod common;

use std::process::Command;

use common::{eventually, failure, outside_broker, shop::*, stdout};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use setsort_proto::Bucket;
use setsort_sim::{Blueprint, BoardKind};

#[test]
fn each_node_can_be_killed_or_stopped_in_mid_run() {
    let mut shop = Shop::open(outside_broker());
    shop.start_slowly();
    for (node, signal) in
        [Signal::SIGKILL, Signal::SIGTERM].into_iter().flat_map(|signal| NODES.map(|node| (node, signal)))
    {
        shop.end(node, signal);
        eventually("the feeder holds", || shop.rig.with_rig(|rig| !rig.machine.feeder_on));
        assert!(stdout(&shop.run(&["status"])).lines().any(|line| line.starts_with(node) && line.contains("offline")));
        shop.start_node(node);
        shop.await_pieces(5);
    }
    shop.finish_pass(4);
}

#[test]
fn the_actuator_can_be_replaced_by_another_board_with_more_buckets() {
    let mut shop = Shop::furnish(outside_broker(), Blueprint::instant(BoardKind::Native, 5)).with_nodes();
    shop.start_slowly();
    shop.await_pieces(60);
    for (board, buckets, fits) in [(BoardKind::Grbl, 3, false), (BoardKind::SorterV2, 12, true)] {
        shop.end("actuator", Signal::SIGTERM);
        shop.rig.rebuild(Blueprint::instant(board, buckets));
        shop.configure(Blueprint::instant(board, buckets), "");
        shop.start_node("actuator");
        if !fits {
            eventually("it is refused", || {
                stdout(&shop.run(&["status"])).contains("the actuator is refused, since it has 3 buckets")
            });
        }
    }
    shop.finish_pass(0);
    assert_eq!(shop.json("status")["places"].as_array().unwrap().len(), 12);
}

#[test]
fn a_second_copy_of_a_node_is_refused_and_the_first_goes_on() {
    let shop = Shop::open(outside_broker());
    shop.start_slowly();
    assert!(failure(&shop.run(&["controller"])).contains("ledger.sqlite is in use by another process"));
    for node in ["controller", "vision-bridge"] {
        let mut elsewhere = shop.command(&[node]);
        elsewhere
            .env("SETSORT_DATA_DIR", "elsewhere")
            .args(["--catalog", "catalog.bin"].iter().filter(|_| node == "controller"));
        assert!(failure(&elsewhere.output().unwrap()).contains(&format!("already has a running {node}")));
    }
    shop.finish_pass(0);
}

#[test]
fn a_node_of_another_version_is_refused_by_name() {
    let mut shop = Shop::open(outside_broker());
    shop.end("actuator", Signal::SIGTERM);
    let said = "the actuator is refused: it speaks protocol version 2, and this program version 1";
    eventually("status names it", || {
        let status = shop.command(&["status"]).stdout(std::process::Stdio::piped()).spawn().unwrap();
        (0..20).for_each(|_| {
            shop.publish("actuator/presence", vec![2, 0, 9]);
            std::thread::sleep(std::time::Duration::from_millis(20));
        });
        stdout(&status.wait_with_output().unwrap()).contains(said)
    });
    assert_eq!(shop.log("controller").matches(said).count(), 1);
}

#[test]
fn two_rigs_share_a_broker_and_each_retains_its_status() {
    let left = Shop::open(outside_broker());
    let right = Shop::furnish(
        Some(left.address.to_string()),
        Blueprint { safe: Bucket(2), ..Blueprint::instant(BoardKind::Native, 6) },
    )
    .with_nodes();
    left.start_slowly();
    assert_eq!((right.feeds(), &right.json("status")["phase"]), (0, &json!("no_tub")));
    right.start();
    for shop in [&right, &left] {
        shop.finish_pass(0);
        eventually("the status is retained", || {
            let (client, mut connection) = shop.mqtt();
            client.subscribe(format!("setsort/{}/controller/status", shop.name), rumqttc::QoS::AtLeastOnce).unwrap();
            let publish = |event| {
                if let Ok(rumqttc::Event::Incoming(rumqttc::Packet::Publish(publish))) = event {
                    Some(publish)
                } else {
                    None
                }
            };
            let first = connection.iter().find_map(publish).unwrap();
            let status: Value = serde_json::from_slice(&first.payload).unwrap();
            first.retain
                && status["feeds"] == shop.feeds()
                && status["needs_operator"] == true
                && status["nodes"]["actuator"]["online"] == true
        });
    }
}

#[test]
fn pieces_go_on_while_the_ledger_is_held_up_and_a_backup_resumes_elsewhere() {
    let mut shop = Shop::open(outside_broker());
    shop.start_slowly();
    let hog = rusqlite::Connection::open(shop.rig_path("ledger.sqlite")).unwrap();
    hog.execute_batch("BEGIN IMMEDIATE").unwrap();
    let rows = || hog.query_row("SELECT count(*) FROM facts", [], |row| row.get::<_, u32>(0)).unwrap();
    let before = rows();
    shop.await_pieces(100);
    assert_eq!(rows(), before);
    // What the controller has not stored, the others still hold.
    shop.end("controller", Signal::SIGKILL);
    drop(hog);
    shop.start_node("controller");
    shop.finish_pass(0);

    assert_eq!(stdout(&shop.run(&["backup", "copy.sqlite"])), "Copied 1 tub to copy.sqlite.\n");
    let contents = shop.json("contents");
    shop.end("controller", Signal::SIGTERM);
    shop.spawn("controller", shop.command(&["controller"]).env("SETSORT_CONTROLLER__LEDGER", "copy.sqlite"));
    shop.await_status("it resumes", |status| status["phase"] == "awaiting_operator");
    assert_eq!(shop.json("contents"), contents);
    assert_eq!(shop.json("status")["doubtful_places"].as_array().unwrap().len(), 10, "more may have been sorted since");
}

#[test]
fn a_disk_that_takes_no_more_stops_the_feeder_until_it_does() {
    let mut shop = Shop::open(outside_broker());
    shop.end("controller", Signal::SIGTERM);
    let mut limited = Command::new("sh");
    limited.env_clear().current_dir(shop.home.path());
    shop.spawn(
        "controller",
        limited.args(["-c", "trap '' XFSZ; ulimit -S -f 400; exec \"$0\" controller", env!("CARGO_BIN_EXE_setsort")]),
    );
    shop.await_nodes();
    shop.start_slowly();
    eventually("it says why", || stdout(&shop.run(&["status"])).contains("ledger.sqlite cannot be written"));
    eventually("the feeder stops", || shop.rig.with_rig(|rig| !rig.machine.feeder_on));
    assert!(!shop.rig.has_run_empty());
    assert!(failure(&shop.tub(&["end-pass"])).contains("cannot be written"));
    shop.limit_file_size("controller", "unlimited");
    shop.finish_pass(0);
    shop.end("controller", Signal::SIGTERM);
    let recordings = shop.rig_path("recordings").read_dir().unwrap().map(|entry| entry.unwrap().path());
    stdout(&shop.run(&["replay", "--check", recordings.max().unwrap().to_str().unwrap()]));
}
