"""The work of `lowdist facilities`."""

from __future__ import annotations

import argparse
import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import lowdist
from lowdist import tables
from lowdist.cli._job import Job
from lowdist.tables import counted, listed

_ANSWERS = ("center", "center_distance")
_SHOWN_CENTERS, _SHOWN_COLUMNS, _WIDEST_NAME = 20, 3, 28


class Siting(Job):
    def __init__(self, args: argparse.Namespace) -> None:
        sites_file = None if args.sites in (None, "anywhere", "rows") else args.sites
        outputs = [path for path in (args.output, args.centers, args.plot) if path]
        tables.check_destinations(outputs, [path for path in (sites_file, args.existing) if path])
        weight = [args.weight] if args.weight is not None else []
        cost = [args.opening_cost] if isinstance(args.opening_cost, str) else []
        super().__init__(
            args,
            answers=_ANSWERS,
            other_outputs=[args.centers],
            option_names={"k": "-k", "weights": "The weights", "opening_cost": "--opening-cost"},
            amounts=weight + ([] if sites_file else cost),
        )
        self.lines: list[str] = []
        self.sites = self._read_places(sites_file, "candidate", cost)
        self.existing = self._read_places(args.existing, "existing centre", [])
        self.candidates = self.sites or self.table
        #: Each of the library's arguments that comes from a file.
        self.sources = {
            "weights": self.table.amounts.get(args.weight),
            "opening_cost": self.candidates.amounts.get(args.opening_cost),
            "sites": self.sites,
            "existing": self.existing,
        }
        if sites_file:
            self.option_names = {**self.option_names, "sites": sites_file}

    def _read_places(self, path: str | None, noun: str, amounts: list[str]) -> tables.Table | None:
        """Another file's rows, in the columns that the input is measured by."""
        if path is None:
            return None
        args, own = self.args, self.table
        by_name = any(own.sheet.headings) and len(set(own.positions)) == len(own.positions)
        with self._timed("read"):
            places = tables.read_table(
                path,
                columns=own.columns if by_name and not self.geographic else args.columns,
                geographic=self.geographic,
                amounts=amounts,
                missing=args.missing,
                drop_missing=args.drop_missing,
                decimal=args.decimal,
                delimiter=args.delimiter,
                encoding=args.encoding,
            )
        for notice in places.notices:
            self.notice(f"{path}: {notice}")
        self.lines.append(
            f"{Path(path).name}: {counted(len(places.rows), noun)}"
            + f" ({places.dropped:,} more dropped)" * bool(places.dropped)
        )
        if len(places.columns) != len(own.columns):
            raise ValueError(
                f"{path} has the columns {listed(places.columns)}, but it needs those of "
                f"{own.sheet.file}: {listed(own.columns)}."
            )
        return places

    def _restated(self, message: str) -> str:
        place = re.match(r"(\w+), row (\d+)(?:, column (\d+))?", message)
        if place is None or (source := self.sources.get(place[1])) is None:
            return super()._restated(message)
        column = int(place[3]) if place[3] else 0 if len(source.columns) == 1 else None
        return source.where(int(place[2]), column) + super()._restated(message[place.end() :])

    def run(self) -> None:
        args = self.args
        weights, costs = self.sources["weights"], self.sources["opening_cost"]
        solve: Any = lowdist.k_median if args.k else lowdist.facility_location
        if args.squared:
            solve = partial(lowdist.k_means, bound=True)
        with self.library_call() as options:
            result = solve(
                self.points,
                args.k or (costs.values if costs else args.opening_cost),
                weights.values if weights else None,
                self._in_units(self.sites.values) if self.sites else args.sites,
                args.metric,
                args.eps,
                existing=self._in_units(self.existing.values) if self.existing else None,
                **options,
            )
        self.verify(result)
        if result.ratio > 1 + args.eps and result.proof in ("members", "spectrum"):
            self.notice(
                "For so many columns or rows the bound is loose, and the cost is probably much "
                "nearer to the least. " + "--sites rows gives a tight one." * (result.rows is None)
            )

        centers = self._center_table(result)
        self.write_answers(dict(zip(_ANSWERS, (result.labels, result.distances), strict=True)))
        if args.centers is not None:
            self.write(args.centers, centers)
        self.plot(lambda: self._map(result))
        self.report(result, *self._describe(result, centers))

    def _coordinates(self, result: lowdist.Facilities) -> NDArray[Any]:
        """The centres in the input's own units."""
        places = result.centers.copy()
        count = len(self.existing.rows) if self.existing else 0
        if result.rows is not None:
            places[count:] = self.candidates.values[result.rows[count:]]
        elif self.args.standardize:
            values = self.table.values.astype(np.float64)
            places = values.mean(axis=0) + places * values.std(axis=0)
        if self.existing:
            places[:count] = self.existing.values
        return places

    def _names(self, result: lowdist.Facilities) -> list[str]:
        """What the files call each centre or, for one anywhere, the nearest row that it serves."""
        names = (
            _row_names(self.existing, np.arange(len(self.existing.rows))) if self.existing else []
        )
        if result.rows is not None:
            return names + _row_names(self.candidates, result.rows[len(names) :])
        order = np.lexsort((result.distances, result.labels))
        firsts = np.searchsorted(result.labels[order], np.arange(len(names), len(result.centers)))
        return names + [f"near {name}" for name in _row_names(self.table, order[firsts])]

    def _center_table(self, result: lowdist.Facilities) -> dict[str, Any]:
        count, labels, weights = len(result.centers), result.labels, result.problem.weights
        weights = np.ones(len(labels)) if weights is None else weights
        farthest = np.zeros(count)
        np.maximum.at(farthest, labels, np.where(weights > 0, result.distances, 0))
        totals = np.bincount(labels, weights * result.distances, count)
        first = {"center": np.arange(count), "name": np.array(self._names(result), object)}
        last: dict[str, Any] = {
            "rows": np.bincount(labels, minlength=count),
            "load": result.loads,
            "mean_distance": totals / np.where(result.loads > 0, result.loads, 1),
            "max_distance": farthest,
        }
        if self.existing:
            last["existing"] = np.arange(count) < len(self.existing.rows)
        names = tables.unique_names([*first, *last, *self.table.columns])[len(first) + len(last) :]
        return first | dict(zip(names, self._coordinates(result).T, strict=True)) | last

    def _map(self, result: lowdist.Facilities) -> Any:
        from matplotlib.figure import Figure

        from lowdist.plots import service_map

        figure = Figure(figsize=(11, 7), dpi=110, layout="constrained")
        service_map(result, self.points, figure.subplots(), columns=self.table.columns)
        return figure

    def _describe(
        self, result: lowdist.Facilities, centers: dict[str, Any]
    ) -> tuple[list[str], dict[str, Any]]:
        """The summary's lines, and the same facts for JSON."""
        count, unit = len(result.centers), " km" * self.geographic
        service = float(centers["mean_distance"] @ result.loads)
        mean = service / result.loads.sum()
        where = {"anywhere": "anywhere", "rows": "among the rows", "sites": "among the candidates"}
        lines = [*self.lines, f"{counted(count, 'centre')}, {where[result.problem.placement]}"]
        if count < (self.args.k or 0):
            lines[-1] += f". The other {self.args.k - count:,} would serve nobody"
        hidden = list(centers)[2 : 2 + len(self.table.columns)]
        hidden = hidden if len(hidden) > _SHOWN_COLUMNS else []
        lines += _text_table({name: centers[name] for name in centers if name not in hidden})
        lines.append(
            f"Distance: mean {mean:.6g}{unit}, most {centers['max_distance'].max():.6g}{unit}"
        )
        if not self.args.k:
            lines.append(f"Cost: {result.opening_cost:.10g} to open, plus {service:.10g} to serve")
        records = zip(*(column.tolist() for column in centers.values()), strict=True)
        return lines, {
            "metric": result.problem.metric,
            "sites": result.problem.placement,
            "centers": [dict(zip(centers, record, strict=True)) for record in records],
            "opening_cost": result.opening_cost,
            "mean_distance": mean,
            "proof": result.proof,
        }


