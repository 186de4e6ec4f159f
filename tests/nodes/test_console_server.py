"""The console's port and its pages, in front of a robot that only notes what it is told."""

import asyncio
import json
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest
from console_harness import BarePage, until, until_headline
from ros_harness import wait_until
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from rl_core.contracts.errors import InputError
from rl_nodes.web.gate import Gate
from rl_nodes.web.pages import Pages
from rl_nodes.web.port import listen
from rl_nodes.web.viser_host import SUBPROTOCOL, ViserHost

PICTURE = "what the camera sees"


class NotingRobot:
    operator_seconds = 30.0
    rival_heard = -float("inf")

    def __init__(self):
        self.told = []
        self.present = []

    async def stop(self):
        self.told.append("stop")

    async def obey(self, command, page):
        self.told.append(command.do)

    def note_presence(self, page):
        self.present.append(page)

    def set_pace(self, on):
        self.told.append("pace")


def listening():
    sockets = psutil.Process().net_connections()
    return {each.laddr for each in sockets if each.status == psutil.CONN_LISTEN}


@pytest.fixture(scope="module")
def host():
    before = listening()
    host = ViserHost()
    assert listening() == before  # viser's own port would serve anybody
    yield host
    host.server.stop()


class Served:
    def __init__(self, host):
        self.robot = NotingRobot()
        self.pages = Pages(self.robot)
        self.pages.board = {"camera": PICTURE}
        self.gate = Gate(listen("127.0.0.1", 0), host)
        self.gate.open(self.pages.serve)
        self.address = self.gate.address
        _, self.netloc, _, self.query, _ = urlsplit(self.address)

    def get(self, path):
        connection = HTTPConnection(self.netloc, timeout=60)
        connection.request("GET", path)
        with connection.getresponse() as response:
            return response.status, response.headers, response.read()


@pytest.fixture
def served(host):
    served = Served(host)
    yield served
    served.gate.close()


@pytest.mark.parametrize(
    ("path", "origin"),
    [
        ("/socket", "http://{netloc}"),
        ("/socket?token=", "http://{netloc}"),
        ("/socket?token=wrong", "http://{netloc}"),
        ("/socket?{query}x", "http://{netloc}"),
        ("/socket?token=%ff%00", "http://{netloc}"),
        ("/socket?{query}", "http://other.example"),
        ("/socket?{query}", "http://127.0.0.1:1"),
        ("/socket?{query}", "http://{netloc}.other.example"),
        ("/socket?{query}", "null"),
        ("/socket?{query}", None),
        ("/?{query}", "http://{netloc}"),
        ("/", "null"),
        ("/scene/", "null"),
        ("/scene/wrong?{query}", "null"),
        ("{scene}", "http://other.example"),
        ("{scene}", None),
    ],
)
def test_no_socket_opens_without_its_secret_or_from_a_foreign_origin(path, origin, served):
    names = {"netloc": served.netloc, "query": served.query, "scene": served.gate.scene_path}
    url = f"ws://{served.netloc}{path.format(**names)}"
    with pytest.raises(InvalidStatus, match="403"):
        connect(url, origin=origin and origin.format(**names), subprotocols=[SUBPROTOCOL])
    assert not served.robot.told and not served.pages.count


def test_only_the_token_gets_the_page_and_no_other_site_may_frame_it(served):
    for path in ("/", "/?token=wrong", "/index.html", "/scene.html", "/scene/", "/../gate.py"):
        status, _, body = served.get(path)
        assert status == 403 and b"lacks the console" in body
    status, headers, body = served.get(f"/?{served.query}")
    assert status == 200 and b'id="stop"' in body
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert served.address.startswith("http://127.0.0.1:") and served.gate.is_private


def test_the_3d_view_is_sent_but_never_heard(served, host):
    url = f"ws://{served.netloc}{served.gate.scene_path}"
    with connect(url, origin="null", subprotocols=[SUBPROTOCOL]) as scene:
        assert scene.recv(60)
        scene.send("viser would close the connection on hearing text")
        host.server.scene.add_frame("/later")
        assert scene.ping().wait(60) and scene.recv(60)


