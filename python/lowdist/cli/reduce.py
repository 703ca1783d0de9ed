"""`lowdist reduce`: random projection, with a report of what it did to the distances."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from lowdist.cli import _options
from lowdist.cli._options import non_negative, whole_number

if TYPE_CHECKING:
    from lowdist import Distortion, Projection
    from lowdist.cli._job import Job

SUMMARY = "Map a file's rows to fewer columns at random, and report what that did to the distances."

_DEFAULT_EPS, _DEFAULT_LOSS = 0.1, 0.05
#: Checking all pairs of more rows would take longer than the rest of the command.
_ALL_PAIRS_ROWS = 2000
_PERCENTILES = (1, 25, 50, 75, 99)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [--dim M | --eps E | --problem NAME] [-o FILE] [options]"
    group = parser.add_argument_group("dimension", "Choose one of the first four.")
    add = group.add_mutually_exclusive_group().add_argument
    add("--dim", metavar="M", type=whole_number(1), help="the number of new columns")
    add(
        "--eps",
        metavar="E",
        type=non_negative,
        help=f"keep all distances within 1 +- E, with 99%% confidence (default: {_DEFAULT_EPS})",
    )
    add(
        "--problem",
        metavar="NAME",
        help="measure how many columns are enough for nearest-neighbor, k-center, k-median, "
        "k-means, max-cut, spanning-tree or facility-location",
    )
    add("--projection", metavar="FILE", help="apply a map from --save-projection")
    add = group.add_argument
    add(
        "--loss",
        metavar="L",
        type=non_negative,
        help=f"with --problem, the share by which its cost may rise (default: {_DEFAULT_LOSS})",
    )
    add("-k", type=whole_number(1), help="with --problem, the number of centres (default: 10)")
    add("--opening-cost", metavar="C", type=non_negative, help="with --problem facility-location")
    add(
        "--method",
        choices=("hadamard", "gaussian", "sparse"),
        help="default: hadamard up to 16,384 columns, and sparse above",
    )

    _options.add_input(parser)
    add = _options.add_output(parser, "the columns dim1, dim2, ... in place of those used")
    add("--keep-columns", action="store_true", help="with -o, also keep the columns that were used")
    add("--save-projection", metavar="FILE", help="save the map, to apply it to other files")
    add("--describe", action="store_true", help="estimate the intrinsic and doubling dimensions")
    _options.add_run(parser)


def _check_combination(args: argparse.Namespace) -> None:
    if args.metric.lower() not in ("euclidean", "l2"):
        raise ValueError(f"A projection keeps Euclidean distances, but --metric is {args.metric}.")
    if args.problem is None and (args.loss, args.k, args.opening_cost) != (None, None, None):
        raise ValueError("--loss, -k and --opening-cost need --problem.")
    if args.projection is not None and (args.method or args.seed):
        raise ValueError("--projection has its own method and seed.")
    if args.standardize and (args.projection, args.save_projection) != (None, None):
        raise ValueError(
            "--standardize gives each file its own units, so it cannot go with a saved projection."
        )
    if args.keep_columns and (args.output is None or args.answer_only):
        raise ValueError("--keep-columns needs -o FILE, without --answer-only.")
    if args.save_projection == "-":
        raise ValueError("--save-projection needs a file's name.")


def run(args: argparse.Namespace) -> None:
    _check_combination(args)
    if (args.dim, args.eps, args.problem, args.projection) == (None, None, None, None):
        args.eps = _DEFAULT_EPS
    import lowdist
    from lowdist import tables
    from lowdist.cli._job import Job

    tables.check_destinations(
        filter(None, (args.output, args.plot, args.save_projection)),
        filter(None, (args.file, args.projection)),
    )
    saved = None if args.projection is None else lowdist.Projection.load(args.projection)
    names = {"dim": "--dim", "k": "-k", "opening_cost": "--opening-cost"}
    job = Job(args, answers=(), option_names=names | {"eps": "--loss" if args.problem else "--eps"})
    projection = saved or _new_projection(job)
    with job.library_call("project") as options:
        del options["seed"]
        images = projection.transform(job.points, **options)
    report = _measure(job, images)

    answers = {f"dim{number}": column for number, column in enumerate(images.T, 1)}
    job.write_answers(answers, job.table if args.keep_columns else job.table.without_values())
    if args.save_projection is not None:
        projection.save(args.save_projection)
        job.written.append(args.save_projection)
    job.plot(lambda: lowdist.plots.distortion_figure(report))
    job.report(report, *_describe(job, projection, report))


def _new_projection(job: Job) -> Projection:
    import lowdist

    args, (rows, columns) = job.args, job.points.shape
    method, dim = args.method or "auto", args.dim
    with job.library_call("choose") as options:
        if args.eps is not None:
            return lowdist.Projection(
                columns, eps=args.eps, rows=rows, method=method, seed=args.seed
            )
        if args.problem is not None:
            loss = _DEFAULT_LOSS if args.loss is None else args.loss
            options |= {"opening_cost": args.opening_cost, "method": method}
            dim = lowdist.target_dimension(job.points, args.problem, loss, args.k, **options)
            method = "identity" if dim == columns else method
        return lowdist.Projection(columns, dim, method=method, seed=args.seed)


def _measure(job: Job, images: Any) -> Distortion:
    """Stops the command if a pair breaks the promise of --eps."""
    import lowdist

    args = job.args
    all_pairs = args.verify or len(images) <= _ALL_PAIRS_ROWS
    with job.library_call("measure") as options:
        report = lowdist.distortion(
            job.points, images, args.eps or _DEFAULT_EPS, all_pairs=all_pairs, **options
        )
    if args.eps is not None and report.max_error > args.eps:
        first, second = report.min_pair if 1 - report.min_ratio > args.eps else report.max_pair
        raise ValueError(
            f"The distance from {job.table.where(first)} to {job.table.where(second)} changed by "
            f"{report.max_error:.1%}, as happens with one seed in a hundred. Pass another --seed."
        )
    return report


def _describe(
    job: Job, projection: Projection, report: Distortion
) -> tuple[list[str], dict[str, Any]]:
    """The summary's lines, and the same facts for JSON."""
    import numpy as np

    import lowdist

    facts = {name: getattr(projection, name) for name in ("dim", "method", "seed", "sparsity")}
    for name in ("min_ratio", "max_ratio", "pairs", "eps", "outside", "recall"):
        facts[name] = getattr(report, name)
    if report.ratios.size:
        values = np.percentile(report.ratios, _PERCENTILES).tolist()
        facts["percentiles"] = dict(zip(_PERCENTILES, values, strict=True))
    lines = [
        f"Projection: {projection.columns:,} to {projection.dim:,} columns "
        f"({projection.method}, seed {projection.seed})"
    ]
    if projection.method == "identity":
        job.notice("So small an error needs every column, so the values are unchanged.")
    if job.args.describe:
        with job.library_call("describe") as options:
            intrinsic = lowdist.intrinsic_dimension(job.points, **options)
            doubling = lowdist.doubling_dimension(job.points, **options)
        facts |= {"intrinsic_dimension": intrinsic, "doubling_dimension": doubling}
        lines.append(f"Estimated dimension: intrinsic {intrinsic:.1f}, doubling {doubling:.1f}")
    return lines, facts
