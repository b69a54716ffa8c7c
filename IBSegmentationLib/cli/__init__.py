"""The `ibseg` command. Whatever is slow to import is imported by the sub-command that runs."""

import argparse
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from ..errors import InputError
from .commands import batch, demo, jobs, methods, register
from .options import option_for
from .terminal import OUT_OF_MEMORY, say


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"{self.prog}: {message.rstrip('.')}. See '{self.prog} --help'.", sys.stderr)
        self.exit(2)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    parser = _Parser(prog="ibseg", description="Segment images by the information bottleneck.")
    parser.add_argument("--version", action="version", version=f"ibseg {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (jobs, methods, register, batch, demo):
        command.add_to(commands)
    options = parser.parse_args(arguments)
    # A request to terminate unwinds as Ctrl-C does, so that half-written files are removed.
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        options.run(options)
    except InputError as error:
        say(f"ibseg: {error.worded(option_for)}", sys.stderr)
        return 1
    except OSError as error:
        say(f"ibseg: {error}", sys.stderr)
        return 1
    except MemoryError:
        say(f"ibseg: {OUT_OF_MEMORY}", sys.stderr)
        return 1
    except KeyboardInterrupt:
        say("ibseg: Interrupted.", sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    return 0
