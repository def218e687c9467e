"""The `dynadat` command."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's handler would only note the signal, for Python code that will not run until the command ends.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(["dynadat", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
