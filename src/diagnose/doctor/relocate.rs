//! The whole way to a place that works, as steps. Or, if there is none, what to ask for.

use std::path::PathBuf;

use super::afs::credential_steps;
use super::candidates::{Choice, flaws, is_blocking, ranked};
use super::describe::{describe_place, probe_command};
use super::judge::{SHORTAGES, wants_moving};
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::finding::Severity;
use crate::diagnose::registry::RuleId;
use crate::diagnose::shell::Command;
use crate::diagnose::step::{JobChoice, QueuedJobs, Step};
use crate::diagnose::wording::list;
use crate::htmap::Origin;
use crate::schedd::{Whereabouts, naming};
use crate::snapshot::doctor::{Facts, LogFolder, Setting};
use crate::storage::Place;

/// Whether the schedd can't or may not use the place, however well it works for the user.
fn is_about_reach(diagnosis: &Diagnosis) -> bool {
    matches!(diagnosis.rule, RuleId::ScheddCannotSee | RuleId::SiteRule | RuleId::AfsNeedsToken | RuleId::NfsForbidden)
}

/// Puts the move to the best candidate among the fixes of the worst finding, and gives that place.
pub(super) fn relocate(diagnoses: &mut [Diagnosis], facts: &Facts) -> Option<PathBuf> {
    let worst = diagnoses.iter_mut().find(|diagnosis| wants_moving(diagnosis, &facts.folder.place))?;
    let choice = ranked(facts).into_iter().next();
    match &choice {
        Some(choice) if (is_about_reach(worst) && worst.certain) || worst.steps.is_empty() => {
            let steps = moving("Move", choice, worst, facts);
            worst.steps.splice(..0, steps);
        }
        Some(choice) => worst.steps.extend(moving("Or move", choice, worst, facts)),
        None => stay(worst, facts),
    }
    for diagnosis in diagnoses.iter_mut().filter(|diagnosis| diagnosis.steps.is_empty()) {
        diagnosis.steps.push(Step::manual("Moving the log fixes this too: see the first finding."));
    }
    choice.map(|choice| facts.candidates[choice.index].place.path.clone())
}

fn moving(opening: &str, choice: &Choice, fault: &Diagnosis, facts: &Facts) -> Vec<Step> {
    let (target, setting) = (&facts.candidates[choice.index], &facts.setting);
    let path = target.place.path.to_string_lossy();
    let what = if setting.htmap.is_some() { "HTMAP_DIR" } else { "the log" };
    let mut text = format!("{opening} {what} to {path}, on {}.", target.place.filesystem().description());
    if target.is_proven() {
        text += " The schedd wrote a probe job's event there.";
    } else if target.place.folder.is_none() {
        text += " This advice is based on the mount table, so you may not have permission to write there.";
    }
    for flaw in choice.flaws.iter().filter(|flaw| flaw.rule != RuleId::AfsNeedsToken) {
        text += &format!(" That folder has its own warning: {} ({}).", flaw.sentence(), flaw.rule.name());
    }
    let mut steps = vec![Step::run(text, Command::new(["mkdir", "-p", &path]))];
    steps.extend(setting.htmap.map(|origin| set_htmap_dir(origin, &path)));
    if choice.flaws.iter().any(|flaw| flaw.rule == RuleId::AfsNeedsToken) {
        steps.extend(credential_steps(setting, "The move alone is not enough. To write on AFS"));
    }
    if setting.schedd != Whereabouts::Local && !target.is_proven() {
        steps.push(Step::look(
            "The schedd's host likely mounts it too. To be sure:",
            probe_command(&target.place, setting),
        ));
    }
    steps.extend(remove_lost_jobs(fault, facts));
    steps.extend(submit_again(&target.place, fault, facts));
    steps
}

fn set_htmap_dir(origin: Origin, path: &str) -> Step {
    let set = Command::new(["htmap", "set", "HTMAP_DIR", path]);
    match origin {
        Origin::File => Step::run(
            "You set HTMAP_DIR in ~/.htmaprc, which overrides the environment variable. Edit that line, which must \
             stay above any [table], or run this, which drops the file's comments.",
            set,
        ),
        Origin::Variable => Step::run(
            "You set HTMAP_DIR in the environment. Change it here, and in the file that sets it, such as ~/.bashrc.",
            Command::new(["export", &format!("HTMAP_DIR={path}")]),
        ),
        Origin::Program => Step::manual(format!(
            "You set HTMAP_DIR in your program. Change that line to `htmap.settings[\"HTMAP_DIR\"] = {path:?}`."
        )),
        Origin::Default => Step::run("Tell HTMap. This writes HTMAP_DIR to ~/.htmaprc.", set),
    }
}

/// Jobs that run are left alone: they may yet give their results.
fn remove_lost_jobs(fault: &Diagnosis, facts: &Facts) -> Option<Step> {
    let waiting = facts.folder.lost.iter().filter(|job| job.is_waiting && fault.subject.job_ids.contains(&job.id));
    let mut ids: Vec<_> = waiting.map(|job| job.id).collect();
    // A map's jobs are removed with the map, by steps of their own.
    if ids.is_empty() || !fault.certain || facts.folder.has_unlogged_map {
        return None;
    }
    ids.sort_unstable();
    let jobs = QueuedJobs { schedd: facts.setting.schedd_name.clone(), choice: JobChoice::Waiting(ids) };
    Some(Step::Remove { why: "The jobs that are idle or held can never be logged. Remove them.".into(), jobs })
}

