//! HTCondor's own sentences, in their wordings from release 8 to 25.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, tag_no_case, take_till1, take_until};
use nom::character::complete::digit1;
use nom::combinator::{opt, rest, value};
use nom::sequence::{delimited, preceded, terminated};

use super::errno;
use super::frames::{Parsed, read_clause, up_to};
use super::statement::{Author, FileFailure, Frame, Operation, Policy, Statement};
use crate::diagnose::registry::RuleId;

/// Sentences that have one cause, by their first words.
const SETTLED: &[(&str, RuleId)] = &[
    ("Job has gone over cgroup memory limit", RuleId::MemoryExceeded),
    ("Job has gone over memory limit", RuleId::MemoryExceeded),
    ("Docker job has gone over memory limit", RuleId::MemoryExceeded),
    ("Job has encountered an out-of-memory event", RuleId::MemoryExceeded),
    ("Job was OOM killed", RuleId::MemoryExceeded),
    ("memory usage exceeded request_memory", RuleId::MemoryExceeded),
    ("Job has exceeded allocated disk", RuleId::DiskExceeded),
    ("Job has exceeded request_disk", RuleId::DiskExceeded),
    ("disk usage exceeded allocated disk", RuleId::DiskExceeded),
    ("disk usage exceeded request_disk", RuleId::DiskExceeded),
    ("The job exceeded allowed job duration", RuleId::RuntimeExceeded),
    ("The job exceeded allowed execute duration", RuleId::RuntimeExceeded),
    ("runtime exceeded maximum", RuleId::RuntimeExceeded),
    ("max total upload bytes exceeded", RuleId::TransferTooLarge),
    ("max total download bytes exceeded", RuleId::TransferTooLarge),
    ("TransferInputSizeMB (", RuleId::TransferTooLarge),
    ("Underlying thin pool is out of space", RuleId::NoSpace),
    ("Executable unknown - not specified", RuleId::ExecutableMissing),
    ("Spooled executable is not executable", RuleId::PermissionDenied),
    ("StreamHandler: output file ", RuleId::IoError),
    ("Cannot expand $$", RuleId::SubmitError),
    ("Invalid cron schedule", RuleId::SubmitError),
    ("Attempt to write to illegal sandbox path", RuleId::SubmitError),
    ("remaps resulted in a cycle", RuleId::SubmitError),
    ("Remap of output file resulted in a URL", RuleId::SubmitError),
    ("Transfer of symlinks to directories is not supported", RuleId::SymlinkToFolder),
    ("Remote condor version is too old to transfer directories", RuleId::HostFailure),
    ("No condor_shadow installed", RuleId::SubmitError),
    ("No condor_starter installed", RuleId::SubmitError),
    ("Unable to switch to user", RuleId::Account),
    ("Bad or missing credential for user", RuleId::Account),
    ("Cannot install primary group", RuleId::Account),
    ("Could not install primary unix group", RuleId::Account),
    ("Download acknowledgment missing attribute", RuleId::TransferNetwork),
    ("GoAhead message missing attribute", RuleId::TransferNetwork),
    ("Failed to receive GoAhead", RuleId::TransferNetwork),
    ("Failed to send GoAhead", RuleId::TransferNetwork),
    ("FileTransfer: Unable to connect to server", RuleId::TransferNetwork),
    ("FileTransfer: Unable to start transfer", RuleId::TransferNetwork),
    ("Spooling is taking too long", RuleId::TransferNetwork),
    ("Staging of job files failed", RuleId::TransferNetwork),
    ("Spooling input data files", RuleId::Spooling),
    ("submitted on hold at user's request", RuleId::SubmittedOnHold),
    ("Pre script failed", RuleId::HookFailed),
    ("Post script failed", RuleId::HookFailed),
    ("PREPARE_JOB", RuleId::HookFailed),
    ("HOOK_PREPARE_JOB", RuleId::HookFailed),
    ("SHADOW_PREPARE_JOB", RuleId::HookFailed),
    ("failed to execute HOOK_PREPARE_JOB", RuleId::HookFailed),
    ("failed to execute PREPARE_JOB", RuleId::HookFailed),
    ("Shadow prepare hook", RuleId::HookFailed),
    ("Submit-side job hook execution", RuleId::HookFailed),
    ("Job hook execution failed", RuleId::HookFailed),
    ("Starter failed to upload checkpoint", RuleId::CheckpointFailed),
    ("Job did not exit as promised", RuleId::CheckpointFailed),
    ("Rescheduling self-checkpoint job", RuleId::Checkpointed),
    ("Worker node is out of memory", RuleId::HostFailure),
    ("Starter failed to initialize", RuleId::HostFailure),
    ("Failed to create scratch dir", RuleId::HostFailure),
    ("Failed to create LV for scratch dir", RuleId::HostFailure),
    ("Can't create encrypted scratch dir", RuleId::HostFailure),
    ("Create_Process failed to register the job with the ProcD", RuleId::HostFailure),
    ("Job missed deferred execution time", RuleId::PolicyOther),
    ("Node Error: DAG node", RuleId::DagAborted),
    ("DAG Limit: ", RuleId::DagAborted),
    ("DAG Abort: ", RuleId::DagAborted),
    ("DAG Removed: ", RuleId::DagAborted),
    ("Removed by DAGMan", RuleId::DagAborted),
    ("removed because <OtherJobRemoveRequirements = DAGManJobId", RuleId::DagAborted),
    ("Startup Error: DAGMan failed to parse", RuleId::DagInvalid),
];

