//! Option values, as people type them.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::event::time::{self, DAY};
use crate::event::{Kind, Timestamp};
use crate::job::JobPattern;
use crate::results::Grouping;
use crate::submit;

/// `300ms`, `90s`, `2h`, or a number of seconds.
pub(super) fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    // A capital M means months to humantime, and never to a user.
    seconds
        .or_else(|| humantime::parse_duration(&text.to_lowercase()).ok())
        .ok_or_else(|| "expected a duration such as 300ms, 90s or 2h".into())
}

/// `2GB` or `500 MiB`. A bare number would be MB for memory and KB for disk, so it is refused.
pub(super) fn megabytes(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().replace(['i', 'I'], "");
    let size = submit::size(&text, 1 << 20).filter(|&size| size > 0 && text.ends_with(char::is_alphabetic));
    size.ok_or("expected a size with its unit, such as 500MB or 16GB")
}

/// A date, with or without a time of day, or a duration before now.
pub(super) fn moment(text: &str) -> Result<i64, String> {
    let text = text.trim().to_lowercase();
    let day = |days_ago: i64| Timestamp::local(time::now() - days_ago * DAY).plain().chars().take(10).collect();
    let date: String = match text.as_str() {
        "today" => day(0),
        "yesterday" => day(1),
        _ => text.replace('/', "-"),
    };
    let whole = |rest: &str| match Timestamp::parse(&format!("{date}{rest}")) {
        Ok(("", time)) if time.is_a_real_date() => Some(time.unix_seconds()),
        _ => None,
    };
    let ago = || Some(time::now().saturating_sub(seconds_ago(&text)?));
    ["", ":00", " 00:00:00"].into_iter().find_map(whole).or_else(ago).ok_or_else(|| {
        "expected a time such as 2025-03-04, \"2025-03-04 10:00\" or today, with the year first, \
         or a time ago such as 2h"
            .into()
    })
}

fn seconds_ago(text: &str) -> Option<i64> {
    let ago = humantime::parse_duration(text.to_lowercase().trim().trim_end_matches("ago").trim()).ok()?;
    Some(ago.as_secs().try_into().unwrap_or(i64::MAX))
}

#[derive(Clone, Copy)]
pub(super) struct Since {
    pub time: i64,
    /// If it was given as a time ago.
    pub seconds_ago: Option<i64>,
}

pub(super) fn since(text: &str) -> Result<Since, String> {
    Ok(Since { time: moment(text)?, seconds_ago: seconds_ago(text) })
}

#[derive(Clone)]
pub(super) enum IdOrName {
    Id(JobPattern),
    Name(String),
}

/// A word with no letter is meant as an id.
pub(super) fn id_or_name(text: &str) -> Result<IdOrName, &'static str> {
    if text.contains(char::is_alphabetic) { Ok(IdOrName::Name(text.into())) } else { text.parse().map(IdOrName::Id) }
}

/// An event's name, HTCondor's name for it, or its number.
pub(super) fn event_code(text: &str) -> Result<u16, String> {
    let text = text.trim();
    let is_named = |kind: &&Kind| {
        let short = kind.my_type.trim_start_matches("Job").trim_end_matches("Event");
        [kind.name, kind.my_type, short].iter().any(|name| name.eq_ignore_ascii_case(text))
    };
    text.parse().ok().or_else(|| Kind::ALL.iter().find(is_named).map(|kind| kind.code)).ok_or_else(|| {
        format!(
            "expected a number, or one of: {}",
            Kind::ALL.iter().take(17).map(|kind| kind.name).collect::<Vec<_>>().join(", ")
        )
    })
}

/// One of `all`, by name.
pub(super) fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    all: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.map(name))
        .try_map(move |text| all.into_iter().find(|&it| name(it).eq_ignore_ascii_case(&text)).ok_or("not a known name"))
}

#[derive(clap::Args)]
pub(super) struct By {
    /// What makes a group. `batch` takes a job's map, DAG or batch name, and else its cluster
    #[arg(long = "by", value_name = "WHAT", default_value = "batch", ignore_case = true,
          value_parser = one_of(Grouping::ALL, Grouping::name))]
    pub grouping: Grouping,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_has_several_spellings_and_no_guesses() {
        let midnight = moment("2025-03-04T00:00:00").unwrap();
        assert_eq!(["2025-03-04", "2025/03/04", " 2025-03-04 00:00 "].map(|text| moment(text).unwrap()), [midnight; 3]);
        assert!(["03/04/2025", "03/04 10:00:00", "2025-02-30", "5"].iter().all(|text| moment(text).is_err()));
    }
}
