//! The figures, paths and URLs that a reason states.

use super::shape::is_path;

/// In MB.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Sizes {
    pub limit: Option<f64>,
    pub used: Option<f64>,
}

impl Sizes {
    /// In a text that has a request and the most that may be requested, the second is the smaller.
    pub fn cap(self) -> Option<f64> {
        Some(self.limit?.min(self.used?))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Limit,
    Used,
}

fn role(word: &str) -> Option<Role> {
    const LIMIT: &[&str] = &[
        "limit", "request", "max", "allocat", "than", "exceed", "over", "allow", "cap", ">", "beyond", "above",
        "quota", "reserv",
    ];
    const USED: &[&str] = &["usage", "used", "using", "peak", "file", "measured", "rss", "consumed", "reached"];
    let starts_with = |stem: &&str| word.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem));
    if LIMIT.iter().any(starts_with) { Some(Role::Limit) } else { USED.iter().any(starts_with).then_some(Role::Used) }
}

/// The MB in one of this unit. As in HTCondor, each is 1024 of the one before.
fn unit(word: &str) -> Option<f64> {
    let word = word.trim_end_matches(|c: char| c.is_ascii_punctuation());
    let (first, ending) = word.split_at_checked(1)?;
    let (prefix, megabytes) = match first {
        "k" | "K" => ("ilo", 1.0 / 1024.0),
        "m" | "M" => ("ega", 1.0),
        "g" | "G" => ("iga", 1024.0),
        "t" | "T" => ("era", 1024.0 * 1024.0),
        _ => return None,
    };
    // A lone `m` is minutes.
    let is_letter = ending.is_empty() && first != "m";
    let ending = ending.strip_prefix(prefix).unwrap_or(ending);
    let is_unit = is_letter || ["b", "ib", "byte", "bytes"].iter().any(|known| known.eq_ignore_ascii_case(ending));
    is_unit.then_some(megabytes)
}

/// `16,384 MB` or `4G` at the start of `text`, in MB, and the text after it.
pub(crate) fn size(text: &str) -> Option<(f64, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.' && c != ',')?);
    let rest = rest.strip_prefix(' ').unwrap_or(rest);
    let (word, rest) = rest.split_at(rest.find([' ', '\n']).unwrap_or(rest.len()));
    let unit = unit(word)?;
    let figure: f64 = match digits.rsplit_once(',') {
        None => digits.parse().ok()?,
        Some((_, last)) if last.split('.').next()?.len() == 3 => digits.replace(',', "").parse().ok()?,
        Some(_) => digits.replace(',', ".").parse().ok()?,
    };
    Some((figure * unit, rest)).filter(|&(megabytes, _)| megabytes < 1e12)
}

/// The limit and the use that `text` states. The nearest word before a size says which it is.
pub(crate) fn sizes(text: &str) -> Sizes {
    let mut stated = sizes_with_roles(text);
    let mut take = |wanted: Role| Some(stated.remove(stated.iter().position(|it| it.0 == Some(wanted))?).1);
    let (limit, used) = (take(Role::Limit), take(Role::Used));
    let mut others = stated.into_iter().map(|(_, size)| size);
    match (limit, used, others.next(), others.next()) {
        // With no word to go by, the job was stopped for being over the smaller one.
        (None, None, Some(one), Some(other)) => Sizes { limit: Some(one.min(other)), used: Some(one.max(other)) },
        (None, _, other, _) => Sizes { limit: other, used },
        (_, _, other, _) => Sizes { limit, used: used.or(other) },
    }
}

fn sizes_with_roles(text: &str) -> Vec<(Option<Role>, f64)> {
    let mut sizes = Vec::new();
    let (mut rest, mut since_last) = (text, text);
    while let Some(start) = rest.bytes().position(|byte| byte.is_ascii_digit()) {
        let starts_a_word =
            rest[..start].ends_with([' ', '=', '(', '>', '~', '\n']) || rest.len() - start == text.len();
        let Some((megabytes, after)) = size(&rest[start..]).filter(|_| starts_a_word) else {
            rest = rest[start..].trim_start_matches(|c: char| c.is_ascii_digit() || c == '.' || c == ',');
            continue;
        };
        let before = &since_last[..since_last.len() - (rest.len() - start)];
        let stated = before.rsplit([' ', '(', '=']).take(8).find_map(role);
        sizes.push((stated.or_else(|| role(after.trim_start())), megabytes));
        (rest, since_last) = (after, after);
    }
    sizes
}

