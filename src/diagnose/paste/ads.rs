//! Jobs' ads, as `condor_q -long` or `-json` prints them.

use super::wrapping;
use crate::event::value::Ad;
use crate::event::{classad, json};

/// An ad has one of these. Code and submit files also have lines with `=` in them.
const OF_A_JOB: [&str; 7] =
    ["ClusterId", "JobStatus", "HoldReason", "RemoveReason", "HoldReasonCode", "UserLog", "GlobalJobId"];
/// No value is wrapped over more lines than this.
const MAX_PIECES: usize = 100;
/// A prompt or a greeting may come before the JSON.
const MAX_LINES_BEFORE_JSON: usize = 20;

/// The lines of the long form, each whole again, with a blank line between ads.
pub(super) fn whole_lines(lines: &[&str]) -> String {
    let starts_one = |line: &str| {
        let (name, rest) = line.trim().split_once(' ').unwrap_or_default();
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') && (rest == "=" || rest.starts_with("= "))
    };
    let mut text = String::new();
    for mut pieces in
        lines.chunk_by(|line, next| !line.trim().is_empty() && !next.trim().is_empty() && !starts_one(next))
    {
        pieces = &pieces[..pieces.len().min(MAX_PIECES)];
        // What follows a finished string or a number is not part of it.
        let is_finished = |line: &&str| {
            line.trim_end().ends_with('"')
                || line.rsplit("= ").next().is_some_and(|value| value.trim().parse::<f64>().is_ok())
        };
        let end = pieces.iter().position(is_finished).map_or(pieces.len(), |at| at + 1);
        text.extend([&wrapping::join(&pieces[..end]), "\n"]);
    }
    text
}

pub(super) fn of_long_form(text: &str) -> Vec<Ad<'_>> {
    let mut ads = Vec::new();
    let mut ad = Ad::default();
    for line in text.lines() {
        if line.is_empty() && ad.0.len() > 1 {
            ads.push(std::mem::take(&mut ad));
        }
        for (name, value) in classad::long_form(line) {
            // `grep` leaves no blank line between ads.
            if name == "HoldReason" && ad.get(name).is_some() {
                ads.push(std::mem::take(&mut ad));
            }
            ad.0.push((name.into(), value));
        }
    }
    ads.push(ad);
    ads.retain(is_of_a_job);
    ads
}

pub(super) fn of_json(text: &str) -> Option<Vec<Ad<'_>>> {
    let mut rest = text;
    for _ in 0..MAX_LINES_BEFORE_JSON {
        if rest.trim_start().starts_with(['[', '{'])
            && let Some(mut ads) = json::ads(rest)
        {
            ads.retain(is_of_a_job);
            return Some(ads);
        }
        rest = rest.split_once('\n')?.1;
    }
    None
}

fn is_of_a_job(ad: &Ad<'_>) -> bool {
    OF_A_JOB.iter().any(|name| ad.get(name).is_some())
}
