//! The page in real Chromium. These need `chromedriver`, and run with `-- --ignored`.

mod common;

use std::{collections::BTreeMap, fs};

use common::{browser::Browser, eventually, shop::Shop, stdout};
use setsort_catalog::{
    CatalogBuilder, Set,
    bricklink::{Downloads, link},
    lots::Lots,
};
use setsort_proto::{
    Act, Phase,
    node::{Operator, process},
};
use setsort_sim::{Blueprint, BoardKind};

/// Does with the simulated pieces what the checklist says, ticks it off, and confirms. Returns whether the tub goes on.
fn work_off_checklist(shop: &Shop, browser: &Browser) -> bool {
    browser.await_text("Do these in order");
    let status = process::block_on(async {
        Operator::connect(&shop.address.clone().into(), &shop.name.clone().try_into()?).await?.act(Act::Status).await
    })
    .unwrap();
    let orders = status.orders.unwrap();
    browser.press("confirm");
    assert_eq!(shop.json("status")["moment"], status.moment, "nothing is ticked yet");
    for step in 1..=browser.evaluate("document.querySelectorAll('.checklist li').length").as_u64().unwrap() {
        browser.tap(&format!(".checklist li:nth-child({step}) input"));
    }
    browser.go(&shop.origin());
    assert_eq!(browser.evaluate("document.querySelectorAll('.checklist input:not(:checked)').length"), 0);
    let is_mid_pass = status.phase == Phase::MakingRoom;
    shop.rig.with_workshop(|workshop| {
        if is_mid_pass { workshop.floor.make_room(&orders) } else { workshop.floor.end_pass(&orders) }
    });
    browser.press("confirm");
    eventually("the checklist goes", || shop.json("status")["moment"] != status.moment);
    eventually("the page follows", || browser.evaluate("document.querySelector('.checklist input:checked')").is_null());
    is_mid_pass || !orders.feed.is_empty()
}

fn sort_to_the_end(shop: &Shop, browser: &Browser) {
    shop.set_pace(0);
    loop {
        // The controller may end a later pass by itself at any moment, and the button then goes.
        eventually("the pass ends", || {
            if shop.rig.has_run_empty() {
                browser.evaluate("(window.confirm = () => true, document.querySelector('#running:not([hidden]) [value=end-pass]')?.click())");
            }
            shop.json("status")["phase"] != "sorting"
        });
        if !work_off_checklist(shop, browser) {
            return browser.await_text("is finished");
        }
    }
}

#[test]
#[ignore = "needs chromedriver"]
fn a_whole_tub_is_run_from_a_phone() {
    let shop = Shop::open(None);
    shop.set_pace(30);
    let browser = Browser::open(&shop.link());
    browser.fill("name", "Attic box");
    browser.fill("weight", "heavy");
    browser.press("start");
    browser.await_text("Weight: expected a weight in kilograms");
    browser.fill("weight", "1,2");
    browser.fill("cost", "20");
    browser.press("start");
    browser.await_text("Pass 1 is running");

    browser.press("stop");
    browser.await_text("emergency stop, from the operator");
    browser.press("resume");
    shop.await_pieces(150);
    eventually("the page is ready", || browser.evaluate("document.body.classList.contains('busy')") == false);
    let before = shop.json("status")["moment"].as_u64().unwrap();
    browser.evaluate(
        "[0, 50, 400].map((millis) => setTimeout(() => document.querySelector('#running button').click(), millis))",
    );
    browser.await_text("Pass 1 is paused");
    browser.tap("#last-pieces a[href]:has([aria-label^=Colour])");
    browser.await_text("Is it something else?");
    assert_eq!(shop.json("status")["moment"], before + 1, "three taps act once");
    browser.press("correct");
    browser.await_text("Pass 1 is paused");

    browser.await_text("You corrected it");
    browser.tap(".bucket.set");
    browser.await_text("Contents");
    browser.press("swap");
    work_off_checklist(&shop, &browser);
    browser.await_text("On the shelf");
    browser.tap("nav a[href='/sets']");
    browser.tap("a.row:has(.tag)");
    browser.await_text("Speaks for it");
    assert!(browser.evaluate("document.querySelector('.plot polyline').points.length").as_u64().unwrap() > 10);
    browser.press("pin");
    browser.await_text("Pinned");
    browser.tap("nav a[href='/']");
    browser.press("go-on");
    shop.set_pace(0);
    eventually("the hopper runs empty", || shop.rig.has_run_empty());
    browser.evaluate("(window.confirm = () => true)");
    browser.press("end-pass");
    browser.await_text("Pass 1 has ended");
    sort_to_the_end(&shop, &browser);

    let score = shop.rig.with_workshop(|workshop| workshop.score());
    assert!(score.sets_packed >= 3 && score.gain > 0.8 * score.gain_if_never_mixed, "{score:?}");
    browser.tap("nav a[href='/history']");
    browser.await_text(&format!("{} sets from {} pieces", score.sets_packed, score.pieces));
    browser.tap("a.row");
    browser.await_text(" 1 corrected.");
    browser.tap("a.primary");
    browser.await_text("Pack 1 of Attic box");
    assert!(browser.text().contains(&score.tub[0].name));
}

