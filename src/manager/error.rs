//! Finds the user's own error in a stderr that a manager's wrapper also writes to.

use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::names::TaskName;
use super::pattern::Pattern;
use crate::event::JobId;
use crate::stderr::{ErrorLine, Stderr, read_stderr, read_stderr_with};

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StderrRules {
    /// Its path from the folder of the log.
    file: Option<String>,
    /// The user's output begins after the last match of this, and stops at the next match of `end`.
    start: Option<Pattern>,
    end: Option<Pattern>,
    /// Its group `path` names another file that has the user's output.
    log: Option<Pattern>,
    /// The errors that the wrapper reports itself. The first that matches is used.
    #[serde(default)]
    messages: Vec<Message>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Message {
    #[serde(rename = "match")]
    pattern: Pattern,
    error: String,
    /// It only says that the user's program failed, so whatever that program wrote is better.
    #[serde(default)]
    is_last_resort: bool,
}

impl StderrRules {
    pub(super) fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        let messages = self.messages.iter().map(|message| &message.pattern);
        [&self.start, &self.end, &self.log].into_iter().flatten().chain(messages)
    }

    /// `None` if a part of the name is not known.
    pub fn path(&self, log: &Path, id: JobId, name: &TaskName) -> Option<PathBuf> {
        let (cluster, proc) = (id.cluster.to_string(), id.proc.to_string());
        let fields = [
            ("{cluster}", Some(cluster.as_str())),
            ("{proc}", Some(proc.as_str())),
            ("{log}", log.file_stem()?.to_str()),
            ("{group}", name.group.as_deref()),
            ("{task}", name.task.as_deref()),
            ("{number}", name.number.as_deref()),
            ("{run}", name.run.as_deref()),
        ];
        let mut file = self.file.clone()?;
        for (field, value) in fields {
            if file.contains(field) {
                file = file.replace(field, value.filter(|value| !value.contains('/'))?);
            }
        }
        Some(log.parent()?.join(file))
    }

    /// A glob for the stderr of all jobs, from the folder of the log.
    pub fn glob(&self) -> Option<String> {
        let mut parts = self.file.as_ref()?.split('{');
        let start = parts.next()?.to_owned();
        Some(parts.fold(start, |glob, part| glob + "*" + part.split_once('}').map_or(part, |(_, rest)| rest)))
    }

    /// The other file that `text` names for the user's output.
    pub fn log_in<'t>(&self, text: &'t str) -> Option<&'t Path> {
        Some(Path::new(self.log.as_ref()?.captures(text)?.name("path")?.as_str()))
    }

    /// If the error is in another file, such as a rule's log, `path` becomes that. `folder` is where the manager runs.
    pub fn read_file(&self, path: &mut PathBuf, folder: &Path) -> io::Result<Stderr> {
        let mut other = None;
        let stderr = read_stderr_with(path, |text, is_whole| {
            let stderr;
            (stderr, other) = self.read(text, is_whole, |log| read_stderr(&folder.join(log)).ok());
            stderr
        });
        if let Some(other) = other {
            *path = folder.join(other);
        }
        stderr
    }

    /// What `text` says, or else the file that it names. `read_log` reads that file, and then its path comes too.
    pub fn read(
        &self,
        text: &str,
        is_whole: bool,
        read_log: impl FnOnce(&Path) -> Option<Stderr>,
    ) -> (Stderr, Option<PathBuf>) {
        let text = text.replace("\r\n", "\n");
        let start = self.start.as_ref().and_then(|start| start.regex().ok()?.find_iter(&text).last());
        let (before, last_try) = text.split_at(start.map_or(0, |found| found.end()));
        let end = self.end.as_ref().and_then(|end| end.regex().ok()?.find(last_try));
        let mut own = Stderr::of(&last_try[..end.map_or(last_try.len(), |found| found.start())], is_whole);
        let lines_before = before.matches('\n').count();
        if let Some(error) = &mut own.error {
            error.line += lines_before;
        }

        let message = self.messages.iter().find_map(|message| Some((message, message.find(last_try, lines_before)?)));
        let is_conclusive = message.as_ref().is_some_and(|(message, _)| !message.is_last_resort);
        if !is_conclusive && !own.error.as_ref().is_some_and(|error| error.is_recognised) {
            let path = self.log_in(last_try);
            if let Some(log) = path.and_then(read_log).filter(|log| log.error.is_some()) {
                return (log, path.map(PathBuf::from));
            }
        }
        if let Some((_, error)) = message.filter(|_| is_conclusive || own.error.is_none()) {
            own.end += &format!("{}\n", error.text);
            own.error = Some(error);
        }
        (own, None)
    }
}

impl Message {
    fn find(&self, text: &str, lines_before: usize) -> Option<ErrorLine> {
        let captures = self.pattern.captures(text)?;
        let mut words = String::new();
        captures.expand(&self.error, &mut words);
        let line = lines_before + text[..captures.get(0)?.start()].matches('\n').count() + 1;
        // That makes the text printable, and cuts it to a length.
        let shown = Stderr::of(&words, false).end;
        Some(ErrorLine { line, ..ErrorLine::of_message(shown.trim_end().into()) })
    }
}
