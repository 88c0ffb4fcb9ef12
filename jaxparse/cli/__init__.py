"""The command line. Each command imports what it needs only when it runs."""

import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence

from jaxparse.cli.arguments import parse_arguments
from jaxparse.draw.terminal import printable
from jaxparse.errors import JaxparseError


class _Messages(logging.Handler):
    """Prints to whatever is standard error at the time, which a progress bar replaces."""

    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        print(printable(f"jaxparse: {level}{record.getMessage()}"), file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status."""
    arguments = parse_arguments(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    log = logging.getLogger("jaxparse")
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)
    try:
        status = importlib.import_module(f"jaxparse.cli.{arguments.command}").run(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # As in `jaxparse parse FILE | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (JaxparseError, OSError) as error:
        log.error("%s", error)
        return 1
    except KeyboardInterrupt:
        return 130
