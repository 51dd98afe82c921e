//! Chromium at a phone's width, through chromedriver.

use std::{
    io::{BufRead, BufReader},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use nix::{
    sys::signal::{Signal, killpg},
    unistd::{Pid, Uid},
};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::eventually;

pub struct Browser {
    client: Client,
    runtime: Runtime,
    driver: Child,
    _home: tempfile::TempDir,
}

impl Browser {
    pub fn open(address: &str) -> Self {
        Self::open_at_width(address, 375)
    }

    pub fn open_at_width(address: &str, width: u32) -> Self {
        let (home, mut command) = (tempfile::tempdir().unwrap(), Command::new("chromedriver"));
        command.arg("--port=0").env("TMPDIR", home.path()).stdout(Stdio::piped()).process_group(0);
        let mut driver = command.spawn().expect("chromedriver is installed");
        let port_in =
            |line: String| line.split_once("successfully on port ")?.1.trim_end_matches('.').parse::<u16>().ok();
        let port =
            BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap).find_map(port_in).unwrap();

        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--no-proxy-server",
        ];
        flags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        flags.extend(Uid::effective().is_root().then_some("--no-sandbox"));
        let phone = json!({ "deviceMetrics": { "width": width, "height": 800, "touch": false } });
        let capabilities = [("goog:chromeOptions".to_owned(), json!({ "args": flags, "mobileEmulation": phone }))];
        let (runtime, mut builder) = (Runtime::new().unwrap(), ClientBuilder::new(HttpConnector::new()));
        let client = runtime
            .block_on(
                builder.capabilities(capabilities.into_iter().collect()).connect(&format!("http://127.0.0.1:{port}")),
            )
            .unwrap();
        let browser = Self { client, runtime, driver, _home: home };
        browser.go(address);
        browser
    }

    pub fn go(&self, address: &str) {
        self.runtime.block_on(self.client.goto(address)).unwrap();
    }

    /// Null while the page is being replaced.
    pub fn evaluate(&self, expression: &str) -> Value {
        self.runtime.block_on(self.client.execute(&format!("return {expression}"), Vec::new())).unwrap_or_default()
    }

    pub fn text(&self) -> String {
        self.evaluate("document.body.innerText").as_str().unwrap_or_default().to_owned()
    }

    /// It must also fit the phone.
    pub fn await_text(&self, text: &str) {
        eventually(text, || self.text().contains(text));
        assert_eq!(self.evaluate("document.documentElement.scrollWidth"), self.evaluate("screen.width"), "{text}");
    }

    /// Waits until the page has such a thing, and is ready for a tap.
    pub fn tap(&self, selector: &str) {
        let centred = format!(
            "(document.querySelector({})?.scrollIntoView({{block: 'center'}}), !document.body.classList.contains('busy'))",
            json!(selector)
        );
        eventually(selector, || {
            self.evaluate(&centred) == true
                && self
                    .runtime
                    .block_on(async { self.client.find(Locator::Css(selector)).await?.click().await })
                    .is_ok()
        });
    }

    pub fn press(&self, act: &str) {
        self.tap(&format!("button[value={act}]"));
    }

    /// Returns the question.
    pub fn agree(&self) -> String {
        let question = || self.runtime.block_on(self.client.get_alert_text());
        eventually("the page asks", || question().is_ok());
        let question = question().unwrap();
        self.runtime.block_on(self.client.accept_alert()).unwrap();
        question
    }

    pub fn fill(&self, name: &str, text: &str) {
        let typed = self.runtime.block_on(async {
            let field = self.client.wait().for_element(Locator::Css(&format!("input[name={name}]"))).await?;
            field.clear().await?;
            field.send_keys(text).await
        });
        typed.unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The page says:\n{}", self.text());
        }
        self.runtime.block_on(self.client.clone().close()).ok();
        killpg(Pid::from_raw(self.driver.id() as i32), Signal::SIGKILL).ok();
        self.driver.wait().ok();
    }
}
