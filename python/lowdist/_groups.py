"""Turns group labels and quotas, as users give them, into numbers."""

import difflib
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lowdist import _core
from lowdist._run import as_integer

UNLIMITED = 2**63 - 1

Quotas = str | Mapping[Any, int | tuple[int | None, int | None]]


class Groups(NamedTuple):
    names: list[Any]
    """The distinct labels in order. Those from several columns are tuples."""
    of_row: NDArray[np.int32]
    """Each row's position in `names`."""

    @property
    def texts(self) -> list[str]:
        return [group_text(name) for name in self.names]

    @property
    def sizes(self) -> list[int]:
        return list(np.bincount(self.of_row).tolist())


def group_text(name: Hashable) -> str:
    return "/".join(map(str, name)) if isinstance(name, tuple) else str(name)


def as_groups(labels: Any, rows: int) -> Groups:
    """`labels` is one label for each row, or several columns of them in any table."""
    if isinstance(labels, Groups):
        return labels
    if labels is None:
        return Groups([], np.empty(0, np.int32))
    first, *others = (_numbered(column, rows) for column in _columns(labels, rows))
    groups = Groups([(name,) for name in first.names], first.of_row) if others else first
    for names, of_row in others:
        both = _numbered(groups.of_row * np.int64(len(names)) + of_row, rows)
        pairs = (divmod(number, len(names)) for number in both.names)
        groups = Groups([(*groups.names[left], names[right]) for left, right in pairs], both.of_row)
    return groups


def _columns(labels: Any, rows: int) -> list[Any]:
    if isinstance(labels, str) or not hasattr(labels, "__len__") or not len(labels):
        raise ValueError(f"groups needs a label for each of the {rows} rows, but it is {labels!r}")
    if isinstance(labels, Mapping) or (hasattr(labels, "columns") and hasattr(labels, "items")):
        return [column for _, column in labels.items()]
    if hasattr(labels, "columns"):
        return [labels[name] for name in getattr(labels, "column_names", labels.columns)]
    if isinstance(labels, np.ndarray) and labels.ndim == 2:
        return list(labels.T)
    if isinstance(labels, list | tuple) and np.ndim(labels[0]) == 1:
        by_row = len(labels) == rows and isinstance(labels[0], list | tuple)
        return list(zip(*labels, strict=True)) if by_row else list(labels)
    return [labels]


def _numbered(column: Any, rows: int) -> Groups:
    import pyarrow as pa

    if len(column) != rows:
        raise ValueError(f"groups has {len(column)} labels, but X has {rows} rows")
    try:
        cells = pa.array(column, from_pandas=True)
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
        coded = cells.dictionary_encode()
    except (pa.ArrowException, TypeError, OverflowError) as error:
        raise ValueError(f"groups must hold text or numbers, one kind a column: {error}") from None
    if coded.null_count:
        row = coded.is_null().index(True).as_py()
        raise ValueError(f"groups, row {row}: the label is missing. Give such rows a label")
    names = coded.dictionary.to_pylist()
    order = sorted(range(len(names)), key=names.__getitem__)
    ranks = np.argsort(order).astype(np.int32)
    return Groups([names[i] for i in order], ranks.take(coded.indices.to_numpy()))


def as_quotas(
    quotas: Quotas, names: list[Hashable], sizes: list[int], k: int
) -> list[tuple[int, int]]:
    """The least and the most picks of each group."""
    if not isinstance(quotas, str) and hasattr(quotas, "items"):
        return _listed_quotas(quotas, names)
    if quotas == "proportional":
        return _core.proportional_quotas(sizes, k)
    if quotas == "equal":
        return _core.equal_quotas([group_text(name) for name in names], sizes, k)
    raise ValueError(f'quotas must be "proportional", "equal" or a dict, but it is {quotas!r}')


def _listed_quotas(quotas: Mapping[Any, Any], names: list[Hashable]) -> list[tuple[int, int]]:
    if not names:
        raise ValueError("quotas need groups: one label for each row")
    texts = [group_text(name) for name in names]
    places = {name: place for keys in (texts, names) for place, name in enumerate(keys)}
    given: dict[int, tuple[int, int]] = {}
    for name, quota in quotas.items():
        if name not in places:
            close = difflib.get_close_matches(group_text(name), texts, 1, 0)
            raise ValueError(
                f'quotas names group "{group_text(name)}", which has no rows. '
                f'Remove it, or correct it; the most similar group is "{close[0]}"'
            )
        if places[name] in given:
            raise ValueError(f'quotas names group "{group_text(name)}" twice')
        is_pair = isinstance(quota, tuple | list | np.ndarray) and len(quota) == 2
        least, most = quota if is_pair else (quota, quota)
        what = f'the quota of group "{group_text(name)}"'
        given[places[name]] = (
            0 if least is None else as_integer(least, what),
            UNLIMITED if most is None or most == np.inf else as_integer(most, what),
        )
    return [given.get(place, (0, UNLIMITED)) for place in range(len(texts))]
