"""The one exception that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause, the value and the remedy."""


@contextmanager
def needs_extra(job: str, extra: str = "tools") -> Iterator[None]:
    """Around imports of what a robot does not install: says how to get it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f'{job} needs {error.name}; run pip install ".[{extra}]" in the pcc_ros folder') from error
