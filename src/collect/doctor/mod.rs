//! Gathers what the doctor's rules need, each part with a time limit.

mod evidence;
mod loggers;
mod options;
mod others;
pub(crate) mod sites;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use evidence::LastLog;
pub(crate) use options::CheckupOptions;
use options::briefly;

use crate::diagnose::doctor::{Checkup, ScheddPlace, Site, needs_another_place};
use crate::htmap::{self, Origin, Settings};
use crate::os::{self, TimedTask, command};
use crate::schedd::{Config, Policy, Whereabouts};
use crate::snapshot::doctor::{Facts, LogFolder, Logger, Setting};
use crate::source::Error;
use crate::storage::{Access, Filesystem, MountTable, Place, real_path};

const CONFIG_TIME_LIMIT: Duration = Duration::from_secs(8);

/// What the caller already knows to be missing from the folder.
#[derive(Debug, Default)]
pub(super) struct Losses {
    pub jobs: Vec<Logger>,
    pub of_a_map: bool,
}

/// Setting `stop` cuts the probe job short.
pub(crate) fn checkup(request: &CheckupOptions, stop: &AtomicBool) -> Result<Checkup, Error> {
    Ok(Checkup::from_facts(&gather(request, Losses::default(), stop)?))
}

pub(super) fn gather(request: &CheckupOptions, losses: Losses, stop: &AtomicBool) -> Result<Facts, Error> {
    let deadline = Instant::now() + CONFIG_TIME_LIMIT;
    let config = TimedTask::start(if request.may_run_commands { Config::of_this_host } else { Config::of_environment });
    let sites = TimedTask::start(sites::own_sites);
    let table = request.mountinfo.as_deref().map(MountTable::read).transpose()?;
    let mut htmap = match briefly(Settings::load) {
        // A broken settings file matters only where it would choose the path.
        Some(Err(error)) if request.path.is_none() && request.htmap_dir.is_none() => return Err(error),
        settings => settings.and_then(Result::ok).unwrap_or_default(),
    };
    if let Some(dir) = request.htmap_dir.as_ref().filter(|&dir| *dir != htmap.dir) {
        (htmap.dir, htmap.origin) = (dir.clone(), Origin::Program);
    }
    let (path, chosen_as) = match &request.path {
        Some(path) => (path.clone(), None),
        None => default_path(&htmap, request.htmap_dir.is_some()),
    };
    let place = match &table {
        Some(table) => Place::in_table(&path, table),
        None => Place::look(&path, request.access()),
    };
    let config = config.wait_until(deadline).unwrap_or_else(Config::of_environment);
    let sites = sites.wait_until(deadline).transpose()?.unwrap_or_default();

    let real = Some(place.real.clone()).filter(|_| place.exists);
    let last_log = real.and_then(|real| briefly(move || LastLog::find(&real))?);
    let mut setting = setting(request, &place, &config, &htmap, last_log.as_ref());
    apply_site(request, sites, &place, &config, &mut setting)?;
    let mut folder = LogFolder { lost: losses.jobs, has_unlogged_map: losses.of_a_map, ..LogFolder::of(place) };
    let is_this_schedds = |log: &LastLog| whereabouts(&log.schedd, &config).is_same_as(&setting.schedd);
    folder.written = last_log.filter(is_this_schedds).and_then(LastLog::if_just_written);
    if request.access() == Access::Write && folder.place.folder.is_some() {
        ask_the_schedd(&mut folder, &mut setting);
    }
    if request.may_run_commands {
        others::apply_requirements(&mut folder, &setting);
        folder.proof = request.probe_schedd.then(|| others::probe(&folder.place, &setting, stop));
    }

    let mut facts = Facts { chosen_as, folder, setting, ..Facts::default() };
    if needs_another_place(&facts.folder, &facts.setting) {
        add_other_places(request, table.as_ref(), &mut facts, stop);
    }
    Ok(facts)
}

/// The logs that jobs of the default schedd should have written in `folder`, and did not.
pub(super) fn lost_logs(folder: &Path) -> Vec<PathBuf> {
    let mut folder = LogFolder::of(Place::look(folder, Access::KernelOnly));
    let jobs = evidence::ask_for_jobs(&folder.place, None);
    evidence::check_logs_of(jobs, &mut folder);
    let mut logs: Vec<PathBuf> = folder.lost.into_iter().map(|job| job.log).collect();
    logs.sort_unstable();
    logs.dedup();
    logs
}

fn add_other_places(request: &CheckupOptions, table: Option<&MountTable>, facts: &mut Facts, stop: &AtomicBool) {
    facts.candidates = others::candidates(request, facts, table);
    let place = &facts.folder.place;
    if let Some(folder) = place.folder.clone().filter(|_| place.exists && place.own_folder.is_some()) {
        let existing = facts.candidates.iter().filter(|candidate| candidate.place.exists);
        let targets: Vec<PathBuf> = existing.map(|candidate| candidate.place.path.clone()).collect();
        facts.work = briefly(move || others::work_in(&folder, &targets)).flatten();
    }
    // A schedd whose own mount hangs would hang on the probe job too.
    if facts.folder.proof.is_some() && !place.unresponsive {
        others::prove_the_best(facts, stop);
    }
}

