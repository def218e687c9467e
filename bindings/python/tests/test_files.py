"""Other libraries read our streams and our files, and find the values of our CSV."""

from collections.abc import Callable
from pathlib import Path

import duckdb
import polars
import pyarrow
import pyarrow.ipc
import pyarrow.parquet
import pytest
from common import SHOP, TYPES, assert_same, command, parsed, values

import dynadat

SCALE = 0.002
TABLES = ["customer", "part", "orders", "lineitem", "every", "nothing"]


def table_of(name: str) -> dynadat.Table:
    return (dynadat.load(SHOP, seed=7, scale=SCALE).tables | dynadat.load(TYPES, seed=7).tables)[name]


def through_duckdb(frame: dynadat.Table | pyarrow.Table) -> pyarrow.Table:
    # DuckDB takes halves from Parquet, and not from Arrow.
    schema = pyarrow.schema(frame) if isinstance(frame, dynadat.Table) else frame.schema
    if pyarrow.float16() in schema.types:
        place = schema.types.index(pyarrow.float16())
        frame = pyarrow.table(frame).cast(schema.set(place, schema.field(place).with_type(pyarrow.float32())))
    return pyarrow.table(duckdb.sql("from frame"))


def duckdb_parquet(path: str) -> pyarrow.Table:
    rows = duckdb.read_parquet(path)
    # Parquet has no type for a length of time, so DuckDB sees the microseconds.
    return pyarrow.table(
        rows.select("* replace (to_microseconds(pause) as pause)") if "pause" in rows.columns else rows
    )


def arrow_file(path: Path) -> pyarrow.Table:
    return pyarrow.ipc.open_file(path).read_all()


# Each takes a table, and the path of its files without their ending.
READERS: dict[str, Callable[[dynadat.Table, str], pyarrow.Table]] = {
    "pyarrow-stream": lambda table, _: pyarrow.table(table),
    "pyarrow-dictionaries": lambda table, _: pyarrow.table(table.with_dictionaries()),
    "pyarrow-parquet": lambda _, path: pyarrow.parquet.read_table(f"{path}.parquet"),
    "pyarrow-arrow": lambda _, path: arrow_file(Path(f"{path}.arrow")),
    "polars-stream": lambda table, _: polars.DataFrame(table).to_arrow(),
    "polars-dictionaries": lambda table, _: polars.DataFrame(table.with_dictionaries()).to_arrow(),
    "polars-parquet": lambda _, path: polars.read_parquet(f"{path}.parquet").to_arrow(),
    "polars-arrow": lambda _, path: polars.read_ipc(f"{path}.arrow").to_arrow(),
    "duckdb-stream": lambda table, _: through_duckdb(table),
    "duckdb-dictionaries": lambda table, _: through_duckdb(table.with_dictionaries()),
    "duckdb-parquet": lambda _, path: duckdb_parquet(f"{path}.parquet"),
    # By itself DuckDB reads Arrow files only with an extension, which it would download.
    "duckdb-arrow": lambda _, path: through_duckdb(arrow_file(Path(f"{path}.arrow"))),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("files")
    for form in ("csv", "parquet", "arrow"):
        command("generate", SHOP, f"scale={SCALE}", "--seed", 7, "--format", form, "--out", folder)
        command("generate", TYPES, "--seed", 7, "--format", form, "--out", folder)
    return folder


@pytest.mark.parametrize("name", TABLES)
def test_each_library_finds_the_values_of_the_csv(folder: Path, name: str, subtests: pytest.Subtests) -> None:
    table = table_of(name)
    expected = parsed((folder / f"{name}.csv").read_bytes().decode(), pyarrow.schema(table))
    assert len(expected[table.columns[0]]) == table.count()
    for reader, read in READERS.items():
        with subtests.test(reader):
            assert_same(values(read(table, str(folder / name))), expected)


def test_the_table_of_every_type_has_nulls_and_empty_values() -> None:
    every = values(pyarrow.table(table_of("every")))
    for name, empty in [("choice", ""), ("text", ""), ("raw", b""), ("vector", [])]:
        assert None in every[name]
        assert empty in every[name]
    assert max(every["wide"]) > 2**63


@pytest.mark.parametrize("name", TABLES[:-1])
def test_parquet_keeps_the_types_of_the_stream(folder: Path, name: str) -> None:
    assert pyarrow.parquet.read_schema(folder / f"{name}.parquet").types == pyarrow.schema(table_of(name)).types


def test_parquet_is_no_larger_than_pyarrows(tmp_path: Path) -> None:
    command("generate", SHOP, "scale=0.03", "--format", "parquet", "--out", tmp_path)
    for name, table in dynadat.load(SHOP, scale=0.03).tables.items():
        ours, theirs = tmp_path / f"{name}.parquet", tmp_path / "pyarrow.parquet"
        pyarrow.parquet.write_table(pyarrow.table(table), theirs, compression="snappy")
        assert pyarrow.parquet.read_metadata(ours).row_group(0).column(0).compression == "SNAPPY"
        assert ours.stat().st_size <= theirs.stat().st_size, name
