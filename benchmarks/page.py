"""Rewrites the tables of a Markdown page between markers, one row at a time."""

import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks.outcome import COLUMNS
from benchmarks.suites import all_cases

Rows = dict[str, list[str]]  # By their first cell.

TABLE = re.compile(r"<!-- table: (\w+) -->\n(.*?)<!-- end -->", re.DOTALL)
MACHINES = "machines"


def read_tables(text: str) -> dict[str, Rows]:
    tables = {}
    for name, body in TABLE.findall(text):
        lines = [line for line in body.splitlines() if line.startswith("|")][2:]
        rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
        tables[name] = {row[0]: row for row in rows}
    return tables


def _markdown(name: str, columns: Sequence[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in (columns, ["---"] * len(columns), *rows)]
    body = "".join(lines) if rows else "Not measured yet.\n"
    return f"<!-- table: {name} -->\n\n{body}\n<!-- end -->"


def with_row(text: str, table: str, cells: list[str], machine: str) -> str:
    """`text` with this row in place. Other rows stay, each with its machine, if their case does."""
    tables = read_tables(text)
    for name in (table, MACHINES):
        if name not in tables:
            raise ValueError(f"the page has no <!-- table: {name} --> ... <!-- end --> markers")
    numbers = {description: number for number, description in tables.pop(MACHINES).values()}
    numbers.setdefault(machine, str(max(map(int, numbers.values()), default=0) + 1))
    tables[table][cells[0]] = [*cells, numbers[machine]]

    kept: dict[str, list[list[str]]] = {name: [] for name in tables}
    for case in all_cases():
        if case.label in tables.get(case.table, {}):
            kept[case.table].append(tables[case.table][case.label])
    used = {row[-1] for rows in kept.values() for row in rows}
    machines = [[number, description] for description, number in numbers.items() if number in used]

    written = {name: _markdown(name, (*COLUMNS, "machine"), rows) for name, rows in kept.items()}
    written[MACHINES] = _markdown(MACHINES, ("machine", "hardware"), machines)
    return TABLE.sub(lambda match: written[match[1]], text)


def record(page: Path, table: str, cells: list[str], machine: str) -> None:
    text = with_row(page.read_text(), table, cells, machine)
    partial = page.with_suffix(".partial")
    partial.write_text(text)
    partial.replace(page)


def record_rows(
    page: Path, marker: str, columns: Sequence[str], rows: list[list[str]], order: Sequence[str]
) -> None:
    """For a table with columns of its own. Puts these rows in it, and keeps the others."""

    def rewritten(table: re.Match[str]) -> str:
        lines = {line.split(" | ")[0][2:]: line for line in table[2].splitlines()}
        lines |= {row[0]: f"| {' | '.join(row)} |" for row in rows}
        head = [f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns))]
        body = [lines[label] for label in order if label in lines]
        return "\n".join([table[1], "", *head, *body, "", table[3]])

    between = rf"(?s)(<!-- {marker} -->)(.*?)(<!-- end -->)"
    page.write_text(re.sub(between, rewritten, page.read_text()))
