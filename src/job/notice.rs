//! What HTCondor said of a job, and where it said it.

use super::hold_code::HoldCode;

/// Where a fact came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    /// A line of one of the logs that were read.
    Log { log: u32, line: u32 },
    /// The schedd's queue.
    Queue,
    /// Its history, or a file of ads.
    History,
    /// Text that the user pasted.
    Text,
}

impl Origin {
    pub fn log(self) -> Option<u32> {
        match self {
            Self::Log { log, .. } => Some(log),
            Self::Queue | Self::History | Self::Text => None,
        }
    }
}

/// Why HTCondor held, evicted or removed a job.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Notice {
    pub text: Box<str>,
    pub code: Option<HoldCode>,
    pub subcode: Option<i32>,
    pub at: Origin,
}

impl Notice {
    pub fn without_code(text: &str, at: Origin) -> Self {
        Self { text: text.into(), code: None, subcode: None, at }
    }

    pub fn has_code(&self, codes: &[HoldCode]) -> bool {
        self.code.is_some_and(|code| codes.contains(&code))
    }
}
