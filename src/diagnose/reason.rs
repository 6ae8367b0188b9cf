//! A hold's or removal's text, taken apart: its plain words, and the facts that it states.

use crate::job::host_of;

/// Where a file operation failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Side {
    Submit,
    Execute,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Reason<'a> {
    pub text: &'a str,
    pub code: Option<i32>,
    pub subcode: Option<i32>,
    /// Lower case, with one space for any punctuation, and without paths, URLs, hosts and
    /// arguments: a file called `memory.dat` says nothing about memory.
    pub words: String,
    pub path: Option<&'a str>,
    pub url: Option<&'a str>,
    pub host: Option<&'a str>,
    pub errno: Option<i32>,
    pub limit_mb: Option<f64>,
    pub used_mb: Option<f64>,
}

/// Words that a failing path follows.
const BEFORE_PATHS: &[&str] = &[
    "reading from file ",
    "error reading from ",
    "writing to file ",
    "write to file ",
    "create directory ",
    "first failure: sending file ",
    "receive file ",
    "user log to ",
    "working directory ",
    "failed to open ",
    "failed to execute ",
    "bytes to ",
    "file '",
];

/// Linux's words for the errors that storage and exec give.
const ERRNO_WORDS: &[(i32, &str)] = &[
    (122, "quota exceeded"),
    (28, "no space left"),
    (27, "file too large"),
    (8, "exec format error"),
    (13, "permission denied"),
    (2, "no such file or directory"),
    (1, "operation not permitted"),
    (5, "input output error"),
    (20, "not a directory"),
    (21, "is a directory"),
    (26, "text file busy"),
    (30, "read only file system"),
    (36, "file name too long"),
    (40, "levels of symbolic links"),
    (95, "operation not supported"),
    (107, "transport endpoint is not connected"),
    (116, "stale file handle"),
    (116, "stale nfs file handle"),
    (121, "remote i o error"),
];

impl<'a> Reason<'a> {
    pub fn new(text: &'a str, code: Option<i32>, subcode: Option<i32>) -> Self {
        let text = text.trim();
        let lower = text.to_ascii_lowercase();
        let path = named_path(text, &lower);
        let words = plain_words(&lower, path);
        let host = text.split_whitespace().find(|word| word.contains('@') && !word.contains('/'));
        let host = host
            .filter(|slot| lower.starts_with("error from") || slot.starts_with("slot") || slot.starts_with("glide"));
        let host = host.and_then(|slot| host_of(slot.trim_end_matches([':', '.', ',', ';'])));
        let (limit_mb, used_mb) = sizes(&lower);
        let mut reason =
            Self { text, code, subcode, words, path, url: url(text), host, errno: None, limit_mb, used_mb };
        reason.errno = reason.find_errno();
        reason.path =
            path.or_else(|| reason.errno.and_then(|_| any_path(text))).filter(|path| !path.contains("_plugin"));
        reason
    }

    /// Whether it has one of these phrases, which `|` parts. A space at an end marks a word's edge.
    pub fn says(&self, phrases: &str) -> bool {
        phrases.split('|').any(|phrase| self.words.contains(phrase))
    }

    pub fn has_code(&self, codes: &[i32]) -> bool {
        self.code.is_some_and(|code| codes.contains(&code))
    }

    pub fn has_errno(&self, errnos: &[i32]) -> bool {
        self.errno.is_some_and(|errno| errnos.contains(&errno))
    }

    pub fn is_plugin_failure(&self) -> bool {
        let is_transfer = self.has_code(&[12, 13]) || self.says("transfer|download|upload");
        self.says("filetransfer 1|using protocol|url file|pelican|stashcp|curl plugin|transfer plugin|plugin for type")
            || (is_transfer && (self.url.is_some() || self.says("plugin|plug in| url ")) && !self.is_about_containers())
            || (self.has_code(&[12, 13]) && self.subcode.is_some_and(|subcode| !(-999..256).contains(&subcode)))
    }

    pub fn is_about_containers(&self) -> bool {
        self.has_code(&[35, 45, 1021]) || self.says("docker|singularity|apptainer|container| oci |from daemon")
    }

