//! What `fix` will do, has done, and leaves alone.

use super::page::{Line, Page, Tone};
use crate::diagnose::wording::id_ranges;
use crate::fix::{Action, FixPlan};

const MOST_IDS: usize = 6;
const INDENT: usize = 9;

impl Page {
    pub fn fix_plan(&mut self, plan: &FixPlan) {
        self.findings(&plan.findings);
        self.gap();
        self.not_acted_on(plan);
        if plan.actions.is_empty() {
            return self.say(Tone::Strong, "There is nothing that `htlog fix` can do now.");
        }
        self.gap();
        self.say(Tone::Strong, "The plan:");
        for (number, action) in (1..).zip(&plan.actions) {
            let text = format!("{}: {}", action.text, id_ranges(&action.jobs, self.limit(MOST_IDS)));
            self.field(&format!("{number:>3}."), 5, text);
        }
    }

    pub fn not_acted_on(&mut self, plan: &FixPlan) {
        for (label, all) in [("for you", &plan.left_alone), ("later", &plan.waiting)] {
            for left in all {
                self.field(label, INDENT, format!("{}: {}", id_ranges(&left.jobs, self.limit(MOST_IDS)), left.reason));
            }
        }
    }

    /// How an action went, after `prefix`.
    pub fn action(&mut self, prefix: &str, action: &Action) {
        let (tone, word) = match &action.error {
            _ if action.done => (Tone::Good, "done"),
            Some(_) => (Tone::Bad, "failed"),
            None if action.skipped.len() < action.jobs.len() => (Tone::Warning, "in part"),
            None => (Tone::Warning, "skipped"),
        };
        let mut text = format!("{}: {}", action.text, id_ranges(&action.jobs, self.limit(MOST_IDS)));
        if !action.done {
            let why = action.error.as_deref().unwrap_or("they have changed since the plan was made");
            text += &format!(". Not done for {}: {why}", id_ranges(&action.skipped, self.limit(MOST_IDS)));
        }
        self.wrap(Line::of(Tone::Plain, prefix).and(tone, format!("{word:INDENT$}")), INDENT, Tone::Plain, &text);
    }
}
