//! What HTCondor's hold and vacate codes mean.

use crate::diagnose::classify::{PLUGIN_TIMED_OUT, Reason, Statement, errno};
use crate::job::HoldCode;

/// A line a code: number, name, meaning, and the kind of its subcode, or `number=meaning;...`, or both.
const TABLE: &str = include_str!("codes.tsv");
/// A wait status has the exit code in its second byte, and a signal in its first.
const EXIT_CODE_UNIT: i32 = 256;

pub(crate) struct Code {
    pub number: i32,
    pub name: &'static str,
    pub meaning: &'static str,
    subcodes: &'static str,
}

impl Code {
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.lines().filter_map(|line| {
            let mut cells = line.split('\t');
            let (number, name, meaning) = (cells.next()?.parse().ok()?, cells.next()?, cells.next()?);
            Some(Self { number, name, meaning, subcodes: cells.next().unwrap_or_default() })
        })
    }

    pub fn of(code: HoldCode) -> Option<Self> {
        Self::all().find(|known| known.number == code.0)
    }

    fn subcode(&self, subcode: i32, is_plugin: bool) -> Option<String> {
        let listed = self.subcodes.split(';').find_map(|entry| entry.strip_prefix(&format!("{subcode}=")));
        if let Some(meaning) = listed {
            return Some(meaning.into());
        }
        Some(match (self.subcodes.split(';').next()?, subcode) {
            ("transfer", PLUGIN_TIMED_OUT) => "the plugin ran out of time".into(),
            ("transfer", 1..) if subcode % EXIT_CODE_UNIT == 0 => {
                format!("the plugin's exit code was {}", subcode / EXIT_CODE_UNIT)
            }
            ("transfer", 400..600) => format!("HTTP status {subcode}, {}", http_meaning(subcode as u16)),
            ("transfer" | "errno", _) if !is_plugin => errno::words(errno::from_number(subcode)?),
            ("hook", ..=-1) => format!("signal {} killed the hook", subcode.unsigned_abs()),
            ("hook", 1..) => format!("the hook's exit status was {subcode}"),
            ("checkpoint", EXIT_CODE_UNIT..) => format!("the job's exit code was {}", subcode / EXIT_CODE_UNIT),
            ("checkpoint", 1..128) => format!("signal {subcode} killed the job"),
            _ => return None,
        })
    }
}

/// `code 13 (TransferInputError): ...; subcode 2: No such file or directory`.
pub(super) fn describe(code: Option<HoldCode>, reason: &Reason<'_>) -> Option<String> {
    let code = code.filter(|_| reason.code.is_some() || reason.text.is_empty())?;
    let Some(known) = Code::of(code) else { return Some(format!("code {} is not one that htlog knows", code.0)) };
    let mut text = format!("code {} ({}): {}", known.number, known.name, known.meaning);
    if let Some(subcode) = reason.subcode
        && let Some(meaning) = known.subcode(subcode, matches!(reason.statement, Statement::Plugin(_)))
    {
        text += &format!("; subcode {subcode}: {meaning}");
    }
    Some(text)
}

pub(crate) fn http_meaning(status: u16) -> &'static str {
    match status {
        401 => "no valid credential was sent",
        403 => "access was denied",
        404 | 410 => "there is no such object",
        408 | 504 => "it timed out",
        409 => "the object exists already",
        429 => "too many requests",
        507 => "the server is out of space",
        500.. => "the server failed",
        _ => "the request was refused",
    }
}
