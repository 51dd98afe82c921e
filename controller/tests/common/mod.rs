//! The controller's state machine on virtual time, with a disk.
#![allow(dead_code, reason = "each test file uses its own part")]

use std::{sync::Arc, time::Duration};

use setsort_catalog::{Catalog, CatalogBuilder, Entry, Prices, Role, Set};
use setsort_controller::{
    Controller, Event, Output,
    ledger::{Fact, store::LastTub},
    provenance::Provenance,
};
use setsort_engine::{Economics, Knowledge};
use setsort_proto::{node::Incoming, *};
use setsort_sim::{Faults, Recipe, TrueTub, Workshop};

pub const LAYOUT: Layout =
    Layout { buckets: 8, safe: Bucket(7), capacity: None, feeder_lag_millis: 0, transit_millis: 0, travel: None };

pub struct Desk {
    pub controller: Controller,
    pub workshop: Workshop,
    pub now: Duration,
    pub sent: Vec<Message>,
    pub commands: u32,
    pub on_disk: Vec<Fact>,
    /// While there is a list, facts stay in it.
    pub stalled: Option<Vec<Fact>>,
}

impl Desk {
    pub fn new() -> Self {
        Self::with_tub(Recipe::clean(3), Faults::default(), 1)
    }

    pub fn with_tub(recipe: Recipe, faults: Faults, seed: u64) -> Self {
        let made_up = setsort_sim::made_up_catalog(300);
        let tub = TrueTub::fill(&made_up.catalog, recipe, None, seed).unwrap();
        let prices = Prices::new(&made_up.catalog, made_up.prices);
        let knowledge = Arc::new(Knowledge::new(made_up.catalog, prices, Economics::default(), None));
        let workshop = Workshop::new(knowledge.clone(), tub, faults, seed);
        Self {
            controller: Controller::new(RunId(1), knowledge, Provenance::default(), LastTub::default()).unwrap(),
            workshop,
            now: Duration::ZERO,
            sent: Vec::new(),
            commands: 0,
            on_disk: Vec::new(),
            stalled: None,
        }
    }

    pub fn sorting() -> Self {
        let mut desk = Self::new();
        desk.hear(Message::Layout(LAYOUT));
        desk.ask(Act::Start(desk.workshop.weigh()));
        desk
    }

    pub fn step(&mut self, event: Event) -> &[Message] {
        let before = self.sent.len();
        let mut next = Some(event);
        while let Some(event) = next.take() {
            for output in self.controller.step(self.now, event) {
                match (output, &mut self.stalled) {
                    (Output::Publish(message), _) => self.sent.push(message),
                    (Output::Decided(_) | Output::Status(_), _) => {}
                    (Output::Write(facts), Some(stalled)) => stalled.extend(facts),
                    (Output::Write(facts), None) => {
                        self.on_disk.extend(facts);
                        next = Some(Event::Disk(Ok(self.controller.facts_written())));
                    }
                }
            }
            self.controller.refine();
        }
        &self.sent[before..]
    }

    pub fn end_stall(&mut self) -> &[Message] {
        self.on_disk.extend(self.stalled.take().unwrap());
        self.step(Event::Disk(Ok(self.controller.facts_written())))
    }

    /// From the disk, through the JSON that is really there.
    pub fn restart_with(&mut self, knowledge: Arc<Knowledge>, lost_power: bool) {
        self.on_disk.extend(lost_power.then_some(Fact::PowerFailed));
        let facts = serde_json::from_str(&serde_json::to_string(&self.on_disk).unwrap()).unwrap();
        self.controller =
            Controller::new(RunId(1), knowledge, Provenance::default(), LastTub { facts, number: 1 }).unwrap();
        self.stalled = None;
        self.wait(0);
    }

    pub fn restart_with_rules(&mut self, rules: Vec<setsort_engine::Rule>) {
        Arc::make_mut(&mut self.workshop.knowledge).set_rules(Some(rules)).unwrap();
        self.restart();
    }

    pub fn restart(&mut self) {
        self.restart_with(self.workshop.knowledge.clone(), false);
    }

    /// Feeds at most so many pieces, and does what the operator would when the feeder stops. Returns whether there is more to do.
    pub fn work(&mut self, pieces: usize) -> bool {
        for _ in 0..pieces {
            let Some((trip, reading)) = self.wants_pieces().then(|| self.workshop.feed()).flatten() else { break };
            let bucket = self.classify(trip, reading).unwrap();
            self.workshop.floor.land(trip, bucket);
            self.land(trip, bucket);
        }
        let status = self.status();
        match (status.phase, status.orders) {
            (Phase::Finished, _) => return false,
            (Phase::MakingRoom, Some(orders)) => self.workshop.floor.make_room(&orders),
            (_, Some(orders)) => self.workshop.floor.end_pass(&orders),
            (_, None) => {
                return self.workshop.floor.in_hopper() > 0 || self.ask(Act::EndPass { finish: false }).is_some();
            }
        }
        self.ask(Act::Confirm).is_some()
    }