fn default_path(htmap: &Settings, is_in_use: bool) -> (PathBuf, Option<&'static str>) {
    let dir = htmap.dir.clone();
    let has_maps = || briefly(move || htmap::tags(&dir).is_ok_and(|tags| !tags.is_empty())) == Some(true);
    let why = match htmap.origin {
        Origin::File => "HTMAP_DIR, as set in ~/.htmaprc",
        Origin::Variable => "HTMAP_DIR, as set in the environment",
        Origin::Program => "HTMAP_DIR, as set in htmap.settings",
        Origin::Default if is_in_use || has_maps() => "HTMap's default HTMAP_DIR",
        Origin::Default => return (".".into(), Some("the current folder, since HTMap is not in use")),
    };
    (htmap.dir.clone(), Some(why))
}

fn is_htmaps(place: &Place, htmap: &Settings) -> bool {
    let real = place.real.clone();
    let is_in_a_dir = || briefly(move || real.ancestors().take(4).any(htmap::is_htmap_dir)) == Some(true);
    std::path::absolute(&htmap.dir).is_ok_and(|dir| place.path.starts_with(dir))
        || place.path.file_name().is_some_and(|name| name.to_string_lossy().to_ascii_lowercase().contains("htmap"))
        || (place.folder.is_some() && is_in_a_dir())
}

/// Cron, containers and notebooks may leave `USER` unset.
fn user(request: &CheckupOptions) -> Option<String> {
    let by_id = || {
        let is_ours = request.may_run_commands && request.mountinfo.is_none();
        let name = is_ours.then(|| command::run("id", ["-un"], CONFIG_TIME_LIMIT))?.ok()?;
        Some(name.trim().to_owned())
    };
    let by_home = || Some(os::home()?.file_name()?.to_str()?.to_owned());
    os::user().or_else(by_id).or_else(by_home)
}

fn whereabouts(schedd: &str, config: &Config) -> Whereabouts {
    Whereabouts::of(schedd, config.get("FULL_HOSTNAME"))
}

fn setting(
    request: &CheckupOptions,
    place: &Place,
    config: &Config,
    htmap: &Settings,
    log: Option<&LastLog>,
) -> Setting {
    let is_this_machine = request.mountinfo.is_none();
    let mut setting = Setting {
        user: user(request),
        host: is_this_machine.then(os::host_name),
        nfs_is_error: config.flag("LOG_ON_NFS_IS_ERROR") == Some(true),
        sends_credentials: config.sends_credentials().filter(|&sends| sends || is_this_machine),
        policy: Policy::of(config),
        htmap: is_htmaps(place, htmap).then_some(htmap.origin),
        ..Setting::default()
    };
    let scheduler = htmap.scheduler.as_deref().filter(|_| setting.htmap.is_some());
    let logged = log.map(|log| (&*log.schedd, format!("the submit events in {} name the schedd", log.path.display())));
    let named = match (&request.schedd_host, scheduler) {
        (Some(host), _) => Some((host.as_str(), "--schedd-host is".into())),
        _ if place.is_file() && logged.is_some() => logged,
        (_, Some(name)) => Some((name, "HTMap's scheduler setting is".into())),
        _ if config.get("SCHEDD_HOST").is_some() || config.has_local_schedd() => None,
        _ => logged,
    };
    (setting.schedd, setting.schedd_evidence) = match (&named, config.get("SCHEDD_HOST")) {
        (Some((name, source)), _) => (whereabouts(name, config), format!("{source} {name}")),
        (None, Some(host)) => (whereabouts(host, config), format!("SCHEDD_HOST is {host}")),
        _ if config.has_local_schedd() => (Whereabouts::Local, "this machine runs a schedd".into()),
        _ => (Whereabouts::Unknown, "no setting or log names the schedd, and none is known to run here".into()),
    };
    setting.schedd_name = named.map(|(name, _)| name.into()).filter(|_| setting.schedd != Whereabouts::Local);
    setting
}

fn apply_site(
    request: &CheckupOptions,
    sites: Vec<Site>,
    place: &Place,
    config: &Config,
    setting: &mut Setting,
) -> Result<(), Error> {
    let mut hosts: Vec<&str> = Vec::new();
    if let Some(host) = &setting.host {
        hosts.extend(config.get("FULL_HOSTNAME"));
        hosts.push(host);
    }
    let Some(site) = sites::choose_site(request.site.as_deref(), sites, &hosts, &setting.schedd)? else {
        return Ok(());
    };
    if let (Whereabouts::Unknown, Some(at)) = (&setting.schedd, site.schedd) {
        setting.schedd = if at == ScheddPlace::Local { Whereabouts::Local } else { Whereabouts::Remote(None) };
        setting.schedd_evidence = format!("the profile {} says where the schedd is", site.name);
    }
    let resolve = |folder: &Path| {
        let own = folder.to_owned();
        place.folder.as_ref().and_then(|_| briefly(move || real_path(&own))).unwrap_or_else(|| folder.into())
    };
    let (user, home) = (setting.user.as_deref().unwrap_or_default(), os::home().unwrap_or_default());
    setting.site = Some(site.for_user(user, &home, resolve));
    Ok(())
}

/// For its settings and, where it may fail to write in the folder, for the jobs that log there.
fn ask_the_schedd(folder: &mut LogFolder, setting: &mut Setting) {
    let name = setting.schedd_name.clone();
    let policy = TimedTask::start(move || Policy::ask(name.as_deref()));
    if setting.schedd != Whereabouts::Local || folder.place.filesystem() == Filesystem::Afs {
        let jobs = evidence::ask_for_jobs(&folder.place, setting.schedd_name.as_deref());
        evidence::check_logs_of(jobs, folder);
    }
    if let Some(policy) = policy.wait(CONFIG_TIME_LIMIT).flatten() {
        setting.policy = policy;
    }
}
