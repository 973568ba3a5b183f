"""`hebbflow explore`."""

from __future__ import annotations

from typing import Annotated

from typer import Argument, Option

from hebbflow.results import optional


def command(
    rule: Annotated[
        str | None,
        Argument(
            metavar="[RULE]", help="A catalogue name, a file, or the rule's text. [default: nonlinear-pca]"
        ),
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="The port on this machine; 0 is any free one.")] = 0,
    browser: Annotated[bool, Option("--browser/--no-browser", help="Whether to open the page.")] = True,
) -> None:
    """Explore a rule in the browser, with sliders and linked views."""
    import threading
    import webbrowser

    optional("panel", "explore")
    from hebbflow.explorer.server import serve

    def ready(address: str) -> None:
        print(f"The explorer is at {address} (Ctrl-C stops it)", flush=True)
        if browser:  # some browsers return only once they are closed
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    serve(rule, port, ready)
