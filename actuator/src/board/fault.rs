//! What can go wrong with a chute, and what may be done about it.

use setsort_proto::{Trouble, TroubleKind};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("{}", .0.cause)]
    Port(Trouble),
    #[error("the board does not answer")]
    Silent,
    #[error("the board has restarted")]
    Reset,
    #[error("the board does not suit the settings: {0}")]
    Unsuitable(String),
    #[error("the chute has stalled")]
    Stall,
    #[error("{0}")]
    Refused(String),
    #[error("homing failed: {cause}")]
    Homing { cause: &'static str, advice: &'static str },
    #[error("jam: pieces are not reaching the drop sensor")]
    Jam,
    #[error("emergency stop, from the operator")]
    OperatorStop,
    #[error("emergency stop, from {0}")]
    EmergencyStop(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Nothing is in the way, so keep trying to connect, then home.
    Reconnect,
    /// Something may be in the way, so home and go on only a few times.
    TryAgain,
    Operator,
}

impl Fault {
    pub(super) const HOME_NOT_FOUND: Self = Self::Homing {
        cause: "the chute never reached its home switch",
        advice: "check the switch, and the motor's direction",
    };
    pub(super) const HOME_SWITCH_STUCK: Self =
        Self::Homing { cause: "the home switch stays on", advice: "check whether the motor turns the wrong way" };

    /// For the operator.
    pub fn trouble(&self) -> Trouble {
        let advice = match self {
            Self::Port(trouble) => return trouble.clone(),
            Self::OperatorStop => {
                return Trouble::new(TroubleKind::OperatorStop { is_saved: false }, self.to_string(), None);
            }
            Self::Silent => "check its cable and power, and `board` and `baud`",
            Self::Reset => "if that keeps happening, check its power supply",
            Self::Unsuitable(_) => "change the board's setting, or [actuator] in setsort.toml",
            Self::Stall => "check that it runs freely",
            Self::Refused(_) => "check the board and its cable",
            Self::Homing { advice, .. } => advice,
            Self::Jam => "clear the gate and the chute",
            Self::EmergencyStop(_) => "release it",
        };
        Trouble::new(TroubleKind::Chute, self.to_string(), Some(advice))
    }

    pub fn remedy(&self) -> Remedy {
        match self {
            Self::Port(_) | Self::Silent | Self::Reset | Self::Unsuitable(_) => Remedy::Reconnect,
            Self::Stall | Self::Refused(_) => Remedy::TryAgain,
            Self::Homing { .. } | Self::Jam | Self::OperatorStop | Self::EmergencyStop(_) => Remedy::Operator,
        }
    }
}
