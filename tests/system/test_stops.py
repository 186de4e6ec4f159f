"""However a run ends, the drivers of the base, the arms and the blower are told to stop."""

import pytest

from rl_bringup.benchmarks.stops import EVENTS, ROBOTS, trial

pytestmark = pytest.mark.realtime

PATIENT = {"stale_seconds": 3, "camera_seconds": 6}
# The exit status, and what the terminal and the run's summary say.
ENDINGS = {
    "stop": (1, "Stopped through `stop`", "Stopped through `stop`"),
    "ctrl_c": (130, "Interrupted", "Stopped by a signal"),
    "bridge_killed": (1, "_bridge has ended, so the drivers", "_bridge was killed by signal 9"),
    "bridge_suspended": (1, "_bridge is suspended, so the drivers", "watchdog"),
    "watchdog_killed": (1, "The watchdog has ended", "The watchdog has ended"),
}


@pytest.mark.parametrize(
    "event", [pytest.param(e, marks=pytest.mark.ci) if e == "bridge_killed" else e for e in EVENTS]
)
@pytest.mark.parametrize(("robot", "parts"), [("base", {"base"}), ("workcell", {"arms", "blower"})])
def test_the_drivers_are_told_and_the_cause_is_named(robot, parts, event, domain):
    ended = trial(ROBOTS[robot], event, PATIENT)
    status, said, cause = ENDINGS[event]
    assert ended.delays.keys() == parts
    assert (ended.status, said in ended.output) == (status, True), ended.output
    assert "Traceback" not in ended.output and cause in ended.cause
