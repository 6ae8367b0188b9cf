//! One reading of everything that a question needs.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::dags::DagCollector;
use super::disk::{DiskRequests, with_lost_logs, with_room_for_logs};
use super::history::{sought_jobs, with_ads};
use super::job_files::FileRequests;
use super::logs::LogReader;
use super::managers::read_managers;
use super::maps::{map_logs, read_outputs};
use super::options::{AskQueue, Options};
use super::peek::PeekRequests;
use super::question::Question;
use super::site::with_site;
use super::skipped_logs::SkippedLogs;
use super::submit_paths::Resolved;
use super::users::{Start, logs_of, remark_on_users};
use crate::diagnose::running::is_running;
use crate::diagnose::{self, Needs, Scope};
use crate::htmap::Settings;
use crate::model::Model;
use crate::os;
use crate::schedd::Users;
use crate::snapshot::{Elsewhere, Snapshot};
use crate::source::{Error, Log, Problem};

pub(crate) fn read(paths: &[PathBuf], options: &Options) -> Model {
    let options = &options.clone().for_paths(paths);
    let Resolved { paths: logs, errors, mut remarks, ads, ad_files } = Resolved::of(paths, false);
    let mut model = match logs.is_empty() && !paths.is_empty() {
        true => Model::of(LogReader::new(options).empty_snapshot(), options.selection.clone()),
        false => read_or_look_further(&logs, options, &mut remarks),
    };
    model = with_site(with_ads(model, ads, ad_files));
    remarks.extend(remark_on_users(&model, options));
    if !errors.is_empty() || !remarks.is_empty() {
        model = model.updated(|snapshot| {
            snapshot.search_errors.extend(errors);
            snapshot.remarks.extend(remarks);
        });
    }
    if options.control.is_stopped() { model } else { with_peeks(add_files_and_disks(model, options), options) }
}

fn read_or_look_further(paths: &[PathBuf], options: &Options, remarks: &mut Vec<String>) -> Model {
    let model = read_logs_and_queue(paths, options);
    if options.control.is_stopped() {
        return model;
    }
    if let Some(ads) = paths.is_empty().then(|| sought_jobs(&model, options)).flatten() {
        let logs = logs_of(&ads);
        let model = match logs.is_empty() {
            true => Model::of(LogReader::new(options).empty_snapshot(), options.selection.clone()),
            false => read_logs_and_queue(&logs, options),
        };
        remarks.extend(
            options.users.is_none().then(|| "no log in this folder has that id, so the schedd was asked".into()),
        );
        return with_ads(model, ads, Vec::new());
    }
    // A log that should be in this folder says more about it than the user's jobs elsewhere do.
    if let Some(paths) = with_lost_logs(paths, model.snapshot(), options.ask) {
        return read_logs_and_queue(&paths, options);
    }
    let has_no_log = model.snapshot().search_errors.iter().any(|error| error.problem == Problem::NoLogs);
    if !has_no_log || !paths.is_empty() || options.users.is_some() {
        return model;
    }
    let named = Resolved::here();
    remarks.extend(named.remarks);
    if named.paths.is_empty() {
        work_elsewhere(options).unwrap_or(model)
    } else {
        read_logs_and_queue(&named.paths, options)
    }
}

/// The user's maps and their jobs in the queue, if there are any.
fn work_elsewhere(options: &Options) -> Option<Model> {
    let maps = map_logs(&[""; 0]).map(|maps| maps.logs).unwrap_or_default();
    let has_queue = options.ask != AskQueue::Never && os::is_on_path("condor_q");
    if maps.is_empty() && !has_queue {
        return None;
    }
    let model = read_logs_and_queue(&maps, &Options { users: has_queue.then_some(Users::Mine), ..options.clone() });
    model.workflows().next()?;
    let htmap_dir = Settings::load().ok().filter(|_| !maps.is_empty()).map(|settings| settings.dir);
    Some(model.updated(|snapshot| snapshot.elsewhere = Some(Elsewhere { htmap_dir, has_queue })))
}

