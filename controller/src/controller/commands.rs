//! The operator's commands.

use std::time::Duration;

use setsort_proto::{Act, Answer, Command, CommandId, Message, NewTub, Phase, Reply, TubStatus};

use super::Controller;
use crate::{
    ledger::{Fact, Start},
    workflow::Workflow,
};

const REMEMBERED_COMMANDS: usize = 64;
const MOVED_ON: &str = "the rig has moved on since you looked, so this was not done; it may have been done already";
const OTHER_TUB: &str = "that was about an earlier tub, and another has been started since";
const NO_TUB: &str = "no tub is being sorted; start one first";

impl Controller {
    pub(super) fn command(&mut self, now: Duration, Command { id, act, moment }: Command) {
        let has_moved_on = moment.is_some_and(|seen| match self.ledger() {
            Some(ledger) if act.holds_for_the_tub() => !ledger.has_had_moment(seen),
            ledger => seen != ledger.map_or(0, |ledger| ledger.moment),
        });
        if act.only_asks() {
            let answer = if has_moved_on { Answer::Refused(OTHER_TUB.to_owned()) } else { self.look_up(now, &act) };
            return self.reply(id, answer);
        }
        let outcome = match self.refusals.iter().find(|(refused, _)| *refused == id) {
            // It must not act later, when the operator has given up on it.
            Some((_, reason)) => return self.reply(id, Answer::Refused(reason.clone())),
            _ if self.acted.contains(&id) => Ok(()),
            _ if has_moved_on => Err(if act.holds_for_the_tub() { OTHER_TUB } else { MOVED_ON }.to_owned()),
            _ => self.disk.fault(now).map_or(Ok(()), Err).and_then(|()| self.act(id, &act)),
        };
        match outcome {
            Ok(())
                if matches!(act, Act::EndPass { .. } | Act::FeedAgain | Act::Tend(..) | Act::Price(_))
                    && self.phase() == Phase::Stopping =>
            {
                self.askers.retain(|asker| *asker != id);
                self.askers.insert(0, id);
                self.askers.truncate(REMEMBERED_COMMANDS);
            }
            Ok(()) => self.reply(id, self.status_answer(now)),
            Err(reason) => {
                self.refusals.insert(0, (id, reason.clone()));
                self.refusals.truncate(REMEMBERED_COMMANDS);
                self.reply(id, Answer::Refused(reason));
            }
        }
    }

    fn act(&mut self, id: CommandId, act: &Act) -> Result<(), String> {
        let phase = self.phase();
        let workflow = match (act, &mut self.workflow) {
            (Act::Start(tub), _) if matches!(phase, Phase::NoTub | Phase::Finished) => return self.start(id, tub),
            (_, Some(workflow)) => workflow,
            _ => return Err(NO_TUB.to_owned()),
        };
        match (act, phase) {
            (Act::Edit(edit), _) => workflow.edit(edit)?,
            (Act::Tend(bucket, chore), Phase::Finished) => {
                let layout = self.layout.clone().unwrap_or(workflow.ledger().layout.clone());
                workflow.tend_between_tubs(&layout, *bucket, *chore)?
            }
            (_, Phase::Finished) => return Err(NO_TUB.to_owned()),
            // Nobody waits for it, and a repeat does no harm.
            (Act::Quote(prices), _) => return workflow.reprice(prices),
            (Act::Cancel, _) => workflow.cancel()?,
            (Act::Reopen, _) => workflow.reopen()?,
            (Act::EndPass { finish }, Phase::Sorting | Phase::Stopping | Phase::AwaitingOperator) => {
                workflow.end_pass(*finish)?
            }
            (Act::Confirm, Phase::AwaitingOperator | Phase::MakingRoom) => workflow.confirm(),
            (Act::FeedAgain, Phase::AwaitingOperator) => workflow.feed_again()?,
            (Act::Price(prices), _) => workflow.set_prices(prices)?,
            (Act::Swept(found), _) => workflow.swept(*found)?,
            (Act::Pause(is_paused), Phase::Sorting | Phase::MakingRoom) => workflow.record(Fact::Paused(*is_paused)),
            (Act::Judge(set, verdict), Phase::Sorting) => workflow.judge(set, *verdict)?,
            (Act::Correct { piece, part, color }, _) => workflow.correct(*piece, part, color)?,
            (Act::Tend(bucket, chore), Phase::Sorting) => workflow.tend(*bucket, *chore)?,
            (_, Phase::AwaitingOperator | Phase::MakingRoom) => {
                return Err("the orders have not been confirmed; carry them out, and confirm".to_owned());
            }
            (Act::Confirm, _) => return Err("there are no orders to confirm; the pass goes on".to_owned()),
            (Act::Start(_) | Act::FeedAgain, _) => {
                return Err("a pass is under way; end it first".to_owned());
            }
            _ => return Err("the last pieces are landing, and orders will follow".to_owned()),
        }
        if matches!(act, Act::Pause(_)) {
            self.pace.stop().into_iter().for_each(|time| workflow.record(Fact::ran(time)));
        }
        workflow.record(Fact::Acted(id));
        self.acted.push(id);
        // The orders may have emptied a bucket that stood in the way.
        self.fit_layout();
        Ok(())
    }

