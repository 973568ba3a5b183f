"""What holds for every command."""

import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from hebbflow.cli import COMMANDS


def rules_into(file, unbuffered):
    command = [sys.executable, "-m", "hebbflow", "rules"]
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    return subprocess.run(command, stdout=file, stderr=subprocess.PIPE, text=True, env=environment)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_is_quiet_and_is_not_a_refutation(unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        done = rules_into(pipe, unbuffered)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no device that is always full")
def test_a_full_disk_is_one_message():
    with open("/dev/full", "w") as full:
        done = rules_into(full, "")
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1 and "No space left" in done.stderr


def test_help_lists_every_command_in_whole_sentences(cli):
    listing = cli("--help").out.partition("Commands:")[2]
    assert all(f"\n  {name} " in listing for name in COMMANDS)
    assert "..." not in listing


def test_an_option_is_given_once_unless_it_collects(cli):
    run = (
        "run",
        "nonlinear-pca",
        "--spectrum",
        "2,1",
        "--set",
        "alpha1=2",
        "--set",
        "alpha3=-0.1",
        "--time",
        1,
    )
    assert cli(*run).code == 0
    assert cli(*run, "--time=2").err == "Error: --time is given more than once\n"


def test_the_version(cli):
    assert cli("--version").out.split() == ["hebbflow", version("hebbflow")]
