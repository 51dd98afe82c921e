//! Who may see the page and drive the rig.

use std::{
    fs,
    io::{self, Write},
    net::{IpAddr, SocketAddr},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Context, Result, anyhow};
use axum::{
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use nix::net::if_::InterfaceFlags;
use setsort_proto::node::{Settings, system};
use subtle::ConstantTimeEq;

use super::Shared;

const ADDRESS_FILE: &str = "page.address";
const TOKEN_FILE: &str = "page.token";
const TOKEN_DIGITS: usize = 32;
const A_YEAR: u32 = 365 * 24 * 3600;
const HEADERS: [(header::HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'self'; img-src *; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

pub struct Access {
    /// None is needed on loopback.
    token: Option<String>,
    /// Cookies do not tell ports apart, so their names must.
    cookie: String,
}

impl Access {
    /// The token is made once, so that a link outlasts restarts.
    pub fn open(settings: &Settings, address: SocketAddr) -> Result<Self> {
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
        Ok(Self { token, cookie: format!("setsort-{}", address.port()) })
    }

    fn is_token(&self, given: &str) -> bool {
        self.token.as_ref().is_some_and(|token| token.as_bytes().ct_eq(given.as_bytes()).into())
    }

    /// The response that takes the place of what was asked for.
    fn intercept(&self, request: &Request) -> Option<Response> {
        let text = |name| request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let refuse = |status, why: &'static str| Some((status, why).into_response());
        let host = text(header::HOST);
        let mut cookies = text(header::COOKIE).split(';').filter_map(|cookie| cookie.trim().split_once('='));
        let in_link =
            request.uri().query().and_then(|query| query.split('&').find_map(|field| field.strip_prefix("token=")));
        if let Some(token) = in_link.filter(|token| self.is_token(token)) {
            let cookie = format!("{}={token}; Path=/; Max-Age={A_YEAR}; HttpOnly; SameSite=Lax", self.cookie);
            Some(([(header::SET_COOKIE, cookie)], Redirect::to("/")).into_response())
        } else if self.token.is_some() && !cookies.any(|(name, value)| name == self.cookie && self.is_token(value)) {
            refuse(StatusCode::FORBIDDEN, "This page needs its link. On the rig, run `setsort page` and scan the code.")
        } else if self.token.is_none() && !is_loopback(host) {
            // Another site could make its own name lead here.
            refuse(
                StatusCode::FORBIDDEN,
                "This page answers only to localhost. To use it on the network, set `page` in [controller].",
            )
        } else if request.method() != Method::GET
            && text(header::ORIGIN).split_once("://").is_none_or(|(_, origin)| origin != host)
        {
            refuse(StatusCode::FORBIDDEN, "Only the rig's own page may drive it.")
        } else {
            None
        }
    }
}

fn is_loopback(host: &str) -> bool {
    let is_own = |name: &str| {
        name.eq_ignore_ascii_case("localhost")
            || name.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    };
    host.parse().is_ok_and(|authority: Authority| is_own(authority.host()))
}

pub async fn guard(State(site): Shared, request: Request, next: Next) -> Response {
    let mut response = match site.access.intercept(&request) {
        Some(response) => response,
        None => next.run(request).await,
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// For its owner alone, and for the group if the folder was made to be shared with one.
fn write_privately(folder: &Path, name: &str, text: &str) -> Result<()> {
    let write = || {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.as_file().set_permissions(fs::Permissions::from_mode(if system::is_shared(folder) {
            0o640
        } else {
            0o600
        }))?;
        file.write_all(text.as_bytes())?;
        file.persist(folder.join(name)).map(drop).map_err(io::Error::from)
    };
    write().with_context(|| format!("cannot write {}", folder.join(name).display()))
}

pub fn forget_link(settings: &Settings) -> Result<()> {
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
