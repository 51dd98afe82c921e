//! The page's forms, turned into the acts that the `setsort` command also sends.

use anyhow::{Context, Result, anyhow, bail};
use axum::{Form, extract::State, response::Redirect};
use serde::Deserialize;
use setsort_proto::{Act, Bucket, Chore, HaltId, Hints, NewTub, TubEdit, Verdict, node::interlock};

use super::{
    Shared,
    reply::{Failure, Reply},
};
use crate::typed;

/// A form sends the fields of its own act.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    act: String,
    moment: Option<u64>,
    halt: u64,
    name: String,
    weight: String,
    cost: String,
    years: String,
    themes: String,
    sets: String,
    set: String,
    price: String,
    found: String,
    bucket: u16,
    piece: u32,
    part: String,
    color: String,
}

pub async fn act(State(site): Shared, Form(fields): Form<Fields>) -> Reply<Redirect> {
    match &fields.act[..] {
        // However old the page is, a stop is a stop.
        "stop" => interlock::stop(&site.operator).await.map_err(Failure::refused)?,
        "resume" => drop(interlock::resume(&site.operator, Some(HaltId(fields.halt))).await.map_err(Failure::refused)?),
        _ => {
            let act = fields.to_act().map_err(Failure::refused)?;
            site.ask(fields.moment.ok_or(Failure::refused("the form does not say when it was drawn"))?, act).await?;
            site.snapshots.renew().await;
        }
    }
    Ok(Redirect::to("/"))
}

impl Fields {
    fn to_act(&self) -> Result<Act> {
        let judge = |verdict| Act::Judge(self.set.clone(), verdict);
        let tend = |chore| Act::Tend(Bucket(self.bucket), chore);
        Ok(match &self.act[..] {
            "start" => Act::Start(NewTub {
                name: self.name.trim().to_owned(),
                pieces: optional("weight", &self.weight, typed::pieces_by_weight)?,
                cost: optional("cost", &self.cost, typed::amount)?,
                hints: Hints {
                    years: optional("years", &self.years, typed::years)?,
                    themes: items(&self.themes),
                    sets: items(&self.sets.replace(' ', ",")),
                },
                max_passes: None,
            }),
            "edit" => Act::Edit(TubEdit {
                name: Some(self.name.trim().to_owned()),
                pieces: optional("weight", &self.weight, typed::pieces_by_weight)?,
                cost: optional("cost", &self.cost, typed::amount)?,
                clears_cost: true,
            }),
            "cancel" => Act::Cancel,
            "reopen" => Act::Reopen,
            "pause" => Act::Pause(true),
            "go-on" => Act::Pause(false),
            "end-pass" => Act::EndPass { finish: false },
            "finish" => Act::EndPass { finish: true },
            "confirm" => Act::Confirm,
            "feed-again" => Act::FeedAgain,
            "swept" => Act::Swept(self.found.trim().parse().ok().context("say how many pieces the sweep found")?),
            "price" => Act::Price(vec![(
                self.set.clone(),
                optional("price", &self.price, typed::amount)?.context("give a price")?,
            )]),
            "pin" => judge(Verdict::Pin),
            "ban" => judge(Verdict::Ban),
            "auto" => judge(Verdict::Auto),
            "correct" => Act::Correct { piece: self.piece, part: self.part.clone(), color: self.color.clone() },
            "empty" => tend(Chore::Empty),
            "swap" => tend(Chore::Swap),
            "disable" => tend(Chore::Disable),
            "enable" => tend(Chore::Enable),
            other => bail!("there is no act {other:?}"),
        })
    }
}

fn optional<T>(name: &str, text: &str, parse: fn(&str) -> Result<T, &'static str>) -> Result<Option<T>> {
    (!text.trim().is_empty()).then(|| parse(text).map_err(|why| anyhow!("{name}: {why}"))).transpose()
}

fn items(text: &str) -> Vec<String> {
    text.split([',', ';']).map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}
