"""Pages of the console: in a real Chromium, and as a bare client of its socket."""

import json
import re
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from rl_bringup.benchmarks._browser import DRAW_SELDOM, chromium, find_chromium

PATIENCE = 300  # seconds; only a hang takes this long


@pytest.fixture
def open_page():
    """Opens an address in a small window. No page may raise, or ask anything of another host."""
    if not find_chromium():
        pytest.skip("The console's page is tested in Chromium, which is not on the PATH.")
    complaints = []
    with chromium() as browser:

        def open_page(address, width=900, height=640):
            host = urlsplit(address).netloc

            def note(request):
                if urlsplit(request.url).netloc not in (host, ""):
                    complaints.append(request.url)

            page = browser.new_page(viewport={"width": width, "height": height})
            page.set_default_timeout(1000 * PATIENCE)
            page.add_init_script(DRAW_SELDOM)
            page.on("pageerror", complaints.append)
            page.on("request", note)
            page.goto(address)
            return page

        yield open_page
    assert not complaints


def address_of(started):
    started.wait_for_output("Console: ")
    return re.search(r"Console: (\S+)", started.stdout)[1]


def until(page, selector, text=None):
    """The parts of a page come from different nodes, so each is waited for."""
    page.locator(selector, has_text=text).first.wait_for(state="attached")


def until_headline(page, text):
    until(page, "#headline", text)


def click_at(page, picture, place):
    """Click at shares of a picture's width and height."""
    box = page.locator(picture).bounding_box()
    page.mouse.click(box["x"] + place[0] * box["width"], box["y"] + place[1] * box["height"])


class BarePage:
    """Speaks as a page does, but acknowledges a state only while a test reads."""

    def __init__(self, address, name=""):
        parts = urlsplit(address)
        url = f"ws://{parts.netloc}/socket?{parts.query}&page={name}"
        self.socket = connect(url, origin=f"http://{parts.netloc}", max_size=None)
        self.state = {}
        self._replies = {}
        self._count = 0
        self.until(lambda state: state)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def read(self):
        message = json.loads(self.socket.recv(PATIENCE))
        if "reply" in message:
            self._replies[message["reply"]] = message["error"]
        else:
            self.state |= message
            with suppress(ConnectionClosed):  # after a console's last state
                self.socket.send(json.dumps({"do": "seen", "tick": message["tick"]}))

    def until(self, condition):
        while not (value := condition(self.state)):
            self.read()
        return value

    def prompt(self, kind):
        return self.until(lambda now: (now["prompt"] or {}).get("kind") == kind and now["prompt"])

    def send(self, do, **fields):
        """Return the refusal, which is empty if there is none."""
        self._count += 1
        self.socket.send(
            json.dumps({"do": do, "id": self._count, "tick": self.state["tick"]} | fields)
        )
        self.until(lambda _: self._count in self._replies)
        return self._replies[self._count]
