"""The distances that `lowdist graph` is asked for, from a new oracle or a saved one."""

from __future__ import annotations

import argparse
import json
import math
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lowdist import graph, tables
from lowdist.cli._terminal import printable, progress_bar, tell


class Answers(NamedTuple):
    lines: list[str]
    facts: dict[str, Any]
    #: The table for --distances.
    columns: dict[str, NDArray[Any]]


class Questions:
    """The pairs of --distance and --pairs, as positions among the names of the vertices."""

    def __init__(
        self,
        args: argparse.Namespace,
        names: NDArray[Any],
        file: str,
        notice: Callable[[str], None],
    ) -> None:
        self.names, self.file, self.threads = names, file, args.threads
        self.numbered = names.dtype.kind == "i"
        self.typed = self._positions(np.array(args.distance, object).reshape(-1, 2), None)
        self.listed = self.typed[:0]
        if args.pairs is not None:
            options = tables.TextOptions()
            pairs = tables.read_edges(
                args.pairs, options, as_names=not self.numbered, weights="none"
            )
            for text in pairs.table.notices:
                notice(f"{pairs.table.sheet.file}: {text}")
            self.listed = self._positions(pairs.names[pairs.table.values], pairs.table)

    def _positions(self, wanted: NDArray[Any], table: tables.Table | None) -> NDArray[np.int64]:
        keys = wanted
        if not self.numbered:
            keys = np.frompyfunc(lambda name: tables.as_seen(str(name)), 1, 1)(wanted)
        elif wanted.dtype.kind != "i":
            keys = np.frompyfunc(_whole_or_nan, 1, 1)(wanted)
        order = np.argsort(self.names, kind="stable")
        places = order[np.searchsorted(self.names[order[:-1]], keys)]
        for row, end in np.argwhere(self.names[places] != keys)[:1]:
            where = "--distance" if table is None else table.where(row)
            raise ValueError(f"{where}: {self.file} has no vertex {wanted[row, end]}.")
        return places

    def answered_by(self, oracle: graph.DistanceOracle) -> Answers:
        lines, distances = [str(oracle)], []
        typed = self._columns(oracle, self.typed)
        for u, v, found, lower in zip(*(each.tolist() for each in typed.values()), strict=True):
            shown = f"{found:.12g}" if oracle.exact else f"from {lower:.12g} to {found:.12g}"
            lines.append(f"Distance from {u} to {v}: {shown if found < math.inf else 'no path'}")
            bounds = {"distance": finite(found), "lower_bound": finite(lower)}
            distances.append({"source": u, "target": v, **bounds})
        about = {"method": oracle.method, "stretch": oracle.stretch}
        facts = {"oracle": about, "distances": distances}
        return Answers(lines, facts, self._columns(oracle, self.listed))

    def _columns(
        self, oracle: graph.DistanceOracle, pairs: NDArray[np.int64]
    ) -> dict[str, NDArray[Any]]:
        u, v = pairs.T
        return {
            "source": self.names[u],
            "target": self.names[v],
            "distance": oracle.by_number.query(u, v, threads=self.threads),
            "lower_bound": oracle.by_number.bounds(u, v, threads=self.threads)[0],
        }


def ask_saved_oracle(args: argparse.Namespace) -> None:
    if args.distances not in (None, "-"):
        tables.check_suffix(args.distances, tables.TABLE_SUFFIXES)
        tables.check_destinations([args.distances], [args.file, args.pairs])
    if args.distances == "-" and args.json:
        raise ValueError("--json and a table cannot both go to standard output.")
    with progress_bar("reading") as progress:
        oracle = graph.DistanceOracle.load(args.file, progress=progress)
    notices: list[str] = []
    answers = Questions(args, _names_of(oracle), args.file, notices.append).answered_by(oracle)
    for text in notices:
        tell(f"note: {text}")
    if args.distances is not None:
        tables.write_columns(args.distances, answers.columns)
    if args.json:
        print(json.dumps({"vertices": oracle.n, **answers.facts, "notices": notices}))
        return
    lines = answers.lines + [f"Wrote: {args.distances}"] * (args.distances not in (None, "-"))
    out = sys.stderr if args.distances == "-" else sys.stdout
    print(*map(printable, lines), sep="\n", file=out)


def finite(value: float) -> float | None:
    """JSON has no infinity."""
    return float(value) if math.isfinite(value) else None


def _names_of(oracle: graph.DistanceOracle) -> NDArray[Any]:
    """Whole numbers if all are such, and otherwise the texts that a user would type."""
    names = oracle.names
    if all(isinstance(name, int) and -(2**63) <= name < 2**63 for name in names):
        return np.array(names, np.int64)
    texts = [tables.as_seen(str(name)) for name in names]
    if len(set(texts)) < len(texts):
        raise ValueError("two of the oracle's vertices look alike as text. Query it from Python.")
    return np.array(texts, object)


def _whole_or_nan(text: str) -> float:
    with suppress(ValueError):
        return int(text)
    return math.nan
