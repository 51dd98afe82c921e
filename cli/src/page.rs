//! `setsort page`

use anyhow::Result;
use qrcode::{QrCode, render::unicode::Dense1x2};
use setsort_proto::node::Settings;

use crate::text;

pub const SETTING_FOR_PHONES: &str = "page = \"0.0.0.0:8420\" in [controller]";

/// `for_phones` is what would open it to the network.
pub fn describe(settings: &Settings, for_phones: &str) -> Result<String> {
    let (link, is_on_network) = setsort_controller::page::link(settings)?;
    if !is_on_network {
        return Ok(format!("{link}\n\nOnly this computer can open it. For a phone, use {for_phones}."));
    }
    let mut code = QrCode::new(&link)?.render::<Dense1x2>().build();
    if std::io::IsTerminal::is_terminal(&std::io::stdout()) {
        // Black on white, whatever the terminal's own colours.
        code = Vec::from_iter(code.lines().map(|line| format!("\x1b[30;107m{line}\x1b[0m"))).join("\n");
    }
    Ok(format!("{code}\n{}\n\nWhoever has this link can drive the rig.", text::printable(link)))
}
