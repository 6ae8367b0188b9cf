//! What an event means for its job. Steps borrow nothing: they are made on many threads, and applied on one.

use std::borrow::Cow;

use super::address::host_of;
use super::factory::FactoryState;
use super::hold_code::HoldCode;
use super::name::{Name, Names};
use super::notice::{Notice, Origin};
use super::resources::Resources;
use super::state::Exit;
use crate::event::{Body, Depth, Event, EventCode, JobId, Slot};
use crate::submit::Notes;

type Text<'a> = Option<Cow<'a, str>>;

// The stages of a transfer event.
const INPUT_QUEUED: i64 = 1;
const INPUT_STARTED: i64 = 2;
const INPUT_FINISHED: i64 = 3;
const OUTPUT_QUEUED: i64 = 4;
const OUTPUT_STARTED: i64 = 5;
const OUTPUT_FINISHED: i64 = 6;
// How a factory ended. A negative number is an error.
const FACTORY_INCOMPLETE: i64 = 0;
const FACTORY_COMPLETE: i64 = 1;
/// Pause codes above this mean that the factory is done, and that its last event is to come.
const FACTORY_HELD: i64 = 1;

#[derive(Debug)]
pub(crate) struct Step {
    pub(super) id: JobId,
    pub(super) time: i64,
    pub(super) at: Origin,
    pub(super) change: Change,
}

#[derive(Debug)]
pub(super) enum Change {
    Submitted {
        schedd: Option<Name>,
        note: Option<u32>,
        labels: Option<Box<Labels>>,
    },
    FetchingInput,
    FetchedInput,
    Started {
        host: Option<Name>,
        memory_mb: u32,
        disk_kb: u32,
    },
    Resumed,
    Suspended,
    SendingOutput,
    SentOutput,
    Checkpointed,
    Memory(u32),
    /// The attempt is over, and the job is not.
    Interrupted(Box<Interruption>),
    Error {
        notice: Box<Notice>,
        host: Option<Name>,
    },
    Held(Box<Notice>),
    Released,
    Ended {
        exit: Option<Exit>,
        resources: Option<Box<Resources>>,
    },
    Removed(Box<Notice>),
    Post(Option<Exit>),
    Skipped {
        node: Option<Name>,
    },
    /// Attributes of the job's ad.
    Attributes {
        owner: Option<Name>,
        labels: Option<Box<Labels>>,
    },
    FactoryOpened {
        schedd: Option<Name>,
    },
    Factory(Box<FactoryState>),
    Nothing,
}

#[derive(Debug)]
pub(super) struct Labels {
    pub node: Option<Name>,
    pub batch: Option<Name>,
    pub notes: Option<Box<Notes>>,
}

impl Labels {
    fn of(event: &Event<'_>, node: Text<'_>, batch: Text<'_>, names: &mut Names) -> Option<Box<Self>> {
        let (node, batch) = (node.map(|node| names.get(&node)), batch.map(|batch| names.get(&batch)));
        let notes = Notes::of(event);
        (node.is_some() || batch.is_some() || notes.is_some()).then(|| Box::new(Self { node, batch, notes }))
    }
}

#[derive(Debug, Default)]
pub(super) struct Interruption {
    pub notice: Option<Notice>,
    pub reason: Reason,
    pub resources: Option<Resources>,
}

/// Why an attempt ended while its job went on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Reason {
    #[default]
    Eviction,
    /// The program ended, and the job's policy runs it again.
    Retry(Option<Exit>),
    /// The shadow gave up.
    Exception,
    /// Its state was saved, so no work is lost.
    Checkpoint,
}

/// The seconds in `Usr 0 00:01:02, Sys 0 00:00:03`.
fn cpu_seconds(text: &str) -> Option<u32> {
    let numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let mut parts = numbers.map(|digits| digits.parse::<u32>().ok());
    [86_400, 3600, 60, 1, 86_400, 3600, 60, 1]
        .into_iter()
        .try_fold(0_u32, |sum, unit| Some(sum.saturating_add(parts.next()??.saturating_mul(unit))))
}

