//! One pass over a submit file or a DAG, and over each job that it would make.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::disk::Disk;
use super::files::{Files, Origin};
use super::lines;
use super::mistakes::{Mistake, Mistakes, shown, with_place};
use super::requests::{Requests, describe};
use crate::diagnose::shell::quote;
use crate::diagnose::site_holds::Caps;
use crate::diagnose::wording::{excerpt, number};
use crate::diagnose::{Finding, RuleId};
use crate::job::usage::Resource;
use crate::os;
use crate::schedd::Config;
use crate::source::{Error, Problem, is_log};
use crate::submit::{Files as _, Folder, Place, Proc, SubmitFile, Text, text_of};

/// Later jobs are counted, and not checked.
const MAX_JOBS: u64 = 1_000_000;

pub(crate) struct Review {
    /// `None` if that can't be known.
    pub jobs: Option<u64>,
    /// The first job's command.
    pub command: Option<String>,
    checked_jobs: u64,
    after_first_queue: Option<Place>,
    pub(super) files: Files,
    requests: Requests,
    pub(super) mistakes: Mistakes,
}

impl Review {
    /// With `is_elsewhere`, no absolute path is looked up.
    pub fn of(path: &Path, macros: &[(String, String)], caps: Caps, is_elsewhere: bool) -> Result<Self, Error> {
        let files = Files::new(Disk::new(is_elsewhere));
        let (requests, mistakes) = (Requests::new(caps), Mistakes::default());
        let mut review =
            Self { jobs: Some(0), command: None, checked_jobs: 0, after_first_queue: None, files, requests, mistakes };
        let (here, name) = (Path::new(""), text_of(path));
        let text = Folder::in_place(here).read(&name).map_err(|error| Error::new(path, error))?;
        let refusal = |why: &str| Err(Error::new(path, Problem::Other(format!("it is no submit file or DAG: {why}"))));
        if text.contains('\0')
            || text.starts_with("#!") && !text.to_ascii_lowercase().lines().any(|it| it.starts_with("queue"))
        {
            return refusal("it is a program, or data");
        }
        if !text.trim().is_empty() && is_log(path) {
            return refusal("it is a log, which `htlog status` reads");
        }
        if !review.has_readable_bytes(path, &text) {
            review.jobs = None;
        } else if is_a_dag(path, &text) {
            review.add_dag(path);
        } else {
            let file = SubmitFile::parse(&name, &text, &Folder::in_place(Path::new(".")), macros, &[]);
            if file.lines().next().is_none() {
                return refusal("it has no line such as `executable = run.sh`");
            }
            review.mistakes.read_comments(&text);
            lines::check(&file, None, &mut review.mistakes);
            review.add_jobs(&file, Origin { folder: here, depth: 0, node: 0, may_get_files: false });
        }
        Ok(review)
    }

    /// HTCondor takes CRLF. It refuses a byte order mark, and sees one line where lines end in a CR alone.
    pub(super) fn has_readable_bytes(&mut self, path: &Path, text: &str) -> bool {
        let mut head = Vec::new();
        let has_mark = os::open_without_waiting(path).and_then(|file| file.take(3).read_to_end(&mut head)).is_ok()
            && encoding_rs::Encoding::for_bom(&head).is_some();
        let has_old_line_ends = !text.trim_end().contains('\n') && text.trim_end().contains('\r');
        let cause = match (has_old_line_ends, has_mark) {
            (true, _) => "its lines end in a carriage return alone",
            (_, true) => "it starts with a byte order mark",
            _ => return true,
        };
        let summary = format!("HTCondor can't read {}: {cause}", path.display());
        let mistake = Mistake::new(RuleId::SubmitSyntax, &Place::of_file(&path.to_string_lossy()), summary);
        self.mistakes.add(mistake.fix("Save it as UTF-8 with Unix line ends, and without a byte order mark (BOM)."));
        !has_old_line_ends
    }

    pub(super) fn add_jobs(&mut self, file: &SubmitFile, origin: Origin<'_>) {
        self.jobs = self.jobs.zip(file.job_count()).map(|(before, more)| before.saturating_add(more));
        if self.after_first_queue.is_none() {
            self.after_first_queue = file.place_after_first_queue().cloned();
        }
        for job in file.planned_jobs() {
            if self.checked_jobs == MAX_JOBS {
                return self.mistakes.cannot_check(format!("the jobs after the first {}", number(MAX_JOBS)));
            }
            if self.checked_jobs == 0 {
                self.command = command_of(&job);
            }
            self.checked_jobs += 1;
            os::note_progress();
            self.requests.check(&job, &mut self.mistakes);
            self.files.check(&job, origin, &mut self.mistakes);
        }
    }

    /// Asks HTCondor whether it takes such a file, and whether its slots can run the jobs.
    pub fn ask_the_pool(&mut self) {
        if let Some(place) = self.after_first_queue.as_ref().filter(|_| Config::allows_only_one_queue()) {
            let summary = "condor_submit on this machine will refuse any line after the first `queue` statement";
            let text = "End the file with one `queue` statement. For jobs that differ, give it a list, as in \
                        `queue sample in a, b`.";
            self.mistakes.add(Mistake::new(RuleId::SubmitSyntax, place, summary).at(&place.text).fix(text));
        }
        self.requests.check_slots(&mut self.mistakes);
    }

    /// Such as `2 CPUs`, for each resource that the jobs ask for.
    pub fn requests(&self) -> Vec<String> {
        let (least, most) = self.requests.range.unwrap_or_default();
        let order = [Resource::Cpus, Resource::Gpus, Resource::Memory, Resource::Disk];
        order.into_iter().filter_map(|it| Some(describe(it, least[it as usize]?, most[it as usize]?))).collect()
    }

    pub fn unchecked(&self) -> Vec<String> {
        self.mistakes.unchecked.iter().map(|text| shown(text)).collect()
    }

    /// `doctor` gives the findings about a folder that gets a log.
    pub fn into_findings(self, doctor: impl Fn(PathBuf) -> Result<Vec<Finding>, Error>) -> Result<Vec<Finding>, Error> {
        let mut folders = Vec::from_iter(self.files.logs);
        folders.sort_by(|a, b| a.0.cmp(&b.0));
        let mut of_folders: Vec<Finding> = Vec::new();
        for (folder, place) in folders {
            for finding in doctor(Path::new(".").join(folder))? {
                if of_folders.iter().all(|earlier| earlier.id != finding.id) {
                    of_folders.push(with_place(finding, &place, None, None));
                }
            }
        }
        Ok(self.mistakes.into_findings(of_folders))
    }
}

fn is_a_dag(path: &Path, text: &str) -> bool {
    let defines_a_node = |line: &str| {
        let words: Vec<&str> = line.split_whitespace().take(3).collect();
        let is_keyword = |word: &str| ["JOB", "SUBDAG", "SPLICE"].iter().any(|it| it.eq_ignore_ascii_case(word));
        matches!(words[..], [keyword, name, _] if is_keyword(keyword) && !name.starts_with('='))
    };
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("dag")) || text.lines().take(1000).any(defines_a_node)
}

fn command_of(job: &Proc<'_>) -> Option<String> {
    let program = quote(&shown(&job.executable().and_then(Text::known)?))?;
    let arguments = job.arguments().map_or(vec!["...".into()], |arguments| arguments.words());
    let words = arguments.iter().map(|word| quote(word).map(|word| shown(&word)));
    Some(excerpt(&[Some(program)].into_iter().chain(words).collect::<Option<Vec<_>>>()?.join(" "), 200))
}
