"""The steps that every command shares: read, solve, verify, write and report."""

from __future__ import annotations

import argparse
import importlib.util
import json
import math
import re
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import lowdist
from lowdist import tables
from lowdist._names import named_like_coordinates
from lowdist.cli._terminal import printable, progress_bar, tell
from lowdist.tables import counted, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
_DOMINANT_SHARE, _FEW_ROWS = 0.99, 20
_NO_GLYPH = "The font lacks some letters of a column's name. Set font.family in matplotlibrc."


class Job:
    """One run of a command. Creating it checks the outputs' names, and then reads the input."""

    #: What --verify has shown.
    confirmation = "an independent check confirms the certificate"

    def __init__(
        self,
        args: argparse.Namespace,
        *,
        answers: Collection[str],
        other_outputs: Sequence[str | None] = (),
        option_names: Mapping[str, str],
        amounts: Sequence[str] = (),
    ) -> None:
        """`answers` are the columns that -o adds. `option_names` maps the library's argument
        names to the command's options, for messages. `amounts` are as in `read_table`."""
        self.args, self.option_names = args, option_names
        self.seconds: dict[str, float] = defaultdict(float)
        self.notices: list[str] = []
        self.written: list[str] = []
        self.table_outputs = [path for path in (args.output, *other_outputs) if path is not None]
        self._check_outputs()
        self.geographic = args.metric.lower() == "haversine"
        if self.geographic and args.standardize:
            raise ValueError("--standardize would spoil the degrees that --metric haversine needs.")
        if args.threads:
            pa.set_cpu_count(args.threads)
        with self._timed("read"):
            self.table = self._read(args.file, answers, args.exclude, amounts)
            self.points = self._in_units(self.table.values)
        for notice in self.table.notices + self._advice():
            self.notice(notice)

    def _check_outputs(self) -> None:
        args = self.args
        for path in self.table_outputs:
            if path != "-":
                tables.check_suffix(path, tables.TABLE_SUFFIXES)
            elif args.json:
                raise ValueError("--json and a table cannot both go to standard output.")
        if args.answer_only and args.output is None:
            raise ValueError("--answer-only needs -o FILE.")
        if args.plot is not None:
            tables.check_suffix(args.plot, _PICTURE_SUFFIXES)
            if importlib.util.find_spec("matplotlib") is None:
                raise ValueError("--plot needs matplotlib. Install it with: pip install matplotlib")
        tables.check_destinations(self.table_outputs + [args.plot] * bool(args.plot), [args.file])

    def _read(
        self,
        path: str,
        answers: Collection[str],
        exclude: Sequence[str],
        amounts: Sequence[str] = (),
    ) -> tables.Table:
        args = self.args
        with progress_bar("reading"):
            return tables.read_table(
                path,
                columns=args.columns,
                exclude=",".join(exclude),
                geographic=self.geographic,
                amounts=amounts,
                answers=answers,
                missing=args.missing,
                drop_missing=args.drop_missing,
                decimal=args.decimal,
                delimiter=args.delimiter,
                encoding=args.encoding,
                header=args.header,
                first_line=args.first_line,
                last_line=args.last_line,
            )

    def _in_units(self, values: NDArray[Any]) -> NDArray[Any]:
        """With --standardize, `values` in the table's own deviations from its own mean."""
        if not self.args.standardize:
            return values
        own = self.table.values
        stacked = [own] if values is own else [own, values]
        points = np.concatenate(stacked, dtype=np.float64)
        known = points[: len(own)]
        # Scaling by a power of two is exact, and keeps the sums and squares in range.
        np.ldexp(points, -np.frexp(np.abs(known).max(axis=0))[1], out=points)
        points -= known[0].copy()
        points -= known.mean(axis=0)
        deviations = np.sqrt(np.einsum("ij,ij->j", known, known) / len(known))
        constant = [self.table.columns[i] for i in np.flatnonzero(deviations == 0)]
        if constant and values is own:
            self.table.notices.append(f"Constant columns become 0: {listed(constant)}.")
        points /= np.where(deviations == 0, np.inf, deviations)
        return points[-len(values) :]

    def _advice(self) -> list[str]:
        columns = self.table.columns
        latitudes, longitudes = named_like_coordinates(columns)
        if self.geographic and not (latitudes and longitudes):
            return [f"Taking {columns[0]} as latitude and {columns[1]} as longitude."]
        if latitudes and longitudes and not self.geographic:
            pair = f"{columns[latitudes[0]]} and {columns[longitudes[0]]}"
            return [f"{pair} are read as plain numbers. For kilometres, pass --metric haversine."]
        if (column := self._dominant_column()) is not None:
            return [
                f"{columns[column]} has over {_DOMINANT_SHARE:.0%} of the variance, so it all but "
                "decides the distances. If the columns have different units, pass --standardize."
            ]
        return []

    def _dominant_column(self) -> int | None:
        """Judged from a sample, and only in text, where columns often have different units."""
        points, is_text = self.points, self.table.sheet.lines is not None
        has_scales = not self.geographic and self.args.metric.lower() != "hamming"
        if not (is_text and has_scales and points.ndim == 2 and len(points) >= _FEW_ROWS):
            return None
        with np.errstate(all="ignore"):
            variances = points[:: 1 + len(points) // 1000].var(axis=0)
            is_dominant = variances.max() > _DOMINANT_SHARE * variances.sum()
        return int(variances.argmax()) if is_dominant and np.count_nonzero(variances) > 1 else None

    def notice(self, text: str) -> None:
        self.notices.append(text)
        tell(f"note: {text}")

    @contextmanager
    def _timed(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[step] += time.perf_counter() - start

    @contextmanager
    def library_call(self, step: str = "solve") -> Iterator[dict[str, Any]]:
        """Yields the run options, and restates errors and warnings in the user's own terms."""
        on_gpu = step == "solve" and self.args.device != "cpu"
        device = {"device": self.args.device} if on_gpu else {}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                with self._timed(step), progress_bar(step) as progress:
                    yield {
                        "seed": self.args.seed,
                        "threads": self.args.threads,
                        "progress": progress,
                        **device,
                    }
            except ValueError as error:
                raise ValueError(self._restated(str(error))) from None
        messages = (re.sub(r"^Glyph \d+ .*", _NO_GLYPH, str(each.message)) for each in caught)
        for message in dict.fromkeys(messages):
            self.notice(self._restated(message[:1].upper() + message[1:]))

    def _restated(self, message: str) -> str:
        place = re.match(r"X, row (\d+)(?:, column (\d+))?", message)
        names = {"X": self.table.sheet.file, **self.option_names}
        rest = re.sub(
            rf"\b({'|'.join(names)})\b",
            lambda word: names[word[0]],
            message[place.end() if place else 0 :],
        )
        rest += "." * (not rest.endswith((".", "?")))
        if place is None:
            return rest
        return self.table.where(int(place[1]), int(place[2]) if place[2] else None) + rest

    def verify(self, result: Any) -> None:
        if self.args.verify:
            with self.library_call("verify") as options:
                lowdist.verify(result, self.points, **options)

    @contextmanager
    def _writing(self, path: str) -> Iterator[None]:
        with self._timed("write"):
            yield
        self.written.append("standard output" if path == "-" else path)

    def write_answers(
        self,
        answers: Mapping[str, NDArray[Any]],
        table: tables.Table | None = None,
        path: str | None = None,
    ) -> None:
        path, table = path or self.args.output, table or self.table
        if path is None:
            return
        if self.args.answer_only:
            self.write(path, {name: table.spread(answers[name]) for name in answers})
            return
        with self._writing(path):
            names = tables.write_rows(path, table, answers)
        for wanted, name in zip(answers, names, strict=True):
            if name != wanted:
                self.notice(f"The input has a column {wanted}, so the new one is {name}.")

    def write(self, path: str, columns: Mapping[str, Any]) -> None:
        with self._writing(path):
            tables.write_columns(path, columns)

    def plot(self, draw: Callable[[], Figure]) -> None:
        if (path := self.args.plot) is not None:
            with self.library_call("plot"), tables.whole_file(path) as file:
                draw().savefig(file, format=path.lower().rpartition(".")[2])
            self.written.append(path)

    def report(self, result: Any, lines: Sequence[str], facts: Mapping[str, Any]) -> None:
        """Prints `lines` and the result's certificate or, with --json, `facts` and the same."""
        if self.args.json:
            print(json.dumps(self._as_json(result, facts), allow_nan=False))
            return
        table, reasons = self.table, defaultdict(list)
        for name, reason in table.left_out.items():
            reasons[reason].append(name)
        left_out = "; ".join(f"{listed(names)} ({reason})" for reason, names in reasons.items())
        steps = ", ".join(f"{step} {seconds:.2f}" for step, seconds in self.seconds.items())
        summary = [
            f"{Path(table.sheet.file).name}: {counted(len(table.rows), 'row')}"
            + f" ({table.dropped:,} more dropped)" * bool(table.dropped)
            + f", {counted(len(table.columns), 'column')}"
            + ", standardized" * self.args.standardize,
            f"Used: {listed(table.columns, 12 if any(table.sheet.headings) or reasons else 4)}",
            left_out and f"Left out: {left_out}",
            *lines,
            f"Certificate: {result}",
            f"Verified: {self.confirmation}." * self.args.verify,
            f"Time: {sum(self.seconds.values()):.2f} s ({steps})",
            self.written and f"Wrote: {', '.join(self.written)}",
        ]
        stream = sys.stderr if "-" in self.table_outputs else sys.stdout
        print(*(printable(str(line)) for line in summary if line), sep="\n", file=stream)

    def _as_json(self, result: Any, facts: Mapping[str, Any]) -> dict[str, Any]:
        names = ("cost", "lower_bound", "ratio")
        bounds = {name: float(getattr(result, name)) for name in names if hasattr(result, name)}
        return {
            "rows": len(self.table.rows),
            "columns": self.table.columns,
            "left_out": self.table.left_out,
            "dropped_rows": self.table.dropped,
            "standardized": self.args.standardize,
            **facts,
            # JSON has no infinity.
            **{name: value if math.isfinite(value) else None for name, value in bounds.items()},
            "exact": bool(result.exact),
            "verified": self.args.verify,
            "seconds": {step: round(seconds, 4) for step, seconds in self.seconds.items()},
            "notices": self.notices,
        }
