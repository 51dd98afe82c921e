//! A page, or the one that says why there is none.

use askama::Template;
use axum::{
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};

use crate::words;

#[derive(Template)]
#[template(path = "failure.html")]
pub struct Failure {
    status: StatusCode,
    message: String,
}

pub type Reply<T = Html<String>> = Result<T, Failure>;

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { status: StatusCode::CONFLICT, message: words::capital(format_args!("{:#}.", error.into())) }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, Html(self.render().unwrap_or_default())).into_response()
    }
}

pub fn render(page: &impl Template) -> Reply {
    Ok(Html(page.render()?))
}

pub async fn not_found() -> Failure {
    Failure { status: StatusCode::NOT_FOUND, message: "There is no such page.".to_owned() }
}
