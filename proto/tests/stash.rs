//! A node's state file on a disk that fails, and output that is blocked.

use std::{
    fs,
    io::{self, BufRead, BufReader},
    sync::mpsc,
};

use setsort_proto::node::{
    log::Outlet,
    stash::{Loss, Stash},
};

#[test]
fn a_write_that_fails_is_tried_again_and_until_then_the_file_is_known_to_be_out_of_date() {
    let folder = tempfile::tempdir().unwrap();
    let (path, (report, saved)) = (folder.path().join("node.json"), mpsc::channel());
    let (stash, earlier, loss) = Stash::open::<u32>(path.clone()).unwrap();
    assert_eq!((earlier, loss), (0, None));

    // No file can take the place of a folder.
    fs::create_dir(&path).unwrap();
    let writer = stash.write_behind(7_u32, move |value| report.send(value).unwrap());
    assert!(folder.path().join("node.out-of-date").exists());
    fs::remove_dir(&path).unwrap();
    assert_eq!(saved.recv(), Ok(7));
    assert_eq!(Stash::inspect::<u32>(&path).unwrap(), (7, None));

    fs::remove_file(&path).and_then(|()| fs::create_dir(&path)).unwrap();
    assert!(writer.close(8).is_err());
    fs::remove_dir(&path).unwrap();
    assert_eq!(Stash::inspect::<u32>(&path).unwrap(), (0, Some(Loss::OutOfDate)));
}

#[test]
fn a_damaged_file_is_reported_and_kept() {
    for damaged in ["", "{\"ha", "\"text\"", "\0\0\0"] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("node.json"), damaged).unwrap();
        let (_stash, earlier, loss) = Stash::open::<u32>(folder.path().join("node.json")).unwrap();
        assert_eq!((earlier, loss), (0, Some(Loss::Damaged)));
        assert_eq!(fs::read_to_string(folder.path().join("node.damaged")).unwrap(), damaged);
    }
}

#[test]
fn lines_that_a_blocked_output_cannot_take_are_dropped_and_counted() {
    let (reader, writer) = io::pipe().unwrap();
    let outlet = Outlet::new(writer, 10);
    (0..1000).for_each(|_| outlet.print("x".repeat(1000)));
    drop(outlet);
    let pieces_of = |line: String| match line.strip_prefix('(') {
        Some(notice) => notice.split(' ').next().unwrap().parse().unwrap(),
        None => 1,
    };
    let lines = Vec::from_iter(BufReader::new(reader).lines().map(|line| pieces_of(line.unwrap())));
    assert!(lines.len() < 200 && lines.iter().sum::<u32>() == 1000, "{lines:?}");
}
