import contextlib
import ctypes
import time

import pytest

from hebbflow.symbolic.deadline import within


def forever():
    while True:
        with contextlib.suppress(Exception):
            sum(range(100))


def test_an_interruption_ends_a_loop_that_catches_errors():
    assert within(0.01, forever) is None


def test_an_interruption_never_arrives_late():
    for count in range(100):
        assert within(1e-4, lambda count=count: time.sleep(count * 2e-6) or 1) in (None, 1)


def test_an_interruption_within_a_call_to_c_is_no_error():
    class Slow:
        from_param = staticmethod(lambda _: forever())

    function = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("Py_GetVersion", ctypes.pythonapi))
    function.argtypes = [Slow]
    assert within(0.01, lambda: function(0)) is None


def test_the_works_own_error_is_raised():
    with pytest.raises(ZeroDivisionError):
        within(600, lambda: 1 / 0)
