//! Stragglers that use no CPU: stop each once, so that it starts again.

use super::action::ActionKind;
use super::plan::Planner;
use crate::diagnose::Diagnosis;
use crate::diagnose::step::Step;
use crate::diagnose::wording::count;
use crate::job::Mark;
use crate::schedd::{Test, Verb};

impl Planner<'_> {
    pub fn restart_stuck(&mut self, diagnosis: &Diagnosis) {
        for step in &diagnosis.steps {
            let Step::Vacate { jobs, is_hung: true, .. } = step else { continue };
            let mut chosen = Vec::new();
            for job in self.jobs_of(diagnosis) {
                if !self.options.restarts_stuck {
                    self.leave(job, "--restart-stuck lets htlog start them again");
                    continue;
                }
                let Some((ad, seen)) = self.seen(job) else { continue };
                if ad.marks.get(Mark::VacatedAt).is_some_and(|run| run < seen.since) {
                    self.leave(job, "they were started again once, and are stuck again");
                    continue;
                }
                chosen.push(seen);
                self.handle(job);
            }
            if chosen.is_empty() {
                continue;
            }
            let mark = Verb::Edit { attributes: Vec::new(), mark: Mark::VacatedAt };
            let changes = vec![
                self.change(&jobs.schedd, mark, &chosen, Vec::new()),
                self.change(&jobs.schedd, Verb::Vacate, &chosen, vec![Test::Marked(Mark::VacatedAt, true)]),
            ];
            let text = format!(
                "Restart {} from the beginning, because of a long run time with no CPU use",
                count(chosen.len(), "job")
            );
            self.add(ActionKind::Vacate, &chosen, text, changes);
        }
    }
}
