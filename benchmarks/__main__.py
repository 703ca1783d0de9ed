"""Times lowdist beside its peers, checks their answers and writes docs/benchmarks.md."""

import argparse
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase

from benchmarks import environment, page, published
from benchmarks.case import Case
from benchmarks.measure import ContenderError, measure, race
from benchmarks.outcome import Outcome, memory, timing
from benchmarks.suites import all_cases

CASES = all_cases()


def select(patterns: Sequence[str]) -> list[Case]:
    def matches(case: Case, pattern: str) -> bool:
        return case.table == pattern or fnmatchcase(case.name, pattern)

    for pattern in patterns:
        if not any(matches(case, pattern) for case in CASES):
            raise ValueError(f"no case matches {pattern!r}; --list shows their names")
    return [case for case in CASES if any(matches(case, pattern) for pattern in patterns)]


def run(case: Case, lowdist_only: bool) -> bool:
    """Measures, prints and records one case. Returns whether its answers agree."""
    peers = () if lowdist_only else case.peers
    lowdist, *others = (
        case.timer(case.lowdist, peers)
        if case.timer
        else [measure(case.lowdist, case.dataset), *race(peers, case.dataset)]
    )
    outcome = Outcome(case, lowdist, others)
    agreed, remark = outcome.agreement()
    if lowdist_only:
        shown = [timing(lowdist), memory(lowdist), lowdist.kernels, remark]
    else:
        cells = outcome.cells()
        page.record(environment.PAGE, case.table, cells, environment.machine())
        shown = [cell.replace("<br>", "; ") for cell in cells[1:]]
    print(case.name, *filter(None, shown), sep=" | ", flush=True)
    return agreed


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", default=["*"], metavar="PATTERN",
        help="a table's name, or a case's name with shell wildcards",
    )  # fmt: skip
    parser.add_argument("--list", action="store_true", help="print the cases' names and stop")
    parser.add_argument("--lowdist-only", action="store_true", help="run no peer, write nothing")
    options = parser.parse_args(arguments)
    try:
        cases = select(options.only)
    except ValueError as error:
        parser.error(str(error))
    if options.list:
        print(*(case.name for case in cases), sep="\n")
        return 0

    failed = []
    for case in cases:
        try:
            if run(case, options.lowdist_only):
                continue
        except published.Absent as reason:
            print(f"{case.name} is left as it is: {reason}", file=sys.stderr)
            continue
        except ContenderError as error:
            print(f"{case.name} is not recorded: {error}", file=sys.stderr)
        failed.append(case.name)
    if failed:
        print("Failed to run or to agree:", *failed, file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
