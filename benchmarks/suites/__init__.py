"""What is measured: a module for each topic, whose `cases()` gives its rows."""

import importlib
import pkgutil

from benchmarks.case import Case


def all_cases() -> list[Case]:
    names = [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]
    return [
        case for name in names for case in importlib.import_module(f"{__name__}.{name}").cases()
    ]