/// The words and numbers of `text`, less its paths and URLs.
fn words(text: &str) -> Vec<&str> {
    let tokens = text.split_whitespace().filter(|token| !is_path(token));
    tokens.flat_map(|token| token.split(|c: char| !c.is_alphanumeric())).filter(|word| !word.is_empty()).collect()
}

fn is_among(word: &str, known: &[&str]) -> bool {
    known.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// The exit code that really happened, and not one that was promised.
pub(crate) fn exit_code(text: &str) -> Option<i32> {
    let words = words(text.rsplit(" actual ").next()?);
    words.windows(2).enumerate().find_map(|(at, pair)| {
        let is_of_exit =
            words[at.saturating_sub(4)..=at].iter().any(|word| is_among(word, &["exit", "exited", "return"]));
        let is_code =
            is_among(pair[0], &["exitcode"]) || (is_of_exit && is_among(pair[0], &["code", "status", "value", "with"]));
        pair[1].parse().ok().filter(|_| is_code)
    })
}

pub(crate) fn signal(text: &str) -> Option<i32> {
    let words = words(text.rsplit(" actual ").next()?);
    words.windows(2).find_map(|pair| pair[1].parse().ok().filter(|_| is_among(pair[0], &["signal"])))
}

/// The first HTTP error status in a plugin's message.
pub(crate) fn http_status(text: &str) -> Option<u16> {
    const BEFORE: &[&str] = &["returned", "error", "status", "code", "http", "response"];
    const AFTER: &[&str] = &["forbidden", "not", "no", "unauthorized", "internal", "bad", "service", "gateway"];
    let mut previous = "";
    let mut tokens =
        text.split([' ', '=']).map(|token| token.trim_matches(['(', ')', ':', ',', ';', '.', '|'])).peekable();
    while let Some(token) = tokens.next() {
        if let Ok(status @ 400..600) = token.parse()
            && (is_among(previous, BEFORE) || tokens.peek().is_some_and(|next| is_among(next, AFTER)))
        {
            return Some(status);
        }
        previous = token;
    }
    None
}

/// The seconds in a last word such as `3+00:00:00` or `00:03`.
pub(crate) fn final_duration(text: &str) -> Option<u64> {
    let word = text.rsplit(' ').next().filter(|word| word.contains(':'))?.trim_end_matches('.');
    let mut seconds = 0;
    for (part, unit) in word.rsplit([':', '+']).zip([1, 60, 3600, 86_400]) {
        seconds += u64::from(part.parse::<u32>().ok()?) * unit;
    }
    Some(seconds)
}

/// The first absolute path, in a text whose form we don't know.
pub(super) fn any_path(text: &str) -> Option<&str> {
    let quoted = text.split(['\'', '"']).skip(1).find(|part| part.starts_with('/'));
    let bare = || text.split([' ', '\n', '(']).find(|word| word.len() > 1 && word.starts_with('/'));
    quoted.or_else(bare).map(|path| path.trim_end_matches([':', ',', ';', ')', '.', '\\']))
}

fn first_url(text: &str) -> Option<&str> {
    let is_url = |word: &&str| word.contains("://") && !word.contains("proxy=") && !word.contains("PROXY=");
    let word = text.split([' ', '\n', '|']).find(is_url)?;
    let scheme = word[..word.find("://")?].rfind(['(', '"', '\'', '=', '<']).map_or(0, |at| at + 1);
    Some(word[scheme..].trim_end_matches([')', ':', ',', ';', '.', '"', '\'', '>']))
}

/// The URL of the object in a plugin's message, and not a proxy's or a cache's.
pub(crate) fn url(text: &str) -> Option<&str> {
    let labelled = text.split_once("URL file = ").and_then(|(_, rest)| first_url(rest.split(' ').next()?));
    let bracketed = || text.rsplit(" (").find_map(|part| first_url(part.split(' ').next()?));
    labelled.or_else(bracketed).or_else(|| first_url(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_beside_a_size_say_what_it_is() {
        let cases = [
            ("limit of 16,384 MB", Some(16_384.0), None),
            ("used 1,5 GB, requested 1G", Some(1024.0), Some(1536.0)),
            ("Footprint of 100 MiB is beyond your booking of 32 MiB", Some(32.0), Some(100.0)),
            ("took 100 MB, had 32 MB", Some(32.0), Some(100.0)),
            ("300 MB used of 200 MB", Some(200.0), Some(300.0)),
            ("(max=10 MB, this file=20 MB)", Some(10.0), Some(20.0)),
            ("slot1_2G@e7 was suspended >5m on /data/3TB", None, None),
        ];
        for (text, limit, used) in cases {
            assert_eq!(sizes(text), Sizes { limit, used }, "{text}");
        }
    }
}
