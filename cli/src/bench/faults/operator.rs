//! An operator who repeats each command until it is answered, carries out the orders, and clears whatever has stopped the rig.

use std::time::Duration;

use setsort_proto::{
    Act, Answer, Command, CommandId, HaltId, Interlock, Message, NewTub, Orders, Phase, PlaceContents, RunId, TubStatus,
};

const REPEAT_AFTER: Duration = Duration::from_millis(500);
const ATTENDS_AFTER: Duration = Duration::from_secs(4);

/// What takes hands.
pub enum Deed {
    CarryOut { contents: Vec<PlaceContents>, orders: Orders, ends_pass: bool },
    ClearTheRig,
}

pub struct Operator {
    tub: NewTub,
    command: Command,
    sends_at: Duration,
    pub status: TubStatus,
    pub ends_pass_early: bool,
    /// The pass and the orders that were last carried out, so that a refused confirmation does not have them done twice.
    carried_out: Option<(u32, Orders)>,
    halt: Option<(HaltId, Duration)>,
}

impl Operator {
    pub fn new(tub: NewTub) -> Self {
        let command = Command { id: CommandId { sender: RunId(0), serial: 0 }, act: Act::Status, moment: None };
        Self {
            tub,
            command,
            sends_at: Duration::ZERO,
            status: TubStatus::default(),
            ends_pass_early: false,
            carried_out: None,
            halt: None,
        }
    }

    pub fn tick(&mut self, now: Duration) -> (Vec<Message>, Option<Deed>) {
        if now < self.sends_at {
            return (Vec::new(), None);
        }
        self.sends_at = now + REPEAT_AFTER;
        let due = self.halt.filter(|(_, since)| now >= *since + ATTENDS_AFTER).map(|(id, _)| id);
        let resume = due.map(|id| Message::Interlock(Interlock::Resume(id)));
        (resume.into_iter().chain([Message::Command(self.command.clone())]).collect(), due.map(|_| Deed::ClearTheRig))
    }

    pub fn hear(&mut self, now: Duration, message: Message, has_run_empty: bool) -> Option<Deed> {
        let answer = match message {
            Message::Reply(reply) if reply.to == self.command.id => reply.answer,
            Message::Health(_, health) if health.halt != self.halt.map(|(id, _)| id) => {
                self.halt = health.halt.map(|id| (id, now));
                return None;
            }
            _ => return None,
        };
        let (act, deed) = match answer {
            Answer::Status(status) => {
                self.status = *status;
                (self.next_act(has_run_empty), None)
            }
            Answer::Contents(contents) => {
                self.carried_out = self.status.orders.clone().map(|orders| (self.status.pass, orders));
                let ends_pass = self.status.phase != Phase::MakingRoom;
                (Act::Confirm, self.status.orders.clone().map(|orders| Deed::CarryOut { contents, orders, ends_pass }))
            }
            _ => (Act::Status, None),
        };
        self.sends_at = if act == Act::Status { now + 2 * REPEAT_AFTER } else { now };
        self.command =
            Command { id: CommandId { serial: self.command.id.serial + 1, ..self.command.id }, act, moment: None };
        deed
    }

    fn next_act(&mut self, has_run_empty: bool) -> Act {
        if self.command.act == Act::Confirm || self.status.orders.is_none() {
            self.carried_out = None;
        }
        match (self.status.phase, self.status.orders.clone()) {
            (Phase::NoTub, _) => Act::Start(self.tub.clone()),
            (_, Some(orders)) if self.carried_out == Some((self.status.pass, orders.clone())) => Act::Confirm,
            (Phase::AwaitingOperator, Some(orders)) if !has_run_empty && !orders.hopper_is_bulk => Act::Reopen,
            (_, Some(_)) => Act::Contents,
            (Phase::Sorting, _) if has_run_empty || std::mem::take(&mut self.ends_pass_early) => {
                Act::EndPass { finish: false }
            }
            _ => Act::Status,
        }
    }
}
