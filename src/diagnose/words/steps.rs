//! The English and the shell lines of a step.

use std::path::PathBuf;

use crate::diagnose::finding::Fix;
use crate::diagnose::htmap;
use crate::diagnose::selector::{PLACEHOLDER, edit_selectors, selectors};
use crate::diagnose::shell::{Command, path_argument};
use crate::diagnose::step::{JobChoice, NewValue, QueuedJobs, Resubmission, Step};
use crate::diagnose::target::Target;
use crate::job::{Job, JobRef};
use crate::model::Model;
use crate::schedd::naming;

impl Step {
    /// One fix, or several if the jobs are too many for one command.
    pub fn fixes(&self, model: &Model) -> Vec<Fix> {
        let mut fixes = self.bare_fixes(model);
        if let Some((owner, first)) = self.owner(model).filter(|_| model.has_several_owners()).zip(fixes.first_mut()) {
            first.text = format!("For {owner}: {}", first.text);
        }
        fixes
    }

    /// Whose jobs it changes.
    fn owner<'m>(&self, model: &'m Model) -> Option<&'m str> {
        let (Self::Edit { jobs, .. }
        | Self::Release { jobs, .. }
        | Self::Hold { jobs, .. }
        | Self::Vacate { jobs, .. }
        | Self::Remove { jobs, .. }) = self
        else {
            return None;
        };
        let first =
            if let JobChoice::Growing { first, .. } = &jobs.choice { first } else { jobs.choice.refs().first()? };
        model.owner_of(model.job(*first))
    }

    fn bare_fixes(&self, model: &Model) -> Vec<Fix> {
        match self {
            Self::Edit { why, jobs, attributes, .. } => edit(why, jobs, attributes, model),
            Self::Release { jobs, is_later_step, .. } => release(jobs, *is_later_step, model),
            Self::Automatic(paths) => {
                let command = Command::new(["htlog", "fix"]).args(paths.iter().map(|path| path_argument(path)));
                let command = command.args((model.snapshot().log_count() == 0).then_some("--mine"));
                vec![fix("`htlog fix` can do this for you. It shows its plan first, and asks.", Some(&command))]
            }
            Self::Unpause { why, schedd, cluster } => {
                vec![fix(why, Some(&start("condor_release", schedd).arg(cluster.to_string())))]
            }
            Self::Hold { why, jobs } => in_parts(why, commands("condor_hold", jobs, model)),
            Self::Vacate { why, jobs, .. } => in_parts(why, commands("condor_vacate_job", jobs, model)),
            Self::Remove { why, jobs } => in_parts(why, commands("condor_rm", jobs, model)),
            Self::Resubmit { why, work } => vec![fix(why, resubmit(work, model).as_ref())],
            Self::OnlyIf { condition, steps } => {
                let mut fixes: Vec<Fix> = steps.iter().flat_map(|step| step.fixes(model)).collect();
                if let Some(first) = fixes.first_mut() {
                    first.text = format!("Only if {condition}: {}", first.text);
                }
                fixes
            }
            Self::Look { why: text, command } | Self::Manual { text, command } => vec![fix(text, command.as_ref())],
        }
    }
}

fn fix(text: &str, command: Option<&Command>) -> Fix {
    Fix { text: text.into(), command: command.and_then(Command::line) }
}

fn start(program: &str, schedd: &Option<String>) -> Command {
    Command::new([program]).args(naming(schedd.as_deref()))
}

/// The commands that together run `program` on just these jobs.
fn commands(program: &str, jobs: &QueuedJobs, model: &Model) -> Vec<Command> {
    selectors(&jobs.choice, model).into_iter().map(|selector| start(program, &jobs.schedd).args(selector)).collect()
}

fn in_parts(text: &str, commands: Vec<Command>) -> Vec<Fix> {
    let parts = commands.len();
    let part = |(index, command): (usize, &Command)| {
        let text = match (index, parts) {
            (_, 0 | 1) => text.into(),
            (0, _) => format!("{text} There are too many for one command, so this is part 1 of {parts}."),
            _ => format!("Part {} of {parts}.", index + 1),
        };
        fix(&text, Some(command))
    };
    if commands.is_empty() { vec![fix(text, None)] } else { commands.iter().enumerate().map(part).collect() }
}

