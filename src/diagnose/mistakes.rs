//! The rules that only `htlog check` gives. Their checks are in `presubmit`.

use super::finding::Severity;
use super::registry::RuleId;
use super::rule::Rule;

pub(crate) const FAILURE_MASKED: Rule = Rule {
    id: RuleId::FailureMasked,
    severity: Severity::Warning,
    title: "the script's last command hides a failure of the program",
    about: "A script exits with the status of its last command. If that is `echo` or `rm`, a job whose program \
            failed counts as a success.",
    advice: "Add `set -e` at the top of the script, or save the program's status and exit with it.",
    checks: &[],
};

pub(crate) const OUTPUTS_COLLIDE: Rule = Rule {
    id: RuleId::OutputsCollide,
    severity: Severity::Error,
    title: "a job writes over another job's file, or over an input",
    about: "HTCondor replaces a file with no warning, so only the last job's file is kept.",
    advice: "Put `$(Process)` or the item in the file's name. For a result, use `transfer_output_remaps`.",
    checks: &[],
};

pub(crate) const NO_LOG: Rule = Rule {
    id: RuleId::NoLog,
    severity: Severity::Warning,
    title: "the jobs will have no log",
    about: "The log is the only lasting record of why a job was held or failed. HTCondor 23 writes none if the \
            log's folder does not exist.",
    advice: "Add the line `log = job.log`, and make its folder before you submit.",
    checks: &[],
};

pub(crate) const NO_JOBS: Rule = Rule {
    id: RuleId::NoJobs,
    severity: Severity::Warning,
    title: "a `queue` statement makes no job",
    about: "Its list is empty, its pattern matches no file, or the file has no `queue` statement.",
    advice: "Check the list or the pattern. Paths start in the folder where you run `condor_submit`.",
    checks: &[],
};

pub(crate) const UNDEFINED_MACRO: Rule = Rule {
    id: RuleId::UndefinedMacro,
    severity: Severity::Warning,
    title: "a macro is used, but not defined",
    about: "HTCondor puts nothing in the place of such a `$(name)`, and gives no warning.",
    advice: "Correct the name, or define it. If you give it on the command line, give it to `htlog check` too.",
    checks: &[],
};

pub(crate) const MISSPELT_COMMAND: Rule = Rule {
    id: RuleId::MisspeltCommand,
    severity: Severity::Warning,
    title: "a line is nearly a submit command",
    about: "HTCondor ignores a line that it does not know. But it takes any `request_NAME` for a resource that the \
            job needs, so the job never starts.",
    advice: "Correct the command's name.",
    checks: &[],
};

pub(crate) const COMMENT_IN_VALUE: Rule = Rule {
    id: RuleId::CommentInValue,
    severity: Severity::Warning,
    title: "a comment is part of a value",
    about: "In a submit file, `#` starts a comment only at the start of a line.",
    advice: "Move the comment to a line of its own.",
    checks: &[],
};

pub(crate) const REQUEST_IMPLAUSIBLE: Rule = Rule {
    id: RuleId::RequestImplausible,
    severity: Severity::Warning,
    title: "a request is likely in the wrong unit",
    about: "With no unit, `request_memory` is in MB and `request_disk` is in KB.",
    advice: "Write the unit, as in `request_memory = 4GB`.",
    checks: &[],
};

pub(crate) const SUBMIT_SYNTAX: Rule = Rule {
    id: RuleId::SubmitSyntax,
    severity: Severity::Error,
    title: "`condor_submit` will refuse a line",
    about: "The line is no command, or its value is not in a form that HTCondor reads.",
    advice: "Correct the line.",
    checks: &[],
};

pub(crate) const LINE_IGNORED: Rule = Rule {
    id: RuleId::LineIgnored,
    severity: Severity::Warning,
    title: "a command comes after the last `queue` statement",
    about: "A `queue` statement makes its jobs from the lines above it.",
    advice: "Move the line above the `queue` statement.",
    checks: &[],
};
