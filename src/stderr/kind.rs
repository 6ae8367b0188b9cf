//! The kinds of error that have advice of their own.

use rustix::io::Errno;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ErrorKind {
    Storage(StorageError),
    MissingSoftware(MissingSoftware),
    /// The host's memory, and not a GPU's.
    OutOfMemory,
    /// A shell's report of SIGKILL, which is often, but not always, for want of memory.
    Killed,
    /// The program was built on a newer system, and needs this version of a library, such as `GLIBC_2.34`.
    OldLibrary(String),
    /// The program looked for a home folder, and the job has none.
    NoHome,
    /// A script has Windows line ends, which its shell reads as a part of each line.
    WindowsLineEnds,
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StorageError {
    pub fault: StorageFault,
    pub errno: Errno,
    pub path: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum StorageFault {
    NoSpace,
    Quota,
    /// An AFS folder has as many names as it can hold.
    DirectoryFull,
    Io,
    ReadOnly,
    NoHardLinks,
    NoLocks,
    PermissionDenied,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct MissingSoftware {
    pub software: Software,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Software {
    Command,
    SharedLibrary,
    PythonModule,
    RPackage,
    JuliaPackage,
    JavaClass,
    PerlModule,
}

impl Software {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Command => "command",
            Self::SharedLibrary => "shared library",
            Self::PythonModule => "Python module",
            Self::RPackage => "R package",
            Self::JuliaPackage => "Julia package",
            Self::JavaClass => "Java class",
            Self::PerlModule => "Perl module",
        }
    }
}

/// The C library's words, less the first letter, which Go and others write small.
const ERRNO_TEXTS: &[(Errno, &str)] = &[
    (Errno::NOSPC, "o space left on device"),
    (Errno::DQUOT, "isk quota exceeded"),
    (Errno::FBIG, "ile too large"),
    (Errno::REMOTEIO, "emote I/O error"),
    (Errno::IO, "nput/output error"),
    (Errno::NOTCONN, "ransport endpoint is not connected"),
    (Errno::STALE, "tale file handle"),
    (Errno::STALE, "tale NFS file handle"),
    (Errno::ROFS, "ead-only file system"),
    (Errno::NOLCK, "o locks available"),
    (Errno::ACCESS, "ermission denied"),
    (Errno::PERM, "peration not permitted"),
    (Errno::OPNOTSUPP, "peration not supported"),
    (Errno::NOSYS, "unction not implemented"),
];

/// The words that come before the name of what is missing.
const BEFORE_NAMES: &[(Software, &str)] = &[
    (Software::PythonModule, "No module named "),
    (Software::RPackage, "there is no package called "),
    (Software::JuliaPackage, "ArgumentError: Package "),
    (Software::JavaClass, "ClassNotFoundException: "),
    (Software::JavaClass, "Could not find or load main class "),
    (Software::PerlModule, "you may need to install the "),
    (Software::Command, "command not found: "),
];

/// `above` has the lines before it, which show whether the failed call made a link.
pub(super) fn of(line: &str, above: &[&str]) -> ErrorKind {
    if let Some(missing) = missing_software(line) {
        ErrorKind::MissingSoftware(missing)
    } else if let Some(version) = library_version(line) {
        ErrorKind::OldLibrary(version.into())
    } else if has_no_home(line) {
        ErrorKind::NoHome
    } else if [r"$'\r': command not found", "^M: bad interpreter", r"\r': No such file"]
        .iter()
        .any(|it| line.contains(it))
    {
        ErrorKind::WindowsLineEnds
    } else if let Some(error) = storage_error(line, above) {
        ErrorKind::Storage(error)
    } else if is_out_of_memory(line) {
        ErrorKind::OutOfMemory
    } else if is_killed(line) {
        ErrorKind::Killed
    } else {
        ErrorKind::Other
    }
}

pub(super) fn names_a_cause(line: &str) -> bool {
    of(line, &[]) != ErrorKind::Other
}

/// `Killed`, or bash's `run.sh: line 3: 4102 Killed    python fit.py`.
pub(super) fn is_killed(line: &str) -> bool {
    split(line, "Killed").is_some_and(|(before, after)| {
        let is_after_pid = before.trim_end().ends_with(|c: char| c.is_ascii_digit()) && after.starts_with("  ");
        is_after_pid || (before.is_empty() && after.is_empty())
    })
}

/// ``./fit: /lib64/libc.so.6: version `GLIBC_2.34' not found (required by ./fit)``.
fn library_version(line: &str) -> Option<&str> {
    let (before, _) = split(line, " not found")?;
    let version = before.rsplit_once("version ")?.1.trim_matches(['`', '\'', '‘', '’']);
    (before.contains(".so") && version.contains('_') && !version.contains(' ')).then_some(version)
}

fn has_no_home(line: &str) -> bool {
    const UNSET: [&str; 9] = [
        "not set",
        "not defined",
        "unset",
        "unbound variable",
        "ndefined variable",
        "parameter not set",
        "must be set",
        "KeyError",
        "are defined",
    ];
    // JAVA_HOME and its like are other variables.
    let names_it =
        line.contains("HOME") && line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| it == "HOME");
    // With an empty HOME, `$HOME/.cache` is `/.cache`.
    let is_in_the_root = line.contains("ermission denied") && path_in(line).is_some_and(|path| path.starts_with("/."));
    (names_it && UNSET.iter().any(|words| line.contains(words)))
        || is_in_the_root
        || line.contains("ould not determine home directory")
}

fn is_out_of_memory(line: &str) -> bool {
    const PHRASES: &[&str] = &[
        "MemoryError",
        "std::bad_alloc",
        "annot allocate memory",
        "cannot allocate vector of size",
        "ut of memory",
        "memory exhausted",
    ];
    PHRASES.iter().any(|phrase| line.contains(phrase))
        && !["CUDA", "cuda", "GPU", "HIP"].iter().any(|word| line.contains(word))
}

fn missing_software(line: &str) -> Option<MissingSoftware> {
    let found = |software, name: &str| {
        let name = name.trim_matches(|c| "'\"`‘’“”,;:)".contains(c));
        (!name.is_empty()).then(|| MissingSoftware { software, name: name.into() })
    };
    for &(software, words) in BEFORE_NAMES {
        if let Some((_, after)) = split(line, words) {
            return found(software, after.split(' ').next()?);
        }
    }
    if let Some((before, _)) = split(line, ": cannot open shared object file: No such") {
        return found(Software::SharedLibrary, last_word(before));
    }
    if let Some((before, _)) = split(line, ": bad interpreter: No such") {
        // A script that was saved with Windows line ends has its interpreter, and needs another fix.
        return found(Software::Command, last_word(before)).filter(|_| !before.ends_with("^M"));
    }
    if let Some(before) = line.strip_suffix(": command not found").or(line.strip_suffix(": Command not found.")) {
        return found(Software::Command, last_word(before)).filter(|_| !before.contains("\\r"));
    }
    // dash: `run.sh: 12: root: not found`.
    if let Some((before, name)) = line.strip_suffix(": not found").and_then(|before| before.rsplit_once(": ")) {
        let has_line_number = before.split(": ").any(|part| part.trim_start_matches("line ").parse::<u32>().is_ok());
        return found(Software::Command, name).filter(|_| has_line_number);
    }
    let name = line
        .strip_prefix("/usr/bin/")
        .unwrap_or(line)
        .strip_prefix("env: ")?
        .strip_suffix(": No such file or directory")?;
    found(Software::Command, name).filter(|_| !name.contains("\\r"))
}

/// As `split_once`, which takes long to set up for words that most lines lack.
fn split<'l>(line: &'l str, words: &str) -> Option<(&'l str, &'l str)> {
    if line.contains(words) { line.split_once(words) } else { None }
}

