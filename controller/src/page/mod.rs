//! The operator's page.
//!
//! It runs on a thread of its own. It shows the controller's latest snapshot, and for all else it is an operator like
//! the `setsort` command, with one line to the broker. So it shows nothing that is not on disk, every act is recorded,
//! and the emergency stop does not wait for the controller's loop.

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
mod snapshots;
mod tubs;

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::Result;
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
    node::{Operator, Settings, Who},
};
use tokio::{
    sync::Mutex,
    time::{self, Instant},
};

pub use self::link::link;
pub(crate) use self::places::id_of;
use self::{
    access::Access,
    frame::Frame,
    reply::{Failure, Reply},
    snapshots::Snapshots,
};
use crate::{settings, shown::STYLE};

const SCRIPT: &str = include_str!("../../assets/page.js");
const ICON: &str = include_str!("../../assets/icon.svg");
const MOST_FORM_BYTES: usize = 16 << 10;
/// A page that waited longer would keep the browser from hearing of the trouble.
const ANSWER_WITHIN: Duration = Duration::from_secs(2);

struct Site {
    snapshots: Arc<Snapshots>,
    operator: Operator,
    /// After a question the loop is left alone for as long again, so browsers never have more than half its time.
    rests_until: Mutex<Instant>,
    knowledge: Arc<Knowledge>,
    rig: RigName,
    ledger: PathBuf,
    access: Access,
}

type Shared = axum::extract::State<Arc<Site>>;

/// The rig sorts on even if the port is taken.
pub(crate) fn serve(settings: &Settings, knowledge: Arc<Knowledge>) -> Result<Arc<Snapshots>> {
    let snapshots = Arc::<Snapshots>::default();
    link::forget(settings)?;
    let Some(address) = settings::page_address(settings)? else { return Ok(snapshots) };
    let listener = match std::net::TcpListener::bind(address) {
        Ok(listener) => listener,
        Err(error) => {
            tracing::error!(
                "there is no page, since it cannot listen on {address}: {error}; set `page` in [controller]"
            );
            return Ok(snapshots);
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(2).build()?;
    let site = Arc::new(Site {
        snapshots: snapshots.clone(),
        operator: runtime.block_on(async { Operator::open(Who::Observer, &settings.broker, &settings.rig) })?,
        rests_until: Instant::now().into(),
        knowledge,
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
        .route("/places/{place}/pieces", get(pieces::list))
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
        .layer(DefaultBodyLimit::max(MOST_FORM_BYTES))
        .layer(middleware::from_fn_with_state(site.clone(), reply::frame_failures))
        .layer(middleware::from_fn_with_state(site.clone(), access::guard))
        .with_state(site);
    server::start(runtime, listener, router)?;
    Ok(snapshots)
}

impl Site {
    /// Puts a question about the tub that the frame shows.
    async fn look_up(&self, frame: &Frame, question: Act) -> Reply<Answer> {
        let answered = async {
            let mut rests_until = self.rests_until.lock().await;
            time::sleep_until(*rests_until).await;
            let asked_at = Instant::now();
            let answer = self.ask(frame.moment, question).await;
            *rests_until = Instant::now() + asked_at.elapsed();
            answer
        };
        let is_busy = Failure::refused("the controller is not answering; try again in a moment");
        time::timeout(ANSWER_WITHIN, answered).await.unwrap_or(Err(is_busy))
    }

    async fn ask(&self, moment: u64, act: Act) -> Reply<Answer> {
        self.operator.check_link().map_err(|_| Failure::refused("there is no connection to the broker"))?;
        self.operator.ask_at(Some(moment), act).await.map_err(Failure::refused)
    }

    fn odd_answer(&self) -> Failure {
        Failure::refused("the controller answered another question")
    }
}