    /// Which host's disk it is about. The text tells; the code's meaning changed between releases.
    pub fn side(&self) -> Side {
        let first = |phrases: &[&str]| phrases.iter().filter_map(|phrase| self.words.find(phrase)).min();
        let is_writing = self.is_writing();
        let (submit, execute) = match is_writing {
            // The old wording names the sender first, whichever side failed.
            true => (self.words.rfind("shadow at"), self.words.rfind("starter at")),
            false => (self.words.find("shadow at"), self.words.find("starter at")),
        };
        let on_submit = first(&["failure at access point", "failure at the access point"]);
        let on_execute = first(&["failure at execution point", "failure at the execution point"]);
        let is_submit = match (submit, execute, on_submit, on_execute) {
            (Some(shadow), Some(starter), ..) => (shadow > starter) == is_writing,
            (Some(_), None, ..) => true,
            (None, Some(_), ..) => false,
            (_, _, Some(submit), Some(execute)) => submit < execute,
            (_, _, Some(_), None) => true,
            (_, _, None, Some(_)) => false,
            _ if self.says("transfer input") => !is_writing,
            _ if self.says("transfer output") => is_writing,
            _ => !self.is_in_sandbox() && !self.is_about_containers(),
        };
        if is_submit { Side::Submit } else { Side::Execute }
    }

    pub fn is_writing(&self) -> bool {
        self.says("writing to|write to|write of|create directory|standard output|standard error")
            || self.has_code(&[7, 9])
    }

    /// Whether the path is in the job's scratch folder on the execute host.
    pub fn is_in_sandbox(&self) -> bool {
        self.path.is_some_and(|path| ["/dir_", "\\dir_", "/execute/"].iter().any(|part| path.contains(part)))
    }

    fn find_errno(&self) -> Option<i32> {
        let named = || ERRNO_WORDS.iter().find(|(_, words)| self.words.contains(words)).map(|&(errno, _)| errno);
        let is_subcode = || self.has_code(&[6, 7, 8, 9, 10, 12, 13, 14]) && !self.is_plugin_failure();
        let stated = self.number_after("errno|os error").filter(|&errno| errno > 0);
        stated.or_else(named).or(self.subcode.filter(|subcode| (1..134).contains(subcode) && is_subcode()))
    }

    fn number_after(&self, phrases: &str) -> Option<i32> {
        number_after(&self.words, phrases)
    }

    /// The exit code and the signal that really happened, and not those that were promised.
    pub fn exit(&self) -> (Option<i32>, Option<i32>) {
        let words = self.words.split_once(" actual ").map_or(self.words.as_str(), |(_, actual)| actual);
        let code =
            number_after(words, "exit code|exit status|exited with status|exited with code|return value|exited with");
        (code, number_after(words, "signal"))
    }

    pub fn http_status(&self) -> Option<u16> {
        const BEFORE: [&str; 7] = ["returned", "error", "status", "code", "http", "response", "url"];
        const AFTER: [&str; 8] = ["forbidden", "not", "unauthorized", "internal", "bad", "service", "gateway", "no"];
        let words: Vec<&str> = self.words.split(' ').collect();
        words.windows(3).filter(|_| self.is_plugin_failure()).find_map(|near| {
            let status = near[1].parse().ok().filter(|&status| (400..600).contains(&status) && status != 443)?;
            (BEFORE.contains(&near[0]) || AFTER.contains(&near[2])).then_some(status)
        })
    }
}

/// The limit and the use that it states, in MB. The words before a size say which it is.
fn sizes(lower: &str) -> (Option<f64>, Option<f64>) {
    const LIMIT: &[&str] = &["limit", "request", "max", "allocated", "than", "exceed", "over", "allowed", ">"];
    const USED: &[&str] = &["usage", "used", "using", "peak", "this file", "measured", "rss", "consumed"];
    let (mut limit, mut used, mut rest) = (None, None, lower);
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let (before, number) = rest.split_at(start);
        let (digits, after) =
            number.split_at(number.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(number.len()));
        rest = after;
        let Some(size) = megabytes(digits, after).filter(|_| !before.ends_with(['_', '/', '-'])) else { continue };
        let nearest = |words: &[&str]| words.iter().filter_map(|word| before.rfind(word)).max();
        match (nearest(LIMIT), nearest(USED)) {
            (of_limit, of_use) if of_use > of_limit || limit.is_some() => used.get_or_insert(size),
            _ => limit.insert(size),
        };
    }
    (limit, used)
}

