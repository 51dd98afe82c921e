//! What every client of a web service shares.

use std::{sync::Arc, time::Duration};

use ureq::{Agent, config::ConfigBuilder, http::Response, tls::TlsConfig, typestate::AgentScope};

const CONNECT_WITHIN: Duration = Duration::from_secs(15);

pub fn client() -> ConfigBuilder<AgentScope> {
    #[allow(deprecated, reason = "the default provider takes minutes to compile on a Pi")]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    Agent::config_builder()
        .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(crypto).build())
        .user_agent(concat!("setsort/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(Some(CONNECT_WITHIN))
}

/// For requests with keys or photos: it follows no redirect, and leaves every status to the caller.
pub fn api_client(timeout: Duration) -> ConfigBuilder<AgentScope> {
    client().max_redirects(0).http_status_as_error(false).timeout_global(Some(timeout))
}

/// How long the server asks to be left alone, if it says so in seconds.
pub fn retry_after<T>(response: &Response<T>) -> Option<Duration> {
    response
        .headers()
        .get("retry-after")?
        .to_str()
        .ok()?
        .trim()
        .parse::<u16>()
        .ok()
        .map(|s| Duration::from_secs(s.into()))
}
