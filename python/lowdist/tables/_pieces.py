"""Reads a table piece by piece, in memory that does not depend on its length."""

from __future__ import annotations

import codecs
import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lowdist.tables._delimited import decode, drop_footer, offset_after, split_rows
from lowdist.tables._read import refuse_foreign_format
from lowdist.tables._sheet import Sheet, TextOptions
from lowdist.tables._source import GZIP_MAGIC, Source
from lowdist.tables._text_layout import find_text_layout

PIECE_BYTES = 1 << 22
_LONGEST_LINE = 1 << 26
_PARQUET_ROWS = 1 << 18


def read_pieces(
    name: str, file: io.BufferedReader, options: TextOptions, column: str | None
) -> Iterator[tuple[Sheet, bool]]:
    """Yields consecutive rows, and whether they are the last.

    `column` is the name by which a text file's header is found. Without it, each line is one cell.
    """
    try:
        if file.peek(4).startswith(b"PAR1\x15"):
            yield from _parquet_pieces(name, file)
            return
        stream = gzip.GzipFile(fileobj=file) if file.peek(3).startswith(GZIP_MAGIC) else file
        texts = _whole_lines(name, _utf8_blocks(name, stream, options, column), column is not None)
        yield from _text_pieces(name, texts, options, column)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{name}: the gzip file is truncated or damaged ({error}).") from None
    except csv.Error as error:
        raise ValueError(f"{name}: the file is not a table of text ({error}).") from None
    except UnicodeError as error:
        raise ValueError(f"{name}: {error}. Pass another --encoding.") from None


def _parquet_pieces(name: str, file: io.BufferedReader) -> Iterator[tuple[Sheet, bool]]:
    import pyarrow.parquet as pq

    if not file.seekable():
        raise ValueError(f"{name}: Parquet cannot be read from a pipe. Pass the file's name.")
    try:
        for batch in pq.ParquetFile(file, pre_buffer=False).iter_batches(_PARQUET_ROWS):
            batch.validate(full=True)
            yield Sheet(name, batch.schema.names, pa.table(batch)), False
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise ValueError(f"{name}: the Parquet file is truncated or damaged ({error}).") from None


def _utf8_blocks(
    name: str, stream: io.BufferedIOBase, options: TextOptions, column: str | None
) -> Iterator[bytes]:
    """The encoding is found from the first block."""
    head = stream.read(PIECE_BYTES)
    if not head:
        return
    sample = head
    if len(head) == PIECE_BYTES and b"\0" not in head:
        sample = head[: head.rfind(b"\n") + 1] or head  # It must not end inside a letter.
    source = Source(name, "", io.BytesIO(sample), len(sample))
    if column is not None or not head.startswith((b"{", b"[")):  # A line of JSON is a fine key.
        refuse_foreign_format(source, head)
    if head.startswith(b"\x93NUMPY"):
        raise source.error("this is a .npy file. Save the keys as text or Parquet.")
    decoder = codecs.getincrementaldecoder(decode(source, options.encoding)[1])()
    yield decoder.decode(head).removeprefix("\ufeff").encode()
    while block := stream.read(PIECE_BYTES):
        yield decoder.decode(block).encode()
    decoder.decode(b"", final=True)


def _whole_lines(name: str, blocks: Iterator[bytes], has_quotes: bool) -> Iterator[bytes]:
    rest = b""
    for block, following in pairwise(chain(blocks, [None])):
        text = rest + (block or b"")
        # What is held back gives the last piece enough rows to tell a footer or a total.
        end = (
            len(text) if following is None else _last_break(text[: len(text) * 3 // 4], has_quotes)
        )
        if end:
            yield text[:end]
        if len(rest := text[end:]) > _LONGEST_LINE:
            raise ValueError(f"{name}: a line is longer than {_LONGEST_LINE >> 20} MiB.")


def _last_break(text: bytes, has_quotes: bool) -> int:
    """The end of the last line that is outside quotes, or else of the last line."""

    def line_start(place: int) -> int:
        return text.rfind(b"\n", 0, place) + 1 or text.rfind(b"\r", 0, max(place - 1, 0)) + 1

    last = end = line_start(len(text))
    quotes = text.count(b'"', 0, end) if has_quotes else 0
    while quotes % 2 and end > len(text) // 2:
        start = line_start(text.rfind(b'"', 0, end))
        quotes, end = quotes - text.count(b'"', start, end), start
    return last if quotes % 2 or not end else end


def _text_pieces(
    name: str, texts: Iterator[bytes], options: TextOptions, column: str | None
) -> Iterator[tuple[Sheet, bool]]:
    layout, line = None, 1
    first_line = (
        options.first_line or (options.header if isinstance(options.header, int) else 0) + 1
    )
    for text, following in pairwise(chain(texts, [None])):
        assert text is not None
        breaks = text.count(b"\n")
        if b"\r" in text:
            breaks += text.count(b"\r") - text.count(b"\r\n")
        is_cut = options.last_line is not None and line + breaks > options.last_line
        if is_cut:
            text = text[: offset_after(text, (options.last_line or 0) + 1 - line)]
        notices = []
        if column is not None and layout is None:
            layout = find_text_layout(name, text, options, column)
            first_line, notices = layout.first_line, layout.notices
        start = max(line, first_line)
        body = text[offset_after(text, start - line) :]
        if body and layout is None:
            yield _lines(name, body, start), False
        elif body and layout is not None:
            sheet = split_rows(name, body, replace(layout, first_line=start))
            sheet.notices[:0] = notices
            is_last = following is None and options.last_line is None
            if is_last:
                drop_footer(sheet)
            yield sheet, is_last
        if is_cut:
            return
        line += breaks


def _lines(name: str, text: bytes, first_line: int) -> Sheet:
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    lines = pc.split_pattern(pa.array([text.removesuffix(b"\n")], pa.string()), "\n").flatten()
    return Sheet(name, ["line"], pa.table([lines], ["line"]), first_line + np.arange(len(lines)))
