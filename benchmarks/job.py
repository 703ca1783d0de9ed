"""What an adapter returns.

An adapter takes the points and its options, does what is not to be timed, and returns a Job. It
imports its library locally, since no one environment holds them all.
"""

import subprocess
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from benchmarks.datasets import Array

Answer = dict[str, Array]

# What the installed `lowdist` script does, wherever the package was found.
LOWDIST_COMMAND = ("-c", "import sys; from lowdist.cli import main; sys.exit(main())")


class Job(NamedTuple):
    timed: Callable[[], Any]
    answer: Callable[[Any], Answer]


def run_python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
