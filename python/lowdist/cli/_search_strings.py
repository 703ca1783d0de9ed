"""`lowdist search --strings`: the same searches in one column of text, by edit distance."""

from __future__ import annotations

import argparse
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

import lowdist
from lowdist import tables
from lowdist._strings import is_edit_metric
from lowdist.cli._search import Claim, Search
from lowdist.cli._terminal import progress_bar
from lowdist.cli._text_options import text_options


class StringSearch(Search):
    def __init__(self, args: argparse.Namespace) -> None:
        args.metric = "levenshtein" if args.metric == "euclidean" else args.metric.lower()
        _check_options(args)
        super().__init__(args)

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
            return tables.read_strings(
                path, args.strings, options, missing=args.missing, drop_missing=args.drop_missing
            )

    def _position_in(self, table: tables.Table, name: str) -> int:
        return 0

    def _find_nearest(
        self, k: int, options: Mapping[str, Any]
    ) -> tuple[NDArray[Any], NDArray[Any], Claim | None]:
        args = self.args
        queries = None if args.queries is None else self.queries
        return *lowdist.nearest_strings(self.points, k, queries, args.metric, **options), None

    def _restated(self, message: str) -> str:
        return super()._restated(message.replace("strings, row", "X, row", 1))


def _check_options(args: argparse.Namespace) -> None:
    if not is_edit_metric(args.metric):
        raise ValueError(f"With --strings, --metric is levenshtein or indel, not {args.metric}.")
    for option in ("columns", "exclude", "standardize", "decimal"):
        if getattr(args, option):
            raise ValueError(f"--{option} is for numbers, and does not go with --strings.")
    if args.recall != 1:
        raise ValueError("--strings is always exact, and takes no --recall.")
    if args.radius is not None and args.radius % 1:
        raise ValueError(f"With --strings, --radius is a whole number of edits, not {args.radius}.")
    if args.radius is not None and args.queries is not None:
        raise ValueError("With --strings and QUERIES, pass -k for each query's nearest strings.")
