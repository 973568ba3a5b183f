import asyncio
import re
import signal
import socket
import sys
import urllib.request

import pytest
from bokeh.util.token import generate_jwt_token
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect


def test_a_server_keeps_to_itself(start_server):
    browser = f'{sys.executable} -c "import sys; print(sys.argv[1], flush=True)" %s'
    # Bokeh's own settings would open the page to other sites, and fetch its scripts from the network.
    server = start_server(BROWSER=browser, BOKEH_ALLOW_WS_ORIGIN="*", BOKEH_RESOURCES="cdn")
    assert server.process.stdout.readline().strip() == server.address

    # Were it listening on every address, its port would be taken on the rest of loopback too.
    if sys.platform == "linux":
        socket.create_server(("127.0.0.2", server.port)).close()

    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    page = fetch(server.address).read().decode()
    assert "<title>hebbflow explorer</title>" in page
    assert re.findall(r'(?:src|href)="(?:https?:)?//[^"]*', page) == []
    with pytest.raises(urllib.error.HTTPError, match="404"):
        fetch(f"{server.address}components/this/module/_esm/file")

    async def connect(origin):
        request = HTTPRequest(f"ws://127.0.0.1:{server.port}/ws", headers={"Origin": origin})
        (await websocket_connect(request, subprotocols=["bokeh", generate_jwt_token("session")])).close()

    asyncio.run(connect(f"http://127.0.0.1:{server.port}"))
    for origin in "http://elsewhere.invalid", "http://127.0.0.1:1", "null":
        with pytest.raises(HTTPClientError, match="403"):
            asyncio.run(connect(origin))

    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(120) == 0


def test_a_port_in_use(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = cli("explore", "--port", port, "--no-browser")
    assert (done.code, done.out) == (2, "")
    assert done.err.startswith(f"Error: cannot listen on port {port} (address already in use)")
    assert done.err.count("\n") == 1


def test_without_the_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "panel", None)
    done = cli("explore")
    assert done.code == 2
    assert 'pip install ".[explore]"' in done.err


@pytest.mark.parametrize(("rule", "cause"), [("ojaa", "Did you mean oja"), ("dw = x ^ 2", "**")])
def test_a_bad_rule_is_refused_before_serving(cli, rule, cause):
    done = cli("explore", rule, "--no-browser")
    assert (done.code, done.out) == (2, "")
    assert cause in done.err
