//! The page's address and token, as the controller leaves them for `setsort page`.

use std::{fs, io, net::SocketAddr, path::Path};

use anyhow::{Context, Result, anyhow};
use nix::net::if_::InterfaceFlags;
use setsort_proto::node::{Settings, files, system};

const ADDRESS_FILE: &str = "page.address";
const TOKEN_FILE: &str = "page.token";
const TOKEN_DIGITS: usize = 32;

/// Returns the token, if it takes one. That is made once, so that a link outlasts restarts.
pub(super) fn publish(settings: &Settings, address: SocketAddr) -> Result<Option<String>> {
    let (folder, mut token) = (settings.rig_dir()?, None);
    if address.ip().is_loopback() {
        tracing::info!("the page is at http://{address}/");
    } else {
        let mut bytes = [0; TOKEN_DIGITS / 2];
        getrandom::fill(&mut bytes).map_err(|error| anyhow!("no random numbers: {error}"))?;
        let kept = fs::read_to_string(folder.join(TOKEN_FILE)).ok().filter(|token| token.len() == TOKEN_DIGITS);
        let token = token.insert(kept.unwrap_or(format!("{:032x}", u128::from_le_bytes(bytes))));
        write_privately(&folder, TOKEN_FILE, token)?;
        tracing::info!("the page is on {address}; `setsort page` shows its link");
    }
    write_privately(&folder, ADDRESS_FILE, &address.to_string())?;
    Ok(token)
}

/// For its owner alone, and for the group if the folder was made to be shared with one.
fn write_privately(folder: &Path, name: &str, text: &str) -> Result<()> {
    let (path, mode) = (folder.join(name), if system::is_shared(folder) { 0o640 } else { 0o600 });
    files::replace(&path, text.as_bytes(), mode).with_context(|| format!("cannot write {}", path.display()))
}

pub(super) fn forget(settings: &Settings) -> Result<()> {
    fs::remove_file(settings.rig_dir()?.join(ADDRESS_FILE)).ok();
    Ok(())
}

/// To the page of the controller that last ran on this host, with whether other hosts can use it.
pub fn link(settings: &Settings) -> Result<(String, bool)> {
    let folder = settings.rig_dir()?;
    let read = |name| match fs::read_to_string(folder.join(name)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(anyhow!("no controller serves a page for rig \"{}\" on this host", settings.rig))
        }
        read => read.with_context(|| format!("cannot read {}", folder.join(name).display())),
    };
    let mut address: SocketAddr = read(ADDRESS_FILE)?.parse()?;
    if address.ip().is_loopback() {
        return Ok((format!("http://{address}/"), false));
    } else if address.ip().is_unspecified() {
        let is_usable = |flags: InterfaceFlags| {
            flags.contains(InterfaceFlags::IFF_RUNNING) && !flags.contains(InterfaceFlags::IFF_LOOPBACK)
        };
        let mut usable = nix::ifaddrs::getifaddrs()?.filter(|interface| is_usable(interface.flags));
        let own = usable.find_map(|interface| Some(interface.address?.as_sockaddr_in()?.ip()));
        address.set_ip(own.unwrap_or(std::net::Ipv4Addr::LOCALHOST).into());
    }
    Ok((format!("http://{address}/?token={}", read(TOKEN_FILE)?), true))
}
