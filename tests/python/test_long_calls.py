"""Every long call stops on Ctrl-C, and works in a forked child."""

import multiprocessing
import signal

import pytest
from long_calls import CALLS, Inputs


@pytest.fixture(scope="module")
def large():
    return Inputs(200_000)


@pytest.fixture(scope="module")
def small():
    return Inputs(2000)


@pytest.mark.parametrize("name", CALLS)
def test_ctrl_c_ends_the_call(name, large):
    stages = []

    def press_ctrl_c(stage, fraction):
        stages.append(stage)
        signal.raise_signal(signal.SIGINT)

    # A shell starts its background jobs with the signal ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            CALLS[name](large, threads=2, progress=press_ctrl_c)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert len(stages) == 1


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore::lowdist.SaturatedWarning")
@pytest.mark.parametrize("name", CALLS)
def test_a_forked_child_gives_the_same_answer(name, small):
    def answer():
        return repr(CALLS[name](small, threads=2))

    expected = answer()
    reader, writer = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=lambda: writer.send(answer()))
    child.start()
    writer.close()
    try:
        assert reader.poll(120), "the child hangs"
        assert reader.recv() == expected
    finally:
        child.kill()
        child.join()
