"""Recipes that each give many kinds of thing, in any proportions. They are scaled afterwards."""

import numpy as np
from transforms3d.euler import euler2mat

from rl_core.geometry.poses import rigid_transform
from rl_tasks.articulated.assets.object_builder import Span, Y, Z, around, inset
from rl_tasks.articulated.assets.varied_builder import VariedBuilder

_SIDES = ("left", "right")


def _body(build: VariedBuilder) -> tuple[Span, Span, Span]:
    """Add a case that is open at the front, and return its spans."""
    x = (0, build.spread(0.08, 0.55))
    y = around(0, build.spread(0.18, 0.65))
    floor = build.stand(x, y)
    z = floor, floor + build.spread(0.14, 0.65) * (0.6 if floor > 0.1 else 1)
    build.shell(x, y, z, "front")
    kind = build.one_of("none", "none", "none", "top", "top", "back", "vault", "flange")
    if kind == "top":
        over = -build.spread(0.005, 0.06)
        build.block(inset(x, over), inset(y, over), (z[1], z[1] + build.wall), build.color())
    elif kind == "back":
        build.block((x[1] - 0.02, x[1]), inset(y, -build.draw(0, 0.08)), (0, z[1] + 0.08))
    elif kind == "vault":
        build.block(x, y, around(z[1], min(y[1] - y[0], z[1] - z[0])), axis=0)
    elif kind == "flange":
        width = build.draw(0.02, 0.1)
        build.frame((0, 0.01), inset(y, -width), inset(z, -width), width, build.color())
    return x, y, z


def _fill(build: VariedBuilder, x: Span, y: Span, z: Span, kind: str) -> None:
    """Close an opening with doors, drawers or a panel."""
    thick = build.spread(0.006, 0.03)
    if kind == "panel":
        build.block((-thick, x[1]), y, z, build.facing if build.chance(0.5) else None)
        build.controls(-thick, y, z)
        return
    if kind == "drawers":
        with build.shifted(build.wall * build.chance(0.4)):
            for row in build.cuts(z, int(np.clip((z[1] - z[0]) / build.draw(0.07, 0.2), 1, 4))):
                if min(row[1] - row[0], x[1]) < 4 * build.wall:
                    build.wall = min(row[1] - row[0], x[1]) / 4
                build.drawer(y, row, x[1] - build.wall)
        return
    for row in build.cuts(z, build.count(1, 3))[:-1]:
        build.rack((0.03, max(x[1] - build.wall, 0.05)), inset(y, build.wall + 0.003), row[1])
    back = build.draw(0, 0.02) * build.chance(0.3)
    if kind == "double":
        for leaf, side in zip(build.cuts(y, 2), _SIDES[::-1], strict=True):
            build.hinged(back, leaf, z, side)
    elif kind == "sliding":
        _sashes(build, y, z, thick, sideways=True)
    elif kind != "open":
        build.hinged(back, y, z, build.one_of(*_SIDES) if kind == "door" else kind)


def _sashes(build: VariedBuilder, y: Span, z: Span, thick: float, *, sideways: bool) -> None:
    """Add two panes on tracks, of which one or both slide past the other."""
    whole = y if sideways else z
    halves = (whole[0], sum(whole) / 2 + 0.005), (sum(whole) / 2 - 0.005, whole[1])
    first = build.count(0, 1)
    moving = build.one_of("0", "1", "01")
    travel = build.draw(0.25, 0.48) * (whole[1] - whole[0])
    for track, half in enumerate((first, 1 - first)):
        if str(track) in moving:
            build.slide((1 - 2 * half) * (Y if sideways else Z), travel)
        pane = (halves[half], z) if sideways else (y, halves[half])
        with build.shifted(track * (thick + 0.003)):
            build.face(*pane, thick, 0)
        build.fixed()


def _cupboard(build: VariedBuilder) -> None:
    x, y, z = _body(build)
    if build.chance(0.4):
        margin = build.draw(0.01, 0.03)
        build.frame((0, 0.01), y, z, margin)
        y, z = inset(y, margin), inset(z, margin)
    columns = build.cuts(y, 1 + (y[1] > 0.18 and build.chance(0.5)))
    for column in columns:
        for row in build.cuts(z, 1 + (z[1] - z[0] > 0.25 and build.chance(0.55))):
            build.block(x, column, around(row[0] + 0.004, 0.008))
            kinds = ["door", "door", "drawers", "drawers", "drawers", "bottom", "top"]
            if len(columns) == 1:
                kinds += ["double", "double", "sliding"]
            _fill(
                build, x, column, row, build.one_of(*kinds, *["open", "panel"] * build.has_joints)
            )


