"""The programs that the tests share, the installed command, and its CSV as the oracle of values."""

import datetime
import decimal
import json
import re
import struct
import subprocess
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow

ROOT = Path(__file__).parents[3]
SHOP = ROOT / "examples" / "shop.polydat"
TYPES = Path(__file__).with_name("types.polydat")
COMMAND = Path(sysconfig.get_path("scripts")) / "dynadat"

Columns = dict[str, list[Any]]


def command(*arguments: object) -> str:
    return subprocess.run([COMMAND, *map(str, arguments)], check=True, stdout=subprocess.PIPE).stdout.decode()


def examples(page: str) -> str:
    """The Python blocks of a page of the manual, as one script."""
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)
    assert blocks
    return "\n".join(blocks)


def _rounded(code: str, number: str | float) -> Any:
    return struct.unpack(code, struct.pack(code, float(number)))[0]


def _interval(text: str) -> datetime.timedelta:
    hours, minutes, seconds, fraction = map(int, re.split("[:.]", text.removeprefix("-")))
    length = datetime.timedelta(hours=hours, minutes=minutes, seconds=seconds, microseconds=fraction)
    return -length if text.startswith("-") else length


def _parser(kind: pyarrow.DataType) -> Callable[[str], Any]:
    types = pyarrow.types
    parsers: list[tuple[Callable[[Any], bool], Callable[[str], Any]]] = [
        (types.is_integer, int),
        (types.is_float16, lambda text: _rounded("e", text)),
        (types.is_float32, lambda text: _rounded("f", text)),
        (types.is_float64, float),
        (types.is_boolean, json.loads),
        (types.is_decimal, decimal.Decimal),
        (types.is_date, datetime.date.fromisoformat),
        (types.is_timestamp, lambda text: datetime.datetime.fromisoformat(text.replace("Z", "+00:00"))),
        (types.is_duration, _interval),
        (types.is_binary, bytes.fromhex),
        (types.is_list, lambda text: [_rounded("f", element) for element in json.loads(text)]),
    ]
    return next((parse for applies, parse in parsers if applies(kind)), str)


def parsed(csv: str, schema: pyarrow.Schema) -> Columns:
    """Our CSV as Python's values. An empty field is `None` unless it is quoted."""
    fields = re.finditer(r'(?:"([^"]*(?:""[^"]*)*)"|([^,\n]*))[,\n]', csv)
    cells = [field[2] or None if field[1] is None else field[1].replace('""', '"') for field in fields]
    width = len(schema)
    assert cells[:width] == schema.names
    columns = {}
    for place, field in enumerate(schema):
        parse = _parser(field.type)
        columns[field.name] = [None if cell is None else parse(cell) for cell in cells[width + place :: width]]
    return columns


def values(table: pyarrow.Table) -> Columns:
    """The same values, whichever library made the table."""

    def plain(value: Any) -> Any:
        if isinstance(value, pyarrow.MonthDayNano):
            assert value.months == 0
            return datetime.timedelta(days=value.days, microseconds=value.nanoseconds // 1000)
        return value

    return {name: list(map(plain, column)) for name, column in table.to_pydict().items()}


def assert_same(found: Columns, expected: Columns) -> None:
    """Names the first cell that differs. pytest would take minutes to compare the whole."""
    assert list(found) == list(expected)
    for name in expected:
        for row, (left, right) in enumerate(zip(found[name], expected[name], strict=True)):
            assert left == right, f"in {name}, row {row}: {left!r} is not {right!r}"