    /// Answers an act that changes nothing.
    fn look_up(&self, now: Duration, act: &Act) -> Answer {
        match (act, &self.workflow) {
            (Act::Contents, workflow) => {
                Answer::Contents(workflow.iter().flat_map(|w| w.ledger().contents()).collect())
            }
            (Act::ExplainSet(set), Some(workflow)) => match workflow.explain_set(set) {
                Ok(evidence) => Answer::Evidence(evidence.into()),
                Err(error) => Answer::Refused(error.to_string()),
            },
            (Act::ExplainPieces(count), Some(workflow)) => Answer::Reasons(workflow.last_pieces((*count).into())),
            (Act::ExplainPiece(number), Some(workflow)) => workflow.explain_piece(*number),
            (Act::PiecesIn(place, filter), Some(workflow)) => Answer::Reasons(workflow.pieces_in(place, filter)),
            (Act::Packs, Some(workflow)) => Answer::Packs(workflow.ledger().tub.name.clone(), workflow.packs()),
            (Act::Inventory(place), Some(workflow)) => {
                Answer::Inventory(workflow.ledger().tub.name.clone(), workflow.inventory(place.as_ref()))
            }
            (Act::Status, _) => self.status_answer(now),
            _ => Answer::Refused(NO_TUB.to_owned()),
        }
    }

    fn start(&mut self, id: CommandId, tub: &NewTub) -> Result<(), String> {
        let start = Start {
            tub: tub.clone(),
            layout: self.layout.clone().ok_or("the actuator has not announced its buckets; is it running?")?,
            lessons: self.workflow.as_ref().map(Workflow::lessons).unwrap_or_default(),
            disabled: self.workflow.as_ref().map(Workflow::disabled_buckets).unwrap_or_default(),
            last_pieces: self.last_pieces.iter().chain(&self.unclaimed).copied().collect(),
            last_commands: [&self.acted[self.acted.len().saturating_sub(REMEMBERED_COMMANDS)..], &[id]].concat(),
        };
        self.take_up(Workflow::start(&self.knowledge, start).map_err(|error| error.to_string())?);
        self.tubs += 1;
        self.outgoing.push(Message::Opening(self.opening()));
        tracing::info!(pieces = tub.pieces, "started a tub");
        Ok(())
    }

    pub(super) fn status(&self, now: Duration) -> TubStatus {
        TubStatus {
            number: self.tubs,
            pieces_per_minute: self.pace.per_minute(now),
            ..self.workflow.as_ref().map(Workflow::status).unwrap_or_default()
        }
    }

    pub(super) fn status_answer(&self, now: Duration) -> Answer {
        Answer::Status(Box::new(self.status(now)))
    }

    pub(super) fn reply(&mut self, to: CommandId, answer: Answer) {
        self.outgoing.push(Message::Reply(Reply { to, answer }));
    }
}
