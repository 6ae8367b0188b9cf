//! Held jobs: raise the limit that stopped them, or release them once the cause is gone.

use std::collections::BTreeMap;

use super::action::{Action, ActionKind, Work};
use super::plan::Planner;
use crate::diagnose::step::{Limit, NewValue, Precondition, Raise, Step};
use crate::diagnose::wording::{count, duration, request_size};
use crate::diagnose::{Diagnosis, RuleId, paths_of_hold};
use crate::job::{Job, JobAd, Mark};
use crate::schedd::{Change, Seen, Test, Verb};
use crate::storage::Quota;

/// With no `--max-...`, a limit may grow to this many times its first size.
const DEFAULT_GROWTH: u64 = 8;
/// The wait before each release that comes with no raise.
const WAITS_SECONDS: [u64; 3] = [30, 120, 480];
/// A disk with less room would soon be full again.
const LEAST_ROOM_BYTES: u64 = 100 << 20;

/// The jobs that one command can change.
type Batches<K> = BTreeMap<(Option<String>, K), Vec<Seen>>;

/// An edit of the findings that raises a limit.
#[derive(Clone, Copy)]
struct Offer<'d> {
    raise: Raise,
    attributes: &'d [(String, NewValue)],
}

/// One job's part of that, within the limits.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Edit {
    to: u64,
    attributes: Vec<(String, String)>,
    tests: Vec<Test>,
}