const PLUGIN_OPENINGS: &[&str] = &[
    "FILETRANSFER:",
    "File transfer plugin ",
    "Pelican Client Error",
    "DoUpload: Failure when signing URL",
    "DoDownload: Failure when signing URL",
    "URL transfers are disabled",
];

const CONTAINER_OPENINGS: &[&str] = &[
    "Error running docker job",
    "Singularity test failed",
    "Error response from daemon",
    "Unable to find image",
    "Cannot pull image",
    "Cannot start container",
    "Unable to Launch Container",
    "Cannot inspect exited container",
    "DockerProc::",
];

/// A sentence is looked for only this far into a text, so that time stays linear in a text of any size.
const MAX_SEARCHED_BYTES: usize = 4096;

/// Takes a reason apart. Tools put their own words before HTCondor's, so a sentence may start at any clause.
pub(super) fn parse(text: &str) -> (Frame<'_>, Statement<'_>) {
    let mut frame = Frame::default();
    let (mut words, mut clause) = (text, text);
    while !clause.is_empty() && text.len() - clause.len() < MAX_SEARCHED_BYTES {
        if let Some(after) = read_clause(clause, &mut frame) {
            clause = after.trim_start_matches([' ', ':', ';', '|', '-', '\n']);
            words = clause;
            if frame.is_by_plugin {
                return (frame, Statement::Plugin(clause));
            }
        } else if let Some(statement) = statement(clause) {
            return (frame, statement);
        } else {
            clause = next_clause(clause);
        }
    }
    let statement = match request(text) {
        Some(request) => request,
        None if words.contains("URL file = ") => Statement::Plugin(words),
        None => Statement::Words(words),
    };
    (frame, statement)
}

/// Whether one of HTCondor's sentences starts right here.
pub(crate) fn opens_a_sentence(text: &str) -> bool {
    let is_capital = text.starts_with(|c: char| c.is_ascii_uppercase());
    let is_whole = |statement| is_capital || matches!(statement, Statement::Settled(..));
    (is_capital && read_clause(text, &mut Frame::default()).is_some())
        || statement(text).is_some_and(is_whole)
        || text.starts_with("via condor_")
}

/// Skips to the next word that has a capital or follows punctuation.
fn next_clause(text: &str) -> &str {
    let bytes = text.as_bytes();
    for at in 1..bytes.len() {
        let starts_here = match bytes[at - 1] {
            b'|' | b'"' | b'\n' => true,
            b' ' | b'\t' => bytes[at].is_ascii_uppercase() || (at > 1 && b":;.-".contains(&bytes[at - 2])),
            b':' => bytes[at].is_ascii_uppercase(),
            _ => false,
        };
        if starts_here {
            return &text[at..];
        }
    }
    ""
}

