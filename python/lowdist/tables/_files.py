"""Files that appear whole or not at all, and never in place of an input."""

from __future__ import annotations

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from lowdist.tables._words import listed


def check_suffix(path: str, suffixes: Sequence[str]) -> None:
    if not path.lower().endswith(tuple(suffixes)):
        raise ValueError(f"{path}: the name must end in one of {listed(suffixes)}.")


def check_destinations(destinations: Iterable[str], inputs: Iterable[str]) -> None:
    """Refuses, before any work is done, destinations that cannot or must not be written."""
    sources = [_status(path) for path in inputs]
    seen: set[str] = set()
    for name in destinations:
        real = os.path.realpath(name)
        if real in seen:
            raise ValueError(f"{name}: two outputs cannot go to one file.")
        seen.add(real)
        if name == "-":
            continue
        path = Path(real)
        if path.exists():
            if any(source and os.path.samestat(source, path.stat()) for source in sources):
                raise ValueError(f"{name}: this is the input. Choose another name for the output.")
            if not path.is_file() or not os.access(path, os.W_OK):
                raise ValueError(f"{name}: this exists, and is not a file that may be replaced.")
        if not path.parent.is_dir():
            raise ValueError(f"{name}: the folder {Path(name).parent} does not exist.")
        if not os.access(path.parent, os.W_OK):
            raise ValueError(f"{name}: the folder {Path(name).parent} is read-only.")


def _status(path: str) -> os.stat_result | None:
    try:
        return os.fstat(sys.stdin.fileno()) if path == "-" else Path(path).stat()
    except OSError:
        return None  # Reading the input will report this.


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the name `path` only once the block has ended without an error."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".lowdist-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)
