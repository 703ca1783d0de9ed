import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))


@pytest.fixture(scope="session")
def spark():
    """One cluster of two executor processes for all tests, as starting it takes long."""
    from benchmarks.local_spark import local_cluster

    # Short runs never repay the optimising compiler.
    with local_cluster(2, "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC") as session:
        yield session