fn last_word(text: &str) -> &str {
    text.rsplit(' ').next().unwrap_or(text)
}

fn storage_error(line: &str, above: &[&str]) -> Option<StorageError> {
    let named = ERRNO_TEXTS.iter().find(|(_, text)| line.contains(text)).map(|&(errno, _)| errno);
    let is_lock = line.contains("nable to lock file");
    let errno = named.or_else(|| python_errno(line)).or(is_lock.then_some(Errno::NOLCK))?;
    let path = path_in(line);
    let fault = match errno {
        Errno::NOSPC => StorageFault::NoSpace,
        Errno::DQUOT => StorageFault::Quota,
        Errno::FBIG if path.is_some_and(|path| path.starts_with("/afs/")) => StorageFault::DirectoryFull,
        Errno::IO | Errno::NOTCONN | Errno::STALE | Errno::REMOTEIO => StorageFault::Io,
        Errno::ROFS => StorageFault::ReadOnly,
        // Here another process has the lock, so locks work.
        _ if is_lock && line.contains("temporarily unavailable") => return None,
        _ if is_lock || errno == Errno::NOLCK => StorageFault::NoLocks,
        Errno::PERM | Errno::NOSYS | Errno::OPNOTSUPP if is_hard_link(line, above) => StorageFault::NoHardLinks,
        Errno::ACCESS if !is_login_or_program(line) => StorageFault::PermissionDenied,
        _ => return None,
    };
    Some(StorageError { fault, errno, path: path.map(String::from) })
}

/// The number is there in any language.
fn python_errno(line: &str) -> Option<Errno> {
    let (number, _) = split(line, "[Errno ")?.1.split_once(']')?;
    let number: i32 = number.parse().ok()?;
    ERRNO_TEXTS.iter().map(|&(errno, _)| errno).find(|errno| errno.raw_os_error() == number)
}

fn is_hard_link(line: &str, above: &[&str]) -> bool {
    let mentions = |words: &[&str]| above.iter().chain([&line]).any(|it| words.iter().any(|word| it.contains(word)));
    let is_link = mentions(&["os.link", "hardlink", "hard link", " link(", ".link(", "link_to"]);
    let has_two_paths = line.contains("' -> '") && !mentions(&["rename", "replace", "move"]);
    (is_link || has_two_paths) && !mentions(&["symlink", "symbolic"])
}

/// ssh refused a login, or a shell could not run a program. Neither is a fault of a disk.
fn is_login_or_program(line: &str) -> bool {
    let denied = line.strip_suffix(": Permission denied").map_or("", last_word);
    let is_program = denied.starts_with("./") || denied.ends_with(".sh") || denied.ends_with(".py");
    is_program || line.contains("denied (") || line.contains("please try again")
}

/// The file that the failed call was about. That is the last one, since a shell starts with its script's name.
fn path_in(line: &str) -> Option<&str> {
    let quoted = line.split(['\'', '"', '‘', '’']).skip(1).step_by(2);
    let is_file_name = |text: &&str| text.contains('/') || (text.contains('.') && !text.contains(' '));
    if let Some(path) = quoted.filter(is_file_name).filter(|text| !text.contains("put/output")).last() {
        return Some(path);
    }
    let message = split(line, ": line ").map_or(line, |(_, message)| message);
    let words = message.split(' ').skip(1).map(|word| word.trim_matches([':', ',', '(', ')']));
    words.filter(|word| word.starts_with('/')).last()
}
