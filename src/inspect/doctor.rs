//! Gathers what the doctor's rules need, each part with a time limit.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use crate::diagnose::Finding;
use crate::diagnose::doctor::{ScheddPlace, Setting, Site, candidates, judge, relocate, wants_moving};
use crate::diagnose::wording::list;
use crate::event::Body;
use crate::htmap::{self, Origin, Settings};
use crate::job::host_of;
use crate::os::{self, TimedTask};
use crate::schedd::{Config, Policy, Proof, Whereabouts, prove};
use crate::source::{Error, Input, Problem, scan};
use crate::storage::{Access, MountTable, Place, real_path};

/// With a second more for other places, a hung mount is reported within ten.
const TIME_LIMIT: Duration = Duration::from_secs(8);
const BRIEF: Duration = Duration::from_secs(1);
/// How many of a folder's files are read to learn the schedd from their submit events.
const MAX_LOGS_READ: usize = 20;

#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub path: Option<PathBuf>,
    pub site: Option<String>,
    pub schedd_host: Option<String>,
    pub mountinfo: Option<PathBuf>,
    /// Whether to write test files, and to ask the schedd for its settings.
    pub is_thorough: bool,
    pub probe_schedd: bool,
    /// If not, no program is started: not `condor_config_val`, `tokens`, `fs` or `quota`.
    pub may_run_commands: bool,
}

impl Request {
    fn access(&self) -> Access {
        match (self.may_run_commands, self.is_thorough) {
            (false, _) => Access::KernelOnly,
            (true, false) => Access::Read,
            (true, true) => Access::Write,
        }
    }
}

pub(crate) struct Checkup {
    /// Why this path, if none was given.
    pub chosen_as: Option<&'static str>,
    pub place: Place,
    pub setting: Setting,
    pub findings: Vec<Finding>,
    pub relocate_to: Option<PathBuf>,
}

/// Does `work`, unless the disk hangs.
fn briefly<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    TimedTask::start(work).wait(BRIEF)
}

impl Checkup {
    /// Setting `stop` cuts the probe job short.
    pub fn of(request: &Request, stop: &AtomicBool) -> Result<Self, Error> {
        let deadline = Instant::now() + TIME_LIMIT;
        let table = request.mountinfo.as_deref().map(MountTable::read).transpose()?;
        let config =
            TimedTask::start(if request.may_run_commands { Config::of_this_host } else { Config::of_environment });
        let settings = match briefly(Settings::load) {
            // A broken settings file matters only where it would choose the path.
            Some(Err(error)) if request.path.is_none() => return Err(error),
            settings => settings.and_then(Result::ok).unwrap_or_default(),
        };
        let (path, chosen_as) = request.path.clone().map_or_else(|| default_path(&settings), |path| (path, None));
        let sites = briefly(own_sites).transpose()?.unwrap_or_default();
        let place = match &table {
            Some(table) => Place::in_table(&path, table),
            None => {
                let (ours, access) = (path.clone(), request.access());
                TimedTask::start(move || Place::look(&ours, access))
                    .wait_until(deadline)
                    .unwrap_or_else(|| Place::unresponsive(&path))
            }
        };
        let config = config.wait_until(deadline).unwrap_or_else(Config::of_environment);
        let is_live = table.is_none() && !place.unresponsive;
        let mut setting =
            Setting { nfs_is_error: config.flag("LOG_ON_NFS_IS_ERROR") == Some(true), ..Setting::default() };
        setting.htmap = is_htmaps(&place, &settings, is_live).then_some(settings.origin);
        let schedd =
            find_schedd(request, &place, settings.scheduler.filter(|_| setting.htmap.is_some()), &config, &mut setting);
        setting.site = choose_site(request, sites, &config, &setting.schedd, is_live)?;
        if let (Whereabouts::Unknown, Some(Site { schedd: Some(at), name, .. })) = (&setting.schedd, &setting.site) {
            setting.schedd = if *at == ScheddPlace::Local { Whereabouts::Local } else { Whereabouts::Remote(None) };
            setting.schedd_evidence = format!("the profile {name} says where the schedd is");
        }
        let log = if place.is_file() { place.path.clone() } else { place.path.join("job.log") };
        let asked =
            (request.access() == Access::Write && is_live).then(|| Policy::ask(schedd.as_deref(), &log)).flatten();
        let log = request.may_run_commands.then_some(log.as_path());
        setting.policy = asked.unwrap_or_else(|| Policy { version: None, ..Policy::of(&config, log) });
        setting.proof = request.probe_schedd.then(|| match &place.folder {
            // A job names its log through the links that the user gives, so the probe does too.
            Some(_) if place.exists && !place.is_file() => prove(&place.path, schedd.as_deref(), stop),
            Some(folder) => prove(folder, schedd.as_deref(), stop),
            None => Proof::Untested("the folder does not answer".into()),
        });
        let mut findings = judge(&place, &setting);
        let others = if findings.iter().any(wants_moving) {
            other_places(request, &place, &setting, table.as_ref())
        } else {
            Vec::new()
        };
        let relocate_to = relocate(&mut findings, &others, &setting).map(|place| place.path.clone());
        Ok(Self { chosen_as, place, setting, findings, relocate_to })
    }
}

