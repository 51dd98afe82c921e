//! Asks a server or a command about a piece, at no more than its rate.

use std::{
    io::{Read, Seek, Write},
    path::PathBuf,
    process::{Command, Stdio},
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use setsort_proto::node::http;
use ureq::{
    Agent,
    unversioned::multipart::{Form, Part},
};

use super::Reply;
use crate::settings::ClassifierSettings;

const MAX_REPLY_BYTES: u64 = 1 << 20;
const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(60);
/// For a failure other than a 429.
const ATTEMPTS: u32 = 2;

enum Backend {
    Server(Agent, String),
    /// With the folder to run it in.
    Command(Vec<String>, PathBuf),
}

enum Outcome {
    Answer(Vec<u8>),
    TooFast(Option<Duration>),
}

pub struct Service {
    backend: Backend,
    spacing: Duration,
    turns: Mutex<Turns>,
}

struct Turns {
    next: Instant,
    /// After a 429, even a request that has its turn waits for this.
    not_before: Instant,
    back_off: Duration,
}

impl Service {
    /// `None` if the settings name no classifier.
    pub fn new(settings: &ClassifierSettings) -> Option<Self> {
        let backend = match &settings.url {
            // No proxy, so that photos go nowhere but to the address given.
            Some(url) => Backend::Server(http::api_client(settings.timeout()).proxy(None).build().into(), url.clone()),
            None if settings.command.is_empty() => return None,
            None => Backend::Command(settings.command.clone(), settings.folder.clone()),
        };
        let (spacing, now) = (Duration::from_secs_f32(1.0 / settings.per_second), Instant::now());
        Some(Self {
            backend,
            spacing,
            turns: Mutex::new(Turns { next: now, not_before: now, back_off: Duration::ZERO }),
        })
    }

    /// `crops` are JPEGs of one piece.
    pub fn ask(&self, crops: &[Vec<u8>], deadline: Instant) -> Result<Reply> {
        let mut failures = 0;
        loop {
            self.await_turn(deadline)?;
            let left = deadline.saturating_duration_since(Instant::now());
            let outcome = match &self.backend {
                Backend::Server(agent, url) => post(agent, url, crops, left),
                Backend::Command(words, folder) => run(words, folder, crops, deadline).map(Outcome::Answer),
            };
            let mut turns = self.turns.lock().expect("nothing panics with it");
            match outcome {
                Ok(Outcome::Answer(bytes)) => {
                    turns.back_off = Duration::ZERO;
                    return serde_json::from_slice(&bytes).context("its reply cannot be read");
                }
                // Requests that were refused together count as one refusal.
                Ok(Outcome::TooFast(_)) if turns.not_before > Instant::now() => {}
                Ok(Outcome::TooFast(asked)) => {
                    turns.back_off = (2 * turns.back_off).clamp(FIRST_BACK_OFF, LONGEST_BACK_OFF);
                    turns.not_before =
                        Instant::now() + turns.back_off.max(asked.unwrap_or_default().min(LONGEST_BACK_OFF));
                    turns.next = turns.not_before;
                }
                Err(error) if failures + 1 == ATTEMPTS || Instant::now() + self.spacing >= deadline => {
                    return Err(error);
                }
                Err(_) => failures += 1,
            }
        }
    }

    fn await_turn(&self, deadline: Instant) -> Result<()> {
        loop {
            let mut turns = self.turns.lock().expect("nothing panics with it");
            let (now, next) = (Instant::now(), turns.next);
            ensure!(next.max(now) < deadline, "its rate left no turn for this piece in time");
            if now >= next {
                turns.next = now + self.spacing;
                return Ok(());
            }
            drop(turns);
            thread::sleep(next - now);
        }
    }
}

fn post(agent: &Agent, url: &str, crops: &[Vec<u8>], timeout: Duration) -> Result<Outcome> {
    let mut form = Form::new();
    for crop in crops {
        form = form.part("query_image", Part::bytes(crop).file_name("piece.jpg").mime_str("image/jpeg")?);
    }
    let mut response = agent.post(url).config().timeout_global(Some(timeout)).build().send(form)?;
    match response.status().as_u16() {
        200 => Ok(Outcome::Answer(response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec()?)),
        429 => Ok(Outcome::TooFast(http::retry_after(&response))),
        _ => bail!("it answered {}", response.status()),
    }
}

fn run(words: &[String], folder: &PathBuf, crops: &[Vec<u8>], deadline: Instant) -> Result<Vec<u8>> {
    let save = |crop: &Vec<u8>| {
        let mut file = tempfile::Builder::new().prefix("setsort-").suffix(".jpg").tempfile()?;
        file.write_all(crop).map(|()| file)
    };
    let (files, mut output) = (crops.iter().map(save).collect::<Result<Vec<_>, _>>()?, tempfile::tempfile()?);
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).args(files.iter().map(|file| file.path())).current_dir(folder);
    let mut child = command
        .env_remove(setsort_proto::node::PASSWORD_VARIABLE)
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(crate::child_log::relay(&words[0])?)
        .spawn()
        .with_context(|| format!("cannot run {}", words[0]))?;
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if Instant::now() >= deadline || output.metadata()?.len() > MAX_REPLY_BYTES => {
                child.kill().and_then(|()| child.wait())?;
                bail!("it did not finish in time");
            }
            None => thread::sleep(Duration::from_millis(2)),
        }
    };
    ensure!(status.success(), "it ended with {status}");
    let mut answer = Vec::new();
    output.rewind()?;
    output.take(MAX_REPLY_BYTES).read_to_end(&mut answer)?;
    Ok(answer)
}
