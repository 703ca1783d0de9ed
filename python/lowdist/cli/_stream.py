"""One run of `lowdist stream`."""

from __future__ import annotations

import argparse
import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa

from lowdist import _core, stream, tables
from lowdist.cli._options import SAVED
from lowdist.cli._terminal import printable, progress_bar, tell
from lowdist.cli._text_options import text_options
from lowdist.stream._inputs import Texts, as_texts
from lowdist.tables import counted

#: For each question, its sketch and the setting that the option's value gives.
_QUESTIONS: dict[str, tuple[Any, str | None]] = {
    "distinct": (stream.Distinct, None),
    "norm": (stream.Norm, "p"),
    "top": (stream.HeavyHitters, "k"),
    "sample": (stream.Sampler, "size"),
    "histogram": (stream.Histogram, "buckets"),
}
_SETTINGS = ("eps", "confidence", "seed", "resolution", "domain")


class _Input(NamedTuple):
    name: str
    file: io.BufferedReader
    sign: int

    @property
    def is_saved(self) -> bool:
        return self.file.peek(len(SAVED)).startswith(SAVED)


class _Answer(NamedTuple):
    headline: str
    facts: dict[str, Any]
    table: dict[str, list[Any]]


class StreamJob:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.rows = args, 0
        self.notices: list[str] = []
        self.paths = [*args.files, *args.minus]
        if self.paths.count("-") > 1:
            raise ValueError("standard input can be read only once.")
        if args.count is not None and args.key is None:
            raise ValueError("--count needs --key.")
        if args.save == "-" or (args.output == "-" and args.json):
            raise ValueError("standard output can take only the summary, or -o without --json.")
        if args.output not in (None, "-"):
            tables.check_suffix(args.output, tables.TABLE_SUFFIXES)
        if args.threads:
            pa.set_cpu_count(args.threads)
        text = text_options(args)
        self.reader = tables.UpdateReader(args.key, args.count, text, args.decimal, self._notice)

    def _notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)
            tell(f"note: {text}")

    def run(self) -> None:
        args = self.args
        with ExitStack() as stack:
            inputs = [stack.enter_context(_opened(path, 1)) for path in args.files]
            inputs += [stack.enter_context(_opened(path, -1)) for path in args.minus]
            saved = [each for each in inputs if each.is_saved]
            self.tables = [each for each in inputs if not each.is_saved]
            # A saved sketch may be brought up to date in place, but data is never replaced.
            data = [
                path for path, each in zip(self.paths, inputs, strict=True) if each not in saved
            ]
            tables.check_destinations(filter(None, [args.save, args.output]), data)
            tables.check_destinations(filter(None, [args.output]), self.paths)
            self.sketch = self._start(saved)
            if args.output is not None and isinstance(self.sketch, stream.Norm | stream.Distinct):
                raise ValueError(
                    "-o needs --top, --sample or --histogram. For the sketch, use --save."
                )
            for each in self.tables:
                self._add(each)
            answer = self._answer()
        if args.output is not None:
            tables.write_columns(args.output, answer.table)
        if args.save is not None:
            self.sketch.save(args.save)
        self._report(answer)

    def _start(self, saved: list[_Input]) -> stream.Sketch:
        """The sum of the saved sketches, or else an empty one."""
        given = vars(self.args)
        question = next((name for name in _QUESTIONS if given[name] is not None), None)
        kind, size = _QUESTIONS[question or "distinct"]
        settings = {name: given[name] for name in _SETTINGS if given[name] is not None}
        settings |= {size: given[question]} if size and question else {}
        if not saved:
            if "domain" in settings and kind is not stream.Histogram:
                raise ValueError("--domain is for --histogram.")
            return cast(stream.Sketch, kind(**settings))
        total = None
        for each in saved:
            try:
                sketch = stream.from_bytes(each.file.read())
                if total is None:
                    _check_settings(sketch, kind if question else None, settings)
                    total = sketch - sketch
                (total.merge if each.sign > 0 else total.subtract)(sketch)
            except ValueError as error:
                raise ValueError(f"{each.name}: {str(error).removeprefix('data: ')}.") from None
        assert total is not None
        return total

    def _updates(self, source: _Input) -> Iterator[tuple[Any, tables.Updates]]:
        for updates in self.reader.read(source.name, source.file):
            is_text = not pa.types.is_integer(updates.keys.type)
            yield as_texts(updates.keys, parse_integers=True) if is_text else updates.keys, updates

    def _add(self, source: _Input) -> None:
        if self.args.key is None and re.search(r"(?i)\.[ct]sv(\.gz)?$", source.name):
            self._notice("Each whole line is a key, the first too. For a column, pass --key.")
        size = Path(source.name).stat().st_size if Path(source.name).is_file() else 0
        with progress_bar("reading") as progress:
            for keys, updates in self._updates(source):
                counts = updates.counts if source.sign > 0 else _negated(updates.counts)
                if isinstance(self.sketch, stream.Histogram) and isinstance(keys, Texts):
                    keys = self._positions(keys, updates)
                try:
                    self.sketch.update(keys, counts, threads=self.args.threads)
                except ValueError as error:
                    raise _placed(error, updates) from None
                self.rows += len(updates.keys)
                if progress:
                    progress(f"{self.rows:,} rows", source.file.tell() / size if size else 0.0)

    def _positions(self, keys: Texts, updates: tables.Updates) -> Any:
        ids = self.sketch.ids(keys)
        for row in np.flatnonzero((ids < 0) | (ids >= self.sketch.settings["domain"]))[:1]:
            raise ValueError(
                f"{updates.where(row)}: the key {updates.keys[row].as_py()[:60]!r} is not a plain "
                f"whole number below --domain, which is {self.sketch.settings['domain']}."
            )
        return ids

    def _answer(self) -> _Answer:
        sketch = self.sketch
        sure = f"with {100 * sketch.settings['confidence']:.10g}% confidence"
        if isinstance(sketch, stream.Norm | stream.Distinct):
            value, (lower, upper) = sketch.estimate(), sketch.interval()
            name = (
                f"l{sketch.settings['p']} norm"
                if isinstance(sketch, stream.Norm)
                else "Distinct keys"
            )
            form = ",.6g" if isinstance(sketch, stream.Norm) else ",.0f"
            headline = f"{name}: {value:{form}} (from {lower:{form}} to {upper:{form}}, {sure})"
            return _Answer(headline, {"estimate": value, "lower": lower, "upper": upper}, {})
        if isinstance(sketch, stream.HeavyHitters):
            top = sketch.top()
            headline = f"Largest counts, all within {top.margin:,.12g} {sure}:"
            facts = {"margin": top.margin, "error": top.error._asdict()}
            return _Answer(
                headline if len(top) else "No key stands out.", facts, self._listing(top)
            )
        if isinstance(sketch, stream.Sampler):
            sample = sketch.sample()
            keys = counted(len(sample), "key")
            headline = (
                f"In all, {keys} with a count:" if sample.complete else f"A sample of {keys}:"
            )
            return _Answer(headline, {"complete": sample.complete}, self._listing(sample))
        assert isinstance(sketch, stream.Histogram)
        found = sketch.buckets()
        least = f"None has less than {found.least_error:.6g}, {sure}"
        headline = f"Histogram with the l2 error {found.error}. {least}:"
        table = {"first": found.edges[:-1], "last": found.edges[1:] - 1, "height": found.heights}
        facts = {"error": found.error._asdict(), "least_error": found.least_error}
        return _Answer(headline, facts, {name: values.tolist() for name, values in table.items()})

    def _listing(self, found: stream.Top | stream.Sample) -> dict[str, list[Any]]:
        """Texts that the sketch does not remember are looked for in a second pass."""
        keys = found.keys.tolist()
        unknown = {
            key
            for key in keys
            if isinstance(key, int) and _core.stream.Sketch.may_be_text(key % 2**64)
        }
        names: dict[int, str] = {}
        for source in self.tables:
            if unknown and source.file.seekable():
                source.file.seek(0)
                for _, updates in self._updates(source):
                    names |= self._names_among(unknown, updates)
                    if not (unknown := unknown - names.keys()):
                        break
        if unknown:
            self._notice(
                f"{counted(len(unknown), 'key')} from a pipe or a saved sketch may be hashes of "
                "texts, which sketches do not store. They are shown after a #."
            )
        shown = (names.get(key, f"#{key}" if key in unknown else str(key)) for key in keys)
        counts = [
            int(count) if self.sketch.settings["resolution"] is None else count
            for count in found.counts.tolist()
        ]
        return {"key": [key.replace(tables.KEY_SEPARATOR, ", ") for key in shown], "count": counts}

    def _names_among(self, ids: set[int], updates: tables.Updates) -> dict[int, str]:
        texts = as_texts(updates.keys.cast(pa.string()), parse_integers=True)
        found = self.sketch._texts_among(np.array(list(ids), np.int64), texts)
        return {id: text.decode() for id, text in found.items()}

    def _report(self, answer: _Answer) -> None:
        args, sketch = self.args, self.sketch
        rows = list(zip(*answer.table.values(), strict=True))
        if args.json:
            about = {"sketch": type(sketch).__name__, **sketch.settings, "bytes": sketch.nbytes}
            items = (
                {"items": [dict(zip(answer.table, row, strict=True)) for row in rows]}
                if answer.table
                else {}
            )
            counts = {"rows": self.rows, "total": sketch.total}
            print(json.dumps(about | counts | answer.facts | items | {"notices": self.notices}))
            return
        saved = len(self.paths) - len(self.tables)
        read = [counted(self.rows, "row")] * bool(self.tables) + [f"{saved} saved"] * bool(saved)
        written = [path for path in (args.output, args.save) if path not in (None, "-")]
        lines = [
            f"Read: {' and '.join(read)}. The counts add up to {sketch.total:,.15g}",
            f"Sketch: {sketch!r}, {sketch.nbytes / 1024:,.0f} KiB",
            answer.headline,
            *(map(_table_line, rows) if args.output is None else ()),
            written and f"Wrote: {', '.join(written)}",
        ]
        out = sys.stderr if args.output == "-" else sys.stdout
        print(*(printable(str(line)) for line in lines if line), sep="\n", file=out)


