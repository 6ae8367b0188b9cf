//! A file or a folder is not there.

use std::collections::BTreeSet;
use std::path::Path;

use crate::diagnose::classify::{Operation, Side};
use crate::diagnose::finding::Severity;
use crate::diagnose::holds::case::Case;
use crate::diagnose::holds::case::MAX_PATHS;
use crate::diagnose::needs::HoldNeeds;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule};
use crate::diagnose::stderr::first_few;
use crate::diagnose::step::Precondition;
use crate::diagnose::suspects::suspect_parent;
use crate::diagnose::wording::{count, excerpt, list};
use crate::stderr::ErrorKind;

const LONGEST_ERROR: usize = 200;

pub(crate) const INPUT_MISSING: Rule = Rule {
    id: RuleId::InputMissing,
    severity: Severity::Error,
    title: "an input file does not exist",
    about: "A file in `transfer_input_files`, the executable or the job's stdin was not there when the schedd \
            came to send it. Relative names start at the job's `initialdir`.",
    advice: "Put the file there and release the job. If its name is wrong, fix the submit file and resubmit.",
    checks: &[Check::Hold { needs: HoldNeeds::Inputs(inputs), advise: input_missing }],
};

fn named_inputs<'a>(case: &Case<'a>) -> Vec<&'a str> {
    case.group.paths.items.iter().copied().filter(|path| path.starts_with('/')).take(MAX_PATHS).collect()
}

/// HTCondor names only the first file that it lacks, so the jobs' other inputs come after those that it named.
fn inputs<'a>(case: &Case<'a>) -> Vec<&'a str> {
    let mut paths = named_inputs(case);
    let all = case.settings().flat_map(|settings| &settings.inputs).filter_map(|path| path.to_str());
    let others: BTreeSet<&str> = all.take(MAX_PATHS).filter(|path| !paths.contains(path)).collect();
    paths.extend(others);
    paths
}

fn input_missing(case: &mut Case<'_>) {
    case.name_the_path();
    if let Some(parent) = first_few(&case.group.jobs).iter().find_map(|job| suspect_parent(job, case.target.model)) {
        case.evidence.push(parent);
        case.manual("The parent node likely failed to make the file. Fix its error first, and run its program again.");
    }
    let mut missing = named_inputs(case);
    let are_all_here = missing.iter().all(|path| case.exists_here(path) == Some(true));
    let others = inputs(case).into_iter().skip(missing.len());
    let also_missing: Vec<&str> = others.filter(|path| case.exists_here(path) == Some(false)).collect();
    if !also_missing.is_empty() {
        case.evidence.push(format!("also missing here: {}", list(&also_missing, 5)));
        missing.extend(&also_missing);
    }
    if are_all_here && !missing.is_empty() && also_missing.is_empty() {
        case.manual("It exists here now. If it was there before the hold, the schedd's host does not have that disk.");
    } else {
        let files =
            if missing.len() > 1 { "each file where its job expects" } else { "the file where the job expects" };
        case.look_at(format!("Put {files} it. This checks that it is there."), &["ls", "-ldL"], missing);
    }
    let failures = case.reason.frame.failures;
    if failures > 1 && also_missing.is_empty() {
        let text = format!("{} failed, and only the first is named. This lists them all.", count(failures, "file"));
        case.look(text, case.attributes(&["TransferInput"]));
    }
    case.release_after(Precondition::InputsExist);
    case.manual(format!(
        "If the name is wrong, fix it in {}, remove what is queued, and submit again.",
        case.submit_file()
    ));
}

pub(crate) const OUTPUT_MISSING: Rule = Rule {
    id: RuleId::OutputMissing,
    severity: Severity::Error,
    title: "the job ended without making an output file",
    about: "A file in `transfer_output_files` was not in the job's scratch folder when it ended. Most often the \
            program crashed before it wrote the file. Otherwise it wrote it under another name or in another \
            folder.",
    advice: "Read the job's stderr. Fix the program or the file's name, and run the job again.",
    checks: &[Check::Hold { needs: HoldNeeds::Errors, advise: output_missing }],
};