/// Adds the output of the job that is being shown, if it runs.
fn with_peeks(model: Model, options: &Options) -> Model {
    let Some(shown) = options.timeline else { return model };
    let running = model.notable_jobs().filter(|job| shown.matches(job.id) && is_running(job, &model));
    let peeks = PeekRequests::of(&model, &Vec::from_iter(running.min_by_key(|job| job.id)), options.tails).run();
    model.with_peeks(peeks)
}

fn read_logs_and_queue(paths: &[PathBuf], options: &Options) -> Model {
    let start = Start::of(paths, options);
    let mut snapshot = read_logs(start.paths.as_deref(), &FxHashSet::default(), options);
    let skipped = FxHashSet::from_iter(SkippedLogs::default().find_new(&snapshot));
    // Standard input can be read only once.
    if !skipped.is_empty() && !snapshot.logs.iter().any(Log::is_stdin) {
        snapshot = read_logs(start.paths.as_deref(), &skipped, options);
    }
    if options.control.is_stopped() {
        // The logs may all have been read, but with the schedd unasked that is no whole answer.
        if snapshot.errors().iter().all(|error| error.problem != Problem::Stopped) {
            let path = paths.first().map_or(Path::new("."), PathBuf::as_path);
            snapshot.search_errors.push(Error::new(path, Problem::Stopped));
        }
        return Model::of(snapshot, options.selection.clone());
    }
    let mut model = with_room_for_logs(Model::of(snapshot, options.selection.clone()), options.ask);
    if let Some(question) = Question::of(&model, options) {
        let answer = question.with_queue(start.queue).ask();
        model = model.updated(|snapshot| snapshot.queue.update(answer));
    }
    with_workflow_files(model)
}

/// Reads the files that outcomes and causes rest on: the maps' outputs, the managers' records and the site's rules.
pub(crate) fn with_workflow_files(model: Model) -> Model {
    with_site(read_managers(read_outputs(model)))
}

fn read_logs(paths: Option<&[PathBuf]>, trusted: &FxHashSet<PathBuf>, options: &Options) -> Snapshot {
    let mut reader = LogReader::new(options);
    let mut snapshot = reader.empty_snapshot();
    if let Some(paths) = paths {
        let mut dags = DagCollector::new(paths);
        if let Some(logs) = dags.read_named(&mut snapshot.dags) {
            reader.read_all(&mut snapshot, &logs, trusted);
        }
        dags.read_found(&mut snapshot);
    }
    snapshot
}

/// Reads the files and looks at the disks that the rules need.
pub(crate) fn add_files_and_disks(mut model: Model, options: &Options) -> Model {
    let needs = diagnose::needs(&model, options.scope);
    let mut disk = (options.scope != Scope::States).then(|| DiskRequests::of(&model, &needs, options.ask));
    if let Some(disk) = disk.as_mut().filter(|_| options.plans_fixes) {
        disk.look_for(model.notable_jobs().flat_map(|job| diagnose::paths_of_hold(job, &model)));
    }
    model = with_files(model, &needs, options);
    // Where one job of the sample is suspect, others may be.
    if model.has_suspects() && model.snapshot().job_files.coverage.skipped > 0 && !options.verifies {
        model = with_files(model, &needs, options);
    }
    for next_question in [Question::for_batch_names, Question::for_commands] {
        let Some(question) = next_question(&model, options) else { continue };
        let answer = question.ask();
        let has_ads = !answer.jobs.is_empty();
        model = model.updated(|snapshot| snapshot.queue.add_details(answer));
        if has_ads {
            model = with_files(model, &needs, options);
        }
    }
    match disk {
        Some(disk) => model.with_disk(disk.run()),
        None => model,
    }
}

fn with_files(model: Model, needs: &Needs, options: &Options) -> Model {
    match FileRequests::of(&model, needs, options).map(FileRequests::run) {
        Some(files) => model.with_job_files(files),
        None => model,
    }
}
