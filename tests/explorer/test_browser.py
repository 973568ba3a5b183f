"""A visit from start to end, in a real browser."""

import re

import numpy as np
from playwright.sync_api import expect

PITCHFORK = """\
\"\"\"<img src=/injected> A pitchfork at a = lambda1.\"\"\"
learns = "principal components"
a: scalar = 1
y = w.T @ x
dw = y * x - (a + w.T @ w) * w
"""


def test_a_visit(tab, start_server, tmp_path):
    server, requests, faults = start_server("--no-browser"), [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("websocket", lambda socket: requests.append(socket.url.replace("ws:", "http:")))
    tab.on("pageerror", lambda error: faults.append(error.message))
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.goto(server.address)
    verdict, average = tab.get_by_role("status"), tab.locator(".typeset math").last
    portrait, stability, convergence, points = (
        tab.get_by_role("region", name=title)
        for title in ("Phase portrait", "Stability map", "Convergence", "Fixed points")
    )

    def slider(name):
        return tab.get_by_role("slider", name=name, exact=True)

    def enter(label, text):
        tab.get_by_label(label, exact=True).fill(text)
        tab.keyboard.press("Enter")

    # The alpha example has its fold at alpha3 = -1/36. The knob is dragged with the mouse.
    expect(verdict).to_contain_text("The learned solution is stable")
    expect(points).to_contain_text("8 stable")
    slider("alpha3").hover()
    track = slider("alpha3").bounding_box()
    tab.mouse.down()
    tab.mouse.move(track["x"], track["y"] + track["height"] / 2, steps=5)
    tab.mouse.up()
    expect(verdict).to_contain_text("No learned solution")
    expect(stability).to_contain_text("alpha3 = -0.04")
    expect(convergence).to_contain_text("Status: diverged")

    # A new rule, whose solution w = sqrt(lambda1 - a) v1 meets the origin at a = lambda1.
    text = tab.get_by_role("textbox", name="Its text")
    text.fill(PITCHFORK)
    expect(verdict).to_contain_text("w = [1.41421, 0, 0]")
    expect(average).to_contain_text(re.compile(r"dw\s*dt.*Q\s*w"))
    enter("Inputs n", "2")
    expect(verdict).to_contain_text("w = [1, 0]")
    slider("a").fill("2.1")
    expect(verdict).to_contain_text("No learned solution")
    slider("a").fill("1.75")
    expect(verdict).to_contain_text("w = [0.5, 0]")

    # A click up and to the right of the origin starts a path there, and the run too.
    expect(portrait.locator(".python")).to_contain_text("'a': 1.75")
    size = portrait.get_by_role("img").bounding_box()
    portrait.get_by_role("img").click(position={"x": 0.55 * size["width"], "y": 0.3 * size["height"]})
    expect(portrait).to_contain_text("1 path.")
    place = re.search(r"--start (\S+),(\S+)", portrait.locator(".command").text_content())
    assert 0 < float(place[1]) < 0.75
    assert 0 < float(place[2]) < 0.75
    expect(convergence.locator(".command")).to_contain_text(f"w=[{place[1]}, {place[2]}]")

    for label, opening in {
        "PDF": b"%PDF",
        "Python": b"import hebbflow",
        "Command": b"hebbflow portrait",
    }.items():
        with tab.expect_download() as download:
            portrait.get_by_role("button", name=label).click()
        assert download.value.path().read_bytes().startswith(opening)

    # These rows have Q = diag(1/2, 8), so w = sqrt(8 - a) e2.
    data = tmp_path / "<b>rows.csv"
    np.savetxt(data, [[1, 0], [-1, 0], [0, 4], [0, -4]], delimiter=",", header="p,q", comments="")
    tab.locator("input[type=file]").set_input_files(data)
    expect(verdict).to_contain_text("w = [0, 2.5]")
    expect(tab.locator(".notes", has_text="<b>rows.csv").first).to_be_visible()

    enter("Columns", "p")
    expect(verdict).to_contain_text("No learned solution")
    enter("Columns", "")
    expect(verdict).to_contain_text("w = [0, 2.5]")

    # A bad rule keeps the last good view, whose sliders still work.
    text.fill("y = w.T @ x\ndw = y * x ^ 2  # <img src=/injected>")
    error = tab.get_by_role("alert").filter(has_text="**")
    expect(error).to_contain_text("dw = y * x ^ 2  # <img src=/injected>")
    slider("a").fill("4")
    expect(verdict).to_contain_text("w = [0, 2]")
    expect(error).to_be_visible()

    tab.get_by_label("Rule", exact=True).select_option("oja")
    expect(text).to_have_value(re.compile("Oja's rule"))
    expect(error).to_have_count(0)
    tab.get_by_role("button", name="Map (DDT)").click()
    expect(verdict).to_contain_text("is stable under the averaged map")
    enter("value of eta", "0.126")  # just past 1 / lambda1
    expect(verdict).to_contain_text("is unstable")

    tab.get_by_label("Across").select_option("eta")
    expect(stability).to_contain_text("The dot: eta = 0.126, lambda1 = 8.")

    tab.set_viewport_size({"width": 390, "height": 844})
    tab.wait_for_function("document.documentElement.scrollWidth <= 390")

    fetched = [url for url in requests if not url.startswith(("data:", "blob:"))]
    assert fetched
    assert [url for url in fetched if not url.startswith(server.address) or "injected" in url] == []
    assert faults == []
