//! Where the nodes' logs go: through the real queue, to a terminal that can be paused.
//!
//! Virtual time stands still while a node runs, so a log that waited for the terminal would hang the run.

use std::{
    io::{self, Write},
    sync::{Arc, Condvar, Mutex},
};

use setsort_proto::node::log::Outlet;
use tracing::{Level, subscriber::DefaultGuard};

/// So few that a pause fills it.
const QUEUED_LINES: usize = 1;

#[derive(Clone, Default)]
pub struct Terminal(Arc<(Mutex<bool>, Condvar)>);

impl Terminal {
    /// This thread logs to it while the result is held.
    pub fn attach(&self) -> DefaultGuard {
        let outlet = Arc::new(Outlet::new(self.clone(), QUEUED_LINES));
        tracing::subscriber::set_default(
            tracing_subscriber::fmt().with_max_level(Level::WARN).with_writer(outlet).finish(),
        )
    }

    pub fn set_paused(&self, is_paused: bool) {
        let was_paused = std::mem::replace(&mut *self.0.0.lock().expect("nothing panics while it is held"), is_paused);
        if was_paused && !is_paused {
            self.0.1.notify_all();
        }
    }
}

impl Write for Terminal {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let (is_paused, changed) = &*self.0;
        drop(changed.wait_while(is_paused.lock().expect("nothing panics while it is held"), |is_paused| *is_paused));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
