"""The work of `lowdist compare`, from its two files to its report."""

from __future__ import annotations

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import lowdist
from lowdist import _core, tables
from lowdist.cli._two_files import TwoFiles

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ANSWERS = ("target", "move_cost")


class Comparison(TwoFiles):
    def __init__(self, args: argparse.Namespace) -> None:
        outputs = [path for path in (args.output, args.plan, args.plot) if path is not None]
        tables.check_destinations(outputs, [args.other])
        self.metric = _core.ground_metric(args.metric)
        self.squared = args.squared or args.metric.lower() == "sqeuclidean"
        if self.squared and self.metric != "euclidean":
            raise ValueError(f"--squared is for Euclidean distance, and not for {self.metric}.")
        amounts = [] if args.masses is None else [args.masses]
        names = {
            "A": args.file,
            "B": args.other,
            "percentile": "--percentile",
            "ask to normalize": "pass --normalize",
        }
        super().__init__(
            args, answers=_ANSWERS, other_outputs=[args.plan], option_names=names, amounts=amounts
        )
        self.other = self.read_second(args.other, "B", _ANSWERS, args.exclude, amounts)
        self.tables = self.table, self.other.table

    def _restated(self, message: str) -> str:
        place = re.match(r"([ab])(?:, row (\d+)|(?= has))", message)
        if place is None:
            return super()._restated(re.sub(r"^A(?=, row)", "X", message))
        masses = self.tables[place[1] == "b"].amounts[self.args.masses]
        where = masses.where(int(place[2]), 0) if place[2] else masses.sheet.file
        return where + super()._restated(message[place.end() :])

    def run(self) -> None:
        args, sets = self.args, (self.points, self.other.points)
        a, b = (
            None if args.masses is None else table.amounts[args.masses].values
            for table in self.tables
        )
        metric = "sqeuclidean" if self.squared else self.metric
        with self.library_call() as options:
            pair = lowdist.hausdorff_pair(*sets, self.metric, percentile=args.percentile, **options)
            result = lowdist.emd(
                *sets,
                a,
                b,
                args.eps,
                metric,
                normalize=args.normalize,
                method=args.method,
                **options,
            )
        if args.verify:
            with self.library_call("verify") as options:
                lowdist.verify(result, *sets, **options)
                lowdist.verify(pair, *sets, **options)
        self._write(result)
        self.plot(lambda: self._figure(result, pair))

        unit, total = " km" * self.geographic, float(result.a.sum())
        name = "Least squared cost" if self.squared else "Earth mover's distance"
        mean = result.cost / total
        detail = (
            f"2-Wasserstein distance {mean**0.5:.6g}"
            if self.squared
            else f"mean move {mean:.6g}{unit}"
        )
        ends = [table.where(row) for table, row in zip(self.tables, pair.rows, strict=True)]
        far, near = ends if pair.source == "A" else ends[::-1]
        rank = f" at percentile {args.percentile:g}" * (args.percentile != 100)
        lines = [
            self.other.summary(),
            f"{name}: {result.cost:.6g} (total mass {total:.6g}, {detail})",
            f"Hausdorff distance{rank}: {pair.distance:.6g}{unit}, from {far} to {near}",
        ]
        facts = {
            "other_rows": len(sets[1]),
            "dropped_other_rows": self.other.table.dropped,
            "metric": metric,
            "total_mass": total,
            "moves": result.plan.nnz,
            "hausdorff": pair.distance,
            "hausdorff_rows": [
                int(t.rows[row]) for t, row in zip(self.tables, pair.rows, strict=True)
            ],
        }
        self.report(result, lines, facts)

    def _write(self, result: lowdist.Transport) -> None:
        moves = result.plan.tocoo()
        sources, targets = self.table.rows[moves.row], self.other.table.rows[moves.col]
        if self.args.output is not None:
            # Each row's heaviest move is written last, and so stays.
            order = np.argsort(moves.data, kind="stable")
            answers: dict[str, NDArray[Any]] = {
                "target": np.full(len(result.a), -1),
                "move_cost": np.zeros(len(result.a)),
            }
            answers["target"][moves.row[order]] = targets[order]
            shares = moves.data / result.a[moves.row]
            np.add.at(answers["move_cost"], moves.row, shares * result.move_costs)
            self.write_answers(answers)
        if self.args.plan is not None:
            ends = {"source": sources, "target": targets}
            self.write(self.args.plan, ends | {"mass": moves.data, "move_cost": result.move_costs})

    def _figure(self, result: lowdist.Transport, pair: lowdist.HausdorffPair) -> Figure:
        from matplotlib.figure import Figure

        from lowdist import plots

        figure = Figure(figsize=(10, 7), dpi=110, layout="constrained")
        first, second = (Path(table.sheet.file).name for table in self.tables)
        plots.transport(
            result, self.points, self.other.points, figure.subplots(),
            columns=self.table.columns, names=(first, second), farthest=pair.rows,
        )  # fmt: skip
        return figure
