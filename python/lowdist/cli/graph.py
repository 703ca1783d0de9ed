"""`lowdist graph`: components, spanners, distances and embeddings from an edge list."""

from __future__ import annotations

import argparse
from pathlib import Path

from lowdist.cli import _options

SUMMARY = "Find the components of an edge list, and its spanners, distances or embeddings."
_NEED_EDGES = ("output", "vertices", "forest", "spanner", "oracle", "embed", "stretch", "counts")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [--spanner FILE] [--distance U V] [--embed FILE] [options]"
    parser.add_argument(
        "file",
        metavar="FILE",
        help="an edge in each row: CSV, TSV, Parquet or .npy, gzipped or not; - is standard input. "
        "Or an oracle that --oracle saved",
    )
    _add_edges(parser)
    _add_distances(parser)
    _options.add_text_options(parser)
    add = _options.add_output(parser, "the column component", plot=False)
    add("--vertices", metavar="FILE", help="write each vertex and its component")
    add("--forest", metavar="FILE", help="write a spanning forest within 1 + EPS of the lightest")
    _options.add_run(parser, verify=False)
    parser.set_defaults(metric="", standardize=False)


def _add_edges(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("edges").add_argument
    add("--columns", metavar="A,B", help="the two ends, by name or by number from 1")
    add("--exclude", metavar="A,B", action="append", default=[], help="columns to leave out")
    add("--names", action="store_true", help="read vertices as text, so that 007 is not 7")
    add(
        "--weights",
        metavar="COLUMN",
        help="the weights, or none (default: one named weight or length, or a nameless third)",
    )
    add("--counts", metavar="COLUMN", help="copies of the edge to insert, or if negative to delete")
    add(
        "--eps",
        type=_options.non_negative,
        default=0.01,
        help="bound the forest's weight within 1 + EPS (default: 0.01)",
    )
    _options.add_missing(add)


def _add_distances(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("distances").add_argument
    add(
        "--stretch",
        type=_options.non_negative,
        help="how many times too long a distance may be (default: 3; for mendel-naor, 128)",
    )
    add(
        "--spanner", metavar="FILE", help="write a subgraph that keeps distances within the stretch"
    )
    add("--spanner-method", choices=("greedy", "baswana-sen"), default="greedy")
    add(
        "--distance",
        metavar=("U", "V"),
        nargs=2,
        action="append",
        default=[],
        help="print the distance between two vertices; may be repeated",
    )
    add("--pairs", metavar="FILE", help="a file with two vertices in each row, for --distances")
    add("--distances", metavar="FILE", help="write the distance of each pair, with its bounds")
    add("--oracle", metavar="FILE", help="save the oracle, to be the FILE of later runs")
    add("--oracle-method", choices=("auto", "exact", "thorup-zwick", "mendel-naor"), default="auto")
    add("--embed", metavar="FILE", help="write a point for each vertex")
    add("--embed-method", choices=("bourgain", "matousek"), default="bourgain")
    add("--dim", metavar="N", type=_options.whole_number(1), help="the points' coordinates")


def run(args: argparse.Namespace) -> None:
    if (args.pairs is None) != (args.distances is None):
        raise ValueError("--pairs and --distances go together.")
    if args.file == args.pairs == "-":
        raise ValueError("Only one of the two files can be standard input.")
    if args.counts and any((args.spanner, args.distance, args.pairs, args.oracle, args.embed)):
        raise ValueError("--counts keeps only the components. Distances need the plain edges.")
    if args.oracle == "-":
        raise ValueError("--oracle needs the name of a file.")
    if not _is_saved(Path(args.file)):
        from lowdist.cli._graph import GraphJob

        GraphJob(args).run()
        return
    for name in _NEED_EDGES:
        if getattr(args, name) is not None:
            raise ValueError(f"--{name} needs the edges, but {args.file} is a saved file.")
    from lowdist.cli._distances import ask_saved_oracle

    ask_saved_oracle(args)


def _is_saved(path: Path) -> bool:
    if not path.is_file():  # A pipe would lose the bytes.
        return False
    with path.open("rb") as file:
        return file.read(len(_options.SAVED)) == _options.SAVED
