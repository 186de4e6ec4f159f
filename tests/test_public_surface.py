"""What a release offers, against public_surface.txt and docs/api.md.

A line of the snapshot never goes or changes once it is released. To add lines, run this file.
"""

import argparse
import enum
import inspect
import re
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

import gymnasium
import pytest

from rl_bringup.cli import build_parser
from rl_bringup.commands.launch import find_graph
from rl_core import api
from rl_core.config.base_rig import BaseRig
from rl_core.config.layers import flatten
from rl_core.config.rig_file import RigFile
from rl_core.contracts.registry import find_task
from rl_core.storage.bags.cameras import TopicMapping
from rl_nodes.common.parameters import PARAMETERS
from rl_nodes.messages import topics
from rl_tasks.arms.env import ArmEnv

REPOSITORY = Path(__file__).resolve().parents[1]  # tests/support is not on a script's path
SNAPSHOT = Path(__file__).with_name("public_surface.txt")
DOCS = REPOSITORY / "docs"


def commands(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for below in action.choices.values():
                yield f"command {below.prog}"
                yield from commands(below)
        else:
            flags = set(action.option_strings) - {"-h", "--help"}
            yield from (f"flag {parser.prog} {flag}" for flag in flags)


def graphs():
    for file in (REPOSITORY / "launch").glob("*.launch.py"):
        graph = find_graph(file.name)
        yield f"graph {graph.name}"
        yield from (f"argument {graph.name} {name}" for name in graph.arguments)
    yield from (f"parameter {name}" for name in PARAMETERS)


def interfaces():
    named = [*vars(topics).values(), *topics.MAPS.values(), *topics.camera_topics("NAME").values()]
    for each in named:
        if isinstance(each, topics.Topic):
            yield f"topic {each.message_type.__name__} {each.name}"
    services = "ANSWER ENABLE STOP RESET EXECUTE_PRIMITIVE SELECT_ACTION SAVE_LEARNER SAVE_RECORDER"
    yield from (f"service {getattr(topics, name)}" for name in services.split())
    for file in (REPOSITORY / "src" / "rl_interfaces").glob("*/*"):
        yield f"interface {file.stem}"
        lines = [line.partition("#")[0].split() for line in file.read_text("utf-8").splitlines()]
        for place, words in enumerate(filter(None, lines)):
            yield f"field {file.stem} {place:02} {' '.join(words)}"


def registered():
    for kind in ("tasks", "policies", "networks", "grippers"):
        for entry in entry_points(group=f"ros2_robot_learning.{kind}"):
            if entry.value.startswith(("rl_core", "rl_tasks")):
                yield f"registered {kind} {entry.name}"
            if entry.value.startswith("rl_tasks") and kind == "tasks":
                defaults = find_task(entry.name).config_type().model_dump()
                yield from (f"setting {entry.name} {key}" for key in flatten(defaults))


def keys_of(schema, definitions, path):
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for name, below in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from keys_of(below, definitions, f"{path}.{name}")
    for below in schema.get("anyOf", ()):
        yield from keys_of(below, definitions, path)
    if isinstance(below := schema.get("additionalProperties"), dict):
        yield from keys_of(below, definitions, f"{path}.NAME")


def file_keys():
    for name, model in {"rig": RigFile, "base_rig": BaseRig, "mapping": TopicMapping}.items():
        schema = model.model_json_schema()
        yield from (f"key {key}" for key in keys_of(schema, schema["$defs"], name))


def environments():
    import_module("rl_tasks")
    for name, spec in gymnasium.registry.items():
        if str(spec.entry_point).startswith("rl_tasks"):
            yield f"gymnasium rl_tasks:{name}"
    for method in ("__init__", "policy_action", "to_action", "from_action"):
        yield from parameters(f"ArmEnv.{method}", getattr(ArmEnv, method))
    for module in ("rl_tasks.navigation.navigation_env", "rl_tasks.pixels.reach_env"):
        import_module(module)
        for name, spec in gymnasium.registry.items():
            if str(spec.entry_point).startswith(module):
                yield f"gymnasium {module}:{name}"


def parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        where = "keyword" if each.kind is each.KEYWORD_ONLY else place
        yield f"signature {name} {where} {each.name}{'' if each.default is each.empty else '='}"


def python_names():
    for method in ("predict", "act"):
        yield from parameters(f"Predictor.{method}", getattr(api.Predictor, method))
    for name in api.__all__:
        yield f"python {name}"
        thing = getattr(api, name)
        called = inspect.isfunction(thing) or thing is api.RobotFilter
        if called or hasattr(thing, "__dataclass_fields__"):
            yield from parameters(name, thing)
        if isinstance(thing, enum.EnumMeta):
            yield from (f"member {name} {each.name} {each.value}" for each in thing)
        if inspect.isclass(thing) and getattr(thing, "_is_protocol", False):
            for method, function in inspect.getmembers(thing, inspect.isfunction):
                if not method.startswith("_"):
                    yield from parameters(f"{name}.{method}", function)


def formats():
    package = REPOSITORY / "src" / "rl_core" / "rl_core"
    for file in package.rglob("*.py"):
        if "\nFORMAT = " in file.read_text("utf-8"):
            module = import_module(".".join(file.relative_to(package.parent).with_suffix("").parts))
            yield f"format {module.FORMAT}"


def surface():
    kinds = (
        commands(build_parser()),
        graphs(),
        interfaces(),
        registered(),
        file_keys(),
        environments(),
        python_names(),
        formats(),
    )
    return {line for lines in kinds for line in lines}


@pytest.fixture(scope="module")
def offered():
    return surface()


def test_nothing_has_gone(offered):
    assert not set(SNAPSHOT.read_text("utf-8").splitlines()) - offered


def test_nothing_is_public_by_accident(offered):
    assert not offered - set(SNAPSHOT.read_text("utf-8").splitlines())


def test_the_page_names_it(offered):
    words = set(re.findall(r"[\w/-]+", (DOCS / "api.md").read_text("utf-8")))
    listed = (
        "command",
        "flag",
        "graph",
        "argument",
        "topic",
        "service",
        "interface",
        "python",
        "format",
    )
    assert not {line.split()[-1] for line in offered if line.startswith(listed)} - words


if __name__ == "__main__":
    kept = SNAPSHOT.read_text("utf-8").splitlines()
    SNAPSHOT.write_text("\n".join(sorted({*kept, *surface()})) + "\n", "utf-8")