@contextmanager
def _opened(path: str, sign: int) -> Iterator[_Input]:
    with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
        yield _Input("standard input" if path == "-" else path, cast(io.BufferedReader, file), sign)


def _check_settings(sketch: stream.Sketch, kind: type | None, settings: dict[str, Any]) -> None:
    if isinstance(sketch, stream.Points):
        raise ValueError("this is a sketch of points, which lowdist.stream.load opens in Python")
    if kind is not None and not isinstance(sketch, kind):
        raise ValueError(
            f"this is a {type(sketch).__name__} sketch, which answers no other question"
        )
    for name, value in settings.items():
        if (own := sketch.settings.get(name)) != value:
            raise ValueError(
                f"the sketch was saved with {name} {own}, but the options ask for {value}"
            )


def _negated(counts: Any) -> Any:
    """A count too large for int64 stays too large, for the sketch to refuse."""
    array = np.asarray(counts)
    if array.dtype.kind in "iu":
        array = array.astype(np.int64 if array.max() < 2**63 else np.float64)
    return -array


def _placed(error: ValueError, updates: tables.Updates) -> ValueError:
    """The library's message, with the file's line in place of the row."""
    place = re.match(r"(?:keys|counts), row (\d+): (.*)", str(error))
    if place is None:
        return error
    problem = place[2].replace("make the sketch with resolution", "pass --resolution")
    return ValueError(f"{updates.where(int(place[1]))}: {problem}.")


def _table_line(row: tuple[Any, ...]) -> str:
    *labels, value = row
    return f"{value:>14,.12g}  {' to '.join(map(str, labels))}"
