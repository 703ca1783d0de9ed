"""`lowdist summarize`: rows that stand for all the others."""

from __future__ import annotations

import argparse
import re
from typing import TYPE_CHECKING, Any

from lowdist.cli import _options
from lowdist.cli._options import whole_number

if TYPE_CHECKING:
    from lowdist import KCenter
    from lowdist._groups import Groups, Quotas
    from lowdist.cli._job import Job

SUMMARY = "Pick rows that stand for all the others, with quotas by group and minimum sizes."

_QUOTA = r"\s*(.+?)\s*=\s*(?=[0-9:])([0-9]*)(:[0-9]*)?\s*(?:,|$)"
_SHOWN_GROUPS, _SHOWN_SIZES = 40, 20


def _quotas(text: str) -> Quotas:
    if text.lower() in ("proportional", "equal"):
        return text.lower()
    if not text or re.sub(_QUOTA, "", text):
        raise argparse.ArgumentTypeError(
            f"needs proportional, equal, or a list such as a=3,b=2:5,c=1:, not {text!r}"
        )
    from lowdist.tables import label_key

    found = re.findall(_QUOTA, text)
    quotas = {
        name: (int(least or 0), None if most == ":" else int(most[1:] or least))
        for name, least, most in found
    }
    if len(set(map(label_key, quotas))) < len(found):
        raise argparse.ArgumentTypeError(f"names a group twice in {text!r}")
    return quotas


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE -k K [--groups A,B --quotas Q] [--min-size N] [-o FILE] [options]"
    add = parser.add_argument_group("summary").add_argument
    add("-k", type=whole_number(1), required=True, help="pick at most K rows")
    add("--groups", metavar="A,B", help="the columns that give each row's group")
    add(
        "--quotas",
        metavar="Q",
        type=_quotas,
        help="each group's picks: proportional (at least one each), equal, or a list such as "
        "Female/Asian=3,Male/Asian=2:5, where 2:5 is a range and either end may be left out",
    )
    add(
        "--min-size",
        metavar="N",
        type=whole_number(0),
        default=0,
        help="each pick stands for at least N rows; the picks are real rows, so this is no "
        "privacy guarantee",
    )
    add(
        "--required",
        metavar="LINE,LINE",
        type=lambda text: [whole_number(0)(part.strip()) for part in text.split(",")],
        default=[],
        help="lines of the file that must be picked (rows from 0 in a binary file)",
    )
    add("--outliers", metavar="N", type=whole_number(0), default=0, help="leave up to N rows out")
    add("--effort", metavar="STEPS", type=whole_number(0), help="of polishing (default: 20000)")
    _options.add_input(parser)
    add = _options.add_output(parser, "the columns pick and pick_size, for the picked rows alone")
    add("--labels", metavar="FILE", help="write all rows, each with its pick and pick_distance")
    _options.add_run(parser, device=True)
    _options.add_spark(parser)


def run(args: argparse.Namespace) -> None:
    if args.quotas and not args.groups:
        raise ValueError("--quotas needs --groups, the columns that give each row's group.")
    if args.spark is not None:
        from lowdist.cli import _spark_commands

        _spark_commands.summarize(args)
        return
    import numpy as np

    import lowdist
    from lowdist import tables
    from lowdist._groups import as_groups
    from lowdist.cli._job import Job

    if args.groups and args.columns is None:
        args.exclude = [*args.exclude, args.groups]
    job = Job(
        args,
        answers=("pick", "pick_size", "pick_distance"),
        other_outputs=[args.labels],
        option_names={"min_size": "--min-size"},
    )
    labels, notices = tables.read_labels(job.table, args.groups) if args.groups else (None, [])
    for notice in notices:
        job.notice(notice)
    for name in job.table.left_out.keys() & set(labels or ()):
        job.table.left_out[name] = "groups"

    groups = as_groups(labels, len(job.points))
    required, quotas = _required_rows(job), _as_spelled(args.quotas, groups)
    with job.library_call() as options:
        options |= {"metric": args.metric, "outliers": args.outliers}
        options |= {} if args.effort is None else {"effort": args.effort}
        result = lowdist.k_center(
            job.points, args.k, groups, quotas, args.min_size, required, **options
        )
        is_constrained = quotas or required or args.min_size > 1
        free = lowdist.k_center(job.points, args.k, **options) if is_constrained else None
    job.verify(result)

    picked = {"pick": np.arange(len(result.rows)), "pick_size": result.sizes}
    job.write_answers(picked, job.table.take(result.rows))
    if args.labels is not None:
        job.write_answers(
            {"pick": result.labels, "pick_distance": result.distances}, path=args.labels
        )
    job.plot(lambda: _picture(job, result))
    job.report(result, *_describe(job, result, free))


