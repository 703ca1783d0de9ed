"""The work of `lowdist graph`."""

from __future__ import annotations

import argparse
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lowdist import graph, tables
from lowdist.cli._distances import Questions, finite
from lowdist.cli._job import Job
from lowdist.cli._terminal import progress_bar
from lowdist.cli._text_options import text_options
from lowdist.tables import counted

_OPTION_NAMES = {name: f"--{name}" for name in ("eps", "dim")}


@dataclass
class _Certificate:
    exact: bool

    def __str__(self) -> str:
        proof = "exact" if self.exact else "right unless two checksums collide"
        return f"The components are {proof}."


class GraphJob(Job):
    def __init__(self, args: argparse.Namespace) -> None:
        others = (args.vertices, args.forest, args.spanner, args.distances, args.embed)
        super().__init__(
            args, answers=["component"], other_outputs=others, option_names=_OPTION_NAMES
        )
        self.names, self.weights = self.edges.names, self.edges.weights
        self.lines: list[str] = []
        self.facts: dict[str, Any] = {}

    def _check_outputs(self) -> None:
        super()._check_outputs()
        args = self.args
        outputs = self.table_outputs + [args.oracle] * (args.oracle is not None)
        tables.check_destinations(outputs, [args.file, args.pairs or args.file])

    def _read(
        self,
        path: str,
        answers: Collection[str],
        exclude: Sequence[str],
        amounts: Sequence[str] = (),
    ) -> tables.Table:
        args = self.args
        options = text_options(args)
        with progress_bar("reading"):
            self.edges = tables.read_edges(
                path,
                options,
                columns=args.columns,
                exclude=",".join(exclude),
                as_names=args.names,
                weights=args.weights,
                counts=args.counts,
                decimal=args.decimal,
                missing=args.missing,
                drop_missing=args.drop_missing,
            )
        return self.edges.table

    def _restated(self, message: str) -> str:
        if ends := re.match(r"the edge from (\d+) to (\d+)", message):
            first, second = (self.names[int(end)] for end in ends.groups())
            rest = message[ends.end() :]
            return f"{self.table.sheet.file}: the edge from {first} to {second}{rest}."
        place = r"^(?:edge|counts, row) (\d+)(?: \(from \d+ to \d+\))?"
        return super()._restated(re.sub(place, r"X, row \1", message))

    def run(self) -> None:
        args = self.args
        with self._timed("read"):
            questions = Questions(args, self.names, self.table.sheet.file, self.notice)
        exact = self._find_components()
        if args.spanner is not None:
            self._find_spanner()
        if args.distance or args.pairs is not None or args.oracle is not None:
            self._find_distances(questions)
        if args.embed is not None:
            self._embed()
        self.report(_Certificate(exact), self.lines, self.facts)

    @property
    def _graph(self) -> NDArray[Any]:
        return self.points if self.weights is None else np.column_stack([self.points, self.weights])

    @property
    def _stretch(self) -> dict[str, Any]:
        return {} if self.args.stretch is None else {"stretch": self.args.stretch}

    def _write_edges(self, path: str, edges: NDArray[Any], **columns: NDArray[Any]) -> None:
        ends = {"source": self.names[edges[:, 0]], "target": self.names[edges[:, 1]]}
        self.write(path, ends | columns)

    def _find_components(self) -> bool:
        args, counts = self.args, self.edges.counts
        with self.library_call("components") as options:
            # The edges are in memory already, so a list of them costs little more.
            capacity, seed = len(self.points), options.pop("seed")
            sketch = graph.Connectivity(len(self.names), eps=args.eps, capacity=capacity, seed=seed)
            sketch.update(self.points, 1 if counts is None else counts, self.weights, **options)
            labels, bipartite = sketch.components(**options), sketch.is_bipartite(**options)
            sizes = np.bincount(labels)
            size = len(labels) - len(sizes)
            low, high = (size, size) if self.weights is None else sketch.tree_weight(**options)
            forest = None if args.forest is None else sketch.forest(**options)
        self.facts |= {
            "vertices": len(labels),
            "components": len(sizes),
            "largest_component": int(sizes.max()),
            "bipartite": bipartite,
            "forest_weight": [low, high],
        }
        self.lines += [
            f"Vertices: {len(labels):,}, in {counted(len(sizes), 'component')} (the largest has "
            f"{sizes.max():,}); {'' if bipartite else 'not '}bipartite",
            f"Lightest spanning forest: {counted(size, 'edge')}"
            + f", weight {low:.6g} to {high:.6g}" * (self.weights is not None),
        ]
        first, second = labels[self.points.T]
        self.write_answers({"component": np.where(first == second, first, -1)})
        if args.vertices is not None:
            self.write(args.vertices, {"vertex": self.names, "component": labels})
        if forest is not None:
            self._write_edges(args.forest, forest)
        return sketch.exact

    def _find_spanner(self) -> None:
        with self.library_call("spanner") as options:
            options |= {"method": self.args.spanner_method, "return_stretch": True}
            matrix, stretch = graph.spanner(self._graph, **self._stretch, **options)
        arcs = matrix.tocoo()
        kept = arcs.row < arcs.col
        edges = np.column_stack([arcs.row[kept], arcs.col[kept]])
        weights = {} if self.weights is None else {"weight": arcs.data[kept]}
        self._write_edges(self.args.spanner, edges, **weights)
        self.facts["spanner"] = {"edges": len(edges), "stretch": stretch}
        self.lines.append(f"Spanner: {counted(len(edges), 'edge')}, with stretch {stretch:.6g}")

    def _find_distances(self, questions: Questions) -> None:
        args = self.args
        with self.library_call("oracle") as options:
            names = None if args.oracle is None else self.names.tolist()
            options |= {"method": args.oracle_method, "names": names}
            oracle = graph.DistanceOracle(self._graph, **self._stretch, **options)
            answers = questions.answered_by(oracle)
        if args.oracle is not None:
            with self._writing(args.oracle):
                oracle.save(args.oracle)
        self.lines += answers.lines
        self.facts |= answers.facts
        if args.distances is not None:
            self.write(args.distances, answers.columns)

    def _embed(self) -> None:
        args = self.args
        with self.library_call("embed") as options:
            if args.embed_method == "matousek":
                found = graph.matousek(self._graph, dim=args.dim, **self._stretch, **options)
            else:
                found = graph.bourgain(self._graph, dim=args.dim, **options)
        columns = {f"x{place}": column for place, column in enumerate(found.vectors.T, 1)}
        self.write(args.embed, {"vertex": self.names, "component": found.components, **columns})
        self.lines.append(str(found))
        self.facts["embedding"] = {
            "dim": len(columns),
            "distortion": finite(found.distortion),
            "all_pairs": found.all_pairs,
        }
