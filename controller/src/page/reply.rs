//! A page, or the one that says why there is none.

use std::fmt::Display;

use askama::Template;
use axum::{
    extract::{Request, State},
    http::StatusCode,
    middleware::Next,
    response::{Html, IntoResponse, Response},
};

use super::{Shared, frame::Frame};
use crate::words;

/// Its message is setsort's own words. What a library says goes to the log.
#[derive(Clone)]
pub struct Failure {
    status: StatusCode,
    message: String,
}

pub type Reply<T = Html<String>> = Result<T, Failure>;

impl Failure {
    pub fn refused(reason: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, reason)
    }

    pub fn not_found(what: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, what)
    }

    /// `what` says what could not be done.
    pub fn internal(what: &str, error: impl Into<anyhow::Error>) -> Self {
        tracing::error!("{what}: {:#}", error.into());
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            format_args!("{what}. On the rig, `setsort doctor` or the log says why"),
        )
    }

    fn new(status: StatusCode, message: impl Display) -> Self {
        Self { status, message: words::quoted(&words::capital(message)) + "." }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}

pub fn render(page: &impl Template) -> Reply {
    page.render().map(Html).map_err(|error| Failure::internal("the page cannot be drawn", error))
}

#[derive(Template)]
#[template(path = "failure.html")]
struct FailurePage {
    frame: Frame,
    message: String,
}

/// Gives every failure the frame of the other pages, so that STOP is there too.
pub async fn frame_failures(State(site): Shared, request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    let status = response.status();
    let message = match response.extensions_mut().remove::<Failure>() {
        Some(failure) => failure.message,
        None if status == StatusCode::NOT_FOUND => "There is no such page.".to_owned(),
        None if status.is_client_error() => "That address or form is not one of this page's own.".to_owned(),
        None => return response,
    };
    (status, render(&FailurePage { frame: site.frame("").await, message })).into_response()
}
