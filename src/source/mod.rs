//! Paths to events: finding logs, reading them, and following them.

mod chunker;
mod control;
mod cursor;
mod error;
mod feeder;
mod file;
pub(crate) mod find;
mod follow;
mod input;
mod log;
mod names;
mod packing;
mod part;
mod piece;
mod position;
mod prefetch;
mod reader;
mod refusal;
mod rotation;
mod scan;
mod series;
mod survey;
mod turnstile;
mod walk;

pub(crate) use control::{Control, Stage};
pub use cursor::{Cursor, ParseCursorError};
pub(crate) use error::Problem;
pub use error::{Error, ErrorKind};
pub(crate) use follow::{Follower, News};
pub(crate) use input::Input;
pub(crate) use log::{Log, mark_missing_parts};
pub(crate) use piece::Piece;
pub use reader::{Entry, Reader};
pub(crate) use refusal::refusals;
pub(crate) use scan::{scan, scan_with};
pub(crate) use series::PassedOver;
