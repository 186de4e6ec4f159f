"""Watching simulations and replays on the console's page."""

import pytest
from console_harness import BarePage, address_of, until, until_headline
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from rl_nodes.messages import topics

pytestmark = pytest.mark.process

ENDLESS = "gui:=true", "episodes:=99999", "pictures:=false"


@pytest.mark.parametrize("task", ["cloth", "push_grasp", "articulated", "navigation", "pixels"])
def test_every_task_is_shown(task, start, open_page):
    graph = start("rl", "launch", f"{task}_sim", *ENDLESS, "speed:=4")
    page = open_page(address_of(graph))
    page.frame_locator("iframe").locator("canvas").first.wait_for()
    for part in ("#camera canvas[width]", "#panels canvas[width]", "#score td", ".node.ok"):
        until(page, part)
    assert (page.inner_text("#title"), page.inner_text("#kind")) == (task, "simulation")
    until(page, "#faults:empty")
    assert page.is_disabled("#stop")
    graph.press_ctrl_c()
    until_headline(page, "The run has ended")
    assert graph.wait() == 130 and "Traceback" not in graph.stderr


def test_a_replay_is_shown(start, cloth_recording):
    graph = start("rl", "launch", "replay", f"bag:={cloth_recording}", "gui:=true", "rate:=0.01")
    with BarePage(address_of(graph)) as page:
        page.until(lambda state: state["camera"] and state["panels"] and state["action"])
        run = page.state["run"]
        assert (run["kind"], run["task"], run["has_robot"]) == ("replay", "cloth", False)
        page.until(lambda state: not state["faults"])
        assert "No robot is running" in page.send("stop")


def test_a_graph_keeps_to_the_clock_on_request_and_outlives_its_console(start, probe):
    def is_paced():
        return probe.node.count_subscribers(f"/{topics.PACE.name}")

    graph = start("rl", "launch", "toy_sim", "policy:=random", *ENDLESS)
    with BarePage(address_of(graph)) as page:
        probe.spin_until(is_paced)
        page.send("pace", on=False)
        probe.spin_until(lambda: not is_paced())
    graph.node("console").kill()
    probe.spin_until(lambda: "The console has died" in graph.stderr)
    ended = graph.stdout.count("ended")
    probe.spin_until(lambda: graph.stdout.count("ended") > ended + 1)


def test_a_lone_console_joins_each_run_and_shows_words_as_text(start, probe, open_page):
    page = open_page(address_of(start("rl", "console", "--namespace", "bench")))
    until_headline(page, "Waiting for a graph")
    words = "policy:=random", "namespace:=bench", "pictures:=false"
    graph = start("rl", "launch", "toy_sim", *words, "episodes:=99999")
    until_headline(page, "Running")
    assert not probe.node.count_subscribers(f"/bench/{topics.PACE.name}")

    markup = "<img src=x onerror=alert(1)><b>bold"
    warning = KeyValue(key="last_warning", value=markup)
    status = DiagnosticStatus(name="/bench/<i>node", message=markup, values=[warning])
    publisher = probe.publisher(topics.DIAGNOSTICS)

    def is_shown():
        publisher.publish(DiagnosticArray(status=[status]))
        return markup in page.inner_text("#faults")

    probe.spin_until(is_shown)
    until(page, "#health", "<i>node")
    assert not page.locator("#faults img, #faults i, #health img, #health i").count()
    graph.press_ctrl_c()
    graph.wait()
    until_headline(page, "The run has ended")
    start("rl", "launch", "toy_sim", *words, "episodes:=7").succeed()
    until_headline(page, "The run is complete")
    until(page, "#episode", "all 7 played")
