"""Loads the example tables into PostgreSQL, DuckDB and SQLite, with every key enforced, and checks them in SQL.

`tools/test-postgres` starts a server and runs this with the path of the command and the folder of the server's socket.
"""

import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path

import duckdb

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"

AWKWARD = r"""
table "KIND" rows 40 {
    key id := hash(row)
    select := fixed_values_str(row, "", "a,b", 'say "hi"', "it's", "NULL", "x\ny", " é😀 ", "\.")
    absent := if row % 2 == 0 { select }
    flag   := row % 3 == 0 as bool
    small  := (row as i64 - 20) as i8
    share  := row / 8.0
    raw    := u64_to_bytes(row)
    born   := date("0001-01-01") + row * 90000
    span   := hours(row)
}
table user in "KIND" rows 2 { key owner := id  key n := row }
""".replace('"KIND"', "order")

# For each program, its assignment, and queries that must each give one 0.
CHECKS = {
    "shop": (
        "scale=0.002",
        [
            "select count(*) - 3000 from orders",
            """select count(*) from orders left join (
                   select order_id, count(*) as n, sum(round(price * (1 - discount), 2)) as charged from lineitem group by 1
               ) as l on order_id = id where n is null or n <> lines or abs(charged - total) > {slack}""",
            "select count(*) from orders as o join customer as c on c.id = customer_id where c.segment <> o.segment",
            "select count(*) from lineitem as l join part as p on p.id = part_id where abs(l.price - p.price * quantity) > {slack}",
            "select case when count(*) - count(phone) between 10 and 60 then 0 else 1 end from customer",
        ],
    ),
    "tpch": (
        "scale=0.002",
        [
            "select count(*) - 1600 from partsupp",
            """select count(*) from orders join (
                   select l_orderkey, sum(round(l_extendedprice * (1 + l_tax) * (1 - l_discount), 2)) as charged,
                          min(l_linestatus) as least, max(l_linestatus) as most from lineitem group by 1
               ) as l on l_orderkey = o_orderkey
               where abs(charged - o_totalprice) > {slack} or o_orderstatus <> case when least = most then least else 'P' end""",
            "select count(*) from lineitem join orders on l_orderkey = o_orderkey where l_shipdate <= o_orderdate",
        ],
    ),
    "events": (
        "sessions=2000",
        [
            """select count(*) from session join (
                   select session_id, count(*) as n, max("at") as latest, coalesce(sum(amount), 0) as paid from event group by 1
               ) as e on session_id = id where n <> events or latest <> ended or abs(paid - spent) > {slack}""",
            'select count(*) from event as a join event as b on a.session_id = b.session_id and a.step + 1 = b.step where a."at" >= b."at"',
            "select count(*) from session as a join session as b on a.id + 1 = b.id where a.started >= b.started",
            "select count(*) from event where (query is null) <> (kind <> 'search')",
            "select case when count(*) > 50 then 0 else 1 end from event where query = ''",
        ],
    ),
    "awkward": (
        "--seed=1",
        [
            """select count(*) - 5 from "order" where "select" = ''""",
            """select count(*) - 5 from "order" where absent = ''""",
            'select count(*) - 20 from "order" where absent is null',
            """select count(*) - 5 from "order" where absent = 'NULL'""",
            """select count(*) - 15 from "order" where "select" in ('say "hi"', 'it''s', ' é😀 ')""",
            'select count(*) - 80 from "user" join "order" on owner = id',
            'select sum(small) + 20 from "order"',
        ],
    ),
}


class Database(ABC):
    # How far a sum of money may be from its parts'.
    slack = "0"

    @abstractmethod
    def run(self, statements: str) -> None: ...

    @abstractmethod
    def number(self, query: str) -> int: ...

    def load(self, table: str, file: Path) -> None:
        self.run(file.read_text(encoding="utf-8"))


class Postgres(Database):
    def __init__(self, socket: str) -> None:
        self.command = [
            "psql",
            "-XqAt",
            "-v",
            "ON_ERROR_STOP=1",
            "-h",
            socket,
            "-p",
            "5432",
            "-U",
            "dynadat",
            "-d",
            "postgres",
        ]
        self.run(
            "set client_min_messages = error; drop schema public cascade; create schema public"
        )

    def psql(self, arguments: list[str], text: str = "") -> str:
        # These would take the place of the socket.
        environment = {
            name: value
            for name, value in os.environ.items()
            if name not in ("PGHOSTADDR", "PGSERVICE")
        }
        environment["PGCLIENTENCODING"] = "UTF8"
        return subprocess.check_output(
            self.command + arguments, input=text, encoding="utf-8", env=environment
        )

    def run(self, statements: str) -> None:
        self.psql([], statements)

    def number(self, query: str) -> int:
        return int(self.psql(["-c", query]))

    def load(self, table: str, file: Path) -> None:
        if file.suffix != ".csv":
            return super().load(table, file)
        self.psql(["-c", f"\\copy \"{table}\" from '{file}' (format csv, header)"])


class DuckDb(Database):
    def __init__(self) -> None:
        self.connection = duckdb.connect(config={"autoinstall_known_extensions": False})

    def run(self, statements: str) -> None:
        self.connection.execute(statements)

    def number(self, query: str) -> int:
        return int(self.connection.execute(query).fetchall()[0][0])

    def load(self, table: str, file: Path) -> None:
        if file.suffix == ".sql":
            return super().load(table, file)
        options = (
            "format json"
            if file.suffix == ".jsonl"
            else "header, allow_quoted_nulls false"
        )
        self.run(f"copy \"{table}\" from '{file}' ({options})")


class Sqlite(Database):
    # Its decimals are floats, so each of a sum's parts may round the other way.
    slack = "0.075"

    def __init__(self) -> None:
        self.connection = sqlite3.connect(":memory:", isolation_level=None)
        self.run("pragma foreign_keys = on")

    def run(self, statements: str) -> None:
        self.connection.executescript(statements)

    def number(self, query: str) -> int:
        return int(self.connection.execute(query).fetchone()[0])


def check(
    command: str, program: Path, database: Database, extension: str, folder: Path
) -> None:
    argument, queries = CHECKS[program.stem]
    schema = subprocess.check_output(
        [command, "schema", program, argument], encoding="utf-8"
    )
    subprocess.check_call(
        [
            command,
            "generate",
            program,
            argument,
            "-q",
            "--out",
            folder,
            "--format",
            extension,
        ]
    )
    database.run(schema)
    for table in re.findall(r'CREATE TABLE "(\w+)"', schema):
        database.load(table, folder / f"{table}.{extension}")
    for query in queries:
        if (found := database.number(query.format(slack=database.slack))) != 0:
            sys.exit(
                f"{program.stem} as {extension} in {type(database).__name__}: {found} from {query}"
            )


def main(command: str, socket: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        awkward = folder / "awkward.polydat"
        awkward.write_text(AWKWARD, encoding="utf-8")
        for program in [
            EXAMPLES / "shop.polydat",
            EXAMPLES / "tpch.polydat",
            EXAMPLES / "events.polydat",
            awkward,
        ]:
            for extension in ["csv", "sql"]:
                check(command, program, Postgres(socket), extension, folder)
            # DuckDB takes a millisecond for each statement.
            for extension in ["csv", "jsonl"] + ["sql"] * (program == awkward):
                check(command, program, DuckDb(), extension, folder)
            check(command, program, Sqlite(), "sql", folder)
            print(f"{program.stem}: loaded and checked")


if __name__ == "__main__":
    main(*sys.argv[1:])
