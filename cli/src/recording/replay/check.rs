//! `setsort replay --check` and `--renew`

use std::{collections::VecDeque, path::Path, time::Duration};

use anyhow::{Result, bail, ensure};
use setsort_proto::{
    Node,
    node::recording::{Reader, Record, Writer},
};

use super::subjects::{Part, Subject};
use crate::{recording::tail::Body, text};

/// When a recording ends, the decisions on inputs this recent may not have reached it.
const LAST_MOMENT: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Comparison {
    /// Made in the replay, and not yet met in the recording.
    made: VecDeque<Record>,
    last_input_at: Duration,
    same: u64,
}

impl Comparison {
    fn expect(&mut self, recorded: &Record) -> Result<()> {
        // Orders wait for the disk, so a bystander may hear a later route first.
        let of_its_kind = self.made.iter().position(|made| made.channel.topic == recorded.channel.topic);
        match self.made.remove(of_its_kind.unwrap_or(0)) {
            Some(made) if made.payload == recorded.payload => self.same += 1,
            made => return self.differ(Some(recorded), made.as_ref()),
        }
        Ok(())
    }

    fn conclude(&mut self) -> Result<()> {
        let made = std::mem::take(&mut self.made);
        made.front()
            .filter(|made| made.at + LAST_MOMENT < self.last_input_at)
            .map_or(Ok(()), |made| self.differ(None, Some(made)))
    }

    fn differ(&self, recorded: Option<&Record>, replayed: Option<&Record>) -> Result<()> {
        let show = |record: Option<&Record>| match record {
            Some(record) => {
                serde_json::to_string(&Body::of(record)).map(|body| format!("{} {body}", record.channel.topic))
            }
            None => Ok("nothing".to_owned()),
        };
        let time = recorded.or(replayed).map_or(0.0, |record| record.wall_time.as_secs_f64());
        bail!(
            "decision {} differs, at time {time:.3}\n  recorded: {}\n  replayed: {}\nIf the change is meant, run this with --renew.",
            self.same + 1,
            show(recorded)?,
            show(replayed)?
        )
    }
}

pub fn run<S: Subject>(file: &Path, is_renewing: bool, mut subject: S) -> Result<()> {
    let mut reader = Reader::open(file)?;
    let new =
        is_renewing.then(|| tempfile::NamedTempFile::new_in(file.canonicalize()?.with_file_name(""))).transpose()?;
    let mut writer = new.as_ref().map(|new| Writer::new(new.reopen()?)).transpose()?;
    let (mut comparison, mut renewed) = (Comparison::default(), 0);
    for record in &mut reader {
        let mut record = record?;
        let part = subject.take(&mut record)?;
        if let Part::Break(cause) = part {
            eprintln!(
                "From time {:.3} until the next tub, nothing is replayed: {cause}.",
                record.wall_time.as_secs_f64()
            );
        }
        match (part, &mut writer) {
            (Part::Repeat, _) | (Part::Other, None) => {}
            (Part::Input(made), Some(writer)) => {
                renewed += made.len() as u64;
                [record].iter().chain(&made).try_for_each(|record| writer.write(record))?;
            }
            (Part::Decision(made), Some(writer)) => {
                renewed += made.len() as u64;
                made.iter().try_for_each(|record| writer.write(record))?;
            }
            (_, Some(writer)) => writer.write(&record)?,
            (Part::Input(made), None) => {
                comparison.made.extend(made);
                comparison.last_input_at = record.at;
            }
            (Part::Decision(made), None) => {
                comparison.made.extend(made);
                comparison.expect(&record)?;
            }
            (Part::Opening, None) => comparison.conclude()?,
            (Part::Break(_), None) => comparison.made.clear(),
        }
    }
    comparison.conclude()?;

    let advice = match S::NAME {
        Node::Actuator => "only `setsort actuator --record` and `setsort demo --record` record it",
        _ => "no piece was sorted, or the recording began after the tub",
    };
    ensure!(comparison.same + renewed > 0, "it holds no decision of the {}; {advice}", S::NAME);
    let ending = if reader.was_cut_short { ", up to where the recording was cut short" } else { "" };
    if let Some((writer, new)) = writer.zip(new) {
        writer.finish()?;
        new.as_file().set_permissions(file.metadata()?.permissions())?;
        new.persist(file.canonicalize()?)?;
        return Ok(text::print(format!("Renewed {}{ending}.", text::count(renewed, "decision")))?);
    }
    Ok(text::print(format!(
        "The {} made all {} as recorded{ending}.",
        S::NAME,
        text::count(comparison.same, "decision")
    ))?)
}
