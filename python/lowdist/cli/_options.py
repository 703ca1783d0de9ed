"""The options that every command shares."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable
from typing import Literal

_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECIMAL_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}

#: The first bytes of a FILE that lowdist saved.
SAVED = b"\x89lowdist"


def whole_number(least: int, most: int = 2**31 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(
                f"needs a whole number from {least} to {most}, not {text!r}"
            )
        return int(text)

    return parse


def non_negative(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"needs a number that is 0 or more, not {text!r}")
    return value


def _header(text: str) -> int | Literal["none"]:
    return "none" if text.lower() in ("none", "0") else whole_number(1)(text)


def _decimal_mark(text: str) -> str:
    if text.lower() not in _DECIMAL_MARKS:
        raise argparse.ArgumentTypeError(f"needs point or comma, not {text!r}")
    return _DECIMAL_MARKS[text.lower()]


def add_input(parser: argparse.ArgumentParser, *, metric: bool = True) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="CSV, TSV, Parquet, .npy, PLY, .fvecs or IDX, gzipped or not; - is standard input",
    )
    add = parser.add_argument_group("points").add_argument
    parser.set_defaults(metric="euclidean")
    if metric:
        add(
            "--metric",
            default="euclidean",
            help="euclidean (the default), manhattan, chebyshev, cosine, hamming, or haversine "
            "(kilometres between latitudes and longitudes in degrees)",
        )
    add(
        "--columns",
        metavar="A,B",
        help="columns to use: names, numbers from 1, or ranges such as x:z "
        "(default: the numeric columns)",
    )
    add("--exclude", metavar="A,B", action="append", default=[], help="columns to leave out")
    add("--standardize", action="store_true", help="scale each column to mean 0 and deviation 1")
    add_missing(add)
    add_text_options(parser)


def add_missing(add: Callable[..., argparse.Action]) -> None:
    add("--drop-missing", action="store_true", help="leave out the rows that have a missing cell")
    add(
        "--missing",
        metavar="TEXT",
        action="append",
        default=[],
        help="a text or number that marks a missing cell, such as -999; may be repeated",
    )


def add_text_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "text files", "These are found from the file. Give them when a message asks for them."
    ).add_argument
    add(
        "--delimiter",
        metavar="CHAR",
        type=lambda text: _DELIMITERS.get(text.lower(), text),
        help="what separates the cells: a character, tab, or space for any run of blanks",
    )
    add("--decimal", metavar="MARK", type=_decimal_mark, help="the decimal mark: point or comma")
    add("--encoding", metavar="NAME", help="such as cp1251 or shift_jis")
    add("--header", metavar="LINE", type=_header, help="the line of column names, or none")
    add("--first-line", metavar="LINE", type=whole_number(1), help="the first line of data")
    add("--last-line", metavar="LINE", type=whole_number(1), help="the last line of data")


def add_output(
    parser: argparse.ArgumentParser, answer: str, *, plot: bool = True
) -> Callable[..., argparse.Action]:
    """Returns the function that adds a command's own outputs to the same group."""
    add = parser.add_argument_group("output").add_argument
    add(
        "-o",
        "--output",
        metavar="FILE",
        help=f"write the input's rows plus {answer}, as .csv, .tsv (either also .gz), .parquet "
        "or .npy; - is CSV on standard output",
    )
    add("--answer-only", action="store_true", help="with -o, leave out the input's columns")
    if plot:
        add("--plot", metavar="FILE", help="draw the result as .png, .svg or .pdf")
    parser.set_defaults(plot=None)
    add("--json", action="store_true", help="print the summary as one JSON object")
    return add


def add_run(parser: argparse.ArgumentParser, *, verify: bool = True, device: bool = False) -> None:
    add = parser.add_argument_group("run").add_argument
    if verify:
        add(
            "--verify",
            action="store_true",
            help="check the answer and its certificate independently",
        )
    if device:
        add(
            "--device",
            type=str.lower,
            choices=("cpu", "cuda"),
            help="cuda searches on an NVIDIA GPU",
        )
    parser.set_defaults(verify=False, device="cpu")
    add("--threads", metavar="N", type=whole_number(1, 4096), help="default: every core")
    add("--seed", metavar="N", type=whole_number(0, 2**64 - 1), default=0, help="default: 0")


def add_spark(parser: argparse.ArgumentParser) -> None:
    parser.add_argument_group("Spark").add_argument(
        "--spark",
        metavar="MASTER",
        help="run on this Spark master, such as local[*], yarn or spark://host:7077; FILE and the "
        "outputs are then Parquet",
    )
    parser.set_defaults(default_of=parser.get_default)
