"""Reads settings from YAML files and KEY=VALUE arguments into validated models."""

import io
import re
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import ScalarNode

from rl_core.config.pasted_text import refuse_leftovers
from rl_core.contracts.errors import InputError

MAX_CONFIG_BYTES = 256 * 1024
MAX_SETTINGS = 100_000  # YAML aliases let a small file stand for far more than this
DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")

Model = TypeVar("Model", bound=BaseModel)
KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Layer:
    """Nested settings, and where they came from."""

    source: str
    values: Mapping[str, Any]
    stored: bool = False  # a run wrote it, so its named maps list every entry


def _unspaced_runs(nodes: Sequence[Any]) -> list[str]:
    """Return the items between brackets, joining those that only a comma parts."""
    runs: list[str] = []
    end = None
    for node in nodes:
        text = node.value if isinstance(node, ScalarNode) and not node.style else ""
        if node.start_mark.index - 1 == end:
            runs[-1] += f",{text}"
        else:
            runs.append(text)
        end = node.end_mark.index
    return runs


def safe_yaml(source: str, *, check_lists: bool = True) -> YAML:
    """Return a reader of YAML 1.2 that refuses decimal commas, which would part a number in two.

    `[1,5, 2]` has one. `[1,5]` and `[1,0,5, 0,1,5]` are lists as people type them.
    """

    def check(parent: Any, nodes: Sequence[Any]) -> None:
        runs = _unspaced_runs(nodes) if parent.flow_style else []
        if len(runs) > 1 and (found := next(filter(DECIMAL_COMMA.fullmatch, runs), None)):
            raise InputError(
                f"{source}, line {parent.start_mark.line + 1}: {found[:40]} looks like a decimal "
                f"comma. Put a space after every comma, or write {found[:40].replace(',', '.')}."
            )

    class Constructor(SafeConstructor):
        def construct_sequence(self, node: Any, deep: bool = False) -> Any:
            if check_lists:
                check(node, node.value)
            return super().construct_sequence(node, deep)

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            check(node, [part for pair in node.value for part in pair if part.value != ""])
            return super().construct_mapping(node, deep)

    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = Constructor
    return yaml


