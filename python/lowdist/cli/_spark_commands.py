"""What each command does with --spark."""

from __future__ import annotations

import argparse
from typing import Any

import numpy as np
import pyarrow as pa

import lowdist
from lowdist._groups import group_text
from lowdist.cli._spark import spark_job
from lowdist.tables import counted, listed, unique_names

_SHOWN = 10


def _sizes(name: str, sizes: list[Any]) -> str:
    return f"{name}: {listed(sorted(sizes, reverse=True), _SHOWN)}" * bool(sizes)


def cluster(args: argparse.Namespace) -> None:
    options = ("k", "distance", "eps", "min_samples")
    answers = ("cluster", "cluster_probability", "outlier_score")
    with (
        spark_job(args, options=options, outputs=("output", "edges"), answers=answers) as job,
        lowdist.spark.spanning_tree(
            job.rows, eps=args.eps, min_samples=args.min_samples or 1, **job.arguments
        ) as tree,
    ):
        merges = tree.largest_merges[:_SHOWN].tolist()
        facts = {"method": "single_linkage", "metric": tree.metric, "min_samples": tree.min_samples}
        facts |= {"largest_merges": merges}
        lines = [f"Largest merges: {', '.join(f'{height:.6g}' for height in merges) or 'none'}"]
        if args.k is not None or args.distance is not None:
            labels, cut = tree._cut(args.k, args.distance)
            job.write_rows(args.output, labels, ["cluster"])
            facts |= {"clusters": cut.clusters, "sizes": cut.sizes}
            lines += [
                f"Single linkage: {counted(cut.clusters, 'cluster')}",
                _sizes("Sizes", cut.sizes),
            ]
        job.write(args.edges, tree.edges)
        job.report(tree, lines, facts)


def summarize(args: argparse.Namespace) -> None:
    with spark_job(
        args,
        options=("k", "groups", "quotas"),
        outputs=("output", "labels"),
        answers=("pick", "pick_size", "pick_distance"),
        exclude=[None if args.columns else args.groups],
    ) as job:
        groups = job.find(args.groups) if args.groups else None
        with lowdist.spark.k_center(
            job.rows, args.k, groups=groups, quotas=args.quotas, **job.arguments
        ) as picks:
            rows, sizes = np.asarray(picks.rows), picks.loads.astype(np.int64)
            table = pa.table([rows, np.arange(len(rows)), sizes], ["row", "pick", "size"])
            job.write_rows(args.output, job.spark.createDataFrame(table), ["pick", "pick_size"])
            job.write_rows(args.labels, picks.labels, ["pick", "pick_distance"])
        shares = [{"group": group_text(name), "picks": n} for name, n in picks.group_counts.items()]
        facts = {"metric": picks.metric, "picks": rows.tolist(), "sizes": sizes.tolist()}
        by_group = listed([f"{share['group']} {share['picks']}" for share in shares], 40)
        lines = [f"Picked {counted(len(rows), 'row')}" + f": {by_group}" * bool(shares)]
        lines += [_sizes("Sizes", sizes.tolist()), f"Radius: {picks.cost:.6g}"]
        job.report(picks, lines, facts | {"groups": shares})


def facilities(args: argparse.Namespace) -> None:
    if isinstance(args.opening_cost, str):
        raise ValueError("with --spark, --opening-cost needs a number.")
    with spark_job(
        args,
        options=("k", "opening_cost", "weight", "sites", "eps"),
        outputs=("output", "centers"),
        answers=("center", "center_distance"),
        exclude=[args.weight],
    ) as job:
        sites = args.sites
        if sites not in (None, "anywhere", "rows"):
            sites = job.read_points(sites)
        weights = job.find(args.weight)[0] if args.weight else None
        arguments: dict[str, Any] = dict(job.arguments, weights=weights, sites=sites, eps=args.eps)
        with (
            lowdist.spark.k_median(job.rows, args.k, **arguments)
            if args.k is not None
            else lowdist.spark.facility_location(job.rows, args.opening_cost, **arguments)
        ) as result:
            job.write_rows(args.output, result.labels, ["center", "center_distance"])
        count, width = result.centers.shape
        places = list(result.centers.T) if width == len(job.columns) else [list(result.centers)]
        answers: dict[str, Any] = {"center": np.arange(count), "load": result.loads}
        answers |= {} if result.rows is None else {"row": result.rows}
        table = pa.table([*answers.values(), *places], unique_names([*answers, *job.columns]))
        job.write(args.centers, job.spark.createDataFrame(table))
        facts = {"metric": result.metric, "centers": table.to_pylist()}
        facts |= {"opening_cost": result.opening_cost}
        loads = _sizes("Loads", [float(f"{load:.6g}") for load in result.loads])
        job.report(result, [f"Placed {counted(count, 'centre')}", loads], facts)
