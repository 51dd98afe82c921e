//! Passes what a program says on standard error into the bridge's log.
//!
//! If it wrote there itself, a blocked log would stall the camera, and ffmpeg would give a stream's password away.

use std::{
    io::{self, BufReader, PipeWriter},
    thread,
};

use setsort_proto::node::lines;

/// Returns the program's standard error.
pub fn relay(program: &str) -> io::Result<PipeWriter> {
    let ((reader, writer), program) = (io::pipe()?, without_logins(program));
    thread::spawn(move || {
        let mut reader = BufReader::new(reader);
        while let Ok(Some(line)) = lines::read(&mut reader) {
            tracing::warn!("{program}: {}", without_logins(String::from_utf8_lossy(&line).trim_end()));
        }
    });
    Ok(writer)
}

/// Hides all that stands between `://` and the address's last `@`, since a password may hold that sign too.
fn without_logins(line: &str) -> String {
    let hide =
        |word: &str| match word.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?))) {
            Some((scheme, (_, host))) => format!("{scheme}://(login)@{host}"),
            None => word.to_owned(),
        };
    line.split_inclusive(' ').map(hide).collect()
}