def _parse_yaml(text: bytes | str, source: str, *, check_lists: bool = True) -> Any:
    # YAML 1.2: 1e-3 is a number, 010 is ten, and a repeated key is an error.
    try:
        value = safe_yaml(source, check_lists=check_lists).load(text)
    except MarkedYAMLError as error:
        refuse_leftovers(text, source)
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{source}{line} is not valid YAML: {str(error.problem)[:200]}. "
            "Write each key once, as `key: value`, and indent with spaces, not tabs."
        ) from error
    except (YAMLError, ValueError, TypeError, KeyError, RecursionError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{source} is not valid YAML: {cause}. Give UTF-8 YAML text.") from error
    pending = [value]
    for _ in range(MAX_SETTINGS):
        if not pending:
            return value
        item = pending.pop()
        if isinstance(item, dict | list):
            pending.extend(item.values() if isinstance(item, dict) else item)
    raise InputError(f"{source} holds more than {MAX_SETTINGS:,} values. Check its aliases.")


def file_layer(path: Path, *, check_lists: bool = True) -> Layer:
    """Read a YAML file of settings. `check_lists` looks for decimal commas in its lists."""
    try:
        with path.open("rb") as file:
            text = file.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give a YAML file.") from error
    if len(text) > MAX_CONFIG_BYTES:
        raise InputError(f"{path} is over {MAX_CONFIG_BYTES // 1024} KiB. Give a YAML config.")
    return text_layer(text, str(path), check_lists=check_lists)


def text_layer(text: bytes | str, source: str, *, check_lists: bool = True) -> Layer:
    """Read the YAML text of settings."""
    values = _parse_yaml(text, source, check_lists=check_lists)
    if not isinstance(values, dict | None):
        refuse_leftovers(text, source)
        raise InputError(f"{source} holds no settings. Write `key: value`, with a space after `:`.")
    return Layer(source, values or {})


def override_layer(override: str) -> Layer:
    """Read `section.key=value`, whose value is YAML."""
    key, _, text = override.partition("=")
    names = [name.strip() for name in key.split(".")]
    if not text.strip() or not all(names):
        raise InputError(f"The setting {override!r} is not KEY=VALUE, such as train.steps=1000.")
    source = f"The setting {override!r}"
    value = _parse_yaml(text, source)
    for name in reversed(names):
        value = {name: value}
    return Layer(source, value)


def _dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


def default_settings(model: type[BaseModel]) -> dict[str, Any]:
    """Return a config's defaults, as nested JSON values."""
    return model.model_validate({}).model_dump(mode="json")


def as_it_was(model: type[BaseModel], layer: Layer) -> Layer:
    """Return a run's stored config under today's keys, with `former_defaults` for newer ones."""

    def completed(values: Any, path: KeyPath) -> Any:
        if not isinstance(values, Mapping):
            return values
        values = _migrated(model, path, values)
        former = getattr(_type_at(model, path), "former_defaults", {})
        return {**former, **{key: completed(value, (*path, key)) for key, value in values.items()}}

    return replace(layer, values=completed(layer.values, ()))


def _at(values: Mapping[Any, Any], path: KeyPath) -> Mapping[Any, Any]:
    return _at(values.get(path[0]) or {}, path[1:]) if path else values


def _type_at(model: type[BaseModel], path: KeyPath) -> Any:
    kind: Any = model
    for key in path:
        if get_origin(kind) in (dict, Mapping):
            kind = get_args(kind)[1]
        else:
            field = getattr(kind, "model_fields", {}).get(key)
            kind = field.annotation if field else None
        if type(None) in get_args(kind):  # an optional section
            kind = get_args(kind)[0]
    return kind


def _migrated(model: type[BaseModel], path: KeyPath, values: Mapping[str, Any]) -> Any:
    """Return a section's settings under today's keys, if the section has renamed any."""
    return getattr(_type_at(model, path), "migrated", dict)(values)


def _is_named_map(model: type[BaseModel], path: KeyPath) -> bool:
    """Return whether users choose the keys under `path`, as they do a rig's cameras."""
    return get_origin(_type_at(model, path)) in (dict, Mapping)


def _merge(model: type[BaseModel], base: Any, value: Any, layer: Layer, path: KeyPath) -> Any:
    source = layer.source
    if isinstance(base, Mapping) and isinstance(value, Mapping):
        value = _migrated(model, path, value)
        changed = {k: _merge(model, base.get(k), value[k], layer, (*path, k)) for k in value}
        if not _is_named_map(model, path):
            return {**base, **changed}
        entries = changed if layer.stored else {**base, **changed}
        removed = [name for name in value if value[name] is None]
        # Removing a default entry twice is harmless; any other absent name is a slip.
        known = {**_at(default_settings(model), path), **base} if removed else {}
        if absent := [name for name in removed if name not in known]:
            raise InputError(
                f"{source}: there is no {_dotted((*path, absent[0]))} to remove. "
                f"Choose from: {', '.join(map(str, base))}."
            )
        return {name: entry for name, entry in entries.items() if name not in removed}
    if isinstance(base, Mapping) and value is None and not layer.stored:
        return base  # a heading whose settings are all commented out
    return value


def _booleans_as_numbers(given: Any, read: Any, path: KeyPath) -> Iterator[KeyPath]:
    """Yield the keys at which pydantic took true for 1, or false for 0."""
    if isinstance(given, bool) and type(read) in (int, float):
        yield path
    elif isinstance(given, Mapping) and isinstance(read, Mapping):
        for key, value in given.items():
            yield from _booleans_as_numbers(value, read.get(key), (*path, key))
    elif isinstance(given, list) and isinstance(read, list | tuple):
        for index, pair in enumerate(zip(given, read, strict=False)):
            yield from _booleans_as_numbers(*pair, (*path, index))


def _depth_of(values: Any, path: KeyPath) -> int:
    """Return how many of the leading keys of `path` are in `values`."""
    if path and isinstance(values, Mapping) and path[0] in values:
        return 1 + _depth_of(values[path[0]], path[1:])
    return 0


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return nested settings by dotted key."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def differing_settings(
    first: Mapping[str, Any], second: Mapping[str, Any]
) -> dict[str, tuple[Any, Any]]:
    """Return both values by dotted key wherever two configs differ; None stands for absent."""
    a = flatten(first)
    b = flatten(second)
    return {key: (a.get(key), b.get(key)) for key in a | b if a.get(key) != b.get(key)}