fn default_path(settings: &Settings) -> (PathBuf, Option<&'static str>) {
    let dir = settings.dir.clone();
    let why = match settings.origin {
        Origin::File => "HTMAP_DIR, as set in ~/.htmaprc",
        Origin::Variable => "HTMAP_DIR, as set in the environment",
        Origin::Default if briefly(move || htmap::tags(&dir).is_ok_and(|tags| !tags.is_empty())) == Some(true) => {
            "HTMap's default HTMAP_DIR"
        }
        Origin::Default => return (".".into(), Some("the current folder, since HTMap is not in use")),
    };
    (settings.dir.clone(), Some(why))
}

fn is_htmaps(place: &Place, settings: &Settings, is_live: bool) -> bool {
    let dir = std::path::absolute(&settings.dir).ok();
    dir.is_some_and(|dir| place.path.starts_with(dir))
        || place.path.file_name().is_some_and(|name| name.to_string_lossy().to_ascii_lowercase().contains("htmap"))
        || (is_live && place.real.ancestors().take(4).any(htmap::is_htmap_dir))
}

/// Sets where the schedd is. Gives its name, if commands would not reach it by default.
fn find_schedd(
    request: &Request,
    place: &Place,
    scheduler: Option<String>,
    config: &Config,
    setting: &mut Setting,
) -> Option<String> {
    let logged = || {
        let path = place.exists.then(|| place.real.clone())?;
        let (log, host) = briefly(move || logged_schedd(&path))??;
        Some((format!("the submit events in {} name the schedd {host}", log.display()), host))
    };
    let given = request.schedd_host.clone().map(|host| (format!("--schedd-host is {host}"), host));
    let named = given
        .or_else(|| place.is_file().then(logged)?)
        .or_else(|| scheduler.map(|name| (format!("HTMap's scheduler setting is {name}"), name)));
    let at = |name: &str| Whereabouts::of(name, config.get("FULL_HOSTNAME"));
    let (evidence, name) = match (named, config.get("SCHEDD_HOST")) {
        (Some(named), _) => named,
        (None, Some(host)) => {
            (setting.schedd, setting.schedd_evidence) = (at(host), format!("SCHEDD_HOST is {host}"));
            return None;
        }
        (None, None) if config.has_local_schedd() => {
            (setting.schedd, setting.schedd_evidence) = (Whereabouts::Local, "this machine runs a schedd".into());
            return None;
        }
        (None, None) => {
            setting.schedd_evidence = "no setting or log names the schedd, and none is known to run here".into();
            logged()?
        }
    };
    (setting.schedd, setting.schedd_evidence) = (at(&name), evidence);
    (setting.schedd != Whereabouts::Local).then_some(name)
}

/// A log at or in `path`, and the schedd of its last submit event.
fn logged_schedd(path: &Path) -> Option<(PathBuf, String)> {
    let listed = || {
        Some(
            path.read_dir()
                .ok()?
                .take(1000)
                .flatten()
                .map(|entry| entry.path())
                .filter(|path| path.extension().is_some_and(|it| it == "log"))
                .collect(),
        )
    };
    let logs: Vec<PathBuf> = htmap::logs(path).or_else(listed).unwrap_or_else(|| vec![path.into()]);
    let inputs: Vec<Input> =
        logs.into_iter().filter(|log| log.is_file()).take(MAX_LOGS_READ).map(|log| Input::new(log, false)).collect();
    let mut latest = None;
    scan(&inputs, &mut latest, |pieces, turn| {
        let mut events = pieces.iter().flat_map(|piece| piece.events.iter().map(|event| (piece.input, event)));
        let last = events.rfind(|(_, event)| event.code() == 0).and_then(|(input, event)| {
            let Body::Submit { host: Some(address), .. } = event.body() else { return None };
            Some((event.time().unix_seconds(), input, host_of(&address)?.to_owned()))
        });
        turn.take(|latest| **latest = last.max(latest.take()));
        ControlFlow::Continue(())
    });
    latest.map(|(_, input, host)| (inputs[input].path.clone(), host))
}

