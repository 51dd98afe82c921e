//! `setsort page`

use anyhow::Result;
use qrcode::{QrCode, render::unicode::Dense1x2};
use setsort_proto::node::Settings;

use crate::text;

pub const SETTING_FOR_PHONES: &str = "page = \"0.0.0.0:8420\" in [controller]";

/// `for_phones` is what would open it to the network.
pub fn show(settings: &Settings, for_phones: &str) -> Result<()> {
    let (link, is_on_network) = setsort_controller::page::link(settings)?;
    if !is_on_network {
        return Ok(text::print(format!("{link}\n\nOnly this computer can open it. For a phone, use {for_phones}."))?);
    }
    let code = QrCode::new(&link)?.render::<Dense1x2>().build();
    // Black on white, whatever the terminal's own colours.
    let is_terminal = std::io::IsTerminal::is_terminal(&std::io::stdout());
    code.lines().for_each(|line| if is_terminal { println!("\x1b[30;107m{line}\x1b[0m") } else { println!("{line}") });
    Ok(text::print(format!("{link}\n\nWhoever has this link can drive the rig."))?)
}
