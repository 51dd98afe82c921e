mod common;

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
};

use common::{catalog, gzip, table};
use setsort_catalog::{Catalog, rebrickable};

/// Serves on loopback what `body` gives for each table's name, and returns the address.
fn serve(body: fn(&str) -> Option<Vec<u8>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/downloads", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let request: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|l| !l.is_empty()).collect();
            let name =
                request[0].strip_prefix("GET /downloads/").and_then(|rest| rest.strip_suffix(".csv.gz HTTP/1.1"));
            let (status, body) = name.and_then(body).map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
            let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            stream.write_all(&[head.as_bytes(), &body].concat()).unwrap();
        }
    });
    url
}

#[test]
fn a_download_is_imported_and_kept_and_a_failed_one_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let fetch = |url: String| rebrickable::fetch(&url, folder.path(), |_| {});
    assert!(!rebrickable::fetched_recently(folder.path()));
    assert_eq!(fetch(serve(|name| Some(gzip(&table(name))))).unwrap().catalog, catalog());
    assert!(rebrickable::fetched_recently(folder.path()));

    let missing = fetch(serve(|name| (name != "sets").then(|| gzip("")))).unwrap_err().to_string();
    assert!(missing.contains("sets.csv.gz") && missing.contains("404"), "{missing}");
    let garbled = fetch(serve(|name| Some(gzip(&table(name).replace("1999", "next"))))).unwrap_err().to_string();
    assert!(garbled.contains(": sets.csv.gz, line 3: year"), "{garbled}");

    assert_eq!(Catalog::open(folder.path()).unwrap(), catalog());
    assert_eq!(folder.path().read_dir().unwrap().count(), rebrickable::TABLES.len());
}
