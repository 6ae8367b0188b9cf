//! Stand-ins for users, hosts and addresses. A name gets the same one wherever it stands.

use std::net::IpAddr;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::identities::{Identity, identities_in, is_among};
use crate::model::Model;

/// As a name, each of these tells nothing of anyone. To replace it everywhere would spoil the page's own words.
const PLAIN_WORDS: &str = "root condor nobody user users owner host localhost submit submitter execute login schedd \
    node worker head master access batch cluster pool gpu cpu data home work scratch storage file files job jobs log \
    logs test the this that and for has was is in on to of or not with name names id policy request limit limits \
    quota priority input output run runs tmp results www git docker hidden";
/// The longest name that a host can have.
const LONGEST_NAME: usize = 253;
/// A shorter start of a name tells too little to matter.
const SHORTEST_START: usize = 3;

#[derive(Debug, Default)]
pub(crate) struct Redaction {
    /// By the name in lower case: what it is, and the full name that it is short for.
    names: FxHashMap<String, (Identity, String)>,
    /// Numbered as they are first used.
    stand_ins: FxHashMap<String, String>,
    used: FxHashMap<Identity, usize>,
    longest_name: usize,
    /// The names that are surely users': the jobs' owners, and whoever makes the report.
    owners: FxHashSet<String>,
    home: Option<Home>,
}

#[derive(Debug)]
struct Home {
    path: String,
    /// With only its first and last folders, since those between may name a group.
    short: String,
}

impl Redaction {
    /// It knows the users and hosts of the model's jobs, and whoever makes the report.
    pub fn of(model: &Model, user: Option<&str>, home: Option<&Path>) -> Self {
        let mut redaction = Self { home: home.and_then(Home::of), ..Self::default() };
        let home_name = home.and_then(Path::file_name).and_then(|name| name.to_str());
        for name in user.into_iter().chain(home_name) {
            redaction.know(Identity::User, name, true);
        }
        redaction.know_host(&model.snapshot().host);
        for job in model.all_jobs() {
            if let Some(owner) = model.owner_of(job) {
                redaction.know(Identity::User, owner, true);
            }
            let earlier = job.trouble().into_iter().flat_map(|trouble| &trouble.bad_attempts).map(|host| &**host);
            for host in earlier.chain(job.host()).chain(job.schedd.as_deref()).chain(model.schedd_of(job)) {
                redaction.know_host(host);
            }
        }
        redaction
    }

    /// Learns the names in a text. All the texts are learnt first, so that a name is also known where it stands alone.
    pub fn learn(&mut self, text: &str) {
        for (identity, name) in identities_in(text) {
            self.know(identity, name, false);
        }
    }

    fn know_host(&mut self, name: &str) {
        // A schedd's name may be `name@host`.
        for part in name.split('@') {
            self.know(if part.parse::<IpAddr>().is_ok() { Identity::Address } else { Identity::Host }, part, true);
        }
    }

    fn know(&mut self, identity: Identity, name: &str, is_of_a_job: bool) {
        let name = name.to_ascii_lowercase();
        if identity == Identity::User && is_of_a_job {
            self.owners.insert(name.clone());
        }
        if !(2..=LONGEST_NAME).contains(&name.len()) || self.names.contains_key(&name) || is_among(PLAIN_WORDS, &name) {
            return;
        }
        self.longest_name = self.longest_name.max(name.len());
        let mut forms = vec![name.clone()];
        match identity {
            // Of a server such as `proxy.example.org`, the first part is only a word.
            Identity::Host => {
                let is_its_own = |short: &&str| is_of_a_job || !short.bytes().all(|byte| byte.is_ascii_alphabetic());
                forms.extend(name.split('.').next().filter(is_its_own).map(String::from));
            }
            // HTCondor writes an IPv6 address so in a list.
            Identity::Address => forms.push(name.replace(':', "-")),
            Identity::User => {}
        }
        for form in forms {
            let is_a_number = form.bytes().all(|byte| byte.is_ascii_digit());
            let is_telling = form.len() > 1 && !is_among(PLAIN_WORDS, &form) && (!is_a_number || form.len() > 5);
            if is_telling {
                self.names.entry(form).or_insert((identity, name.clone()));
            }
        }
    }

    pub fn apply(&mut self, text: &str) -> String {
        /// What follows the port of a daemon's address repeats its host in several forms.
        static ADDRESS_DETAILS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(<[^<>\s]+:\d+)\?[^<>\s]*").expect("a valid pattern"));
        /// A folder for each first letter of users' names.
        static INITIAL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(/|home-)[a-zA-Z](/user-\d)").expect("a valid pattern"));
        let mut text = ADDRESS_DETAILS.replace_all(text, "$1").into_owned();
        if let Some(home) = &self.home {
            text = text.replace(&home.path, &home.short);
        }
        let text = self.without_second_folders(&text);
        let lower = text.to_ascii_lowercase();
        let (mut shown, mut done) = (String::new(), 0);
        for (start, _) in text.char_indices() {
            if let Some((length, key)) = (start >= done).then(|| self.name_at(&lower, start)).flatten() {
                shown += &text[done..start];
                shown += self.stand_in(&key);
                done = start + length;
            }
        }
        shown += &text[done..];
        INITIAL.replace_all(&shown, "${1}u$2").into_owned()
    }

