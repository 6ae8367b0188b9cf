//! Finds the site's profile.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::diagnose::doctor::Site;
use crate::diagnose::site_holds::SiteHolds;
use crate::diagnose::wording::list;
use crate::os::{self, TimedTask};
use crate::schedd::Whereabouts;
use crate::source::{Error, Problem};

/// For a home folder that hangs.
const TIME_LIMIT: Duration = Duration::from_secs(2);

fn read_sites(path: &Path) -> Result<Vec<Site>, Error> {
    let sites = os::read_settings(path).map_err(Problem::from).and_then(|text| Site::parse(&text, path));
    let sites = sites.map_err(|problem| Error::new(path, problem))?;
    for rule in sites.iter().flat_map(Site::rules) {
        if let (None, Some(origin)) = (rule.cause.rule().hold_check(), &rule.origin) {
            let (line, id) = (origin.line, rule.cause.name());
            let why = format!("line {line}: {id} is not a cause of holds; `htlog explain --list` has those first");
            return Err(Error::new(path, Problem::Other(why)));
        }
    }
    Ok(sites)
}

/// The profiles that the user or the site has added. They come before ours.
pub(super) fn own_sites() -> Result<Vec<Site>, Error> {
    let files = os::variable("HTLOG_SITES").map(PathBuf::from).into_iter().chain(os::config_files("sites.toml"));
    Ok(files.map(|file| read_sites(&file)).collect::<Result<Vec<_>, _>>()?.concat())
}

/// The profile that `--site` names, or else the one that fits these hosts or the schedd.
pub(super) fn choose_site(
    wanted: Option<&str>,
    mut sites: Vec<Site>,
    hosts: &[&str],
    schedd: &Whereabouts,
) -> Result<Option<Site>, Error> {
    sites.extend(Site::built_in());
    let Some(wanted) = wanted else {
        let schedd = if let Whereabouts::Remote(name) = schedd { name.as_deref() } else { None };
        let modules = os::variable("LOADEDMODULES").unwrap_or_default();
        return Ok(Site::recognise(&sites, hosts, schedd, &modules).cloned());
    };
    let refuse = |why: String| Err(Error::new(Path::new(wanted), Problem::Other(why)));
    if wanted.contains('/') || wanted.ends_with(".toml") {
        return match &read_sites(Path::new(wanted))?[..] {
            [site] => Ok(Some(site.clone())),
            _ => refuse("a file given to --site must hold one [profile]".into()),
        };
    }
    match sites.iter().find(|site| site.name.eq_ignore_ascii_case(wanted.trim())) {
        Some(site) => Ok(Some(site.clone())),
        None => refuse(format!("no such site; the profiles are {}", list(sites.iter().map(|site| &site.name), 20))),
    }
}

/// What the profile that `wanted` names, or else the one for this host or `schedd`, says about holds.
pub(crate) fn site_holds(wanted: Option<&str>, schedd: Option<&str>) -> Result<SiteHolds, Error> {
    let own = TimedTask::start(own_sites).wait(TIME_LIMIT).transpose()?.unwrap_or_default();
    let site = match wanted {
        Some(_) => choose_site(wanted, own, &[], &Whereabouts::Unknown)?,
        // The built-in profiles say nothing about holds.
        None if own.is_empty() => None,
        None => {
            let modules = os::variable("LOADEDMODULES").unwrap_or_default();
            let recognised = Site::recognise(&own, &[&os::host_name()], schedd, &modules);
            recognised.or(own.iter().find(|site| site.is_for_any_host())).cloned()
        }
    };
    Ok(site.map(Site::into_holds).unwrap_or_default())
}
