"""Fills the templates of a bring-up. What they give needs only ROS and the makers' packages."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from rl_bringup.vendor_drivers.devices import Device, UrArm

LAUNCH_FILE = "drivers.launch.xml"

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=select_autoescape(("xml", "xacro")),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def bringup_files(devices: list[Device], discovery: str) -> dict[str, str]:
    """Return the text of each file, by its name."""
    launch = _TEMPLATES.get_template(LAUNCH_FILE).render(devices=devices, discovery=discovery)
    files = {LAUNCH_FILE: launch}
    for arm in devices:
        if isinstance(arm, UrArm):
            for ending in (".urdf.xacro", "_controllers.yaml"):
                files[arm.name + ending] = _TEMPLATES.get_template(f"ur{ending}").render(arm=arm)
    return files