def _appliance(build: VariedBuilder) -> None:
    """One door, with fixed panels around it: an oven, a dishwasher, a safe or a washer."""
    x, y, z = _body(build)
    thick = build.spread(0.004, 0.03)
    across = build.within(y, 0.65, 1.0) if build.chance(0.5) else inset(y, 0.01)
    upward = build.within(z, 0.5, 0.95) if build.chance(0.8) else inset(z, 0.01)
    panels = [(y, (z[0], upward[0])), (y, (upward[1], z[1]))]
    panels += [((y[0], across[0]), upward), ((across[1], y[1]), upward)]
    for panel in panels:
        build.block((-thick, 0.01), *panel, build.color() if build.chance(0.3) else None)
        if np.ptp(panel, axis=1).min() > 0.04:
            build.controls(-thick, *panel)
    if build.chance(0.75):
        _fill(build, x, across, upward, build.one_of("door", "door", "bottom", "bottom", "top"))
        return
    size = min(np.ptp((across, upward), axis=1))
    y, z = around(sum(across) / 2, size), around(sum(upward) / 2, size)
    build.frame((-thick, 0), across, upward, 0.2 * size)
    build.tube((-thick - 0.004, x[1] / 2), inset(y, 0.01), inset(z, 0.01), 0, build.trim)
    left = build.chance(0.5)
    front = -thick - 0.005
    build.hinge((front, y[left], 0), -Z if left else Z, build.draw(1.3, 2.4))
    build.tube((front - build.draw(0.01, 0.04), front), y, z, 0, build.facing)
    pane = front - build.draw(0.004, 0.03), front
    build.block(pane, inset(y, 0.02 * size), inset(z, 0.02 * size), build.glass, axis=0)


def _cover(build: VariedBuilder, x: Span, y: Span, top: float, side: str, is_round: bool) -> None:
    """Add a lid: flat, hollow, domed or glazed, and perhaps with a flap or clasps of its own."""
    kind = build.one_of("flat", "hollow", "domed" if is_round else "glazed")
    thick = build.spread(0.004, 0.04) if kind == "flat" else build.draw(0.015, 0.07)
    skin = (top + thick - 0.004, top + thick)
    upper = build.draw(0.8, 2.1)
    if kind == "flat":
        build.lid(x, y, (top, top + thick), side, upper, 2 if is_round else None)
    else:
        build.lid_hinge(x, y, top, side, upper)
    if kind == "domed":
        build.dome(x, y, (top, top + thick), build.facing)
    elif kind != "flat":
        color = build.glass if kind == "glazed" else build.facing
        build.block(inset(x, 0.002), inset(y, 0.002), skin, color, 2 if is_round else None)
        if is_round:
            build.tube(x, y, (top, top + thick), 2, build.facing)
        else:
            rim = build.spread(0.004, 0.03)
            for along in ((x[0], x[0] + rim), (x[1] - rim, x[1])):
                build.block(along, y, (top, top + thick + 0.001), build.facing)
            for across in ((y[0], y[0] + rim), (y[1] - rim, y[1])):
                build.block(x, across, (top, top + thick + 0.001), build.facing)
    above = top + thick
    middle = sum(y) / 2
    extra = build.one_of("none", "none", "grip", "lip", "boss", "liner", "clasps", "flap")
    if extra == "grip":
        span = around(middle, 0.4 * (y[1] - y[0]))
        build.block(around(sum(x) / 2, 0.012), span, around(above + 0.03, 0.01), build.trim)
        for end in span:
            build.block(around(sum(x) / 2, 0.012), around(end, 0.01), (top, above + 0.03))
    elif extra == "lip":
        build.block((x[0] - build.draw(0.01, 0.06), x[0]), around(middle, 0.08), skin, build.trim)
    elif extra in ("boss", "liner"):
        z = (above - 0.004, above + 0.008) if extra == "boss" else (top - 0.012, top + 0.002)
        spans = inset(x, 0.17 * (x[1] - x[0])), inset(y, 0.17 * (y[1] - y[0]))
        build.block(*spans, z, build.color(), 2 if is_round else None)
    elif extra == "clasps":
        build.latches(x[0] - 0.002, y, above)
    elif extra == "flap" and not is_round:
        with build.carried():
            spans = build.within(x, 0.4, 0.8), build.within(y, 0.3, 0.6)
            build.lid(*spans, (above + 0.002, above + 0.008), "back", build.draw(1.2, 1.9))
    build.fixed()


