use proptest::{prelude::*, test_runner::RngSeed};
use setsort_proto::serial::*;

fn deframe<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Vec<Result<T, FrameError>> {
    let mut deframer = Deframer::default();
    bytes.iter().filter_map(|&byte| deframer.push(byte)).collect()
}

fn requests() -> impl Strategy<Value = Request> {
    (any::<u16>(), any::<bool>(), any::<i32>()).prop_map(|(sequence, feeder_on, steps)| Request {
        sequence,
        feeder_on,
        order: Order::Release(Position(steps)),
    })
}

#[test]
fn a_request_keeps_its_bytes() {
    let request = Request { sequence: 2, feeder_on: false, order: Order::Release(Position(200)) };
    // The last four before the delimiter are zlib's CRC-32 of 01 02 00 03 90 03.
    assert_eq!(Frame::new(&request).bytes(), [0, 3, 1, 2, 8, 3, 0x90, 3, 0x9F, 0x44, 0x50, 0xEA, 0]);
}

#[test]
fn the_longest_report_fits() {
    let release = Release { sequence: u16::MAX, progress: Progress::Fell(Position(i32::MIN)) };
    let report = Report { acknowledged: Some(u16::MAX), busy: true, last_release: Some(release) };
    assert_eq!(deframe(Frame::new(&report).bytes()), [Ok(report)]);
}

#[test]
fn an_endless_frame_is_refused() {
    assert_eq!(deframe::<Request>(&[vec![1; 10_000], vec![0]].concat()), [Err(FrameError::TooLong)]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn noise_never_spoils_the_next_frame(noise in prop::collection::vec(any::<u8>(), 0..200), request in requests()) {
        let results = deframe(&[&noise, Frame::new(&request).bytes()].concat());
        prop_assert_eq!(results.iter().flatten().collect::<Vec<&Request>>(), [&request]);
    }

    #[test]
    fn a_flipped_bit_never_passes(request in requests(), position in any::<prop::sample::Index>(), bit in 0..8_u8) {
        let mut bytes = Frame::new(&request).bytes().to_vec();
        let inner = 1 + position.index(bytes.len() - 2);
        bytes[inner] ^= 1 << bit;
        let results = deframe::<Request>(&bytes);
        prop_assert!(!results.is_empty() && results.iter().all(Result::is_err));
    }
}
