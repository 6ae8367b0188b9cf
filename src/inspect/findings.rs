//! Runs the rules on an inspection, and adds what the disks and the jobs' stderr say.

use super::Inspection;
use crate::diagnose::RuleId;
use crate::diagnose::doctor::{describe_place, shortages};
use crate::diagnose::{self, Finding, Scene, Standing, components, outcomes, stderr, worst_first};
use crate::htmap::Components;
use crate::job::{Job, State};

/// Which findings are wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Scope {
    /// Only those about the logs, and no look at the disks.
    States,
    Holds,
    #[default]
    All,
}

impl Inspection {
    /// What is wrong with the jobs, the logs and their storage, worst first.
    pub fn findings(&self) -> Vec<Finding> {
        self.with_sights(self.plain_findings().to_vec(), None)
    }

    /// The findings of some jobs, and of their log if they share one.
    pub(crate) fn findings_of(&self, jobs: &[&Job], source: Option<u32>, maps: &[Components<'_>]) -> Vec<Finding> {
        let focus = Some(source.unwrap_or(u32::MAX));
        self.with_sights(self.run_rules(self.scene(jobs, maps, focus)), focus)
    }

    pub(super) fn plain_findings(&self) -> &[Finding] {
        self.plain_findings.get_or_init(|| {
            let maps = self.maps();
            let all = self.scene(&[], &maps, None);
            // A component's earlier jobs are past mending.
            let counts =
                |job: &&Job| all.map_of(job.source).is_none_or(|map| !job.has_ended() || map.number_of(job).is_some());
            self.run_rules(Scene { jobs: &self.jobs().filter(counts).collect::<Vec<_>>(), ..all })
        })
    }

    fn run_rules(&self, scene: Scene<'_>) -> Vec<Finding> {
        // Most jobs simply succeed, and only the rule about hosts needs those.
        let all = scene.jobs;
        let is_notable = |job: &&Job| job.state != State::Succeeded || job.trouble().is_some() || job.post.is_some();
        let scene = Scene { jobs: &all.iter().copied().filter(is_notable).collect::<Vec<_>>(), ..scene };
        let mut findings = diagnose::log_findings(scene, &self.queue_news);
        match self.options.scope {
            Scope::States => return findings,
            Scope::Holds => findings.extend(diagnose::stopped_jobs(scene, &[Standing::Held])),
            Scope::All => {
                findings.extend(diagnose::stopped_jobs(scene, &[Standing::Held, Standing::Removed, Standing::Evicted]));
                findings.extend(outcomes::failures(scene).into_iter().chain(outcomes::long_idle(scene)));
                findings.extend(diagnose::bad_hosts(all));
                let maps = scene.maps.iter().filter(|map| scene.focus.is_none_or(|source| source == map.map.source));
                findings.extend(maps.flat_map(|map| components::errors(scene, map, &self.options.selection)));
            }
        }
        findings.extend(outcomes::repeated_holds(scene));
        findings.extend(outcomes::paused_factories(scene, &self.options.selection));
        findings
    }

    fn with_sights(&self, mut findings: Vec<Finding>, focus: Option<u32>) -> Vec<Finding> {
        let sights = &self.sights;
        let mut more = Vec::new();
        for finding in &mut findings {
            let testimony: Vec<_> =
                finding.witnesses.iter().filter_map(|job| Some((job.1, sights.stderr.get(job)?))).collect();
            more.extend(stderr::hear(finding, &testimony));
            let place = finding.suspect_path.as_ref().and_then(|path| sights.places.get(path));
            // With no folder of that name here, the path is another machine's.
            if let Some(place) = place.filter(|place| place.unresponsive || place.is_near()) {
                let exists = if place.exists { "exists" } else { "does not exist" };
                finding.evidence.push(match finding.rule {
                    _ if place.unresponsive => format!("here and now, {} does not answer", place.path.display()),
                    RuleId::InputMissing | RuleId::ExecutableMissing => {
                        format!("here and now, {} {exists}", place.path.display())
                    }
                    _ => format!("here and now, {}", describe_place(place)),
                });
            }
        }
        let logs = self.scene(&[], &[], focus).logs_in_focus();
        let mut folders: Vec<_> =
            logs.filter(|log| !sights.folders.is_empty() && !log.is_stdin()).map(|log| self.folder_of(log)).collect();
        folders.sort_unstable();
        folders.dedup();
        for folder in folders.iter().filter(|folder| sights.folders.contains(*folder)) {
            let of_folder = sights.verdicts.get(folder).cloned().or_else(|| sights.places.get(folder).map(shortages));
            // The cause of a missing or cut log goes before it.
            findings.splice(..0, of_folder.into_iter().flatten());
        }
        findings.append(&mut more);
        worst_first(&mut findings);
        findings
    }
}