#[test]
#[ignore = "needs chromedriver"]
fn names_that_hold_markup_or_formulas_stay_text() {
    const NAME: &str = "=1+1\"'><img src=x onerror=alert(1)><b id=planted>&amp;]]>";
    let shop = Shop::furnish(None, Blueprint::instant(BoardKind::Native, 10));
    let plain = shop.rig.with_workshop(|workshop| workshop.knowledge.catalog.clone());
    let mut builder = CatalogBuilder::from(&*plain);
    for set in plain.sets() {
        let entries = set.lines.iter().map(|line| {
            let element = plain.element(line.element);
            setsort_catalog::Entry {
                part: element.part,
                color: element.color,
                quantity: line.needs.into(),
                role: setsort_catalog::Role::Needed,
            }
        });
        let picture = "javascript:alert(1)\" id=\"planted".to_owned();
        builder.put_set(Set { name: NAME.to_owned(), picture, lines: Vec::new(), ..set.clone() }, entries.collect());
    }
    let colors = BTreeMap::from_iter(plain.colors().iter().map(|color| (color.id.0 + 1, color.name.clone())));
    let downloads = Downloads {
        colors,
        numbers: plain.parts().iter().map(|part| part.number.clone()).collect(),
        ..Downloads::default()
    };
    link(builder.build().unwrap(), &downloads).unwrap().0.save(&shop.path("catalog.bin")).unwrap();
    let shop = shop.with_nodes();

    let browser = Browser::open(&shop.link());
    let shows_only_text = |path: &str| {
        browser.go(&(shop.origin() + path));
        browser.await_text(NAME);
        assert_eq!(
            browser.evaluate("document.querySelectorAll('#planted, img:not([src=\"/icon.svg\"])').length"),
            0,
            "{path}"
        );
    };
    browser.fill("name", NAME);
    browser.press("start");
    eventually("the hopper runs empty", || shop.rig.has_run_empty());
    let set = shop.json("status")["likely_sets"][0]["set"].as_str().unwrap().to_owned();
    ["/sets", &format!("/set?number={set}"), "/"].into_iter().for_each(shows_only_text);
    stdout(&shop.tub(&["end-pass", "--finish"]));
    browser.await_text(&format!("{NAME}: "));
    work_off_checklist(&shop, &browser);
    ["/", "/history", "/tubs/1", "/tubs/1/sheets", "/tubs/now/sheets?pack=1"].into_iter().for_each(shows_only_text);

    for (query, format) in [("missing=true", "xml"), ("", "bsx")] {
        let text = shop.get(&format!("/tubs/1/export?{query}&format={format}"));
        let parsed = format!("new DOMParser().parseFromString({}, 'text/xml')", serde_json::json!(text));
        assert_eq!(browser.evaluate(&format!("{parsed}.querySelector('REMARKS, Remarks').textContent")), NAME);
        fs::write(shop.path("list.xml"), text).unwrap();
        assert!(Lots::read(&shop.path("list.xml")).unwrap().lots.iter().all(|lot| lot.quantity > 0));
    }
    let history = shop.get("/history.csv");
    assert_eq!(history.trim_end(), stdout(&shop.run(&["history", "--csv"])).trim_end());
    assert!(
        history.matches("\"'=1+1").count() == 2 && !history.contains("\"=") && !history.contains(",="),
        "{history}"
    );
    assert!(!stdout(&shop.run(&["sheet", "--html"])).contains("<b id=planted>"));
}
