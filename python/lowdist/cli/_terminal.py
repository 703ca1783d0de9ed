"""What the user sees while a command runs."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, float], None]


def printable(text: str) -> str:
    """One line, in which a file's control characters cannot steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def tell(message: str) -> None:
    print(f"lowdist: {printable(message)}", file=sys.stderr)


@contextmanager
def progress_bar(stage: str) -> Iterator[Progress | None]:
    """A bar that is erased afterwards, or None if standard error is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
    # tqdm would draw nothing on a terminal that reports no size, as containers' often do.
    columns, lines = os.get_terminal_size(sys.stderr.fileno())
    size = {"ncols": min(columns or 80, 80) - 1, "nrows": lines or 24}
    with tqdm(desc=stage, total=1.0, bar_format=layout, leave=False, miniters=0, **size) as bar:

        def show(stage: str, fraction: float) -> None:
            changed = stage != bar.desc
            bar.set_description_str(stage, refresh=False)
            if not bar.update(fraction - bar.n) and changed:
                bar.refresh()

        yield show
