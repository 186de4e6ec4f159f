"""Reads a robot's description as its maker publishes it: a URDF, or a xacro file with arguments."""

import io
import re
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement
from xml.parsers.expat import ExpatError

import airo_models
import pybullet_data
from transforms3d.euler import mat2euler

from rl_core.config.rig import ArmModel, is_file_name
from rl_core.contracts.errors import InputError, unknown_choice
from rl_core.geometry.packages import find_package, package_remedy
from rl_core.geometry.poses import matrix_from_pose
from rl_core.geometry.urdf import parse_robot, read_text

UR_MODELS = ("ur3e", "ur5e")
SHIPPED_FLANGES = {"ur3e": "wrist_3_link", "ur5e": "wrist_3_link", "panda": "panda_hand"}
SHIPPED_HANDS = ("robotiq_2f_85",)
HAND_PREFIX = "hand/"  # before the names of a gripper that has a description of its own

_IS_XACRO = re.compile(rb"<xacro:|\$\{|\$\(arg ")
_LATE_DEFAULT = re.compile(
    rb'(?s)<robot\s[^>]*\$\(arg (\w+)\).*?<xacro:arg\s+name="\1"\s+default="([^"$]*)"'
)
_DECLARED = re.compile(rb"<xacro:arg\s[^>]*?name\s*=\s*[\"'](\w+)")
_READ = re.compile(rb"(?:\$\(arg +|\barg\([\"'])(\w+)")


@dataclass(frozen=True, eq=False)
class Description:
    """A robot's links and joints. Each link's attribute `file` says where it was described."""

    path: Path
    robot: Element
    packages: tuple[str, ...]

    @cached_property
    def links(self) -> dict[str, Element]:
        """The links, by name."""
        return {link.attrib["name"]: link for link in self.robot.findall("link")}

    @cached_property
    def joints(self) -> dict[str, Element]:
        """The joints, by the name of the link that each one carries."""
        return {link_of(joint, "child"): joint for joint in self.robot.findall("joint")}

    def line_to(self, link: str) -> list[Element]:
        """Return the joints from the root to a link."""
        line: list[Element] = []
        while link in self.joints:
            if self.joints[link] in line:
                raise InputError(f"{self.path}: the link {link} is its own ancestor.")
            line.insert(0, self.joints[link])
            link = link_of(line[0], "parent")
        return line

    def below(self, link: str) -> list[str]:
        """Return a link and all that it carries, parents first."""
        links = [link]
        for parent in links:  # breadth first: the list grows meanwhile
            links += [k for k, joint in self.joints.items() if link_of(joint, "parent") == parent]
        return links

    def root_of(self, link: str) -> str:
        """Return the topmost link above one."""
        line = self.line_to(link)
        return link_of(line[0], "parent") if line else link


def link_of(joint: Element, end: str) -> str:
    """Return the name of a joint's `parent` or `child`."""
    return {child.tag: child for child in joint}[end].attrib["link"]


def moves(joint: Element) -> bool:
    """Return whether a joint is not fixed."""
    return joint.get("type") != "fixed"


def flange_of(arm: ArmModel) -> str:
    """Return the name of the link that carries an arm's tool."""
    return arm.flange or SHIPPED_FLANGES.get(arm.model, "tool0")


def describe(arm: ArmModel) -> Description:
    """Return an arm's description, with its gripper's own mounted on the flange."""
    own = read_description(arm.model, arm.arguments, arm.packages)
    if not (arm.hand and arm.hand.model):
        return own
    hand = read_description(arm.hand.model, arm.arguments, arm.packages, kind="gripper")
    robot = Element("robot")
    robot.extend(own.robot)
    for element in (*hand.links.values(), *hand.joints.values()):
        robot.append(_renamed(element))
    mount = SubElement(robot, "joint", name=f"{HAND_PREFIX}mount", type="fixed")
    SubElement(mount, "parent", link=flange_of(arm))
    SubElement(mount, "child", link=HAND_PREFIX + hand.root_of(next(iter(hand.links))))
    if arm.hand.pose:
        pose = matrix_from_pose(arm.hand.pose)
        xyz, rpy = (" ".join(map(str, each)) for each in (pose[:3, 3], mat2euler(pose)))
        SubElement(mount, "origin", xyz=xyz, rpy=rpy)
    return Description(own.path, robot, own.packages)


def _renamed(element: Element) -> Element:
    """Return a copy whose links and joints cannot clash with the arm's."""
    names = {k: HAND_PREFIX + v for k, v in element.items() if k in ("name", "link", "joint")}
    copy = Element(element.tag, element.attrib | names)
    copy.extend(map(_renamed, element))
    return copy


