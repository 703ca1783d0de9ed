"""Readers for .npy, IDX, .fvecs and Parquet."""

from __future__ import annotations

import io
import math
import tokenize
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lowdist.tables._sheet import Sheet
from lowdist.tables._source import Source

IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
VECS_TYPES = {".fvecs": "<f4", ".ivecs": "<i4", ".bvecs": "u1"}

_MOST_NPY_HEADER_BYTES = 1 << 20


def read_npy(source: Source) -> Sheet:
    # np.load would allocate whatever the header asks for before it reads anything.
    header = io.BytesIO(source.peek(_MOST_NPY_HEADER_BYTES))
    npy = np.lib.format
    try:
        major, _ = npy.read_magic(header)
        read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(header, _MOST_NPY_HEADER_BYTES)
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError):
        raise source.error("the .npy header is truncated or damaged.") from None
    source.stream.seek(header.tell())
    shape = tuple(map(int, shape))  # NumPy lets True pass for a side.
    if major >= 3 and dtype.names:  # Version 3 is version 2 in UTF-8, and has no public reader.
        dtype.names = tuple(name.encode("latin-1").decode(errors="replace") for name in dtype.names)
    fields = [dtype[name] for name in dtype.names or ()]
    if not (all(part.kind in "biufSU" for part in fields) if fields else dtype.kind in "biuf"):
        raise source.error(f"the array's type is {dtype}, but real numbers are needed.")
    if any(part.kind == "f" and part.itemsize > 8 for part in fields or [dtype]):
        raise source.error("the array holds long doubles. Save it as float64.")
    array = source.read_array(dtype, shape[::-1] if fortran_order else shape)
    source.expect_end()
    array = np.atleast_1d(array.T if fortran_order else array)
    return records_sheet(source, array.ravel()) if fields else _matrix_sheet(source, array)


def read_idx(source: Source) -> Sheet:
    magic = source.stream.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in IDX_TYPES:
        raise source.error("the IDX header is truncated or damaged.")
    shape = source.read_array(np.dtype(">u4"), [magic[3]]).tolist()
    array = source.read_array(np.dtype(IDX_TYPES[magic[2]]), shape)
    source.expect_end()
    return _matrix_sheet(source, array)


def read_vecs(source: Source) -> Sheet:
    """Each record is a 32-bit length and then that many values."""
    dtype = np.dtype(VECS_TYPES[source.suffix])
    length = int.from_bytes(source.peek(4), "little", signed=True)
    record_bytes = 4 + length * dtype.itemsize
    damaged = f"the file is truncated or damaged: its first vector announces {length:,} values"
    if length <= 0 or record_bytes > source.most_bytes:
        raise source.error(f"{damaged}.")
    size = source.stream.seek(0, io.SEEK_END)
    source.stream.seek(0)
    if size % record_bytes:
        raise source.error(f"{damaged}, and {size:,} bytes are not a whole number of such vectors.")
    records = source.read_array(np.dtype("u1"), [size // record_bytes, record_bytes])
    lengths = records[:, :4].view("<i4")[:, 0]
    if (odd := np.flatnonzero(lengths != length)).size:
        raise source.error(f"{damaged}, but row {odd[0]} announces {lengths[odd[0]]:,}.")
    return _matrix_sheet(source, records[:, 4:].view(dtype))


def read_parquet(source: Source) -> Sheet:
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(source.stream).read()
        table.validate(full=True)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise source.error(f"the Parquet file is truncated or damaged ({error}).") from None
    vectors = [i for i, column in enumerate(table.schema) if is_vector(column.type)]
    return Sheet(source.name, table.column_names, table, coordinates=vectors)


def is_vector(kind: pa.DataType, *, integers: bool = False) -> bool:
    """Whether each cell is a list of floats, as in embeddings. Integers are more often tokens."""
    if not isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return False
    item = kind.value_type
    return bool(pa.types.is_floating(item) or (integers and pa.types.is_integer(item)))


def records_sheet(source: Source, records: NDArray[Any]) -> Sheet:
    names = list(records.dtype.names or ())
    columns = [np.ascontiguousarray(records[name]) for name in names]
    try:
        return Sheet(source.name, names, pa.table(columns, names=names))
    except UnicodeError:
        raise source.error("the file is damaged: it holds text that is not Unicode.") from None


def _matrix_sheet(source: Source, array: NDArray[Any]) -> Sheet:
    width = math.prod(array.shape[1:])
    sheet = Sheet(source.name, [""] * width, array.reshape(len(array), width))
    if array.ndim > 2:
        shape = " x ".join(map(str, array.shape[1:]))
        sheet.notices.append(f"Each {shape} item is read as one row.")
    return sheet
