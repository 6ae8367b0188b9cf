//! What an event means for its job. Steps are made on many threads, and applied on one.

use std::borrow::Cow;

use super::{Exit, Notice, Position, Resources, host_of};
use crate::event::{Body, Depth, Event, JobId, Slot};

type Text<'a> = Option<Cow<'a, str>>;

#[derive(Debug)]
pub(crate) struct Step<'a> {
    pub(super) id: JobId,
    pub(super) time: i64,
    pub(super) at: Position,
    pub(super) change: Change<'a>,
}

#[derive(Debug)]
pub(super) enum Change<'a> {
    Submitted {
        schedd: Text<'a>,
        note: Option<u32>,
        labels: Option<Box<Labels<'a>>>,
    },
    FetchingInput,
    Started {
        host: Text<'a>,
        memory_mb: u32,
        disk_kb: u32,
    },
    Resumed,
    Suspended,
    SendingOutput,
    Memory(u32),
    /// The attempt is over, and the job is not.
    Interrupted(Box<Interruption>),
    Error {
        notice: Box<Notice>,
        host: Text<'a>,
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
        node: Text<'a>,
    },
    Batch(Text<'a>),
    FactoryOpened {
        schedd: Text<'a>,
    },
    FactoryPaused(Option<Box<Notice>>),
    FactoryClosed,
    Nothing,
}

#[derive(Debug)]
pub(super) struct Labels<'a> {
    pub node: Text<'a>,
    pub batch: Text<'a>,
}

#[derive(Debug, Default)]
pub(super) struct Interruption {
    pub notice: Option<Notice>,
    pub is_retry: bool,
    pub resources: Option<Resources>,
}

/// The seconds in `Usr 0 00:01:02, Sys 0 00:00:03`.
fn cpu_seconds(text: &str) -> Option<u32> {
    let numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let mut parts = numbers.map(|digits| digits.parse::<u32>().ok());
    [86_400, 3600, 60, 1, 86_400, 3600, 60, 1]
        .into_iter()
        .try_fold(0_u32, |sum, unit| Some(sum.saturating_add(parts.next()??.saturating_mul(unit))))
}

fn host(address: Text<'_>) -> Text<'_> {
    match address? {
        Cow::Borrowed(address) => host_of(address).map(Cow::Borrowed),
        Cow::Owned(address) => host_of(&address).map(|host| host.to_owned().into()),
    }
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

impl<'a> Step<'a> {
    /// The step of an event in log number `log`, unless the event is about no job or cluster.
    #[inline(always)]
    pub fn of(event: &'a Event<'_>, log: u32, depth: Depth) -> Option<Self> {
        let id = event.job();
        let is_about_a_job = match event.code() {
            35..=38 => true,
            41..=45 | 100.. => false,
            _ => id.proc >= 0,
        };
        if id.cluster < 0 || !is_about_a_job {
            return None;
        }
        let at = Position { log, line: event.line().try_into().unwrap_or(u32::MAX) };
        let change = match event.code() {
            6 => memory(event, depth),
            40 => transfer(event, depth),
            _ => change(event, depth, at),
        };
        Some(Self { id, time: event.time().unix_seconds(), at, change })
    }
}

#[inline(always)]
fn memory(event: &Event<'_>, depth: Depth) -> Change<'static> {
    event.integers(["MemoryUsage", "ResidentSetSize"], depth).map_or(Change::Nothing, |[memory_mb, resident_kb]| {
        Change::Memory(size(memory_mb.or(resident_kb.map(|kb| kb.saturating_add(1023) / 1024))))
    })
}

#[inline(always)]
fn transfer(event: &Event<'_>, depth: Depth) -> Change<'static> {
    match event.integers(["Type"], depth) {
        Some([Some(1..=3)]) => Change::FetchingInput,
        Some([Some(4..=6)]) => Change::SendingOutput,
        _ => Change::Nothing,
    }
}
fn change<'a>(event: &'a Event<'_>, depth: Depth, at: Position) -> Change<'a> {
    let notice = |text: Text<'_>, code: Option<i64>, subcode: Option<i64>| Notice {
        text: text.unwrap_or_default().into(),
        code: code.and_then(|code| code.try_into().ok()),
        subcode: subcode.and_then(|code| code.try_into().ok()),
        at,
    };
    let interrupted = |text: Text<'_>| {
        let notice = text.is_some().then(|| notice(text, None, None));
        Change::Interrupted(Box::new(Interruption { notice, ..Interruption::default() }))
    };
    let body = event.body_to(depth);
    let is_accounted = event.code() == 4 || (event.code() == 5 && depth == Depth::Accounting);
    let used = if is_accounted { resources(&body) } else { None };
    match body {
        Body::Submit { host: schedd, notes, dag_node: node, batch, .. } => Change::Submitted {
            schedd: host(schedd),
            note: notes.and_then(|note| note.parse().ok()),
            labels: (node.is_some() || batch.is_some()).then(|| Box::new(Labels { node, batch })),
        },
        Body::Execute { host: address, slot_name, slot } => {
            let Slot { memory_mb, disk_kb } = slot.unwrap_or_default();
            let named = slot_name.filter(|name| name.contains('@'));
            Change::Started { host: host(named.or(address)), memory_mb: size(memory_mb), disk_kb: size(disk_kb) }
        }
        Body::Evicted { requeued, reason, code, subcode, .. } => {
            let is_retry = requeued == Some(true);
            let notice = (!is_retry && reason.is_some()).then(|| notice(reason, code, subcode));
            Change::Interrupted(Box::new(Interruption { notice, is_retry, resources: used }))
        }
        Body::Terminated { exit_code, signal, .. } => {
            Change::Ended { exit: Exit::of(exit_code, signal), resources: used.map(Box::new) }
        }
        Body::ShadowException { message } => interrupted(message),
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
            Change::Error { notice: Box::new(notice(message, code, subcode)), host: host(slot) }
        }
        Body::JobAd { batch: batch @ Some(_), .. } => Change::Batch(batch),
        Body::PreSkip { notes } => {
            Change::Skipped { node: notes.and_then(|notes| Some(notes.strip_prefix("DAG Node: ")?.to_owned().into())) }
        }
        Body::ClusterSubmit { host: schedd, .. } => Change::FactoryOpened { schedd: host(schedd) },
        Body::ClusterRemove { .. } => Change::FactoryClosed,
        // The other pause codes mean that the factory is done, and its 036 is to come.
        Body::FactoryPaused { reason, pause_code: Some(..=1), hold_code } => {
            Change::FactoryPaused(Some(Box::new(notice(reason, hold_code, None))))
        }
        Body::FactoryResumed { .. } => Change::FactoryPaused(None),
        // The header alone says this much.
        Body::Raw { .. } => match event.code() {
            0 => Change::Submitted { schedd: None, note: None, labels: None },
            1 => Change::Started { host: None, memory_mb: 0, disk_kb: 0 },
            4 | 24 => interrupted(None),
            5 => Change::Ended { exit: None, resources: None },
            10 => Change::Suspended,
            23 => Change::Resumed,
            36 => Change::FactoryClosed,
            _ => Change::Nothing,
        },
        _ => Change::Nothing,
    }
}
