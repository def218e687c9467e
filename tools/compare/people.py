"""Writes the columns of people.polydat as CSV with Mimesis, for `cargo compare --people`.

It prints `[nanoseconds, bytes]` for a row. Mimesis has no Zipf law and no cheap unique number, so those two are uniform.
"""

import csv
import io
import json
import sys
import time

from mimesis import Generic

ROWS = 200
SECONDS = 1.0
DOMAINS = ["example.com", "example.net", "example.org"]


def batch(generic: Generic) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    person, address, random = generic.person, generic.address, generic.random
    for _ in range(ROWS):
        first, last = person.first_name(), person.last_name()
        has_phone = random.random() < 0.9
        phone = person.phone_number("+1-###-555-01##") if has_phone else None
        balance = generic.numeric.float_number(-999.99, 9999.99, 2)
        writer.writerow(
            (
                first,
                last,
                f"{first}.{last}@{random.choice(DOMAINS)}".lower(),
                address.city(),
                address.state(),
                address.country(),
                generic.numeric.integer_number(1, 10_000_000),
                generic.datetime.date(1940, 2005),
                phone,
                round(random.gauss(170.0, 9.0), 1),
                balance,
                generic.numeric.integer_number(1, 1_000_000),
                json.dumps(
                    {"name": f"{first} {last}", "phone": phone, "balance": balance}
                ),
            )
        )
    return out.getvalue()


def main() -> None:
    generic, text = Generic(seed=7), ""
    best, end = float("inf"), time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < end:
        text = batch(generic)
        best = min(best, time.perf_counter() - start)
    json.dump([best * 1e9 / ROWS, len(text.encode()) / ROWS], sys.stdout)


if __name__ == "__main__":
    main()
