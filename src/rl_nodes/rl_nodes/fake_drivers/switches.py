"""Fake drivers of blowers and suction valves."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from std_srvs.srv import SetBool
from ur_msgs.srv import SetIO

from rl_nodes.common.node import Node
from rl_nodes.hardware.wiring import Wiring


def serve_switches(node: Node, wiring: Wiring, switch: Callable[[str, bool], bool]) -> None:
    """Offer every switch's service. Tools may share a SetIO service, on different pins."""

    def on_request(arms: Mapping[int | None, str], request: Any, response: Any) -> Any:
        if isinstance(request, SetBool.Request):
            arm = arms.get(None)
            on = request.data
        else:
            digital = request.fun == SetIO.Request.FUN_SET_DIGITAL_OUT
            arm = arms.get(request.pin) if digital else None
            on = request.state > 0.5
        if arm:
            switch(arm, on)
        response.success = arm is not None
        return response

    services: dict[str, dict[int | None, str]] = {}
    for arm, driver in wiring.rig.drivers.arms.items():
        if driver.switch:
            services.setdefault(driver.switch.service, {})[driver.switch.pin] = arm
    for name, arms in services.items():
        kind = SetBool if None in arms else SetIO
        node.ros.create_service(kind, wiring.name(name), partial(on_request, arms))
