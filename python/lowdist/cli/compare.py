"""`lowdist compare`: the earth mover's and Hausdorff distances between two files."""

from __future__ import annotations

import argparse

from lowdist.cli import _options

SUMMARY = "Measure how far apart two sets of points are: earth mover's and Hausdorff distance."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE OTHER [--masses COLUMN] [--eps EPS] [--plan FILE] [options]"
    add = parser.add_argument_group("distances").add_argument
    add(
        "--masses",
        metavar="COLUMN",
        help="each row's mass, in both files (default: a file's rows share a mass of 1 equally)",
    )
    add("--normalize", action="store_true", help="scale each file's masses to a total of 1")
    add(
        "--squared",
        action="store_true",
        help="charge squared Euclidean distances, which gives the 2-Wasserstein distance squared",
    )
    add(
        "--eps",
        type=_options.non_negative,
        default=0.0,
        help="stop once the cost is proved within 1 + EPS of the least (default: 0, exact)",
    )
    add(
        "--method",
        choices=("simplex", "solve-and-sketch"),
        default="simplex",
        help="default: simplex, which is faster",
    )
    add(
        "--percentile",
        metavar="P",
        type=_options.non_negative,
        default=100.0,
        help="Hausdorff: take this percentile of the nearest distances (default: 100, the largest)",
    )
    _options.add_input(parser)
    parser.add_argument("other", metavar="OTHER", help="the second file, with the same columns")
    add = _options.add_output(parser, "the columns target and move_cost")
    add("--plan", metavar="FILE", help="write every move: source, target, mass, move_cost")
    _options.add_run(parser)


def run(args: argparse.Namespace) -> None:
    if args.file == args.other == "-":
        raise ValueError("Only one of the two files can be standard input.")
    from lowdist.cli._compare import Comparison

    Comparison(args).run()