fn submit_again(target: &Place, fault: &Diagnosis, facts: &Facts) -> Vec<Step> {
    if let Some(origin) = facts.setting.htmap {
        let mut text = "Then map again: a submitted map keeps its old paths.".to_owned();
        if origin != Origin::Program {
            text += " An `htmap.settings[\"HTMAP_DIR\"]` in your script overrides all of this.";
        }
        return vec![Step::manual(text)];
    }
    if !is_about_reach(fault) {
        let text = format!("Submit from there, or put `log = {}/job.log` in the submit file.", target.path.display());
        return vec![Step::manual(text)];
    }
    copy_and_submit(target, facts).unwrap_or_else(|| {
        let text = "The schedd also reads the job's input and writes its output. Copy the submit file and those files \
                    there, give `log`, `output` and `error` paths in that folder, and submit from it.";
        vec![Step::manual(text)]
    })
}

fn copy_and_submit(target: &Place, facts: &Facts) -> Option<Vec<Step>> {
    let work = facts.work.as_ref().filter(|work| target.room().free_bytes.is_none_or(|free| work.bytes < free / 2))?;
    let copy = target.path.join(&work.copy_name).to_str()?.to_owned();
    let original = work.folder.join(".").to_str()?.to_owned();
    // Without -p, mkdir fails rather than let cp overwrite an earlier copy.
    let copying = Step::run(
        "The schedd also reads the job's input and writes its output, so copy the whole folder.",
        Command::new(["mkdir", &copy]).and(Command::new(["cp", "-R", &original, &copy])),
    );
    let mut text = "Submit from there.".to_owned();
    if work.names_its_folder {
        let (file, folder) = (&work.submit_file, work.folder.display());
        text = format!("In the copy of {file}, change the paths that name {folder}. Then submit.");
    }
    let file = format!("./{}", work.submit_file);
    let words = [vec!["condor_submit"], naming(facts.setting.schedd_name.as_deref()), vec![&file]].concat();
    // On one line with cd, so that nothing is submitted from the old folder if the copy was not made.
    let submit = Command::new(["cd", &copy]).and(Command::new(words));
    Some(vec![copying, Step::run(text, submit)])
}

/// Ends the fixes of a finding from which there is no place to move to.
fn stay(fault: &mut Diagnosis, facts: &Facts) {
    let setting = &facts.setting;
    let question = match fault.rule {
        RuleId::AfsNeedsToken if setting.may_send_credentials() => {
            if fault.severity == Severity::Error {
                fault.steps.extend(remove_lost_jobs(fault, facts));
                fault.steps.push(Step::manual(if setting.htmap.is_some() {
                    "Then map again."
                } else {
                    "Then submit again."
                }));
            }
            return;
        }
        RuleId::AfsNeedsToken => "Can jobs be given my AFS token, or which other folder can hold their logs?",
        rule if SHORTAGES.contains(&rule) => "Can I have more space, or which other folder can hold my jobs' logs?",
        _ if is_about_reach(fault) || fault.steps.is_empty() => "Which folder can hold my jobs' logs?",
        _ => return,
    };
    let help = setting.site.as_ref().and_then(|site| site.help.as_ref());
    let admins = help.map_or("the admins".into(), |help| format!("the admins ({help})"));
    let message = message_for_admins(fault, question, facts);
    if SHORTAGES.contains(&fault.rule) || !fault.certain {
        fault
            .steps
            .push(Step::manual(format!("No other place was found. If necessary, send {admins} this: {message}")));
        return;
    }
    let asking = Step::manual(format!("No place was found where the log would work. Send {admins} this: {message}"));
    fault.steps.splice(..0, [Some(asking), without_a_shared_folder(fault, setting)].into_iter().flatten());
}

fn message_for_admins(fault: &Diagnosis, question: &str, facts: &Facts) -> String {
    let setting = &facts.setting;
    let mut text = "HTCondor can't write the event logs of my jobs".to_owned();
    let details = [("user", &setting.user), ("login host", &setting.host), ("schedd", &schedd_host(setting))];
    let known: Vec<_> =
        details.iter().filter_map(|(name, value)| Some(format!("{name} {}", value.as_ref()?))).collect();
    if !known.is_empty() {
        text += &format!(" ({})", known.join(", "));
    }
    text += &format!(". {}. htlog reports {}", describe_place(&facts.folder.place), fault.rule.name());
    let failure = |candidate: &LogFolder| {
        let flaw = flaws(candidate, setting).into_iter().find(is_blocking)?;
        if candidate.place.filesystem().is_private() {
            return None;
        }
        Some(format!("{} ({})", candidate.place.path.parent()?.display(), flaw.rule.name()))
    };
    let tried: Vec<String> = facts.candidates.iter().filter_map(failure).collect();
    if !tried.is_empty() {
        text += &format!(", and rules out {}", list(tried, 3));
    }
    format!("\"{text}. {question}\"")
}

fn schedd_host(setting: &Setting) -> Option<String> {
    match &setting.schedd {
        Whereabouts::Remote(host) => host.clone(),
        Whereabouts::Local => setting.host.clone(),
        Whereabouts::Unknown => None,
    }
}

fn without_a_shared_folder(fault: &Diagnosis, setting: &Setting) -> Option<Step> {
    if setting.schedd == Whereabouts::Local || !is_about_reach(fault) {
        return None;
    }
    let host = schedd_host(setting).unwrap_or_else(|| "the schedd's own host".into());
    let text = match setting.htmap {
        Some(_) => {
            format!("Until then, run HTMap on {host}, with HTMAP_DIR on a disk of that host: HTMap can't spool.")
        }
        None => format!(
            "Until then, submit on {host}, or with `condor_submit -spool`. The log then stays with the schedd, and \
             nothing can follow it, until `condor_transfer_data`."
        ),
    };
    Some(Step::manual(text))
}
