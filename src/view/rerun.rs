//! What a rerun has and lacks, and what to type next.

use std::path::Path;

use super::page::{Line, Page, Tone};
use crate::diagnose::wording::{count, id_ranges};
use crate::results::Rerun;

const INDENT: usize = 10;

impl Page {
    pub fn rerun(&mut self, rerun: &Rerun, file: Option<&Path>) {
        if !rerun.jobs.is_empty() {
            let name = file.map_or("This submit file".into(), |file| format!("Wrote {}, which", file.display()));
            let jobs = count(rerun.jobs.len(), "job");
            self.say(Tone::Strong, format!("{name} runs {jobs} again: {}", id_ranges(&rerun.jobs, 8)));
        } else if rerun.left_out.is_empty() && rerun.steps.is_empty() {
            self.say(Tone::Strong, "No job has failed or been removed, so there is nothing to run again.");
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
