//! A site's profile: where a log may be, and since version 2 its holds, caps and help desk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;
use wildmatch::WildMatch;

use crate::diagnose::classify::{HoldRule, RuleOrigin};
use crate::diagnose::site_holds::{Caps, SiteHolds};
use crate::source::Problem;

/// A profile with no `version` is of version 1.
const VERSION: u32 = 2;

/// A newer profile may have fields that we don't know, so its version is read before the rest.
#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u32>>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ScheddPlace {
    Local,
    Remote,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Site {
    #[serde(skip)]
    pub name: String,
    pub title: String,
    pub source: String,
    pub read: String,
    hosts: Vec<String>,
    schedds: Vec<String>,
    module: Option<String>,
    pub schedd: Option<ScheddPlace>,
    pub allowed: Vec<PathBuf>,
    forbidden: Vec<PathBuf>,
    pub places: Vec<PathBuf>,
    pub note: Option<String>,
    version: Option<u32>,
    /// The help desk's address or page.
    pub help: Option<String>,
    caps: Caps,
    holds: Vec<Spanned<HoldRule>>,
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

impl Site {
    pub fn built_in() -> Vec<Self> {
        Self::parse(include_str!("sites.toml"), Path::new("sites.toml")).unwrap_or_default()
    }

    /// The profiles in `text`, which is that of `file`.
    pub fn parse(text: &str, file: &Path) -> Result<Vec<Self>, Problem> {
        let at = |offset, why: String| Problem::Other(format!("line {}: {why}", line_at(text, offset)));
        let versions: BTreeMap<String, Versioned> = toml::from_str(text).unwrap_or_default();
        if let Some(version) =
            versions.values().flat_map(|it| &it.version).find(|it| !(1..=VERSION).contains(it.get_ref()))
        {
            let why = format!("this htlog reads profiles of versions 1 to {VERSION}, and not {}", version.get_ref());
            return Err(at(version.span().start, why));
        }
        let profiles: BTreeMap<Spanned<String>, Self> =
            toml::from_str(text).map_err(|error| Problem::toml(text, &error))?;
        let mut sites = Vec::new();
        for (name, mut site) in profiles {
            let has_new_fields = !site.holds.is_empty() || site.caps != Caps::default() || site.help.is_some();
            if has_new_fields && site.version != Some(VERSION) {
                let why = format!("a profile with `holds`, `caps` or `help` needs `version = {VERSION}`");
                return Err(at(name.span().start, why));
            }
            for rule in &mut site.holds {
                let start = rule.span().start;
                let rule = rule.get_mut();
                rule.check().map_err(|why| at(start, why))?;
                rule.origin = Some(RuleOrigin { file: file.into(), line: line_at(text, start) });
            }
            site.name = name.into_inner();
            if site.title.is_empty() {
                site.title = site.name.clone();
            }
            sites.push(site);
        }
        Ok(sites)
    }

    /// Whether it names no host, schedd or module, and so its rules for holds are meant for wherever it is installed.
    pub fn is_for_any_host(&self) -> bool {
        self.hosts.is_empty() && self.schedds.is_empty() && self.module.is_none() && self.version == Some(VERSION)
    }

    pub fn rules(&self) -> impl Iterator<Item = &HoldRule> {
        self.holds.iter().map(Spanned::get_ref)
    }

    pub fn into_holds(self) -> SiteHolds {
        let rules = self.holds.into_iter().map(Spanned::into_inner).collect();
        SiteHolds { rules, caps: self.caps, help: self.help, error: None, read_for: None }
    }

    /// A loaded module is the surest sign, since one login host can serve two profiles.
    pub fn recognise<'s>(sites: &'s [Self], hosts: &[&str], schedd: Option<&str>, modules: &str) -> Option<&'s Self> {
        let fits = |patterns: &[String], name: &str| {
            patterns.iter().any(|pattern| WildMatch::new_case_insensitive(pattern).matches(name))
        };
        let by_module =
            |site: &&Self| site.module.as_ref().is_some_and(|module| modules.split(':').any(|loaded| loaded == module));
        let by_name = |site: &&Self| {
            hosts.iter().any(|host| fits(&site.hosts, host)) || schedd.is_some_and(|name| fits(&site.schedds, name))
        };
        sites.iter().find(by_module).or_else(|| sites.iter().find(by_name))
    }

    /// Fills in `$HOME`, `$USER` and `$INITIAL`, and passes each folder through `resolve`.
    pub fn for_user(mut self, user: &str, home: &Path, resolve: impl Fn(&Path) -> PathBuf) -> Self {
        let initial: String = user.chars().take(1).collect();
        let fill = |folder: &PathBuf| {
            let text = folder.to_string_lossy().replace("$USER", user).replace("$INITIAL", &initial);
            PathBuf::from(text.replace("$HOME", &home.to_string_lossy()))
        };
        // With no name to fill in, such a place would be the folder of all users.
        let is_by_name = |place: &PathBuf| ["$USER", "$INITIAL"].iter().any(|it| place.to_string_lossy().contains(it));
        self.places.retain(|place| !user.is_empty() || !is_by_name(place));
        self.places = self.places.iter().map(fill).collect();
        self.allowed = self.allowed.iter().map(|folder| resolve(&fill(folder))).collect();
        self.forbidden = self.forbidden.iter().map(fill).collect();
        self
    }

    /// The most specific rule decides.
    pub fn forbids(&self, path: &Path) -> bool {
        let depth = |folders: &[PathBuf]| {
            folders.iter().filter(|folder| path.starts_with(folder)).map(|folder| folder.iter().count()).max()
        };
        depth(&self.forbidden) > depth(&self.allowed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_that_needs_the_users_name_is_dropped_if_there_is_none() {
        let site = Site::parse("[ours]\nplaces = ['/work/$INITIAL/$USER', '$HOME']", Path::new("a")).unwrap().remove(0);
        let places = |user| site.clone().for_user(user, Path::new("/home/al"), Path::to_path_buf).places;
        assert_eq!(places("al"), [Path::new("/work/a/al"), Path::new("/home/al")]);
        assert_eq!(places(""), [Path::new("/home/al")]);
    }

    #[test]
    fn a_module_tells_apart_two_profiles_of_one_host() {
        let sites = Site::built_in();
        let name =
            |modules| Site::recognise(&sites, &["LXPLUS901.cern.ch"], None, modules).map(|site| site.name.as_str());
        assert_eq!([name(""), name("a:lxbatch/eossubmit")], [Some("cern"), Some("cern-eossubmit")]);
        assert!(Site::recognise(&sites, &["login.example.org"], None, "").is_none());
    }
}
