"""Reads the vertices of a PLY file, and checks that the rest of it is all there."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from lowdist.tables._binary import records_sheet
from lowdist.tables._delimited import split_rows
from lowdist.tables._layout import Layout
from lowdist.tables._sheet import Sheet
from lowdist.tables._source import Source
from lowdist.tables._words import quoted

_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_C_TYPES = {
    "char": "int8",
    "uchar": "uint8",
    "short": "int16",
    "ushort": "uint16",
    "int": "int32",
    "uint": "uint32",
    "float": "float32",
    "double": "float64",
}
_TYPES = _C_TYPES | {name: name for name in _C_TYPES.values()}
_MOST_HEADER_BYTES = 1 << 20


@dataclass
class _Element:
    name: str
    count: int
    #: Each property's type and, for a list, the type of its length.
    properties: dict[str, tuple[np.dtype[Any], np.dtype[Any] | None]] = field(default_factory=dict)

    @property
    def has_lists(self) -> bool:
        return any(length is not None for _, length in self.properties.values())

    @property
    def record(self) -> np.dtype[Any]:
        return np.dtype([(name, dtype) for name, (dtype, _) in self.properties.items()])

    def is_whole(self, words: list[bytes]) -> bool:
        """Whether a line of text has a value for every property, and all of each list."""
        needed = 0
        for _, length in self.properties.values():
            if length is not None and needed < len(words) and words[needed].isdigit():
                needed += int(words[needed][:20])
            needed += 1
        return needed <= len(words)

    def truncated(self, source: Source) -> ValueError:
        return source.error(
            f"the file is truncated or damaged: its header announces {self.count:,} of "
            f"{quoted(self.name)}, and fewer follow."
        )


def read_ply(source: Source) -> Sheet:
    order, elements, header_lines = _read_header(source)
    vertex = next((element for element in elements if element.name == "vertex"), None)
    if vertex is None or not vertex.count or not vertex.properties or vertex.has_lists:
        raise source.error("the PLY file holds no vertices made of plain numbers.")
    for element in elements:
        if element.count > source.most_bytes:
            raise element.truncated(source)
    if order == _BYTE_ORDERS["ascii"]:
        sheet = _read_text(source, elements, vertex, header_lines + 1)
    else:
        sheet = _read_binary(source, elements, vertex, order)
    sheet.coordinates = [i for i, name in enumerate(sheet.names) if name in ("x", "y", "z")]
    return sheet


def _read_header(source: Source) -> tuple[str, list[_Element], int]:
    """The byte order, the elements, and the header's number of lines."""
    order, number = "", 0
    elements: list[_Element] = []
    while line := source.stream.readline(max(_MOST_HEADER_BYTES - source.stream.tell(), 0)):
        number += 1
        text = line.decode("latin-1")
        match text.split():
            case [] | ["ply"] | ["comment" | "obj_info", *_]:
                pass
            case ["format", form, _] if form in _BYTE_ORDERS:
                order = _BYTE_ORDERS[form]
            case ["element", name, count] if count.isdecimal() and len(count) < 100:
                elements.append(_Element(name, int(count)))
            case ["property", kind, name] if elements and kind in _TYPES:
                elements[-1].properties[name] = (np.dtype(_TYPES[kind]), None)
            case ["property", "list", length, kind, name] if (
                elements and {length, kind} <= _TYPES.keys()
            ):
                elements[-1].properties[name] = (np.dtype(_TYPES[kind]), np.dtype(_TYPES[length]))
            case ["end_header"] if order:
                return order, elements, number
            case _:
                raise source.error(
                    f"the PLY header is truncated or damaged at line {number}, "
                    f"{quoted(text.strip())}."
                )
    raise source.error('the PLY header is truncated or damaged: "end_header" is missing.')


def _read_text(source: Source, elements: list[_Element], vertex: _Element, line: int) -> Sheet:
    for element in elements:
        lines = list(islice(source.stream, element.count))
        if len(lines) < element.count or (lines and not element.is_whole(lines[-1].split())):
            raise element.truncated(source)
        if element is vertex:
            names = list(vertex.properties)
            layout = Layout(" ", names, first_line=line, least_fields=len(names))
            sheet = split_rows(source.name, b"".join(lines), layout)
            if len(sheet) < vertex.count or sheet.short_rows:
                raise vertex.truncated(source)
        line += element.count
    if source.stream.read(_MOST_HEADER_BYTES).strip():
        raise source.error("the file is damaged: it holds more lines than its header announces.")
    return sheet


def _read_binary(source: Source, elements: list[_Element], vertex: _Element, order: str) -> Sheet:
    for element in elements:
        if element.has_lists:
            _skip_lists(source, element, order)
        elif element.count:
            records = source.read_array(element.record.newbyteorder(order), [element.count])  # type: ignore[arg-type]
            if element is vertex:
                sheet = records_sheet(source, records)
    return sheet


def _skip_lists(source: Source, element: _Element, order: str) -> None:
    """Walks over records such as faces, whose sizes are known only by reading them."""
    read = source.stream.read
    sizes = [
        (dtype.itemsize, 0 if length is None else length.itemsize)
        for dtype, length in element.properties.values()
    ]
    for _ in range(element.count):
        for size, length_size in sizes:
            if length_size:
                length = read(length_size)
                if len(length) < length_size:
                    raise element.truncated(source)
                size *= int.from_bytes(length, "little" if order == "<" else "big")
            if size > source.most_bytes or len(read(size)) < size:
                raise element.truncated(source)
