"""Ctrl-C stops work that would take years, and other threads run meanwhile."""

import signal
import subprocess
import sys

import pytest
from common import COMMAND, SHOP

# The rows are slow and small, so that a reader that keeps them all does not fill the memory.
SCRIPT = """
import dynadat, signal, sys, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
program = dynadat.compile('''
    table slow rows 1P {{ x := count(child.y) }}
    table child in slow rows draw.int(100, 200) {{ y := draw.normal(0, 1) }}
''')
slow = program["slow"]
small = slow.shard(0, 10**14)
{setup}

def announce():
    # It must take the GIL again and again while the main thread works.
    started = time.process_time()
    while time.process_time() < started + 0.4:
        time.sleep(0.01)
    print("working", flush=True)

threading.Thread(target=announce).start()
try:
    try:
        {work}
    except Exception:
        time.sleep(0)
        print("only the reader's exception", flush=True)
except KeyboardInterrupt:
    print("interrupted", flush=True)
"""

ON_ANOTHER_THREAD = """reader = pyarrow.RecordBatchReader.from_stream(slow)
        threading.Thread(target=reader.read_all).start()
        time.sleep(60)"""

ON_A_FOREIGN_THREAD = """import atexit; running = threading.Lock(); running.acquire(); atexit.register(running.acquire)
        def read():
            try: pyarrow.table(slow)
            except pyarrow.ArrowInvalid: running.release()
        _thread.start_new_thread(read, ())
        time.sleep(60)"""

# Each library reads once beforehand, so that Ctrl-C comes during the work and not while it imports others.
WORK = {
    # As DuckDB may: a thread that Python does not know asks for the stream, and reads it.
    "foreign": ("import _thread, pyarrow; pyarrow.table(small)", ON_A_FOREIGN_THREAD),
    "pyarrow": ("import pyarrow; pyarrow.table(small)", "pyarrow.table(slow)"),
    "polars": ("import polars; polars.DataFrame(small)", "polars.DataFrame(slow)"),
    "duckdb": (
        "import duckdb; duckdb.sql('from small').fetchall()",
        "duckdb.sql('select sum(x) from slow').fetchall()",
    ),
    # The process cannot end before that thread does.
    "thread": ("import pyarrow", ON_ANOTHER_THREAD),
    "count": ("", "program['child'].count()"),
    "apply": ("", "dynadat.compile('extern x: u64\\ny := x').apply(slow)"),
}


@pytest.mark.parametrize("name", WORK)
def test_ctrl_c_stops_the_work(name: str) -> None:
    setup, work = WORK[name]
    script = SCRIPT.format(setup=setup, work=work)
    # `timeout` ends a script that never gives up the GIL, and passes signals on.
    with subprocess.Popen(
        ["timeout", "--foreground", "--signal=KILL", "60", sys.executable, "-c", script],
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stdout
        assert process.stdout.readline() == "working\n"
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == ("interrupted\n", 0)


def test_ctrl_c_stops_the_command() -> None:
    def obey() -> None:
        # A shell's background job ignores it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    arguments = [str(COMMAND), "generate", str(SHOP), "scale=1M", "--table", "part"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, preexec_fn=obey) as process:
        assert process.stdout
        assert process.stdout.readline() == b"id,price\n"
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(30) == -signal.SIGINT
        finally:
            process.kill()
