//! An MQTT payload is one version byte, then the message in postcard. Only what is for home automation is plain text.

use alloc::{string::String, vec, vec::Vec};

use crate::{Availability, BadLayout, BadReading, Message, Summary, Topic};

pub const PROTOCOL_VERSION: u8 = 1;
/// Room for the contents of a tub of a million pieces.
pub const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// For every topic but the controller's replies, orders and openings.
const MAX_SMALL_MESSAGE_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DecodeError {
    #[error("it is empty")]
    Empty,
    #[error("it is {0} bytes long, which is over the limit for its topic")]
    TooLong(usize),
    #[error("its sender speaks protocol version {0}, and this program version {PROTOCOL_VERSION}")]
    Version(u8),
    #[error("it is not this topic's message ({0})")]
    Body(postcard::Error),
    #[error("it has {0} bytes too many")]
    Trailing(usize),
    #[error(transparent)]
    Reading(#[from] BadReading),
    #[error(transparent)]
    Layout(#[from] BadLayout),
}

impl Message {
    pub fn encode(&self) -> Vec<u8> {
        match self {
            Self::Summary(Summary(text)) | Self::Availability(Availability(text)) => text.clone().into_bytes(),
            _ => {
                postcard::to_extend(self, vec![PROTOCOL_VERSION]).expect("messages hold nothing that postcard refuses")
            }
        }
    }

    pub fn decode(topic: Topic, payload: &[u8]) -> Result<Self, DecodeError> {
        if payload.len()
            > if matches!(topic, Topic::Reply | Topic::Orders | Topic::Opening) {
                MAX_MESSAGE_BYTES
            } else {
                MAX_SMALL_MESSAGE_BYTES
            }
        {
            return Err(DecodeError::TooLong(payload.len()));
        }
        let (message, rest) = match payload {
            [] => return Err(DecodeError::Empty),
            json if topic == Topic::Summary => (Self::Summary(Summary(String::from_utf8_lossy(json).into())), &[][..]),
            word if topic == Topic::Availability => {
                (Self::Availability(Availability(String::from_utf8_lossy(word).into())), &[][..])
            }
            [PROTOCOL_VERSION, body @ ..] => topic.take_body(body).map_err(DecodeError::Body)?,
            [other, ..] => return Err(DecodeError::Version(*other)),
        };
        if !rest.is_empty() {
            return Err(DecodeError::Trailing(rest.len()));
        }
        match &message {
            Self::Classified(classified) => classified.reading.check()?,
            Self::Layout(layout) => layout.check()?,
            _ => {}
        }
        Ok(message)
    }
}
