import json
import os
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest

from hebbflow.cli import main

os.environ.setdefault("MPLBACKEND", "Agg")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code in (0, 1), self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process: cli("run", "oja", "--spectrum", "2,1")."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Finished(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def public_data():
    """A folder of public data sets that may not be shipped. The tests that use it skip without it."""
    folder = Path(os.environ.get("HEBBFLOW_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are not here: set HEBBFLOW_TEST_DATA")
    return folder
