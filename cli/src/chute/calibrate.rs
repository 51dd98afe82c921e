//! `setsort chute calibrate`

use std::{fs, io, path::Path, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use setsort_actuator::{Console, board::Job, settings::Section};
use setsort_proto::{
    Layout, Pose,
    node::{RigArgs, Settings},
};
use tokio::sync::mpsc;
use toml_edit::{Array, DocumentMut, Item, Value};

use crate::{settings_file, text};

const HELP: &str = "Steer the chute over each bucket:
  +2 or -0.5   move by that much        120    move to that position
  Enter        it is there; go on       back   return to the bucket before
  rest         shift the remaining buckets as the last one was, and save
  quit         change nothing";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Start afresh with this many buckets in each layer [default: those in the settings]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=*Layout::BUCKETS.end() as i64))]
    buckets: Option<u16>,
    #[command(flatten)]
    rig: RigArgs,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reply {
    By(f32),
    To(f32),
    Accept,
    Back,
    Rest,
    Quit,
}

impl Reply {
    fn parse(line: &str) -> Option<Self> {
        Some(match &line.trim().to_lowercase()[..] {
            "" => Self::Accept,
            "back" | "b" => Self::Back,
            "rest" | "r" => Self::Rest,
            "quit" | "q" => Self::Quit,
            number if number.starts_with(['+', '-']) => Self::By(text::number(number).ok()?),
            number => Self::To(text::number(number).ok()?),
        })
    }
}

pub fn run(args: &Args) -> Result<()> {
    let (settings, section) = super::load(&args.rig)?;
    let file = settings.file();
    ensure!(file.is_file(), "there is no {} to write the positions into", file.display());
    let guesses = first_guesses(&section, args.buckets)?;
    // Better now than after a hundred buckets.
    checked(&with_positions(&fs::read_to_string(file)?, &guesses)?, file)?;
    let first_bucket = usize::from(section.chute().tray.unwrap_or_default());
    super::with_console(&settings, &section, async |console| {
        text::print(HELP)?;
        let Some(positions) = steer(console, &guesses, first_bucket).await? else {
            return Ok(text::print("Nothing was changed.")?);
        };
        save(file, &positions).with_context(|| format!("the positions {positions:?} were not saved"))?;
        Ok(text::print(format!("Saved in {}. To check them, run `setsort chute test`.", file.display()))?)
    })
}

fn first_guesses(section: &Section, buckets: Option<u16>) -> Result<Vec<Vec<f32>>> {
    let (known, reach) = (section.chute().layers(), section.hardware()?.mechanics.reach);
    let Some(buckets) = buckets else { return known.ok().context("say how many buckets a layer has, with --buckets") };
    let layers = known.map_or(section.chute().layers.unwrap_or(1).into(), |layers| layers.len());
    // Close to home, since `reach` may be no more than a default.
    let spacing = (reach / f32::from(buckets)).min(10.0);
    Ok(vec![(0..buckets).map(|index| spacing * f32::from(index)).collect(); layers])
}

/// `None` if the operator gives up.
async fn steer(console: &mut Console, guesses: &[Vec<f32>], first_bucket: usize) -> Result<Option<Vec<Vec<f32>>>> {
    let (reach, unit) = (console.hardware.mechanics.reach, console.hardware.mechanics.shape.unit());
    let poses = guesses
        .iter()
        .zip(0..)
        .flat_map(|(layer, index)| layer.iter().map(move |&position| Pose { position, layer: index }));
    let (guessed, mut lines) = (Vec::from_iter(poses), read_lines());
    let (mut found, mut steered_to): (Vec<f32>, _) = (Vec::new(), None);
    while let Some(&Pose { layer, .. }) = guessed.get(found.len()) {
        let position = steered_to.take().unwrap_or_else(|| next_guess(&guessed, &found).clamp(0.0, reach));
        let position = (position * 100.0).round() / 100.0;
        console.carry_out(Job::Move(Pose { position, layer })).await?;
        eprint!("Bucket {}, layer {layer}, at {position} {unit}: ", first_bucket + found.len());
        let line = tokio::select! {
            line = lines.recv() => line.context("the input ended, and nothing was changed")?,
            fault = console.wait(Duration::MAX) => return fault.map(|()| None),
        };
        let is_taken = |(pose, other): (&Pose, &f32)| pose.layer == layer && *other == position;
        let target = match Reply::parse(&line) {
            Some(Reply::Quit) => return Ok(None),
            Some(Reply::Back) => found.pop().ok_or("This is the first bucket.".to_owned()),
            Some(Reply::By(distance)) => Ok(position + distance),
            Some(Reply::To(target)) => Ok(target),
            Some(_) if guessed.iter().zip(&found).any(is_taken) => Err("Another bucket stands here.".to_owned()),
            Some(reply) => {
                let shift = position - guessed[found.len()].position;
                found.push(position);
                let rest = guessed[found.len()..].iter().filter(|_| reply == Reply::Rest);
                found.extend(rest.map(|pose| pose.position + shift));
                continue;
            }
            None => Err(HELP.to_owned()),
        };
        let within = |target: f32| (0.0..=reach).contains(&target).then_some(target);
        let target =
            target.and_then(|target| within(target).ok_or(format!("The chute's `reach` is 0 to {reach} {unit}.")));
        steered_to = Some(target.inspect_err(|advice| eprintln!("{advice}")).unwrap_or(position));
    }
    let mut found = found.into_iter();
    Ok(Some(guesses.iter().map(|layer| found.by_ref().take(layer.len()).collect()).collect()))
}

/// A bucket is likely to stand under the one that was guessed at the same place, or else to carry on the row.
fn next_guess(guessed: &[Pose], found: &[f32]) -> f32 {
    let next = guessed[found.len()];
    let done = || guessed.iter().zip(found).rev();
    if let Some((_, &above)) = done().find(|(pose, _)| pose.position == next.position) {
        return above;
    }
    let mut row = done().filter(|(pose, _)| pose.layer == next.layer).map(|(pose, &found)| (pose.position, found));
    let (last, before) = (row.next(), row.next_back());
    let stretch = last.zip(before).map_or(1.0, |(last, first)| (last.1 - first.1) / (last.0 - first.0));
    last.map_or(next.position, |(guess, found)| found + stretch * (next.position - guess))
}

fn read_lines() -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel(1);
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.blocking_send(line))
    });
    receiver
}

