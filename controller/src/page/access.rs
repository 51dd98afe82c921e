//! Who may see the page and drive the rig.

use std::net::{IpAddr, SocketAddr};

use anyhow::Result;
use axum::{
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use setsort_proto::node::Settings;
use subtle::ConstantTimeEq;

use super::{Shared, link};

const A_YEAR: u32 = 365 * 24 * 3600;
const NO_STOP: &str = "To stop the rig, use its own button or cut its power.";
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
    pub fn open(settings: &Settings, address: SocketAddr) -> Result<Self> {
        Ok(Self { token: link::publish(settings, address)?, cookie: format!("setsort-{}", address.port()) })
    }

    fn is_token(&self, given: &str) -> bool {
        self.token.as_ref().is_some_and(|token| token.as_bytes().ct_eq(given.as_bytes()).into())
    }

    /// The response that takes the place of what was asked for.
    fn intercept(&self, request: &Request) -> Option<Response> {
        let text = |name| request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let refuse = |status, why: &'static str| Some((status, format!("{why} {NO_STOP}")).into_response());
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
