//! A rig as a user runs it: three processes started by hand, `setsort tub`, and a board on a pseudo-terminal.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{PipeReader, PipeWriter},
    path::PathBuf,
    process::{Child, Command, Output, Stdio},
    sync::Arc,
    time::Duration,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::{Value, json};
use setsort::broker::EmbeddedBroker;
use setsort_catalog::Prices;
use setsort_engine::{Economics, Knowledge};
use setsort_proto::{
    Bucket,
    node::{BrokerAddress, process},
};
use setsort_sim::{Blueprint, BoardKind, Faults, PtyRig, Recipe, TrueTub, Workshop};
use tempfile::TempDir;

use super::{eventually, setsort, stdout};

pub const SAFE_BUCKET: u16 = 9;
pub const NODES: [&str; 3] = ["actuator", "vision-bridge", "controller"];

pub struct Shop {
    pub home: TempDir,
    pub name: String,
    pub address: BrokerAddress,
    pub embedded: Option<EmbeddedBroker>,
    pub rig: PtyRig,
    pub classifier: PipeWriter,
    lines: PipeReader,
    pub processes: BTreeMap<String, Child>,
}

impl Shop {
    pub fn open(broker: Option<String>) -> Self {
        Self::furnish(broker, Blueprint { safe: Bucket(SAFE_BUCKET), ..Blueprint::instant(BoardKind::Native, 10) })
            .with_nodes()
    }

    /// With no node running yet.
    pub fn furnish(broker: Option<String>, blueprint: Blueprint) -> Self {
        let home = tempfile::tempdir().unwrap();
        let embedded = broker.is_none().then(|| process::block_on(EmbeddedBroker::start(0)).unwrap());
        let address = broker.map_or_else(|| embedded.as_ref().unwrap().address.clone(), |text| text.parse().unwrap());

        let catalog = setsort_sim::made_up_catalog(300).catalog;
        catalog.save(&setsort_catalog::stored_path(home.path())).unwrap();
        let (tub, prices) = (TrueTub::fill(&catalog, Recipe::clean(4), None, 2).unwrap(), Prices::new(&catalog, []));
        let workshop =
            Workshop::new(Arc::new(Knowledge::new(catalog, prices, Economics::default(), None)), tub, Faults::USUAL, 2);
        let (lines, classifier) = std::io::pipe().unwrap();
        let rig = PtyRig::start(blueprint, Some(workshop), &home.path().join("port"), classifier.try_clone().unwrap())
            .unwrap();

        let name = format!("test-{}", process::new_run_id().0);
        let shop = Self { home, name, address, embedded, rig, classifier, lines, processes: BTreeMap::new() };
        shop.configure(blueprint, "");
        shop
    }

    pub fn configure(&self, blueprint: Blueprint, of_broker: &str) {
        let (name, address) = (&self.name, &self.address);
        let settings = format!(
            "rig = '{name}'\ndata_dir = '.'\ncontroller.page = '127.0.0.1:0'\n[broker]\naddress = '{address}'\n{of_broker}\n[actuator]\nport = 'port'\n{blueprint}"
        );
        fs::write(
            self.path("setsort.toml"),
            settings.replace("[actuator.gate]", "[actuator.gate]\nroute_timeout_ms = 60000"),
        )
        .unwrap();
    }

    pub fn with_nodes(mut self) -> Self {
        NODES.into_iter().for_each(|node| self.start_node(node));
        self.await_nodes();
        self
    }

