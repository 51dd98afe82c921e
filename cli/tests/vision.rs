//! Each source of the vision bridge, on a running rig. The pictures are made up, and the services are mocks.

mod common;

use std::{fs, sync::Arc, thread};

use common::{eventually, failure, shop::Shop, stdout};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use setsort_sim::{
    Blueprint, BoardKind,
    film::{Film, Script},
};

const LINE: &str = r#"{"parts":[["m1",0.9]],"colors":[[1,0.9]]}"#;

/// `answer` gets the number of the request.
fn mock(answer: impl Fn(usize) -> (u16, Value) + Send + 'static) -> String {
    let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
    let url = format!("http://{}", server.server_addr());
    thread::spawn(move || {
        for (number, request) in server.incoming_requests().enumerate() {
            let (status, body) = answer(number);
            request.respond(tiny_http::Response::from_string(body.to_string()).with_status_code(status)).ok();
        }
    });
    url
}

fn add_settings(shop: &Shop, more: &str) {
    fs::write(shop.path("setsort.toml"), fs::read_to_string(shop.path("setsort.toml")).unwrap() + more).unwrap();
}

/// In a tub that has begun. The pieces come from the source alone, and no feeder.
fn sorting(more_settings: &str) -> Shop {
    let mut shop = Shop::furnish(None, Blueprint { has_sensor: false, ..Blueprint::instant(BoardKind::Native, 6) });
    add_settings(&shop, more_settings);
    shop.set_pace(3_600_000);
    ["actuator", "controller"].into_iter().for_each(|node| shop.start_node(node));
    shop.start();
    shop
}

