"""`lowdist search`: nearest neighbours and near-duplicates."""

from __future__ import annotations

import argparse

from lowdist.cli import _options
from lowdist.cli._options import non_negative, whole_number

SUMMARY = "Find each query's nearest rows in a file, or the near-duplicates within one file."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [QUERIES] (-k K | --radius R | --closest M) [-o FILE] [options]"
    group = parser.add_argument_group(
        "search", "Choose one of the first three. Without QUERIES, FILE is searched against itself."
    )
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add("-k", type=whole_number(1), help="the K nearest rows")
    add("--radius", metavar="R", type=non_negative, help="every pair that is at most R apart")
    add("--closest", metavar="M", type=whole_number(1), help="the M closest pairs of FILE's rows")
    group.add_argument(
        "--recall",
        metavar="SHARE",
        type=non_negative,
        default=1.0,
        help="with QUERIES and -k: find at least this share of the true neighbours, on average, "
        "if that is faster (default: 1, exact)",
    )
    group.add_argument(
        "--strings",
        metavar="COLUMN",
        help="compare the texts of this column, by their number of edits; --metric is then "
        "levenshtein (the default) or indel",
    )

    _options.add_input(parser)
    parser.add_argument("queries", metavar="QUERIES", nargs="?", help="a file of rows to look up")
    add = _options.add_output(parser, "their neighbours or duplicates")
    add("--pairs", metavar="FILE", help="write one row for each pair: src, dst, distance")
    add("--id", metavar="COLUMN", help="name rows by this column of FILE, and not by number")
    add(
        "--max-pairs",
        metavar="N",
        type=whole_number(0, 2**63 - 1),
        default=100_000_000,
        help="refuse to list more pairs than this (default: 100000000)",
    )
    _options.add_run(parser, device=True)


def _check_combination(args: argparse.Namespace) -> None:
    if args.closest is not None and args.queries is not None:
        raise ValueError("--closest is for one file. With QUERIES, pass -k or --radius.")
    if args.closest is not None and args.output is not None:
        raise ValueError("--closest finds pairs, not an answer for each row. Pass --pairs FILE.")
    if args.recall != 1 and (args.k is None or args.queries is None):
        raise ValueError("--recall needs QUERIES and -k. The other searches are always exact.")
    if args.metric == "inner_product" and (args.k is None or args.queries is None):
        raise ValueError("--metric inner_product needs QUERIES and -k.")
    if args.verify and (args.recall != 1 or args.metric == "inner_product"):
        raise ValueError(
            "--verify is for exact searches by distance: no --recall or inner_product."
        )
    is_exact_knn = args.k is not None and args.recall == 1 and args.metric != "inner_product"
    if args.device == "cuda" and (args.strings or not (is_exact_knn or args.queries is None)):
        raise ValueError(
            "--device cuda finds the exact -k nearest rows, and pairs within one file of numbers."
        )
    if args.file == args.queries == "-":
        raise ValueError("FILE and QUERIES cannot both be standard input.")


def run(args: argparse.Namespace) -> None:
    _check_combination(args)
    from lowdist.cli._search import Search
    from lowdist.cli._search_strings import StringSearch

    search = Search(args) if args.strings is None else StringSearch(args)
    if args.k is not None:
        search.nearest()
    elif args.closest is not None:
        search.closest()
    elif args.queries is None:
        search.near_duplicates()
    else:
        search.within()
