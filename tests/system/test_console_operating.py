"""Operating robots on fake drivers from the console's page, in a real Chromium."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import numpy as np
import pytest
from console_harness import BarePage, address_of, click_at, until, until_headline
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile
from rig_copies import rig_copy
from workcell_harness import SURE_GRASPS, TESTED, Workcell, in_workcell

from rl_core.contracts.data import Chooser
from rl_core.control.workcell import Review
from rl_core.geometry.planar import seen_from
from rl_core.geometry.poses import matrix_from_pose
from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint
from rl_core.storage.messages import read_action, read_transition
from rl_core.storage.messages.drivers import read_planar
from rl_core.storage.rig_files import read_rig
from rl_interfaces.srv import AnswerPrompt
from rl_nodes.messages import topics
from rl_tasks.cloth.primitives import points_of

pytestmark = pytest.mark.realtime

# A reload may take this long where a graph and a browser without a GPU share two busy cores.
PATIENT = {"safety": {"operator_seconds": 30}}


def simulate(start, graph, rig, *words):
    usual = "drivers:=sim", "gui:=true", "episodes:=1", "out:=run", "pictures:=false"
    return start("rl", "launch", graph, f"rig:={rig}", *usual, *words)


def drivers_figures(reports):
    own = (each.status[0] for each in reversed(reports) if "sim_drivers" in each.status[0].name)
    return {each.key: each.value for each in next(own).values}


def place_in_picture(rig, info, point):
    """Project a world point by the rig file and the camera's calibration, without the console."""
    pose = matrix_from_pose(read_rig(rig).cameras["overhead"].world_from_camera)
    x, y, depth = np.reshape(info.k, (3, 3)) @ np.linalg.solve(pose, [*point, 1])[:3]
    return (x / depth + 0.5) / info.width, (y / depth + 0.5) / info.height


@pytest.mark.ci
def test_a_page_enables_replaces_approves_rejects_and_stops(start, probe, open_page, tmp_path):
    settings = {"cloth": {"rounds": 2, "actions": {"blows": 2}}}
    rig = rig_copy(tmp_path, "three_ur5e", TESTED, SURE_GRASPS, PATIENT, settings=settings)
    prompts, steps, infos = (
        probe.collect(in_workcell(topic))
        for topic in (topics.PROMPT, topics.TRANSITIONS, topics.camera_topics("overhead")["info"])
    )
    graph = simulate(start, "cloth_real", rig, "approve:=true", "policy:=random", "speed:=3")
    address = address_of(graph)
    page = open_page(address)
    page.click("#enable")
    until_headline(page, "Approve the policy's lift?")
    first = probe.spin_until(
        lambda: infos and prompts and prompts[-1].kind == "action" and prompts[-1]
    )
    proposed = points_of(read_action(first.action))

    until(page, "#camera.editable canvas[width]")
    click_at(page, "#camera", (0.99, 0.02))
    until_headline(page, "The rig cannot serve these points")
    until(page, "#verdict", "out of reach")
    assert page.is_disabled("#approve")
    page.click("#restore")
    until_headline(page, "Approve the policy's lift?")

    until(page, "#camera.editable")
    wanted = proposed[0] + np.array([-0.02, 0.01, 0])
    click_at(page, "#camera", place_in_picture(rig, infos[-1], wanted))
    until_headline(page, "Approve your lift?")
    with BarePage(address) as other:
        assert "Another page" in other.send("approve", prompt=other.prompt("action")["id"])
    late = AnswerPrompt.Request(id=first.id, verdict="approve")
    assert "no longer open" in probe.call(AnswerPrompt, "/cell/operator/answer", late).error
    reports = probe.collect(topics.DIAGNOSTICS)
    probe.spin_until(lambda: any("sim_drivers" in each.status[0].name for each in reports))
    assert drivers_figures(reports)["trajectories"] == "0"
    page.click("#approve")

    until_headline(page, "Approve the policy's blow?")
    until(page, "#episode", "step 2")
    until(page, "#score td")
    until(page, "#panels", "Blow")
    parts = "#headline", "#detail", "#seat", "#score", "#episode", "#panels"
    before = [page.text_content(part) for part in parts]
    page.reload()
    until_headline(page, "Approve the policy's blow?")
    assert [page.text_content(part) for part in parts] == before
    page.click("#approve")
    probe.spin_until(lambda: len(steps) == 2)
    page.click("#reject")
    until_headline(page, "place")
    page.click("#approve")

    until_headline(page, "Approve the policy's lift?")
    probe.spin_until(lambda: len(steps) == 3 and not drivers_figures(reports)["moving"])
    page.click("#approve")
    probe.spin_until(lambda: drivers_figures(reports)["moving"])
    page.keyboard.press("Escape")
    until_headline(page, "The run has stopped")
    until(page, "#faults", "Stopped through")
    probe.spin_until(lambda: graph.process.poll() is not None)
    until(page, "#stop:disabled")  # only now, since a bridge may outlive the run's leader
    assert graph.wait() == 1 and "Traceback" not in graph.stderr
    probe.spin_until(lambda: not drivers_figures(reports)["moving"])

    lift, blow, place = (read_transition(each, "cloth") for each in steps)  # and no second lift
    executed = points_of(lift.executed)
    assert (points_of(lift.decision.action) == proposed).all()
    assert np.linalg.norm((executed[0] - wanted)[:2]) < 0.01 and (executed[1] == proposed[1]).all()
    assert (place.decision.action.primitive, place.executed.primitive) == ("blow", "place")
    assert [(step.next_truth["review"], step.decision.chooser) for step in (lift, blow, place)] == [
        (Review.REPLACED, Chooser.OPERATOR),
        (Review.APPROVED, Chooser.POLICY),
        (Review.REJECTED, Chooser.OPERATOR),
    ]


