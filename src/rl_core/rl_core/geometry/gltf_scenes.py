"""Loads a glTF with trimesh, and decodes the forms of primitive that trimesh would misread."""

import io
import json
import re
import struct
from codecs import BOM_UTF8
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import trimesh
from trimesh.exchange.gltf.extensions import register_handler
from trimesh.resolvers import FilePathResolver

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError

_DRACO = "KHR_draco_mesh_compression"
# trimesh passes over these extensions, and would return another shape.
_UNREAD_EXTENSIONS = re.compile(r"meshopt_compression|mesh_gpu_instancing")
_DECODE = "RL_decode"  # trimesh's only hook into a primitive is an extension
_TRIANGLES = 4  # a primitive's mode
_TRIANGLE_FAN = 6
_INDEX_TYPES = {5121: "u1", 5123: "<u2", 5125: "<u4"}


class _UriResolver(FilePathResolver):
    """Finds a glTF's buffers and pictures, whose names are URIs."""

    def get(self, name: str) -> Any:
        return super().get(unquote(name))


def load_gltf(path: Path, kind: str, content: bytes) -> trimesh.Scene:
    """Return the scene in a file of the `kind` gltf or glb, with glTF's own axes."""
    content = content.removeprefix(BOM_UTF8)
    if kind == "glb" and not content.startswith(b"glTF"):
        raise ValueError("it does not start with 'glTF'")
    json_end = 20 + int.from_bytes(content[12:16], "little")
    header = json.loads(content[20:json_end] if kind == "glb" else content)
    _prepare(header, path)
    text = json.dumps(header).encode()
    if kind == "glb":
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + content[json_end:]
        text = content[:8] + struct.pack("<I", 12 + len(chunks)) + chunks
    resolver = _UriResolver(str(path), allow_anywhere=True)
    scene = trimesh.load_scene(io.BytesIO(text), kind, resolver, process=False)
    is_compressed = _DRACO in header.get("extensionsUsed", ())
    if is_compressed and not all(mesh.vertices.any() for mesh in scene.geometry.values()):
        raise ValueError("its Draco data cannot be decoded")  # trimesh leaves zeros then
    return scene


def _prepare(header: dict[str, Any], path: Path) -> None:
    """Have `_decode` called for each primitive; raise `InputError` for what it cannot mend."""
    unread = list(filter(_UNREAD_EXTENSIONS.search, header.get("extensionsRequired", ())))
    for node in header.get("nodes", ()):
        node.pop("camera", None)  # trimesh would drop that node's mesh and children
    for primitive in (each for mesh in header.get("meshes", ()) for each in mesh["primitives"]):
        extensions = primitive.setdefault("extensions", {})
        if _DRACO not in extensions:
            used = [*primitive["attributes"].values(), primitive.get("indices", 0)]
            extensions[_DECODE] = {index: header["accessors"][index] for index in used}
        elif header["accessors"][primitive["attributes"]["POSITION"]].get("normalized"):
            unread.append("KHR_mesh_quantization within Draco")
    if unread:
        raise InputError(f"{path} uses {unread[0]}, which cannot be read. Export it without that.")


@register_handler(_DECODE, scope="primitive_preprocess")
def _decode(context: dict[str, Any]) -> None:
    """Turn a primitive into triangles with plain numbers."""
    primitive = context["primitive"]
    arrays = context["accessors"]

    def values(index: int) -> Array:
        return _values(context["data"][str(index)], arrays[index], context["views"])

    def stored(array: Array) -> int:
        arrays.append(array)  # other primitives may share the first one
        return len(arrays) - 1

    # trimesh only logs an error that is raised here, but it stops at a lack of attributes.
    attributes = primitive.pop("attributes")
    for name in attributes.keys() & {"POSITION", "TEXCOORD_0"}:
        attributes[name] = stored(values(attributes[name]))
    if "indices" in primitive:
        corners = values(primitive["indices"]).ravel()
    else:
        corners = np.arange(len(arrays[attributes["POSITION"]]))
    if primitive.get("mode") == _TRIANGLE_FAN:
        corners = np.column_stack(np.broadcast_arrays(corners[:1], corners[1:-1], corners[2:]))
        primitive["mode"] = _TRIANGLES
    primitive |= {"attributes": attributes, "indices": stored(corners)}


def _values(accessor: dict[str, Any], array: Array, views: list[bytes]) -> Array:
    """Return an accessor's values, (N, C), given the `array` that its buffer view holds."""
    if sparse := accessor.get("sparse"):

        def read(part: str, dtype: Any) -> Array:
            view = views[sparse[part]["bufferView"]]
            return np.frombuffer(view, dtype, sparse["count"], sparse[part].get("byteOffset", 0))

        rows = read("indices", _INDEX_TYPES[sparse["indices"]["componentType"]])
        array = array.copy()
        array[rows] = read("values", (array.dtype, array.shape[1:]))
    if accessor.get("normalized") and array.dtype.kind != "f":
        return np.asarray(np.maximum(array / np.iinfo(array.dtype).max, -1))
    return array