def _required_rows(job: Job) -> list[int]:
    table, lines = job.table, job.table.sheet.lines
    places = table.rows if lines is None else lines[table.rows]
    rows = []
    for place in dict.fromkeys(job.args.required):
        rows.append(int(places.searchsorted(place)))
        if rows[-1] == len(places) or places[rows[-1]] != place:
            unit = "row" if lines is None else "line"
            raise ValueError(
                f"--required: {unit} {place} of {table.sheet.file} is not among the data."
            )
    return rows


def _as_spelled(quotas: Quotas | None, groups: Groups) -> Quotas | None:
    """The quotas under their groups' names as the file spells them."""
    if quotas is None or isinstance(quotas, str):
        return quotas
    from lowdist.tables import label_key

    spellings = {label_key(text): text for text in groups.texts}
    return {spellings.get(label_key(name), name): quota for name, quota in quotas.items()}


def _picture(job: Job, result: KCenter) -> Any:
    from matplotlib.figure import Figure

    from lowdist.plots import picks

    figure = Figure(figsize=(10, 7), dpi=110, layout="constrained")
    picks(result, job.points, figure.subplots(), columns=job.table.columns)
    return figure


def _describe(job: Job, result: KCenter, free: KCenter | None) -> tuple[list[str], dict[str, Any]]:
    """The summary's lines, and the same facts for JSON."""
    import numpy as np

    from lowdist.tables import counted, listed

    groups, picks, unit = result.constraints.groups, len(result.rows), " km" * job.geographic
    shares = [
        {"group": text, "rows": rows, "picks": count}
        for text, rows, count in zip(
            groups.texts, groups.sizes, result.group_counts.values(), strict=True
        )
    ]
    facts: dict[str, Any] = {
        "metric": result.metric,
        "picks": job.table.rows[result.rows].tolist(),
        "sizes": result.sizes.tolist(),
        "outliers": int((result.labels < 0).sum()),
        "groups": shares,
    }
    lines = [f"Picked {counted(picks, 'row')}"]
    if picks < job.args.k:
        is_limited = result.cost > 0 or picks == len(result.labels)
        reason = "more were not needed for this radius" if is_limited else "the rest are copies"
        lines[0] += f" of the {job.args.k:,} allowed: {reason}"
    if shares and not job.args.quotas:
        lines[0] += ", with no quotas. To set some, pass --quotas"
    lines += _share_table(shares, len(result.labels), picks)
    lines.append(f"Sizes: {listed(np.sort(result.sizes)[::-1].tolist(), _SHOWN_SIZES)}")
    lines[-1] += f"; the smallest is {result.sizes.min():,}" * (picks > _SHOWN_SIZES)
    lines.append(f"Radius: {result.cost:.6g}{unit}")
    if free is not None:
        radius = min(free.cost, result.cost)  # The constrained picks are an answer there too.
        price = result.cost / radius if radius else None
        facts |= {"unconstrained_cost": radius, "price_of_fairness": price}
        lines[-1] += f", against {radius:.6g}{unit} unconstrained"
        lines[-1] += f". Price of fairness: {price:.3f} times the radius" if price else ""
    return lines, facts


def _share_table(shares: list[dict[str, Any]], rows: int, picks: int) -> list[str]:
    if not shares:
        return []
    shown = sorted(shares, key=lambda share: -share["rows"])[:_SHOWN_GROUPS]
    width = max(len("group"), *(len(share["group"]) for share in shown))
    lines = [f"  {'group':<{width}} {'rows':>11} {'share':>6} {'picks':>7} {'share':>6}"]
    lines += [
        f"  {share['group']:<{width}} {share['rows']:>11,} {share['rows'] / rows:>6.1%} "
        f"{share['picks']:>7,} {share['picks'] / picks:>6.1%}"
        for share in shown
    ]
    hidden = len(shares) - len(shown)
    return lines + [f"  and {hidden:,} smaller groups; --json has them all"] * bool(hidden)
