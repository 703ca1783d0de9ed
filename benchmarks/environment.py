"""The cache outside the repository, and the peers that are installed in it."""

import functools
import os
import platform
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "benchmarks.md"
REQUIREMENTS = Path(__file__).with_name("requirements.txt")
NATIVE_FLAGS = "-O3 -march=native"


def cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lowdist"


def processor() -> dict[str, str]:
    """The first core's entries in /proc/cpuinfo."""
    lines = Path("/proc/cpuinfo").read_text().split("\n\n")[0].splitlines()
    return {name.strip(): value.strip() for name, _, value in (s.partition(":") for s in lines)}


def cores() -> int:
    return len(os.sched_getaffinity(0))


def foreign_cpu_seconds() -> float:
    """A running total of our cores' work, less that of this process and its finished children."""
    ours = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    lines = map(str.split, Path("/proc/stat").read_text().splitlines())
    # The first three columns are user, nice and system time.
    ticks = sum(int(count) for name, *counts in lines if name in ours for count in counts[:3])
    return ticks / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def best_openblas_kernels() -> dict[str, str]:
    """Variables for an OpenBLAS that is older than the processor, and would fall back to SSE."""
    flags = processor().get("flags", "").split()
    for flag, kernels in (("avx512vl", "SkylakeX"), ("avx2", "Haswell")):
        if flag in flags:
            return {"OPENBLAS_CORETYPE": kernels}
    return {}


def fair_environment() -> dict[str, str]:
    """This environment, with every core offered to every library and no kernels forced."""
    forcing = {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "LOWDIST_KERNELS"}
    threads = {f"{name}_NUM_THREADS": str(cores()) for name in ("OMP", "OPENBLAS", "NUMBA")}
    return {name: value for name, value in os.environ.items() if name not in forcing} | threads


@functools.cache
def peer_python() -> Path:
    """The Python of a virtual environment that holds the peers, installed on first use."""
    folder = cache() / "peers"
    python, stamp = folder / "bin" / "python", folder / "installed.txt"
    installed = stamp.read_text().splitlines() if stamp.exists() else []
    if sys.version not in installed:
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        installed = []
    wanted = [sys.version, *REQUIREMENTS.read_text().splitlines()]
    if not set(wanted) <= set(installed):
        print(f"Installing the peers in {folder}", file=sys.stderr)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", REQUIREMENTS], check=True)
        stamp.write_text("\n".join(wanted))
    return python


def check_compiler_flags(build_log: str) -> None:
    """Refuse a build that dropped or overrode the flags, since it would flatter lowdist."""
    commands = [words for line in build_log.splitlines() if "-c" in (words := line.split())]
    if not commands:
        raise RuntimeError("the build's log shows no compiler command")
    for words in commands:
        last = {
            prefix: word
            for word in words
            for prefix in ("-O", "-march=")
            if word.startswith(prefix)
        }
        if set(last.values()) != set(NATIVE_FLAGS.split()) or "-fopenmp" not in words:
            raise RuntimeError(f"not compiled with {NATIVE_FLAGS} -fopenmp: {' '.join(words)}")


@functools.cache
def native_folder(package: str) -> Path:
    """A folder for PYTHONPATH that holds `package`, compiled from source for this processor."""
    python = peer_python()
    folder = cache() / "peers" / "native" / package
    stamp, wanted = folder / "processor.txt", processor().get("flags", "")
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Compiling {package} with {NATIVE_FLAGS}", file=sys.stderr)
        # Without --no-cache-dir, pip could reuse a wheel that it built with other flags.
        options = ["-v", "--no-cache-dir", "--no-deps", "--upgrade", "--no-binary", package]
        build = subprocess.run(
            [python, "-m", "pip", "install", *options, "-c", REQUIREMENTS, "-t", folder, package],
            env=os.environ | {"CFLAGS": NATIVE_FLAGS, "CXXFLAGS": NATIVE_FLAGS},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if build.returncode != 0:
            raise RuntimeError(f"{package} did not compile:\n{build.stdout}")
        check_compiler_flags(build.stdout)
        stamp.write_text(wanted)
    return folder


def machine() -> str:
    cpu = processor()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{cpu.get('model name', platform.machine())} (family {cpu.get('cpu family', '?')}, "
        f"model {cpu.get('model', '?')}), {cores()} cores, {memory:.0f} GiB, "
        f"{platform.freedesktop_os_release()['PRETTY_NAME']}, Python {platform.python_version()}"
    )
