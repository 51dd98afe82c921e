//! Plain requests to a shop's page.

use super::{shop::Shop, stdout};

pub struct Answer {
    pub status: u16,
    pub headers: ureq::http::HeaderMap,
    pub body: String,
}

impl Shop {
    /// As `setsort page` prints it.
    pub fn link(&self) -> String {
        stdout(&self.run(&["page"])).lines().find(|line| line.starts_with("http://")).unwrap().to_owned()
    }

    pub fn origin(&self) -> String {
        format!("http://{}", self.link().split('/').nth(2).unwrap())
    }

    pub fn post(&self, form: &str) -> Answer {
        request(&format!("{}/act", self.origin()), &[("Origin", &self.origin())], Some(form))
    }

    pub fn get(&self, path: &str) -> String {
        let answer = request(&(self.origin() + path), &[], None);
        assert_eq!(answer.status, 200, "{path}: {}", answer.body);
        answer.body
    }
}

/// With a form, it is a POST.
pub fn request(address: &str, headers: &[(&str, &str)], form: Option<&str>) -> Answer {
    let agent: ureq::Agent =
        ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false).build().into();
    let request = ureq::http::Request::builder().uri(address).method(if form.is_some() { "POST" } else { "GET" });
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let request =
        request.header("Content-Type", "application/x-www-form-urlencoded").body(form.unwrap_or_default()).unwrap();
    let mut response = agent.run(request).unwrap();
    Answer {
        status: response.status().as_u16(),
        headers: response.headers().clone(),
        body: response.body_mut().read_to_string().unwrap(),
    }
}