fn statement(text: &str) -> Option<Statement<'_>> {
    let first = *text.as_bytes().first()?;
    let opens = |opening: &str| opening.as_bytes().first() == Some(&first) && text.starts_with(opening);
    if let Some(&(_, cause)) = SETTLED.iter().find(|(opening, _)| opens(opening)) {
        return Some(Statement::Settled(cause, None));
    }
    if PLUGIN_OPENINGS.iter().copied().any(opens) {
        return Some(Statement::Plugin(text));
    }
    if CONTAINER_OPENINGS.iter().copied().any(opens) {
        return Some(Statement::Container(text));
    }
    let file = alt((read_or_write, open_standard_file, stream, execute)).map(|failure| settled_after(text, failure));
    let policy = alt((policy, startd_policy)).map(Statement::Policy);
    alt((file, policy, about_a_path)).parse(text).ok().map(|(_, statement)| statement)
}

/// HTCondor may add a sentence after a failure's errno. That sentence has the cause, and the errno is only near it.
fn settled_after<'t>(text: &'t str, failure: FileFailure<'t>) -> Statement<'t> {
    let after_errno = text.split_once(": (errno ").and_then(|(_, rest)| rest.split([';', '|']).next());
    let sentence = after_errno.and_then(|rest| rest.split_once("- ").or(rest.split_once(": ")));
    match sentence.and_then(|(_, sentence)| SETTLED.iter().find(|(opening, _)| sentence.starts_with(opening))) {
        Some(&(_, cause)) => Statement::Settled(cause, failure.path),
        None => Statement::File(failure),
    }
}

/// `via condor_hold (by user alice)`. The user may give other words, and the schedd adds the name.
fn request(text: &str) -> Option<Statement<'_>> {
    if let Some((_, name)) = text.rsplit_once("(by user ") {
        return Some(Statement::Request { user: name.split(')').next().filter(|name| !name.is_empty()) });
    }
    let is_stock = ["via condor_hold", "via condor_rm", "Python-initiated action"];
    is_stock.iter().any(|words| text.starts_with(words)).then_some(Statement::Request { user: None })
}

/// What follows a path: `: (errno 2) No such file or directory`, in either order, or the words alone.
fn failure<'t>(operation: Operation, path: Option<&'t str>, after: &'t str) -> Parsed<'t, FileFailure<'t>> {
    let after = after.trim_start_matches([':', ' ']);
    let own = after.split([';', '|']).next().unwrap_or(after);
    let errno = errno::stated(own).or_else(|| errno::from_words(own));
    Ok(("", FileFailure { operation, path, errno }))
}

/// The same words are common in prose, where no path follows them.
fn path(text: &str) -> Parsed<'_, &str> {
    let (after, path) = alt((take_until(": (errno "), up_to(&[": ", "; ", "|"]))).parse(text)?;
    let first_word = path.split(' ').next().unwrap_or(path);
    let is_path = first_word.contains(['/', '\\']) || after.starts_with(": (errno ");
    if is_path { Ok((after, path)) } else { Err(nom::Err::Error(())) }
}

fn read_or_write(text: &str) -> Parsed<'_, FileFailure<'_>> {
    let read = alt((tag("reading from file "), tag("error reading from ")));
    let write = alt((tag("writing to file "), tag("failed to write to file "), tag("failed to create directory ")));
    let operation = alt((value(Operation::Read, read), value(Operation::Write, write)));
    let (after, (operation, path)) = (operation, path).parse(text)?;
    failure(operation, Some(path), after)
}

fn standard_file(text: &str) -> Parsed<'_, Operation> {
    let input = alt((tag("standard input"), tag("stdin")));
    let output = alt((tag("standard output"), tag("standard error"), tag("stdout"), tag("stderr")));
    alt((value(Operation::OpenStdin, input), value(Operation::OpenStdout, output))).parse(text)
}

