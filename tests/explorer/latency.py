"""Not a test: `pytest -s tests/explorer/latency.py` prints how soon the page answers a slider."""

import numpy as np
import pytest
from playwright.sync_api import expect

MOVE = """
async ([knob, value, ...parts]) => {
  const shown = (part) => part.querySelector("img")?.getAttribute("src") ?? part.textContent;
  const before = parts.map(shown), times = parts.map(() => null), start = performance.now();
  knob.value = value;
  knob.dispatchEvent(new Event("input"));
  while (times.includes(null)) {
    await new Promise(requestAnimationFrame);
    parts.forEach((part, i) => {
      if (shown(part) !== before[i]) times[i] ??= (performance.now() - start) / 1000;
    });
  }
  return times;
}
"""
VIEWS = ("Phase portrait", "Stability map", "Convergence", "Fixed points")


@pytest.mark.parametrize(
    ("rule", "name", "values"),
    [("nonlinear-pca", "alpha3", np.arange(-12, -27, -1) / 1000), ("oja", "lambda1", np.arange(31, 46) / 10)],
)
def test_latency(tab, start_server, rule, name, values):
    tab.goto(start_server(rule, "--no-browser").address)
    times = []
    for value in values:
        expect(tab.locator('[aria-busy="false"]')).to_have_count(1 + len(VIEWS))
        verdict = tab.get_by_role("status").evaluate_handle("status => status.getRootNode()")
        cards = [tab.get_by_role("region", name=view).locator(".answer").element_handle() for view in VIEWS]
        knob = tab.get_by_role("slider", name=name, exact=True).element_handle()
        times.append(tab.evaluate(MOVE, [knob, float(value), verdict, *cards]))
    print(f"\n{rule}, {len(times)} moves of {name}: median and largest seconds")
    for view, seconds in zip(("Verdict", *VIEWS), np.transpose(times), strict=True):
        print(f"  {view:16}{np.median(seconds):.2f}  {seconds.max():.2f}")
