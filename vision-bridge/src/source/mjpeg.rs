//! Splits a stream of JPEGs, as `rpicam-vid` and `ffmpeg` write it.

use std::io::{self, BufRead, Read};

const MAX_FRAME_BYTES: u64 = 32 << 20;
const MARK: u8 = 0xFF;
const START: u8 = 0xD8;
const END: u8 = 0xD9;

/// The next whole frame, or `None` at the end.
pub fn next_frame(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let (mut input, mut frame) = (input.take(MAX_FRAME_BYTES), Vec::new());
    let mut has_started = false;
    while input.read_until(MARK, &mut frame)? > 0 {
        let Some(&kind) = input.fill_buf()?.first() else { break };
        // Any number of marks may pad the way to a marker.
        if kind == MARK {
            continue;
        }
        input.consume(1);
        frame.push(kind);
        match kind {
            // Also in the middle of a frame that was cut short.
            START => (frame, has_started) = (vec![MARK, START], true),
            END if has_started => return Ok(Some(frame)),
            // A segment's contents may look like markers: a thumbnail is a whole JPEG.
            0xC0..=0xCF | 0xDA..=0xFE if has_started => {
                let at = frame.len();
                input.by_ref().take(2).read_to_end(&mut frame)?;
                let length = frame[at..].try_into().map_or(0, u16::from_be_bytes);
                input.by_ref().take(length.saturating_sub(2).into()).read_to_end(&mut frame)?;
            }
            _ => {}
        }
    }
    if input.limit() == 0 { Err(io::Error::other("32 MiB of its output hold no whole JPEG")) } else { Ok(None) }
}
