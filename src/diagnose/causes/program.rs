//! The program, its container, or a script around it could not do its part.

use super::{Cause, Rank, best};
use crate::diagnose::reason::Reason;
use crate::diagnose::{Rule, RuleId, Severity};

fn is_exec(reason: &Reason<'_>) -> bool {
    let is_said = reason.says("failed to execute|create process|execve| exec |execvp");
    is_said || (reason.has_code(&[6]) && !reason.is_about_containers())
}

pub(super) const EXECUTABLE_MISSING: Cause = Cause {
    rule: Rule {
        id: RuleId::ExecutableMissing,
        severity: Severity::Error,
        title: "the program is not where the job says",
        about: "With `transfer_executable = false`, or in a container, the path must exist on the execute host or in \
                the image. A conda environment in your home may not be mounted there.",
        advice: "Mend `executable`, or have HTCondor transfer it, and resubmit.",
    },
    test: |reason| {
        let is_said = reason.says("missing or not executable|executable unknown|executable file not found|executable not found|executable does not exist");
        let is_absent = (is_exec(reason) && reason.has_errno(&[2, 20])) || reason.says("command not found");
        best([(Rank::Sentence, is_said), (Rank::Operation, is_absent), (Rank::Vague, reason.has_code(&[6]))])
    },
    fix: |case| {
        case.name_the_path();
        let text = "Check the path. If it is here, the execute host or the image lacks it, or lacks the interpreter on its first line.";
        case.run_on(text, &["ls", "-lL"], case.reason.path.filter(|_| !case.reason.is_in_sandbox()));
        case.step("Mend `executable` in the submit file, or set `transfer_executable = true`.");
        case.resubmit();
    },
};

pub(super) const EXECUTABLE_FORMAT: Cause = Cause {
    rule: Rule {
        id: RuleId::ExecutableFormat,
        severity: Severity::Error,
        title: "the program is there, but can't be started",
        about: "A script needs a first line such as `#!/bin/bash`, that names an interpreter which the execute host has. \
                Windows line ends break that line. A binary must be built for the host's processor.",
        advice: "Add the `#!` line, or run `dos2unix` on the script, and release the job.",
    },
    test: |reason| {
        let is_said =
            reason.says("invalid interpreter|bad interpreter|exec format|crlf|dos line|windows line|not a valid win32");
        // The file was transferred, so it exists, and what is missing is its interpreter.
        let was_sent = reason.path.is_some_and(|path| path.contains("condor_exec."));
        (is_said || (is_exec(reason) && (reason.has_errno(&[8]) || (reason.has_errno(&[2]) && was_sent))))
            .then_some(Rank::Operation)
    },
    fix: |case| {
        case.name_the_path();
        let command = case.attributes(&["Cmd"]).map(|path| format!("head -c 100 \"$({path})\" | cat -A"));
        case.run(
            "Look at its first line. A script must start with a line such as `#!/bin/bash`, and have no ^M.",
            command,
        );
        case.step(
            "Add that line, or remove the ^M with `dos2unix`. If it is a binary, build it for the execute hosts.",
        );
        case.release();
    },
};

pub(super) const CONTAINER_IMAGE: Cause = Cause {
    rule: Rule {
        id: RuleId::ContainerImage,
        severity: Severity::Error,
        title: "the container image could not be found or pulled",
        about: "The name or tag is wrong, the image is private or for another processor, or the registry limits pulls.",
        advice: "Check the image's name and tag, and that it can be pulled with no login.",
    },
    test: |reason| {
        let is_about_the_image = reason.says("image|manifest| pull|repository|invalid reference|toomanyrequests| sif ");
        let is_pull = reason.says("find image|pull image|pull access|manifest unknown|manifest for");
        best([
            (Rank::Container, is_pull || (reason.is_about_containers() && is_about_the_image)),
            (Rank::Operation, reason.has_code(&[35]) && reason.text.is_empty()),
        ])
    },
    fix: |case| {
        if case.reason.says("rate limit|toomanyrequests|timeout|timed out") {
            case.step("The registry was slow or limits pulls. Wait a while.");
            return case.release();
        }
        case.step("Check the image's name and tag in the submit file. It must be public, and built for the execute hosts' processor.");
        case.resubmit();
    },
};

pub(super) const CONTAINER_RUNTIME: Cause = Cause {
    rule: Rule {
        id: RuleId::ContainerRuntime,
        severity: Severity::Error,
        title: "Docker or Apptainer failed on the execute host",
        about: "The fault is usually that one host's, and not the job's or the image's.",
        advice: "Release the job so that it tries another host. If it fails everywhere, tell the pool's admins.",
    },
    test: |reason| {
        (reason.is_about_containers() && !reason.says("periodic|expression") && !reason.has_code(&[3, 21, 26, 34]))
            .then_some(Rank::Container)
    },
    fix: |case| {
        case.step(
            "This is likely the host's fault. If it comes back on other hosts, send this text to the pool's admins.",
        );
        case.release();
    },
};

pub(super) const HOOK_FAILED: Cause = Cause {
    rule: Rule {
        id: RuleId::HookFailed,
        severity: Severity::Error,
        title: "a script that runs before or after the job failed",
        about: "It is the site's prepare-job hook, or the job's own `+PreCmd` or `+PostCmd`. It is not a DAG's PRE or POST script.",
        advice: "Mend the script if it is yours. For a site's hook, send the text to the admins. Then release the job.",
    },
    test: |reason| {
        let is_said = reason.says("prepare job| hook|pre script|post script|prescript|postscript|precmd|postcmd");
        (reason.has_code(&[19, 43, 44, 48]) || is_said).then_some(Rank::Operation)
    },
    fix: |case| {
        match case.reason.has_code(&[19, 48]) || case.reason.says("prepare job| hook") {
            true => {
                case.step("The hook is the site's. Do what its message asks, or send this text to the pool's admins.")
            }
            false => case.run(
                "Run the script by hand, and mend it. This prints its name.",
                case.attributes(&["PreCmd", "PostCmd"]),
            ),
        }
        case.release();
    },
};

pub(super) const CHECKPOINT_FAILED: Cause = Cause {
    rule: Rule {
        id: RuleId::CheckpointFailed,
        severity: Severity::Error,
        title: "the job's checkpoint failed",
        about: "The job did not exit with its `checkpoint_exit_code`, or its checkpoint files could not be sent back.",
        advice: "Read the job's stderr, and check `checkpoint_exit_code` and `transfer_checkpoint_files`.",
    },
    test: |reason| {
        let is_said = reason.says("exit as promised|upload checkpoint|failed to checkpoint|checkpoint signal");
        best([
            (Rank::Code, reason.has_code(&[36])),
            (Rank::Sentence, is_said && reason.errno.is_none()),
            (Rank::Fallback, reason.says("checkpoint")),
        ])
    },
    fix: |case| {
        case.read_stderr("The program may have failed while it saved its state.");
        case.step("See that it exits with `checkpoint_exit_code`, and that every file in `transfer_checkpoint_files` exists by then.");
        case.release();
    },
};
