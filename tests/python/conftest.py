import sys
from pathlib import Path

import lowdist as ld
import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))


@pytest.fixture(scope="session")
def spark():
    """One cluster of two executor processes for all tests, as starting it takes long."""
    from benchmarks.local_spark import local_cluster

    # Short runs never repay the optimising compiler.
    with local_cluster(2, "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC") as session:
        yield session


def pytest_addoption(parser):
    parser.addoption("--cuda", action="store_true", help='make "cuda" the default device')


@pytest.fixture(autouse=True)
def _default_device(request, monkeypatch):
    if not request.config.getoption("--cuda"):
        return
    for name in ld.__all__:
        defaults = getattr(getattr(ld, name), "__kwdefaults__", None) or {}
        if "device" in defaults:
            monkeypatch.setitem(defaults, "device", "cuda")
            if "search" in defaults:  # So that few columns go to the GPU too.
                monkeypatch.setitem(defaults, "search", "screen")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except (ValueError, AssertionError) as error:
        if item.config.getoption("--cuda") and 'cannot run on device "cuda"' in str(error):
            pytest.skip("for the processor only")
        raise
