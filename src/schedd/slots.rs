//! Whether any slot of the pool could run a job. The collector evaluates each clause, and the counting is done here.

use super::config::Config;
use super::requirements::{Clause, Subject, clauses, request_attribute, total_of};
use super::{TIME_LIMIT, naming};
use crate::event::value::Ad;
use crate::event::{JobId, classad, json};
use crate::job::usage::Resource;
use crate::os::command;

/// A pool with more slots than this is not judged.
const MAX_SLOTS: usize = 100_000;
/// Vanilla, Java, parallel and VM.
const SLOT_UNIVERSES: [i64; 4] = [5, 10, 11, 13];
/// Scheduler and local.
const SCHEDD_UNIVERSES: [i64; 2] = [7, 12];
/// An older schedd does not count its cores, so it starts no job whose requirements test them.
const COUNTS_ITS_CORES: &str = "23.10.1";
/// True of a slot that glideinWMS, pyglidein, TARDIS or an annex started because jobs were waiting.
const IS_ON_DEMAND: &str = "GLIDEIN_Site =!= undefined || GLIDEIN_ToDie =!= undefined || IS_GLIDEIN =?= true \
                            || TardisDroneUuid =!= undefined || AnnexName =!= undefined";
/// A job with one of these asks for slots outside its pool.
const GOES_ELSEWHERE: [&str; 5] = ["FlockTo", "WantFlocking", "WantGlidein", "DESIRED_Sites", "TargetAnnexName"];

/// Why no slot can run a job.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mismatch {
    pub slots: usize,
    /// The clauses that no slot meets, or else those that none meets all together.
    pub clauses: Vec<UnmetClause>,
    pub supply: Supply,
}

/// Where a job's slot can come from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Supply {
    Pool,
    /// There may be slots that the collector does not list, for this reason.
    OnDemand(String),
    /// The job runs on the schedd's own host.
    Schedd,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct UnmetClause {
    pub text: String,
    pub met_by: usize,
    /// For a request, the most that a slot which suits the job has, in the unit of the job's attribute.
    pub largest: Option<(Resource, u64)>,
    /// Whether it is a test of each GPU.
    pub is_of_a_gpu: bool,
}

/// Those of `jobs` that no slot can run. Any failure gives no verdict.
pub(crate) fn mismatches(schedd: Option<&str>, jobs: &[JobId]) -> Option<Vec<(JobId, Mismatch)>> {
    let ids: Vec<String> = jobs.iter().map(JobId::to_string).collect();
    let words = naming(schedd).into_iter().chain(["-json"]).chain(ids.iter().map(String::as_str));
    let output = command::run("condor_q", words, TIME_LIMIT / 2).ok()?;
    let ads = json::ads(&output)?;
    let id = |ad: &Ad<'_>| {
        let id = JobId::new(ad.integer("ClusterId")?.try_into().ok()?, ad.integer("ProcId")?.try_into().ok()?);
        jobs.contains(&id).then_some(id)
    };
    let of_universe = |universes: &'static [i64]| {
        ads.iter().filter(|ad| id(ad).is_some() && ad.integer("JobUniverse").is_some_and(|it| universes.contains(&it)))
    };
    let in_slots: Vec<&Ad<'_>> = of_universe(&SLOT_UNIVERSES).collect();
    let of_pool = in_slots.iter().copied().zip(pool_mismatches(schedd, &in_slots).unwrap_or_default());
    let of_schedd = of_universe(&SCHEDD_UNIVERSES).map(|ad| (ad, schedd_mismatch(ad)));
    Some(of_pool.chain(of_schedd).filter_map(|(ad, mismatch)| id(ad).zip(mismatch)).collect())
}

