"""`rl doctor`'s checks that we and the drivers run the same ROS, on the same middleware."""

import os
from collections.abc import Iterator, Mapping
from typing import Any
from xml.etree import ElementTree

import rclpy
from ament_index_python import get_package_share_path

from rl_nodes.common.middleware import ROS_RANGE
from rl_nodes.hardware.findings import Finding, judged

_JAZZY_RCLPY = "7.1."
# By the vendor's id, with which the GUID of every DDS endpoint begins.
_VENDORS: dict[tuple[int, ...], str] = {
    (0x01, 0x0F): "rmw_fastrtps_cpp",
    (0x01, 0x10): "rmw_cyclonedds_cpp",
    (0x01, 0x01): "rmw_connextdds",
}
_UNKNOWN_NODE = "_NODE_NAME_UNKNOWN_"


def our_ros() -> Finding:
    """Check the ROS that this process has loaded, which need not be the one that is sourced."""
    manifest = ElementTree.parse(get_package_share_path("rclpy") / "package.xml")
    version = manifest.findtext("version", "")
    sourced = os.environ.get("ROS_DISTRO") or "jazzy"
    is_jazzy = version.startswith(_JAZZY_RCLPY)
    seen = [
        f"{'Jazzy' if is_jazzy else 'not Jazzy'} (rclpy {version})",
        *[f"but {sourced} is sourced"] * (sourced != "jazzy"),
        rclpy.get_rmw_implementation_identifier(),
        f"domain {os.environ.get('ROS_DOMAIN_ID') or 0}",
        f"discovery on {os.environ[ROS_RANGE].lower()}",
    ]
    remedy = "Source Jazzy, or use a shell without ROS. Run the drivers on Jazzy too."
    return judged("ROS", ", ".join(seen), is_jazzy and sourced == "jazzy", remedy)


def _is_older(endpoint: Any) -> bool:
    """Up to Humble, a node tells no type's hash, and its name in a form that Jazzy cannot read."""
    return not endpoint.topic_type_hash.version and endpoint.node_name == _UNKNOWN_NODE


def drivers_ros(offers: Mapping[str, list[Any]], *, has_services: bool) -> Iterator[Finding]:
    """Judge the publishers of the drivers' topics. Topics cross middlewares; services do not."""
    endpoints = [(topic, each) for topic, found in offers.items() for each in found]
    ours = rclpy.get_rmw_implementation_identifier().replace("_dynamic", "")
    theirs = {
        _VENDORS.get(tuple(each.endpoint_gid[:2]), "another middleware"): topic
        for topic, each in endpoints
    }
    if theirs and ours in _VENDORS.values():
        yield judged(
            "drivers' middleware",
            ", ".join(f"{topic} comes from {name}" for name, topic in theirs.items()),
            theirs.keys() == {ours} or not has_services,
            f"Their actions would not answer. Start them with RMW_IMPLEMENTATION={ours}.",
        )
    if endpoints:
        older = [topic for topic, each in endpoints if _is_older(each)]
        yield judged(
            "drivers' distribution",
            f"{older[0]} comes from Humble or older" if older else "none is Humble or older",
            not older,
            "Run them on Jazzy. Merely discovering a Jazzy node can crash an older one.",
        )
