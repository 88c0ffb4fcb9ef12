"""The start and the end of a training command, on one host or several."""

import argparse
import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import jax

from jaxparse.cli.compile_cache import enable_compile_cache
from jaxparse.errors import JaxparseError
from jaxparse.runtime import hosts
from jaxparse.runtime.allocator import keep_freed_memory

log = logging.getLogger("jaxparse")


@contextmanager
def on_hosts(arguments: argparse.Namespace) -> Iterator[None]:
    """Joins the hosts that the options name. One that fails leaves at once, and the rest too."""
    keep_freed_memory()
    enable_compile_cache()
    if (arguments.hosts, arguments.host, arguments.coordinator) == (None, None, None):
        yield
        return
    hosts.join(arguments.hosts or "", arguments.host, arguments.coordinator)
    if not hosts.is_lead():
        log.setLevel(logging.ERROR)
    try:
        yield
        return
    except KeyboardInterrupt:
        status = 130
    except JaxparseError as error:
        status = 1
        log.error("%s", error)
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        status = 1
        log.error("a host was lost or failed; the same commands resume the run (%.300s)", error)
    except Exception:
        status = 1
        traceback.print_exc()
    sys.stderr.flush()
    os._exit(status)  # A plain exit would wait for hosts that are themselves waiting for this one.
