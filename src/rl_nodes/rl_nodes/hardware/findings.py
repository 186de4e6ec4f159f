"""The items of `rl doctor`'s checklist that arms and cameras share."""

from dataclasses import dataclass

from rl_nodes.hardware.wiring import DriverNames

CLOCK_REMEDY = (
    "Synchronise the machines' clocks, as with chrony. Give --use-sim-time if, and only if, the "
    "drivers are a simulator's."
)

_MAX_SKEW = 0.1  # seconds that a stamp may lie ahead


@dataclass(frozen=True)
class Finding:
    """One item of the checklist. It has failed if it has a remedy."""

    subject: str
    seen: str
    remedy: str = ""

    def __str__(self) -> str:
        line = f"{'FAIL' if self.remedy else 'ok':<5}{self.subject}: {self.seen}"
        return f"{line}\n     {self.remedy}" if self.remedy else line


def judged(subject: str, seen: str, passed: object, remedy: str) -> Finding:
    """Return an item that has its remedy only if it has not passed."""
    return Finding(subject, seen, "" if passed else remedy)


def offered(wiring: DriverNames, subject: str, topic: str, kind: type) -> Finding:
    """Check that a topic has a publisher of the right type."""
    offers = wiring.offers(topic)
    if not offers:
        return Finding(
            subject,
            f"nobody publishes {topic}",
            "Start its driver, and compare the name with `ros2 topic list`. Check ROS_DOMAIN_ID "
            "and RMW_IMPLEMENTATION, and set drivers.discovery to subnet if it runs elsewhere.",
        )
    found = offers[0].topic_type.rpartition("/")[2]
    seen = f"{topic} is {found}, {offers[0].qos_profile.reliability.name.lower()}"
    return judged(subject, seen, found == kind.__name__, f"Name a {kind.__name__} topic.")


def on_time(subject: str, age: float, limit: float) -> Finding:
    """Check the least `age`, in seconds, that a topic's stamps had when they arrived."""
    return judged(
        f"{subject} clock",
        f"stamps are {1000 * abs(age):.0f} ms {'old' if age >= 0 else 'ahead'}",
        -_MAX_SKEW <= age <= limit,
        CLOCK_REMEDY,
    )
