//! The model to findings. No I/O: the clock, the mounts and the queue are in its snapshot.

pub(crate) mod advice;
mod bad_host;
mod case;
pub(crate) mod catalogue;
mod causes;
mod codes;
mod components;
pub(crate) mod doctor;
mod factories;
mod failures;
mod finding;
mod holds;
mod logs;
mod outcomes;
pub(crate) mod pasted;
mod queue;
mod reason;
mod rule_id;
mod run;
mod scene;
pub(crate) mod shell;
mod stderr;
pub(crate) mod storage;
mod target;
pub(crate) mod wording;

pub(crate) use bad_host::{HostRecord, bad_hosts, host_records};
pub use finding::{Finding, Fix, Severity};
pub(crate) use finding::{Rule, worst_first};
pub(crate) use rule_id::RuleId;
pub(crate) use run::{Scope, findings, findings_of, job_findings};
