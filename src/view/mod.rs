//! Results to text, JSON, CSV, HTML and the live screen.

pub(crate) mod board;
pub(crate) mod csv;
pub(crate) mod doctor;
pub(crate) mod events;
mod findings;
pub(crate) mod jobs;
pub(crate) mod json;
pub(crate) mod maps;
mod page;
mod plot;
pub(crate) mod report;
pub(crate) mod screen;
pub(crate) mod status;
mod table;
pub(crate) mod usage;

pub(crate) use page::{Page, Tone, printable};