def test_old_answers_are_refused_and_a_correction_is_learned(start, tmp_path):
    rig = rig_copy(tmp_path, "three_ur5e", TESTED, SURE_GRASPS, PATIENT)
    graph = simulate(start, "cloth_real", rig, "approve:=true", "learn:=true", "speed:=4")
    second_console = start("rl", "console")
    with BarePage(address_of(graph)) as page, BarePage(address_of(second_console)) as rival:
        enable = page.prompt("enable")["id"]
        assert "Only `enable`" in page.send("approve", prompt=enable)
        assert not page.send("enable", prompt=enable)
        first = page.prompt("action")["id"]
        while rival.state["seat"] != "taken":
            page.read()
            rival.read()
        assert "Another page" in rival.send("approve", prompt=first)
        left, _ = page.until(lambda state: state["action"]["sketch"])["points"]
        moved = {"handle": "left", "at": [left["at"][0] - 0.01, left["at"][1]]}
        assert not page.send("try", prompt=first, **moved)
        assert not page.send("move", prompt=first, **moved)
        page.until(lambda state: state["prompt"] and state["action"]["is_changed"])
        for old in (first, enable, ""):
            for verb in ("enable", "approve", "reject", "restore", "move"):
                assert "no longer open" in page.send(verb, prompt=old, **moved)
        answered = set()
        while page.state["run"]["phase"] != "ended":
            page.read()
            if (prompt := page.state["prompt"]) and prompt["id"] not in answered:
                answered.add(prompt["id"])
                assert not page.send("approve", prompt=prompt["id"])
    graph.succeed()
    assert "interventions 1" in graph.stdout and page.state["learning"]["curves"]
    assert read_checkpoint(find_checkpoint(tmp_path / "run"), "cloth").card["samples"] == 3


@pytest.mark.parametrize("loss", ["closed page", "frozen page", "killed console"])
def test_the_robot_stops_when_its_page_goes_away(loss, start, probe, open_page, tmp_path):
    workcell = Workcell(start, probe, tmp_path, safety={"operator_seconds": 5})
    console = start("rl", "console")
    page = open_page(address_of(console), 500, 400)
    until_headline(page, "Waiting for a graph")
    workcell.launch().prompt("enable")
    page.click("#enable")
    workcell.until(lambda: workcell.figures().get("moving"))
    if loss == "closed page":
        page.close()
    elif loss == "frozen page":
        page.evaluate(
            "setTimeout(() => { const end = Date.now() + 2e4; while (Date.now() < end); })"
        )
    else:
        console.process.kill()
        until_headline(page, "Connection lost")
        assert "cannot stop the robot" in page.inner_text("#detail")
    workcell.assert_stopped("The page that enabled the robot has been gone")
    assert not any(step.last for step in workcell.transitions())


class BlankSite(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_another_sites_page_cannot_connect_even_with_the_token(start, open_page):
    address = urlsplit(address_of(start("rl", "console")))
    opens = """url => new Promise((resolve) => {
        const socket = new WebSocket(url);
        socket.onmessage = () => resolve(true);
        socket.onclose = () => resolve(false);
    })"""
    url = f"ws://{address.netloc}/socket?{address.query}"
    assert open_page(address.geturl()).evaluate(opens, url)
    with HTTPServer(("127.0.0.1", 0), BlankSite) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        assert not open_page(f"http://127.0.0.1:{site.server_port}/").evaluate(opens, url)
        site.shutdown()


def test_a_click_on_the_map_sets_a_bases_goal(start, probe, open_page, tmp_path):
    def heard(name, kind):
        return probe.collect(topics.Topic(f"/cell/sim_drivers/{name}", kind, QoSProfile(depth=100)))

    slow = {"safety": {"stale_seconds": 2, "camera_seconds": 3}, "base": {"max_speed": 0.05}}
    goals = heard("goal_pose", PoseStamped)
    graph = simulate(start, "navigation_real", rig_copy(tmp_path, "mobile_base", PATIENT, slow))
    page = open_page(address_of(graph))
    until_headline(page, "Running: drive")
    until(page, "#map.editable .handle")
    odometry = heard("odom", Odometry)
    click_at(page, "#map", (0.4, 0.4))
    goal = probe.spin_until(
        lambda: odometry and goals and goals[-1].header.frame_id == "odom" and goals[-1]
    )
    ahead, left, _ = seen_from(read_planar(odometry[-1].pose.pose), read_planar(goal.pose))
    assert np.hypot(ahead, left) == pytest.approx(2**0.5, abs=0.3)  # it may have turned since
    until(page, "#map .handle", "goal, 1.")
    page.click("#stop")
    until_headline(page, "The run has stopped")
    assert graph.wait() == 1 and "Stopped through" in graph.stderr
