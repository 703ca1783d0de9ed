"""For the commands that read a second file, whose columns must be those of the first."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lowdist import tables
from lowdist._names import fold
from lowdist.cli._job import Job
from lowdist.tables import counted, listed


class SecondFile(NamedTuple):
    table: tables.Table
    #: In the columns and the units of the first file.
    points: NDArray[Any]
    #: For each of those columns, its position in `table`.
    order: list[int]
    #: What the library calls it.
    argument: str

    def summary(self, purpose: str = "") -> str:
        table = self.table
        unused = np.delete(table.columns, self.order).tolist()
        return (
            f"{Path(table.sheet.file).name}: {counted(len(table.rows), 'row')}{purpose}"
            + f" ({table.dropped:,} more dropped)" * bool(table.dropped)
            + f", without {listed(unused)}" * bool(unused)
        )


class TwoFiles(Job):
    second: SecondFile | None = None

    def read_second(
        self,
        path: str,
        argument: str,
        answers: Collection[str],
        excluded: Sequence[str],
        amounts: Sequence[str] = (),
    ) -> SecondFile:
        with self._timed("read"):
            table, own = self._read(path, answers, excluded, amounts), self.table
            for notice in table.notices:
                self.notice(f"{table.sheet.file}: {notice}")
            order = as_read = list(range(len(table.columns)))
            if any(own.sheet.headings) and any(table.sheet.headings) and not self.geographic:
                order = [self._position_in(table, name) for name in own.columns]
            elif len(table.columns) != len(own.columns):
                raise ValueError(
                    f"{table.sheet.file} has {counted(len(table.columns), 'numeric column')} and "
                    f"{own.sheet.file} has {len(own.columns)}, but they must match. See --columns."
                )
            points = self._in_units(table.values if order == as_read else table.values[:, order])
        self.second = SecondFile(table, points, order, argument)
        return self.second

    def _position_in(self, table: tables.Table, name: str) -> int:
        columns = table.columns
        if name in columns:
            return columns.index(name)
        if len(alike := [i for i, other in enumerate(columns) if fold(other) == fold(name)]) == 1:
            return alike[0]
        reason = table.left_out.get(name)
        raise ValueError(
            f'{table.sheet.file}: the column "{name}", which {self.table.sheet.file} has, '
            f"is {f'left out ({reason})' if reason else 'missing'}. Choose others with --columns."
        )

    def _restated(self, message: str) -> str:
        place = re.match(r"(\w+), row (\d+)(?:, column (\d+))?", message)
        if self.second is None or place is None or place[1] != self.second.argument:
            return super()._restated(message)
        column = self.second.order[int(place[3])] if place[3] else None
        where = self.second.table.where(int(place[2]), column)
        return where + super()._restated(message[place.end() :])
