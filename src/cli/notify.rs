//! `--notify`: tells the user of each trouble, and of the end, through a command of their own.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::output::complain;
use crate::diagnose::{Finding, RuleId, Severity};
use crate::os::{self, command};
use crate::results::Waited;
use crate::view::{Page, Tone};

const TIME_LIMIT: Duration = Duration::from_secs(60);
/// Chat services take little, and so does a pipe that nobody reads.
const MAX_BYTES: usize = 3500;
const MOST_HEADLINES: usize = 5;

#[derive(clap::Args)]
pub(super) struct Notify {
    /// Run this shell command when a person is needed, and at the end. It gets a short summary on its standard input
    #[arg(long = "notify", value_name = "COMMAND")]
    command: Option<String>,
}

impl Notify {
    pub fn is_wanted(&self) -> bool {
        self.command.is_some()
    }

    /// One notice for each finding that needs a person. The findings must be new.
    pub fn troubles(&self, findings: &[Finding]) {
        for finding in findings {
            self.trouble(finding);
        }
    }

    /// The same, less the troubles that an earlier process has told of, since `fix` can be killed and started again.
    pub fn untold_troubles(&self, findings: &[Finding]) {
        let Some(command) = &self.command else { return };
        let cache = os::variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(os::home()?.join(".cache")));
        let Some(folder) = cache.map(|cache| cache.join("htlog/notices-v1")) else { return self.troubles(findings) };
        for finding in findings {
            // Its first line of evidence names the file and the line.
            let trouble =
                (command, std::env::current_dir().ok(), finding.id, finding.jobs.first(), finding.evidence.first());
            let record =
                folder.join(format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(trouble)));
            // With no record, the user is at worst told twice.
            if os::in_time(&record, Path::exists) != Some(true) && self.trouble(finding) {
                os::in_time(&record, |record| {
                    record.parent().map(fs::create_dir_all).and(File::create(record).ok()).is_some()
                });
            }
        }
    }

    /// Says whether a notice was sent.
    fn trouble(&self, finding: &Finding) -> bool {
        // A log that is not there yet is no trouble.
        let needs_a_person = finding.severity != Severity::Note && finding.rule != RuleId::LogMissing;
        needs_a_person && self.send(|page| page.findings(std::slice::from_ref(finding)))
    }

    pub fn end(&self, waited: &Waited<'_>) {
        self.send(|page| {
            page.end_of_wait(waited);
            let causes =
                waited.status.findings.iter().filter(|it| it.severity != Severity::Note && it.caused_by.is_none());
            causes.take(MOST_HEADLINES).for_each(|finding| page.headline(finding));
        });
    }

    fn send(&self, draw: impl FnOnce(&mut Page)) -> bool {
        let Some(line) = &self.command else { return false };
        let mut page = Page::new(None, false);
        let folder = std::env::current_dir().unwrap_or_default();
        page.say(Tone::Plain, format!("htlog on {}, in {}", os::host_name(), folder.display()));
        draw(&mut page);
        // Some `mail` programs run a line that starts with `~`. Each line here starts with our own words, or a space.
        let text: String = page.lines.iter().map(|line| line.text() + "\n").collect();
        let text = &text[..text.floor_char_boundary(MAX_BYTES)];
        let outcome = command::run_with_input(Command::new("/bin/sh").args(["-c", line]), text, TIME_LIMIT);
        outcome.inspect_err(|failure| complain(format!("the --notify command failed: {failure}"))).is_ok()
    }
}