def _suggestion(model: type[BaseModel], path: KeyPath, defaults: Mapping[str, Any]) -> str:
    keys = list(flatten(defaults))
    section = "".join(f"{name}." for name in path[:-1])
    known = {k.removeprefix(section).split(".")[0] for k in keys if k.startswith(section)}
    parent = _type_at(model, path[:-1])
    for kind in (parent, *get_args(parent)):  # a section may have no defaults, or be optional
        known.update(getattr(kind, "model_fields", ()))
    siblings = sorted(known)
    name = str(path[-1])
    if "." in name and section + name in keys:
        return " In a file, nest the parts of a dotted key under each other."
    guesses = [key for key in keys if key.split(".")[-1] == name]
    guesses += [section + guess for guess in get_close_matches(name.lower(), siblings, n=1)]
    guess = f" Did you mean {guesses[0]!r}?" if guesses else ""
    return guess + (f" Choose from: {', '.join(siblings)}." if siblings else "")


def _source_of(path: KeyPath, layers: Sequence[Layer]) -> str:
    culprit = max(reversed(layers), key=lambda layer: _depth_of(layer.values, path), default=None)
    return culprit.source if culprit and path else "The configuration"


def _explain(
    model: type[BaseModel],
    error: ErrorDetails,
    defaults: Mapping[str, Any],
    layers: Sequence[Layer],
) -> str:
    path = error["loc"]
    source = _source_of(path, layers)
    if error["type"] in ("extra_forbidden", "invalid_key"):
        return f"{source}: unknown key {_dotted(path)!r}.{_suggestion(model, path, defaults)}"
    if error["type"] == "missing":
        return f"{source}: {_dotted(path)} is missing. Add it."
    if error["type"] == "value_error":
        cause = error["msg"].removeprefix("Value error, ").rstrip(".")
        return ": ".join(filter(None, (source, _dotted(path), f"{cause}.")))
    given = f"{source}: {_dotted(path)} is {reprlib.repr(error['input'])}."
    if error["type"] == "model_type":
        return f"{given} It is a section: set the keys inside it."
    if isinstance(error["input"], str) and DECIMAL_COMMA.fullmatch(error["input"]):
        return f"{given} Write a number with a decimal point, and no commas."
    return f"{given} {error['msg']}."


def build_config(model: type[Model], defaults: Mapping[str, Any], layers: Sequence[Layer]) -> Model:
    """Merge `layers` over `defaults`, section by section and later ones last, and validate."""
    values = defaults
    for layer in layers:
        values = _merge(model, values, layer.values, layer, ())
    try:
        config = model.model_validate(values)
    except ValidationError as error:
        # A misspelt key is also the cause of the missing one.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise InputError(_explain(model, first, defaults, layers)) from error
    for path in _booleans_as_numbers(values, config.model_dump(), ()):
        raise InputError(
            f"{_source_of(path, layers)}: {_dotted(path)} should be a number, not true or false."
        )
    return config


def config_yaml(config: BaseModel) -> str:
    """Return every setting as a file that, read over the defaults, gives `config` again."""
    model = type(config)

    def with_removals(values: Any, defaults: Any, path: KeyPath) -> Any:
        if not (isinstance(values, Mapping) and isinstance(defaults, Mapping)):
            return values
        kept = {k: with_removals(v, defaults.get(k), (*path, k)) for k, v in values.items()}
        removed = [name for name in defaults if name not in values]
        return kept | dict.fromkeys(removed) if _is_named_map(model, path) else kept

    return yaml_text(with_removals(config.model_dump(mode="json"), default_settings(model), ()))


def yaml_text(values: object) -> str:
    """Return nested values as YAML, in their own order."""
    yaml = YAML(typ="safe", pure=True)
    text = io.StringIO()
    yaml.default_flow_style = False
    yaml.representer.sort_base_mapping_type_on_output = False  # cameras keep their order
    yaml.dump(values, text)
    return text.getvalue()
