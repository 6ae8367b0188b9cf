//! A site's rules for where a log may be.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::source::Problem;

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
}

impl Site {
    pub fn built_in() -> Vec<Self> {
        Self::parse(include_str!("sites.toml")).unwrap_or_default()
    }

    pub fn parse(text: &str) -> Result<Vec<Self>, Problem> {
        let sites: BTreeMap<String, Self> = toml::from_str(text).map_err(|error| Problem::toml(text, &error))?;
        let named = |(name, site): (String, Self)| Self {
            title: if site.title.is_empty() { name.clone() } else { site.title },
            name,
            ..site
        };
        Ok(sites.into_iter().map(named).collect())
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
        let site = Site::parse("[ours]\nplaces = ['/work/$INITIAL/$USER', '$HOME']").unwrap().remove(0);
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
