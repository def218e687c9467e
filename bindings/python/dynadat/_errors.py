"""What the package raises. Each exception keeps its arguments, so it can be pickled."""

from collections.abc import Sequence
from typing import NamedTuple


class Error(Exception):
    """The base of dynadat's exceptions."""


class Diagnostic(NamedTuple):
    """One reason why a program was refused. Lines and columns count from 1."""

    code: str
    message: str
    file: str | None
    line: int | None
    column: int | None
    hint: str | None
    text: str
    """All of those, with the line of source."""


class BuildError(Error):
    """A program was refused."""

    def __init__(
        self, diagnostics: Sequence[tuple[str, str, str | None, int | None, int | None, str | None, str]]
    ) -> None:
        super().__init__(diagnostics)
        self.diagnostics = tuple(Diagnostic(*fields) for fields in diagnostics)

    def __str__(self) -> str:
        return "\n".join(diagnostic.text for diagnostic in self.diagnostics)


class EvalError(Error):
    """A row failed."""

    def __init__(
        self, message: str, binding: str | None, line: int | None, column: int | None, row: int | None
    ) -> None:
        super().__init__(message, binding, line, column, row)
        self.binding = binding
        self.line = line
        self.column = column
        self.row = row

    def __str__(self) -> str:
        return str(self.args[0])


class UnknownNameError(Error, KeyError):
    """There is no such table, column or output."""

    def __str__(self) -> str:
        # `KeyError` would quote it.
        return str(self.args[0])


class ProgramWarning(UserWarning):
    """A program builds, and may not do what was meant."""
