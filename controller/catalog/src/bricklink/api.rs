//! BrickLink's store API, as far as it tells of sets.

use std::time::Duration;

use oauth1_request::{HMAC_SHA1, ParameterList, Token};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use setsort_proto::node::{Secret, http};
use ureq::Agent;

use super::{Downloads, Inventory, SetTitle};
use crate::lots::{Kind, Lot};

pub const API_URL: &str = "https://api.bricklink.com/api/store/v1";
const ANSWER_WITHIN: Duration = Duration::from_secs(30);

/// The `[bricklink]` section of the settings.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Keys {
    pub consumer_key: Secret,
    pub consumer_secret: Secret,
    pub token: Secret,
    pub token_secret: Secret,
    pub currency: Option<String>,
    /// For prices. BrickLink allows 5,000 in all, and a shop's other tools need some.
    #[serde(default = "usual_calls")]
    pub calls_per_day: u32,
    pub url: Option<String>,
}

fn usual_calls() -> u32 {
    2500
}

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("cannot reach BrickLink: {0}")]
    Unreachable(#[from] ureq::Error),
    #[error("BrickLink has no {0}")]
    NotFound(String),
    #[error("BrickLink refuses, with code {0}: {1}")]
    Refused(u16, String),
    #[error("BrickLink's answer cannot be read: {0}")]
    Garbled(#[from] serde_json::Error),
}

pub struct Api {
    keys: Keys,
    agent: Agent,
}

#[derive(Deserialize)]
struct Envelope {
    meta: Meta,
    #[serde(default)]
    data: Value,
}

#[derive(Deserialize)]
struct Meta {
    code: u16,
    #[serde(default)]
    message: String,
    #[serde(default)]
    description: String,
}

#[derive(Deserialize)]
struct Match {
    entries: Vec<MatchEntry>,
}

#[derive(Deserialize)]
struct MatchEntry {
    item: Item,
    color_id: i32,
    quantity: u32,
    extra_quantity: u32,
    is_alternate: bool,
    #[serde(default)]
    is_counterpart: bool,
}

#[derive(Deserialize)]
struct Item {
    no: String,
    #[serde(default)]
    name: String,
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Deserialize)]
struct Title {
    #[serde(default)]
    name: String,
    year_released: Option<u16>,
}

#[derive(Deserialize)]
struct PriceGuide {
    qty_avg_price: Value,
}

impl Api {
    pub fn new(keys: Keys) -> Self {
        Self { keys, agent: http::api_client(ANSWER_WITHIN).build().into() }
    }

    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    /// The mean price of the used copies sold in the last six months, if any was.
    pub fn used_price(&self, set: &str) -> Result<Option<f32>, ApiError> {
        let mut query = vec![("guide_type", "sold"), ("new_or_used", "U")];
        query.extend(self.keys.currency.as_deref().map(|currency| ("currency_code", currency)));
        let PriceGuide { qty_avg_price } = match self.get("SET", set, "/price", query) {
            Err(ApiError::NotFound(_)) => return Ok(None),
            guide => guide?,
        };
        // Amounts come as text.
        let price: f32 =
            serde_json::from_str(&qty_avg_price.as_str().map_or(qty_avg_price.to_string(), str::to_owned))?;
        Ok(Some(price).filter(|price| *price > 0.0 && price.is_finite()))
    }

    /// What BrickLink calls the set with this number.
    pub fn title(&self, number: &str) -> Result<SetTitle, ApiError> {
        let Title { name, year_released } = self.get("SET", number, "", Vec::new())?;
        let name = quick_xml::escape::unescape(&name).map_or(name.clone(), Into::into);
        Ok(SetTitle { number: number.to_owned(), name, year: year_released })
    }

    /// Adds a set's inventory, with those of its minifigures. Returns its number in full.
    pub fn add_set(&self, number: &str, downloads: &mut Downloads) -> Result<String, ApiError> {
        let number = number.trim().to_ascii_lowercase();
        let number = if number.contains('-') { number } else { format!("{number}-1") };
        let SetTitle { name, year, .. } = self.title(&number)?;
        let lots = self.lots("SET", &number)?;
        for figure in lots.iter().filter(|lot| lot.kind == Kind::Figure) {
            downloads.figures.insert(figure.number.to_ascii_lowercase(), self.lots("MINIFIG", &figure.number)?);
        }
        downloads.sets.insert(number.clone(), Inventory { name: Some(name), year, lots });
        Ok(number)
    }

    fn lots(&self, kind: &str, number: &str) -> Result<Vec<Lot>, ApiError> {
        let entries = self.get::<Vec<Match>>(kind, number, "/subsets", Vec::new())?.into_iter().flat_map(|m| m.entries);
        // The quantity counts the extras too.
        let split = |MatchEntry { item, color_id, quantity, extra_quantity, .. }| {
            let lot = Lot {
                kind: Kind::of(&item.kind, &item.name),
                number: item.no,
                color: color_id,
                quantity: quantity.saturating_sub(extra_quantity),
                ..Lot::default()
            };
            [Lot { quantity: extra_quantity, is_spare: true, ..lot.clone() }, lot]
        };
        let real = entries.filter(|entry| !entry.is_alternate && !entry.is_counterpart);
        Ok(real.flat_map(split).filter(|lot| lot.quantity > 0).collect())
    }

    fn get<T: DeserializeOwned>(
        &self,
        kind: &str,
        number: &str,
        what: &str,
        query: Vec<(&str, &str)>,
    ) -> Result<T, ApiError> {
        let not_found = || ApiError::NotFound(format!("{} {number:?}", kind.to_lowercase()));
        // Any other number could change the path.
        if !number.starts_with(|c: char| c.is_ascii_alphanumeric())
            || number.contains(|c: char| !c.is_ascii_alphanumeric() && !"-._".contains(c))
        {
            return Err(not_found());
        }
        let Keys { consumer_key, consumer_secret, token, token_secret, url, .. } = &self.keys;
        let url = format!("{}/items/{kind}/{number}{what}", url.as_deref().unwrap_or(API_URL).trim_end_matches('/'));
        let token = Token::from_parts(&consumer_key.0, &consumer_secret.0, &token.0, &token_secret.0);
        let query = ParameterList::new(query);
        let mut signer = oauth1_request::Builder::with_token(token, HMAC_SHA1);
        let signature = signer.version(true).get(&url, &query);
        let mut response =
            self.agent.get(oauth1_request::to_query(url, &query)).header("Authorization", signature).call()?;
        let status = response.status();
        // Most errors come with status 200, and their own code in the body.
        match serde_json::from_slice(&response.body_mut().read_to_vec()?) {
            Ok(Envelope { meta: Meta { code: 200..300, .. }, data }) => Ok(serde_json::from_value(data)?),
            Ok(Envelope { meta: Meta { code: 404, .. }, .. }) => Err(not_found()),
            Ok(Envelope { meta, .. }) => {
                let mut words = format!("{} {}", meta.message, meta.description);
                // It quotes the key that it does not know.
                for secret in [consumer_key, &self.keys.token] {
                    words = words.replace(&secret.0, "(secret)");
                }
                Err(ApiError::Refused(meta.code, words.trim().to_owned()))
            }
            Err(_) if !status.is_success() => {
                Err(ApiError::Refused(status.as_u16(), status.canonical_reason().unwrap_or("").to_owned()))
            }
            Err(error) => Err(error.into()),
        }
    }
}
