//! The program, its container, its host, or a script around it could not do its part.

use crate::diagnose::finding::Severity;
use crate::diagnose::holds::case::Case;
use crate::diagnose::needs::HoldNeeds;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule};
use crate::diagnose::shell::Command;
use crate::diagnose::step::Precondition;
use crate::job::HoldCode;

pub(crate) const EXECUTABLE_MISSING: Rule = Rule {
    id: RuleId::ExecutableMissing,
    severity: Severity::Error,
    title: "the program is not where the job says",
    about: "With `transfer_executable = false`, or in a container, the path must exist on the execute host or \
            in the image. A conda environment in your home may not be mounted there.",
    advice: "Fix `executable`, or have HTCondor transfer it, and resubmit.",
    checks: &[Check::hold(executable_missing)],
};

fn executable_missing(case: &mut Case<'_>) {
    case.name_the_path();
    let text = "Check the path. If it is here, the execute host or the image lacks it, or lacks the interpreter on \
                its first line.";
    case.look_at(text, &["ls", "-lL"], case.path_here());
    case.manual(format!("Fix `executable` in {}, or set `transfer_executable = true`.", case.submit_file()));
    case.resubmit();
}

pub(crate) const EXECUTABLE_FORMAT: Rule = Rule {
    id: RuleId::ExecutableFormat,
    severity: Severity::Error,
    title: "the program is there, but can't be started",
    about: "A script needs a first line such as `#!/bin/bash`, that names an interpreter which the execute host has. \
            Windows line endings break that line. A binary must be built for the host's processor.",
    advice: "Add the `#!` line, or run `dos2unix` on the script, and release the job.",
    checks: &[Check::hold(executable_format)],
};

fn executable_format(case: &mut Case<'_>) {
    case.name_the_path();
    let known = case.settings().next().and_then(|settings| settings.executable.as_ref()?.to_str()).or(case.path_here());
    let head = Command::new(["head", "-c", "100"]);
    let head = match known.filter(|path| path.starts_with('/')) {
        Some(path) => head.arg(path),
        None => head.arg_from(case.attributes(&["Cmd"])),
    };
    case.look(
        "Look at its first line. A script must start with a line such as `#!/bin/bash`, and have no ^M.",
        head.pipe(Command::new(["cat", "-A"])),
    );
    case.manual("Add that line, or remove the ^M with `dos2unix`. If it is a binary, build it for the execute hosts.");
    case.release();
}

pub(crate) const CONTAINER_IMAGE: Rule = Rule {
    id: RuleId::ContainerImage,
    severity: Severity::Error,
    title: "the container image could not be found or pulled",
    about: "The name or tag is wrong, the image is private or for another processor, or the registry limits \
            pulls.",
    advice: "Check the image's name and tag, and that it can be pulled with no login.",
    checks: &[Check::hold(container_image)],
};

fn container_image(case: &mut Case<'_>) {
    case.manual(format!(
        "Check the image's name and tag in {}. It must be public, and built for the execute hosts' processor.",
        case.submit_file()
    ));
    case.resubmit();
}

/// Another host may work.
fn try_another_host(case: &mut Case<'_>) {
    case.release_after(Precondition::Waited);
    case.manual(format!("If it keeps happening, send this text to {}.", case.admins()));
}

pub(crate) const CONTAINER_RUNTIME: Rule = Rule {
    id: RuleId::ContainerRuntime,
    severity: Severity::Error,
    title: "Docker or Apptainer failed on the execute host",
    about: "The problem is usually on that one host, and not in the job or the image.",
    advice: "Release the job so that it tries another host. If it fails everywhere, tell the pool's admins.",
    checks: &[Check::hold(try_another_host)],
};

pub(crate) const HOST_FAILURE: Rule = Rule {
    id: RuleId::HostFailure,
    severity: Severity::Error,
    title: "the execute host failed",
    about: "The host could not start the job or keep it running. The job did not cause this. HTCondor usually tries \
            another host by itself.",
    advice: "If the job is held, release it. If this keeps happening, tell the pool's admins which hosts it \
            names.",
    checks: &[Check::hold(try_another_host)],
};

pub(crate) const HOOK_FAILED: Rule = Rule {
    id: RuleId::HookFailed,
    severity: Severity::Error,
    title: "a script that runs before or after the job failed",
    about: "It is the site's prepare-job hook, or the job's own `+PreCmd` or `+PostCmd`. It is not a DAG's PRE \
            or POST script.",
    advice: "Fix the script if it is yours. For a site's hook, send the text to the admins. Then release the \
            job.",
    checks: &[Check::hold(hook_failed)],
};

fn hook_failed(case: &mut Case<'_>) {
    let is_own = matches!(case.reason.code, Some(HoldCode::PRE_SCRIPT_FAILED | HoldCode::POST_SCRIPT_FAILED))
        || case.reason.text.ends_with(" script failed.");
    if is_own {
        case.look("Run the script by hand, and fix it. This prints its name.", case.attributes(&["PreCmd", "PostCmd"]));
    } else {
        case.manual(format!(
            "The hook belongs to the site. Do what its message asks, or send this text to {}.",
            case.admins()
        ));
    }
    case.release();
}

pub(crate) const CHECKPOINT_FAILED: Rule = Rule {
    id: RuleId::CheckpointFailed,
    severity: Severity::Error,
    title: "the job's checkpoint failed",
    about: "The job did not exit with its `checkpoint_exit_code`, or its checkpoint files could not be sent \
            back.",
    advice: "Read the job's stderr, and check `checkpoint_exit_code` and `transfer_checkpoint_files`.",
    checks: &[Check::Hold { needs: HoldNeeds::Stderr, advise: checkpoint_failed }],
};

fn checkpoint_failed(case: &mut Case<'_>) {
    case.read_stderr("The program may have failed while it saved its state. Read its stderr.");
    case.manual(
        "Check that the program writes each file in `transfer_checkpoint_files`, and then exits with \
         `checkpoint_exit_code`.",
    );
    case.release();
}

pub(crate) const CHECKPOINTED: Rule = Rule {
    id: RuleId::Checkpointed,
    severity: Severity::Note,
    title: "the job saved its state, and will continue",
    about: "The job made a checkpoint and left its slot. It continues from that checkpoint, and no work is lost.",
    advice: "You do not need to do anything.",
    checks: &[Check::hold(checkpointed)],
};

fn checkpointed(case: &mut Case<'_>) {
    if case.is_held() && case.reason.code != Some(HoldCode::SUCCESSFUL_CHECKPOINT) {
        case.manual("Its `periodic_release` should release it within minutes. If it has none, release it yourself.");
    }
}
