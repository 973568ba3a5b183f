"""The server: on loopback only, with a session for each tab."""

from __future__ import annotations

import asyncio
import os
import signal
import socket
from collections.abc import Callable

import panel as pn
from bokeh.settings import settings
from panel.io.server import get_server
from tornado.web import ErrorHandler

from hebbflow.errors import HebbflowError
from hebbflow.explorer.components import on_loop
from hebbflow.explorer.outline import opening
from hebbflow.explorer.page import Page
from hebbflow.explorer.session import UPLOAD_LIMIT, Session
from hebbflow.explorer.workers import prepare

LOOPBACK = "127.0.0.1"


def serve(rule: str | None, port: int, ready: Callable[[str], None]) -> None:
    """Serve until interrupted. Port 0 is any free one, and `ready` is told the address."""
    outline = opening(rule)
    sessions: set[Session] = set()

    def close(session: Session) -> None:
        sessions.discard(session)
        loop.call_soon_threadsafe(session.close)

    def page() -> pn.Template:
        shown = Page(outline)
        sessions.add(shown.session)
        # No work starts until a websocket is open, which another site's request for the page cannot do.
        pn.state.onload(on_loop(shown.session.refresh))
        pn.state.on_session_destroyed(lambda _: close(shown.session))
        return shown.template()

    try:
        with socket.create_server((LOOPBACK, port)) as trial:
            port = trial.getsockname()[1]
        # Set here, these take precedence over the BOKEH_ variables of the environment.
        settings.allowed_ws_origin.set_value([f"{LOOPBACK}:{port}", f"localhost:{port}"])
        settings.resources.set_value("server")
        server = get_server(
            page,
            port=port,
            address=LOOPBACK,
            title="hebbflow explorer",
            location=False,
            websocket_max_message_size=2 * UPLOAD_LIMIT,
            # This route of Panel's imports the module that an address names. The page has no use for it.
            extra_patterns=[(r"/components/.*", ErrorHandler, {"status_code": 404})],
        )
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise HebbflowError(
            f"cannot listen on port {port} ({cause}): give another, or leave out --port"
        ) from None
    prepare()
    loop = asyncio.get_event_loop()
    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, lambda *_: loop.call_soon_threadsafe(loop.stop))
    server.start()
    ready(f"http://{LOOPBACK}:{port}/")
    loop.run_forever()
    for session in list(sessions):
        session.close()
