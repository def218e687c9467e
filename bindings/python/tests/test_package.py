"""The package as its users call it."""

import datetime
import decimal
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import duckdb
import pandas
import polars
import pyarrow
import pytest
from common import COMMAND, ROOT, SHOP, assert_same, command, examples, parsed, values

import dynadat

SQUARES = "input n: u64\nsquare := n * n\nword := draw.pattern('[a-z]{5}')"
RULE = "extern price: f64\nextern count: u64\nextern name: str = 'x'\ntotal := price * count\nlabel := '{name}!'"


@pytest.fixture(scope="module")
def shop() -> dynadat.Program:
    return dynadat.load(SHOP, seed=7, scale=0.001)


def test_it_is_installed_outside_the_checkout_and_imports_no_other_library() -> None:
    assert ROOT not in Path(dynadat.__file__).parents
    script = "import dynadat, sys; repr(dynadat.load(sys.argv[1])['part']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, SHOP], text=True).split()
    assert not {"pyarrow", "pyspark", "numpy", "typing_extensions"} & set(modules)


def test_the_manuals_examples_run(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(SHOP.parent)
    # DuckDB's query is lazy.
    query = "assert len(duckdb.sql('select mode, sum(price) from lineitem group by all').fetchall()) == 7"
    exec(f"{examples('python.md')}\n{query}", {})


def test_the_command_is_the_crates() -> None:
    assert f'\nversion = "{dynadat.__version__}"\n' in (ROOT / "Cargo.toml").read_text()
    assert command("--version") == f"dynadat {dynadat.__version__}\n"
    for arguments, status, said in [(["run", "missing"], 1, "cannot read missing"), (["rnu"], 2, "Usage: dynadat")]:
        done = subprocess.run([COMMAND, *arguments], capture_output=True, text=True)
        assert (done.returncode, said in done.stderr) == (status, True)


def test_a_table_describes_itself(shop: dynadat.Program) -> None:
    assert list(shop) == list(shop.tables) == ["customer", "part", "orders", "lineitem"]
    assert ("part" in shop, "parts" in shop) == (True, False)
    lineitem = shop["lineitem"]
    assert (lineitem.name, lineitem.parent, lineitem.primary_key) == ("lineitem", "orders", ("order_id", "line"))
    assert lineitem.foreign_keys == ((("order_id",), "orders"), (("part_id",), "part"))
    assert list(lineitem.columns) == pyarrow.schema(lineitem).names


def test_a_table_can_be_read_again_in_part_and_on_threads(shop: dynadat.Program) -> None:
    lineitem = shop["lineitem"]
    whole = pyarrow.table(lineitem)
    assert pyarrow.table(lineitem).equals(whole)
    assert pyarrow.table(lineitem.select("mode", "line")).equals(whole.select(["mode", "line"]))
    with ThreadPoolExecutor(4) as threads:
        shards = list(threads.map(pyarrow.table, [lineitem.shard(index, 7) for index in range(7)]))
    assert pyarrow.concat_tables(shards).equals(whole)
    assert lineitem.shard(3, 7).count() == shards[3].num_rows
    csv = command("generate", SHOP, "scale=0.001", "--seed", 7, "--table", "lineitem", "--shard", "3/7")
    assert_same(values(shards[3]), parsed(csv, whole.schema))


def test_a_huge_table_costs_only_what_is_read() -> None:
    orders = dynadat.load(SHOP, scale=1e6)["orders"]
    last = orders.select("id").shard(orders.count() - 1, orders.count())
    assert pyarrow.table(last)["id"].to_pylist() == [1_500_000_000_000]


def test_choices_become_categoricals(shop: dynadat.Program) -> None:
    assert polars.DataFrame(shop["lineitem"].with_dictionaries())["mode"].dtype == polars.Categorical
    assert polars.DataFrame(shop["lineitem"])["mode"].dtype == polars.String


def test_bytecode_and_pickles_keep_the_seed_and_the_params(shop: dynadat.Program) -> None:
    orders = pyarrow.table(shop["orders"])
    assert pyarrow.table(dynadat.compile(shop.to_bytecode())["orders"]).equals(orders)
    assert pyarrow.table(pickle.loads(pickle.dumps(shop["orders"]))).equals(orders)
    assert not pyarrow.table(dynadat.load(SHOP, seed=8, scale=0.001)["orders"]).equals(orders)


@pytest.mark.parametrize("engine", ["native", "closures", "interpreter"])
def test_rows_are_those_of_run(tmp_path: Path, engine: Any) -> None:
    (file := tmp_path / "squares.polydat").write_text(SQUARES)
    rows = pyarrow.table(dynadat.load(file, seed=3, options=dynadat.Options(engine=engine)).rows(500, start=9))
    csv = command("run", file, "--seed", 3, "--cycles", 500, "--start", 9, "--emit", "csv")
    assert_same(values(rows), parsed(csv, rows.schema))


@pytest.mark.parametrize(
    ("kind", "default", "value"),
    [
        ("u64", "0", 2**64 - 1),
        ("f64", "0", 1e-7),
        ("bool", "false", True),
        ("str", "''", ' a="b" '),
        ("decimal(9, 2)", "0", decimal.Decimal("1E+3")),
        ("date", "date('2000-01-01')", datetime.date(1969, 7, 20)),
        ("timestamp", "timestamp('2000-01-01')", datetime.datetime.fromisoformat("2025-01-02T03:04:05.000006+02:00")),
        ("interval", "hours(1)", datetime.timedelta(days=-2, microseconds=7)),
    ],
)
def test_a_param_takes_pythons_values(kind: str, default: str, value: Any) -> None:
    source = f"param seed: {kind} = {default}\ntable t rows 1 {{ x := seed }}"
    assert pyarrow.table(dynadat.compile(source, params={"seed": value})["t"])["x"].to_pylist() == [value]


@pytest.mark.parametrize("library", [pyarrow.table, polars.DataFrame, pandas.DataFrame, duckdb.from_arrow])
def test_apply_takes_each_librarys_frames(library: Any) -> None:
    columns = {"name": ["a", None, "c"], "other": [1, 2, 3], "count": [1, 2, 3], "price": [0.5, 1.0, 2.0]}
    results = dynadat.compile(RULE).apply(library(pyarrow.table(columns) if library is duckdb.from_arrow else columns))
    for _ in range(2):
        assert pyarrow.table(results).to_pydict() == {"total": [0.5, 2.0, 6.0], "label": ["a!", None, "c!"]}
    assert repr(results) == "<dynadat.Results: 3 rows of total, label>"


def test_apply_takes_slices_long_frames_empty_ones_and_our_own_rows() -> None:
    rule = dynadat.compile("extern square: u64\nnext := square + 1")
    rows = dynadat.compile(SQUARES).rows(70_000, columns=["square"])
    whole = pyarrow.table(rows).combine_chunks()
    for frame, numbers in [(rows, range(70_000)), (whole[3:], range(3, 70_000)), (whole[:0], range(0))]:
        assert pyarrow.table(rule.apply(frame))["next"].to_pylist() == [n * n + 1 for n in numbers]


def test_a_refusal_has_its_place(tmp_path: Path) -> None:
    (file := tmp_path / "bad.polydat").write_text("input n: u64\nid := hsah(n)")
    with pytest.raises(dynadat.BuildError) as raised:
        dynadat.load(file)
    (fault,) = pickle.loads(pickle.dumps(raised.value)).diagnostics
    assert (fault.file, fault.line, fault.column) == (str(file), 2, 7)
    assert str(raised.value).startswith(f"{file}:2:7: [{fault.code}] {fault.message}\n  | id := hsah(n)")


def test_a_failed_row_has_its_place() -> None:
    rule = dynadat.compile("extern n: u64\nq := div_wire(12, n)")
    with pytest.raises(dynadat.EvalError, match="program:2:6, at row 2") as raised:
        rule.apply(pyarrow.table({"n": [3, 1, 0]}))
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.binding, error.line, error.column, error.row) == ("q", 2, 6, 2)


