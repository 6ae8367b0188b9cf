//! HTMap's folder: its settings, its maps, and their components.

mod components;
mod folder;
mod output;
pub(crate) mod pickle;
mod settings;

pub(crate) use components::{ComponentState, Components};
pub(crate) use folder::{Map, MapFinder, is_htmap_dir, logs, tags};
pub(crate) use output::{Output, Outputs};
pub(crate) use settings::{Origin, Settings};
