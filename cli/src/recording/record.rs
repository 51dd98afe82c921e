//! `setsort record`

use std::{path::PathBuf, time::Instant};

use anyhow::{Result, bail};
use setsort_proto::{
    Topic,
    node::{
        Incoming, RigArgs, Settings, Who, log, process,
        recording::{Destination, Pen, Record, Recorder},
    },
};

use crate::text;

/// Write a rig's MQTT traffic to an MCAP file, until Ctrl-C
///
/// To replay it later, start it before the tub. The controller also keeps recordings of its own.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// It must not exist yet
    file: PathBuf,
    #[command(flatten)]
    rig: RigArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let settings = args.rig.load()?;
    log::start("warn")?;
    let (mut recorder, mut count) = (None, 0_u64);
    let watched = watch(&settings, |record| {
        let recorder = match &mut recorder {
            Some(recorder) => recorder,
            None => {
                let started = recorder.insert(Recorder::start(Destination::File(args.file.clone()))?);
                eprintln!("Recording rig \"{}\". Ctrl-C ends it.", settings.rig);
                started
            }
        };
        count += 1;
        recorder.record(record);
        Ok(!recorder.has_failed())
    });
    recorder.map_or(Ok(()), Recorder::finish).and(watched)?;
    Ok(text::print(format!("Wrote {} to {}.", text::count(count, "record"), args.file.display()))?)
}

/// Passes on all of a rig's traffic, until Ctrl-C or until `take` returns false.
pub fn watch(settings: &Settings, mut take: impl FnMut(Record) -> Result<bool>) -> Result<()> {
    process::block_on(async {
        let mut stop = std::pin::pin!(process::stop_signal()?);
        let mut session = settings.connect(Who::Observer, process::new_run_id(), &Vec::from_iter(Topic::all()))?;
        let (pen, started, mut has_connected) = (Pen::new(None, &settings.rig), Instant::now(), false);
        loop {
            let incoming = tokio::select! {
                incoming = session.next() => incoming?,
                () = &mut stop => return Ok(()),
            };
            match &incoming {
                Incoming::Disconnected(cause) if !has_connected => bail!(cause.clone()),
                Incoming::Disconnected(cause) => eprintln!("{cause}; trying again"),
                _ => has_connected = true,
            }
            if !take(pen.incoming(started.elapsed(), &incoming))? {
                return Ok(());
            }
        }
    })
}
