"""The command as a process: pipes, terminals, signals and start-up."""

import contextlib
import gzip
import json
import os
import pty
import signal
import subprocess
import sys

import lowdist
import numpy as np
import pytest

LOWDIST = [sys.executable, "-m", "lowdist"]
POINTS = "x,größe\n0,0\n3,4\n3,16\n".encode()


def run(*arguments, **options):
    return subprocess.run([*LOWDIST, *arguments], capture_output=True, **options)


def imported_by(*arguments, **options):
    command = [sys.executable, "-X", "importtime", *LOWDIST[1:], *arguments]
    log = subprocess.run(command, capture_output=True, check=True, **options).stderr.decode()
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_and_plain_runs_load_no_heavy_library():
    heavy = {"matplotlib", "pandas.core", "scipy", "sklearn", "tqdm"}
    assert not imported_by("cluster", "--help") & (heavy | {"pyarrow"})
    assert imported_by("cluster", "-", input=POINTS) & (heavy | {"pyarrow"}) == {"pyarrow"}


def test_version_names_the_kernels():
    out = run("--version", env=os.environ | {"LOWDIST_KERNELS": "portable"}, text=True).stdout
    assert out.startswith(f"lowdist {lowdist.__version__}\nkernels: portable")


@pytest.mark.parametrize("content", [POINTS, gzip.compress(POINTS)], ids=["plain", "gzip"])
def test_standard_input(content):
    done = run("cluster", "-", "--json", input=content)
    assert (json.loads(done.stdout)["cost"], done.stderr) == (17, b"")


def test_redirected_input_is_not_overwritten(tmp_path):
    path = tmp_path / "points.csv"
    path.write_bytes(POINTS)
    with path.open("rb") as file:
        assert run("cluster", "-", "-k", "2", "-o", path, stdin=file).returncode == 2
    assert path.read_bytes() == POINTS


def test_an_ascii_terminal():
    done = run("cluster", "-", input=POINTS, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert b"Used: x, gr\\xf6\\xdfe" in done.stdout


@pytest.mark.parametrize("options", [[], ["-o", "-"]])
def test_a_closed_pipe_ends_the_run_quietly(options, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    command = [*LOWDIST, "cluster", "-", "-k", "2", *options]
    done = subprocess.run(command, input=POINTS, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, b"")


def test_a_terminal_shows_progress_and_ctrl_c_leaves_nothing(tmp_path):
    points = np.random.default_rng(0).random((200_000, 64), np.float32)  # Many seconds of work.
    np.save(tmp_path / "points.npy", points)
    screen, terminal = pty.openpty()
    command = [*LOWDIST, "cluster", "points.npy", "-k", "2", "--threads", "1", "-o", "out.csv"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"%|" not in shown.partition(b"solve")[2].partition(b"\r")[2]:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):  # Reading ends in an error once the terminal is closed.
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert process.returncode == 128 + signal.SIGINT
    assert shown.rstrip().endswith(b"lowdist: interrupted.")
    assert b"Traceback" not in shown
    assert [path.name for path in tmp_path.iterdir()] == ["points.npy"]
