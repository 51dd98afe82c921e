//! The bridge's state machine: an event and the time go in, messages come out.

use std::{collections::BTreeMap, time::Duration};

use setsort_proto::{
    Classified, ClockPing, Fact, IdSpace, Message, Node, PieceId, Presence, Reading, RunId, Seen, Stored, Topic,
    Trouble, TroubleKind,
    node::{
        Incoming, Monitor, Outbox, Problem,
        lines::{self, Guesses},
    },
};

use crate::clock::RigClock;

const PING_EVERY: Duration = Duration::from_secs(2);
/// Ticks come more often, so this process has been held up.
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
const BACKLOG_READ_WITHIN: Duration = Duration::from_millis(20);
const PING_AGAIN_AFTER: Duration = Duration::from_millis(100);

#[derive(Clone, Debug)]
pub enum Event {
    /// One line from the classifier.
    Line(Vec<u8>),
    /// The camera saw a piece at this time, which is past. Its reading follows under the same number.
    Passed {
        number: u64,
        at: Duration,
        speed: Option<f32>,
    },
    Read(u64, Reading),
    Problem(Problem, String),
    /// While there is one, pieces would go unseen, and the actuator holds the feeder.
    Fault(Option<Trouble>),
    Broker(Incoming),
    Tick,
}

impl Event {
    pub fn blind(cause: impl Into<String>, remedy: Option<&str>) -> Self {
        Self::Fault(Some(Trouble::new(TroubleKind::Source, cause, remedy)))
    }
}

#[derive(Debug)]
pub struct Bridge {
    run: RunId,
    /// Of lines that do not say.
    pub ids: IdSpace,
    unread: BTreeMap<u64, Seen>,
    lines_read: u64,
    pieces_seen: u64,
    clock: RigClock,
    ping_at: Duration,
    outbox: Outbox<Classified>,
    stepped_at: Duration,
    /// Since when lines may have been waiting, and until when they may still be read.
    held_up: Option<(Duration, Duration)>,
    actuator: Option<RunId>,
    monitor: Monitor,
}

impl Bridge {
    pub const TOPICS: [Topic; 4] =
        [Topic::Stored, Topic::ClockPong, Topic::Presence(Node::Actuator), Topic::Presence(Node::Controller)];

    /// `left_over` are the pieces that an earlier run could not get confirmed.
    pub fn new(run: RunId, left_over: Vec<Classified>) -> Self {
        Self {
            run,
            ids: IdSpace::default(),
            unread: BTreeMap::new(),
            lines_read: 0,
            pieces_seen: 0,
            clock: RigClock::default(),
            ping_at: Duration::ZERO,
            outbox: Outbox::new(left_over.into_iter().map(|classified| (classified.seen.piece, classified))),
            stepped_at: Duration::ZERO,
            held_up: None,
            actuator: None,
            monitor: Monitor::new(Node::VisionBridge),
        }
    }

    /// The pieces that the controller has not confirmed.
    pub fn outbox(&self) -> &Outbox<Classified> {
        &self.outbox
    }

    /// Those pieces, if the copy on disk is due to be renewed.
    pub fn to_remember(&mut self, now: Duration) -> Option<Vec<Classified>> {
        self.outbox.needs_writing(now).then(|| self.outbox.facts())
    }

    pub fn has_rig_time(&self) -> bool {
        self.clock.actuator_run().is_some()
    }

    /// There is an actuator, and a piece seen now could not be given a time on its clock.
    pub fn awaits_clock(&self) -> bool {
        self.actuator.is_some() && self.actuator != self.clock.actuator_run()
    }

    /// `now` is the time since the bridge started.
    pub fn step(&mut self, now: Duration, event: Event) -> Vec<Message> {
        let mut outgoing = Vec::new();
        let stepped_at = std::mem::replace(&mut self.stepped_at, now);
        if now > stepped_at + LONGEST_PAUSE {
            let since = self.held_up.filter(|(_, until)| stepped_at <= *until).map_or(stepped_at, |(since, _)| since);
            self.held_up = Some((since, now + BACKLOG_READ_WITHIN));
        }
        match event {
            Event::Line(line) => outgoing.extend(self.read(now, &line).into_iter().flatten()),
            Event::Passed { number, at, speed } => {
                let seen = self.sight(at, Duration::ZERO, speed);
                self.unread.insert(number, seen);
                outgoing.push(Message::Seen(seen));
            }
            Event::Read(number, reading) => {
                outgoing.extend(
                    self.unread.remove(&number).map(|seen| self.keep(now, Classified { seen, reading, tag: None })),
                );
            }
            Event::Problem(problem, cause) => self.monitor.count(problem, cause),
            Event::Fault(fault) => {
                self.monitor.set_trouble(fault);
                outgoing.extend(self.monitor.news());
            }
            Event::Broker(Incoming::Message(message)) => self.receive(now, message),
            Event::Broker(incoming) => self.monitor.watch(&incoming),
            Event::Tick => outgoing.extend(self.outbox.due(now).map(Message::Classified).chain(self.monitor.news())),
        }
        if now >= self.ping_at {
            self.ping_at = now + if self.awaits_clock() { PING_AGAIN_AFTER } else { PING_EVERY };
            outgoing.push(Message::ClockPing(ClockPing { asker: self.run, asker_micros: now.as_micros() as u64 }));
        }
        outgoing
    }

    fn read(&mut self, now: Duration, line: &[u8]) -> Option<[Message; 2]> {
        self.lines_read += 1;
        if line.trim_ascii().is_empty() {
            return None;
        }
        let blur = self.held_up.filter(|(_, until)| now <= *until).map_or(Duration::ZERO, |(since, _)| now - since);
        // The piece is there whatever the classifier made of it.
        let guesses = lines::parse::<Guesses>(line).map(|guesses| guesses.in_ids_of(self.ids));
        let (tag, age_ms, speed) = guesses.as_ref().map_or((None, 0, None), |line| (line.tag, line.age_ms, line.speed));
        let seen = self.sight(now.saturating_sub(Duration::from_millis(age_ms.into())), blur, speed);
        let reading = guesses.and_then(Reading::try_from).unwrap_or_else(|cause| {
            let line = self.lines_read;
            self.monitor
                .count(Problem::MalformedLine, format_args!("input line {line} counts as an unread piece: {cause}"));
            Reading::default()
        });
        Some([Message::Seen(seen), self.keep(now, Classified { seen, reading, tag })])
    }

    fn sight(&mut self, at: Duration, blur: Duration, speed: Option<f32>) -> Seen {
        self.pieces_seen += 1;
        Seen {
            piece: PieceId { run: self.run, serial: self.pieces_seen - 1 },
            at: self.clock.rig_time(at),
            blur_millis: blur.as_millis().try_into().unwrap_or(u16::MAX),
            speed: speed.map(|speed| speed.round() as u16),
        }
    }

    fn keep(&mut self, now: Duration, classified: Classified) -> Message {
        self.outbox.keep(now, classified.seen.piece, classified.clone());
        Message::Classified(classified)
    }

    fn receive(&mut self, now: Duration, message: Message) {
        match message {
            Message::Stored(Stored { piece, fact: Fact::Classified }) => self.outbox.confirm(piece),
            Message::ClockPong(pong) if pong.ping.asker == self.run => self.clock.learn(now, pong),
            Message::Presence(Node::Actuator, Presence::Online(run)) => {
                (self.actuator, self.ping_at) = (Some(run), now);
            }
            Message::Presence(Node::Controller, _) => self.outbox.hurry(),
            Message::Presence(Node::Actuator, Presence::Offline) => self.actuator = None,
            _ => {}
        }
    }
}
