//! The files that each job reads and writes.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::disk::{Disk, Entry};
use super::mistakes::{Mistake, Mistakes};
use super::program;
use crate::diagnose::RuleId::{self, ExecutableMissing, InputMissing, OutputDirMissing, OutputsCollide};
use crate::diagnose::shell::{Command, path_argument};
use crate::os::without_dots;
use crate::submit::{NEXT_CLUSTER, Place, Proc, Text, is_known};

const MAX_PROGRAMS: usize = 200;

/// Where a job is submitted, and what comes before it.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    /// Where `condor_submit` runs.
    pub folder: &'a Path,
    /// The most nodes that come before it in a DAG. Of two jobs at one depth, neither waits for the other.
    pub depth: usize,
    /// Its place among the DAG's nodes, each of which is a cluster.
    pub node: usize,
    /// Whether a parent or a script may yet make its files.
    pub may_get_files: bool,
}

pub(super) struct Files {
    pub disk: Disk,
    programs: FxHashSet<PathBuf>,
    /// Each file that a job writes, by depth, and by node too if its name has the cluster.
    written: FxHashSet<(usize, Option<usize>, PathBuf)>,
    /// The first few folders that get logs, each with its line.
    pub logs: FxHashMap<PathBuf, Place>,
}

/// One job, while its files are checked.
struct Job<'a, 'f> {
    proc: &'a Proc<'f>,
    origin: Origin<'a>,
    /// The files that it must not write over, each with what it is.
    kept: Vec<(PathBuf, &'static str)>,
}

impl Job<'_, '_> {
    /// `None` for a URL or a device, and for a name that is filled in later.
    fn path(&self, text: Text) -> Option<PathBuf> {
        let path = text.into_path();
        let name = path.to_string_lossy();
        let is_a_file = is_known(&path) && !name.contains("://") && !name.contains("$$(") && !name.starts_with("/dev/");
        is_a_file.then(|| without_dots(&self.origin.folder.join(&path)))
    }

    fn is(&self, command: &str, values: &[&str]) -> bool {
        let value = self.proc.value(command).and_then(Text::known);
        value.is_some_and(|value| values.iter().any(|it| it.eq_ignore_ascii_case(&value)))
    }

    /// Whether the command is true, as it is by default. One that can't be known is not.
    fn is_on(&self, command: &str) -> bool {
        self.proc.value(command).is_none() || self.is(command, &["true", "yes", "t", "1"])
    }

