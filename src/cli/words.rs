//! What people type, put into the form that the parser takes.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};

use crate::job::JobPattern;

/// The commands that take a job's id in place of a path. For the others, `12.0` may be a log that is still to come.
const TAKE_IDS: [&str; 8] = ["status", "holds", "jobs", "usage", "report", "rerun", "events", "tail"];

pub(super) struct Typed {
    pub words: Vec<OsString>,
    /// What to say if the command fails, where it is only a guess that a word names a task.
    pub doubt: Option<String>,
}

/// Puts the command first. With none, a job's id or a task's name means `show`, and anything else `status`.
pub(super) fn with_a_command(words: Vec<OsString>, parser: &clap::Command) -> Result<Typed> {
    let mut doubt = None;
    let mut words = with_lists_joined(words);
    let is_command = |word: &str| word == "help" || parser.find_subcommand(word).is_some();
    let wants_help = words.get(1).is_some_and(|word| ["-h", "--help", "-V", "--version"].iter().any(|it| word == it));
    let first = first_plain_word(&words, parser).and_then(|at| Some((at, words[at].to_str()?)));
    let command = match first {
        Some((at, word)) if is_command(word) => {
            let takes_jobs = TAKE_IDS.contains(&word);
            words[1..=at].rotate_right(1);
            if takes_jobs {
                words = with_jobs_marked(words, parser);
            }
            return Ok(Typed { words, doubt });
        }
        _ if wants_help => return Ok(Typed { words, doubt }),
        Some((_, word)) if is_a_job(word) && !is_a_file(word) => "show",
        Some((at, word)) if is_a_list_of_ids(word) && !is_a_file(word) => {
            words.insert(at, "--job".into());
            "status"
        }
        Some((1, word)) if !word.contains(['/', '.']) && !is_a_file(word) => {
            let command = likeliest_command(word, parser);
            let hint =
                command.map_or("`htlog --help` lists the commands".into(), |it| format!("did you mean `htlog {it}`?"));
            // One slip of a finger is not worth a search of this folder.
            if command.is_some_and(|name| strsim::damerau_levenshtein(&word.to_lowercase(), name) <= 1) {
                bail!("{word}: no such command, file or folder; {hint}");
            }
            doubt = Some(format!("{word}: no such command, file or folder; {hint}"));
            "show"
        }
        _ => "status",
    };
    words.insert(words.len().min(1), command.into());
    Ok(Typed { words, doubt })
}

/// Puts `--job` before each word such as `12.0-3` that stands where a path would, and names no file.
fn with_jobs_marked(words: Vec<OsString>, parser: &clap::Command) -> Vec<OsString> {
    let mut marked: Vec<OsString> = Vec::new();
    for word in words {
        let is_a_value = marked.last().is_some_and(|last| takes_a_value(&last.to_string_lossy(), parser));
        let is_a_path = marked.iter().any(|earlier| earlier == "--");
        if !is_a_value && !is_a_path && word.to_str().is_some_and(names_jobs) {
            marked.push("--job".into());
        }
        marked.push(word);
    }
    marked
}

fn names_jobs(word: &str) -> bool {
    word.contains('.') && is_a_list_of_ids(word) && !is_a_file(word)
}

fn is_a_file(word: &str) -> bool {
    Path::new(word).symlink_metadata().is_ok()
}

fn is_a_job(word: &str) -> bool {
    matches!(word.parse(), Ok(JobPattern::Job(_)))
}

fn is_a_list_of_ids(word: &str) -> bool {
    word.split(',').all(|id| id.parse::<JobPattern>().is_ok())
}

/// A shell splits a pasted `1.0-3, 1.7` at the space.
fn with_lists_joined(words: Vec<OsString>) -> Vec<OsString> {
    let mut joined: Vec<OsString> = Vec::new();
    for word in words {
        let is_open = |last: &OsString| last.to_str().and_then(|it| it.strip_suffix(',')).is_some_and(is_a_list_of_ids);
        let goes_on = word.to_str().is_some_and(|word| is_a_list_of_ids(word.trim_end_matches(',')));
        match joined.last_mut() {
            Some(last) if goes_on && is_open(last) => last.push(word),
            _ => joined.push(word),
        }
    }
    joined
}

fn likeliest_command<'p>(word: &str, parser: &'p clap::Command) -> Option<&'p str> {
    let likeness = |name: &&str| (strsim::jaro(&word.to_lowercase(), name) * 100.0) as u32;
    parser.get_subcommands().map(clap::Command::get_name).max_by_key(likeness).filter(|name| likeness(name) >= 72)
}

/// The place of the first word that is neither an option nor an option's value.
fn first_plain_word(words: &[OsString], parser: &clap::Command) -> Option<usize> {
    let is_option = |at: usize| words[at].as_encoded_bytes().starts_with(b"-");
    let is_a_value = |at: usize| at > 1 && takes_a_value(&words[at - 1].to_string_lossy(), parser);
    (1..words.len()).find(|&at| !is_option(at) && !is_a_value(at))
}

/// Whether `word` is an option, of any command, whose value is the next word.
fn takes_a_value(word: &str, parser: &clap::Command) -> bool {
    let is_named = |option: &clap::Arg| {
        let mut long = option.get_long_and_visible_aliases().into_iter().flatten();
        long.any(|name| word.strip_prefix("--") == Some(name))
            || option.get_short().is_some_and(|letter| word == format!("-{letter}"))
    };
    let mut options = parser.get_subcommands().flat_map(clap::Command::get_arguments);
    options.any(|option| option.get_action().takes_values() && is_named(option))
}
