"""The searches of `lowdist search`, from its files to its report."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import lowdist
from lowdist import tables
from lowdist._arrays import Floats, Integers
from lowdist._pairs import verify_search
from lowdist.cli._two_files import TwoFiles
from lowdist.tables import counted, listed

_ANSWERS = ("neighbor", "neighbor_distance", "duplicate_of", "duplicate_group", "match_count")
_OPTIONS = {
    "k": "-k",
    "closest": "--closest",
    "max_pairs": "--max-pairs",
    "recall": "--recall",
    "raise limit": "raise --max-pairs",
}
_SHOWN = 5


@dataclass(frozen=True)
class Claim:
    sentence: str
    exact: bool = True

    def __str__(self) -> str:
        return self.sentence


class Search(TwoFiles):
    """The rows that ask are those of QUERIES, or else those of FILE itself."""

    def __init__(self, args: argparse.Namespace) -> None:
        excluded = args.exclude
        args.exclude = excluded + [args.id] * (args.id is not None)
        if args.queries is not None:
            outputs = [path for path in (args.output, args.pairs) if path is not None]
            tables.check_destinations(outputs, [args.queries])
        super().__init__(args, answers=_ANSWERS, other_outputs=[args.pairs], option_names=_OPTIONS)
        self.asking, self.queries = self.table, self.points
        self.lines: list[str] = []
        self.facts: dict[str, Any] = {"metric": args.metric.lower()}
        self.unit = " km" * self.geographic
        if args.queries is not None:
            second = self.read_second(args.queries, "queries", _ANSWERS, excluded)
            self.asking, self.queries = second.table, second.points
            self.lines.append(second.summary(" to look up"))
            self.facts |= {"queries": len(self.queries), "dropped_queries": self.asking.dropped}
        self.found_names, self.asking_names = self._names(self.table), self._names(self.asking)

    def _names(self, table: tables.Table) -> NDArray[Any]:
        """What each row is called in the output, and last what no row is called."""
        own, sheet = self.table.sheet, table.sheet
        if self.args.id is not None and (sheet is own or any(sheet.headings)):
            column = own.names[tables.find_columns(own, [self.args.id])[0]]
            if column in sheet.names:
                cells = sheet.arrow()[sheet.names.index(column)].take(table.rows).to_pylist()
                return np.array(
                    ["" if cell is None else str(cell) for cell in [*cells, ""]], object
                )
        return np.append(table.rows, -1)

    def _find_nearest(
        self, k: int, options: Mapping[str, Any]
    ) -> tuple[NDArray[Any], NDArray[Any], Claim | None]:
        """The distances, the rows and, for a --recall below 1, what is promised of them."""
        args = self.args
        if args.queries is None or args.device == "cuda":
            queries = None if args.queries is None else self.queries
            return *lowdist.knn(self.points, k, queries, args.metric, **options), None
        index, running = self._index(options)
        distances, rows = index.search(self.queries, k, args.recall, **running)
        if args.recall == 1:
            return distances, rows, None
        promise = index.calibrate(k, args.recall, **running)
        self.facts["recall"] = promise.lower_bound
        return distances, rows, Claim(str(promise), promise.exact)

    def nearest(self) -> None:
        args = self.args
        with self.library_call() as options:
            distances, rows, promise = self._find_nearest(args.k, options)
        matches = np.arange(rows.size) // args.k, rows.ravel(), distances.ravel()
        self._verify(*matches, distances[:, -1])
        claim = promise or Claim(
            f"Exact: the {counted(args.k, 'nearest row')} of each, by {args.metric}."
        )
        answers = {f"neighbor_{i + 1}": self.found_names[rows[:, i]] for i in range(args.k)}
        answers |= {f"neighbor_distance_{i + 1}": distances[:, i] for i in range(args.k)}
        self.write_answers(answers, self.asking)
        self._write_pairs(*matches)
        first = distances[:, 0]
        self._plot(first)
        self._show("First", np.arange(len(rows)), rows[:, 0], first)
        self.lines.append(
            f"Distance to the nearest: least {first.min():.6g}, median {np.median(first):.6g}, "
            f"most {first.max():.6g}{self.unit}"
        )
        self._finish(claim, {"k": args.k, "median_nearest_distance": float(np.median(first))})

    def within(self) -> None:
        with self.library_call() as options:
            index, running = self._index(options)
            distances, rows, offsets = index.within(
                self.queries, self.args.radius, limit=self.args.max_pairs, **running
            )
        counts = np.diff(offsets)
        asked = np.repeat(np.arange(len(counts)), counts)
        self._verify(asked, rows, distances, np.nextafter(self.args.radius, np.inf))
        nearest = np.where(counts > 0, offsets[:-1], len(rows))
        answers = {
            "neighbor": self.found_names[np.append(rows, -1)[nearest]],
            "neighbor_distance": np.append(distances, np.inf)[nearest],
            "match_count": counts,
        }
        self.write_answers(answers, self.asking)
        self._write_pairs(asked, rows, distances)
        matched = int(np.count_nonzero(counts))
        self.lines.append(f"Matches: {len(rows):,}, for {matched:,} of the queries")
        self._show("First", asked, rows, distances)
        self._finish_radius({"pairs": len(rows), "matched_queries": matched})

    def near_duplicates(self) -> None:
        args = self.args
        with self.library_call() as options:
            found = lowdist.near_duplicates(self.points, args.radius, args.metric, **options)
            if args.pairs is not None or args.verify:
                pairs, distances = lowdist.similar_pairs(
                    self.points, args.radius, args.metric, max_pairs=args.max_pairs, **options
                )
        if args.verify:
            self._verify_pairs(pairs, distances, np.nextafter(args.radius, np.inf))
            _check_duplicates(found, pairs)
        names = self.found_names
        answers = (names[found.duplicate_of], names[found.groups], found.matches)
        self.write_answers(dict(zip(_ANSWERS[2:], answers, strict=True)))
        if args.pairs is not None:
            self._write_pairs(pairs[:, 0], pairs[:, 1], distances)
        sizes = np.bincount(found.groups)
        facts = {
            "pairs": int(found.matches.sum()) // 2,
            "duplicates": int((found.duplicate_of >= 0).sum()),
            "groups": int((sizes > 1).sum()),
        }
        self.lines.append(
            f"Found: {counted(facts['pairs'], 'pair')} in {counted(facts['groups'], 'group')}; "
            f"{counted(facts['duplicates'], 'row')} with an earlier row as close"
        )
        if facts["groups"]:
            self.lines.append(f"Sizes: {listed(np.sort(sizes[sizes > 1])[::-1].tolist(), 10)}")
            later = np.flatnonzero(found.duplicate_of >= 0)[:_SHOWN]
            shown = (f"{names[row]} repeats {names[found.duplicate_of[row]]}" for row in later)
            self.lines.append(f"First: {', '.join(shown)}")
        else:
            self.lines.append("To see which radius would find some, pass --closest 10.")
        self._finish_radius(facts)

    def closest(self) -> None:
        args = self.args
        with self.library_call() as options:
            pairs, distances = lowdist.similar_pairs(
                self.points, metric=args.metric, closest=args.closest, max_pairs=args.max_pairs,
                **options,
            )  # fmt: skip
        if args.verify:
            self._verify_pairs(pairs, distances, distances[-1])
        self._write_pairs(pairs[:, 0], pairs[:, 1], distances)
        self._plot(radius=float(distances[-1]))
        self._show("Closest", pairs[:, 0], pairs[:, 1], distances)
        claim = f"Exact: the {counted(len(pairs), 'closest pair')} by {args.metric}"
        self._finish(
            Claim(f"{claim}, up to {distances[-1]:.6g}{self.unit} apart."),
            {"pairs": len(pairs), "radius": float(distances[-1])},
        )

    def _index(self, options: Mapping[str, Any]) -> tuple[lowdist.Index, dict[str, Any]]:
        """The index of FILE, and the options that its searches take."""
        running = {name: options[name] for name in ("threads", "progress")}
        return lowdist.Index(self.points, self.args.metric, **options), running

    def _verify(self, asked: Integers, rows: Integers, distances: Floats, reach: ArrayLike) -> None:
        if not self.args.verify:
            return
        queries = None if self.args.queries is None else self.queries
        with self.library_call("verify") as options:
            checked = verify_search(
                self.points, queries, (asked, rows, distances), reach, self.args.metric, **options
            )
        self.facts["verified_queries"], count = checked, len(self.queries)
        self.confirmation = "plain loops confirm every distance, and find no missed match" + (
            f" for a random {checked:,} of the {count:,} rows" * (checked < count)
        )

    def _verify_pairs(self, pairs: Integers, distances: Floats, reach: float) -> None:
        self._verify(pairs.ravel(), pairs[:, ::-1].ravel(), distances.repeat(2), reach)

    def _plot(self, nearest: Floats | None = None, radius: float | None = None) -> None:
        def draw() -> Any:
            from lowdist.plots import nearest_distances

            options = {"seed": self.args.seed, "threads": self.args.threads, "progress": None}
            distances = self._find_nearest(1, options)[0] if nearest is None else nearest
            return nearest_distances(distances, radius, metric=self.args.metric.lower())

        self.plot(draw)

    def _write_pairs(self, asked: Integers, found: Integers, distances: Floats) -> None:
        if self.args.pairs is not None:
            ends = {"src": self.asking_names[asked], "dst": self.found_names[found]}
            self.write(self.args.pairs, ends | {"distance": distances})

    def _show(self, title: str, asked: Integers, found: Integers, distances: Floats) -> None:
        shown = [
            f"{self.asking_names[one]} to {self.found_names[other]} ({distance:.6g}{self.unit})"
            for one, other, distance in zip(asked[:_SHOWN], found, distances, strict=False)
        ]
        if shown:
            self.lines.append(f"{title}: {', '.join(shown)}")

    def _finish_radius(self, facts: Mapping[str, Any]) -> None:
        radius = self.args.radius
        self._plot(radius=radius)
        claim = Claim(f"Exact: every pair within {radius:g}{self.unit}, by {self.args.metric}.")
        self._finish(claim, {"radius": radius, **facts})

    def _finish(self, claim: Claim, facts: Mapping[str, Any]) -> None:
        self.report(claim, self.lines, self.facts | dict(facts))


def _check_duplicates(found: lowdist.NearDuplicates, pairs: Integers) -> None:
    """What is said of each row must follow from the pairs."""
    from scipy.sparse import coo_array, csgraph

    count = len(found.groups)
    earliest = np.full(count, count)
    np.minimum.at(earliest, pairs[:, 1], pairs[:, 0])
    links = coo_array((np.ones(len(pairs)), pairs.T), (count, count))
    parts = csgraph.connected_components(links, directed=False)[1]
    expected = (
        np.where(earliest < count, earliest, -1),
        np.unique(parts, return_index=True)[1][parts],
        np.bincount(pairs.ravel(), minlength=count),
    )
    for name, claimed, right in zip(_ANSWERS[2:], found, expected, strict=True):
        if (wrong := np.flatnonzero(claimed != right)).size:
            raise ValueError(f"The {name} of row {wrong[0]} does not follow from the pairs.")
