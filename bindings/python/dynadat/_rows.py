"""What other libraries read, through Arrow's PyCapsule interface."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, NamedTuple

from . import _native, _preview
from ._arguments import unsigned

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._program import Program


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Rows:
    """Rows that are computed a batch at a time, each time that they are read. They can be pickled."""

    program: Program
    columns: tuple[str, ...]
    span: range
    """Their cycles, or their numbers in a table. For a child table, the numbers of their top ancestors."""

    def select(self, *columns: str) -> Self:
        """Only these columns, in this order. The others are not computed."""
        if not columns or len(set(columns)) < len(columns):
            raise ValueError(f"expected at least one column and none twice, found {list(columns)}")
        chosen = dataclasses.replace(self, columns=columns)
        # A wrong name is raised here, and not inside another library.
        chosen.__arrow_c_schema__()
        return chosen

    def shard(self, index: int, count: int) -> Self:
        """Part `index`, from 0, of `count` parts that hold these rows in order, as `--shard` cuts them."""
        index, count = unsigned("index", index), unsigned("count", count)
        if index >= count:
            raise ValueError(f"expected the index of one of {count} shards, from 0, found {index}")
        size = self.span.stop - self.span.start
        return dataclasses.replace(self, span=self.span[size * index // count : size * (index + 1) // count])

    def count(self) -> int:
        """How many rows there are. Of a child table, it costs a pass over the parents."""
        return self._source().count()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._source().stream()

    def __arrow_c_schema__(self) -> object:
        return self._source().schema()

    def __repr__(self) -> str:
        return _preview.as_text(self._title(), self.columns, self._source())

    def _repr_html_(self) -> str:
        return _preview.as_html(self._title(), self.columns, self._source())

    def _title(self) -> str:
        return f"{self.count():,} rows"

    def _source(self) -> _native.Rows:
        return self._source_in(None, False)

    def _source_in(self, table: str | None, has_dictionaries: bool) -> _native.Rows:
        first, count = self.span.start, self.span.stop - self.span.start
        return _native.Rows(self.program._native, table, self.columns, first, count, has_dictionaries)


class ForeignKey(NamedTuple):
    """Columns that copy the primary key of one row of a table."""

    columns: tuple[str, ...]
    table: str


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Table(Rows):
    """The rows of one of a program's tables."""

    name: str
    parent: str | None
    primary_key: tuple[str, ...]
    foreign_keys: tuple[ForeignKey, ...]
    has_dictionaries: bool = False

    def with_dictionaries(self) -> Self:
        """Gives each choice among constant strings as a dictionary, which is a categorical in Polars and pandas."""
        return dataclasses.replace(self, has_dictionaries=True)

    def _title(self) -> str:
        return f"{self.name} (in {self.parent})" if self.parent else f"{self.name} ({super()._title()})"

    def _source(self) -> _native.Rows:
        return self._source_in(self.name, self.has_dictionaries)


class Results:
    """What `Program.apply` has computed. It is held in memory, and can be read again and again."""

    def __init__(self, batches: _native.Results, columns: tuple[str, ...]) -> None:
        self._batches = batches
        self.columns = columns

    def count(self) -> int:
        """How many rows there are."""
        return self._batches.count()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._batches.stream()

    def __arrow_c_schema__(self) -> object:
        return self._batches.schema()

    def __repr__(self) -> str:
        return f"<dynadat.Results: {self.count():,} rows of {', '.join(self.columns)}>"
