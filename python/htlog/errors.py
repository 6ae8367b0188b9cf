"""What htlog raises and warns of. Each exception is also the built-in one that fits it."""

from pathlib import Path
from typing import Any, Optional


class Error(Exception):
    """An input could not be read, or not all of it. Its text is one line: the path, and why."""

    path: Path
    kind: str
    """The cause, for a program to act on, such as `not-found`."""

    def __init__(self, message: str, path: str, kind: str, errno: Optional[int] = None) -> None:
        super().__init__(message)
        self.path = Path(path)
        self.kind = kind
        self.errno = errno

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), str(self.path), self.kind, self.errno)


class ReadError(Error, OSError):
    """The system could not read it, or its filesystem does not answer."""


class NotFoundError(ReadError, FileNotFoundError):
    """There is no such file or folder, or the folder has no log."""


class AccessError(ReadError, PermissionError):
    """You may not read it. On AFS, that is often a token that has expired."""


class FormatError(Error, ValueError):
    """It is no event log, or what it holds is not valid."""


class CursorError(Error, ValueError):
    """The cursor was cut short, or was made for another log or by a later htlog."""


class LogWarning(UserWarning):
    """What was given may not be all that happened."""


class DamageWarning(LogWarning):
    """A damaged part of a log was skipped, and an event may have been lost there."""


class RewriteWarning(LogWarning):
    """A log was cut or replaced. The events that follow are from its start."""
