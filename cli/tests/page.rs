//! Who may use the page, and selling from the terminal.

mod common;

use std::{fs, io::Write, net::TcpStream, os::unix::fs::PermissionsExt};

use common::{eventually, failure, http::request, shop::Shop, stdout};
use nix::sys::signal::Signal;
use serde_json::Value;
use setsort_catalog::{CatalogBuilder, Entry, Role, Set, lots::Lots};
use setsort_sim::{Blueprint, BoardKind};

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

#[test]
fn a_link_to_an_export_stays_with_its_tub() {
    let shop = Shop::open(None);
    stdout(&shop.tub(&["start", "--name", "Attic"]));
    eventually("the hopper runs empty", || shop.rig.has_run_empty());
    stdout(&shop.tub(&["end-pass", "--finish"]));
    eventually("the page has the orders", || shop.get("/").contains("Do these in order"));
    let page = shop.get("/tubs/now/export");
    let link = page.split('"').find(|text| text.ends_with("format=csv")).unwrap();
    let file = shop.get(link);
    stdout(&shop.tub(&["confirm"]));
    stdout(&shop.tub(&["start", "--name", "Cellar"]));
    eventually("the page has the next tub", || shop.get("/").contains("Cellar"));
    assert!(file.lines().count() > 100 && shop.get(link) == file);
}

#[test]
fn every_set_that_is_found_opens_and_what_does_not_exist_is_named_in_plain_words() {
    let shop = Shop::furnish(None, Blueprint::instant(BoardKind::Native, 10));
    let plain = shop.rig.with_workshop(|workshop| workshop.knowledge.catalog.clone());
    let (mut builder, original) =
        (CatalogBuilder::from(&*plain), plain.sets().iter().find(|set| set.size() > 50).unwrap());
    for number in ["6963-1", "6963-2"] {
        let entries = original.lines.iter().skip(1).map(|line| {
            let element = plain.element(line.element);
            Entry { part: element.part, color: element.color, quantity: line.needs.into(), role: Role::Needed }
        });
        let set =
            Set { number: number.to_owned(), name: "Witch's Hut".to_owned(), lines: Vec::new(), ..original.clone() };
        builder.put_set(set, entries.collect());
    }
    builder.build().unwrap().save(&shop.path("catalog.bin")).unwrap();
    let shop = shop.with_nodes();

    for search in ["witch%E2%80%99s", "witchs+h%C3%BCt", "6963"] {
        assert_eq!(shop.get(&format!("/sets?find={search}")).matches("/set?number=6963-").count(), 2, "{search}");
    }
    assert!(shop.get("/sets?find=m").contains("the first 60 of 3"));
    assert!(shop.get("/set?number=6963-1").contains("No tub has been started"));
    shop.start();
    eventually("the page has the tub", || shop.get("/set?number=6963-1").contains("that it is in the tub"));
    let twins = ["6963-1", "6963-2"].map(|number| (number, shop.get(&format!("/set?number={number}"))));
    assert!(twins.iter().all(|(number, page)| page.contains(&format!("<p>{number}, "))));
    assert_eq!(twins.iter().filter(|(_, page)| page.contains("It has the same pieces as 6963-")).count(), 1);

    for (path, said) in [
        ("/places/999", "This rig has no bucket 999."),
        ("/places/ZZ", "This rig has no box ZZ."),
        ("/tubs/7", "There is no such tub"),
        ("/set?number=1", "The catalogue has no set 1."),
        ("/set", "not one of this page"),
        ("/pieces/first", "not one of this page"),
        ("/tubs/1/export?format=doc", "not one of this page"),
    ] {
        let answer = request(&(shop.origin() + path), &[], None);
        assert!(
            answer.status >= 400 && answer.body.contains(said) && answer.body.contains("STOP"),
            "{path}: {}",
            answer.body
        );
    }
    assert!(shop.post("act=swap&bucket=red").body.contains("not one of this page"));
}
