"""`lowdist stream`: sketches of files and pipes."""

from __future__ import annotations

import argparse

from lowdist.cli import _options
from lowdist.cli._options import non_negative, whole_number

SUMMARY = "Count, rank, sample or compare the keys of files or a pipe, in constant memory."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE... [--minus FILE] [--key COLUMN] [--count COLUMN] [options]"
    parser.add_argument(
        "files",
        metavar="FILE",
        nargs="+",
        help="text, CSV or TSV (gzipped or not), Parquet, or a saved sketch; - is standard input. "
        "Several are added up",
    )
    add = parser.add_argument_group("updates").add_argument
    add(
        "--minus",
        metavar="FILE",
        action="append",
        default=[],
        help="subtract this file or sketch, so that the answer is about the difference",
    )
    add("--key", metavar="A,B", help="the key's columns (default: each whole line is a key)")
    add("--count", metavar="COLUMN", help="a column of signed counts (default: 1 for each row)")
    add(
        "--resolution",
        metavar="R",
        type=non_negative,
        help="round counts to multiples of R, such as 0.01 (default: they must be whole)",
    )

    group = parser.add_argument_group(
        "question", "Choose one of the first five. A saved sketch brings its own settings."
    )
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--distinct",
        action="store_const",
        const=True,
        help="how many keys have a count other than 0 (the default)",
    )
    add(
        "--norm", metavar="P", type=non_negative, help="the lp norm of the counts, P from 0.25 to 2"
    )
    add("--top", metavar="K", type=whole_number(1), help="the K counts of largest magnitude")
    add("--sample", metavar="N", type=whole_number(1), help="N random keys, or all if no more")
    add("--histogram", metavar="B", type=whole_number(1), help="B buckets over whole-number keys")
    add = group.add_argument
    add(
        "--domain",
        metavar="N",
        type=whole_number(1, 2**52),
        help="for --histogram, the keys are from 0 to N - 1 (default: 2^32)",
    )
    add("--eps", type=non_negative, help="the relative error (default: 0.02, or 0.1 for lists)")
    add("--confidence", metavar="C", type=non_negative, help="of the intervals (default: 0.95)")
    _options.add_text_options(parser)

    add = parser.add_argument_group("output").add_argument
    add("--save", metavar="FILE", help="write the sketch, to merge or compare later")
    add("-o", "--output", metavar="FILE", help="write the keys or buckets as a table; - is CSV")
    add("--json", action="store_true", help="print the summary as one JSON object")
    _options.add_run(parser, verify=False)
    parser.set_defaults(seed=None)


def run(args: argparse.Namespace) -> None:
    from lowdist.cli._stream import StreamJob

    StreamJob(args).run()
