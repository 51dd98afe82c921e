//! Connections, each bounded, so that browsers that stall cannot use up the controller's files or memory.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{net::TcpListener, runtime::Runtime, sync::Semaphore, time};

const MOST_CONNECTIONS: usize = 200;
/// A connection that stays idle, or sends its request no faster, is closed.
const REQUEST_WITHIN: Duration = Duration::from_secs(10);
/// Then it may finish its last request, which at the end of a pass can take a minute.
const KEPT_FOR: Duration = Duration::from_secs(30);
const LAST_REPLY_WITHIN: Duration = Duration::from_secs(90);

pub fn start(runtime: Runtime, listener: std::net::TcpListener, router: Router) -> Result<()> {
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
    std::thread::spawn(move || runtime.block_on(accept(listener, router)));
    Ok(())
}

async fn accept(listener: TcpListener, router: Router) {
    let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = room.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        stream.set_nodelay(true).ok();
        let service = TowerToHyperService::new(router.clone());
        tokio::spawn(async move {
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(REQUEST_WITHIN);
            let mut connection = std::pin::pin!(http.serve_connection(TokioIo::new(stream), service));
            if time::timeout(KEPT_FOR, connection.as_mut()).await.is_err() {
                connection.as_mut().graceful_shutdown();
                time::timeout(LAST_REPLY_WITHIN, connection).await.ok();
            }
            drop(place);
        });
    }
}
