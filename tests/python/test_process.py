"""Forks, signals, threads, memory and imports. Each runs in a process of its own where it must."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import lowdist as ld
import numpy as np
import pytest

PRELUDE = "import os, signal, sys\nimport numpy as np\nimport lowdist as ld\n"


def run(script, **environment):
    return subprocess.run(
        [sys.executable, "-c", PRELUDE + script],
        capture_output=True,
        text=True,
        timeout=120,
        env=os.environ | environment,
    )


def output(script, **environment):
    finished = run(script, **environment)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.split()


@pytest.mark.hard_input(case="J1")
def test_a_forked_child_gives_the_same_answer():
    script = """
import multiprocessing
random = np.random.default_rng(0)
sets = [random.standard_normal((50000, 3)), random.random((8000, 5)) @ random.random((5, 400))]
def costs():
    return [ld.spanning_tree(X, threads=2).cost for X in sets]
before = costs()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(costs) == before)
"""
    assert output(script) == ["True"]


@pytest.mark.parametrize(("columns", "search"), [(64, "screen"), (40, "tree")])
@pytest.mark.hard_input(case="J1")
def test_an_interrupt_stops_a_long_call_and_the_next_call_works(columns, search):
    # The signal comes from another thread, which also shows that the GIL is released.
    script = f"""
import threading
X = np.random.default_rng(0).standard_normal((400000, {columns}), dtype=np.float32)
seen = []
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    ld.spanning_tree(X, search="{search}", progress=lambda *report: seen.append(report))
except KeyboardInterrupt:
    print("interrupted", "joining clusters" in dict(seen), ld.spanning_tree([0, 1, 3]).cost)
"""
    assert output(script) == ["interrupted", "False", "3.0"]


def test_progress_reports_fractions_and_can_cancel():
    reports = []

    def watch(stage, fraction):
        reports.append((stage, fraction))
        if stage == "finding neighbours" and fraction > 0:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        ld.spanning_tree(np.random.default_rng(0).random((200000, 64), np.float32), progress=watch)
    assert all(0 <= fraction <= 1 for _, fraction in reports)


def test_calls_from_several_threads_do_not_mix():
    sets = [np.random.default_rng(seed).standard_normal((4000, 3 + 30 * seed)) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        costs = list(pool.map(lambda X: ld.spanning_tree(X).cost, sets))
    assert costs == [ld.spanning_tree(X, threads=1).cost for X in sets]


@pytest.mark.hard_input(case="J2")
def test_a_long_line_in_sixteen_columns_needs_little_memory():
    script = """
X = np.zeros((200000, 16))
X[:, :2] = np.arange(200000)[:, None] * [3, 4]
print(ld.spanning_tree(X).cost, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    cost, kilobytes = output(script)
    assert float(cost) == 999995
    assert int(kilobytes) < 300_000


@pytest.mark.parametrize("kernels", ld.build_info()["available_kernels"])
def test_the_environment_forces_a_kernel_set(kernels):
    script = "print(ld.spanning_tree(np.eye(80), 'l1').cost, ld.build_info()['kernels'])"
    assert output(script, LOWDIST_KERNELS=kernels) == ["158.0", kernels]


def test_an_unknown_kernel_set_is_refused():
    assert "portable" in run("ld.spanning_tree([0, 1])", LOWDIST_KERNELS="mmx").stderr
