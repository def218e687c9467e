"""A data source for Spark 4. The driver compiles the program and ships its bytecode, and each task makes its own shard.

>>> dynadat.spark.register(spark)
>>> spark.read.format("dynadat").option("table", "lineitem").option("scale", 100).load("shop.polydat")
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from typing import ClassVar

import pyarrow
from pyspark.sql import SparkSession
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from ._program import load, read_program
from ._rows import Rows

__all__ = ["register"]

# Unless `partitions` is given, a task has from FEWEST_ROWS to MOST_ROWS top rows, in at most MOST_PARTITIONS tasks.
FEWEST_ROWS = 10_000
MOST_ROWS = 2_000_000
MOST_PARTITIONS = 100_000

# Spark has no unsigned integers and no halves. Each of these holds every value of the other.
_WIDER = {
    pyarrow.uint8(): pyarrow.int16(),
    pyarrow.uint16(): pyarrow.int32(),
    pyarrow.uint32(): pyarrow.int64(),
    pyarrow.uint64(): pyarrow.decimal128(20, 0),
    pyarrow.float16(): pyarrow.float32(),
}


def _spark_type(kind: pyarrow.DataType) -> pyarrow.DataType:
    if isinstance(kind, pyarrow.BaseExtensionType):
        return _spark_type(kind.storage_type)
    if pyarrow.types.is_list(kind):
        return pyarrow.list_(_spark_type(kind.value_type))
    return _WIDER.get(kind, kind)


def _spark_schema(rows: Rows) -> pyarrow.Schema:
    fields = pyarrow.schema(rows)
    return pyarrow.schema([pyarrow.field(field.name, _spark_type(field.type), field.nullable) for field in fields])


def _integer(options: dict[str, str], name: str, least: int = 0) -> int | None:
    """Takes an option out, if it is there."""
    text = options.pop(name, None)
    if text is None:
        return None
    if not (text.strip().isdecimal() and int(text) >= least):
        raise ValueError(f"expected a whole number of at least {least} for the option `{name}`, found `{text}`")
    return int(text)


def _params(options: Mapping[str, str], path: str) -> dict[str, str]:
    """Spark gives the names of options in lower case, so each gets the spelling that the program declares."""
    declared = set(re.findall(r"\b(?:param|extern)\s+(\w+)", read_program(path).decode(errors="replace")))
    params = {}
    for option, value in options.items():
        name = option.removeprefix("param.")
        spellings = sorted(spelling for spelling in declared if spelling.lower() == name)
        if len(spellings) > 1:
            raise ValueError(f"Spark cannot tell `{'` from `'.join(spellings)}`; rename one")
        params[spellings[0] if spellings else name] = value
    return params


def _chosen_rows(options: dict[str, str], folder: str) -> Rows:
    path, table, columns = (options.pop(name, None) for name in ("path", "table", "columns"))
    if path is None:
        raise ValueError('expected the file of one program, as in `.load("shop.polydat")`')
    path = os.path.join(folder, path)
    seed, count, start = (_integer(options, name) for name in ("seed", "rows", "start"))
    names = None if columns is None else [name.strip() for name in columns.split(",")]
    program = load(path, seed=seed, params=_params(options, path))
    if table is not None and count is None and start is None:
        return program[table] if names is None else program[table].select(*names)
    if table is None and count is not None:
        return program.rows(count, start=start or 0, columns=names)
    tables = ", ".join(program) or "none"
    raise ValueError(f"expected either the option `table` ({path} has {tables}), or `rows` and perhaps `start`")


class _Reader(DataSourceReader):
    """It is pickled for the executors, and its program with it, as bytecode."""

    def __init__(self, rows: Rows, shards: int) -> None:
        self.rows = rows
        self.shards = shards

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(index) for index in range(self.shards)]

    def read(self, partition: InputPartition) -> Iterator[pyarrow.RecordBatch]:
        schema = _spark_schema(self.rows)
        with pyarrow.RecordBatchReader.from_stream(self.rows.shard(partition.value, self.shards)) as batches:
            is_unchanged = batches.schema.equals(schema)
            for batch in batches:
                yield batch if is_unchanged else batch.cast(schema)


class _Source(DataSource):
    cores: ClassVar[int]
    folder: ClassVar[str]

    def __init__(self, options: dict[str, str]) -> None:
        super().__init__(options)
        left = {name.lower(): value for name, value in options.items()}
        shards = _integer(left, "partitions", least=1)
        # The file is read once, so every action on the frame sees the same program.
        self.rows = _chosen_rows(left, self.folder)
        size = self.rows.span.stop - self.rows.span.start
        self.shards = shards or min(
            max(min(self.cores, size // FEWEST_ROWS), -(-size // MOST_ROWS), 1), MOST_PARTITIONS
        )

    @classmethod
    def name(cls) -> str:
        return "dynadat"

    def schema(self) -> StructType:
        return from_arrow_schema(_spark_schema(self.rows))

    def reader(self, schema: StructType) -> _Reader:
        own = self.schema()
        # Spark would read our buffers as the other types.
        if schema.simpleString() != own.simpleString():
            raise ValueError(
                f"the program's schema is {own.simpleString()}; leave out `.schema(...)`, and cast afterwards"
            )
        return _Reader(self.rows, self.shards)


def register(spark: SparkSession) -> None:
    """Adds the format "dynadat" to a session. Each executor must have this package and pyarrow."""
    # A source is made in a process with no session to ask, in the folder of the JVM.
    # Under Spark Connect there is no context either.
    has_context = isinstance(spark, SparkSession)
    parallelism = (
        spark.sparkContext.defaultParallelism if has_context else spark.conf.get("spark.sql.shuffle.partitions")
    )

    class Source(_Source):
        cores = int(parallelism or 1)
        folder = os.getcwd() if has_context else ""

    spark.dataSource.register(Source)
