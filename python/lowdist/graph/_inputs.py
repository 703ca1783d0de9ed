"""Turns the graphs and vertices that users pass into arrays."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lowdist._arrays import Floats, Integers, as_points
from lowdist._run import as_integer
from lowdist._sparse import SparseRows, as_rows

Numbering = Mapping[Hashable, int]

_AS_SPARSE = "Pass an adjacency matrix as scipy.sparse.csr_array(A)"


class Graph(NamedTuple):
    vertices: int
    edges: Integers
    weights: Floats
    """Empty if every edge weighs 1."""
    numbering: Numbering | None = None
    """For a NetworkX graph whose nodes are not 0 to n - 1."""


def is_matrix(G: Any) -> bool:
    return hasattr(G, "tocsr")


def is_networkx(G: Any) -> bool:
    return hasattr(G, "is_directed")


def as_graph(
    G: Any, n: int | None, weight: str, name: str = "G", numbering: Numbering | None = None
) -> Graph:
    if is_matrix(G):
        graph = _from_matrix(G, name)
    elif is_networkx(G):
        graph = _from_networkx(G, weight, name, numbering)
    else:
        return _from_rows(G, n, name)
    if n is not None and n != graph.vertices:
        raise ValueError(f"{name} has {graph.vertices} vertices, but {n} are expected")
    return graph


def as_edges(given: Any, name: str) -> tuple[Integers, Floats]:
    """The ends and the weights in rows of two or three numbers, or in one such row."""
    if isinstance(given, Iterable) and not hasattr(given, "__array__"):
        given = list(given)
    try:
        rows = np.atleast_2d(np.asarray(given))
    except ValueError:
        raise ValueError(f"{name} must have rows of equal length") from None
    if rows.size == 0:
        rows = np.empty((0, 2), np.int64)
    if rows.ndim != 2 or rows.shape[1] not in (2, 3):
        raise ValueError(
            f"{name} has shape {rows.shape}, but it needs a row u, v or u, v, weight for each "
            f"edge. {_AS_SPARSE}"
        )
    weights = as_weights(rows[:, 2], name) if rows.shape[1] == 3 else np.empty(0)
    return as_whole(rows[:, :2], name, "a vertex number"), weights


def as_weights(given: Any, name: str) -> Floats:
    return np.ascontiguousarray(as_points(given, "euclidean", name), np.float64).reshape(-1)


def as_whole(values: NDArray[Any], name: str, noun: str) -> Integers:
    kind = values.dtype.kind
    if kind not in "iuf":
        held = "text" if kind in "SUT" else f"{values.dtype.name} values"
        raise ValueError(f"{name} holds {held}, but {noun} is a whole number")
    if kind == "f" or values.dtype == np.uint64:
        for place in np.argwhere(~(np.abs(values) < 2.0**63) | (values != np.round(values)))[:1]:
            raise ValueError(f"{name}, row {place[0]}: {values[tuple(place)]} is not {noun}")
    return np.ascontiguousarray(values, np.int64)


def as_pairs(u: Any, v: Any, numbering: Numbering | None) -> tuple[Integers, tuple[int, ...]]:
    """The pairs in rows, and the shape of their answers."""
    if numbering is not None:
        u, v = _numbered(u, numbering), _numbered(v, numbering)
    try:
        pairs = np.stack(np.broadcast_arrays(u, v), axis=-1)
    except ValueError:
        raise ValueError(f"u has shape {np.shape(u)} but v has shape {np.shape(v)}") from None
    return as_whole(pairs.reshape(-1, 2), "u or v", "a vertex number"), pairs.shape[:-1]


def as_choice(value: Any, name: str, choices: Sequence[str]) -> int:
    """The position of `value` among the choices, which are in the order of a C++ enum."""
    if not isinstance(value, str) or (spelt := value.lower().replace("_", "-")) not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, but it is {value!r}")
    return choices.index(spelt)


def _numbered(nodes: Any, numbering: Numbering) -> Any:
    if isinstance(nodes, Hashable) and nodes in numbering:
        return numbering[nodes]
    if np.iterable(nodes) and not isinstance(nodes, str | bytes | tuple):
        return [_numbered(node, numbering) for node in nodes]
    raise ValueError(f"the graph has no node {nodes!r}")


def _from_rows(G: Any, n: int | None, name: str) -> Graph:
    edges, weights = as_edges(G, name)
    if len(weights) == 3:
        square = np.column_stack([edges, weights])
        if (square == square.T).all() and not square.trace():
            raise ValueError(f"{name} looks like an adjacency matrix. {_AS_SPARSE}")
    vertices = int(edges.max(initial=-1)) + 1 if n is None else as_integer(n, "n")
    if n is None and vertices > max(2**24, 16 * len(edges)):
        raise ValueError(
            f"{name} has the vertex {vertices - 1} but only {len(edges)} edges. Number the "
            "vertices from 0, as np.unique(edges, return_inverse=True) does, or pass n"
        )
    return Graph(vertices, edges, weights)


def _from_matrix(G: Any, name: str) -> Graph:
    if len(G.shape) != 2 or G.shape[0] != G.shape[1]:
        raise ValueError(f"{name} has shape {G.shape}, but an adjacency matrix is square")
    rows = as_rows(G, name)
    assert isinstance(rows, SparseRows)
    edges = np.column_stack([np.repeat(np.arange(G.shape[0]), np.diff(rows.offsets)), rows.indices])
    weights = as_weights(rows.values, name)
    if G.format == "bsr" or G.dtype == bool:  # These zeros are padding, or say that no edge is.
        edges, weights = edges[weights != 0], weights[weights != 0]
    return Graph(int(G.shape[0]), edges, weights)


def _from_networkx(G: Any, weight: str, name: str, numbering: Numbering | None) -> Graph:
    if G.is_directed():
        raise ValueError(f"{name} is directed. Pass {name}.to_undirected()")
    if numbering is None and set(G) != set(range(len(G))):
        numbering = {node: number for number, node in enumerate(G)}
    rows = list(G.edges(data=weight, default=1))
    ends = [end for row in rows for end in row[:2]]
    edges = np.array(ends if numbering is None else _numbered(ends, numbering), np.int64)
    weights = as_weights([row[2] for row in rows], f"the {weight!r} of {name}")
    return Graph(len(numbering or G), edges.reshape(-1, 2), weights, numbering)
