"""Times a rule in Polars and numexpr, for `cargo compare --rules`, which gives it the requests as JSON."""

import functools
import json
import operator
import sys
import time
from collections.abc import Callable
from typing import Any

import numexpr  # type: ignore[import-untyped]
import numpy as np
import polars as pl

WEIGHTS = [0.5, -1.25, 2.0, 0.75, -0.5, 1.5]
SECONDS = 0.5


def polars_rule(rule: str) -> pl.Expr:
    column = pl.col
    if rule == "quote":
        share = pl.when(column("size") > 1000).then(0.25).otherwise(0.1)
        skew = (column("ask") - column("bid")) * share
        middle = (column("bid") + column("ask")) * 0.5
        return middle + skew * column("risk") + column("size") * 0.0001
    if rule == "review":
        is_home = column("country").is_in(["US", "CA", "GB"])
        limit = pl.when(is_home).then(2000.0).otherwise(250.0)
        is_odd = (column("amount") > limit) | (column("attempts") >= 3)
        return column("path").str.starts_with("/pay/") & is_odd
    terms = [column(f"f{n}").fill_null(n % 6 + 1.0) * WEIGHTS[n % 6] for n in range(30)]
    groups: list[pl.Expr] = [
        functools.reduce(operator.add, terms[n : n + 6]) for n in range(0, 30, 6)
    ]
    greater = pl.max_horizontal(groups[3], groups[4])
    return groups[0] + groups[1] * 0.5 + groups[2] * 0.25 + greater


def numexpr_rule(rule: str) -> str:
    """NaN stands for None, and texts are bytes of a fixed width."""
    if rule == "quote":
        return "(bid + ask) * 0.5 + (ask - bid) * where(size > 1000, 0.25, 0.1) * risk + size * 0.0001"
    if rule == "review":
        is_home = "(country == b'US') | (country == b'CA') | (country == b'GB')"
        is_odd = f"(amount > where({is_home}, 2000.0, 250.0)) | (attempts >= 3)"
        return f"(path >= b'/pay/') & (path < b'/pay0') & ({is_odd})"
    terms = [
        f"where(f{n} == f{n}, f{n}, {n % 6 + 1.0}) * {WEIGHTS[n % 6]}"
        for n in range(30)
    ]
    g = [f"({' + '.join(terms[n : n + 6])})" for n in range(0, 30, 6)]
    return f"{g[0]} + {g[1]} * 0.5 + {g[2]} * 0.25 + maximum({g[3]}, {g[4]})"


def best_seconds(run: Callable[[], object]) -> float:
    best, end = float("inf"), time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < end:
        run()
        best = min(best, time.perf_counter() - start)
    return best


def main() -> None:
    job = json.load(sys.stdin)
    rule, rows, repeats = job["rule"], job["rows"], job["rows"] // len(job["results"])
    frame = pl.concat([pl.DataFrame(job["columns"])] * repeats, rechunk=True)
    arrays = {
        series.name: series.to_numpy().astype("S")
        if series.dtype == pl.String
        else series.to_numpy()
        for series in frame
    }
    expression, text = polars_rule(rule), numexpr_rule(rule)
    out = numexpr.evaluate(text, local_dict=arrays)
    contenders: dict[str, Callable[[], Any]] = {
        "Polars": lambda: frame.select(expression).to_series(),
        "numexpr": lambda: numexpr.re_evaluate(local_dict=arrays),
    }
    figures = []
    for name, run in contenders.items():
        if not np.allclose(
            np.asarray(run(), dtype=out.dtype), job["results"] * repeats
        ):
            sys.exit(f"{name} differs from the interpreter on `{rule}`")
        figures.append((name, best_seconds(run) * 1e9 / rows))
    json.dump(figures, sys.stdout)


if __name__ == "__main__":
    main()
