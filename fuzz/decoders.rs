//! The first byte picks a decoder, and the rest is its input. A panic or a large allocation is a failure.
#![no_main]

use std::{
    path::Path,
    sync::{Arc, LazyLock},
    time::Duration,
};

use crc::{CRC_32_ISO_HDLC, Crc};
use setsort_actuator::{
    board::{Board, Job},
    settings::Section,
};
use setsort_catalog::{Catalog, PartPrices, Prices, lots::Lots};
use setsort_controller::ledger::{Fact, Ledger};
use setsort_proto::{
    Message, Pose, Reading, Topic,
    node::{
        Settings,
        lines::{self, Guesses},
        recording::Reader,
    },
};
use setsort_sim::{Blueprint, BoardKind, Rig};
use setsort_vision_bridge::{
    camera::{self, Optics},
    classifier::Reply,
    source::mjpeg,
};

const CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);
static CATALOG: LazyLock<Arc<Catalog>> = LazyLock::new(|| setsort_sim::made_up_catalog(100).catalog.into());
static FILE: LazyLock<tempfile::NamedTempFile> = LazyLock::new(|| tempfile::NamedTempFile::new().unwrap());

static XML: LazyLock<tempfile::NamedTempFile> = LazyLock::new(|| tempfile::NamedTempFile::with_suffix(".xml").unwrap());

fn section(text: &str) -> Option<Section> {
    Section::load(&Settings::parse(text, Path::new("fuzz")).ok()?).ok()
}

fn in_file(bytes: &[u8]) -> &'static Path {
    std::fs::write(FILE.path(), bytes).unwrap();
    FILE.path()
}

/// With a right checksum, which the fuzzer would never find.
fn framed(body: &[u8]) -> Vec<u8> {
    [vec![0], cobs::encode_vec(&[body, &CRC.checksum(body).to_le_bytes()].concat()), vec![0]].concat()
}

/// A driver talks to its emulator, and at one moment hears the input as well.
fn driver(kind: BoardKind, moment: u8, input: &[u8]) {
    static HARDWARE: LazyLock<[setsort_actuator::settings::Hardware; 3]> = LazyLock::new(|| {
        BoardKind::ALL
            .map(|kind| section(&format!("[actuator]\n{}", Blueprint::instant(kind, 6))).unwrap().hardware().unwrap())
    });
    let (mut board, mut rig) = (Board::new(&HARDWARE[kind as usize]), Rig::new(Blueprint::instant(kind, 6), 0));
    let mut jobs = vec![Job::OpenGate, Job::Move(Pose { position: 9.0, layer: 0 }), Job::Home];
    for step in 0..120 {
        let now = Duration::from_millis(step.into());
        if board.poll(now).is_err() {
            return;
        }
        jobs.pop_if(|_| board.is_idle()).into_iter().for_each(|job| board.start(job));
        let answer = rig.exchange(now, &board.take_bytes_to_send());
        if step == moment % 120 {
            board.receive(&if moment < 120 && kind != BoardKind::Grbl { framed(input) } else { input.to_vec() });
        }
        board.receive(&answer);
    }
}

fn firmware(input: &[u8]) {
    let mut rig = Rig::new(Blueprint::usual(BoardKind::Native, 6), 0);
    for (frame, step) in input.split(|&byte| byte == 0xAA).zip(0..20) {
        rig.exchange(Duration::from_millis(3 * step), &if step % 4 == 3 { frame.to_vec() } else { framed(frame) });
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let &[decoder, detail, ref input @ ..] = data else { return };
    match decoder % 14 {
        0 => drop(Topic::all().nth(detail.into()).map(|topic| Message::decode(topic, input))),
        1 => drop(lines::parse::<Guesses>(input).and_then(Reading::try_from)),
        2 => Reader::new(input).map_while(Result::ok).for_each(|record| drop(record.incoming())),
        3 => drop(
            serde_json::from_slice::<Vec<Fact>>(input).map(|facts| Ledger::of(facts).map(|ledger| ledger.contents())),
        ),
        4 => drop(section(&String::from_utf8_lossy(input)).map(|section| section.rig())),
        5 => drop((Prices::read_listing(&CATALOG, in_file(input)), PartPrices::read(&CATALOG, FILE.path()))),
        6 => drop(Catalog::open(in_file(
            &[b"setsort catalogue\n", &[1 + detail % 2][..], &CRC.checksum(input).to_le_bytes()[..], input].concat(),
        ))),
        7 => firmware(input),
        11 => drop(mjpeg::next_frame(&mut &input[..]).map(|_| camera::decode(input).map(|photo| Optics::default().look(&photo)))),
        12 => drop(serde_json::from_slice::<Reply>(input).map(|reply| reply.reading(Default::default(), &Default::default()))),
        13 => drop(std::fs::write(XML.path(), input).map(|()| (Lots::read(XML.path()), Lots::read(in_file(input))))),
        board => driver(BoardKind::ALL[usize::from(board) - 8], detail, input),
    }
});
