//! The page in real Chromium, when the rig or the operator goes wrong. These need `chromedriver`, and run with `-- --ignored`.

mod common;

use common::{browser::Browser, eventually, shop::Shop, stdout};
use nix::sys::signal::Signal;
use serde_json::json;

const NOT_STOPPED: &str = "The rig was NOT stopped";

/// Whether the element lies wholly on the screen, with nothing over it.
fn is_in_view(browser: &Browser, selector: &str) -> bool {
    let check = "(shown => { const { left, top, right, bottom } = shown.getBoundingClientRect();
        return left >= 0 && top >= 0 && right <= screen.width && bottom <= screen.height
            && shown.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2)) })";
    browser.evaluate(&format!("{check}(document.querySelector({}))", json!(selector))) == true
}

fn scroll_to_the_end(browser: &Browser) {
    assert_eq!(browser.evaluate("(scrollTo(0, 1e6), scrollY > 100)"), true);
}

fn title(browser: &Browser) -> String {
    browser.evaluate("document.title").as_str().unwrap_or_default().to_owned()
}

#[test]
#[ignore = "needs chromedriver"]
fn stop_says_so_when_it_has_not_stopped_the_rig() {
    let mut shop = Shop::open(None);
    shop.end("controller", Signal::SIGTERM);
    let address = format!("0.0.0.0:{}", common::free_port());
    let on_network = |shop: &mut Shop| {
        shop.spawn("controller", shop.command(&["controller"]).env("SETSORT_CONTROLLER__PAGE", &address));
        shop.await_nodes();
    };
    on_network(&mut shop);
    shop.start_slowly();
    let browser = Browser::open(&format!("http://127.0.0.1:{}", shop.link().rsplit_once(':').unwrap().1));
    browser.await_text("Pass 1 is running");

    // The page's own timer decides how soon, so what is checked is the delay that it sets.
    browser.evaluate("(own => window.setTimeout = (act, delay) => own(() => { const was = document.getElementById('not-stopped').hidden;
        act(); if (was && !document.getElementById('not-stopped').hidden) window.warnedAfter = delay }, delay))(setTimeout)");
    shop.signal("controller", Signal::SIGSTOP);
    browser.press("stop");
    browser.await_text(NOT_STOPPED);
    assert!(browser.evaluate("window.warnedAfter").as_u64().unwrap() < 3000 && is_in_view(&browser, "#not-stopped"));
    shop.signal("controller", Signal::SIGCONT);
    eventually("the warning goes", || {
        browser.text().contains("emergency stop") && !browser.text().contains(NOT_STOPPED)
    });

    shop.end("controller", Signal::SIGTERM);
    std::fs::remove_file(shop.rig_path("page.token")).unwrap();
    on_network(&mut shop);
    browser.press("stop");
    browser.await_text(NOT_STOPPED);
    browser.await_text("no longer accepts this link");
}

#[test]
#[ignore = "needs chromedriver"]
fn stop_is_on_every_screen_of_a_small_phone_with_large_text() {
    let shop = Shop::open(None);
    shop.start();
    eventually("the hopper runs empty", || shop.rig.has_run_empty());
    stdout(&shop.tub(&["end-pass", "--finish"]));
    let set = shop.json("status")["likely_sets"][0]["set"].as_str().unwrap().to_owned();
    let browser = Browser::open_at_width(&shop.link(), 320);
    let paths = format!(
        "/ /sets /set?number={set} /places/9 /places/9/pieces /pieces/3 /history /tubs/1 /tubs/1/sheets /tubs/1/export \
         /places/999 /pieces/none /nowhere"
    );
    for path in paths.split(' ') {
        browser.go(&(shop.origin() + path));
        browser.evaluate("(document.documentElement.style.fontSize = '200%', scrollTo(0, 1e6))");
        assert!(is_in_view(&browser, "button.stop"), "{path}");
        assert_eq!(browser.evaluate("document.documentElement.scrollWidth"), 320, "{path}");
    }
    browser.press("stop");
    eventually("Resume is in view", || is_in_view(&browser, "button[value=resume]"));
}

