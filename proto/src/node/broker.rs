//! `[broker]`: where the MQTT broker is, and how to log in to it.

use std::{fmt, path::PathBuf, str::FromStr, sync::Arc};

use anyhow::{Context, Result, ensure};
use rumqttc::{MqttOptions, TlsConfiguration, Transport};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use serde::Deserialize;

/// No program that a node starts gets it.
pub const PASSWORD_VARIABLE: &str = "SETSORT_BROKER__PASSWORD";
const PLAIN_PORT: u16 = 1883;
const TLS_PORT: u16 = 8883;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Broker {
    pub address: BrokerAddress,
    pub username: Option<String>,
    pub password: Option<Secret>,
    pub password_file: Option<PathBuf>,
    /// Trusted in place of the system's certificates.
    pub ca_file: Option<PathBuf>,
}

/// Text that no log may show.
#[derive(Clone, Deserialize)]
#[serde(transparent)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("(secret)")
    }
}

impl From<BrokerAddress> for Broker {
    fn from(address: BrokerAddress) -> Self {
        Self { address, username: None, password: None, password_file: None, ca_file: None }
    }
}

impl Broker {
    /// The login goes along only if it is the same broker.
    pub fn or_at(&self, address: Option<&BrokerAddress>) -> Self {
        address
            .filter(|address| **address != self.address)
            .map_or_else(|| self.clone(), |address| address.clone().into())
    }

    pub(super) fn check(&self) -> Result<()> {
        let passwords = usize::from(self.password.is_some()) + usize::from(self.password_file.is_some());
        ensure!(passwords < 2, "give `password` or `password_file` in [broker], not both");
        ensure!(passwords == 0 || self.username.is_some(), "a password in [broker] needs a `username`");
        // Or the password would go out in the clear while its owner believed otherwise.
        ensure!(
            self.ca_file.is_none() || self.address.uses_tls,
            "`ca_file` in [broker] needs an address with mqtts://"
        );
        Ok(())
    }

    /// The user's name and password, if the settings have any.
    pub fn login(&self) -> Result<Option<(String, Secret)>> {
        let Some(username) = self.username.clone() else { return Ok(None) };
        let Some(path) = &self.password_file else {
            return Ok(Some((username, self.password.clone().unwrap_or(Secret(String::new())))));
        };
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Some((username, Secret(text.trim_end_matches(['\r', '\n']).to_owned()))))
    }

    pub fn options(&self, client_id: String) -> Result<MqttOptions> {
        // TLS names an IPv6 address without its brackets.
        let host = if self.address.uses_tls { self.address.host.trim_matches(['[', ']']) } else { &self.address.host };
        let mut options = MqttOptions::new(client_id, host, self.address.port);
        if let Some((username, Secret(password))) = self.login()? {
            options.set_credentials(username, password);
        }
        if self.address.uses_tls {
            #[expect(deprecated, reason = "the default provider takes minutes to compile on a Pi")]
            let builder = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
            let config = builder.with_safe_default_protocol_versions()?.with_root_certificates(self.roots()?);
            options.set_transport(Transport::Tls(TlsConfiguration::Rustls(Arc::new(config.with_no_client_auth()))));
        }
        Ok(options)
    }

    fn roots(&self) -> Result<RootCertStore> {
        let certificates = match &self.ca_file {
            Some(path) => CertificateDer::pem_file_iter(path)
                .and_then(Iterator::collect)
                .with_context(|| format!("cannot read certificates from {}", path.display()))?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        ensure!(
            !roots.is_empty(),
            "there is no certificate to trust; set `ca_file` in [broker] to a PEM file that has one"
        );
        Ok(roots)
    }
}

/// `host` or `host:port`, after `mqtts://` for TLS, and with or without `mqtt://` otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct BrokerAddress {
    pub host: String,
    pub port: u16,
    pub uses_tls: bool,
}

/// Does not repeat the text, which may hold a password.
#[derive(Debug, thiserror::Error)]
#[error("a broker's address is HOST or HOST:PORT, after mqtts:// for TLS; a login goes in `username` and `password`")]
pub struct BadAddress;

impl FromStr for BrokerAddress {
    type Err = BadAddress;

    fn from_str(text: &str) -> Result<Self, BadAddress> {
        let uses_tls = text.starts_with("mqtts://");
        let text =
            text.strip_prefix(if uses_tls { "mqtts://" } else { "mqtt://" }).unwrap_or(text).trim_end_matches('/');
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, port.parse().map_err(|_| BadAddress)?),
            _ => (text, if uses_tls { TLS_PORT } else { PLAIN_PORT }),
        };
        if host.is_empty() || host.contains(['/', '@', ' ']) {
            return Err(BadAddress);
        }
        Ok(Self { host: host.to_owned(), port, uses_tls })
    }
}

impl TryFrom<String> for BrokerAddress {
    type Error = BadAddress;

    fn try_from(text: String) -> Result<Self, BadAddress> {
        text.parse()
    }
}

impl fmt::Display for BrokerAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}:{}", if self.uses_tls { "mqtts://" } else { "" }, self.host, self.port)
    }
}
