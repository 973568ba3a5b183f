import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass

import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
PATIENCE = 120
"""Seconds to wait for a condition, which is ample on a loaded machine."""


@dataclass
class Server:
    process: subprocess.Popen
    address: str
    port: int


@pytest.fixture(scope="session")
def start_server():
    """Starts `hebbflow explore` on a free port. Whatever is left running is stopped at the end."""
    processes = []

    def start(*arguments, **environment):
        process = subprocess.Popen(
            [sys.executable, "-m", "hebbflow", "explore", *arguments],
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | environment,
        )
        processes.append(process)
        found = re.search(r"http://127\.0\.0\.1:(\d+)/", process.stdout.readline())
        return Server(process, found[0], int(found[1]))

    yield start
    for process in processes:
        process.terminate()
        process.communicate(timeout=PATIENCE)


@pytest.fixture
def tab():
    """An empty tab of headless Chromium, at a laptop's width."""
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        refuse = pytest.fail if os.environ.get("HEBBFLOW_REQUIRE_BROWSER") else pytest.skip
        refuse("the explorer's browser test needs Chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(1000 * PATIENCE)
        yield page
        browser.close()
