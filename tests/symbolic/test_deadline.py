import contextlib
import importlib
import sys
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


def test_an_import_is_not_left_half_done(tmp_path, monkeypatch):
    (tmp_path / "slow_to_import.py").write_text("import time\ntime.sleep(0.05)\ndone = True")
    monkeypatch.syspath_prepend(tmp_path)
    assert within(0.02, lambda: importlib.import_module("slow_to_import") and forever()) is None
    assert sys.modules.pop("slow_to_import").done


def test_the_works_own_error_is_raised():
    with pytest.raises(ZeroDivisionError):
        within(600, lambda: 1 / 0)