fn host(address: Text<'_>, names: &mut Names) -> Option<Name> {
    Some(names.get(host_of(&address?)?))
}

fn size(number: Option<i64>) -> u32 {
    number.map_or(0, |number| number.clamp(0, u32::MAX.into()) as u32)
}

fn resources(body: &Body<'_>) -> Option<Resources> {
    let figure = |number: &Option<f64>| number.filter(|&number| number >= 0.0).map(|number| number as f32);
    let (Body::Evicted { cpu_time, memory_used_mb, memory_requested_mb, disk_used_kb, disk_requested_kb, .. }
    | Body::Terminated { cpu_time, memory_used_mb, memory_requested_mb, disk_used_kb, disk_requested_kb, .. }) = body
    else {
        return None;
    };
    let mut resources = Resources {
        memory_used_mb: figure(memory_used_mb),
        memory_requested_mb: figure(memory_requested_mb),
        disk_used_kb: figure(disk_used_kb),
        disk_requested_kb: figure(disk_requested_kb),
        cpu_seconds: cpu_time.as_deref().and_then(cpu_seconds),
        ..Resources::default()
    };
    if let Body::Terminated { cpus_used, cpus_requested, gpus_used, gpus_requested, .. } = body {
        (resources.cpus_used, resources.cpus_requested) = (figure(cpus_used), figure(cpus_requested));
        (resources.gpus_used, resources.gpus_requested) = (figure(gpus_used), figure(gpus_requested));
    }
    (resources != Resources::default()).then_some(resources)
}

impl Step {
    /// The step of an event, unless it is about no job or cluster. `log` is its log's index: pasted text has none.
    #[inline(always)]
    pub fn of(event: &Event<'_>, log: Option<u32>, depth: Depth, names: &mut Names) -> Option<Self> {
        let (id, code) = (event.job(), event.event_code());
        let is_about_a_cluster = (EventCode::CLUSTER_SUBMIT..=EventCode::FACTORY_RESUMED).contains(&code);
        let is_about_no_job =
            (EventCode::RESERVE_SPACE..=EventCode::FILE_REMOVED).contains(&code) || code >= EventCode::EP_STARTUP;
        let is_a_logs_header = code == EventCode::GENERIC && id.cluster == 0;
        if id.cluster < 0 || is_about_no_job || is_a_logs_header || (id.proc < 0 && !is_about_a_cluster) {
            return None;
        }
        let line = event.line().try_into().unwrap_or(u32::MAX);
        let at = log.map_or(Origin::Text, |log| Origin::Log { log, line });
        let change = usual_change(event, depth, names).unwrap_or_else(|| change(event, depth, at, names));
        Some(Self { id, time: event.time().unix_seconds(), at, change })
    }
}

/// What [`change`] gives, for most events of a text log.
#[inline(always)]
fn usual_change(event: &Event<'_>, depth: Depth, names: &mut Names) -> Option<Change> {
    Some(match event.event_code() {
        EventCode::FILE_TRANSFER => transfer(Some(event.usual_transfer_stage()?)),
        EventCode::IMAGE_SIZE => Change::Memory(size(Some(event.usual_memory_mb()?))),
        EventCode::SUBMIT => {
            let (address, note) = event.usual_submit()?;
            Change::Submitted { schedd: names.schedd_at(address), note, labels: None }
        }
        EventCode::EXECUTE => {
            let (slot_name, slot) = event.usual_execute().filter(|(name, _)| name.contains('@'))?;
            started(host(Some(slot_name.into()), names), slot)
        }
        EventCode::TERMINATED if depth == Depth::Outcome => {
            Change::Ended { exit: Exit::of(Some(event.usual_exit_code()?), None), resources: None }
        }
        _ => return None,
    })
}

fn started(host: Option<Name>, slot: Slot) -> Change {
    Change::Started { host, memory_mb: size(slot.memory_mb), disk_kb: size(slot.disk_kb) }
}

