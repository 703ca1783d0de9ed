"""Every long call stops on Ctrl-C, and works in a forked child."""

import inspect
import multiprocessing
import signal
import time

import lowdist as ld
import pytest
from long_calls import CALLS, Inputs


@pytest.fixture(scope="module")
def large():
    return Inputs(200_000)


@pytest.fixture(scope="module")
def small():
    return Inputs(2000)


@pytest.mark.parametrize("prefix", ["", "embed.", "graph."])
def test_the_table_has_every_function_that_reports_progress(prefix):
    module = getattr(ld, prefix[:-1]) if prefix else ld
    functions = inspect.getmembers(module, inspect.isfunction)
    long = {prefix + name for name, f in functions if "progress" in inspect.signature(f).parameters}
    assert long
    assert long <= CALLS.keys()


@pytest.mark.parametrize("name", CALLS)
def test_ctrl_c_ends_the_call(name, large):
    stages = []

    def press_ctrl_c(stage, fraction):
        stages.append(stage)
        signal.raise_signal(signal.SIGINT)

    # A shell starts its background jobs with the signal ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    start = time.thread_time()
    try:
        CALLS[name](large, threads=2, progress=press_ctrl_c)
    except KeyboardInterrupt:
        pass
    else:
        if not stages and time.thread_time() - start < 0.5:
            pytest.skip("on this machine the call is over before its first report")
        pytest.fail("the call ran to its end")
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