@pytest.mark.parametrize("read", [pyarrow.table, polars.DataFrame, lambda t: duckdb.from_arrow(t).fetchall()])
def test_a_failed_row_fails_the_reader(read: Any) -> None:
    with pytest.raises(Exception, match="program:2:8"):
        read(dynadat.compile("table t rows 1000 {\n  q := div_wire(12, 500 - row) }")["t"])


def test_a_failed_stream_stays_failed_whatever_its_message() -> None:
    reader = pyarrow.RecordBatchReader.from_stream(
        dynadat.compile("extern s: str\nx := '{s}{n}' as u64", s="\0").rows(9)
    )
    for _ in range(2):
        with pytest.raises(pyarrow.ArrowInvalid, match="program:2"):
            reader.read_next_batch()


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        ("shop['order']", KeyError, "did you mean `orders`?"),
        ("shop['part'].select('prise')", dynadat.UnknownNameError, "did you mean `price`?"),
        ("shop['part'].select('id', 'id')", ValueError, "none twice"),
        ("shop['part'].shard(2, 2)", ValueError, "one of 2 shards"),
        ("shop.rows(1)", ValueError, "as in `program['customer']`"),
        ("dynadat.load(SHOP, scael=1)", dynadat.BuildError, "`scael`"),
        ("dynadat.load(SHOP, scale='big')", dynadat.BuildError, "`scale`"),
        ("dynadat.load(SHOP, scale=[1])", TypeError, "for `scale`, found list"),
        ("dynadat.load(SHOP, seed=-1)", ValueError, "`seed` to be from 0"),
        ("dynadat.load(SHOP, options=dynadat.Options(engine='gpu'))", ValueError, "found `gpu`"),
        ("dynadat.load('missing.polydat')", FileNotFoundError, "missing.polydat"),
        ("dynadat.compile(SHOP)", TypeError, "`load` takes a path"),
        (r"dynadat.compile(b'x := 1\n\xff')", ValueError, "line 2 of program is not UTF-8"),
        ("dynadat.compile(shop.to_bytecode()[:-9])", dynadat.BuildError, "byte"),
        ("dynadat.Options(read='/data')", TypeError, "write ['/data']"),
        ("dynadat.compile(SQUARES).rows(1e3)", TypeError, "an integer for `count`"),
        ("dynadat.compile(SQUARES).rows(2, start=2**64 - 1)", ValueError, "below 2**64"),
        ("dynadat.compile(SQUARES).rows(2, columns=['sqare'])", KeyError, "`sqare`"),
        ("dynadat.compile('x := east + north').rows(2)", ValueError, "nothing binds"),
        ("dynadat.compile('for k in 0..3 { x := k }').rows(2)", ValueError, "those of a `for`"),
        (r"dynadat.compile('cursor c = range(0, 9)\nx := c.ordinal').rows(2)", ValueError, "the cursor `c`"),
        ("dynadat.compile(RULE).apply({'price': [1]})", TypeError, "found dict"),
        ("dynadat.compile(RULE).apply(pyarrow.table({'price': [1.0]}))", ValueError, "`count` has no column"),
        ("dynadat.compile(RULE).apply(pyarrow.table({'price': [1.0], 'count': [-1]}))", ValueError, "row 0 holds"),
        ("dynadat.compile(RULE).apply(pyarrow.chunked_array([[1]]))", ValueError, "struct"),
    ],
)
def test_bad_arguments_are_refused(shop: dynadat.Program, call: str, kind: type[Exception], message: str) -> None:
    with pytest.raises(kind, match="(?i)" + re.escape(message)):
        eval(call)


