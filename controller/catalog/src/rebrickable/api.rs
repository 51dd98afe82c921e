//! Rebrickable's API, for the BrickLink ids that its downloads lack.

use std::{thread, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};
use setsort_proto::node::{Secret, http};
use ureq::Agent;

use crate::bricklink::Downloads;

pub const API_URL: &str = "https://rebrickable.com/api/v3";
const PAGE_SIZE: usize = 1000;
const MOST_PAGES: usize = 1000;
/// It allows about one request a second, and bans those who go on after a 429.
const BETWEEN_PAGES: Duration = Duration::from_millis(1100);
const FIRST_BACK_OFF: Duration = Duration::from_secs(5);
const ATTEMPTS: u32 = 5;

#[derive(Debug, thiserror::Error)]
pub enum IdsError {
    #[error("cannot reach Rebrickable: {0}")]
    Unreachable(#[from] ureq::Error),
    #[error("Rebrickable does not accept the key")]
    Key,
    #[error("Rebrickable answers with status {0}")]
    Status(u16),
    #[error("Rebrickable's answer cannot be read: {0}")]
    Garbled(#[from] serde_json::Error),
    #[error("Rebrickable's list has more than {MOST_PAGES} pages")]
    Endless,
}

#[derive(Deserialize)]
struct Page<T> {
    count: usize,
    next: Option<String>,
    results: Vec<T>,
}

#[derive(Default, Deserialize)]
struct External<T> {
    #[serde(rename = "BrickLink")]
    bricklink: Option<T>,
}

#[derive(Deserialize)]
struct Part {
    part_num: String,
    #[serde(default)]
    external_ids: External<Vec<String>>,
}

#[derive(Deserialize)]
struct Color {
    id: i32,
    #[serde(default)]
    external_ids: External<ColorIds>,
}

#[derive(Default, Deserialize)]
struct ColorIds {
    ext_ids: Vec<Option<i32>>,
}

/// `progress` is told the number of parts got, and of all.
pub fn fetch_ids(
    url: &str,
    key: &Secret,
    downloads: &mut Downloads,
    progress: impl FnMut(usize, usize),
) -> Result<(), IdsError> {
    let agent = http::api_client(Duration::from_secs(120)).build().into();
    let list = |name| format!("{}/lego/{name}/", url.trim_end_matches('/'));
    let colors: Vec<Color> = all_pages(&agent, &list("colors"), key, |_, _| {})?;
    thread::sleep(BETWEEN_PAGES);
    let parts: Vec<Part> = all_pages(&agent, &list("parts"), key, progress)?;
    let of_color = |Color { id, external_ids }| {
        external_ids.bricklink.into_iter().flat_map(|ids| ids.ext_ids).flatten().map(move |theirs| (id, theirs))
    };
    let of_part = |Part { part_num, external_ids }| {
        external_ids.bricklink.into_iter().flatten().map(move |theirs| (part_num.clone(), theirs))
    };
    downloads.stated_colors = colors.into_iter().flat_map(of_color).collect();
    downloads.stated_parts = parts.into_iter().flat_map(of_part).collect();
    Ok(())
}

fn all_pages<T: DeserializeOwned>(
    agent: &Agent,
    url: &str,
    key: &Secret,
    mut progress: impl FnMut(usize, usize),
) -> Result<Vec<T>, IdsError> {
    let mut all = Vec::new();
    // By number, since `next` could lead the key elsewhere.
    for number in 1..=MOST_PAGES {
        let page: Page<T> = page(agent, &format!("{url}?page={number}&page_size={PAGE_SIZE}"), key)?;
        all.extend(page.results);
        progress(all.len(), page.count);
        if page.next.is_none() {
            return Ok(all);
        }
        thread::sleep(BETWEEN_PAGES);
    }
    Err(IdsError::Endless)
}

fn page<T: DeserializeOwned>(agent: &Agent, url: &str, key: &Secret) -> Result<T, IdsError> {
    let mut attempt = 1;
    loop {
        let mut response = agent.get(url).header("Authorization", format!("key {}", key.0)).call()?;
        match response.status().as_u16() {
            200 => return Ok(serde_json::from_slice(&response.body_mut().read_to_vec()?)?),
            401 | 403 => return Err(IdsError::Key),
            429 | 500.. if attempt < ATTEMPTS => {
                thread::sleep(http::retry_after(&response).unwrap_or(FIRST_BACK_OFF * attempt))
            }
            status => return Err(IdsError::Status(status)),
        }
        attempt += 1;
    }
}