fn memory(event: &Event<'_>, depth: Depth) -> Change {
    event.integers(["MemoryUsage", "ResidentSetSize"], depth).map_or(Change::Nothing, |[memory_mb, resident_kb]| {
        Change::Memory(size(memory_mb.or(resident_kb.map(|kb| kb.saturating_add(1023) / 1024))))
    })
}

#[inline(always)]
fn transfer(stage: Option<i64>) -> Change {
    match stage {
        Some(INPUT_QUEUED | INPUT_STARTED) => Change::FetchingInput,
        Some(INPUT_FINISHED) => Change::FetchedInput,
        Some(OUTPUT_QUEUED | OUTPUT_STARTED) => Change::SendingOutput,
        Some(OUTPUT_FINISHED) => Change::SentOutput,
        _ => Change::Nothing,
    }
}

#[inline(never)]
fn change(event: &Event<'_>, depth: Depth, at: Origin, names: &mut Names) -> Change {
    match event.event_code() {
        EventCode::IMAGE_SIZE => memory(event, depth),
        EventCode::FILE_TRANSFER => transfer(event.integers(["Type"], depth).and_then(|[stage]| stage)),
        _ => change_of_body(event, depth, at, names),
    }
}

fn change_of_body(event: &Event<'_>, depth: Depth, at: Origin, names: &mut Names) -> Change {
    let notice = |text: Text<'_>, code: Option<i64>, subcode: Option<i64>| Notice {
        text: text.unwrap_or_default().into(),
        code: code.and_then(|code| code.try_into().ok()).map(HoldCode),
        subcode: subcode.and_then(|code| code.try_into().ok()),
        at,
    };
    let interrupted = |text: Text<'_>| {
        let notice = text.is_some().then(|| notice(text, None, None));
        Change::Interrupted(Box::new(Interruption { notice, ..Interruption::default() }))
    };
    let body = event.body_to(depth);
    let factory = |state| Change::Factory(Box::new(state));
    let code = event.event_code();
    let is_accounted = code == EventCode::EVICTED || (code == EventCode::TERMINATED && depth != Depth::Outcome);
    let used = if is_accounted { resources(&body) } else { None };
    match body {
        Body::Submit { host: schedd, notes, dag_node: node, batch, .. } => Change::Submitted {
            schedd: schedd.and_then(|address| names.schedd_at(&address)),
            note: notes.and_then(|note| note.parse().ok()),
            labels: Labels::of(event, node, batch, names),
        },
        Body::Execute { host: address, slot_name, slot } => {
            let named = slot_name.filter(|name| name.contains('@'));
            started(host(named.or(address), names), slot.unwrap_or_default())
        }
        Body::Checkpointed { .. } => Change::Checkpointed,
        Body::Evicted { requeued, checkpointed, reason: text, code, subcode, exit_code, signal, .. } => {
            let has_text = text.is_some();
            let notice = notice(text, code, subcode);
            let reason = if checkpointed == Some(true) || notice.has_code(&[HoldCode::SUCCESSFUL_CHECKPOINT]) {
                Reason::Checkpoint
            } else if requeued == Some(true) || notice.has_code(&[HoldCode::JOB_SHOULD_REQUEUE]) {
                Reason::Retry(Exit::of(exit_code, signal))
            } else {
                Reason::Eviction
            };
            let notice = (has_text && !matches!(reason, Reason::Retry(_))).then_some(notice);
            Change::Interrupted(Box::new(Interruption { notice, reason, resources: used }))
        }
        Body::Terminated { exit_code, signal, .. } => {
            Change::Ended { exit: Exit::of(exit_code, signal), resources: used.map(Box::new) }
        }
        Body::ShadowException { message } => {
            let notice = message.is_some().then(|| notice(message, None, None));
            Change::Interrupted(Box::new(Interruption { notice, reason: Reason::Exception, resources: None }))
        }
        Body::ReconnectFailed { reason, .. } | Body::Disconnected { given_up: Some(_), reason, .. } => {
            interrupted(reason)
        }
        Body::Aborted { reason } => Change::Removed(Box::new(notice(reason, None, None))),
        Body::Suspended { .. } => Change::Suspended,
        Body::Unsuspended { .. } | Body::Reconnected { .. } => Change::Resumed,
        Body::Held { reason, code, subcode } => Change::Held(Box::new(notice(reason, code, subcode))),
        Body::Released { .. } => Change::Released,
        Body::PostScript { exit_code, signal, .. } => Change::Post(Exit::of(exit_code, signal)),
        Body::RemoteError { message, code, subcode, critical: None | Some(true), host: slot, .. } => {
            Change::Error { notice: Box::new(notice(message, code, subcode)), host: host(slot, names) }
        }
        Body::JobAd { batch, owner, .. } => Change::Attributes {
            owner: owner.map(|owner| names.get(&owner)),
            labels: Labels::of(event, None, batch, names),
        },
        Body::PreSkip { notes } => {
            Change::Skipped { node: notes.and_then(|notes| Some(names.get(notes.strip_prefix("DAG Node: ")?))) }
        }
        Body::ClusterSubmit { host: schedd, .. } => Change::FactoryOpened { schedd: host(schedd, names) },
        Body::ClusterRemove { jobs, completion, notes } => factory(match completion {
            Some(FACTORY_COMPLETE) | None => FactoryState::Complete { jobs: jobs.and_then(|it| it.try_into().ok()) },
            Some(FACTORY_INCOMPLETE) => FactoryState::Removed(notice(notes, None, None)),
            Some(_) => FactoryState::Died(notice(notes, None, None)),
        }),
        Body::FactoryPaused { reason, pause_code: Some(..=FACTORY_HELD), hold_code } => {
            factory(FactoryState::Paused(notice(reason, hold_code, None)))
        }
        Body::FactoryResumed { .. } => factory(FactoryState::Making),
        // The header alone says this much.
        Body::Raw { .. } => match code {
            EventCode::SUBMIT => Change::Submitted { schedd: None, note: None, labels: None },
            EventCode::EXECUTE => Change::Started { host: None, memory_mb: 0, disk_kb: 0 },
            EventCode::EVICTED | EventCode::RECONNECT_FAILED => interrupted(None),
            EventCode::TERMINATED => Change::Ended { exit: None, resources: None },
            EventCode::SUSPENDED => Change::Suspended,
            EventCode::RECONNECTED => Change::Resumed,
            EventCode::CLUSTER_REMOVE => factory(FactoryState::Complete { jobs: None }),
            _ => Change::Nothing,
        },
        _ => Change::Nothing,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::edits::with_single_edits;
    use crate::event::frame;

    #[test]
    fn a_shortcut_gives_what_the_whole_body_does() {
        for (code, body) in [
            (0, "Job submitted from host: <192.0.2.1:1?alias=ap>\n"),
            (0, "Job submitted from host: <192.0.2.1:1>\n    17\n"),
            (1, "Job executing on host: <192.0.2.2:1>\n\tSlotName: slot1@e1\n\tDisk = 20\n\tMemory = 10\n"),
            (5, "Job terminated.\n\t(1) Normal termination (return value 13)\n\t9  -  Run Bytes Sent By Job\n"),
            (
                6,
                "Image size of job updated: 9\n\t12  -  MemoryUsage of job (MB)\n\t9  -  ResidentSetSize of job (KB)\n",
            ),
            (40, "Started transferring input files\n\tTransferring to host: <e1:1>\n"),
            (40, "Finished transferring input files\n"),
            (40, "Started transferring output files\n"),
            (40, "Finished transferring output files\n"),
        ] {
            let (mut names, mut shortcuts) = (Names::default(), 0);
            for body in with_single_edits(body) {
                let text = format!("{code:03} (1.0.0) 2025-03-04 10:00:00 {body}...\n");
                for event in frame(&text, true).events {
                    let Some(usual) = usual_change(&event, Depth::Outcome, &mut names) else { continue };
                    let general = change(&event, Depth::Outcome, Origin::Text, &mut Names::default());
                    assert_eq!(format!("{usual:?}"), format!("{general:?}"), "{text:?}");
                    shortcuts += 1;
                }
            }
            assert!(shortcuts > 0, "{body}");
        }
    }
}
