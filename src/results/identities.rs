//! Finds the names of users and hosts, and addresses, in any text.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    User,
    Host,
    Address,
}

/// In each, the group `name` is a user's. A home may be under a letter, as in `/afs/cern.ch/user/a/alice`.
const USERS: [&str; 11] = [
    // A site may sort homes by group, as in `/home/grad/alice`.
    concat!(
        r"(?i)/(?:home\w{0,2}|\w+home|users?|u)/(?:(?:\w\w?|\d+|(?:under|post)?grad\w*|staff|students?|faculty|guests?",
        r"|visitors?|phds?|postdocs?|people|members|ext|external|local|ldap|nis)/)+(?<name>\w[\w.-]*\w)",
    ),
    r"(?i)(?:/|%2f)(?:home\w{0,2}|home-\w|\w+home|users?|u)(?:/|%2f)(?:\w/)?(?<name>\w[\w.-]*\w)",
    r"/(?:afs|eos)/\S*?/\w/(?<name>\w[\w.-]*\w)",
    r#"(?:^|[\s"'(=])/(?:\w*scratch\d*|nobackup)/(?<name>[a-z][a-z0-9.-]*)/"#,
    r"/(?:ospool/[\w-]+/data|staging(?:/\w)?|nfs_scratch|uscms_data/\w+|oauth_credentials)/(?<name>\w[\w.-]*\w)",
    r"(?i)\\Users\\+(?<name>\w[\w.-]*\w)",
    r"(?:^|\s)~(?<name>[a-z][\w.-]*\w)/",
    r#"(?:\(|\b(?:by|for|as|of) )[Uu]ser:? ["']?(?<name>\w[\w.-]*\w)"#,
    r#"(?i)\b(?:owner|user|username|logname)\s*(?:=\?=|==?)\s*\\?["']?(?<name>\w[\w.-]*\w)"#,
    r"\b(?<name>\w[\w.+-]*)@[a-zA-Z][\w-]*",
    r"\bCN ?= ?(?<name>\w[\w .-]*\w)",
];

/// In each, the group `name` is a host's, even with no domain.
const HOSTS: [&str; 6] = [
    r"\w@(?:[\w.-]+@)*(?<name>[a-zA-Z][\w.-]*\w)",
    r"://(?:[^\s/]*@)?(?<name>[a-zA-Z][\w.-]*\w)",
    r"\b(?:alias|PrivNet)=(?<name>[\w.-]*\w)",
    r"(?:access|execution) point (?<name>[\w.-]*\w) while",
    r"(?i)\b(?:host|machine|server|error from)[:=]? (?<name>[a-z][a-z-]*\d[\w.-]*)(?::|\s|$)",
    r"(?:^|[\s(])(?<name>[a-zA-Z][\w.-]*\w):/[a-zA-Z]",
];

/// A name of two parts is a host's only with one of these. A longer one may end in any two letters.
const TOP_DOMAINS: &str = "com org net edu gov mil int info eu local localdomain internal cluster lan cloud \
    at au be br ca ch cn cz de dk es fi fr gr hu ie il it jp kr mx nl no nz ru se si tw uk us za";
const FILE_ENDINGS: &str = "py sh gz xz so cc md rs jl pm db fa fq gb ps js ts rb go";

fn compiled<const N: usize>(patterns: [&str; N]) -> [Regex; N] {
    patterns.map(|pattern| Regex::new(pattern).expect("a valid pattern"))
}

pub(super) fn is_among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|it| it.eq_ignore_ascii_case(word))
}

pub(super) fn identities_in(text: &str) -> Vec<(Identity, &str)> {
    static USER: LazyLock<[Regex; USERS.len()]> = LazyLock::new(|| compiled(USERS));
    static HOST: LazyLock<[Regex; HOSTS.len()]> = LazyLock::new(|| compiled(HOSTS));
    static BY_FORM: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        compiled([
            r"[a-zA-Z0-9][a-zA-Z0-9-]*(?:\.[a-zA-Z0-9-]+)+",
            r"\d{1,3}(?:\.\d{1,3}){3}",
            r"(?i)\b[0-9a-f]{1,4}(?::[0-9a-f]{0,4}){2,7}\b",
        ])
    });
    let [dotted, ipv4, ipv6] = &*BY_FORM;
    let all = |pattern: &'static Regex| pattern.find_iter(text).map(|found| found.as_str());
    let named = |pattern: &'static Regex| pattern.captures_iter(text).filter_map(|it| Some(it.name("name")?.as_str()));
    let mut found = Vec::new();
    found.extend(all(ipv4).filter(|it| it.parse::<Ipv4Addr>().is_ok()).map(|it| (Identity::Address, it)));
    found.extend(all(ipv6).filter(|it| it.parse::<Ipv6Addr>().is_ok()).map(|it| (Identity::Address, it)));
    found.extend(all(dotted).filter_map(host_at_the_start).map(|it| (Identity::Host, it)));
    found.extend(
        HOST.iter().flat_map(named).filter(|it| !is_a_slot(it) && !is_a_file(it)).map(|it| (Identity::Host, it)),
    );
    found.extend(USER.iter().flat_map(named).filter(|it| !is_a_slot(it)).map(|it| (Identity::User, it)));
    found
}

fn is_a_slot(name: &str) -> bool {
    let number = ["slot", "glidein_", "vm"].iter().find_map(|start| name.strip_prefix(start));
    number.is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_'))
}

fn is_a_file(name: &str) -> bool {
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    is_among(FILE_ENDINGS, ending) || is_among("log err out sub dag txt", ending)
}

/// The host in `wn1.example.org` or `wn1.example.org.log`.
fn host_at_the_start(dotted: &str) -> Option<&str> {
    let mut name = dotted;
    while let Some((rest, last)) = name.rsplit_once('.') {
        let is_a_country = last.len() == 2 && last.bytes().all(|byte| byte.is_ascii_lowercase());
        let is_long = rest.contains('.') && name.len() == dotted.len();
        if is_among(TOP_DOMAINS, last) || (is_a_country && is_long && !is_among(FILE_ENDINGS, last)) {
            return Some(name);
        }
        name = rest;
    }
    None
}