def _chest(build: VariedBuilder) -> None:
    """Anything with a lid: a freezer, a bin, a cooker, a case, a toilet or a waffle iron."""
    is_round = build.chance(0.3)
    x = (0.0, build.spread(0.18, 0.45))
    y = around(0, x[1] * (build.draw(0.8, 1.2) if is_round else build.spread(0.7, 2.2)))
    floor = min(build.stand(x, y), 0.3) if build.chance(0.3) else 0.0
    top = floor + build.spread(0.04, 0.55)
    z = floor, top
    if is_round:
        build.tube(x, y, z, 2)
        bottom = floor, floor + build.draw(0.05, 0.95) * (top - floor)
        build.block(inset(x, 0.004), inset(y, 0.004), bottom, build.color(), axis=2)
    elif build.chance(0.25):
        build.rounded(x, y, z)
        build.block(inset(x, 0.04), inset(y, 0.04), (top, top + 0.002), build.color())
    elif top - floor > 0.2 and build.chance(0.2):
        middle = floor + build.draw(0.3, 0.6) * (top - floor)
        build.shell(x, y, (middle, top), "top")
        build.shell(x, y, (floor, middle), "front")
        _fill(build, x, y, (floor, middle), "drawers")
    else:
        build.shell(x, y, z, "top")
        build.block(
            inset(x, 0.003), inset(y, 0.003), (floor, build.draw(floor, top)), build.color()
        )
    if build.chance(0.6):
        build.controls(0, inset(y, 0.3 * y[1] * (1 + is_round)), build.within(z, 0.2, 0.6))
    _attachments(build, x, y, top)
    if not is_round and build.chance(0.3):  # the lid is set into a deck
        inner = inset(x, build.draw(0.01, 0.04)), inset(y, build.draw(0.01, 0.3 * y[1]))
        for across in ((y[0], inner[1][0]), (inner[1][1], y[1])):
            build.block(x, across, (top, top + 0.008))
        x, y = inner
    else:
        over = -build.draw(0, 0.012)
        x, y = inset(x, over), inset(y, over)
    top += 0.002
    kind = build.one_of(*["one"] * 7, "two", "stacked", "lifted")
    if kind == "two" and not is_round:
        for half, side in zip(build.cuts(y, 2), _SIDES[::-1], strict=True):
            _cover(build, x, inset(half, 0.002), top, build.one_of(side, "back"), is_round)
    elif kind == "lifted":
        build.slide(Z if is_round or build.chance(0.4) else Y, build.draw(0.06, 0.2))
        build.block(x, y, (top, top + 0.012), build.facing, 2 if is_round else None)
        build.dome(around(sum(x) / 2, 0.05), around(0, 0.05), (top, top + 0.04), build.trim)
    else:
        if kind == "stacked":
            build.lid(x, y, (top, top + 0.012), "back", 1.6, 2 if is_round else None)
            top += 0.014
        _cover(build, x, y, top, build.one_of(*["back"] * 6, *_SIDES), is_round)


def _attachments(build: VariedBuilder, x: Span, y: Span, top: float) -> None:
    """Perhaps add a console, a pedal, clasps, wheels with a trolley's handle, or a bail."""
    kind = build.one_of("none", "none", "console", "console", "pedal", "clasps", "trolley", "bail")
    thin = build.spread(0.008, 0.035)
    if kind == "console":
        z = top, top + build.draw(0.04, 0.2)
        build.block((x[1] + 0.02, x[1] + build.draw(0.04, 0.12)), y, (0, z[1]))
        build.controls(x[1] + 0.02, y, z)
    elif kind == "pedal":
        build.hinge((0.01, 0, 0.05), -Y, build.draw(0.2, 0.5))
        spans = (-build.draw(0.04, 0.1), 0.01), around(0, build.draw(0.05, 0.2))
        build.block(*spans, around(0.05, 0.01), build.trim)
    elif kind == "clasps":
        build.latches(-0.002, y, top)
    elif kind == "trolley":
        for side in y:
            build.block(around(x[1], 0.09), around(1.12 * side, 0.03), (0, 0.09), build.trim, 1)
        build.slide(Z, build.draw(0.1, 0.25))
        grip = around(0, y[1]), (0, top + build.draw(0.04, 0.15))
        build.frame((x[1] + 0.03, x[1] + 0.03 + thin), *grip, thin, build.trim)
    elif kind == "bail":
        build.hinge((x[1] / 2, 0, top - 0.02), Y, 1.5, -1.5)
        along = around(x[1] / 2, thin)
        high = top + 0.6 * x[1]
        build.block(along, inset(y, -0.02), (high, high + 0.008), build.trim)
        for side in inset(y, -0.018):
            build.block(along, around(side, 0.005), (top - 0.02, high), build.trim)
    build.fixed()