def test_a_warning_is_pythons() -> None:
    with pytest.warns(dynadat.ProgramWarning, match=r"total\.ir:10:12: `!` flips every bit") as caught:
        dynadat.load(ROOT / "tests" / "ir" / "v1" / "total.ir")
    assert caught[0].filename == __file__


def test_load_grants_its_folder_and_compile_nothing(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    def source(file: object) -> str:
        return f"table t rows 1 {{ x := file_line_at(row, '{file}') }}"

    def first(program: dynadat.Program) -> Any:
        return pyarrow.table(program["t"])["x"][0].as_py()

    (folder := tmp_path / "own").mkdir()
    for file in (folder / "in.txt", tmp_path / "out.txt"):
        file.write_text(file.stem)
        (folder / f"{file.stem}.polydat").write_text(source("in.txt" if file.stem == "in" else file))
    monkeypatch.chdir(folder)
    granting = dynadat.Options(read=[tmp_path])
    inside = dynadat.load("in.polydat")
    assert (first(inside), first(dynadat.load("out.polydat", options=granting))) == ("in", "out")
    with pytest.raises(dynadat.BuildError, match=re.escape(f'dynadat.Options(read=["{tmp_path}"])')):
        dynadat.load("out.polydat")
    with pytest.raises(dynadat.BuildError, match=r"reading `in\.txt`"):
        dynadat.compile(source("in.txt"))
    with pytest.raises(dynadat.BuildError, match="sandbox"):
        dynadat.load("in.polydat", options=dynadat.Options(untrusted=True))

    monkeypatch.chdir(tmp_path)
    assert first(pickle.loads(pickle.dumps(inside))) == "in"

    monkeypatch.setenv("REGION", "north")
    region = "table t rows 1 { x := env('REGION') }"
    assert first(dynadat.compile(region, options=dynadat.Options(variables=["REGION"]))) == "north"
    with pytest.raises(dynadat.BuildError, match=re.escape('dynadat.Options(variables=["REGION"])')):
        dynadat.compile(region)


def test_a_table_shows_its_first_rows() -> None:
    source = """table t rows 1M { id := row  text := if row != 1 { if row == 0 { "" } else { "<b>\\n\\"," } } }"""
    table = dynadat.compile(source)["t"]
    shown = repr(table).splitlines(keepends=True)
    assert shown[:5] == ["t (1,000,000 rows)\n", "  id  text\n", "  0\n", "  1   NULL\n", '  2   <b>\\n",\n']
    assert shown[7:] == ["  …"]
    assert "<tr><td>2</td><td>&lt;b&gt;\\n&quot;,</td></tr>" in table._repr_html_()
    assert repr(dynadat.compile(SQUARES).rows(1, start=3, columns=["square"])) == "1 rows\n  square\n  9"
    assert "error: " in repr(dynadat.compile("table t rows 9 { q := div_wire(1, row) }")["t"])
