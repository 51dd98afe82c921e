//! The conversation with the board: sequence numbers, repeats, and what became of a release.

use std::time::Duration;

use setsort_proto::serial::{Deframer, Frame, FrameError, Order, Position, Progress, Report, Request};

const REPEAT_AFTER: Duration = Duration::from_millis(100);
/// Well within the board's watchdog.
const POLL_AFTER: Duration = Duration::from_millis(250);
/// A release that is unanswered for this long is not sent again. The board is asked whether it took it.
const RELEASE_EXPIRES: Duration = Duration::from_millis(800);
const SILENT_AFTER: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Fell(Position),
    NothingFell,
    /// The board restarted, and cannot say whether the gate had opened.
    BoardReset,
    /// The board never got the order, so the piece is still at the gate.
    NotTaken,
}

#[derive(Debug, Default)]
pub struct Link {
    deframer: Deframer,
    greeted: bool,
    /// The latest request, answered or not.
    last: Option<Sent>,
    /// The sequence number of the release whose outcome is not known yet.
    release: Option<u16>,
    report: Report,
    heard_at: Duration,
}

#[derive(Clone, Copy, Debug)]
struct Sent {
    request: Request,
    first_at: Duration,
    last_at: Duration,
    answered: bool,
}

impl Link {
    pub fn is_silent(&self, now: Duration) -> bool {
        now >= self.heard_at + SILENT_AFTER
    }

    pub fn is_up(&self, now: Duration) -> bool {
        self.greeted && !self.is_silent(now)
    }

    /// Whether a move or release given to [`next_frame`](Self::next_frame) now would be sent.
    pub fn is_free(&self) -> bool {
        self.greeted && !self.report.busy && self.release.is_none() && self.last.is_some_and(|sent| sent.answered)
    }

    pub fn feeder_is_off(&self) -> bool {
        self.last.is_none_or(|sent| sent.answered && !sent.request.feeder_on)
    }

    /// Takes one byte from the board.
    pub fn receive(&mut self, now: Duration, byte: u8) -> Result<Option<Outcome>, FrameError> {
        let Some(report) = self.deframer.push::<Report>(byte).transpose()? else { return Ok(None) };
        self.heard_at = now;
        if report.acknowledged.is_none() && std::mem::take(&mut self.greeted) {
            tracing::warn!("the board has restarted");
            self.last.iter_mut().for_each(|sent| sent.answered = true);
            return Ok(self.release.take().map(|_| Outcome::BoardReset));
        }
        let Some(sent) = self.last.as_mut().filter(|sent| Some(sent.request.sequence) == report.acknowledged) else {
            return Ok(None);
        };
        (sent.answered, self.report) = (true, report);
        self.greeted |= sent.request.order == Order::Hello;
        let Some(sequence) = self.release else { return Ok(None) };
        let outcome = match report.last_release.filter(|release| release.sequence == sequence).map(|r| r.progress) {
            Some(Progress::UnderWay) => return Ok(None),
            Some(Progress::Fell(position)) => Outcome::Fell(position),
            Some(Progress::NothingFell) => Outcome::NothingFell,
            None => Outcome::NotTaken,
        };
        self.release = None;
        Ok(Some(outcome))
    }

    /// What to write now, if anything. `order` may be given only while the link [is free](Self::is_free).
    pub fn next_frame(&mut self, now: Duration, feeder_on: bool, order: Option<Order>) -> Option<Frame> {
        let order = match &mut self.last {
            Some(sent) if !sent.answered => {
                if now < sent.last_at + REPEAT_AFTER {
                    return None;
                }
                if matches!(sent.request.order, Order::Release(_)) && now >= sent.first_at + RELEASE_EXPIRES {
                    Order::Poll
                } else {
                    (sent.last_at, sent.request.feeder_on) = (now, feeder_on);
                    return Some(Frame::new(&sent.request));
                }
            }
            Some(sent) if self.greeted => {
                let is_due = sent.request.feeder_on != feeder_on || now >= sent.last_at + POLL_AFTER;
                order.or(is_due.then_some(Order::Poll))?
            }
            _ => Order::Hello,
        };
        let request = Request { sequence: self.next_sequence(), feeder_on, order };
        if matches!(order, Order::Release(_)) {
            self.release = Some(request.sequence);
        }
        self.last = Some(Sent { request, first_at: now, last_at: now, answered: false });
        Some(Frame::new(&request))
    }

    /// Numbers wrap round, and an old release must not pass for a new one.
    fn next_sequence(&self) -> u16 {
        let next = self.last.map_or(0, |sent| sent.request.sequence.wrapping_add(1));
        next.wrapping_add(u16::from(self.report.last_release.is_some_and(|release| release.sequence == next)))
    }
}