fn open_standard_file(text: &str) -> Parsed<'_, FileFailure<'_>> {
    let current = (delimited(tag("'"), take_until("' as "), tag("' as ")), standard_file);
    let old = (standard_file, delimited(tag(" file '"), take_until("':"), tag("'")));
    let wordings = alt((
        current.map(|(path, operation)| (operation, Some(path))),
        old.map(|(operation, path)| (operation, Some(path))),
        terminated(standard_file, tag(" for docker job")).map(|operation| (operation, None)),
    ));
    let (after, (operation, path)) = preceded(tag("Failed to open "), wordings).parse(text)?;
    failure(operation, path, after)
}

/// A failure of `stream_output` or its like.
fn stream(text: &str) -> Parsed<'_, FileFailure<'_>> {
    let establish =
        (delimited(tag_no_case("unable to establish "), standard_file, tag(" stream")), opt(preceded(tag(": "), path)));
    let written =
        preceded((tag(": write of "), digit1, tag(" bytes to ")), terminated(take_until(" failed:"), tag(" failed")));
    let other = preceded(alt((tag(": couldn't fsync "), tag(": unable to read from "))), path);
    let handler =
        (preceded((tag("StreamHandler:"), opt(tag(":")), tag(" ")), standard_file), opt(alt((written, other))));
    let (after, (operation, path)) = alt((establish, handler)).parse(text)?;
    failure(operation, path, after)
}

/// `Failed to execute 'PATH' with arguments ...: (errno=2: '...')`. The arguments may be any text.
fn execute(text: &str) -> Parsed<'_, FileFailure<'_>> {
    let (after, path) = preceded(tag("Failed to execute '"), up_to(&["' with arguments", "': "])).parse(text)?;
    let operation = if after.contains(": invalid interpreter (") { Operation::Interpret } else { Operation::Execute };
    let errno = match after.contains("(errno=") {
        true => errno::stated(after),
        false => after.rsplit_once(": ").and_then(|(_, words)| errno::from_words(words)),
    };
    Ok(("", FileFailure { operation, path: Some(path.trim_end_matches('\'')), errno }))
}

/// `The job attribute PeriodicHold expression '...' evaluated to TRUE`.
fn policy(text: &str) -> Parsed<'_, Policy<'_>> {
    let author =
        alt((value(Author::SubmitFile, tag("The job attribute ")), value(Author::Site, tag("The system macro "))));
    let name = terminated(take_till1(|c| c == ' '), tag(" expression '"));
    let expression = alt((terminated(take_until("' evaluated to "), tag("' evaluated to ")), rest));
    let (result, (author, name, expression)) = (author, name, expression).parse(text)?;
    Ok(("", Policy { author, name, expression, is_undefined: result.starts_with("UNDEFINED") }))
}

fn startd_policy(text: &str) -> Parsed<'_, Policy<'_>> {
    let (after, _) = (tag("The startd put this job on hold."), take_until("true: "), tag("true: ")).parse(text)?;
    let expression = after.strip_prefix("WANT_HOLD = ").unwrap_or(after);
    let expression = expression.strip_suffix(')').unwrap_or(expression);
    Ok(("", Policy { author: Author::Site, name: "WANT_HOLD", expression, is_undefined: false }))
}

/// Sentences that have one cause, and name a path.
fn about_a_path(text: &str) -> Parsed<'_, Statement<'_>> {
    let log = preceded(
        tag("Failed to initialize user log"),
        opt(preceded(alt((tag(" to "), tag(": "))), up_to(&[" or ", "\n", "\""]))),
    );
    let folder = preceded(
        alt((tag("Cannot access initial working directory "), tag("No such directory: "))),
        opt(up_to(&[": ", "\n", "\""])),
    );
    let program = delimited(tag("File '"), take_until("' is missing or not executable"), rest);
    let input = delimited(tag("Failed to expand '"), take_until("' in transfer input file list"), rest);
    let refused = preceded(tag("Permission denied to write file "), up_to(&["!"]));
    alt((
        log.map(|path| Statement::Settled(RuleId::UserLogInit, path)),
        folder.map(|path| Statement::Settled(RuleId::IwdInaccessible, path)),
        program.map(|path| Statement::Settled(RuleId::ExecutableMissing, Some(path))),
        input.map(|path| Statement::Settled(RuleId::InputMissing, Some(path))),
        refused.map(|path| Statement::Settled(RuleId::PermissionDenied, Some(path))),
    ))
    .parse(text)
}
