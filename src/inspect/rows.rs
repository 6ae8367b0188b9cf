//! Jobs in rows: one for each map, batch, cluster or log.

use rustc_hash::FxHashMap;

use super::Inspection;
use crate::htmap::Components;
use crate::job::{Counts, Job, State};
use crate::source::Log;

/// The rate is that of the jobs that ended in this many seconds.
const RATE_WINDOW: i64 = 900;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Grouping {
    /// By map, batch or DAG where a job has one, and else by cluster.
    #[default]
    Batch,
    Cluster,
    Log,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    Source(u32),
    Batch(&'a str),
    Cluster(Option<&'a str>, i32),
}

#[derive(Debug)]
pub(crate) struct Row<'a> {
    pub name: String,
    pub jobs: Vec<&'a Job>,
    /// For a map these count components, and one that raised is a failure.
    pub counts: Counts,
    /// Its log, if the row is all of one.
    pub source: Option<u32>,
    pub is_total_known: bool,
}

impl Inspection {
    pub(crate) fn rows<'a>(&'a self, grouping: Grouping, maps: &[Components<'a>]) -> Vec<Row<'a>> {
        let selection = &self.options.selection;
        let is_map = |source: u32| {
            grouping != Grouping::Cluster && maps.binary_search_by_key(&source, |map| map.map.source).is_ok()
        };
        let dagmans: Vec<bool> = self.logs.iter().map(Log::is_dagmans).collect();
        let key = |job: &'a Job| match (grouping, &job.batch) {
            (Grouping::Log, _) => Key::Source(job.source),
            (Grouping::Batch, _) if job.node.is_some() || dagmans[job.source as usize] => Key::Source(job.source),
            (Grouping::Batch, Some(batch)) => Key::Batch(batch),
            _ => Key::Cluster(job.schedd.as_deref(), job.id.cluster),
        };
        let map_row = |map: &Components<'a>| {
            let jobs: Vec<&Job> = map.jobs().into_iter().filter(|job| selection.has_job(job)).collect();
            let is_shown = is_map(map.map.source) && (selection.is_everything() || !jobs.is_empty());
            is_shown.then(|| Row {
                name: map.map.tag.clone(),
                jobs,
                counts: map.counts(),
                source: Some(map.map.source),
                is_total_known: true,
            })
        };
        let mut rows: Vec<Row<'a>> = maps.iter().filter_map(map_row).collect();
        let mut places = FxHashMap::<Key<'a>, usize>::default();
        let mut last = None;
        for job in self.jobs().filter(|job| !is_map(job.source)) {
            let key = key(job);
            let place = last.filter(|&(last, _)| last == key).map(|(_, place)| place).unwrap_or_else(|| {
                *places.entry(key).or_insert_with(|| {
                    let (name, source) = match key {
                        Key::Source(source) => (self.logs[source as usize].name().into_owned(), Some(source)),
                        Key::Batch(batch) => (batch.into(), None),
                        Key::Cluster(_, cluster) => (format!("cluster {cluster}"), None),
                    };
                    rows.push(Row { name, jobs: Vec::new(), counts: Counts::default(), source, is_total_known: true });
                    rows.len() - 1
                })
            });
            last = Some((key, place));
            let row = &mut rows[place];
            row.jobs.push(job);
            row.counts.add(job.state, 1);
            row.is_total_known &= job.node.is_none() && !self.ledger.has_factory(job.source, job.id.cluster);
        }
        rows
    }
}

impl Row<'_> {
    pub fn is_done(&self) -> bool {
        self.counts.ended() == self.counts.total()
    }

    /// Jobs ended each second, of late.
    pub fn rate(&self, now: i64) -> Option<f64> {
        let start = self.jobs.iter().map(|job| job.first_seen).min()?.max(now - RATE_WINDOW);
        let ended = self.jobs.iter().filter(|job| job.has_ended() && job.last_seen >= start).count();
        (ended > 1 && now > start && self.active() > 0).then(|| ended as f64 / (now - start) as f64)
    }

    /// For the jobs that are not held, at the present rate.
    pub fn seconds_left(&self, now: i64) -> Option<u64> {
        self.rate(now).filter(|_| self.is_total_known).map(|rate| (self.active() as f64 / rate).ceil() as u64)
    }

    fn active(&self) -> u64 {
        [State::Idle, State::Running, State::Suspended].map(|state| self.counts.get(state)).iter().sum()
    }
}
