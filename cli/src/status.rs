//! `setsort status`

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use setsort_proto::{
    Act, Node,
    node::{Operator, RigArgs, Who, membership::HEARTBEAT, process},
};

use crate::{text, tub::view};

const TUB_WITHIN: Duration = Duration::from_secs(3);

/// Show each node's health, and where the tub stands
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rig: RigArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let settings = args.rig.load()?;
    process::block_on(async {
        let operator = Operator::connect_as(Who::Observer, &settings.broker, &settings.rig).await?;
        operator.listen(2 * HEARTBEAT).await;
        let tub = match operator.node(Node::Controller).online {
            true => tokio::time::timeout(TUB_WITHIN, operator.act(Act::Status)).await.ok().and_then(Result::ok),
            false => None,
        };
        if args.json {
            let nodes: Value = operator.nodes().iter().map(|(node, state)| (node.to_string(), json!(state))).collect();
            let tub = tub.map(
                |tub| json!({ "phase": tub.phase, "pass": tub.pass, "feeds": tub.feeds, "in_doubt": tub.in_doubt }),
            );
            return Ok(text::print_json(&json!({ "rig": settings.rig.to_string(), "nodes": nodes, "tub": tub }))?);
        }
        let tub = tub.map(|tub| format!("\n\n{}", view::headline(&tub))).unwrap_or_default();
        Ok(text::print(format!(
            "Rig \"{}\" on {}\n\n{}{tub}",
            settings.rig,
            settings.broker.address,
            view::nodes(&operator.nodes())
        ))?)
    })
}
