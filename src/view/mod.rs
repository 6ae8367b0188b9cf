//! Results to text, JSON, CSV, HTML and the live screen.

mod board;
mod causes;
mod check;
pub(crate) mod csv;
mod dag_plot;
mod dags;
pub(crate) mod doctor;
pub(crate) mod events;
mod findings;
mod fix;
mod html_text;
mod jobs;
pub(crate) mod json;
mod maps;
mod names;
mod page;
mod panes;
mod plot;
pub(crate) mod report;
mod rerun;
mod running;
pub(crate) mod screen;
mod status;
mod table;
mod usage;

pub(crate) use causes::prometheus;
pub(crate) use jobs::job_table;
pub(crate) use page::{Page, Tone, printable};
