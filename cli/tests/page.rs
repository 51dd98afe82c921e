//! Who may use the page, and selling from the terminal.

mod common;

use std::{fs, io::Write, net::TcpStream, os::unix::fs::PermissionsExt};

use common::{eventually, failure, http::request, shop::Shop, stdout};
use nix::sys::signal::Signal;
use serde_json::Value;
use setsort_catalog::lots::Lots;

#[test]
fn no_other_site_can_read_the_page_or_drive_the_rig_and_a_form_acts_once() {
    let shop = Shop::open(None);
    shop.start_slowly();
    let origin = shop.origin();
    let post = |headers: &[(&str, &str)], form: &str| request(&format!("{origin}/act"), headers, Some(form));
    let sweep = format!("act=swept&found=3&moment={}", shop.json("status")["moment"]);
    for headers in
        [&[][..], &[("Origin", "null")], &[("Origin", "http://other.example")], &[("Origin", "http://127.0.0.1:1")]]
    {
        assert_eq!(post(headers, &sweep).status, 403);
    }
    assert_eq!(post(&[("Origin", "http://other.example"), ("Host", "other.example")], &sweep).status, 403);
    assert_eq!(request(&origin, &[("Host", "other.example")], None).status, 403);
    assert_eq!(request(&format!("{origin}/act?{sweep}"), &[], None).status, 405);
    assert!(
        request(&origin, &[], None).headers["content-security-policy"]
            .to_str()
            .unwrap()
            .contains("frame-ancestors 'none'")
    );

    let own = [("Origin", &origin[..])];
    assert_eq!([post(&own, &sweep).status, post(&own, &sweep).status, post(&own, "act=pause").status], [303, 409, 409]);
    assert_eq!(shop.json("status")["searches"][0]["counts"], serde_json::json!([3]));

    assert_eq!(post(&own, "act=stop").status, 303);
    assert!(post(&own, "act=resume&halt=1").body.contains("stopped again since"));
    eventually("every page shows the stop", || shop.get("/history").contains("press Resume"));
}

#[test]
fn on_the_network_it_takes_a_token_that_outlasts_a_restart_and_reaches_no_log() {
    let mut shop = Shop::open(None);
    let mut tokens = Vec::new();
    for _ in 0..2 {
        shop.end("controller", Signal::SIGTERM);
        shop.spawn("controller", shop.command(&["controller"]).env("SETSORT_CONTROLLER__PAGE", "0.0.0.0:0"));
        shop.await_nodes();
        let link = shop.link();
        let (port, token) = link.rsplit_once(':').unwrap().1.split_once("/?token=").unwrap();
        let page = format!("http://127.0.0.1:{port}/");
        assert_eq!(
            [request(&page, &[], None).status, request(&format!("{page}?token={}", "0".repeat(32)), &[], None).status],
            [403; 2]
        );
        let cookie =
            request(&format!("{page}?token={token}"), &[], None).headers["set-cookie"].to_str().unwrap().to_owned();
        let cookie = ("Cookie", cookie.split(';').next().unwrap());
        assert_eq!(request(&page, &[cookie], None).status, 200);
        assert_eq!(
            request(&format!("{page}act"), &[cookie, ("Origin", "http://other.example")], Some("act=stop")).status,
            403
        );
        tokens.push(token.to_owned());
    }
    assert!(
        tokens[0] == tokens[1]
            && !shop.log("controller").contains(&tokens[0])
            && stdout(&shop.run(&["page"])).contains('█')
    );
    assert_eq!(fs::metadata(shop.rig_path("page.token")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_tub_is_sorted_past_stalled_browsers_and_then_sold_from_the_history() {
    let mut shop = Shop::open(None);
    let stall = |request: String| {
        let mut stream = TcpStream::connect(&shop.origin()["http://".len()..]).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    };
    let never_read = "GET /page.css HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(1000);
    let _stalled = [stall("GET / HT".to_owned()), stall(never_read)];
    stdout(&shop.tub(&["start", "--name", "Attic", "--cost", "12,50"]));
    eventually("the hopper runs empty", || shop.rig.has_run_empty());
    assert!(shop.get("/").contains("Attic") && shop.get("/sets?find=GLIDER+alpine").contains("Alpine Glider"));
    stdout(&shop.tub(&["end-pass", "--finish"]));
    let (ordered, missing) = (stdout(&shop.run(&["sheet"])), stdout(&shop.run(&["export", "missing"])));
    assert!(ordered.contains("complete with minifigures") && ordered.contains("Missing:"), "{ordered}");
    stdout(&shop.tub(&["confirm"]));
    stdout(&shop.tub(&["start"]));
    shop.end("controller", Signal::SIGTERM);

    assert_eq!(
        [stdout(&shop.run(&["sheet", "--tub", "1"])), stdout(&shop.run(&["export", "missing", "--tub", "1"]))],
        [ordered, missing]
    );
    let (history, pieces): (Value, _) =
        (serde_json::from_str(&stdout(&shop.run(&["history", "--json"]))).unwrap(), shop.feeds() as u64);
    assert!(
        history[0]["cost"] == 12.5 && history[0]["pieces"] == pieces && history[0]["hours"].as_f64().unwrap() > 0.0,
        "{history}"
    );
    fs::write(shop.path("tub.csv"), stdout(&shop.run(&["export", "tub", "--tub", "1"]))).unwrap();
    let listed: u32 = Lots::read(&shop.path("tub.csv")).unwrap().lots.iter().map(|lot| lot.quantity).sum();
    assert_eq!(u64::from(listed) + history[0]["unnamed"].as_u64().unwrap(), pieces);
    assert!(
        failure(&shop.run(&["export", "tub", "--tub", "1", "--format", "bsx"]))
            .contains("none has a known BrickLink id")
    );
    assert!(failure(&shop.run(&["export", "bag:Red Bricks", "--tub", "1"])).contains("no bag \"Red Bricks\""));
    assert!(failure(&shop.run(&["sheet", "--tub", "2"])).contains("no finished tub 2"));
}