@cache
def read_description(
    model: str, arguments: tuple[str, ...] = (), packages: tuple[str, ...] = (), kind: str = "arm"
) -> Description:
    """Read a file, or the shipped model of an `arm` or a `gripper`."""
    shipped = SHIPPED_FLANGES if kind == "arm" else SHIPPED_HANDS
    if is_file_name(model):
        path = Path(model)
    elif model not in shipped:
        raise unknown_choice(f"{kind} model", model, [*shipped, "FILE.urdf", "FILE.xacro"])
    elif model == "panda":
        path = Path(pybullet_data.getDataPath(), "franka_panda", "panda.urdf")
    else:
        path = Path(airo_models.get_urdf_path(model))
    description = Description(path, expand(path, arguments, packages), packages)
    try:
        named = {link_of(joint, "parent") for joint in description.joints.values()}
        undeclared = (named | description.joints.keys()) - description.links.keys()
    except KeyError as error:
        raise InputError(
            f"{path} is not a whole URDF: {error} is missing. Every link needs a name, and every "
            "joint a parent and a child."
        ) from error
    if not description.links:
        raise InputError(
            f"{path} describes no robot. If it only defines macros, give the file that calls "
            f"them. Beside it are: {_beside(path, '.xacro', '.urdf')}."
        )
    if undeclared:
        raise unknown_choice(f"link in a joint of {path}:", min(undeclared), description.links)
    for link in description.links.values():
        link.set("file", str(path))
    return description


def expand(path: Path, arguments: Sequence[str] = (), packages: tuple[str, ...] = ()) -> Element:
    """Return the root of a URDF, or of what a xacro file gives with NAME:=VALUE `arguments`."""
    text = read_text(path)
    if not _IS_XACRO.search(re.sub(rb"(?s)<!--.*?-->", b"", text)):
        return parse_robot(text, path)
    # Most runs read no xacro, and need not wait for these.
    from unittest.mock import patch

    import xacro
    from xacro import substitution_args

    absent = []

    def find(name: str) -> str:
        if (found := find_package(name, path, packages)) is None:
            absent.append(name)
            raise LookupError(name)
        return str(found)

    # The root may read an argument, such as a UR's `name`, before its default has been declared.
    given = {name.decode(): value.decode() for name, value in _LATE_DEFAULT.findall(text)}
    given |= dict(each.split(":=", 1) for each in arguments)
    # xacro asks only ROS's own index, and has no option for other folders.
    with (
        patch.object(substitution_args, "_eval_find", find),
        patch.dict(substitution_args._eval_dict, find=find),
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
    ):
        try:
            document = xacro.process_file(str(path), mappings=given)
        except Exception as error:  # its expressions are Python, and may raise anything
            file = Path((xacro.filestack or [path])[-1] or path)
            where = path if file == path else f"{path}, in {file}"
            if absent:
                raise InputError(f"{where}: {package_remedy(absent[0], path, packages)}") from error
            raise InputError(f"{where} is not valid xacro: {_explain(error, text)}") from error
    return parse_robot(document.toxml().encode(), path)


def declared_arguments(
    path: Path, arguments: Sequence[str], packages: tuple[str, ...] = ()
) -> set[str]:
    """Return the names of the arguments in a description and in the files that it includes."""
    import xacro

    xacro.all_includes.clear()
    expand(path, arguments, packages)
    files = map(Path, (path, *xacro.all_includes))
    text = b"".join(read_text(file) for file in files if file.suffix not in (".yaml", ".yml"))
    return {name.decode() for name in (*_DECLARED.findall(text), *_READ.findall(text))}


def _explain(error: BaseException, text: bytes) -> str:
    cause = " ".join(str(error).split())[:400].rstrip(".")
    if isinstance(getattr(error, "exc", None) or error, ExpatError):  # xacro may have wrapped it
        return f"{cause}. Correct the XML there, or in a tag before it."
    hints = []
    if missing := re.search(r"No such file or directory: '([^']+)'", str(error)):
        file = Path(missing[1])
        cause = f"it needs {file}, which is not there"
        folder = next(each for each in file.parents if each.is_dir())
        hints.append(f"{folder} holds: {_beside(folder / 'any')}.")
    if names := b", ".join(_DECLARED.findall(text)).decode():
        hints.append(f"Give its arguments as NAME:=VALUE. It has: {names}.")
    return " ".join([f"{cause}.", *hints])


def _beside(path: Path, *suffixes: str) -> str:
    names = sorted(each.name for each in path.parent.iterdir() if each != path)
    return ", ".join([name for name in names if name.endswith(suffixes or "")][:30]) or "nothing"
