//! What a rerun has and lacks, and what to type next.

use super::page::{Line, Page, Tone};
use crate::diagnose::wording::{count, id_ranges};
use crate::results::Rerun;

const INDENT: usize = 10;
const MOST_FILES: usize = 5;

impl Page {
    pub fn rerun(&mut self, rerun: &Rerun, was_saved: bool) {
        for file in rerun.files.iter().take(MOST_FILES) {
            let name =
                if was_saved { format!("Wrote {}, which", file.path.display()) } else { "This submit file".into() };
            let jobs = count(file.jobs.len(), "job");
            self.say(Tone::Strong, format!("{name} runs {jobs} again: {}", id_ranges(&file.jobs, 8)));
        }
        if rerun.files.len() > MOST_FILES {
            self.say(Tone::Strong, format!("and {}", count(rerun.files.len() - MOST_FILES, "more file")));
        }
        if rerun.files.is_empty() && rerun.left_out.is_empty() && rerun.steps.is_empty() {
            let why = if rerun.notes.is_empty() { "No job has failed or been removed, so there" } else { "There" };
            self.say(Tone::Strong, format!("{why} is nothing to run again."));
        }
        for left_out in &rerun.left_out {
            self.field("left out", INDENT, format!("{}: {}", id_ranges(&left_out.jobs, 8), left_out.reason));
        }
        for note in &rerun.notes {
            self.field("note", INDENT, note);
        }
        for step in &rerun.steps {
            self.field("next", INDENT, &step.text);
            if let Some(command) = &step.command {
                self.push(Line::of(Tone::Plain, " ".repeat(INDENT + 2)).and(Tone::Command, command));
            }
        }
    }
}
