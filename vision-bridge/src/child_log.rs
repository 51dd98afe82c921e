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

/// Keeps only the host of each address. Cameras take their password before it, in the path or in the query.
fn without_logins(line: &str) -> String {
    let hide = |word: &str| {
        let Some((scheme, rest)) = word.split_once("://") else { return word.to_owned() };
        // A password may hold any sign, so with an `@` after the first slash there is no telling which part is the host.
        let (authority, path) = rest.split_once(['/', '?']).unwrap_or((rest, ""));
        let host = if path.contains('@') { "" } else { authority.rsplit('@').next().unwrap_or_default() };
        format!("{scheme}://{host}/…")
    };
    Vec::from_iter(line.split(' ').map(hide)).join(" ")
}