    fn is_in_a_container(&self) -> bool {
        ["container_image", "docker_image", "MY.SingularityImage"].iter().any(|it| self.proc.value(it).is_some())
    }
}

fn name(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// A name with the cluster in it can't be made ahead.
fn with_mkdir(mistake: Mistake, folder: &str) -> Mistake {
    match folder.contains(&NEXT_CLUSTER.to_string()) {
        true => mistake.fix("Put `$(Cluster)` in the file's name, and not in the folder's."),
        false => mistake.run("Make the folder.", Command::new(["mkdir", "-p"]).arg(path_argument(Path::new(folder)))),
    }
}

impl Files {
    pub fn new(disk: Disk) -> Self {
        Self { disk, programs: FxHashSet::default(), written: FxHashSet::default(), logs: FxHashMap::default() }
    }

    pub fn check(&mut self, proc: &Proc<'_>, origin: Origin<'_>, mistakes: &mut Mistakes) {
        let submit_file = without_dots(Path::new(&*proc.queue_place().file));
        let mut job = Job { proc, origin, kept: vec![(submit_file, "the submit file")] };
        self.check_program(&mut job, mistakes);
        if let Some(folder) = proc.initial_dir().and_then(|it| job.path(it)).filter(|it| self.disk.is_missing(it)) {
            if !origin.may_get_files {
                mistakes.add_file(RuleId::IwdInaccessible, proc.place_of("initialdir"), name(&folder), |it, folder| {
                    let it =
                        it.saying(format!("the folder {folder} does not exist, so condor_submit will refuse the job"));
                    if folder.starts_with('~') { it.fix("Write `$ENV(HOME)` for `~`.") } else { with_mkdir(it, folder) }
                });
            }
            return;
        }
        self.check_inputs(&mut job, mistakes);
        self.check_log(&mut job, mistakes);
        self.check_outputs(&job, mistakes);
    }

    fn check_program(&mut self, job: &mut Job<'_, '_>, mistakes: &mut Mistakes) {
        let has_none = job.proc.value("shell").is_some() || job.is("universe", &["vm", "grid"]);
        let Some(path) = job.proc.executable().filter(|_| !has_none).and_then(|it| job.path(it)) else { return };
        job.kept.push((path.clone(), "the program"));
        // Such a path is on the execute host, or in the image.
        let is_local = job.is_on("transfer_executable") && !(job.is_in_a_container() && path.is_absolute());
        let place = job.proc.place_of("executable");
        match self.disk.entry(&path) {
            _ if !is_local => {}
            Entry::Missing if !job.origin.may_get_files => {
                mistakes.add_file(ExecutableMissing, place, name(&path), |it, program| {
                    let beside = Path::new(&*place.file).parent().into_iter();
                    let home = beside.chain(["..", "../.."].map(Path::new)).find(|home| home.join(&path).is_file());
                    it.saying(format!("the program {program} does not exist")).fix(match home {
                        Some(home) => format!("Run condor_submit and `htlog check` in the folder {}.", home.display()),
                        None => "Correct the path. It starts in the folder where you run condor_submit, and HTCondor \
                                 does not search PATH."
                            .into(),
                    })
                });
            }
            Entry::Folder => mistakes.add_file(RuleId::ExecutableFormat, place, name(&path), |it, program| {
                it.saying(format!("{program} is a folder, and no program")).fix("Name the program's file.")
            }),
            Entry::File if self.programs.len() < MAX_PROGRAMS && self.programs.insert(path.clone()) => {
                let requirements = job.proc.value("requirements").and_then(Text::known).unwrap_or_default();
                if !requirements.to_ascii_lowercase().contains("windows") {
                    program::check(&path, place, job.is_in_a_container(), mistakes);
                }
            }
            _ => {}
        }
    }

    fn check_inputs(&mut self, job: &mut Job<'_, '_>, mistakes: &mut Mistakes) {
        let proc = job.proc;
        let listed = proc.value("transfer_input_files").unwrap_or_default();
        let mut inputs: Vec<(&str, Text)> = listed.entries().map(|it| ("transfer_input_files", it)).collect();
        if !inputs.is_empty() && job.is("should_transfer_files", &["no", "false"]) {
            let summary = "condor_submit will refuse input files with `should_transfer_files = NO`";
            let mistake = Mistake::new(RuleId::SubmitSyntax, proc.place_of("should_transfer_files"), summary);
            mistakes.add(
                mistake.set_to("should_transfer_files = YES".into()).fix("Turn the transfer on, or delete the list."),
            );
        }
        inputs.extend(proc.stdin().filter(|_| job.is_on("transfer_input")).map(|it| ("input", it)));
        let is_sent =
            |image: &Text| image.clone().known().is_some_and(|it| it.ends_with(".sif") && !it.starts_with('/'));
        let image = proc.value("container_image").filter(|it| is_sent(it) && job.is_on("transfer_container"));
        inputs.extend(image.map(|it| ("container_image", it)));
        for (command, text) in inputs {
            let Some(written) = text.clone().known().filter(|it| !it.contains("://")) else { continue };
            let Some(path) = job.path(proc.in_initial_dir(text)) else { continue };
            if !job.origin.may_get_files && self.disk.is_missing(&path) {
                mistakes.add_file(InputMissing, proc.place_of(command), name(&path), |it, file| {
                    missing_input(it.saying(format!("the input {file} does not exist")), &written)
                });
            }
            job.kept.push((path, "an input"));
        }
    }

    fn check_log(&mut self, job: &mut Job<'_, '_>, mistakes: &mut Mistakes) {
        const MAX_FOLDERS: usize = 3;
        let Some(log) = job.proc.log().map(|log| job.origin.folder.join(log.into_path())) else { return };
        let Some(folder) = log.parent().filter(|it| is_known(it) && !it.starts_with("/dev")) else { return };
        let (folder, place) = (without_dots(folder), job.proc.place_of("log"));
        if !job.origin.may_get_files && self.disk.is_missing(&folder) {
            mistakes.add_file(RuleId::NoLog, place, name(&folder), |it, folder| {
                let summary = format!("the log's folder {folder} does not exist, and older releases then write no log");
                with_mkdir(it.saying(summary), folder)
            });
        }
        if self.logs.len() < MAX_FOLDERS {
            self.logs.entry(folder).or_insert_with(|| place.clone());
        }
        job.kept.push((without_dots(&log), "the log"));
    }

    fn check_outputs(&mut self, job: &Job<'_, '_>, mistakes: &mut Mistakes) {
        let proc = job.proc;
        if proc.value("output_destination").or_else(|| proc.value("output_directory")).is_some() {
            return;
        }
        let [stdout, stderr] = [proc.stdout(), proc.stderr()].map(|text| job.path(text?));
        let stderr = stderr.filter(|it| Some(it) != stdout.as_ref());
        for (command, path) in [("output", stdout), ("error", stderr)] {
            let Some(path) = path else { continue };
            let place = proc.place_of(command);
            self.check_folder_of_stream(job, command, &path, mistakes);
            if let Some((_, what)) = job.kept.iter().find(|(kept, _)| *kept == path) {
                mistakes.add_file(OutputsCollide, place, name(&path), |it, file| {
                    it.saying(format!("this writes over {file}, which is {what}")).fix("Give it a name of its own.")
                });
            } else if self.is_written_twice(job, &path) {
                mistakes.add_file(OutputsCollide, place, name(&path), |it, file| {
                    let it = it.saying(format!("several jobs write {file}, so only the last one's text is kept"));
                    let end = place.text.rfind('.').filter(|&at| !place.text[at..].contains(['/', ')', '=']));
                    let (start, end) = place.text.split_at(end.unwrap_or(place.text.len()));
                    let it = it.set_to(format!("{start}.$(Cluster).$(Process){end}"));
                    it.fix("Put the job's number in the name.").error_if(false)
                });
            }
        }
        let command = if proc.value("transfer_output_remaps").is_some() {
            "transfer_output_remaps"
        } else {
            "transfer_output_files"
        };
        let outputs: FxHashSet<PathBuf> = proc.outputs().into_iter().filter_map(|it| job.path(it.path)).collect();
        // The jobs' folders are merged, and a name with no extension may be one.
        for path in outputs.iter().filter(|path| path.extension().is_some()) {
            if self.is_written_twice(job, path) && self.disk.entry(path) != Entry::Folder {
                mistakes.add_file(OutputsCollide, proc.place_of(command), name(path), |it, file| {
                    it.saying(format!("several jobs send back {file}, so only the last one's result is kept")).fix(
                        "Give each job's file its own name, with a line such as \
                         `transfer_output_remaps = \"out.csv = out.$(Cluster).$(Process).csv\"`.",
                    )
                });
            }
        }
    }

    /// A transfer makes the folders that it needs. A job that writes its stream in place does not.
    fn check_folder_of_stream(&mut self, job: &Job<'_, '_>, command: &str, path: &Path, mistakes: &mut Mistakes) {
        let Some(folder) = path.parent().filter(|it| !job.origin.may_get_files && self.disk.is_missing(it)) else {
            return;
        };
        let is_in_place = job.is(&format!("stream_{command}"), &["true"])
            || job.is("should_transfer_files", &["no", "false"])
            || job.is("universe", &["local", "scheduler"]);
        if is_in_place || !job.is("should_transfer_files", &["yes", "true"]) {
            let effect =
                if is_in_place { "the job will be held" } else { "a host that shares this disk will hold the job" };
            mistakes.add_file(OutputDirMissing, job.proc.place_of(command), name(folder), |it, folder| {
                let it = it.saying(format!("the folder {folder} does not exist, so {effect}"));
                with_mkdir(it, folder).error_if(is_in_place)
            });
        }
    }

    fn is_written_twice(&mut self, job: &Job<'_, '_>, path: &Path) -> bool {
        let has_cluster = job.origin.node > 0 && name(path).contains(&NEXT_CLUSTER.to_string());
        !self.written.insert((job.origin.depth, has_cluster.then_some(job.origin.node), path.into()))
    }
}

fn missing_input(mistake: Mistake, written: &str) -> Mistake {
    let words: Vec<&str> = written.split_whitespace().collect();
    if words.len() > 1 && !written.contains('#') {
        mistake.replacing(written, &words.join(", ")).fix("If these are several files, put a comma between them.")
    } else if written.contains('*') {
        mistake.at(written).fix("HTCondor does not expand `*` here. Name each file, or their folder.")
    } else if let Some(rest) = written.strip_prefix("~/") {
        mistake.replacing(written, &format!("$ENV(HOME)/{rest}")).fix("HTCondor does not expand `~`.")
    } else {
        mistake.at(written).fix("Make the file, or correct its name. The job would be held.")
    }
}