/// One verdict for each job. Strings in the jobs' expressions have escapes as in C.
pub(crate) fn pool_mismatches(schedd: Option<&str>, jobs: &[&Ad<'_>]) -> Option<Vec<Option<Mismatch>>> {
    jobs.first()?;
    let split = |job: &&Ad<'_>| clauses(job).into_iter().partition(|clause| clause.subject != Subject::Gpu);
    let (of_slots, of_gpus): (Vec<Vec<Clause>>, Vec<Vec<Clause>>) = jobs.iter().map(split).unzip();
    let limit = (MAX_SLOTS + 1).to_string();
    let mut words: Vec<String> =
        ["-constraint", "DynamicSlot =!= true", "-limit", &limit, "-af:t"].map(String::from).into();
    words.extend(Resource::ALL.map(total_of));
    words.extend(of_slots.iter().flatten().map(|clause| format!("({} ? 1 : 0)", clause.on_slot)));
    words.push(format!("({IS_ON_DEMAND})"));
    let table = command::run("condor_status", words, TIME_LIMIT).ok()?;
    let slots: Vec<Vec<&str>> = table.lines().map(|line| line.split('\t').map(str::trim).collect()).collect();
    let columns = Resource::ALL.len() + of_slots.iter().map(Vec::len).sum::<usize>();
    if !(1..=MAX_SLOTS).contains(&slots.len()) || slots.iter().any(|slot| slot.len() < columns) {
        return None;
    }

    let mut first = Resource::ALL.len();
    let mut verdicts = Vec::new();
    for (of_slots, of_gpus) in of_slots.iter().zip(&of_gpus) {
        let mut unmet = unmet_clauses(of_slots, &slots, first);
        if unmet.is_empty() {
            unmet.extend(of_gpus.iter().filter_map(unmet_by_every_gpu));
        }
        first += of_slots.len();
        verdicts.push((!unmet.is_empty()).then_some(unmet));
    }
    let has_glideins = slots.iter().any(|slot| slot.get(columns) == Some(&"true"));
    let flocks_to = verdicts.iter().any(Option::is_some).then(|| flocks_to(schedd)).flatten();
    let mismatch = |(clauses, job): (Option<_>, &&Ad<'_>)| {
        Some(Mismatch {
            slots: slots.len(),
            clauses: clauses?,
            supply: supply(job, has_glideins, flocks_to.as_deref()),
        })
    };
    Some(verdicts.into_iter().zip(jobs).map(mismatch).collect())
}

fn flocks_to(schedd: Option<&str>) -> Option<String> {
    Config::of_schedd(schedd, &["FLOCK_TO".into()])?.get("FLOCK_TO").map(String::from)
}

fn supply(job: &Ad<'_>, has_glideins: bool, flocks_to: Option<&str>) -> Supply {
    let is_set = |name: &&str| job.is_true(name) || job.text(name).is_some_and(|text| !text.is_empty());
    if let Some(name) = GOES_ELSEWHERE.into_iter().find(is_set) {
        Supply::OnDemand(format!("the job sets {name}, so it can run outside this pool"))
    } else if let Some(pools) = flocks_to {
        Supply::OnDemand(format!("the schedd also sends jobs to other pools: FLOCK_TO = {pools}"))
    } else if has_glideins {
        Supply::OnDemand("this pool starts slots on demand (glideins)".into())
    } else {
        Supply::Pool
    }
}

/// A slot's row has its totals, and from `first` on whether it meets each clause. Empty if a slot meets them all.
fn unmet_clauses(clauses: &[Clause], slots: &[Vec<&str>], first: usize) -> Vec<UnmetClause> {
    let meets = |slot: &[&str], index: usize| slot[first + index] == "1";
    if slots.iter().any(|slot| (0..clauses.len()).all(|index| meets(slot, index))) {
        return Vec::new();
    }
    let met_by: Vec<usize> =
        (0..clauses.len()).map(|index| slots.iter().filter(|slot| meets(slot, index)).count()).collect();
    // A lower request helps only on a slot that meets the other clauses.
    let suits = |slot: &&Vec<&str>| (0..clauses.len()).all(|index| met_by[index] == 0 || meets(slot, index));
    let largest = |resource: Resource| {
        let totals = slots.iter().filter(suits).map(|slot| slot[resource as usize].parse().unwrap_or(0.0));
        Some((resource, totals.reduce(f64::max)? as u64))
    };
    let is_one_met_by_none = met_by.contains(&0);
    let mut unmet = Vec::new();
    for (clause, &met_by) in clauses.iter().zip(&met_by) {
        if met_by == 0 || (!is_one_met_by_none && met_by < slots.len()) {
            let largest = match clause.subject {
                Subject::Request(resource) if met_by == 0 => largest(resource),
                _ => None,
            };
            unmet.push(UnmetClause { text: clause.text.clone(), met_by, largest, is_of_a_gpu: false });
        }
    }
    unmet
}

/// A GPU that is in use is listed only by the dynamic slot that has it, so this asks about all slots.
fn unmet_by_every_gpu(clause: &Clause) -> Option<UnmetClause> {
    let test = format!("(countMatches({}, AvailableGPUs) > 0 ? 1 : 0)", clause.on_slot);
    let words = ["-constraint", "size(AvailableGPUs) > 0", "-af", &test];
    let answers = command::run("condor_status", words, TIME_LIMIT / 2).ok()?;
    let is_unmet = !answers.is_empty() && answers.lines().all(|answer| answer.trim() == "0");
    is_unmet.then(|| UnmetClause { text: clause.text.clone(), met_by: 0, largest: None, is_of_a_gpu: true })
}

/// The schedd tests such a job's requirements against its own host.
fn schedd_mismatch(job: &Ad<'_>) -> Option<Mismatch> {
    let name = job.text("GlobalJobId")?.split('#').next()?;
    let constraint = format!("Name == {}", classad::quote(name));
    let cores = format!("(versioncmp(split(CondorVersion)[1], \"{COUNTS_ITS_CORES}\") >= 0 ? DetectedCpus : 0)");
    let words = ["-schedd", "-constraint", &constraint, "-af:t", "DetectedMemory", &cores];
    let answer = command::run("condor_status", words, TIME_LIMIT / 2).ok()?;
    let (memory, cores) = answer.trim().split_once('\t')?;
    let unmet = |clause: Clause| {
        let (resource, most): (_, u64) = match clause.subject {
            Subject::Request(resource @ Resource::Memory) => (resource, memory.trim().parse().ok()?),
            Subject::Request(resource @ Resource::Cpus) => (resource, cores.trim().parse().ok()?),
            Subject::Request(resource @ Resource::Gpus) => (resource, 0),
            _ => return None,
        };
        let is_over = u64::try_from(job.integer(&request_attribute(resource))?).ok()? > most;
        is_over.then_some(UnmetClause {
            text: clause.text,
            met_by: 0,
            largest: Some((resource, most)),
            is_of_a_gpu: false,
        })
    };
    let clauses: Vec<UnmetClause> = clauses(job).into_iter().filter_map(unmet).collect();
    (!clauses.is_empty()).then_some(Mismatch { slots: 1, clauses, supply: Supply::Schedd })
}