fn output_missing(case: &mut Case<'_>) {
    case.name_the_path();
    match case.group.error {
        Some(error) => {
            case.summary = format!("{}, after: {}", case.summary, excerpt(&error.text, LONGEST_ERROR));
            case.manual(match error.kind {
                ErrorKind::Killed => "The program was likely killed for its memory use. Raise `request_memory`.",
                _ => "The program stopped at that error before it wrote the file. Fix the error.",
            });
        }
        None if case.group.jobs.is_empty() => {
            case.read_stderr("The program likely crashed before it wrote the file. Fix what its stderr shows.");
        }
        None => case.manual("Find out why the program did not write the file, and fix that."),
    }
    case.release();
    case.manual("If it writes the file under another name, fix `transfer_output_files` and submit again instead.");
}

pub(crate) const OUTPUT_DIR_MISSING: Rule = Rule {
    id: RuleId::OutputDirMissing,
    severity: Severity::Error,
    title: "the folder for an output file does not exist",
    about: "The folder of `output`, `error` or a `transfer_output_remaps` entry is absent, and HTCondor did not \
            make it. It may also be on a filesystem that the writing host has not mounted.",
    advice: "Make the folder and release the job.",
    checks: &[Check::Hold { needs: HoldNeeds::Existence(output_folders), advise: output_dir_missing }],
};

fn output_folders<'a>(case: &Case<'a>) -> Vec<&'a str> {
    let paths = case.group.paths.items.iter().filter(|path| path.starts_with('/'));
    let folders: BTreeSet<&str> = paths.filter_map(|&path| Path::new(path).parent()?.to_str()).collect();
    folders.into_iter().collect()
}

fn output_dir_missing(case: &mut Case<'_>) {
    case.name_the_path();
    let folders = output_folders(case);
    let (writer, way_out) = match case.reason.operation() {
        Some(Operation::OpenStdout) => ("the execute host", "set `should_transfer_files = YES`"),
        _ => ("the schedd's host", "send the output to a folder that it has"),
    };
    if case.reason.operation() == Some(Operation::Write) && folders.iter().any(|it| it.starts_with("/eos/")) {
        case.manual(
            "The schedd's host writes this file, and likely does not mount /eos, so a new folder won't help. Send \
             the output by URL, with `output_destination = root://SERVER//eos/...`, or to a folder outside /eos.",
        );
        return case.resubmit();
    }
    if !folders.is_empty() && folders.iter().all(|folder| case.exists_here(folder) == Some(true)) {
        case.manual(format!(
            "The folder exists here now. If it was there before the hold, {writer} has not mounted it: {way_out}, \
             and submit again. If you made it since, go on."
        ));
    } else if folders.len() > MAX_PATHS {
        let text = format!("Make the folder of each output. There are {}, and this makes the first.", folders.len());
        case.run_on(text, &["mkdir", "-p"], folders);
    } else {
        case.run_on("Make the folder of each output.", &["mkdir", "-p"], folders);
    }
    case.release();
}

pub(crate) const SYMLINK_TO_FOLDER: Rule = Rule {
    id: RuleId::SymlinkToFolder,
    severity: Severity::Error,
    title: "HTCondor does not transfer a symlink to a folder",
    about: "The link is among the job's inputs or outputs, or inside a folder that is. Some tools make such a link \
            by themselves, as Weights & Biases does with `wandb/latest-run`.",
    advice: "Delete the link before the transfer, or pack its folder with `tar`. Then release the job.",
    checks: &[Check::hold(symlink_to_folder)],
};

fn symlink_to_folder(case: &mut Case<'_>) {
    case.name_the_path();
    if case.reason.side() == Side::Execute {
        case.manual(
            "The job makes that link. Put this line near the top of the job's shell script, to delete such links when \
             it ends: `trap 'find \"$_CONDOR_SCRATCH_DIR\" -type l -xtype d -delete' EXIT`",
        );
    } else {
        let text =
            "Replace the link with a copy of its folder, or delete it if the job does not need it. This shows it.";
        case.look_at(text, &["ls", "-ld"], named_inputs(case));
    }
    case.release();
}
