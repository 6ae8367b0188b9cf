//! All the I/O behind an inspection. It ends in a snapshot.

mod backlog;
mod dags;
mod disk;
pub(crate) mod doctor;
mod history;
mod job_files;
mod live;
mod logs;
mod managers;
mod maps;
mod once;
mod options;
mod peek;
mod question;
mod site;
mod skipped_logs;
mod submit_paths;
mod users;

pub(crate) use dags::{DagCollector, refusals, unsubmitted_dags, with_logs_for_dags};
pub(crate) use disk::DiskRequests;
pub(crate) use job_files::FileRequests;
pub(crate) use live::LiveLogs;
pub use logs::read_events;
pub(crate) use logs::{LogReader, scan_events};
pub(crate) use maps::{MapLogs, map_logs};
pub(crate) use once::{add_files_and_disks, read, with_workflow_files};
pub use options::AskQueue;
pub(crate) use options::Options;
pub(crate) use peek::PeekRequests;
pub(crate) use question::Question;
pub(crate) use skipped_logs::SkippedLogs;
pub(crate) use submit_paths::{Resolved, logs_of_submit_file};
pub(crate) use users::Start;
