"""The work of `lowdist regress`."""

from __future__ import annotations

import argparse
import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

import lowdist
from lowdist import tables
from lowdist.cli._job import Job
from lowdist.tables import counted, listed

_INTERCEPT = "(intercept)"
_MOST_LABELS = 1000
_SHOWN = 50


class Regression(Job):
    def __init__(self, args: argparse.Namespace) -> None:
        args.exclude = [*args.exclude, *filter(None, [args.categories])]
        super().__init__(
            args,
            answers=("fitted", "residual"),
            other_outputs=[args.coefficients],
            option_names={
                "q": "--quantile",
                "p": "--p",
                "threshold": "--threshold",
                "A": "the table",
                "b": "the target",
            },
            amounts=[args.target],
        )
        target = self.table.amounts[args.target]
        self.target_name, self.target = target.columns[0], target.values[:, 0]
        self.terms = list(self.table.columns)
        self.baselines: dict[str, str] = {}
        if args.categories:
            self._add_categories(target.positions[0])

    def _advice(self) -> list[str]:
        return []  # Latitude and longitude are ordinary columns here.

    def _add_categories(self, target: int) -> None:
        if target in tables.find_columns(self.table.sheet, self.args.categories):
            raise ValueError(f"{self.target_name} is the target, so it cannot be in --categories.")
        columns, notices = tables.read_labels(self.table, self.args.categories)
        for notice in notices:
            self.notice(notice)
        blocks = [self.points]
        for name, texts in columns.items():
            coded = texts.dictionary_encode()
            labels, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy()
            if len(labels) > _MOST_LABELS:
                raise ValueError(
                    f"{name} has {len(labels):,} labels, but --categories takes {_MOST_LABELS:,}."
                )
            wanted = sorted(range(len(labels)), key=labels.__getitem__)
            # Without an intercept, the first column's labels stand in for it.
            if self.args.intercept or len(blocks) > 1:
                commonest = max(wanted, key=np.bincount(codes).__getitem__)
                self.baselines[name] = labels[commonest]
                wanted.remove(commonest)
            blocks.append(codes[:, np.newaxis] == wanted)
            self.terms += [f"{name}={labels[code]}" for code in wanted]
            self.table.left_out.pop(name, None)
        self.points = np.hstack(blocks)

    def run(self) -> None:
        args = self.args
        self.terms = tables.unique_names(self.terms + [_INTERCEPT] * args.intercept)
        collinear, proved = self._drop_collinear()
        with self.library_call() as options:
            result = self._solve(intercept=args.intercept, **options)
        if args.verify:
            with self.library_call("verify") as options:
                lowdist.verify(result, self.points, self.target, **options)
        if not proved and result.lower_bound > 0:  # The bound knows nothing of what was dropped.
            result = dataclasses.replace(result, lower_bound=0.0, ratio=math.inf, exact=False)
        if len(self.target) <= result.rank:
            self.notice(
                "There are no more rows than coefficients, so any target is fitted exactly."
            )

        values = np.append(result.x, [result.intercept] * args.intercept) + 0.0
        if isinstance(result, lowdist.RobustFit):
            residuals = result.residuals
        else:
            residuals = self.target - (self.points @ result.x + (result.intercept or 0))
        fitted = self.target - residuals
        self.write_answers({"fitted": fitted, "residual": residuals})
        if args.coefficients is not None:
            self.write(args.coefficients, {"term": self.terms, "coefficient": values})
        self.plot(lambda: self._figure(fitted))
        self.report(result, *self._describe(result, values, residuals, collinear))

    def _drop_collinear(self) -> tuple[dict[str, list[str]], bool]:
        """Zeroes the columns that others explain, names those others, and says if all are exact."""
        with self.library_call() as options:
            del options["seed"]
            found = lowdist.collinear_columns(self.points, intercept=self.args.intercept, **options)
            if not found:
                return {}, True
            proved = lowdist.collinear_columns(
                self.points, intercept=self.args.intercept, proved=True, **options
            )
        sizes = np.append(np.abs(self.points).max(axis=0), [1.0] * self.args.intercept)
        collinear = {}
        for column, null in found.items():
            shares = np.abs(null) * sizes  # Rounding gives every column a tiny one.
            others = np.flatnonzero(shares > max(1e-5 * shares[column], 1e-9 * shares.max()))
            names = collinear[self.terms[column]] = [self.terms[i] for i in others if i != column]
            cause = f"is collinear with {listed(names)}" if names else "is all zeros"
            cause = "is constant" if names == [_INTERCEPT] else cause
            cause += "" if column in proved else " to within rounding"
            self.notice(f"{self.terms[column]} {cause}, so it is dropped.")
        self.points = np.array(self.points)
        self.points[:, list(found)] = 0
        return collinear, len(proved) == len(found)

    def _solve(self, **options: Any) -> Any:
        args, problem = self.args, (self.points, self.target)
        if args.quantile is not None:
            return lowdist.quantile_regression(*problem, args.quantile, **options)
        if args.loss in ("squared", "l2"):
            return lowdist.least_squares(*problem, **options)
        return lowdist.robust_regression(
            *problem, args.loss, p=args.p, threshold=args.threshold, orlicz=args.orlicz, **options
        )

    def _figure(self, fitted: NDArray[Any]) -> Any:
        from lowdist.plots import regression

        names = self.terms[: self.points.shape[1]]
        return regression(self.points, self.target, fitted, columns=names, target=self.target_name)

    def _describe(
        self,
        result: Any,
        values: NDArray[np.float64],
        residuals: NDArray[np.float64],
        collinear: dict[str, list[str]],
    ) -> tuple[list[str], dict[str, Any]]:
        """The summary's lines, and the same facts for JSON."""
        count = len(result.x)
        typical = float(np.median(np.abs(residuals)))
        facts: dict[str, Any] = {
            "target": self.target_name,
            "loss": "squared",
            "coefficients": dict(zip(self.terms[:count], values[:count].tolist(), strict=True)),
            "intercept": float(values[-1]) if self.args.intercept else None,
            "rank": int(result.rank),
            "collinear": collinear,
            "baselines": self.baselines,
            "median_absolute_residual": typical,
        }
        if isinstance(result, lowdist.RobustFit):
            parameter = {"quantile": "quantile", "lp": "p", "huber": "threshold"}[result.loss]
            facts |= {"loss": result.loss, parameter: result.parameter, "orlicz": result.orlicz}

        shown = [*range(count, len(values)), *range(count)][:_SHOWN]
        width = max(len(self.terms[i]) for i in shown)
        lines = [f"Coefficients for {self.target_name}:"]
        for i in shown:
            value = " dropped" if self.terms[i] in collinear else f"{values[i]: .10g}"
            lines.append(f"  {self.terms[i]:<{width}}  {value}")
        if len(values) > _SHOWN:
            lines.append(f"  and {counted(len(values) - _SHOWN, 'other')}; see --coefficients")
        if self.baselines:
            pairs = [f"{name}={label}" for name, label in self.baselines.items()]
            lines.append(f"Compared with: {listed(pairs)}")
        lines.append(f"Median absolute residual: {typical:.6g}")
        return lines, facts