/// Changes nothing else, comments included.
fn with_positions(text: &str, layers: &[Vec<f32>]) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let row = |layer: &Vec<f32>| Array::from_iter(layer.iter().map(|&at| (f64::from(at) * 100.0).round() / 100.0));
    let mut rows = Array::from_iter(layers.iter().map(row));
    rows.iter_mut().for_each(|row| row.decor_mut().set_prefix("\n    "));
    rows.set_trailing_comma(true);
    rows.set_trailing("\n");
    let Some(actuator) = document.get_mut("actuator").and_then(Item::as_table_like_mut) else {
        bail!("the settings have no [actuator] section");
    };
    let positions = &mut actuator.entry("chute").or_insert(toml_edit::table())["positions"];
    let mut new = Value::from(if let [layer] = layers { row(layer) } else { rows });
    // The old list goes, but not what was written in and after it.
    if let Some(old) = positions.as_array() {
        let old_text = Value::from(old.clone()).decorated("", "").to_string();
        let comments = old_text.lines().filter_map(|line| Some(&line[line.find('#')?..]));
        let inner: String = comments.map(|comment| format!("\n    {comment}")).collect();
        *new.decor_mut() = old.decor().clone();
        if let Some(array) = new.as_array_mut().filter(|_| !inner.is_empty()) {
            array.set_trailing(inner + "\n");
        }
    }
    *positions = Item::Value(new);
    Ok(document.to_string())
}

fn checked(text: &str, file: &Path) -> Result<()> {
    Section::load(&Settings::parse(text, file)?)?.rig().map(drop)
}

fn save(file: &Path, positions: &[Vec<f32>]) -> Result<()> {
    let text = with_positions(&fs::read_to_string(file)?, positions)?;
    checked(&text, file)?;
    settings_file::replace(file, &text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_comment_survives_new_positions() {
        let text = "# top\n[actuator] # a\n[actuator.chute]\n# b\npositions = [ # c\n  [1, 2], # d\n  [3, 4],\n] # e\nspeed = 9 # f\n";
        let new = with_positions(text, &[vec![1.5, 2.1], vec![3.0, 4.0]]).unwrap();
        let list = "[\n    [1.5, 2.1],\n    [3.0, 4.0],\n    # c\n    # d\n]";
        assert_eq!(
            new,
            format!("# top\n[actuator] # a\n[actuator.chute]\n# b\npositions = {list} # e\nspeed = 9 # f\n")
        );
    }

    #[test]
    fn the_next_bucket_is_guessed_from_those_before() {
        let guessed = [(0.0, 0), (10.0, 0), (20.0, 0), (0.0, 1)].map(|(position, layer)| Pose { position, layer });
        let found = [5.0, 45.0, 86.0];
        assert_eq!([0, 1, 2, 3].map(|count| next_guess(&guessed, &found[..count])), [0.0, 15.0, 85.0, 5.0]);
    }
}
