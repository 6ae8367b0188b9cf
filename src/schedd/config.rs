//! HTCondor's settings: this host's, and the schedd's own.

use std::collections::BTreeMap;
use std::path::Path;

use super::{TIME_LIMIT, naming};
use crate::event::classad;
use crate::os::command::{self, Failure};

/// Settings by name in capitals.
#[derive(Clone, Debug, Default)]
pub(crate) struct Config(BTreeMap<String, String>);

/// A site's rule for submissions that tests the log's path.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Requirement {
    pub name: String,
    pub expression: String,
    pub reason: Option<String>,
    pub is_warning: bool,
}

/// What the schedd's settings say about logs.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Policy {
    pub version: Option<String>,
    /// Whether logs are locked, and if so whether the lock is on the log itself.
    pub locking: Option<bool>,
    pub locks_the_log: bool,
    pub requirements: Vec<Requirement>,
}

impl Config {
    /// From `condor_config_val`, or from the environment where that is absent.
    pub fn of_this_host() -> Self {
        let Ok(dump) = command::run("condor_config_val", ["-dump", "-expand"], TIME_LIMIT) else {
            return Self::of_environment();
        };
        let settings = dump.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='));
        let mut config = Self::of_environment();
        config.0.extend(settings.map(|(name, value)| (name.trim().to_ascii_uppercase(), value.trim().into())));
        config
    }

    /// Whether `condor_submit` here refuses any line after a `queue` statement. That is the default in later releases.
    pub fn allows_only_one_queue() -> bool {
        let value = command::run("condor_config_val", ["SUBMIT_PREVENT_MULTI_QUEUE"], TIME_LIMIT);
        value.is_ok_and(|value| value.trim().eq_ignore_ascii_case("true"))
    }

    pub fn of_environment() -> Self {
        let settings = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.to_str()?.to_ascii_uppercase();
            Some((name.strip_prefix("_CONDOR_")?.to_owned(), value.to_str()?.trim().to_owned()))
        });
        Self(settings.collect())
    }

    /// Asks a schedd for some settings. It prints a line for each, and fails if one is not defined.
    pub(super) fn of_schedd(schedd: Option<&str>, names: &[String]) -> Option<Self> {
        let args = naming(schedd).into_iter().chain(["-schedd"]).chain(names.iter().map(String::as_str));
        let output = match command::run("condor_config_val", args, TIME_LIMIT / 2) {
            Ok(output) | Err(Failure::Refused { output, .. }) => output,
            Err(_) => return None,
        };
        let settings = names.iter().cloned().zip(output.lines().map(str::to_owned));
        let defined = settings.filter(|(_, value)| !value.starts_with("Not defined"));
        (output.lines().count() == names.len()).then(|| Self(defined.collect()))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name).map(|value| ["true", "t", "yes", "1"].iter().any(|yes| value.eq_ignore_ascii_case(yes)))
    }

    /// Whether a job can be given the user's Kerberos ticket, if these are all of HTCondor's settings.
    pub fn sends_credentials(&self) -> Option<bool> {
        match self.get("SEC_CREDENTIAL_PRODUCER") {
            Some(_) => Some(true),
            None => self.get("FULL_HOSTNAME").and(self.get("CONDOR_VERSION")).map(|_| false),
        }
    }

    /// Whether a schedd has started on this host, which its address file shows.
    pub fn has_local_schedd(&self) -> bool {
        let daemons = self.get("DAEMON_LIST").unwrap_or_default().to_ascii_uppercase();
        daemons.split([',', ' ']).any(|daemon| daemon == "SCHEDD")
            && self.get("SCHEDD_ADDRESS_FILE").is_none_or(|file| Path::new(file).exists())
    }

    fn requirement_names(&self) -> Vec<String> {
        let names = self.get("SUBMIT_REQUIREMENT_NAMES").unwrap_or_default().split([',', ' ']);
        let names = names.filter(|name| !name.is_empty());
        names.map(|name| format!("SUBMIT_REQUIREMENT_{}", name.to_ascii_uppercase())).collect()
    }
}

impl Policy {
    /// Asks the schedd itself.
    pub fn ask(schedd: Option<&str>) -> Option<Self> {
        let names =
            ["CONDOR_VERSION", "ENABLE_USERLOG_LOCKING", "CREATE_LOCKS_ON_LOCAL_DISK", "SUBMIT_REQUIREMENT_NAMES"];
        let mut config = Config::of_schedd(schedd, &names.map(String::from))?;
        let mut details = Vec::new();
        for rule in config.requirement_names() {
            details.extend([format!("{rule}_REASON"), format!("{rule}_IS_WARNING"), rule]);
        }
        if !details.is_empty() {
            config.0.extend(Config::of_schedd(schedd, &details).unwrap_or_default().0);
        }
        Some(Self { version: config.get("CONDOR_VERSION").map(Into::into), ..Self::of(&config) })
    }

    /// By some host's settings, which don't tell the schedd's version.
    pub fn of(config: &Config) -> Self {
        let requirement = |name: String| {
            let expression = config.get(&name).filter(|text| text.to_ascii_lowercase().contains("userlog"))?;
            Some(Requirement {
                expression: expression.into(),
                reason: config.get(&format!("{name}_REASON")).map(|reason| reason.trim_matches('"').into()),
                is_warning: config.flag(&format!("{name}_IS_WARNING")) == Some(true),
                name,
            })
        };
        let locking = config.flag("ENABLE_USERLOG_LOCKING");
        Self {
            version: None,
            locking,
            locks_the_log: locking == Some(true) && config.flag("CREATE_LOCKS_ON_LOCAL_DISK") == Some(false),
            requirements: config.requirement_names().into_iter().filter_map(requirement).collect(),
        }
    }

    pub fn is_at_least(&self, wanted: [u32; 3]) -> Option<bool> {
        let parts: Vec<u32> = self.version.as_ref()?.split('.').map_while(|part| part.parse().ok()).collect();
        (!parts.is_empty()).then(|| parts[..] >= wanted[..])
    }
}

impl Requirement {
    /// Has HTCondor's own evaluator judge an ordinary job of `user` with its log at `log`.
    pub fn is_met_by(&self, log: &Path, user: Option<&str>) -> Option<bool> {
        let quoted = |path: &Path| path.to_str().map(classad::quote);
        let (owner, folder) = (user.map_or("undefined".into(), classad::quote), quoted(log.parent()?)?);
        let job = format!("[UserLog = {}; Iwd = {folder}; Owner = {owner}; JobUniverse = 5]", quoted(log)?);
        // The schedd evaluates a rule with the job as TARGET; a lone ad knows no such scope.
        let lone = self.expression.replace("TARGET.", "").replace("Target.", "").replace("target.", "");
        command::run("classad_eval", ["-quiet", &job, &format!("({lone})")], TIME_LIMIT / 4).ok()?.trim().parse().ok()
    }
}
