"""The package's exceptions. The native module raises them too."""

from collections.abc import Sequence
from typing import NamedTuple


class Mistake(NamedTuple):
    """One thing that is wrong with the input. A mistake in an argument has no file, line or column."""

    cause: str
    help: str | None = None
    file: str | None = None
    line: int | None = None
    column: int | None = None


class Error(Exception):
    """The base of every exception that trimtab defines."""


class InputError(Error, ValueError):
    """A file, a row, a what-if or an argument is wrong. Its other attributes are those of the first of `mistakes`."""

    def __init__(self, text: str, mistakes: Sequence[tuple[str, str | None, tuple[str, int, int] | None]] = ()) -> None:
        super().__init__(text)
        self.mistakes = [Mistake(cause, help, *(place or ())) for cause, help, place in mistakes] or [Mistake(text)]
        self.cause, self.help, self.file, self.line, self.column = self.mistakes[0]


class UnsafePlanError(Error):
    """The checker has refused a plan on its cluster, so it is neither exported nor drawn."""


class InternalError(Error):
    """A bug in trimtab, or a system that would start no thread."""


class ImportNote(UserWarning):
    """An import has assumed something, left it out or pinned it. `Cluster.notes` has the same as records."""
