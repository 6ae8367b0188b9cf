//! HTMap's folder: its settings, its maps, and their components.

mod folder;
mod output;
pub(crate) mod pickle;
mod settings;

pub(crate) use folder::{Map, MapFinder, is_htmap_dir, logs, tags};
pub(crate) use output::Output;
pub(crate) use settings::{Origin, Settings};