    pub fn hear(&mut self, message: Message) -> &[Message] {
        self.step(Event::Broker(Incoming::Message(message)))
    }

    pub fn wait(&mut self, seconds: u64) -> &[Message] {
        self.now += Duration::from_secs(seconds);
        self.step(Event::Tick)
    }

    pub fn ask(&mut self, act: Act) -> Option<Answer> {
        self.ask_at(None, act)
    }

    pub fn ask_at(&mut self, moment: Option<u64>, act: Act) -> Option<Answer> {
        self.commands += 1;
        answer(self.hear(Message::Command(Command {
            id: CommandId { sender: RunId(5), serial: self.commands },
            act,
            moment,
        })))
    }

    pub fn status(&mut self) -> TubStatus {
        let Some(Answer::Status(status)) = self.ask(Act::Status) else { panic!("no status") };
        *status
    }

    pub fn classify(&mut self, serial: usize, reading: Reading) -> Option<Bucket> {
        let seen = Seen { piece: piece(serial), at: None, blur_millis: 0, speed: None };
        let route = |message: &Message| if let Message::Route(route) = message { Some(route.bucket) } else { None };
        self.hear(Message::Classified(Classified { seen, reading, tag: None })).iter().find_map(route)
    }

    pub fn land(&mut self, serial: usize, bucket: Bucket) -> &[Message] {
        self.hear(Message::Landed(Landed { piece: piece(serial), landing: Landing::Sensed(bucket) }))
    }

    /// Feeds the hopper. `chute` says where each piece falls, given its serial and its route.
    pub fn feed(&mut self, chute: impl Fn(usize, Bucket) -> Bucket) {
        while self.wants_pieces()
            && let Some((trip, reading)) = self.workshop.feed()
        {
            let bucket = chute(trip, self.classify(trip, reading).unwrap());
            self.workshop.floor.land(trip, bucket);
            self.land(trip, bucket);
        }
        self.wait(1);
    }

    pub fn wants_pieces(&self) -> bool {
        self.sent.iter().rev().find_map(|m| if let Message::Feed(feed) = m { Some(feed.wanted) } else { None }).unwrap()
    }

    pub fn fault(&self) -> Option<String> {
        self.sent
            .iter()
            .rev()
            .find_map(|m| if let Message::Health(_, health) = m { Some(health.fault.clone()) } else { None })?
    }

    pub fn problems(&mut self, name: &str) -> u64 {
        let count = |message: &Message| {
            if let Message::Health(_, health) = message { Some(health.problems[name]) } else { None }
        };
        self.wait(0).iter().find_map(count).unwrap()
    }
}

pub fn piece(serial: usize) -> PieceId {
    PieceId { run: RunId(2), serial: serial as u64 }
}

pub fn answer(messages: &[Message]) -> Option<Answer> {
    messages
        .iter()
        .find_map(|message| if let Message::Reply(reply) = message { Some(reply.answer.clone()) } else { None })
}

pub fn refused(answer: Option<Answer>, cause: &str) -> bool {
    matches!(answer, Some(Answer::Refused(reason)) if reason.contains(cause))
}

/// The same sets and parts in reverse order, as a later download might have them.
pub fn reordered(catalog: &Catalog) -> Catalog {
    let mut builder = CatalogBuilder::default();
    catalog.colors().iter().for_each(|color| builder.add_color(color.clone()));
    for name in catalog.categories() {
        builder.add_category(name);
    }
    for theme in catalog.themes() {
        builder.add_theme(theme.clone());
    }
    let mut parts = Vec::from_iter(
        catalog.parts().iter().rev().map(|part| builder.add_part(&part.number, &part.name, part.category)),
    );
    parts.reverse();
    for set in catalog.sets().iter().rev() {
        let entries = set.lines.iter().flat_map(|line| {
            let (part, color) =
                (parts[catalog.element(line.element).part.index()], catalog.element(line.element).color);
            [(line.needs, Role::Needed), (line.spares, Role::Spare)].map(|(count, role)| Entry {
                part,
                color,
                quantity: count.into(),
                role,
            })
        });
        builder.add_set(Set { lines: Vec::new(), ..set.clone() }, entries.filter(|entry| entry.quantity > 0).collect());
    }
    builder.build().unwrap()
}
