"""The `lowdist` command.

Each command is a module with `add_arguments(parser)` and `run(args)`. It declares shared options
through `_options`, and reads, writes and reports through `_job.Job`, which it imports inside `run`
so that `--help` does not wait for pyarrow.
"""

from __future__ import annotations

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from lowdist.cli import (
    cluster,
    compare,
    facilities,
    graph,
    reduce,
    regress,
    search,
    stream,
    summarize,
)
from lowdist.cli._terminal import tell

_COMMANDS = {
    "cluster": cluster,
    "summarize": summarize,
    "facilities": facilities,
    "reduce": reduce,
    "search": search,
    "compare": compare,
    "graph": graph,
    "stream": stream,
    "regress": regress,
}
_ERROR_STATUS = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See {self.prog} --help.")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        import lowdist

        info = lowdist.build_info()
        print(f"lowdist {info['version']}")
        print(f"kernels: {info['kernels']} (available: {', '.join(info['available_kernels'])})")
        print(f"blas: {info['blas']}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="lowdist",
        description="Geometric algorithms for large sets of vectors, with proof of each answer's "
        "quality.",
        epilog="Example: lowdist cluster points.csv -k 10 -o clusters.csv",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--version", action=_Version, nargs=0, help="show the version and the kernels in use"
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        command = commands.add_parser(
            name, help=module.SUMMARY, description=module.SUMMARY, allow_abbrev=False
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


class _WithoutPandas:
    """pyarrow imports pandas if it can, which takes longer than most runs and is not needed."""

    @staticmethod
    def find_spec(name: str, *_: Any, **__: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The lowdist command does not load pandas.", name=name)


def _prepare_process() -> None:
    # Ending by an exception removes any file that is half written.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status. Without `argv`, it owns the process."""
    try:
        if argv is None:
            _prepare_process()
        try:
            args = _parser().parse_args(argv)
            if argv is None and getattr(args, "spark", None) is None:
                sys.meta_path.insert(0, _WithoutPandas)
            args.run(args)
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        tell("interrupted.")
        return 128 + signal.SIGINT
    except MemoryError:
        tell("error: there is not enough memory for this input.")
    except OSError as error:
        tell(f"error: {error.filename}: {error.strerror}." if error.filename else f"error: {error}")
    except ValueError as error:
        tell(f"error: {error}")
    else:
        return 0
    return _ERROR_STATUS
