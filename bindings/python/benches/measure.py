"""Times `lineitem` of examples/shop.polydat, for `cargo compare --tables`.

It needs a release build of the package, requirements.txt, dbldatagen, jmespath and pyparsing.

measure.py python READ_TABLE   against Rust; READ_TABLE is the program of that name in tools/hosts
measure.py spark               against dbldatagen
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import dbldatagen
import pyarrow
from pyspark.sql import DataFrame, SparkSession

import dynadat

SHOP = str(Path(__file__).resolve().parents[3] / "examples" / "shop.polydat")


def against_rust(read_table: str, scale: float, turns: int) -> None:
    def from_python() -> float:
        lineitem = dynadat.load(SHOP, scale=scale)["lineitem"]
        started = time.perf_counter()
        # As in Rust, each batch is freed before the next is made.
        rows = sum(map(len, pyarrow.RecordBatchReader.from_stream(lineitem)))
        return rows / (time.perf_counter() - started)

    def from_rust() -> float:
        rows, seconds = subprocess.check_output([read_table, SHOP, "lineitem", str(scale)]).split()
        return int(rows) / float(seconds)

    rust, python = zip(*[(from_rust(), from_python()) for _ in range(turns)], strict=True)
    for name, rates in (("Rust", rust), ("Python", python)):
        print(
            f"{name}: {max(rates) / 1e6:.1f} million rows a second at best, {statistics.median(rates) / 1e6:.1f} median"
        )


def of_dbldatagen(spark: SparkSession, rows: int, scale: float, partitions: int) -> DataFrame:
    """The same columns. It has no child tables, so each order has four lines, and each line draws its own date."""
    table = dbldatagen.DataGenerator(
        spark, rows=rows, partitions=partitions, randomSeed=0, randomSeedMethod="hash_fieldname"
    )

    def drawn(name: str, kind: str, least: float, most: float, step: float = 1, omit: bool = False) -> None:
        table.withColumn(name, kind, minValue=least, maxValue=most, step=step, random=True, omit=omit)

    def computed(name: str, kind: str, expression: str, *needs: str) -> None:
        table.withColumn(name, kind, expr=expression, baseColumn=list(needs or ["id"]))

    computed("order_id", "long", "id div 4 + 1")
    drawn("part_id", "long", 1, round(200_000 * scale))
    drawn("supplier_id", "long", 1, round(10_000 * scale))
    computed("line", "long", "id % 4 + 1")
    drawn("quantity", "long", 1, 50)
    computed("price", "decimal(15, 2)", "(90100 + pmod(hash(part_id), 119800)) * quantity / 100", "part_id", "quantity")
    drawn("discount", "decimal(3, 2)", 0, 0.10, 0.01)
    drawn("tax", "decimal(3, 2)", 0, 0.08, 0.01)
    drawn("placed", "int", 0, 2405, omit=True)
    computed("shipped", "date", "date_add(date'1992-01-02', placed + int(rand() * 121))", "placed")
    computed("promised", "date", "date_add(date'1992-01-31', placed + int(rand() * 61))", "placed")
    computed("received", "date", "date_add(shipped, 1 + int(rand() * 30))", "shipped")
    computed("returned", "string", "if(received <= date'1995-06-17', if(rand() < 0.5, 'R', 'A'), 'N')", "received")
    computed("status", "string", "if(shipped > date'1995-06-17', 'O', 'F')", "shipped")
    instructions = ["DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"]
    table.withColumn("instruction", "string", values=instructions, random=True)
    table.withColumn("mode", "string", values=["REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"], random=True)
    # Its own generators of text run in Python. This stays in the JVM, and has only a few thousand different values.
    sentence = "carefully final deposits sleep above the slyly regular packages, "
    sentence += "and even accounts nag quickly past them"
    computed("comment", "string", f"substr('{sentence}', 1 + int(rand() * 60), 10 + int(rand() * 34))")
    frame: DataFrame = table.build()
    return frame


def against_dbldatagen(scale: float, turns: int) -> None:
    cores = os.cpu_count() or 1
    os.environ["PYSPARK_PYTHON"] = sys.executable
    spark = SparkSession.builder.master(f"local[{cores}]").config("spark.ui.enabled", "false").getOrCreate()
    dynadat.spark.register(spark)
    rows = dynadat.load(SHOP, scale=scale)["lineitem"].count()
    for side in ("dynadat", "dbldatagen"):
        if side == "dynadat":
            frame = spark.read.format("dynadat").options(table="lineitem", scale=scale, partitions=cores).load(SHOP)
        else:
            frame = of_dbldatagen(spark, rows, scale, cores)
        seconds = []
        for _ in range(turns):
            started = time.perf_counter()
            frame.write.format("noop").mode("overwrite").save()
            seconds.append(round(time.perf_counter() - started, 2))
        print(
            f"{side}: {rows / min(seconds) / 1e6:.2f} million rows a second at best; {rows} in {seconds} s", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("side", choices=["python", "spark"])
    parser.add_argument("read_table", nargs="?", default="read_table")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.side == "python":
        against_rust(arguments.read_table, arguments.scale, arguments.turns)
    else:
        against_dbldatagen(arguments.scale, arguments.turns)


if __name__ == "__main__":
    main()
