"""The `wayside` command."""

import signal
import sys

from ._native import run_program


def main() -> int:
    # Python's own handler would only run once the program has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_program(["wayside", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