def test_one_page_operates_and_any_may_stop(served):
    with BarePage(served.address) as first, BarePage(served.address) as second:
        assert first.state["camera"] == PICTURE and first.state["seat"] == "free"
        assert not first.send("enable")
        for verb in ("enable", "approve", "reject", "restore", "try", "move", "goal"):
            assert "Another page is operating" in second.send(verb)
        assert not second.send("stop")
        second.until(lambda state: state["seat"] == "taken")
        first.until(lambda _: served.robot.present)
    assert served.robot.told == ["enable", "stop"]
    assert set(served.robot.present) == {first.state["page"]}


def test_a_reloaded_page_keeps_its_seat_and_a_gone_one_loses_it(served):
    with BarePage(served.address) as page:
        page.send("enable")
    with BarePage(served.address, page.state["page"]) as reloaded:
        assert reloaded.state["seat"] == "yours" and reloaded.state["camera"] == PICTURE
    with BarePage(served.address, "guessed") as other:
        assert other.state["seat"] == "taken"
        served.robot.operator_seconds = 0.05
        other.until(lambda state: state["seat"] == "free")


def test_a_command_that_was_held_up_counts_only_if_it_is_a_stop(served):
    with BarePage(served.address) as page:
        for tick in (page.state["tick"] - 31, time.monotonic() + 1e6):
            assert "out of date" in page.send("approve", tick=tick)
        assert not page.send("stop", tick=0.0)
    assert served.robot.told == ["stop"]


def test_a_frozen_page_is_sent_nothing_more_and_holds_up_no_other(served):
    with BarePage(served.address) as frozen, BarePage(served.address) as lively:
        for count in range(4):
            served.pages.board = {"camera": f"{count}" * 2**20}
            lively.until(lambda state, count=count: state["camera"].startswith(str(count)))
        assert not lively.send("stop")
        frozen.socket.recv(60)  # the one state that it has not acknowledged
        with pytest.raises(TimeoutError):
            frozen.socket.recv(0.2)


def test_a_slow_page_still_gets_the_last_state(served, host):
    with BarePage(served.address) as slow:
        slow.socket.recv(60)  # which it never acknowledges
        served.pages.board = {"closing": True}
        asyncio.run_coroutine_threadsafe(served.pages.take_leave(), host.loop).result(60)
        assert json.loads(slow.socket.recv(60))["closing"]


@pytest.mark.process
def test_a_stop_that_is_pressed_without_a_connection_is_sent_once_that_is_back(served, open_page):
    run = {"phase": "running", "namespace": "/", "has_robot": True}
    served.pages.board = {"run": run, "health": []}
    page = open_page(served.address)
    until_headline(page, "Running")
    page.context.set_offline(True)
    until_headline(page, "Connection lost")
    page.keyboard.press("Escape")
    until(page, "#stop", "sent once connected")
    assert not served.robot.told
    page.context.set_offline(False)
    assert wait_until(lambda: served.robot.told) == ["stop"]


@pytest.mark.parametrize(
    "text", ["", "[]", '{"do": "dance"}', '{"do": "move", "at": [2, 0]}', json.dumps("x" * 5000)]
)
def test_what_is_no_command_closes_only_that_page(text, served):
    with BarePage(served.address) as page, BarePage(served.address) as other:
        page.socket.send(text)
        with pytest.raises(ConnectionClosed):
            page.until(lambda _: False)
        assert not other.send("stop")
    assert served.robot.told == ["stop"]


def test_a_port_that_was_named_must_be_free():
    with listen("127.0.0.1", 0) as first, listen("127.0.0.1", 0) as second:
        port = first.getsockname()[1]
        assert second.getsockname()[1] != port
        with pytest.raises(InputError, match=f"port {port} is in use"):
            listen("127.0.0.1", port)