    pub fn await_nodes(&self) {
        self.await_status("the nodes come online", |status| {
            status["nodes"].as_object().is_some_and(|nodes| nodes.values().all(|node| node["online"] == true))
        });
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn rig_path(&self, name: &str) -> PathBuf {
        self.path("rigs").join(&self.name).join(name)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = setsort(self.home.path());
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    pub fn start_node(&mut self, node: &str) {
        self.spawn(node, &mut self.command(&[node]));
    }

    pub fn spawn(&mut self, name: &str, command: &mut Command) {
        let log = File::options().append(true).create(true).open(self.path(name)).unwrap();
        self.spawn_with_log(name, command, log.into());
    }

    pub fn spawn_with_log(&mut self, name: &str, command: &mut Command, log: Stdio) {
        let input = if ["vision-bridge", "up"].contains(&name) {
            self.lines.try_clone().unwrap().into()
        } else {
            Stdio::null()
        };
        self.processes.insert(name.to_owned(), command.stdin(input).stdout(Stdio::null()).stderr(log).spawn().unwrap());
    }

    pub fn signal(&self, name: &str, signal: Signal) {
        kill(Pid::from_raw(self.processes[name].id() as i32), signal).unwrap();
    }

    /// As a full disk does. The process must ignore SIGXFSZ.
    pub fn limit_file_size(&self, name: &str, bytes: &str) {
        let pid = self.processes[name].id().to_string();
        stdout(&Command::new("prlimit").args([&format!("--fsize={bytes}"), "--pid", &pid]).output().unwrap());
    }

    /// It comes back with nothing retained.
    pub fn restart_broker(&mut self) {
        self.embedded = None;
        eventually("the port is free", || {
            self.embedded = process::block_on(EmbeddedBroker::start(self.address.port)).ok();
            self.embedded.is_some()
        });
    }

    pub fn end(&mut self, name: &str, signal: Signal) {
        let mut child = self.processes.remove(name).unwrap();
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        assert_eq!(child.wait().unwrap().success(), signal != Signal::SIGKILL, "{}", self.log(name));
    }

    pub fn tub(&self, arguments: &[&str]) -> Output {
        self.command(&["tub"]).args(arguments).output().unwrap()
    }

    pub fn json(&self, command: &str) -> Value {
        serde_json::from_slice(&self.tub(&[command, "--json"]).stdout).unwrap_or_default()
    }

    pub fn await_status(&self, what: &str, holds: impl Fn(&Value) -> bool) {
        eventually(what, || holds(&self.json("status")));
    }

    pub fn start(&self) {
        eventually("the tub starts", || self.tub(&["start", "--weight", "1,2"]).status.success());
    }

    /// Slowly, so that there is time to interfere.
    pub fn start_slowly(&self) {
        self.set_pace(20);
        self.start();
        self.await_pieces(10);
    }

    pub fn set_pace(&self, millis: u64) {
        self.rig.with_rig(|rig| rig.machine.blueprint.feed_time = Duration::from_millis(millis));
    }

    pub fn feeds(&self) -> usize {
        self.rig.with_workshop(|workshop| workshop.floor.feeds())
    }

    pub fn await_pieces(&self, more: usize) {
        let before = self.feeds();
        eventually("more pieces are fed", || self.feeds() >= before + more);
    }

    pub fn log(&self, node: &str) -> String {
        fs::read_to_string(self.path(node)).unwrap()
    }

    pub fn mqtt(&self) -> (rumqttc::Client, rumqttc::Connection) {
        let mut options =
            rumqttc::MqttOptions::new(process::new_run_id().0.to_string(), &self.address.host, self.address.port);
        options.set_max_packet_size(1 << 20, 1 << 20);
        rumqttc::Client::new(options, 1)
    }

    pub fn publish(&self, topic: &str, payload: Vec<u8>) {
        let (client, mut connection) = self.mqtt();
        client.publish(format!("setsort/{}/{topic}", self.name), rumqttc::QoS::AtLeastOnce, false, payload).unwrap();
        connection
            .iter()
            .find(|event| matches!(event.as_ref().unwrap(), rumqttc::Event::Incoming(rumqttc::Packet::PubAck(_))));
    }

    /// What the broker has for a newcomer, or else the next message.
    pub fn retained(&self, topic: &str) -> String {
        let (client, mut connection) = self.mqtt();
        client.subscribe(topic, rumqttc::QoS::AtLeastOnce).unwrap();
        loop {
            if let rumqttc::Event::Incoming(rumqttc::Packet::Publish(publish)) = connection.recv().unwrap().unwrap() {
                return String::from_utf8(publish.payload.into()).unwrap();
            }
        }
    }

    pub fn retained_status(&self) -> Value {
        serde_json::from_str(&self.retained(&format!("setsort/{}/controller/status", self.name))).unwrap()
    }

    /// Feeds the rest, ends the pass, and checks the ledger.
    pub fn finish_pass(&self, most_in_doubt: u64) {
        self.set_pace(0);
        eventually("the hopper runs empty", || self.rig.has_run_empty());
        self.await_status("the controller is there", |status| status["phase"] == "sorting");
        stdout(&self.tub(&["end-pass"]));
        self.assert_ledger_is_true(most_in_doubt);
    }

    /// No bucket has more listed than it holds, and no more are missing than are in doubt.
    pub fn assert_ledger_is_true(&self, most_in_doubt: u64) {
        let truth: Vec<_> =
            self.rig.with_workshop(|w| w.floor.whereabouts().into_values().map(ToString::to_string).collect());
        let (status, mut listed) = (self.json("status"), 0);
        for place in status["places"].as_array().unwrap() {
            let (name, pieces) = (format!("bucket {}", place["place"]), place["pieces"].as_u64().unwrap());
            let held = truth.iter().filter(|true_place| **true_place == name).count() as u64;
            assert!(
                pieces == held
                    || (pieces < held && status["doubtful_places"].as_array().unwrap().contains(&place["place"])),
                "{name}: {status}"
            );
            listed += pieces;
        }
        let in_doubt = status["in_doubt"].as_u64().unwrap();
        assert!(in_doubt <= most_in_doubt && listed + in_doubt >= self.feeds() as u64, "{status}");
        assert_eq!(status["feeds"], json!(listed + in_doubt - status["unseen"].as_u64().unwrap()));
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        for child in self.processes.values_mut() {
            child.kill().and_then(|()| child.wait()).unwrap();
        }
        if std::thread::panicking() {
            for node in NODES {
                eprintln!("The {node}'s log:\n{}", fs::read_to_string(self.path(node)).unwrap_or_default());
            }
        }
    }
}
