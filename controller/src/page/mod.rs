//! The operator's page.
//!
//! It runs on a thread of its own. It reads by putting short questions to the controller's loop, and acts as the
//! `setsort` command does, through the broker. So every act is recorded, and the emergency stop waits for nothing.

mod access;
mod acts;
mod export;
mod frame;
mod link;
mod now;
mod pieces;
mod places;
mod reply;
mod server;
mod sets;
mod tubs;

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::header::CONTENT_TYPE,
    middleware,
    routing::{get, post},
};
use setsort_engine::Knowledge;
use setsort_proto::{
    Act, Answer, RigName,
    node::{Broker, Settings},
};
use tokio::sync::{mpsc, oneshot, watch};

pub use self::link::link;
use self::{access::Access, frame::Glance};
use crate::{Controller, settings, shown::STYLE};

const SCRIPT: &str = include_str!("../../assets/page.js");
const ICON: &str = include_str!("../../assets/icon.svg");
const MOST_FORM_BYTES: usize = 16 << 10;
/// However many browsers watch, the controller is asked how things stand no more often than this.
const GLANCE_LASTS: Duration = Duration::from_millis(300);
/// While the controller plans a pass, an older glance is shown.
const GLANCE_WITHIN: Duration = Duration::from_millis(30);

/// To be called on the controller's loop, with its time.
pub(crate) type Question = Box<dyn FnOnce(&Controller, Duration) + Send>;

struct Site {
    questions: mpsc::Sender<Question>,
    glance: watch::Sender<Arc<Glance>>,
    glanced_at: std::sync::Mutex<Option<Instant>>,
    /// After a question the loop is left alone for as long again, so browsers never have more than half its time.
    rests_until: tokio::sync::Mutex<Instant>,
    knowledge: Arc<Knowledge>,
    broker: Broker,
    rig: RigName,
    ledger: PathBuf,
    access: Access,
}

type Shared = axum::extract::State<Arc<Site>>;

/// The rig sorts on even if the port is taken.
pub(crate) fn serve(settings: &Settings, knowledge: Arc<Knowledge>) -> Result<mpsc::Receiver<Question>> {
    let (questions, receiver) = mpsc::channel(2);
    link::forget(settings)?;
    let Some(address) = settings::page_address(settings)? else { return Ok(receiver) };
    let listener = match std::net::TcpListener::bind(address) {
        Ok(listener) => listener,
        Err(error) => {
            tracing::error!(
                "there is no page, since it cannot listen on {address}: {error}; set `page` in [controller]"
            );
            return Ok(receiver);
        }
    };
    let site = Arc::new(Site {
        questions,
        glance: watch::Sender::default(),
        glanced_at: Default::default(),
        rests_until: Instant::now().into(),
        knowledge,
        broker: settings.broker.clone(),
        rig: settings.rig.clone(),
        ledger: settings::ledger_path(settings)?,
        access: Access::open(settings, listener.local_addr()?)?,
    });
    let asset = |kind, text| get(move || async move { ([(CONTENT_TYPE, kind)], text) });
    let router = Router::new()
        .route("/", get(now::show))
        .route("/sets", get(sets::list))
        .route("/set", get(sets::show))
        .route("/places/{place}", get(places::show))
        .route("/pieces/{number}", get(pieces::show))
        .route("/history", get(tubs::history))
        .route("/history.csv", get(export::history))
        .route("/tubs/{tub}", get(tubs::show))
        .route("/tubs/{tub}/sheets", get(tubs::sheets))
        .route("/tubs/{tub}/export", get(export::show))
        .route("/frame", get(frame::show))
        .route("/act", post(acts::act))
        .route("/page.css", asset("text/css", STYLE))
        .route("/page.js", asset("text/javascript", SCRIPT))
        .route("/icon.svg", asset("image/svg+xml", ICON))
        .fallback(reply::not_found)
        .layer(DefaultBodyLimit::max(MOST_FORM_BYTES))
        .layer(middleware::from_fn_with_state(site.clone(), access::guard))
        .with_state(site);
    server::start(listener, router)?;
    Ok(receiver)
}

impl Site {
    async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&Controller, Duration) -> T + Send + 'static,
    ) -> Result<T> {
        let ((sender, answer), mut rests_until) = (oneshot::channel(), self.rests_until.lock().await);
        if Instant::now() < *rests_until {
            tokio::time::sleep_until((*rests_until).into()).await;
        }
        let timed = move |controller: &Controller, now| {
            let started = Instant::now();
            sender.send((question(controller, now), started.elapsed())).ok();
        };
        self.questions.send(Box::new(timed)).await.ok();
        let (answer, took) = answer.await.context("the controller is stopping")?;
        *rests_until = Instant::now() + took;
        Ok(answer)
    }

    /// For an act that changes nothing.
    async fn look_up(&self, act: Act) -> Result<Answer> {
        match self.ask(move |controller, now| controller.look_up(now, &act)).await? {
            Some(Answer::Refused(reason)) => bail!(reason),
            answer => answer.context("no tub has been started yet"),
        }
    }

    async fn glance(self: &Arc<Self>) -> Arc<Glance> {
        let mut latest = self.glance.subscribe();
        let is_due = {
            let mut glanced_at = self.glanced_at.lock().expect("nothing panics while it is held");
            glanced_at.take_if(|at| at.elapsed() >= GLANCE_LASTS);
            let is_due = glanced_at.is_none();
            glanced_at.get_or_insert_with(Instant::now);
            is_due
        };
        if is_due {
            let site = self.clone();
            self.questions
                .try_send(Box::new(move |controller, now| {
                    drop(site.glance.send_replace(Glance::of(controller, now).into()))
                }))
                .ok();
            let patience = if latest.borrow().is_taken { GLANCE_WITHIN } else { Duration::from_secs(10) };
            tokio::time::timeout(patience, latest.changed()).await.ok();
        }
        latest.borrow().clone()
    }

    /// So that the page that follows an act shows its effect. A stop must not seem to hang while a pass is planned.
    async fn glance_again(&self) {
        if let Ok(Ok(glance)) = tokio::time::timeout(GLANCE_LASTS, self.ask(Glance::of)).await {
            self.glance.send_replace(glance.into());
        }
    }
}
