//! Our errors as the exceptions of `htlog.errors`.

use std::ffi::{CString, OsStr};
use std::fmt::Display;
use std::path::Path;

use pyo3::prelude::*;

use crate::view::printable;
use crate::{Error, ErrorKind, ParseCursorError};

const MODULE: &str = "htlog.errors";

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let (class, kind) = match error.kind() {
            ErrorKind::NotFound => ("NotFoundError", "not-found"),
            ErrorKind::NoLogs => ("NotFoundError", "no-logs"),
            ErrorKind::PermissionDenied => ("AccessError", "permission-denied"),
            ErrorKind::Unreadable => ("ReadError", "unreadable"),
            ErrorKind::Unresponsive => ("ReadError", "unresponsive"),
            ErrorKind::Stopped => ("ReadError", "stopped"),
            ErrorKind::NotALog => ("FormatError", "not-a-log"),
            ErrorKind::Invalid => ("FormatError", "invalid"),
            ErrorKind::ForeignCursor => ("CursorError", "foreign-cursor"),
        };
        exception(class, &error, error.path().as_os_str(), kind, error.raw_os_error())
    }
}

pub(super) fn bad_cursor(log: &Path, error: &ParseCursorError) -> PyErr {
    exception("CursorError", format_args!("{}: {error}", log.display()), log.as_os_str(), "bad-cursor", None)
}

fn exception(class: &str, message: impl Display, path: &OsStr, kind: &str, errno: Option<i32>) -> PyErr {
    let message = message.to_string();
    Python::attach(|py| {
        let made = py.import(MODULE).and_then(|it| it.call_method1(class, (printable(&message), path, kind, errno)));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// Gives a warning of this class, which fails if the program has made such warnings errors.
pub(super) fn warn(py: Python<'_>, class: &str, message: &str) -> PyResult<()> {
    // The user's loop is one frame above `Events.__next__`.
    const USERS_FRAME: i32 = 2;
    PyErr::warn(py, &py.import(MODULE)?.getattr(class)?, &CString::new(&*printable(message))?, USERS_FRAME)
}