    /// In `/home/a/b`, either folder may be the user's, unless `a` is known to be a user. So `b` goes too.
    fn without_second_folders(&self, text: &str) -> String {
        static HOME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)(/(?:home[a-z0-9]{0,2}|[a-z]+home|users?)/([a-z0-9_.-]+)/)([a-z0-9_.-]{3,})(/?)")
                .expect("a valid pattern")
        });
        let hide = |found: &Captures<'_>| {
            let (_, [start, first, second, slash]) = found.extract();
            let is_file = slash.is_empty() && second.trim_end_matches('.').contains('.');
            let is_known = self.owners.contains(first) || self.names.contains_key(&second.to_ascii_lowercase());
            if is_file || is_known || second.starts_with('.') || is_among(PLAIN_WORDS, second) {
                return found[0].to_owned();
            }
            format!("{start}...{slash}")
        };
        HOME.replace_all(text, hide).into_owned()
    }

    /// The length of the longest known name that starts here, and its key.
    fn name_at(&self, text: &str, start: usize) -> Option<(usize, String)> {
        let (before, rest) = text.split_at(start);
        let follows_an_escape = before.ends_with("%2f") || before.ends_with("%40");
        if before.ends_with(char::is_alphanumeric) && !follows_an_escape {
            return None;
        }
        let ends = rest.char_indices().skip(1).map(|(end, _)| end).chain([rest.len()]);
        let mut longest = None;
        for end in ends.take_while(|&end| end <= self.longest_name) {
            let (word, after) = rest.split_at(end);
            if after.starts_with(char::is_alphabetic) {
                continue;
            }
            // `alice2` still names alice, but `node12` is not `node1`.
            let is_whole = |identity| identity == Identity::User || !after.starts_with(char::is_numeric);
            if self.names.get(word).is_some_and(|&(identity, _)| is_whole(identity)) {
                longest = Some((end, word.to_owned()));
            } else if after.starts_with("...") && word.len() >= SHORTEST_START {
                // The text was cut short inside a name.
                let whole = self.names.keys().filter(|name| name.starts_with(word)).min();
                longest = whole.map(|name| (end, name.clone())).or(longest);
            }
        }
        longest
    }

    fn stand_in(&mut self, key: &str) -> &str {
        let (identity, full_name) = &self.names[key];
        self.stand_ins.entry(full_name.clone()).or_insert_with(|| {
            let number = self.used.entry(*identity).or_default();
            *number += 1;
            match identity {
                Identity::User => format!("user-{number}"),
                Identity::Host => format!("host-{number}"),
                Identity::Address => format!("address-{number}"),
            }
        })
    }
}

impl Home {
    fn of(path: &Path) -> Option<Self> {
        let folders: Vec<&str> = path.to_str()?.split('/').filter(|folder| !folder.is_empty()).collect();
        let [first, _, .., last] = folders[..] else { return None };
        Some(Self { path: format!("/{}", folders.join("/")), short: format!("/{first}/.../{last}") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(text: &str) -> String {
        let mut redaction = Redaction::of(&Model::default(), None, Some(Path::new("/nfs/smith-lab/dana")));
        redaction.learn(text);
        redaction.apply(text)
    }

    #[test]
    fn a_name_has_one_stand_in_in_all_its_forms() {
        let cases = [
            ("/home/alice/Alice_fit2.sh, alice2, malice", "/home/user-1/user-1_fit2.sh, user-12, malice"),
            (
                "/afs/cern.ch/work/b/bsmith/x and /eos/home-b/bsmith",
                "/afs/host-1/work/u/user-1/x and /eos/home-u/user-1",
            ),
            ("'/scratch/gil/a' in /var/execute/scratch/sub/a", "'/scratch/user-1/a' in /var/execute/scratch/sub/a"),
            ("/home/grad/hchen/x, hchen.sh", "/home/user-1/user-2/x, user-2.sh"),
            ("/home/physics/hchen/x /home/physics/hchen", "/home/user-1/.../x /home/user-1/..."),
            ("/home/dana/thesis/x", "/home/user-1/thesis/x"),
            ("/nfs/smith-lab/dana/run", "/nfs/.../user-1/run"),
            (
                "via condor_hold (by user carol); ask bob@uni.example.edu",
                "via condor_hold (by user user-1); ask user-2@host-1",
            ),
            ("slot1_2@glidein_7_8@wn12.site.ac.uk, wn12, wn123", "slot1_2@glidein_7_8@host-1, host-1, wn123"),
            (
                "at access point ap40 while sending to slot1@gandalf",
                "at access point host-1 while sending to slot1@host-2",
            ),
            ("<10.0.0.1:9618?addrs=[2001-db8--1]-9618&alias=x.y> 10.0.0.12", "<address-1:9618> address-2"),
            ("[2001:db8::1]:9618 at 10:00:00", "[address-1]:9618 at 10:00:00"),
            ("https://stash.example.io/f from filer:/export", "https://host-1/f from host-2:/export"),
            ("/DC=org/CN=Erin Jones/CN=42", "/DC=org/CN=user-1/CN=42"),
            ("/home/frederica/a and /home/fred...", "/home/user-1/a and /home/user-2..."),
            ("/home/frederica/a and frede...", "/home/user-1/a and user-1..."),
        ];
        for (text, shown) in cases {
            assert_eq!(redacted(text), shown);
        }
    }

    #[test]
    fn files_modules_and_plain_words_are_no_names() {
        let text = "flow.dag.nodes.log:12 fit.v2.py a.tar.gz scipy.io hist.root by user root, 23.9.6 std::bad_alloc";
        assert_eq!(redacted(text), text);
        assert_eq!(redacted("proxy.example.org refused the proxy"), "host-1 refused the proxy");
    }
}
