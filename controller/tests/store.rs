//! The ledger on disk.

mod common;

use std::path::{Path, PathBuf};

use common::Desk;
use rusqlite::Connection;
use setsort_controller::ledger::{History, Ledger, Stage, back_up, store::Store};
use setsort_proto::*;
use tempfile::TempDir;

fn place() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ledger.sqlite");
    (folder, path)
}

fn refusal(path: &Path) -> String {
    format!("{:#}", Store::open(path).err().unwrap())
}

#[test]
fn a_ledger_of_format_1_opens_whole() {
    let (_folder, path) = place();
    Connection::open(&path).unwrap().execute_batch(include_str!("ledger-1.sql")).unwrap();
    let (_store, last_tub) = Store::open(&path).unwrap();
    assert_eq!((&last_tub.facts[13..], last_tub.number), (&[setsort_controller::ledger::Fact::PowerFailed][..], 1));

    let ledger = Ledger::of(last_tub.facts.clone()).unwrap();
    let piece = HeldPiece {
        piece: PieceId { run: RunId(2), serial: 0 },
        part: Some("m1".into()),
        color: Some(4),
        tag: Some(7),
    };
    assert_eq!(ledger.contents(), [PlaceContents { place: Place::Shelf("A".into()), pieces: vec![piece] }]);
    assert_eq!(
        (&ledger.stage, ledger.feeds() + ledger.unseen(), ledger.in_doubt.len(), &ledger.packs[0].set.set[..]),
        (&Stage::Finished, 3, 1, "7140-1")
    );
    let mut desk = Desk { on_disk: last_tub.facts, ..Desk::new() };
    desk.restart();
    assert_eq!(desk.status().doubtful_places, [Place::Bucket(Bucket(1))]);
}

#[test]
fn only_the_last_tub_is_read_back_and_a_copy_has_them_all() {
    let ((folder, path), mut desk) = (place(), Desk::sorting());
    while desk.work(1000) {}
    let first_tub = desk.on_disk.len();
    desk.ask(Act::Start(NewTub::default()));

    let (sender, progress) = std::sync::mpsc::channel();
    let scribe = Store::open(&path).unwrap().0.write_behind(move |progress| sender.send(progress).unwrap());
    scribe.write(desk.on_disk.clone());
    assert_eq!(progress.recv().unwrap(), Ok(desk.on_disk.len() as u64));
    assert!(refusal(&path).contains("in use by another process"));
    let copy = folder.path().join("copy.sqlite");
    assert_eq!(back_up(&path, &copy).unwrap(), 2);
    assert!(back_up(&path, &copy).unwrap_err().to_string().contains("exists already"));
    scribe.close().unwrap();

    for (path, added) in [(path, &[][..]), (copy, &[setsort_controller::ledger::Fact::BackedUp])] {
        let (_store, last_tub) = Store::open(&path).unwrap();
        assert_eq!((last_tub.facts, last_tub.number), ([&desk.on_disk[first_tub..], added].concat(), 2));
    }
}

#[test]
fn a_file_that_is_not_ours_to_write_is_left_alone() {
    for (sql, cause) in [
        ("PRAGMA user_version = 99", "format 99"),
        ("PRAGMA application_id = 7", "other program"),
        ("UPDATE facts SET fact = '{' WHERE id = 4", "fact 4"),
    ] {
        let (_folder, path) = place();
        let connection = Connection::open(&path).unwrap();
        connection.execute_batch(&format!("{}{sql}", include_str!("ledger-1.sql"))).unwrap();
        assert!(refusal(&path).contains(cause), "{}", refusal(&path));
        let left: (u32, String) =
            connection.query_row("SELECT count(*), boot FROM facts, running", [], |row| row.try_into()).unwrap();
        assert_eq!(left, (13, "an earlier boot".to_owned()));
    }
}

#[test]
fn a_tub_that_is_renamed_after_its_end_keeps_one_line_in_the_history() {
    let ((_folder, path), mut desk) = (place(), Desk::sorting());
    while desk.work(1000) {}
    desk.ask(Act::Edit(TubEdit { name: Some("Cellar".into()), ..TubEdit::default() }));
    let scribe = Store::open(&path).unwrap().0.write_behind(drop);
    scribe.write(desk.on_disk);
    scribe.close().unwrap();
    let entries = History::open(&path).unwrap().entries(u32::MAX, 10).unwrap();
    assert_eq!(Vec::from_iter(entries.iter().map(|entry| (entry.number, &entry.summary.name[..]))), [(1, "Cellar")]);
}

#[test]
fn a_journal_that_was_left_behind_is_not_taken_for_a_new_ledgers() {
    let (folder, path) = place();
    std::fs::write(folder.path().join("ledger.sqlite-wal"), "the latest facts").unwrap();
    assert!(refusal(&path).contains("ledger.sqlite-wal is here") && !path.exists());
}

#[test]
fn a_link_to_a_disk_that_is_not_there_does_not_start_a_new_ledger() {
    let (folder, path) = place();
    std::os::unix::fs::symlink(folder.path().join("usb/ledger.sqlite"), &path).unwrap();
    assert!(refusal(&path).contains("is that disk mounted?") && path.is_symlink());
}
