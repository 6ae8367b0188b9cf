//! Whether any slot of the pool could run a job, from one question to the collector.

use super::requirements::{Clause, clauses, total_of};
use super::{TIME_LIMIT, naming};
use crate::event::{JobId, json};
use crate::job::usage::Resource;
use crate::os::command;

/// A pool with more slots than this is not judged.
const MAX_SLOTS: usize = 100_000;
/// Only jobs of these universes (vanilla, Java, parallel and VM) run in slots.
const MATCHED_UNIVERSES: [i64; 4] = [5, 10, 11, 13];

/// Why no slot can run a job.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mismatch {
    pub slots: usize,
    /// The clauses that no slot meets, or else those that none meets all together.
    pub clauses: Vec<UnmetClause>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct UnmetClause {
    pub text: String,
    pub met_by: usize,
    /// For a request, the most that a slot has, in the unit of the job's attribute.
    pub largest: Option<(Resource, u64)>,
}

/// Those of `jobs` that no slot can run. Any failure gives no verdict.
pub(crate) fn mismatches(schedd: Option<&str>, jobs: &[JobId]) -> Option<Vec<(JobId, Mismatch)>> {
    let ids: Vec<String> = jobs.iter().map(JobId::to_string).collect();
    let words = naming(schedd).into_iter().chain(["-json"]).chain(ids.iter().map(String::as_str));
    let mut asked = Vec::new();
    for ad in json::ads(&command::run("condor_q", words, TIME_LIMIT / 2).ok()?)? {
        let id = JobId::new(ad.integer("ClusterId")?.try_into().ok()?, ad.integer("ProcId")?.try_into().ok()?);
        if jobs.contains(&id) && ad.integer("JobUniverse").is_some_and(|it| MATCHED_UNIVERSES.contains(&it)) {
            asked.push((id, clauses(&ad)));
        }
    }
    asked.first()?;
    let limit = (MAX_SLOTS + 1).to_string();
    let mut words: Vec<String> =
        ["-constraint", "DynamicSlot =!= true", "-limit", &limit, "-af:t"].map(String::from).into();
    words.extend(Resource::ALL.map(total_of));
    words.extend(asked.iter().flat_map(|(_, clauses)| clauses).map(|clause| format!("({} ? 1 : 0)", clause.on_slot)));
    let table = command::run("condor_status", words, TIME_LIMIT).ok()?;
    let slots: Vec<Vec<&str>> = table.lines().map(|line| line.split('\t').map(str::trim).collect()).collect();
    let (mut column, mut found) = (Resource::ALL.len(), Vec::new());
    for (id, clauses) in asked {
        found.extend(judge(&clauses, &slots, column).map(|mismatch| (id, mismatch)));
        column += clauses.len();
    }
    Some(found)
}

/// A slot's row has its totals, and from `first` on whether it meets each clause.
fn judge(clauses: &[Clause], slots: &[Vec<&str>], first: usize) -> Option<Mismatch> {
    let columns = first..first + clauses.len();
    let is_whole = (1..=MAX_SLOTS).contains(&slots.len()) && slots.iter().all(|slot| slot.len() >= columns.end);
    if !is_whole || slots.iter().any(|slot| slot[columns.clone()].iter().all(|&cell| cell == "1")) {
        return None;
    }
    let largest = |resource: Resource| {
        let totals = slots.iter().filter_map(|slot| slot[resource as usize].parse::<f64>().ok());
        (resource, totals.fold(0.0, f64::max) as u64)
    };
    let mut unmet = Vec::new();
    for (clause, column) in clauses.iter().zip(columns) {
        let met_by = slots.iter().filter(|slot| slot[column] == "1").count();
        unmet.push(UnmetClause { text: clause.text.clone(), met_by, largest: clause.resource.map(largest) });
    }
    let is_one_met_by_none = unmet.iter().any(|clause| clause.met_by == 0);
    unmet.retain(|clause| if is_one_met_by_none { clause.met_by == 0 } else { clause.met_by < slots.len() });
    Some(Mismatch { slots: slots.len(), clauses: unmet })
}
