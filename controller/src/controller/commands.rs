//! The operator's commands.

use std::time::Duration;

use setsort_proto::{Act, Answer, Command, CommandId, Message, NewTub, Phase, Reply};

use super::Controller;
use crate::{
    ledger::{Fact, Start},
    workflow::Workflow,
};

const REMEMBERED_COMMANDS: usize = 64;

impl Controller {
    pub(super) fn command(&mut self, now: Duration, Command { id, act }: Command) {
        let outcome = match (self.look_up(&act), self.refusals.iter().find(|(refused, _)| *refused == id)) {
            (Some(answer), _) => return self.reply(id, answer),
            // It must not act later, when the operator has given up on it.
            (_, Some((_, reason))) => return self.reply(id, Answer::Refused(reason.clone())),
            _ if self.acted.contains(&id) => Ok(()),
            _ => self.disk.fault(now).map_or(Ok(()), Err).and_then(|()| self.act(id, &act)),
        };
        match outcome {
            Ok(()) if matches!(act, Act::EndPass { .. } | Act::FeedAgain) && self.phase() == Phase::Stopping => {
                self.askers.retain(|asker| *asker != id);
                self.askers.insert(0, id);
                self.askers.truncate(REMEMBERED_COMMANDS);
            }
            Ok(()) => self.reply(id, self.status()),
            Err(reason) => {
                self.refusals.insert(0, (id, reason.clone()));
                self.refusals.truncate(REMEMBERED_COMMANDS);
                self.reply(id, Answer::Refused(reason));
            }
        }
    }

    fn act(&mut self, id: CommandId, act: &Act) -> Result<(), String> {
        let workflow = match (act, self.phase(), &mut self.workflow) {
            (Act::Start(tub), Phase::NoTub | Phase::Finished, _) => return self.start(id, tub),
            (Act::EndPass { finish }, Phase::Sorting | Phase::Stopping | Phase::AwaitingOperator, Some(workflow)) => {
                workflow.end_pass(*finish);
                workflow
            }
            (Act::Confirm, Phase::AwaitingOperator | Phase::MakingRoom, Some(workflow)) => {
                workflow.record(Fact::Confirmed);
                workflow
            }
            (Act::Price(prices), phase, Some(workflow)) if phase != Phase::Finished => {
                workflow.reprice(prices)?;
                workflow
            }
            (Act::Swept(found), phase, Some(workflow)) if phase != Phase::Finished => {
                workflow.swept(*found)?;
                workflow
            }
            (Act::FeedAgain, Phase::AwaitingOperator, Some(workflow)) => {
                workflow.feed_again()?;
                workflow
            }
            (_, Phase::NoTub | Phase::Finished, _) => return Err("no tub is being sorted; start one first".to_owned()),
            (_, Phase::AwaitingOperator | Phase::MakingRoom, _) => {
                return Err("the orders have not been confirmed; see them in the status, carry them out, and confirm"
                    .to_owned());
            }
            (_, Phase::Sorting | Phase::Stopping, _) => return Err("a pass is under way; end it first".to_owned()),
        };
        workflow.record(Fact::Acted(id));
        self.acted.push(id);
        // The orders may have emptied a bucket that stood in the way.
        self.fit_layout();
        Ok(())
    }

    /// Answers an act that changes nothing.
    fn look_up(&self, act: &Act) -> Option<Answer> {
        Some(match (act, &self.workflow) {
            (Act::Status, _) => self.status(),
            (Act::Contents, workflow) => {
                Answer::Contents(workflow.iter().flat_map(|w| w.ledger().contents()).collect())
            }
            (Act::ExplainSet(set), Some(workflow)) => workflow
                .tub()
                .explain_set(set)
                .map_or_else(|error| Answer::Refused(error.to_string()), Answer::Evidence),
            (Act::ExplainPieces(count), Some(workflow)) => {
                let (tub, count) = (workflow.tub(), usize::from(*count));
                Answer::Reasons(
                    (tub.feeds().saturating_sub(count)..).map_while(|piece| tub.explain_piece(piece)).collect(),
                )
            }
            _ => return None,
        })
    }

    fn start(&mut self, id: CommandId, tub: &NewTub) -> Result<(), String> {
        let start = Start {
            tub: tub.clone(),
            layout: self.layout.clone().ok_or("the actuator has not announced its buckets; is it running?")?,
            lessons: self.workflow.as_ref().map(Workflow::lessons).unwrap_or_default(),
            last_pieces: self.last_pieces.iter().copied().collect(),
            last_commands: [&self.acted[self.acted.len().saturating_sub(REMEMBERED_COMMANDS)..], &[id]].concat(),
        };
        self.take_up(Workflow::start(&self.knowledge, start).map_err(|error| error.to_string())?);
        self.outgoing.push(Message::Opening(self.opening()));
        tracing::info!(pieces = tub.pieces, "started a tub");
        Ok(())
    }

    pub(super) fn status(&self) -> Answer {
        Answer::Status(Box::new(self.workflow.as_ref().map(Workflow::status).unwrap_or_default()))
    }

    pub(super) fn reply(&mut self, to: CommandId, answer: Answer) {
        self.outgoing.push(Message::Reply(Reply { to, answer }));
    }
}