def _opening(build: VariedBuilder) -> None:
    """A door, a window or a hatch in its frame, upright or lying."""
    y = around(0, build.spread(0.22, 0.65))
    z = (0.0, build.spread(0.22, 0.65))
    width = build.spread(0.012, 0.3 * min(2 * y[1], z[1]))
    thick = build.spread(0.008, 0.03)
    deep = build.spread(0.02, 0.12)
    build.frame((-deep * build.draw(0, 0.5), deep), y, z, width)
    if build.chance(0.4):
        build.block((-0.05, deep), inset(y, -0.01), (0, 0.015), build.trim)
    y, z = inset(y, width), inset(z, width)
    kind = build.one_of("sliding", "sliding", "sliding", "hung", "double", "hinged", "hinged")
    if kind in ("sliding", "hung"):
        with build.shifted(thick):
            _sashes(build, y, z, thick, sideways=kind == "sliding")
    elif kind == "double":
        for leaf, side in zip(build.cuts(y, 2), _SIDES[::-1], strict=True):
            build.hinged(0.005, leaf, z, side)
    else:
        side = build.one_of("left", "right", "top", "top", "bottom")
        build.hinged(0.005, y, z, side)
        if side == "top" and build.chance(0.5):
            build.pose = rigid_transform(euler2mat(0, np.pi / 2, 0), np.zeros(3))
        elif build.chance(0.2):  # it opens away from the camera
            build.pose = rigid_transform(euler2mat(0, 0, np.pi), np.zeros(3))


def _table(build: VariedBuilder) -> None:
    x = (0, build.draw(0.2, 0.4))
    y = around(0, build.draw(0.35, 0.7))
    top = build.draw(0.15, 0.45)
    over = -build.spread(0.003, 0.04)
    build.block(inset(x, over), inset(y, over), (top, top + build.wall), build.color())
    if build.chance(0.6):
        build.legs(x, y, top)
    else:
        for side in inset(y, 0.01):
            build.block(x, around(side, 0.015), (0, top))
    if build.chance(0.25):
        build.shell((0.6 * x[1], x[1]), y, (top, top + build.draw(0.08, 0.25)), "front")
    columns = build.cuts(inset(y, 0.04), build.count(1, 3))
    for column in columns:
        if build.has_joints and build.chance(0.3):
            continue
        is_pedestal = len(columns) > 1 and build.chance(0.4)
        z = 0.02 if is_pedestal else top - build.draw(0.035, 0.1), top
        build.wall = min(build.wall, 0.008)
        build.shell(x, column, z, "front")
        _fill(build, x, column, z, "door" if is_pedestal and build.chance(0.3) else "drawers")


def _rotor(build: VariedBuilder) -> None:
    """A revolving door, a turnstile or a screen that swivels."""
    size = build.draw(0.25, 0.5)
    height = build.draw(0.25, 0.55)
    x = y = around(0, size)
    z = (0.025, height)
    build.block(x, y, (0, 0.02), build.trim, axis=2)
    if build.chance(0.7):
        roof = (height + 0.004, height + 0.03)
        if build.chance(0.5):
            build.tube(x, y, roof, 2)
        else:
            build.block(x, y, roof, axis=2)
        build.arc(x, y, z, build.glass)
    build.hinge((0, 0, 0), Z, build.draw(0.8, 1.57), -build.draw(0, 1.57))
    build.block(around(0, 0.025), around(0, 0.025), z, build.trim, axis=2)
    wings = build.count(2, 4)
    for wing in range(wings):
        with build.moved(rigid_transform(euler2mat(0, 0, 2 * np.pi * wing / wings), np.zeros(3))):
            build.face((0.01, 0.46 * size), z, 0.01, 0)


def _linkage(build: VariedBuilder) -> None:
    """A stand whose tray is carried by an arm or a column, so that its joints are in a row."""
    x = (0, build.draw(0.2, 0.35))
    y = around(0, build.draw(0.2, 0.4))
    build.rounded(x, y, (0, build.draw(0.014, 0.03)))
    height = build.draw(0.1, 0.3)
    at = build.draw(0.5, 0.9) * x[1]
    width = build.spread(0.02, 0.12)
    if build.chance(0.5):
        build.block(around(at, 0.04), around(0, width + 0.015), (0, 0.6 * height))
        build.slide(Z, 0.5 * height)
    else:
        build.hinge((at, 0, 0.03), Y, build.draw(0.1, 0.5), -build.draw(0.3, 0.7))
    build.block(around(at, 0.025), around(0, width), (0.03, height), build.trim)
    with build.carried():
        if build.chance(0.75):
            build.hinge((at, 0, height), Y, build.draw(0.1, 0.5), -build.draw(0.3, 0.7))
        tray = (at - build.draw(0.5, 0.9) * x[1], at + 0.08)
        build.block(tray, y, (height, height + 0.008), build.facing)
        build.block((tray[0], tray[0] + 0.01), y, (height, height + 0.025), build.facing)


VARIED = {
    recipe.__name__.lstrip("_"): recipe
    for recipe in (_cupboard, _appliance, _chest, _opening, _table, _rotor, _linkage)
}
