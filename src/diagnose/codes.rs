//! What HTCondor's hold and vacate codes mean.

use super::reason::Reason;

/// A line a code: number, name, meaning, and either the kind of its subcode or `number=meaning;...`.
const TABLE: &str = include_str!("codes.tsv");

pub(super) struct Code {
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

    pub fn of(number: i32) -> Option<Self> {
        Self::all().find(|code| code.number == number)
    }

    fn subcode(&self, subcode: i32, is_plugin: bool) -> Option<String> {
        Some(match (self.subcodes, subcode) {
            ("hook", 0) => "the hook did not run".into(),
            (_, 0) | ("", _) => return None,
            ("chosen", _) => "a number chosen by whoever wrote the policy or the command".into(),
            ("transfer", -1001) => "no plugin handles this kind of URL".into(),
            ("transfer", -1002) => "the plugin does not work".into(),
            ("transfer", -1003) => "the plugin could not be started".into(),
            ("transfer", -1004) => "the plugin reported nothing".into(),
            ("transfer", 62) => "the plugin ran out of time".into(),
            ("transfer", 256..) if subcode % 256 == 0 => format!("the plugin's exit code was {}", subcode / 256),
            ("transfer", 400..600) => format!("HTTP status {subcode}, {}", http_meaning(subcode as u16)),
            ("transfer", 1..) if is_plugin => "the plugin's own status".into(),
            ("transfer" | "errno", 1..134) => errno_words(subcode),
            ("hook", -1000) => "the job goes back to the queue".into(),
            ("hook", ..0) => format!("signal {} killed the hook", subcode.unsigned_abs()),
            ("hook", _) => format!("the hook's exit status was {subcode}"),
            ("checkpoint", -1) => "the checkpoint could not be uploaded".into(),
            ("checkpoint", 1..128) => format!("the job's wait status: signal {subcode}"),
            ("checkpoint", 256..) => format!("the job's wait status: exit code {}", subcode / 256),
            ("GRAM error", _) => "Globus's own error number".into(),
            (listed, _) => listed.split(';').find_map(|entry| entry.strip_prefix(&format!("{subcode}=")))?.into(),
        })
    }
}

/// `code 13 (TransferInputError): ...; subcode 2: No such file or directory`.
pub(super) fn describe(reason: &Reason<'_>) -> Option<String> {
    let number = reason.code?;
    let Some(code) = Code::of(number) else { return Some(format!("code {number} is not one that htlog knows")) };
    let decoded =
        |subcode| Some(format!("; subcode {subcode}: {}", code.subcode(subcode, reason.is_plugin_failure())?));
    Some(format!(
        "code {number} ({}): {}{}",
        code.name,
        code.meaning,
        reason.subcode.and_then(decoded).unwrap_or_default()
    ))
}

pub(super) fn errno_words(errno: i32) -> String {
    let text = std::io::Error::from_raw_os_error(errno).to_string();
    text.split(" (os error").next().unwrap_or_default().into()
}

pub(super) fn http_meaning(status: u16) -> &'static str {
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