fn read_sites(path: &Path) -> Result<Vec<Site>, Error> {
    os::read_settings(path)
        .map_err(Problem::from)
        .and_then(|text| Site::parse(&text))
        .map_err(|problem| Error::new(path, problem))
}

/// The profiles that the user or the site has added. They come before ours.
fn own_sites() -> Result<Vec<Site>, Error> {
    let config = os::variable("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(os::home()?.join(".config")));
    let usual = config
        .into_iter()
        .chain(["/etc".into()])
        .map(|folder| folder.join("htlog/sites.toml"))
        .filter(|file| file.exists());
    let files = os::variable("HTLOG_SITES").map(PathBuf::from).into_iter().chain(usual);
    Ok(files.map(|file| read_sites(&file)).collect::<Result<Vec<_>, _>>()?.concat())
}

fn choose_site(
    request: &Request,
    mut sites: Vec<Site>,
    config: &Config,
    schedd: &Whereabouts,
    is_live: bool,
) -> Result<Option<Site>, Error> {
    sites.extend(Site::built_in());
    let site = match request.site.as_deref() {
        Some(file) if file.contains('/') || file.ends_with(".toml") => match &read_sites(Path::new(file))?[..] {
            [site] => Some(site.clone()),
            _ => {
                return Err(Error::new(
                    Path::new(file),
                    Problem::Other("a file given to --site must hold one [profile]".into()),
                ));
            }
        },
        Some(name) => {
            Some(sites.iter().find(|site| site.name.eq_ignore_ascii_case(name.trim())).cloned().ok_or_else(|| {
                let known = list(sites.iter().map(|site| &site.name), 20);
                Error::new(Path::new(name), Problem::Other(format!("no such site; the profiles are {known}")))
            })?)
        }
        None => {
            let name = os::host_name();
            let hosts: Vec<&str> = config
                .get("FULL_HOSTNAME")
                .into_iter()
                .chain([name.as_str()])
                .filter(|_| request.mountinfo.is_none())
                .collect();
            let schedd = if let Whereabouts::Remote(name) = schedd { name.as_deref() } else { None };
            Site::recognise(&sites, &hosts, schedd, &os::variable("LOADEDMODULES").unwrap_or_default()).cloned()
        }
    };
    let resolve = |folder: &Path| {
        let ours = folder.to_owned();
        is_live.then(|| briefly(move || real_path(&ours))).flatten().unwrap_or_else(|| folder.into())
    };
    Ok(site.map(|site| site.for_user(&os::user().unwrap_or_default(), &os::home().unwrap_or_default(), resolve)))
}

/// The candidates that answer. They are not written to: only the folder in question is probed.
fn other_places(request: &Request, place: &Place, setting: &Setting, table: Option<&MountTable>) -> Vec<Place> {
    let scratch = os::variable("SCRATCH").map(PathBuf::from);
    let current = table.is_none().then(MountTable::current).unwrap_or_default();
    let mut paths = candidates(
        setting,
        table.unwrap_or(&current),
        os::user().as_deref(),
        os::home().as_deref(),
        scratch.as_deref(),
    );
    paths.retain(|path| *path != place.path);
    if let Some(table) = table {
        return paths.iter().map(|path| Place::in_table(path, table)).collect();
    }
    let deadline = Instant::now() + BRIEF;
    let access = if request.may_run_commands { Access::Read } else { Access::KernelOnly };
    let tasks: Vec<TimedTask<Place>> =
        paths.into_iter().map(|path| TimedTask::start(move || Place::look(&path, access))).collect();
    // Even root should not be sent to a home or a /scratch that does not exist.
    tasks.iter().filter_map(|task| task.wait_until(deadline)).filter(Place::is_near).collect()
}