def _row_names(table: tables.Table, rows: NDArray[np.int64]) -> list[str]:
    """The rows' cells in the first text column, or else their places in the file."""
    sheet, places = table.sheet, table.rows[rows].tolist()
    if (position := table.name_position) is not None:
        return [" ".join(sheet.typed(place, position).split()) for place in places]
    return [f"row {p}" if sheet.lines is None else f"line {sheet.lines[p]}" for p in places]


def _text_table(centers: dict[str, Any]) -> list[str]:
    """The busiest centres, aligned."""
    shown = np.argsort(-centers["load"], kind="stable")[:_SHOWN_CENTERS]
    columns = []
    for name, values in centers.items():
        cells = [name, *(_cell(name, value) for value in values[shown].tolist())]
        width = max(map(len, cells))
        columns.append(
            [cell.ljust(width) if name == "name" else cell.rjust(width) for cell in cells]
        )
    rest = len(centers["load"]) - len(shown)
    more = [f"  and {rest:,} with smaller loads; --centers FILE has them all"] * bool(rest)
    return ["  " + "  ".join(cells) for cells in zip(*columns, strict=True)] + more


def _cell(column: str, value: Any) -> str:
    if isinstance(value, str):
        return value[:_WIDEST_NAME]
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,.12g}" if column in ("center", "rows", "load") else f"{value:.7g}"
