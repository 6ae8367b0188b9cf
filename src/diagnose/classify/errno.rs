//! Linux's error numbers, as a reason gives them: by number or in words.

use rustix::io::Errno;

/// The highest number that Linux gives to programs.
const LAST: i32 = 133;

/// The C library's words for the errors that storage and exec give.
const IN_WORDS: &[(&str, Errno)] = &[
    ("disk quota exceeded", Errno::DQUOT),
    ("no space left on device", Errno::NOSPC),
    ("file too large", Errno::FBIG),
    ("exec format error", Errno::NOEXEC),
    ("permission denied", Errno::ACCESS),
    ("no such file or directory", Errno::NOENT),
    ("operation not permitted", Errno::PERM),
    ("input/output error", Errno::IO),
    ("not a directory", Errno::NOTDIR),
    ("is a directory", Errno::ISDIR),
    ("text file busy", Errno::TXTBSY),
    ("read-only file system", Errno::ROFS),
    ("file name too long", Errno::NAMETOOLONG),
    ("argument list too long", Errno::TOOBIG),
    ("too many levels of symbolic links", Errno::LOOP),
    ("operation not supported", Errno::OPNOTSUPP),
    ("transport endpoint is not connected", Errno::NOTCONN),
    ("stale file handle", Errno::STALE),
    ("stale nfs file handle", Errno::STALE),
    ("remote i/o error", Errno::REMOTEIO),
    ("connection timed out", Errno::TIMEDOUT),
    ("cannot allocate memory", Errno::NOMEM),
];

pub(crate) fn from_number(number: i32) -> Option<Errno> {
    (1..=LAST).contains(&number).then(|| Errno::from_raw_os_error(number))
}

/// The error whose words `text` starts with.
pub(super) fn from_words(text: &str) -> Option<Errno> {
    let starts_with = |words: &str| text.get(..words.len()).is_some_and(|start| start.eq_ignore_ascii_case(words));
    IN_WORDS.iter().find(|(words, _)| starts_with(words)).map(|&(_, errno)| errno)
}

/// The number in `(errno 2)`, `(errno=2: ...)` or `[Errno 2]`.
pub(super) fn stated(text: &str) -> Option<Errno> {
    let (_, rest) = text.rsplit_once("rrno")?;
    let rest = rest.trim_start_matches([' ', '=', ':']);
    from_number(rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?)
}

/// `No such file or directory`.
pub(crate) fn words(errno: Errno) -> String {
    let text = std::io::Error::from(errno).to_string();
    text.split(" (os error").next().unwrap_or_default().into()
}
