//! Paths to events: finding logs, reading them, and following them.

mod chunker;
mod control;
mod error;
mod feeder;
mod file;
pub(crate) mod find;
mod follow;
mod followed;
mod input;
mod log;
mod names;
mod pace;
mod packing;
mod piece;
mod position;
mod prefetch;
mod rotation;
mod scan;
mod searcher;
mod tail;
mod track;
mod turnstile;
mod waker;
mod walk;

pub(crate) use control::Control;
pub use error::Error;
pub(crate) use error::Problem;
pub(crate) use follow::Follower;
pub(crate) use followed::News;
pub(crate) use input::Input;
pub(crate) use log::Log;
pub(crate) use piece::{Ending, Piece};
pub(crate) use scan::{scan, scan_with};