fn megabytes(digits: &str, after: &str) -> Option<f64> {
    let unit = after.trim_start().split(|c: char| !c.is_ascii_alphabetic()).next()?;
    let scale = match unit.trim_end_matches('s') {
        "kb" | "kib" | "kilobyte" | "kbyte" => 1.0 / 1024.0,
        "mb" | "mib" | "megabyte" | "mbyte" => 1.0,
        "gb" | "gib" | "gigabyte" | "gbyte" => 1024.0,
        "tb" | "tib" => 1024.0 * 1024.0,
        _ => return None,
    };
    digits.parse::<f64>().ok().map(|figure| figure * scale).filter(|&size| size < 1e12)
}

fn number_after(words: &str, phrases: &str) -> Option<i32> {
    let after = |phrase| words.split(phrase).skip(1).find_map(|rest| rest.split_whitespace().next()?.parse().ok());
    phrases.split('|').find_map(after)
}

/// The path after the earliest of the words that introduce one. It may have spaces in it.
fn named_path<'a>(text: &'a str, lower: &str) -> Option<&'a str> {
    let start = BEFORE_PATHS
        .iter()
        .filter(|before| lower.contains(*before))
        .filter_map(|before| Some(lower.find(before)? + before.trim_end_matches('\'').len()))
        .min()?;
    let rest = &text[start..];
    if let Some(quote) = rest.chars().next().filter(|c| matches!(c, '\'' | '"')) {
        let ends = [": ", " with arguments", " as standard", " is ", ":"]
            .map(|after| rest[1..].find(&format!("{quote}{after}")));
        return Some(&rest[1..=ends.into_iter().flatten().min().or_else(|| rest[1..].find(quote))?]);
    }
    let ends = [": ", " or ", " failed", "; ", " (errno", "\n", ", ", "|"]
        .into_iter()
        .filter(|end| rest.contains(end))
        .filter_map(|end| rest.find(end));
    let path = rest[..ends.min().unwrap_or(rest.len())].trim_end();
    (path.contains(['/', '\\']) || (!path.is_empty() && !path.contains(' '))).then_some(path)
}

fn any_path(text: &str) -> Option<&str> {
    let quoted = text.split(['\'', '"']).skip(1).find(|part| part.starts_with('/'));
    let bare = || text.split([' ', '\n', '(']).find(|word| word.len() > 1 && word.starts_with('/'));
    quoted.or_else(|| Some(bare()?.trim_end_matches([':', ',', ';', ')', '.'])))
}

/// The object's URL, and not a proxy's.
fn url(text: &str) -> Option<&str> {
    let first = |text| {
        let word = str::split(text, [' ', '\n', '|'])
            .find(|word| word.contains("://") && !word.to_ascii_lowercase().contains("proxy="))?;
        let scheme = word[..word.find("://")?].rfind(['(', '"', '\'', '=', '<']).map_or(0, |at| at + 1);
        Some(word[scheme..].trim_end_matches([')', ':', ',', ';', '.', '"', '\'', '>']))
    };
    let labelled = || first(text.split_once("URL file = ")?.1.split(" )").next()?);
    let bracketed = || {
        text.rsplit(" (").filter(|part| part.split(' ').next().is_some_and(|word| word.contains("://"))).find_map(first)
    };
    text.contains("://").then(|| labelled().or_else(bracketed).or_else(|| first(text)))?
}

fn plain_words(lower: &str, path: Option<&str>) -> String {
    let mut text = match path.filter(|path| path.len() > 2) {
        Some(path) => lower.replacen(&path.to_ascii_lowercase(), "path", 1),
        None => lower.into(),
    };
    if text.contains("' with arguments ")
        && let (Some(start), Some(end)) = (text.find("' with arguments "), text.rfind(": ("))
        && start < end
    {
        let end = text[start..end].find(": invalid interpreter").map_or(end, |at| start + at);
        text.replace_range(start..end, "");
    }
    let mut words = String::with_capacity(text.len() + 2);
    words.push(' ');
    for token in text.split([' ', '\n', '\t', '|']) {
        let bare = token.trim_start_matches(['\'', '"', '(', '<', '[']);
        let plain = match bare {
            _ if bare.bytes().all(|byte| byte.is_ascii_alphanumeric()) => bare,
            _ if bare.contains("://") => "url",
            _ if bare.len() > 1
                && (bare.starts_with(['/', '\\']) || bare.starts_with("./") || bare.contains(":\\")) =>
            {
                "path"
            }
            _ if bare.contains('@') => "host",
            _ => bare,
        };
        for word in plain.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
            words.extend([word, " "]);
        }
    }
    words
}
