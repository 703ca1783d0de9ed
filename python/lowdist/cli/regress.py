"""`lowdist regress`: a linear model of one column on the others."""

from __future__ import annotations

import argparse

from lowdist.cli import _options
from lowdist.cli._options import non_negative

SUMMARY = "Fit one column as a linear function of the others: least squares, a quantile, or robust."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE --target COLUMN [--quantile Q | --loss NAME] [options]"
    group = parser.add_argument_group("model")
    add = group.add_argument
    add("--target", metavar="COLUMN", required=True, help="the column to explain")
    either = group.add_mutually_exclusive_group().add_argument
    either(
        "--quantile",
        metavar="Q",
        type=non_negative,
        help="leave a share Q of the rows below the fit; 0.5 is the median",
    )
    either(
        "--loss",
        type=str.lower,
        choices=("squared", "l2", "absolute", "l1", "huber", "lp"),
        default="squared",
        help="what a residual costs (default: squared, which is least squares)",
    )
    add("--p", type=non_negative, help="the power of --loss lp, from 1 to 64")
    add(
        "--threshold",
        metavar="T",
        type=non_negative,
        help="where --loss huber turns from a square to a line (default: 1.345 robust standard "
        "deviations of the residuals)",
    )
    add("--orlicz", action="store_true", help="minimise the loss's Orlicz norm, not its sum")
    add("--no-intercept", dest="intercept", action="store_false", help="fit no constant term")
    add(
        "--categories",
        metavar="A,B",
        help="columns of labels: each label but the commonest gets a coefficient",
    )
    _options.add_input(parser, metric=False)
    add = _options.add_output(parser, "the columns fitted and residual")
    add("--coefficients", metavar="FILE", help="write the table of terms and coefficients")
    _options.add_run(parser)


def run(args: argparse.Namespace) -> None:
    if (args.p is None) == (args.loss == "lp"):
        raise ValueError("--loss lp needs --p, and no other loss takes it.")
    if args.threshold is not None and args.loss != "huber":
        raise ValueError("--threshold needs --loss huber.")
    if args.orlicz and args.loss not in ("huber", "lp"):
        raise ValueError("--orlicz needs --loss huber or --loss lp.")
    from lowdist.cli._regress import Regression

    Regression(args).run()
