//! The model to findings. No I/O: the clock, the mounts and the queue are in its snapshot.

pub(crate) mod advice;
mod bad_host;
pub(crate) mod catalogue;
pub(crate) mod causes;
mod classify;
mod codes;
mod components;
pub(crate) mod dags;
pub(crate) mod doctor;
mod fact;
mod factories;
mod failures;
mod finding;
mod holds;
mod logs;
mod matching;
mod outcomes;
pub(crate) mod paste;
mod queue;
mod reason;
mod rule_id;
mod run;
mod scene;
pub(crate) mod shell;
pub(crate) mod site_holds;
mod stderr;
pub(crate) mod storage;
mod target;
pub(crate) mod wording;

pub(crate) use bad_host::{HostRecord, bad_hosts, host_records};
pub use fact::Fact;
pub(crate) use finding::Rule;
pub use finding::{Finding, Fix, Remedy, Severity};
pub(crate) use holds::Standing;
pub(crate) use rule_id::RuleId;
pub(crate) use run::{Scope, findings, findings_of, job_findings};
