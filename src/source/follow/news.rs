//! What a follower reports.

use std::path::Path;

use crate::event::Damage;
use crate::source::piece::Piece;

pub(crate) enum News<'n> {
    /// A new log. Logs are numbered from 0 in the order announced.
    ///
    /// `source` is the number of the log that it continues, as after a rotation, or else its own.
    Log {
        path: &'n Path,
        source: u32,
    },
    Piece(&'n Piece<'n>),
    /// The damage after the log's last record. It replaces what was last reported so.
    TrailingDamage {
        log: usize,
        damage: &'n [Damage],
    },
    /// The log's file has a new name.
    Moved {
        log: usize,
        path: &'n Path,
    },
    /// All that was reported of this log is void. If more of it follows, that is from its start.
    Withdrawn {
        log: usize,
    },
}

pub(super) type OnNews<'f> = dyn FnMut(News<'_>) + Send + 'f;
