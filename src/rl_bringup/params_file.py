"""Reads a ROS parameter file into launch arguments, so that it is checked as they are.

Handed straight to the nodes, it would lose against the arguments' defaults, and a slip in it would
go unnoticed.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from rl_bringup.arguments import user_path
from rl_bringup.graphs import OWN_TO_A_NODE, Arguments, Graph, ReplayGraph, parse_arguments
from rl_core.config.layers import file_layer
from rl_core.contracts.errors import InputError, unknown_choice
from rl_nodes.common.parameters import PARAMETERS

_SECTION = "ros__parameters"
_EXAMPLE = f"Write `/**:` or a node's name, below it `{_SECTION}:`, and below that the values."
_TRUTHS = {"yes": "true", "on": "true", "no": "false", "off": "false"}  # as ROS reads them
_WILDCARDS = {"**": r"(/\w+)*", "*": r"/\w+"}


def _sections(
    values: Mapping[Any, Any], above: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Mapping[Any, Any]]]:
    """Yield the parts of each section's node name, which may be nested, and its parameters."""
    for key, value in values.items():
        if not isinstance(value, Mapping | None) or (key == _SECTION and not above):
            raise InputError(f"{key} is not in the `{_SECTION}` of a node. {_EXAMPLE}")
        if key == _SECTION:
            yield above, value or {}
        else:
            yield from _sections(value or {}, (*above, *filter(None, str(key).split("/"))))


def _refuse_slip(kind: str, name: str, known: Collection[str]) -> None:
    """A file may also serve other programs' nodes, so only a name close to ours is a slip."""
    if name not in known and get_close_matches(name.lower(), known, cutoff=0.85):
        raise unknown_choice(kind, name, known)


def _named_nodes(parts: tuple[str, ...], nodes: list[str], namespace: str) -> list[str]:
    """Match as ROS does, except that a bare name stands for that node in any namespace."""
    _refuse_slip("node", parts[-1], nodes)
    if len(parts) == 1:
        parts = "**", *parts
    pattern = "".join(_WILDCARDS.get(part) or re.escape(f"/{part}") for part in parts)
    return [node for node in nodes if re.fullmatch(pattern, f"{namespace}/{node}")]


def _text(name: str, value: object) -> str:
    default = PARAMETERS[name].default
    if not isinstance(value, str | int | float):
        raise InputError(f"{name} needs one value, such as {default!r}.")
    if isinstance(default, bool) or name == "approve":
        return _TRUTHS.get(str(value).lower(), str(value))
    if isinstance(default, str) and not isinstance(value, str):  # 007 has become 7
        raise InputError(f"{name} is a text. Put it in quotes.")
    return str(value)


def _every_node(graph: Graph) -> list[str]:
    asking: Arguments = {"learn": True, "record": True, "gui": True, "drivers": "sim"}
    return [node.name for node in graph.nodes(parse_arguments({}, graph.arguments) | asking)]


def _read(values: Mapping[str, Any], graph: Graph, outer: str) -> dict[str, dict[str, str]]:
    """Return the texts that a file gives to the graph's arguments, by argument and by node."""
    nodes = _every_node(graph)
    namespace = "".join(f"/{part}" for part in (outer, graph.inner_namespace) if part)
    texts: dict[str, dict[str, str]] = {}
    is_for_others = False
    # The section of one node wins over that of all.
    for parts, section in sorted(_sections(values), key=lambda each: "*" not in each[0][-1]):
        named = _named_nodes(parts, nodes, namespace)
        is_for_others |= bool(section and not named)
        for key, value in section.items() if named else ():
            name = str(key)
            if name in PARAMETERS and name in graph.arguments:
                texts.setdefault(name, {}).update(dict.fromkeys(named, _text(name, value)))
            elif name == "task" and not isinstance(graph, ReplayGraph) and value != graph.task:
                raise InputError(f"its task is {value}. Launch that task's graph.")
            elif name in graph.arguments:
                raise InputError(f"{name} is no node's parameter. Give it as {name}:={value}.")
            elif "*" not in parts[-1] and name not in PARAMETERS:
                raise unknown_choice("parameter", name, PARAMETERS.keys() & graph.arguments)
            else:
                _refuse_slip("parameter", name, PARAMETERS)
    if is_for_others and not texts:
        raise InputError(f"it sets nothing for {', '.join(nodes)} in {namespace or '/'}.")
    return texts


def with_params_file(graph: Graph, given: Mapping[str, str]) -> Arguments:
    """Return every argument's value: the given one, or else `params_file`'s, or the default.

    What the file gives to one node, of `OWN_TO_A_NODE`, has the key `NODE.NAME`.
    """
    texts = {name: text for name, text in given.items() if name != "full_streams"}
    arguments = parse_arguments(texts, graph.arguments)  # `record` may yet come from the file
    own: Arguments = {}
    if file := str(arguments["params_file"]):
        path = user_path(file)
        values = file_layer(path, check_lists=False).values
        try:
            for name, by_node in _read(values, graph, str(arguments["namespace"])).items():
                if name in given:
                    continue
                parsed = {n: graph.arguments[name].parse(name, t) for n, t in by_node.items()}
                differ = len(set(parsed.values())) > 1
                if name in OWN_TO_A_NODE and (differ or len(parsed) < len(_every_node(graph))):
                    own |= {f"{node}.{name}": value for node, value in parsed.items()}
                elif differ:
                    raise InputError(f"its nodes differ in {name}, which they share. Give it once.")
                else:
                    texts[name] = next(iter(by_node.values()))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    return parse_arguments(texts | dict(given), graph.arguments) | own
