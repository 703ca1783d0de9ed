"""A full disk, a closed pipe or a kill, half way through writing, loses no earlier file."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

COMMAND = "from lowdist.cli import main; sys.exit(main(['cluster', 'in.npy', '-k', '2', {}]))"
WRITERS = {
    "out.csv": COMMAND.format("'-o', name"),
    "out.parquet": COMMAND.format("'-o', name"),
    "out.npy": COMMAND.format("'-o', name"),
    "out.png": COMMAND.format("'--plot', name"),
    "index": "ld.Index(np.load('in.npy')).save(name)",
    "projection": "ld.Projection(100, 10).save(name)",
    "sketch": "ld.stream.Distinct().save(name)",
    "connectivity": "ld.graph.Connectivity(10).save(name)",
}

# The kernel lets a file grow to 64 bytes. Then the write fails, or a signal kills the process.
PRELUDE = """
import resource, signal, sys
import lowdist as ld, numpy as np
name = sys.argv[1]
if name.endswith("png"):
    import matplotlib.font_manager  # Which may write its cache.
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))
"""


@pytest.fixture
def folder(tmp_path):
    np.save(tmp_path / "in.npy", np.random.default_rng(0).random((3000, 2)))
    return tmp_path


def overwrite(folder, name, on_full):
    (folder / name).write_text("earlier")
    command = [sys.executable, "-B", "-c", PRELUDE + WRITERS[name], name, on_full]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (folder / name).read_text() == "earlier"
    return done


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_is_an_error_that_names_the_file(folder, name):
    done = overwrite(folder, name, "SIG_IGN")
    assert done.returncode > 0
    assert name in done.stderr.splitlines()[-1]
    assert {path.name for path in folder.iterdir()} == {"in.npy", name}


@pytest.mark.parametrize("name", ["out.csv", "index"])
def test_a_kill_leaves_the_earlier_file(folder, name):
    assert overwrite(folder, name, "SIG_DFL").returncode == -signal.SIGXFSZ
    assert [path.stat().st_size for path in folder.glob(".lowdist-*.partial")] == [64]


def test_a_closed_pipe_leaves_a_whole_file(folder):
    (folder / "out.csv").write_text("earlier")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "lowdist", "cluster", "in.npy", "-k", "2", "-o", "out.csv"]
    done = subprocess.run(command, cwd=folder, stdout=writer)
    os.close(writer)
    assert done.returncode == 128 + signal.SIGPIPE
    assert len((folder / "out.csv").read_text().splitlines()) == 3001
