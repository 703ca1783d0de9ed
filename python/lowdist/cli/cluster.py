"""`lowdist cluster`: single linkage and HDBSCAN."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from lowdist.cli import _options
from lowdist.cli._options import non_negative, whole_number

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from lowdist import SpanningTree
    from lowdist.cli._job import Job

SUMMARY = "Cluster a file's rows by single linkage or HDBSCAN, on a minimum spanning tree."

_HDBSCAN_OPTIONS = (
    "cluster_selection_method",
    "cluster_selection_epsilon",
    "allow_single_cluster",
    "scores",
)
_ANSWERS = ("cluster", "cluster_probability", "outlier_score")
_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [-k K | --distance D | --min-cluster-size N] [-o FILE] [options]"
    group = parser.add_argument_group(
        "clusters", "Choose one of the first three. With none, only the tree is built."
    )
    add = group.add_mutually_exclusive_group().add_argument
    add("-k", type=whole_number(1), help="single linkage, cut into K clusters")
    add(
        "--distance",
        metavar="D",
        type=non_negative,
        help="single linkage, joining rows that are at most D apart",
    )
    add(
        "--min-cluster-size",
        metavar="N",
        type=whole_number(2),
        help="HDBSCAN, with clusters of at least N rows; noise is labelled -1",
    )
    group.add_argument(
        "--min-samples",
        metavar="N",
        type=whole_number(1),
        help="measure density by each row's N nearest rows, itself included "
        "(default: --min-cluster-size for HDBSCAN, and otherwise 1)",
    )
    group.add_argument(
        "--eps",
        type=non_negative,
        default=0.0,
        help="single linkage: let each merge be up to 1 + EPS times too high (default: 0, exact)",
    )
    group.add_argument(
        "--graph",
        action="store_true",
        help="for very many embeddings: build the tree from an approximate neighbour graph, and "
        "make it exact above a height that the certificate gives",
    )

    add = parser.add_argument_group("HDBSCAN").add_argument
    add(
        "--cluster-selection-method",
        choices=("eom", "leaf"),
        help="eom (the default) picks the most stable clusters, and leaf the finest",
    )
    add(
        "--cluster-selection-epsilon",
        metavar="D",
        type=non_negative,
        help="do not split clusters that are less than D apart",
    )
    add("--allow-single-cluster", action="store_const", const=True, help="accept one cluster")
    add(
        "--scores",
        action="store_const",
        const=True,
        help="with -o, also write cluster_probability and outlier_score",
    )

    _options.add_input(parser)
    add = _options.add_output(parser, "the column cluster")
    add("--linkage", metavar="FILE", help="write the tree as a SciPy linkage matrix")
    add("--edges", metavar="FILE", help="write the tree as a list of edges: src, dst, weight")
    _options.add_run(parser, device=True)
    _options.add_spark(parser)


def _check_combination(args: argparse.Namespace) -> None:
    if args.graph and (args.eps or args.spark):
        raise ValueError("--graph cannot be combined with --eps or --spark.")
    if args.min_cluster_size is not None:
        if args.eps:
            raise ValueError("--eps is for single linkage. HDBSCAN always uses the exact tree.")
        if args.scores and args.output is None:
            raise ValueError("--scores needs -o FILE.")
        return
    for name in _HDBSCAN_OPTIONS:
        if getattr(args, name) is not None:
            raise ValueError(f"{_option(name)} is for HDBSCAN, so it needs --min-cluster-size.")
    if args.k is None and args.distance is None and args.output:
        raise ValueError("-o needs clusters. Pass -k, --distance or --min-cluster-size.")


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")


def run(args: argparse.Namespace) -> None:
    _check_combination(args)
    if args.spark is not None:
        from lowdist.cli import _spark_commands

        _spark_commands.cluster(args)
        return
    import lowdist
    from lowdist.cli._job import Job

    library_names = ("min_samples", "min_cluster_size", *_HDBSCAN_OPTIONS[:3])
    job = Job(
        args,
        answers=_ANSWERS,
        other_outputs=[args.linkage, args.edges],
        option_names={"n_clusters": "-k", **{name: _option(name) for name in library_names}},
    )
    if args.k is not None and args.k > len(job.points):
        raise ValueError(f"-k is {args.k}, but the number of rows is only {len(job.points)}.")

    result: Any
    answers = {}
    with job.library_call() as options:
        options["method"] = "graph" if args.graph else "exact"
        if args.min_cluster_size is not None:
            result = lowdist.hdbscan(
                job.points,
                args.min_cluster_size,
                args.min_samples,
                args.metric,
                cluster_selection_method=args.cluster_selection_method or "eom",
                cluster_selection_epsilon=args.cluster_selection_epsilon or 0.0,
                allow_single_cluster=bool(args.allow_single_cluster),
                **options,
            )
            tree, labels = result.tree, result.labels
            if args.scores:
                answers = dict(
                    zip(_ANSWERS[1:], (result.probabilities, result.outlier_scores), strict=True)
                )
        else:
            result = tree = lowdist.spanning_tree(
                job.points, args.metric, args.eps, args.min_samples or 1, **options
            )
            is_cut = args.k is not None or args.distance is not None
            labels = tree.cut(args.k, distance=args.distance) if is_cut else None
    job.verify(result)

    if labels is not None:
        job.write_answers({"cluster": labels, **answers})
    job.plot(lambda: _overview(job, result, labels))
    _write_tree(job, tree)
    job.report(tree, *_describe(job, tree, labels))


def _overview(job: Job, result: Any, labels: NDArray[np.int64] | None) -> Any:
    from lowdist.plots import overview

    return overview(result, job.points, labels, columns=job.table.columns)


def _write_tree(job: Job, tree: SpanningTree) -> None:
    if job.args.linkage is not None:
        left, right, height, size = tree.linkage().T
        columns = {"left": left.astype(int), "right": right.astype(int), "height": height}
        job.write(job.args.linkage, columns | {"size": size.astype(int)})
    if job.args.edges is not None:
        src, dst = job.table.rows[tree.edges].T
        bounds = {"lower_bound": tree.lower_weights} if job.args.eps or job.args.graph else {}
        job.write(job.args.edges, {"src": src, "dst": dst, "weight": tree.weights, **bounds})


def _describe(
    job: Job, tree: SpanningTree, labels: NDArray[np.int64] | None
) -> tuple[list[str], dict[str, Any]]:
    """The summary's lines, and the same facts for JSON."""
    import numpy as np

    from lowdist.tables import counted, listed

    is_hdbscan = job.args.min_cluster_size is not None
    unit = " km" * job.geographic
    merges = tree.weights[::-1][:_SHOWN].tolist()
    facts: dict[str, Any] = {
        "method": "hdbscan" if is_hdbscan else "single_linkage",
        "metric": tree.metric,
        "min_samples": tree.min_samples,
        "largest_merges": merges,
        "exact_above": tree.exact_above,
    }
    if labels is None:
        heights = ", ".join(f"{height:.6g}" for height in merges) or "none"
        advice = "For clusters, pass -k, --distance or --min-cluster-size."
        return [f"Largest merges: {heights}{unit}. {advice}"], facts

    sizes = np.bincount(labels[labels >= 0])
    noise = len(labels) - int(sizes.sum())
    facts |= {"clusters": len(sizes), "sizes": sizes.tolist(), "noise": noise}
    lines = [f"{'HDBSCAN' if is_hdbscan else 'Single linkage'}: {counted(len(sizes), 'cluster')}"]
    if is_hdbscan:
        lines[0] += f", and {counted(noise, 'row')} of noise"
    elif 1 < len(sizes) < len(labels):
        below, above = tree.weights[len(labels) - len(sizes) - 1 :][:2]
        gap = f"between the heights {below:.6g} and" if below < above else "at the height"
        lines[0] += f", cut {gap} {above:.6g}{unit}"
    if len(sizes):
        lines.append(f"Sizes: {listed(np.sort(sizes)[::-1].tolist(), _SHOWN)}")
    else:
        lines.append(
            "Try a smaller --min-cluster-size or --min-samples, or --allow-single-cluster."
        )
    if len(sizes) and 2 * noise > len(labels):
        lines.append(
            "Most rows are noise. A smaller --min-samples or --min-cluster-size leaves fewer, and "
            "k-means none: lowdist facilities FILE --squared -k K"
        )
    return lines, facts
