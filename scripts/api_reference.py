"""Writes docs/api.md from the installed package: `python scripts/api_reference.py`."""

import dataclasses
import importlib
import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
SUBMODULES = ("embed", "lsh", "stream", "graph", "estimators", "plots", "spark", "tables")
# The rest of `tables` serves the command line.
TABLE_NAMES = ("read_table", "write_rows", "Table")
RUN_KEYWORDS = {"search", "seed", "threads", "memory", "progress"}
INTRODUCTION = """\
# API reference

Every public Python name. `help(name)` has the rest of each description, and the
[README](../README.md#documentation) lists the page for each job. `**run` stands for `seed`,
`threads`, `memory`, `progress` and `search`, or those of them that apply, as described for
[`spanning_tree`](spanning-trees.md#options).

For C++, the headers in [`include/lowdist`](../include/lowdist) state each call's contract, and
[Installing](installing.md#c) shows how to link.

`python scripts/api_reference.py` writes this page from the package.
"""


def summary(item: Any) -> str:
    """The first sentence of the docstring."""
    paragraph = " ".join((item.__doc__ or "").strip().split("\n\n")[0].split())
    return re.split(r"(?<=\.) (?=[A-Z`])", paragraph)[0]


def signature(call: Any) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(call).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    run = [p for p in parameters if p.kind == p.KEYWORD_ONLY and p.name in RUN_KEYWORDS]
    if len(run) > 2:
        parameters = [parameter for parameter in parameters if parameter not in run]
        parameters.append(inspect.Parameter("run", inspect.Parameter.VAR_KEYWORD))
    return str(inspect.Signature(parameters))


def members(kind: type, parents: list[type]) -> dict[str, Any]:
    """What lowdist's own classes give `kind`, but for what is listed under its `parents`."""
    own = [
        base
        for base in reversed(kind.__mro__)
        if base.__module__.startswith("lowdist") and not any(issubclass(p, base) for p in parents)
    ]
    return {name: item for base in own for name, item in vars(base).items() if name[0] != "_"}


def class_lines(name: str, kind: type, public: list[Any]) -> Iterator[str]:
    is_record = dataclasses.is_dataclass(kind)
    fields = list(kind.__dataclass_fields__) if is_record else list(getattr(kind, "_fields", ()))
    is_made = not fields and inspect.isfunction(kind.__init__)
    yield f"- `{name}{signature(kind) if is_made else ''}`: {summary(kind)}"
    parents = [base for base in kind.__mro__[1:] if base in public]
    if parents and not fields:
        yield f"  - Has the members of `{parents[0].__name__}`."
    own = members(kind, parents)
    fields += [key for key, item in own.items() if isinstance(item, property | cached_property)]
    if shown := [f"`{field}`" for field in fields if field[0] != "_"]:
        yield f"  - Fields: {', '.join(shown)}"
    for key in own:
        method = getattr(kind, key)
        if inspect.isroutine(method) and key not in fields and not key.endswith("_request"):
            yield f"  - `.{key}{signature(method)}`: {summary(method)}"


def module_lines(path: str) -> Iterator[str]:
    module = importlib.import_module(path)
    yield f"\n## `{path}`\n\n{summary(module)}\n"
    names = TABLE_NAMES if path.endswith("tables") else module.__all__
    items = {name: getattr(module, name) for name in names if name not in SUBMODULES}
    for name, item in sorted(items.items(), key=lambda pair: inspect.isclass(pair[1])):
        if inspect.isclass(item):
            yield from class_lines(name, item, list(items.values()))
        elif callable(item):
            yield f"- `{name}{signature(item)}`: {summary(item)}"


def reference() -> str:
    paths = ["lowdist", *(f"lowdist.{name}" for name in SUBMODULES)]
    return INTRODUCTION + "".join(f"{line}\n" for path in paths for line in module_lines(path))


if __name__ == "__main__":
    PAGE.write_text(reference())
