"""An input's bytes, with reads that never believe a size that the file cannot hold."""

from __future__ import annotations

import gzip
import io
import math
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

GZIP_MAGIC = b"\x1f\x8b\x08"
_BEST_GZIP_RATIO = 1032  # The limit of the deflate format.
_CHUNK_BYTES = 1 << 24


@dataclass(frozen=True)
class Source:
    name: str
    #: The extension in lower case, not counting ".gz".
    suffix: str
    stream: io.BufferedIOBase
    #: The stream is no longer than this.
    most_bytes: int

    def error(self, problem: str) -> ValueError:
        return ValueError(f"{self.name}: {problem}")

    def peek(self, size: int) -> bytes:
        start = self.stream.read(size)
        self.stream.seek(0)
        return start

    def read_array(self, dtype: np.dtype[Any], shape: Sequence[int]) -> NDArray[Any]:
        """Reads the array that a header announces, in the machine's byte order."""
        size = math.prod(shape) * dtype.itemsize
        promise = f"its header announces {' x '.join(map(str, shape))} values ({size:,} bytes)"
        truncated = self.error(f"the file is truncated or damaged: {promise}, and fewer follow.")
        if min(shape, default=0) < 0 or size > self.most_bytes - self.stream.tell():
            raise truncated
        if size == 0:
            raise self.error(f"the file holds no data: {promise}.")
        try:
            buffer = np.empty(size, np.uint8)  # Its pages cost nothing until they are filled.
        except MemoryError:
            raise self.error(f"the file does not fit in memory: {promise}.") from None
        for start in range(0, size, _CHUNK_BYTES):
            chunk = buffer[start : start + _CHUNK_BYTES]
            if self.stream.readinto(chunk.data) != len(chunk):
                raise truncated
        return buffer.view(dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)

    def expect_end(self) -> None:
        if self.stream.read(1):
            raise self.error("the file is damaged: it holds more data than its header announces.")


@contextmanager
def open_source(path: str) -> Iterator[Source]:
    """Opens a file, or standard input for "-". Gzip is known by its first bytes."""
    name = "standard input" if path == "-" else path
    with ExitStack() as stack:
        file = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        stream = cast(io.BufferedIOBase, file)
        if path == "-" or not stream.seekable():
            stream = io.BytesIO(stream.read())
        size = stream.seek(0, io.SEEK_END)
        stream.seek(0)
        source = Source(name, Path(path.lower().removesuffix(".gz")).suffix, stream, size)
        if source.peek(len(GZIP_MAGIC)) == GZIP_MAGIC:
            unpacked = stack.enter_context(gzip.GzipFile(fileobj=stream, mode="rb"))
            source = Source(name, source.suffix, unpacked, size * _BEST_GZIP_RATIO)
        try:
            yield source
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise source.error(f"the gzip file is truncated or damaged ({error}).") from None
