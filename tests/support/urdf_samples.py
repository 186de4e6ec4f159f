"""Writes URDFs, and folders that are laid out like PartNet-Mobility's."""

import json

import cv2
import numpy as np
import trimesh

RED = (200, 30, 30)
BLUE = (0, 0, 255)
SWING = '<limit lower="0" upper="1.5"/>'


def box(size, at="0 0 0", kind="visual"):
    return f'<{kind}><origin xyz="{at}"/><geometry><box size="{size}"/></geometry></{kind}>'


def mesh(name, kind="visual", at="0 0 0"):
    return f'<{kind}><origin xyz="{at}"/><geometry><mesh filename="{name}"/></geometry></{kind}>'


def link(name, *shapes):
    return f'<link name="{name}">{"".join(shapes)}</link>'


def joint(parent, child, kind="revolute", inside=SWING, at="0 0 0", rpy="0 0 0", axis="0 0 1"):
    return (
        f'<joint name="to_{child}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{at}" rpy="{rpy}"/><axis xyz="{axis}"/>{inside}</joint>'
    )


def write_urdf(path, *elements):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = ['<?xml version="1.0"?>', '<robot name="étagère">', *elements, "</robot>"]
    path.write_text("\n".join(lines), "utf-8")
    return path


def write_drawer(path, limit='<limit lower="0" upper="100"/>', yaw=0.0):
    """A case of boards with an open tray, which slides along +x of a base that is turned."""
    case = [("0.6 0.02 0.3", f"0 {y} 0") for y in (-0.3, 0.3)] + [("0.02 0.6 0.3", "-0.31 0 0")]
    case += [("0.6 0.6 0.02", f"0 0 {z}") for z in (-0.15, 0.15)]
    tray = [("0.02 0.56 0.26", f"{x} 0 0") for x in (-0.28, 0.3)] + [
        ("0.58 0.56 0.02", "0 0 -0.12")
    ]
    return write_urdf(
        path,
        link("world"),
        link("case", *(box(*each) for each in case)),
        link("tray", *(box(*each) for each in tray)),
        joint("world", "case", "fixed", "", "0 0 0.4", f"0 0 {yaw}"),
        joint("case", "tray", "prismatic", limit, axis="1 0 0"),
    )


def obj_text(material, *boxes):
    """Boxes, each a size and a middle, as one mesh."""
    whole = trimesh.util.concatenate(
        [trimesh.creation.box(size).apply_translation(at) for size, at in boxes]
    )
    lines = [f"mtllib {material}.mtl", "usemtl material_0"]
    lines += [f"v {x} {y} {z}" for x, y, z in whole.vertices] + ["vt 0.5 0.5"]
    return "\n".join(lines + [f"f {a}/1 {b}/1 {c}/1" for a, b, c in whole.faces + 1]) + "\n"


def write_cabinet(folder, kind="revolute", inside=SWING, door=None, extra=(), category="Safe"):
    """A hollow blue body, 1.2 high along y, with a narrow red door at +z that opens outward."""
    meshes = folder / "textured_objs"
    images = folder / "images"
    meshes.mkdir(parents=True)
    images.mkdir()
    boards = [((0.04, 1.2, 0.4), (x, 0, 0)) for x in (-0.48, 0.48)]
    boards += [((1, 0.04, 0.4), (0, y, 0)) for y in (-0.58, 0.58)]
    (meshes / "body.obj").write_text(obj_text("body", *boards, ((1, 1.2, 0.04), (0, 0, -0.18))))
    (meshes / "door.obj").write_text(obj_text("door", ((0.4, 1, 0.04), (0.3, 0.1, 0.22))))
    (meshes / "body.mtl").write_text("newmtl material_0\nKd 0 0 1\n")
    (meshes / "door.mtl").write_text("newmtl material_0\nKd 0 1 0\nmap_Kd ../images/t_0.png\n")
    cv2.imwrite(str(images / "t_0.png"), np.full((4, 4, 3), RED[::-1], np.uint8))
    (folder / "meta.json").write_text(json.dumps({"model_cat": category}))
    return write_urdf(
        folder / "mobility.urdf",
        link("base"),
        link("link_0", door or mesh("textured_objs/door.obj", at="-0.5 0 -0.2")),
        joint("link_1", "link_0", kind, inside, "0.5 0 0.2", axis="0 1 0"),
        link("link_1", mesh("textured_objs/body.obj"), mesh("textured_objs/body.obj", "collision")),
        joint("base", "link_1", "fixed", "", rpy="1.570796326794897 0 -1.570796326794897"),
        *extra,
    )
