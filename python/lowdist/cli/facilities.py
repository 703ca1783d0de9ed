"""`lowdist facilities`: facility location and k-median."""

from __future__ import annotations

import argparse

from lowdist.cli import _options
from lowdist.cli._options import non_negative, whole_number

SUMMARY = "Place centres near a file's rows, by their number or by what each costs to open."


def _cost(text: str) -> float | str:
    try:
        float(text)
    except ValueError:
        return text
    return non_negative(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s FILE (-k K | --opening-cost C) [--weight COLUMN] [--sites SITES] [options]"
    )
    group = parser.add_argument_group("centres", "Choose one of the first two.")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add("-k", type=whole_number(1), help="place K centres, counting the existing ones")
    add(
        "--opening-cost",
        metavar="C",
        type=_cost,
        help="what a centre costs, in units of weight times distance: a number, or a column of "
        "the candidates",
    )
    add = group.add_argument
    add("--squared", action="store_true", help="with -k, pay squared distances: k-means")
    add("--weight", metavar="COLUMN", help="each row's demand (default: 1)")
    add(
        "--sites",
        metavar="SITES",
        help="anywhere (the default for euclidean and haversine), rows, or a file of candidates",
    )
    add("--existing", metavar="FILE", help="centres that are open already, and cost nothing")
    add(
        "--eps",
        type=non_negative,
        default=0.005,
        help="stop once the cost is proved within 1 + EPS times the least (default: 0.005)",
    )
    _options.add_input(parser)
    add = _options.add_output(parser, "the columns center and center_distance")
    add("--centers", metavar="FILE", help="write the table of centres and their loads")
    _options.add_run(parser)
    _options.add_spark(parser)


def run(args: argparse.Namespace) -> None:
    if args.squared and (args.k is None or args.metric.lower() != "euclidean"):
        raise ValueError("--squared needs -k, and euclidean distance.")
    if args.spark is not None:
        from lowdist.cli import _spark_commands

        _spark_commands.facilities(args)
        return
    from lowdist.cli._facilities import Siting

    Siting(args).run()
