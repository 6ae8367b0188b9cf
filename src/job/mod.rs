//! Events and ads to jobs: the state machine, attempts and usage. No I/O.

mod activity;
mod ad;
mod address;
mod exit;
mod factory;
mod hold_code;
mod hold_settings;
mod index;
mod ledger;
mod machine;
mod name;
mod notice;
mod record;
mod resources;
mod selection;
mod state;
mod step;
pub(crate) mod timeline;
pub(crate) mod usage;

pub(crate) use activity::{Activity, TIME_LIMITS};
pub(crate) use ad::JobAd;
pub(crate) use address::{host_of, is_same_host};
pub(crate) use exit::describe_exit;
pub(crate) use factory::{Factory, FactoryState};
pub(crate) use hold_code::HoldCode;
pub(crate) use hold_settings::HoldSettings;
pub(crate) use ledger::{Ledger, MAX_JOBS};
pub(crate) use name::{Name, Names};
pub(crate) use notice::{Notice, Origin};
pub use record::Job;
pub(crate) use record::{JobKey, JobRef};
pub(crate) use selection::{JobPattern, Selection};
pub(crate) use state::Exit;
pub use state::{Counts, State};
pub(crate) use step::Step;
