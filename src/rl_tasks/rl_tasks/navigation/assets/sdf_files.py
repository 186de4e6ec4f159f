"""Reads SDFormat files, and finds what their URIs name, where Gazebo would."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers.expat import ExpatError, ParserCreate

import numpy as np

from rl_core.config.pasted_text import refuse_leftovers
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.packages import find_package
from rl_core.perception.input_files import read_input

_MAX_MEBIBYTES = 16
_VARIABLES = "GZ_SIM_RESOURCE_PATH", "IGN_GAZEBO_RESOURCE_PATH", "GAZEBO_MODEL_PATH", "SDF_PATH"
_MODEL_FOLDERS = "", "models", "fuel_models"
_MODEL_FILES = "model.config", "model.sdf"
_LEVELS_ABOVE = 2  # the world's folder, whose neighbours are searched
_COMMENT = re.compile(rb"<!--.*?-->", re.DOTALL)
_BARE_AMPERSAND = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos|#\w+);)")
_FUEL = re.compile(
    r"https?://([^/]+)/[\d.]+/([^/]+)/models/([^/]+)(?:/(?:(\d+)|tip))?(?:/files)?(.*)"
)


def read_xml(path: Path) -> Element:
    """Return the root of an XML file, which may be as loose as Gazebo allows."""
    text = read_input(path, "file", _MAX_MEBIBYTES).removeprefix(BOM_UTF8)
    builder = TreeBuilder()
    parser = ParserCreate()  # without namespaces, since worlds use gz: and never declare it
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    # Comments may hold `--`, and stand before the declaration. Their lines are kept, for messages.
    plain = _COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n"), text)
    try:
        parser.Parse(_BARE_AMPERSAND.sub(b"&amp;", plain).lstrip(), True)
        root = builder.close()
    except (ExpatError, LookupError, ValueError) as error:
        if "\ufffd" in text.decode("utf-8", "replace"):
            raise InputError(f"Cannot read {path} ({error}). Save it as UTF-8.") from error
        refuse_leftovers(text, path)
        raise InputError(f"Cannot read {path} ({error}). Give an SDF file.") from error
    if any(element.tag.startswith("xacro:") for element in root.iter()):
        raise InputError(f"{path} still has macros. Expand it first: xacro FILE > plain.world")
    return root


def text_of(element: Element, path: str, default: str = "") -> str:
    """Return the text of an element's child, without the space around it."""
    return (element.findtext(path) or "").strip() or default


def is_true(text: str | None) -> bool:
    """Read a boolean of SDFormat."""
    return (text or "").strip().lower() in ("true", "1")


def numbers_of(element: Element, path: str, default: str, *counts: int) -> Array:
    """Return a child's finite numbers: one of `counts`, or as many as in `default`.

    Raises `ValueError`, to which the caller adds the file.
    """
    text = text_of(element, path, default)
    counts = counts or (len(default.split()),)
    with suppress(ValueError):
        values = np.array(text.split(), float)
        if len(values) in counts and np.isfinite(values).all():
            return values
    tag = element.tag if path == "." else path
    raise ValueError(f"<{tag}> is {text[:60]!r}. Give {counts[0]} numbers, with decimal points")


def in_any_case(path: Path) -> Iterator[Path]:
    """Yield the files that a path would name on Windows, where many models are made."""
    with suppress(OSError):
        name = path.name.lower()
        yield from sorted(each for each in path.parent.iterdir() if each.name.lower() == name)


def _newest(version: Path) -> int:
    return -int(version.name) if version.name.isdecimal() else 0


def _is_model(place: Path) -> bool:
    """A folder of a model's name may also be a package, or hold only its worlds."""
    return not place.is_dir() or any((place / name).is_file() for name in _MODEL_FILES)


def _calls_itself(file: Path, name: str) -> bool:
    """Return whether the model in an SDF file has a name, whatever its folder is called."""
    if not (config := file.with_name("model.config")).is_file():
        return False
    names = [model.get("name") for model in read_xml(file).findall("model")]
    return name in (*names, text_of(read_xml(config), "name"))


class ResourceFinder:
    """Finds the models, meshes and textures of one world, and lists what it could not."""

    def __init__(self, world: Path, assets: Path | None) -> None:
        roots = [*filter(None, [assets]), *list(world.parents)[: _LEVELS_ABOVE + 1]]
        folders = [root / name for root in roots for name in _MODEL_FOLDERS]
        for variable in _VARIABLES:
            folders += map(Path, filter(None, os.environ.get(variable, "").split(os.pathsep)))
        folders.append(Path.home() / ".gazebo" / "models")
        self.folders = [folder for folder in dict.fromkeys(folders) if folder.is_dir()]
        self.missing: list[str] = []  # the URIs of models and meshes

    def find(self, uri: str, file: Path, *, model: bool = False) -> Path | None:
        """Return the file or folder that `uri`, written in `file`, names. It may be a `model`'s."""
        places = self._places(uri, file)
        found = chain(filter(os.path.exists, places), *map(in_any_case, places))
        return next(filter(_is_model, found) if model else found, None)

    def require(self, uri: str, file: Path, *, model: bool = False) -> Path | None:
        """Like `find`, but list the URI as `missing` if it is."""
        if not (found := self.find(uri, file, model=model)):
            self.missing.append(uri)
        return found

    def _places(self, uri: str, file: Path) -> list[Path]:
        uri = unquote(uri).replace("\\", "/")
        if fuel := _FUEL.fullmatch(uri):
            server, owner, model, number, rest = fuel.groups()
            cached = [
                version / rest.lstrip("/")
                for home in (".gz", ".ignition")
                for folder in [Path.home() / home / "fuel" / server / owner.lower() / "models"]
                for version in sorted((folder / model.lower()).glob(number or "*"), key=_newest)
            ]
            return [*self._places(f"model://{model}{rest}", file), *cached]
        scheme, _, name = uri.rpartition("://")
        first, _, rest = name.partition("/")
        places = [folder / name for folder in self.folders]
        if scheme in ("model", "package"):
            # A model is often kept outside the folders, or under another name than it calls itself.
            places += [folder / rest for folder in file.parents if folder.name == first]
            if rest and not any(map(os.path.exists, places)) and _calls_itself(file, first):
                places.append(file.parent / rest)
            if not any(map(os.path.exists, places)) and (package := find_package(first, file)):
                places.append(package / rest)
            return places
        return [file.parent / name, *places]


def model_file(found: Path) -> Path:
    """Return the SDF file of a model, given that file or its folder."""
    if not found.is_dir():
        return found
    if (config := found / "model.config").is_file():
        listed = [each for each in read_xml(config).iter("sdf") if text_of(each, ".")]
        if listed:
            newest = max(
                listed, key=lambda each: [*map(int, re.findall(r"\d+", each.get("version", "")))]
            )
            return found / text_of(newest, ".")
    return found / "model.sdf"
