//! The ledger under real processes: locked, moved, cut short, and with a spare controller about.

mod common;

use std::fs;

use common::{eventually, failure, outside_broker, shop::*, stdout};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

#[test]
fn while_the_ledger_is_locked_no_road_leads_to_orders_that_a_kill_would_forget() {
    let mut shop = Shop::open(outside_broker());
    shop.start();
    eventually("the hopper runs empty", || shop.rig.has_run_empty());
    eventually("the page shows the pass", || shop.get("/").contains("Pass 1 is running"));
    eventually("so does the status", || shop.retained_status()["phase"] == "sorting");
    let hog = rusqlite::Connection::open(shop.rig_path("ledger.sqlite")).unwrap();
    hog.busy_timeout(std::time::Duration::from_secs(30)).and_then(|()| hog.execute_batch("BEGIN IMMEDIATE")).unwrap();
    let mut asker = shop.command(&["tub", "end-pass"]).stdout(std::process::Stdio::piped()).spawn().unwrap();
    eventually("there are orders", || shop.log("controller").contains("there are orders"));
    eventually("the page says that it is behind", || {
        let page = shop.get("/");
        assert!(!page.contains("Do these in order"));
        page.contains("waiting for its disk")
    });
    assert!(shop.retained_status()["phase"] == "sorting" && asker.try_wait().unwrap().is_none());

    // The command is sent again, and the next controller carries it out.
    shop.end("controller", Signal::SIGKILL);
    drop(hog);
    shop.start_node("controller");
    assert!(stdout(&asker.wait_with_output().unwrap()).contains("Pass 1 has ended"));
    shop.assert_ledger_is_true(0);
}

#[test]
fn a_confirmation_that_is_sent_twice_does_not_confirm_the_next_orders() {
    let shop = Shop::open(outside_broker());
    shop.start_slowly();
    let swap = format!("act=swap&bucket={SAFE_BUCKET}&moment=");
    assert!(stdout(&shop.tub(&["bucket", &SAFE_BUCKET.to_string(), "swap"])).contains("setsort tub confirm"));
    stdout(&shop.tub(&["confirm"]));
    shop.await_status("the hold has pieces again", |status| status["places"][usize::from(SAFE_BUCKET)]["pieces"] != 0);
    assert_eq!(shop.post(&format!("{swap}{}", shop.json("status")["moment"])).status, 303);
    for _ in 0..2 {
        assert!(failure(&shop.tub(&["confirm"])).contains("have not been shown"));
    }
    assert!(stdout(&shop.tub(&["status"])).contains("setsort tub confirm"));
    stdout(&shop.tub(&["confirm"]));
}

#[test]
fn a_ledger_that_is_moved_alone_after_a_kill_is_whole_and_one_that_is_cut_is_refused() {
    let mut shop = Shop::open(outside_broker());
    shop.start();
    shop.finish_pass(0);
    let contents = shop.json("contents");
    shop.end("controller", Signal::SIGKILL);
    stdout(&shop.run(&["history"]));
    fs::copy(shop.rig_path("ledger.sqlite"), shop.path("moved.sqlite")).unwrap();
    std::os::unix::fs::symlink(shop.rig_path("ledger.sqlite"), shop.path("link.sqlite")).unwrap();
    for (ledger, lost_journal) in [(shop.path("link.sqlite"), false), (shop.path("moved.sqlite"), true)] {
        shop.spawn("controller", shop.command(&["controller"]).env("SETSORT_CONTROLLER__LEDGER", ledger));
        shop.await_status("it resumes", |status| status["phase"] == "awaiting_operator");
        assert_eq!(shop.json("contents"), contents);
        assert_eq!(stdout(&shop.tub(&["status"])).contains("without its -wal file"), lost_journal);
        shop.end("controller", Signal::SIGTERM);
    }

    let whole = fs::read(shop.rig_path("ledger.sqlite")).unwrap();
    for (length, cause) in [(whole.len() / 2, "malformed"), (0, "it is empty")] {
        fs::write(shop.rig_path("ledger.sqlite"), &whole[..length]).unwrap();
        assert!(failure(&shop.run(&["controller"])).contains(cause));
        assert!(String::from_utf8(shop.run(&["doctor"]).stdout).unwrap().contains(cause));
    }
}

#[test]
fn a_spare_controller_that_reaches_a_restarted_broker_first_gives_way() {
    let mut shop = Shop::open(None);
    shop.start_slowly();
    shop.signal("controller", Signal::SIGSTOP);
    shop.restart_broker();
    let mut spare = shop.command(&["controller", "--catalog", "catalog.bin"]);
    shop.spawn("spare", spare.env("SETSORT_DATA_DIR", "elsewhere"));
    shop.await_status("the spare has the rig", |status| status["phase"] == "no_tub");
    shop.signal("controller", Signal::SIGCONT);
    eventually("it gives way", || shop.log("spare").contains("already has a running controller"));
    shop.finish_pass(2);
    eventually("the retained status is the working one's", || {
        let status = shop.retained_status();
        status["phase"] == "awaiting_operator" && status["fault"].is_null()
    });
}

#[test]
fn starts_that_fail_leave_the_recordings_alone() {
    let mut shop = Shop::open(outside_broker());
    shop.start();
    shop.finish_pass(0);
    shop.end("controller", Signal::SIGTERM);
    let recordings =
        || Vec::from_iter(shop.rig_path("recordings").read_dir().unwrap().map(|entry| entry.unwrap().path()));
    let before = recordings();
    let mut mistyped = shop.command(&["controller"]);
    mistyped.env("SETSORT_BROKER__USERNAME", "rig").env("SETSORT_BROKER__PASSWORD_FILE", "no-such-file");
    assert!(failure(&mistyped.output().unwrap()).contains("no-such-file"));
    assert_eq!(recordings(), before);

    // Nor does one that gets as far as the broker, and dies before any piece.
    shop.start_node("controller");
    shop.await_status("it resumes", |status| status["lost_journal"] == false);
    shop.end("controller", Signal::SIGTERM);
    assert_eq!(shop.rig_path("recordings").read_dir().unwrap().count(), before.len());
}

#[test]
fn home_automation_finds_the_rig_and_hears_when_its_controller_has_gone() {
    let mut shop = Shop::open(outside_broker());
    shop.start_slowly();
    let config = shop.retained(&format!("homeassistant/sensor/setsort-{}/phase/config", shop.name));
    let config: Value = serde_json::from_str(&config).unwrap();
    assert_eq!(config["state_topic"], format!("setsort/{}/controller/status", shop.name));
    let availability = config["availability_topic"].as_str().unwrap();
    for signal in [Signal::SIGKILL, Signal::SIGTERM] {
        eventually("it is there", || {
            shop.retained(availability) == "online" && shop.retained_status()["phase"] == "sorting"
        });
        let (there, now) = (shop.retained_status(), std::time::UNIX_EPOCH.elapsed().unwrap().as_secs());
        assert!(there["time"].as_u64().unwrap().abs_diff(now) < 600);
        shop.end("controller", signal);
        eventually("it has gone", || {
            shop.retained(availability) == "offline" && shop.retained_status()["phase"] == "offline"
        });
        let gone = shop.retained_status();
        assert_eq!((&gone["nodes"]["controller"]["online"], &gone["needs_operator"]), (&json!(false), &json!(true)));
        assert!(there.as_object().unwrap().keys().eq(gone.as_object().unwrap().keys()));
        shop.start_node("controller");
    }
}
