"""The `trimtab` command."""

import signal
import sys

from ._native import run


def main() -> None:
    # Python's handler would only note a Ctrl-C, for an interpreter that runs again once the command is over.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(run(["trimtab", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
