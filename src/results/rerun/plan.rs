//! The recipe for one job: the same job as before, but for what the user has changed on purpose.

use std::path::Path;

use super::options::RerunOptions;
use super::requests::keep_requests;
use crate::diagnose::wording::{excerpt, list};
use crate::job::Job;
use crate::model::Model;
use crate::snapshot::{Doubt, Edits, JobFacts, JobFiles, Relation, Submitted};
use crate::submit::{Recipe, RerunOf, Role, Verdict};

const LONGEST_VALUE: usize = 60;

pub(super) struct Plan<'m> {
    pub recipe: Recipe<'m>,
    /// Each is the same for many jobs, and is shown once with their ids.
    pub notes: Vec<String>,
}

/// The error is why the job is left out.
pub(super) fn plan<'m>(job: &Job, model: &'m Model, options: &RerunOptions) -> Result<Plan<'m>, String> {
    if !job.has_ended() {
        return Err(format!("they are still {}; remove them first with condor_rm", job.state));
    }
    let files = &model.snapshot().job_files;
    let facts = files.of(job).ok_or("htlog could not look for the submit file, because the disk was too slow")?;
    let submitted = only_file(facts, files)?;
    if needs_bytes_that_the_ad_lost(submitted, facts) {
        return Err("only their job ads show what they ran, and the ads have text that is not UTF-8".into());
    }
    let of = job.rerun_of().unwrap_or(RerunOf::new(job.id, job.first_seen));
    let recipe = Recipe::new(submitted.proc(), of, other_folder(submitted, files));
    let mut plan = Plan { recipe, notes: Vec::new() };
    if let Some(first) = &facts.first_file {
        plan.follow(first, submitted, files);
    }
    for setting in &options.settings {
        plan.recipe.set(&setting.name, &setting.value);
    }
    plan.hold_against_ad(submitted, facts, files);
    keep_requests(&mut plan, job, model, submitted.edits, options);
    plan.recipe.check().map_err(|obstacle| obstacle.to_string())?;
    plan.check_later_job(job, files)?;
    plan.note_open_values(facts);
    Ok(plan)
}

fn needs_bytes_that_the_ad_lost(submitted: &Submitted, facts: &JobFacts) -> bool {
    let is_lossy = |text: &str| text.contains(char::REPLACEMENT_CHARACTER);
    let comparisons = submitted.compare(&facts.launch.attributes);
    submitted.macros.iter().any(|(_, value)| is_lossy(value))
        || comparisons.iter().any(|it| it.verdict != Verdict::Same && is_lossy(&it.in_the_ad()))
}

fn name(submitted: &Submitted, files: &JobFiles) -> String {
    files.shorten(&submitted.source.path).display().to_string()
}

/// Where `condor_submit` ran, unless that is here.
fn other_folder<'s>(submitted: &'s Submitted, files: &JobFiles) -> Option<&'s Path> {
    Some(submitted.source.real_folder.as_path()).filter(|folder| *folder != files.here)
}

fn only_file<'f>(facts: &'f JobFacts, files: &JobFiles) -> Result<&'f Submitted, String> {
    if let Some(dag) = &facts.dag {
        return Err(format!("they are likely nodes of {}", files.shorten(dag).display()));
    }
    let is_crowded = facts.submitted.iter().any(|it| it.doubt == Some(Doubt::ManyFiles));
    let submitted = match &facts.submitted[..] {
        [] => return Err("no submit file was found whose `log` is this log".into()),
        [one] => one,
        [first, ..] if is_crowded => return Err(reason(&Doubt::ManyFiles, &name(first, files))),
        several => {
            let mut names: Vec<String> = several.iter().map(|submitted| name(submitted, files)).collect();
            names.dedup();
            return Err(format!("the log does not show which `queue` statement in {} created them", list(names, 5)));
        }
    };
    match &submitted.doubt {
        Some(doubt) => Err(reason(doubt, &name(submitted, files))),
        None => Ok(submitted),
    }
}

