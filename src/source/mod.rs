//! Paths to events: finding logs, reading them, and following them.

mod chunker;
mod error;
mod feeder;
pub(crate) mod find;
mod follow;
mod input;
mod log;
mod names;
mod packing;
mod piece;
mod scan;
mod tail;
mod turnstile;
mod waker;

pub use error::Error;
pub(crate) use error::Problem;
pub(crate) use follow::{Follower, News};
pub(crate) use input::Input;
pub(crate) use log::Log;
pub(crate) use piece::{Ending, Piece};
pub(crate) use scan::scan;
