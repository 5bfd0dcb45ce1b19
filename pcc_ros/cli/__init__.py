"""The `pcc` command. Parsing loads nothing heavy, and each command then imports only what it needs."""

import json
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from pcc_ros.cli.arguments import parser
from pcc_ros.cli.printing import lines
from pcc_ros.errors import InputError, needs_extra


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    options = parser().parse_args(arguments)
    try:
        with needs_extra(f"pcc {options.command}"):
            module, function = options.run
            report = getattr(import_module(f"{__name__}.{module}"), function)(options)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    try:
        if report is not None:
            print(json.dumps(report) if options.json else "\n".join(lines(report)), flush=True)
    except BrokenPipeError:  # `head` has read enough, and Python would try again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