fn reason(doubt: &Doubt, file: &str) -> String {
    match doubt {
        Doubt::Changed => format!(
            "{file} or its items may have changed after the submit, and later jobs were submitted; only the schedd's \
             history could show what they ran"
        ),
        Doubt::NewMatches => format!("the pattern in {file} now matches files that are newer than the jobs"),
        Doubt::OtherItems => format!("{file} no longer has the items that were submitted"),
        Doubt::Count => format!("{file} no longer has the items that were submitted, or did not create this cluster"),
        Doubt::OpenLogName => format!("{file} names their log only with a macro or an item that it does not have"),
        Doubt::ManyFiles => "many submit files name their log, and it is not known which one created them".into(),
        Doubt::Differs { command, in_the_file, in_the_ad } => {
            let (now, then) = (excerpt(in_the_file, LONGEST_VALUE), excerpt(in_the_ad, LONGEST_VALUE));
            format!("{file} gives `{command} = {now}`, but the job had `{then}`")
        }
    }
}

impl Plan<'_> {
    /// A fix in the first submit file reaches a rerun of a rerun.
    fn follow(&mut self, first: &Submitted, own: &Submitted, files: &JobFiles) {
        let is_first_newer = first.source.modified.commands > own.source.modified.commands;
        let file = name(first, files);
        let is_its_file = !matches!(first.doubt, Some(Doubt::OpenLogName | Doubt::ManyFiles));
        if first.edits == Edits::ForLaterJobs || !is_its_file {
            self.recipe.stay_apart_from(&first.proc());
            if is_first_newer && is_its_file {
                self.notes.push(format!(
                    "{file} was changed for later jobs, so its changes are not used; use --set to add a change"
                ));
            }
            return;
        }
        let changed = self.recipe.follow(&first.proc(), other_folder(first, files), is_first_newer);
        if !changed.is_empty() {
            let names = list(changed.iter().map(|name| format!("`{name}`")), 5);
            self.notes.push(format!("the change to {names} in {file} is used"));
        }
    }

    fn hold_against_ad(&mut self, submitted: &Submitted, facts: &JobFacts, files: &JobFiles) {
        let file = name(submitted, files);
        if submitted.is_unverified {
            self.notes.push(format!(
                "{file} or its items were changed or copied after the submit; the rerun uses their current contents"
            ));
        } else if submitted.edits == Edits::ForLaterJobs {
            self.notes.push(format!(
                "{file} may have changed after the submit; the jobs' program, files and requests come from the schedd"
            ));
        }
        for comparison in submitted.compare(&facts.launch.attributes) {
            let command = &comparison.command;
            match comparison.verdict {
                _ if self.recipe.is_replaced(command) || comparison.uses_any(self.recipe.replaced()) => {}
                Verdict::Same => {}
                Verdict::Fits if comparison.can_change() => self.recipe.keep(&comparison),
                Verdict::Fits => {}
                // The list is the user's to change too.
                Verdict::Differs if submitted.edits == Edits::Fixes || submitted.is_unverified => {
                    if comparison.role != Role::Request {
                        self.notes.push(format!("the change to `{command}` in {file} is used"));
                    }
                }
                // The pool gave it a default request.
                Verdict::Differs if comparison.role == Role::Request && comparison.in_the_file().is_empty() => {
                    self.recipe.keep(&comparison);
                }
                Verdict::Differs => {
                    self.recipe.keep(&comparison);
                    self.notes.push(format!("they keep the `{command}` that they had, which differs from {file}"));
                }
            }
        }
    }

    /// A rerun must not destroy the result of another task.
    fn check_later_job(&mut self, job: &Job, files: &JobFiles) -> Result<(), String> {
        let Some(later) = files.later_jobs.get(&job.key()).filter(|_| !self.recipe.is_replaced("output")) else {
            return Ok(());
        };
        let cluster = later.key.id.cluster;
        if later.relation == Relation::SharesStdout {
            return Err(format!(
                "they would overwrite the stdout of cluster {cluster}; give them another with \
                 `--set 'output=$(Cluster).$(Process).out'`"
            ));
        }
        self.notes.push(format!("they may overwrite files that cluster {cluster} wrote later"));
        Ok(())
    }

    fn note_open_values(&mut self, facts: &JobFacts) {
        if self.recipe.reads_the_environment() {
            self.notes.push("they take values from your shell's environment, as it is when you submit".into());
        }
        let comparisons = facts.submitted[0].compare(&facts.launch.attributes);
        let mut defaulted = self.recipe.defaulted_macros();
        defaulted.retain(|name| !comparisons.iter().any(|it| it.uses(name)));
        defaulted.sort_unstable();
        defaulted.dedup();
        for name in defaulted {
            self.notes.push(format!(
                "$({name}) has its default value; if you gave condor_submit a value, add --set {name}=VALUE"
            ));
        }
    }
}