impl Planner<'_> {
    pub fn settle_holds(&mut self, diagnosis: &Diagnosis) {
        let (mut precondition, mut offer, mut schedds) = (Precondition::Person, None, BTreeMap::new());
        for step in &diagnosis.steps {
            match step {
                Step::Edit { raise: Some(raise), attributes, .. } => offer = Some(Offer { raise: *raise, attributes }),
                Step::Release { jobs, after, .. } => {
                    precondition = *after;
                    schedds.extend(jobs.choice.refs().iter().map(|&job| (job, jobs.schedd.clone())));
                }
                _ => {}
            }
        }
        if precondition == Precondition::Person || diagnosis.caused_by.is_some() {
            return;
        }
        let (mut edits, mut raised, mut counted) = (Batches::new(), Batches::new(), Batches::new());
        for (job, schedd) in schedds {
            let job = self.model.job(job);
            if !diagnosis.certain {
                self.leave(job, "the cause is likely, but not certain");
                continue;
            }
            let Some((ad, seen)) = self.seen(job) else { continue };
            if precondition != Precondition::Raised {
                if let Some(releases) = self.next_release(job, ad, seen, precondition, diagnosis.rule) {
                    counted.entry((schedd, releases)).or_default().push(seen);
                    self.handle(job);
                }
                continue;
            }
            // An earlier run may have been killed between the edit and the release.
            let is_raised = ad.marks.get(Mark::RaisedAt) >= Some(seen.since);
            match offer.filter(|_| !is_raised).map(|offer| self.within_limits(offer, job, ad)).transpose() {
                Ok(edit) => {
                    if let Some(edit) = edit {
                        edits.entry((schedd.clone(), edit)).or_default().push(seen);
                    }
                    raised.entry((schedd, ())).or_default().push(seen);
                    self.handle(job);
                }
                Err(reason) => self.leave(job, reason),
            }
        }
        self.add_raises(edits, raised, offer.map(|offer| offer.raise.limit));
        self.add_counted_releases(counted, precondition);
    }

    fn within_limits(&self, Offer { raise, attributes }: Offer<'_>, job: &Job, ad: &JobAd) -> Result<Edit, String> {
        let (mark, option, chosen, of_slots) = match raise.limit {
            Limit::Memory => (Mark::FirstMemory, "--max-memory", self.options.max_memory_mb, self.largest.memory_mb),
            Limit::Disk => (Mark::FirstDisk, "--max-disk", self.options.max_disk_mb, self.largest.disk_mb),
            Limit::Time => (Mark::FirstTime, "--max-runtime", self.options.max_runtime_seconds, None),
        };
        let has_policy = attributes.iter().any(|(name, _)| is_policy(name));
        let requested = raise.limit.resource().and_then(|resource| resource.requested(job)).filter(|_| !has_policy);
        // The limit that stopped it can be above its request, which a slot rounds up.
        let current = requested.map_or(raise.from, |requested| requested.ceil() as u64);
        let first = ad.marks.get(mark).unwrap_or(current);
        let of_user = chosen.unwrap_or(first.saturating_mul(DEFAULT_GROWTH));
        let to = raise.to.min(of_user).min(of_slots.unwrap_or(u64::MAX));
        // A number inside an expression is changed as the finding says, or not at all.
        if to <= current || (has_policy && to < raise.to) {
            let most = amount(raise.limit, to);
            return Err(match to == of_user {
                true => format!("they need more than {most}, which is the limit; {option} raises it"),
                false => format!("they need more than {most}, which is all that the largest slot has"),
            });
        }
        let mut edit = Edit { to, attributes: vec![(mark.name().into(), first.to_string())], tests: Vec::new() };
        for (name, value) in attributes {
            let text = match value {
                NewValue::Number(number) => {
                    // The attribute may be in a smaller unit.
                    let number = if to == raise.to { *number } else { number / raise.to * to };
                    edit.tests.push(Test::Below(name.clone(), number));
                    number.to_string()
                }
                NewValue::Expression(text) if is_policy(name) => {
                    let seen = ad.hold_settings.as_ref().and_then(|it| it.periodic_hold.clone());
                    let seen =
                        seen.filter(|_| name == "PeriodicHold").ok_or("their limit is not in `periodic_hold`")?;
                    edit.tests.push(Test::Unchanged(name.clone(), seen));
                    text.clone()
                }
                NewValue::Expression(text) => text.clone(),
                NewValue::Evaluated(_) => return Err("the size of their limit is not known".into()),
            };
            edit.attributes.push((name.clone(), text));
        }
        Ok(edit)
    }

    /// How many releases the job will have had with this one. `None` if it is not to be released now.
    fn next_release(&mut self, job: &Job, ad: &JobAd, seen: Seen, after: Precondition, rule: RuleId) -> Option<u64> {
        let releases = ad.marks.get(Mark::Releases).unwrap_or(0);
        if ad.marks.get(Mark::CountedAt) >= Some(seen.since) {
            return Some(releases);
        }
        let Some(&wait) = WAITS_SECONDS.get(releases as usize) else {
            self.leave(job, format!("they were released {releases} times, and were held again"));
            return None;
        };
        if let Err(reason) = self.is_cause_gone(job, after, rule) {
            self.leave(job, reason);
            return None;
        }
        let held_for = self.model.snapshot().now.unsigned_abs().saturating_sub(seen.since);
        let needs_to_wait = after == Precondition::Waited || releases > 0;
        if needs_to_wait && held_for < wait {
            self.postpone(
                job,
                &format!("they will be released after {} on hold", duration(wait)),
                Some(wait - held_for),
            );
            return None;
        }
        Some(releases + 1)
    }

    fn is_cause_gone(&self, job: &Job, after: Precondition, rule: RuleId) -> Result<(), &'static str> {
        let disk = &self.model.snapshot().disk;
        let paths = paths_of_hold(job, self.model);
        match after {
            Precondition::InputsExist => {
                let all_exist = !paths.is_empty() && paths.iter().all(|path| disk.existence.get(path) == Some(&true));
                if all_exist { Ok(()) } else { Err("an input is still missing") }
            }
            Precondition::RoomAgain => {
                // One look at a folder stands for all the files in it.
                let folder = paths.first().and_then(|path| path.parent());
                let mut places = disk.places.iter().filter(|(path, place)| path.parent() == folder && place.is_near());
                let has_room = places.next().is_some_and(|(_, place)| {
                    let quota_has_room = |quota: Quota| {
                        !quota.has_no_room()
                            && !quota.takes_no_file()
                            && quota.kib.left().is_none_or(|kib| kib >= LEAST_ROOM_BYTES / 1024)
                    };
                    place.space.free_bytes >= Some(LEAST_ROOM_BYTES)
                        && place.space.free_inodes != Some(0)
                        && place.quota.map_or(rule != RuleId::QuotaExceeded, quota_has_room)
                });
                if has_room { Ok(()) } else { Err("htlog can't confirm that their disk or quota has 100 MB free") }
            }
            Precondition::Person | Precondition::Raised | Precondition::Waited => Ok(()),
        }
    }

    pub fn change(&self, schedd: &Option<String>, verb: Verb, jobs: &[Seen], tests: Vec<Test>) -> Change {
        let owner = self.model.snapshot().user.clone().unwrap_or_default();
        Change { schedd: schedd.clone(), owner, verb, jobs: jobs.into(), tests }
    }

    pub fn add(&mut self, kind: ActionKind, jobs: &[Seen], text: String, changes: Vec<Change>) {
        self.actions.push(Action::new(kind, jobs.iter().map(|job| job.id).collect(), text, Work::Changes(changes)));
    }

    /// `limit` is `None` if a person has raised it already.
    fn add_raises(&mut self, edits: Batches<Edit>, raised: Batches<()>, limit: Option<Limit>) {
        for ((schedd, Edit { to, attributes, tests }), jobs) in edits {
            let Some(limit) = limit else { continue };
            let name = limit.resource().map_or("time", |resource| resource.name());
            let text = format!("Raise the {name} limit of {} to {}", count(jobs.len(), "job"), amount(limit, to));
            let change = self.change(&schedd, Verb::Edit { attributes, mark: Mark::RaisedAt }, &jobs, tests);
            self.add(ActionKind::Edit, &jobs, text, vec![change]);
        }
        for ((schedd, ()), jobs) in raised {
            let tests = Vec::from_iter(limit.map(|_| Test::Marked(Mark::RaisedAt, true)));
            let change = self.change(&schedd, Verb::Release, &jobs, tests);
            let text = format!("Release {} with the raised limit", count(jobs.len(), "job"));
            self.add(ActionKind::Release, &jobs, text, vec![change]);
        }
    }

    /// The count is written first, so that no kill can give a job one release more.
    fn add_counted_releases(&mut self, batches: Batches<u64>, after: Precondition) {
        for ((schedd, releases), jobs) in batches {
            let why = match after {
                Precondition::InputsExist => "the inputs exist now",
                Precondition::RoomAgain => "the disk has free space now",
                _ => "the fault is likely temporary",
            };
            let text = format!(
                "Release {}, because {why} (try {releases} of {})",
                count(jobs.len(), "job"),
                WAITS_SECONDS.len()
            );
            let attributes = vec![(Mark::Releases.name().into(), releases.to_string())];
            let count = self.change(&schedd, Verb::Edit { attributes, mark: Mark::CountedAt }, &jobs, Vec::new());
            let release = self.change(&schedd, Verb::Release, &jobs, vec![Test::Marked(Mark::CountedAt, true)]);
            self.add(ActionKind::Release, &jobs, text, vec![count, release]);
        }
    }
}

fn is_policy(attribute: &str) -> bool {
    matches!(attribute, "PeriodicHold" | "OnExitHold")
}

fn amount(limit: Limit, figure: u64) -> String {
    if limit == Limit::Time { duration(figure) } else { request_size(figure as f64) }
}