fn recorded(shop: &mut Shop, topic: &str) -> Vec<Value> {
    shop.end("controller", Signal::SIGTERM);
    let lines = stdout(&shop.command(&["tail"]).arg(shop.rig_path("recordings/000002.mcap")).output().unwrap());
    let lines = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut messages: Vec<_> = lines
        .filter(|line| line["topic"].as_str().unwrap().ends_with(topic))
        .map(|line| line["message"].clone())
        .collect();
    messages.sort_by_key(|message| message["seen"]["piece"]["serial"].as_u64());
    messages.dedup();
    messages
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_video_is_counted_and_timed_whatever_the_classifier_does() {
    let url = mock(|number| match number {
        0 => (200, json!({ "items": [] })),
        1 => (200, json!("nonsense")),
        2 => (200, json!({ "items": [{ "id": "sw1", "type": "fig", "score": 0.9 }] })),
        3 => (200, json!({ "items": [{ "id": "zz9", "type": "part", "score": 0.9 }] })),
        _ => (200, json!({ "items": [{ "id": "m1", "type": "part", "score": 0.97 }] })),
    });
    let mut shop = sorting(&format!(
        "[vision]\nsource = 'video'\npath = 'a b.avi'\ncamera.width_mm = 128\nclassifier.url = '{url}'"
    ));
    let film = Film::new(Script::usual(6, 21));
    fs::write(shop.path("belt.mjpeg"), Vec::from_iter((0..film.frames).flat_map(|frame| film.jpeg(frame)))).unwrap();
    let convert = ["-loglevel", "error", "-framerate", "30", "-i", "belt.mjpeg", "-c", "copy", "a b.avi"];
    stdout(
        &std::process::Command::new("ffmpeg")
            .args(convert)
            .current_dir(shop.path(""))
            .output()
            .expect("ffmpeg is installed"),
    );
    stdout(&shop.run(&["vision-bridge"]));

    shop.await_status("all have landed", |status| status["feeds"] == 6);
    let status = stdout(&shop.tub(&["status"]));
    assert!(
        status.contains("\"sw1\" is a whole minifigure") && status.contains("BrickLink's part \"zz9\" is not mapped"),
        "{status}"
    );
    let pieces = recorded(&mut shop, "classified");
    let parts = Vec::from_iter(pieces.iter().map(|piece| piece["reading"]["parts"][0][0].as_str()));
    assert_eq!(parts, [None, None, Some("sw1"), Some("zz9"), Some("m1"), Some("m1")]);
    assert!(pieces[5]["reading"]["measured_color"].is_array() && pieces[5]["seen"]["at"].is_object());
    assert!(
        (60..240).contains(&pieces[5]["seen"]["speed"].as_u64().unwrap()),
        "the belt runs at 120 mm/s: {}",
        pieces[5]
    );

    let seen: Value = serde_json::from_str(&stdout(&shop.run(&["vision", "test", "a b.avi", "--json"]))).unwrap();
    assert_eq!(seen["pieces"].as_array().unwrap().len(), 6);
}

#[test]
fn a_folder_of_photos_gives_one_piece_for_each_even_if_it_is_broken() {
    let classifier = r#"classifier.command = ["sh", "-c", "cat reply.json"]"#;
    let mut shop = sorting(&format!("[vision]\nsource = 'photos' # mine\npath = 'photos'\n{classifier}"));
    fs::write(shop.path("reply.json"), r#"{"items":[{"id":"m1","name":"Brick","score":0.97}]}"#).unwrap();
    fs::create_dir(shop.path("photos")).unwrap();
    let film = Film::new(Script::usual(1, 3));
    for (name, bytes) in
        [("1.JPG", film.jpeg(film.actors[0].frame as u64)), ("2.png", b"broken".into()), ("3.txt", Vec::new())]
    {
        fs::write(shop.path("photos").join(name), bytes).unwrap();
    }
    stdout(&shop.run(&["vision-bridge"]));
    let pieces = recorded(&mut shop, "classified");
    assert_eq!(Vec::from_iter(pieces.iter().map(|piece| piece["reading"]["parts"][0][0].as_str())), [Some("m1"), None]);

    assert!(stdout(&shop.run(&["vision", "test", "photos/1.JPG"])).contains("m1 Brick (99%)"));
    assert!(image::open(shop.path("1-boxes.png")).unwrap().into_rgb8().pixels().any(|pixel| pixel.0 == [0, 200, 0]));
    stdout(&shop.run(&["vision", "white", "photos/1.JPG"]));
    let seen: Value = serde_json::from_str(&stdout(&shop.run(&["vision", "test", "photos/1.JPG", "--json"]))).unwrap();
    assert!(
        seen["pieces"][0]["rgb"].as_array().unwrap().iter().all(|channel| channel.as_u64().unwrap().abs_diff(244) <= 1),
        "{seen}"
    );
    assert!(fs::read_to_string(shop.path("setsort.toml")).unwrap().contains("# mine"));
}

#[test]
fn the_feeder_holds_while_a_classifier_that_died_is_started_again() {
    let mut shop = sorting("[vision]\nsource = 'command'\ncommand = ['sh', 'classify.sh']\nready_after_ms = 600000");
    let script =
        format!("until [ -e go ]; do sleep 0.05; done; echo '{LINE}'; while [ -e go ]; do sleep 0.05; done; exit 3");
    fs::write(shop.path("classify.sh"), script).unwrap();
    shop.start_node("vision-bridge");
    for pieces in 1..=2 {
        let cause = if pieces == 1 { "still starting" } else { "sh ended with exit status: 3" };
        eventually("it says why", || stdout(&shop.run(&["status"])).contains(cause));
        eventually("the feeder is off", || !shop.rig.with_rig(|rig| rig.machine.feeder_on));
        fs::write(shop.path("go"), "").unwrap();
        eventually("the feeder runs", || shop.rig.with_rig(|rig| rig.machine.feeder_on));
        shop.await_status("its piece is read", |_| shop.json("status")["feeds"].as_u64() >= Some(pieces));
        fs::remove_file(shop.path("go")).unwrap();
    }
}

#[test]
fn pieces_come_from_a_topic_in_the_ids_that_the_settings_say() {
    let mut shop = sorting("[vision]\nsource = 'mqtt'\ntopic = 'setsort/+/camera'\nids = 'bricklink'");
    shop.start_node("vision-bridge");
    eventually("the feeder runs", || shop.rig.with_rig(|rig| rig.machine.feeder_on));
    shop.publish("camera", LINE.into());
    shop.await_status("it has landed", |status| status["feeds"] == 1);
    assert!(shop.json("status")["unusable"][0][0].as_str().unwrap().starts_with("BrickLink's colour 1 is not mapped"));
}

#[test]
fn a_wrong_setting_or_a_missing_program_ends_the_bridge_with_the_cause() {
    for (settings, cause) in [
        ("source = 'rpicam'", "a camera needs a classifier"),
        ("source = 'command'\ncommand = ['no-such-program']", "cannot run no-such-program"),
        ("camera.fsp = 30", "fsp"),
        ("source = 'video'", "needs a `path`"),
    ] {
        let shop = Shop::furnish(None, Blueprint::instant(BoardKind::Native, 6));
        add_settings(&shop, &format!("[vision]\n{settings}"));
        assert!(failure(&shop.run(&["vision-bridge"])).contains(cause), "{cause}");
    }
}

#[test]
fn prices_come_from_bricklink_in_mid_tub_and_outlast_a_restart_and_an_outage_stops_nothing() {
    let url = mock(|number| match number {
        0..2 => (200, json!({ "meta": { "code": 200 }, "data": { "qty_avg_price": "321.5000" } })),
        _ => (503, json!(null)),
    });
    let mut shop = Shop::furnish(None, Blueprint::instant(BoardKind::Native, 10));
    add_settings(
        &shop,
        &format!(
            "[bricklink]\nurl = '{url}'\nconsumer_key = 'a'\nconsumer_secret = 'b'\ntoken = 'c'\ntoken_secret = 'hush'"
        ),
    );
    shop = shop.with_nodes();
    shop.start_slowly();
    let has_quote =
        |status: &Value| status["places"].as_array().into_iter().flatten().any(|place| place["set"]["price"] == 321.5);
    shop.await_status("a set has its price", has_quote);
    shop.finish_pass(0);
    eventually("it has met the outage", || shop.log("controller").contains("503"));
    shop.end("controller", Signal::SIGTERM);
    stdout(&shop.command(&["replay", "--check"]).arg(shop.rig_path("recordings/000002.mcap")).output().unwrap());
    assert!(!shop.log("controller").contains("hush"));

    shop.configure(Blueprint::instant(BoardKind::Native, 10), "");
    shop.start_node("controller");
    shop.await_status("it resumes", |status| status["phase"] == "awaiting_operator");
    stdout(&shop.tub(&["confirm"]));
    shop.await_status("the price is kept", |status| {
        has_quote(status) || status["packed"].to_string().contains("321.5")
    });
}

#[test]
fn a_password_in_a_cameras_address_reaches_no_log() {
    let complaint = "rtsp://admin:se@cret@127.0.0.1:554/belt?password=secret: or rtsp://a:secret/@b Connection refused";
    let mut shop = sorting(&format!(
        "[vision]\nsource = 'frames'\ncommand = ['sh', '-c', 'echo {complaint} >&2; exit 1']\nclassifier.url = 'http://127.0.0.1:1'"
    ));
    shop.start_node("vision-bridge");
    eventually("it is logged", || {
        shop.log("vision-bridge").contains("rtsp://127.0.0.1:554/… or rtsp:///… Connection refused")
    });
    assert!(!shop.log("vision-bridge").contains("cret"));
}