fn resolve<'m>(jobs: &[JobRef], model: &'m Model) -> Vec<&'m Job> {
    jobs.iter().map(|&job| model.job(job)).collect()
}

fn held<'m>(jobs: &QueuedJobs, model: &'m Model) -> Vec<&'m Job> {
    match &jobs.choice {
        JobChoice::Held(held) => resolve(held, model),
        _ => Vec::new(),
    }
}

fn release(jobs: &QueuedJobs, is_later_step: bool, model: &Model) -> Vec<Fix> {
    let held = held(jobs, model);
    let verb = if is_later_step { "Then release" } else { "Release" };
    let count = if let JobChoice::Unnamed(count) = jobs.choice { count } else { held.len() };
    let mut text = format!("{verb} the {}.", if count > 1 { "jobs" } else { "job" });
    if held.iter().any(|job| job.attempts > 0) {
        text += " A released job starts again from the beginning.";
    }
    let mut settings = held.iter().filter_map(|job| model.ad_of(job)?.hold_settings.as_ref());
    if settings.any(|settings| settings.may_release_itself) {
        text += " Skip this if `periodic_release` does it for you.";
    }
    match (Target { model, jobs: &held }).own_release() {
        Some(command) => vec![fix(&text, Some(&command))],
        None => in_parts(&text, commands("condor_release", jobs, model)),
    }
}

fn edit(why: &str, jobs: &QueuedJobs, attributes: &[(String, NewValue)], model: &Model) -> Vec<Fix> {
    let held = held(jobs, model);
    if let Some(command) = (Target { model, jobs: &held }).own_edit(attributes) {
        return vec![fix(why, Some(&command))];
    }
    let (text, first) = match &jobs.choice {
        JobChoice::Growing { first, .. } => (
            format!("{why} This changes the whole cluster, to reach the jobs that are still to be made."),
            Some(model.job(*first)),
        ),
        _ => (why.into(), held.first().copied()),
    };
    let first = first.map_or(PLACEHOLDER.into(), |job| job.id.to_string());
    let with_values = |mut command: Command| {
        // Without this, a running job's shadow keeps the old values.
        command = command.args(matches!(jobs.choice, JobChoice::Running(_)).then_some("-forward"));
        for (name, value) in attributes {
            command = match value {
                NewValue::Number(number) => command.args([name, &number.to_string()]),
                NewValue::Expression(text) => command.args([name, text]),
                NewValue::Evaluated(text) => {
                    command.arg(name).arg_from(start("condor_q", &jobs.schedd).args([&first, "-af", text]))
                }
            };
        }
        command
    };
    let selectors = edit_selectors(&jobs.choice, model).into_iter();
    in_parts(&text, selectors.map(|selector| with_values(start("condor_qedit", &jobs.schedd).args(selector))).collect())
}

fn resubmit(work: &Resubmission, model: &Model) -> Option<Command> {
    match work {
        Resubmission::Failed(paths) => rerun(paths, &[]),
        Resubmission::Suspect { paths, expected } if expected.is_empty() => rerun(paths, &["--verify".into()]),
        Resubmission::Suspect { paths, expected } => {
            rerun(paths, &expected.iter().map(|pattern| format!("--expect={pattern}")).collect::<Vec<_>>())
        }
        Resubmission::Components(jobs) => htmap::rerun_command(&Target { model, jobs: &resolve(jobs, model) }),
        Resubmission::Dag { folder, arguments } => {
            Some(Command::new(["condor_submit_dag"]).args(arguments).in_folder(folder))
        }
    }
}

fn rerun(paths: &[PathBuf], options: &[String]) -> Option<Command> {
    let paths: Option<Vec<String>> = paths.iter().map(|it| it.to_str().map(|_| path_argument(it))).collect();
    Some(Command::new(["htlog", "rerun"]).args(paths?).args(options).args(["-o", "rerun.sub"]))
}
