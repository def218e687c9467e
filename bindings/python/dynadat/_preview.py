"""The first rows, for a prompt or a notebook. It needs no Arrow library."""

import html
import re
from collections.abc import Sequence

from . import _native
from ._errors import EvalError

ROWS = 5
WIDEST = 44

# The `csv` module would not tell `None`, which is an empty field, from the empty text, which is quoted.
_FIELD = re.compile(r'(?:"([^"]*(?:""[^"]*)*)"|([^,\n]*))[,\n]')


def _shown(text: str) -> str:
    """A text on one short line, with nothing that a terminal would act on."""
    cut = text if len(text) <= WIDEST else text[:WIDEST] + "…"
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in cut)


def _cells(rows: _native.Rows, width: int) -> tuple[list[list[str]], str]:
    """The first rows, and what to say below them."""
    try:
        text = rows.head(ROWS + 1)
    except EvalError as error:
        # A debugger or a traceback may be what asks.
        return [], f"error: {error}"
    cells = [
        _shown(field[2] or "NULL" if field[1] is None else field[1].replace('""', '"'))
        for field in _FIELD.finditer(text)
    ]
    lines = [cells[start : start + width] for start in range(0, len(cells), width or 1)]
    return lines[:ROWS], "…" if len(lines) > ROWS else ""


def as_text(title: str, columns: Sequence[str], rows: _native.Rows) -> str:
    cells, footer = _cells(rows, len(columns))
    lines = [list(columns), *cells]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligned = ["  ".join(map(str.ljust, line, widths)) for line in lines]
    return "\n  ".join([title, *map(str.rstrip, aligned), footer]).rstrip()


def as_html(title: str, columns: Sequence[str], rows: _native.Rows) -> str:
    def row(tag: str, texts: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"

    cells, footer = _cells(rows, len(columns))
    body = "".join(row("td", line) for line in cells)
    head = f"<caption>{html.escape(title)}</caption><thead>{row('th', columns)}</thead>"
    return f"<div><table>{head}<tbody>{body}</tbody></table>{html.escape(footer)}</div>"
