"""A measured case: whether the answers agree, whether the target is met, and its table row."""

from dataclasses import dataclass

from benchmarks import checks
from benchmarks.case import Case, speedup
from benchmarks.measure import Measurement

COLUMNS = (
    "case", "lowdist", "peers, fastest first", "ratio", "target", "result",
    "peak memory: lowdist, peer", "answers", "kernels",
)  # fmt: skip


def number(value: float) -> str:
    """Three significant digits, with no exponent."""
    return f"{float(f'{value:.3g}'):g}"


def duration(seconds: float) -> str:
    return f"{number(seconds)} s" if seconds >= 0.1 else f"{number(1000 * seconds)} ms"


def timing(run: Measurement) -> str:
    return "> " * run.stopped + duration(run.seconds) + " **(busy machine)**" * run.disturbed


def memory(run: Measurement) -> str:
    return f"{run.peak_bytes / 2**20:,.0f} MiB"


def peer_line(run: Measurement) -> str:
    remark = f" ({run.contender.remark})" if run.contender.remark else ""
    return f"{run.contender.package} {run.version}{remark}: {timing(run)}"


@dataclass(frozen=True)
class Outcome:
    case: Case
    lowdist: Measurement
    peers: list[Measurement]  # Fastest first.

    def agreement(self) -> tuple[bool, str]:
        alike = [peer for peer in self.peers if not peer.stopped and not peer.contender.dataset]
        try:
            return True, self.case.check(self.lowdist, alike)
        except checks.Disagreement as error:
            return False, f"**DIFFER: {error}**"

    def result(self) -> str:
        target, fastest = self.case.target, (self.peers or [self.lowdist])[0]
        if target is None:
            if not self.peers:
                return ""
            return "faster" if self.lowdist.seconds <= fastest.seconds else "**slower**"
        figure = target.figure(self.lowdist, fastest)
        shown = "" if target.figure is speedup else f" ({number(figure)})"
        return f"met{shown}" if target.met(figure) else f"**missed{shown}**"

    def cells(self) -> list[str]:
        """One for each of COLUMNS. A wrong answer meets no target."""
        agreed, remark = self.agreement()
        fastest = self.peers[:1]
        return [
            self.case.label,
            timing(self.lowdist),
            "<br>".join(map(peer_line, self.peers)),
            "".join(
                f"{'> ' * peer.stopped}{number(speedup(self.lowdist, peer))}x" for peer in fastest
            ),
            self.case.target.text if self.case.target else "",
            self.result() if agreed else "**void**",
            ", ".join(memory(run) for run in (self.lowdist, *fastest) if not run.stopped),
            remark,
            self.lowdist.kernels,
        ]