#[test]
#[ignore = "needs chromedriver"]
fn troubles_are_in_view_wherever_the_page_is_scrolled_and_old_figures_look_old() {
    let mut shop = Shop::open(None);
    shop.start_slowly();
    let browser = Browser::open(&shop.link());
    browser.await_text("Controller is working");
    scroll_to_the_end(&browser);
    assert!(is_in_view(&browser, "#state") && browser.text().contains("Pass 1 is running"));

    browser.evaluate("Object.defineProperty(document, 'hidden', { value: true, configurable: true })");
    stdout(&shop.run(&["stop"]));
    eventually("a background tab says so", || title(&browser).starts_with("⚠ Chute: emergency stop"));
    browser.evaluate("delete document.hidden");
    browser.await_text("When all is clear, press Resume.");
    assert!(is_in_view(&browser, "button[value=resume]"));
    browser.press("resume");
    browser.await_text("Pass 1 is running");

    shop.end("controller", Signal::SIGKILL);
    browser.await_text("No connection to the rig");
    scroll_to_the_end(&browser);
    let text = browser.text();
    assert!(!text.contains("is running") && !text.contains("is working") && text.contains("Last known"), "{text}");
    assert!(is_in_view(&browser, "#offline") && title(&browser).starts_with("⚠ No connection"));
    assert_ne!(browser.evaluate("getComputedStyle(document.querySelector('main')).opacity"), "1");
}

#[test]
#[ignore = "needs chromedriver"]
fn an_early_end_is_asked_about_and_taken_back_and_a_tub_is_changed_and_cancelled() {
    let shop = Shop::open(None);
    shop.set_pace(200);
    let browser = Browser::open(&shop.link());
    browser.fill("weight", "7500");
    browser.press("start");
    browser.await_text("is that in grams?");
    browser.fill("weight", "1200 g");
    browser.press("start");
    shop.await_pieces(5);

    browser.press("end-pass");
    assert!(browser.agree().contains("have been seen in this pass. Is the hopper really empty?"));
    browser.await_text("If the hopper is not empty, go on");
    browser.press("reopen");
    browser.await_text("Pass 1 is running");
    shop.await_pieces(5);

    browser.tap("#tub summary");
    browser.fill("name", "Cellar");
    browser.fill("weight", "30");
    browser.fill("cost", "12,50");
    browser.press("edit");
    browser.await_text("paid 12.5");
    let status = shop.json("status");
    assert!(status["name"] == "Cellar" && status["tub_size"].as_u64() > Some(5000), "{status}");
    browser.press("cancel");
    browser.agree();
    browser.await_text("The last tub was cancelled");
    eventually("the feeder stops", || shop.rig.with_rig(|rig| !rig.machine.feeder_on));
}

#[test]
#[ignore = "needs chromedriver"]
fn a_form_that_was_left_open_corrects_its_piece_and_so_does_a_packer() {
    let shop = Shop::open(None);
    shop.start_slowly();
    let browser = Browser::open(&format!("{}/pieces/2", shop.origin()));
    for command in ["pause", "go-on"] {
        stdout(&shop.tub(&[command]));
    }
    browser.fill("part", "m298");
    browser.fill("color", "Colour 47");
    browser.press("correct");
    browser.await_text("Pass 1 is running");
    assert!(shop.get("/pieces/2").contains("You corrected it"));

    shop.set_pace(0);
    eventually("the hopper runs empty", || shop.rig.has_run_empty());
    stdout(&shop.tub(&["end-pass", "--finish"]));
    browser.tap(".checklist input");
    browser.go(&format!("{}/tubs/1/sheets?pack=1", shop.origin()));
    assert!(!browser.text().contains("m299"));
    browser.tap("a.misread");
    browser.tap("#contents a");
    browser.tap("#alike a");
    browser.await_text("Is it something else?");
    browser.fill("part", "m299");
    browser.fill("color", "Colour 47");
    browser.press("correct");
    browser.await_text("Do these in order");
    assert_eq!(browser.evaluate("document.querySelector('.checklist input').checked"), true);
    browser.evaluate("(window.confirm = (question) => (window.asked = question, false), document.querySelector('[value=reopen]').click())");
    assert!(browser.evaluate("window.asked").to_string().contains("You have ticked"));
    assert!(shop.get("/tubs/1/sheets?pack=1").contains("m299"));
}
