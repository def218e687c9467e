"""Builds programs."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import numbers
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, Protocol, TypeAlias

from . import _native
from ._arguments import names, unsigned
from ._errors import ProgramWarning
from ._rows import ForeignKey, Results, Rows, Table

Path: TypeAlias = str | os.PathLike[str]
Value: TypeAlias = bool | int | float | decimal.Decimal | datetime.date | datetime.timedelta | Path


class Frame(Protocol):
    """A table of pyarrow, Polars, pandas, DuckDB or any other library that has Arrow's PyCapsule interface."""

    def __arrow_c_stream__(self) -> object: ...


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """How a program is built, and what it may reach besides its own folder."""

    engine: Literal["auto", "native", "closures", "interpreter"] = "auto"
    libraries: Sequence[Path] = ()
    """Further folders of modules."""
    read: Sequence[Path] = ()
    """Folders and files that it may read."""
    write: Sequence[Path] = ()
    """Folders and files that it may write."""
    variables: Sequence[str] = ()
    """Environment variables that it may read."""
    strict: bool = False
    """Refuses implicit conversions and inferred coordinates."""
    untrusted: bool = False
    """Builds under the `sandbox` target, which overrides every grant, and the small limits for others' programs."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "variables", names("variables", self.variables))
        for field in ("libraries", "read", "write"):
            # They must mean the same in another process.
            object.__setattr__(self, field, tuple(map(os.path.abspath, names(field, getattr(self, field)))))


class Program:
    """A compiled program, from `load` or `compile`. It is immutable, any thread may use it, and it can be pickled."""

    def __init__(
        self,
        contents: bytes,
        label: str,
        folder: str | None,
        seed: int | None,
        values: Mapping[str, Value],
        options: Options,
    ) -> None:
        assignments = [(name, _text(name, value)) for name, value in values.items()]
        seed = None if seed is None else unsigned("seed", seed)
        self._native = _native.Program(contents, label, folder, seed, assignments, options)
        self._label, self._folder, self._options = label, folder, options

    def __reduce__(self) -> tuple[object, ...]:
        return Program, (self.to_bytecode(), self._label, self._folder, None, {}, self._options)

    def __getitem__(self, name: str) -> Table:
        parent, columns, primary_key, foreign_keys, top_rows = self._native.table(name)
        return Table(
            program=self,
            columns=tuple(columns),
            span=range(top_rows),
            name=name,
            parent=parent,
            primary_key=tuple(primary_key),
            foreign_keys=tuple(ForeignKey(tuple(key), table) for key, table in foreign_keys),
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._native.table_names())

    def __repr__(self) -> str:
        kind, parts = ("tables", list(self)) if self.tables else ("outputs", list(self.outputs))
        return f"<dynadat.Program {self._label}, with the {kind} {', '.join(parts)}>"

    @property
    def tables(self) -> dict[str, Table]:
        """Its tables, in the order of their statements."""
        return {name: self[name] for name in self}

    @property
    def outputs(self) -> tuple[str, ...]:
        """Its bindings and tiles outside any table."""
        return tuple(self._native.outputs())

    def rows(self, count: int, *, start: int = 0, columns: Sequence[str] | None = None) -> Rows:
        """Its outputs for `count` cycles from `start`, as `dynadat run` gives them. They are lazy."""
        start, count = unsigned("start", start), unsigned("count", count)
        if start + count > 1 << 64:
            raise ValueError(f"expected cycles below 2**64, found {count} from {start}")
        if unbound := self._native.inferred_coordinates():
            raise ValueError(
                f"nothing binds `{'`, `'.join(unbound)}`, so each would be the row's number; "
                f"bind them, or declare them with `input ({', '.join(unbound)})`"
            )
        rows = Rows(program=self, columns=(), span=range(start, start + count)).select(*self._chosen(columns))
        if cursors := self._native.cursors_of(rows.columns):
            raise ValueError(f"the rows read the cursor `{cursors[0]}`, which only `dynadat run` narrows or moves")
        return rows

    def apply(self, frame: Frame, *, columns: Sequence[str] | None = None) -> Results:
        """Computes its outputs for each row of a frame, whose columns feed the inputs that have their names."""
        if not hasattr(frame, "__arrow_c_stream__"):
            raise TypeError(
                f"expected a frame with `__arrow_c_stream__`, found {type(frame).__name__}; `pyarrow.table` makes one"
            )
        outputs = self._chosen(columns)
        return Results(_native.Results(self._native, frame.__arrow_c_stream__(), outputs), outputs)

    def to_bytecode(self) -> bytes:
        """The program with its seed and its params fixed, which `load`, `compile` and the command line take."""
        return self._native.to_bytecode()

    def _chosen(self, columns: Sequence[str] | None) -> tuple[str, ...]:
        if columns is not None:
            return names("columns", columns)
        if self._native.has_traversals():
            raise ValueError(f"the rows of {self._label} are those of a `for`, which only `dynadat run` writes")
        if not self.outputs:
            hint = f"; read one of its tables, as in `program[{next(iter(self))!r}]`" if self.tables else ""
            raise ValueError(f"{self._label} has no outputs{hint}")
        return self.outputs


def _text(name: str, value: object) -> str:
    """A value as it would follow `NAME=` on the command line."""
    match value:
        case bool():
            return "true" if value else "false"
        case decimal.Decimal():
            return f"{value:f}"
        case str() | numbers.Real():
            return str(value)
        case os.PathLike():
            return os.fsdecode(value)
        case datetime.date():
            return value.isoformat()
        case datetime.timedelta():
            minutes, rest = divmod(abs(value), datetime.timedelta(minutes=1))
            sign = "-" if value.days < 0 else ""
            return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{rest.seconds:02}.{rest.microseconds:06}"
    raise TypeError(f"expected a number, a bool, a text, a date or a time for `{name}`, found {type(value).__name__}")


def _warned(program: Program) -> Program:
    for message in program._native.warnings():
        warnings.warn(f"{program._label}:{message}", ProgramWarning, stacklevel=3)
    return program


def read_program(path: Path) -> bytes:
    with open(path, "rb") as file:
        # The build refuses what is longer, so an endless file is no danger.
        return file.read(_native.Program.most_bytes() + 1)


def load(
    path: Path,
    /,
    *,
    seed: int | None = None,
    params: Mapping[str, Value] | None = None,
    options: Options | None = None,
    **values: Value,
) -> Program:
    """Builds the source, IR text or bytecode in a file. The program may read modules and data files in its folder.

    Each further keyword gives a `param` or an extern its value. `params` does the same, for any name.
    """
    folder = os.path.dirname(os.path.abspath(path))
    values = {**(params or {}), **values}
    return _warned(Program(read_program(path), os.fspath(path), folder, seed, values, options or Options()))


def compile(
    source: str | bytes,
    /,
    *,
    seed: int | None = None,
    params: Mapping[str, Value] | None = None,
    options: Options | None = None,
    **values: Value,
) -> Program:
    """Builds source, IR text or bytecode, as `load` does. It may read only the files that `options` grants."""
    if not isinstance(source, str | bytes):
        raise TypeError(f"expected a program as str or bytes, found {type(source).__name__}; `load` takes a path")
    contents = source.encode() if isinstance(source, str) else source
    values = {**(params or {}), **values}
    return _warned(Program(contents, "program", None, seed, values, options or Options()))
