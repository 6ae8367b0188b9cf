//! Events in plain words.

use serde::Serialize;

use super::address::host_of;
use super::exit::describe_exit;
use super::state::Exit;
use crate::event::{Body, Event, EventCode, JobId, Timestamp};

/// One event of a job that is being shown.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Moment {
    #[serde(skip)]
    pub(crate) job: JobId,
    #[serde(skip)]
    pub(crate) source: u32,
    /// When it happened.
    pub time: Timestamp,
    /// HTCondor's number for its type.
    pub code: u16,
    /// Its line in the log.
    pub line: u64,
    /// What happened, in plain words.
    pub text: String,
}

impl Moment {
    pub(crate) fn of(event: &Event<'_>, source: u32) -> Self {
        let (name, detail) = (event.kind().name.replace('-', " "), narrate(event));
        let text = match event.event_code() {
            EventCode::SUBMIT
            | EventCode::EXECUTE
            | EventCode::TERMINATED
            | EventCode::NODE_EXECUTE
            | EventCode::NODE_TERMINATED
            | EventCode::POST_SCRIPT => format!("{name} {detail}"),
            EventCode::IMAGE_SIZE | EventCode::FILE_TRANSFER => detail,
            // A retry is logged as an eviction, and is none.
            EventCode::EVICTED if matches!(event.body(), Body::Evicted { requeued: Some(true), .. }) => detail,
            _ if detail.is_empty() => name,
            _ => format!("{name}: {detail}"),
        };
        Self { job: event.job(), source, time: event.time(), code: event.code(), line: event.line(), text }
    }

    pub(crate) fn is(&self, code: EventCode) -> bool {
        EventCode(self.code) == code
    }
}

/// What an event says besides its type.
pub(crate) fn narrate(event: &Event<'_>) -> String {
    let host = |address: Option<&str>| address.and_then(host_of).unwrap_or("an unnamed host").to_owned();
    let exit = |code, signal| {
        Exit::of(code, signal).map_or("with no exit status".into(), |exit| format!("with {}", describe_exit(exit)))
    };
    let coded = |text: Option<&str>, code: Option<i64>, subcode: Option<i64>| match code.filter(|&code| code != 0) {
        Some(code) => format!("{} (code {code}/{})", text.unwrap_or_default(), subcode.unwrap_or(0)),
        None => text.unwrap_or_default().into(),
    };
    match event.body() {
        Body::Submit { host: address, dag_node: Some(node), .. } => {
            format!("to {} as DAG node {node}", host(address.as_deref()))
        }
        Body::Submit { host: address, .. } | Body::ClusterSubmit { host: address, .. } => {
            format!("to {}", host(address.as_deref()))
        }
        Body::Execute { host: address, slot_name, .. } | Body::NodeExecute { host: address, slot_name, .. } => {
            format!("on {}", slot_name.map_or_else(|| host(address.as_deref()), Into::into))
        }
        Body::Evicted { requeued: Some(true), exit_code, signal, .. } => {
            format!("ended {}, and goes back to the queue for a retry", exit(exit_code, signal))
        }
        Body::Terminated { exit_code, signal, .. }
        | Body::NodeTerminated { exit_code, signal, .. }
        | Body::PostScript { exit_code, signal, .. } => exit(exit_code, signal),
        Body::ImageSize { memory_mb: Some(megabytes), .. } => format!("using {megabytes} MB of memory"),
        Body::ImageSize { image_kb: Some(kilobytes), .. } => format!("the image is {kilobytes} KB"),
        Body::Held { reason, code, subcode }
        | Body::Evicted { reason, code, subcode, .. }
        | Body::RemoteError { message: reason, code, subcode, .. } => coded(reason.as_deref(), code, subcode),
        Body::ShadowException { message: text }
        | Body::Generic { info: text }
        | Body::Aborted { reason: text }
        | Body::Released { reason: text }
        | Body::Disconnected { reason: text, .. }
        | Body::ReconnectFailed { reason: text, .. }
        | Body::FactoryPaused { reason: text, .. }
        | Body::FactoryResumed { reason: text }
        | Body::Grid { resource: text, .. }
        | Body::PreSkip { notes: text } => text.unwrap_or_default().into(),
        Body::AttributeUpdate { attribute: Some(name), value } => format!("{name} = {}", value.unwrap_or_default()),
        Body::FileTransfer { stage: Some(stage @ 1..=6), .. } => {
            let what = if stage <= 3 { "input" } else { "output" };
            format!("{what} transfer {}", ["finished", "queued", "started"][stage as usize % 3])
        }
        Body::Suspended { .. } | Body::Unsuspended {} => String::new(),
        _ => event.headline().unwrap_or_default().into(),
    }
}
