"""A recipe for each category of generated object. All are scale models that fit on a table."""

from collections.abc import Callable

from rl_tasks.articulated.assets.object_builder import ObjectBuilder, Span, X, Y, Z, around, inset

_Recipe = Callable[[ObjectBuilder], None]
_SIDES = ("left", "right")


def _case(build: ObjectBuilder, width: Span, depth: Span, height: Span) -> tuple[float, Span, Span]:
    """Add a body that is open at the front, on legs or not. Return its depth and its spans."""
    deep = build.draw(*depth)
    y = around(0, build.draw(*width))
    floor = 0.05 if build.chance(0.4) else 0.0
    z = floor, floor + build.draw(*height)
    build.shell((0, deep), y, z, "front")
    build.legs((0, deep), y, floor)
    return deep, y, z


def _shelves(build: ObjectBuilder, depth: float, y: Span, z: Span, count: int) -> list[Span]:
    rows = build.cuts(z, count)
    for _, top in rows[:-1]:
        build.block((0, depth), y, around(top, build.wall))
    return rows


def _cabinet(build: ObjectBuilder) -> None:
    depth, y, z = _case(build, (0.3, 0.55), (0.22, 0.34), (0.28, 0.48))
    for number, row in enumerate(_shelves(build, depth, y, z, 1 + build.chance(0.7))):
        columns = build.cuts(y, 1 + build.chance(2.5 * (y[1] - y[0]) - 0.2))
        upper_kinds = ("drawer", "drawer", "flap", "open") if number else ()
        kind = build.one_of("door", "door", *upper_kinds)
        for column, side in zip(columns, ("right", "left"), strict=False):
            if kind == "drawer":
                build.drawer(column, row, depth)
            elif kind != "open":
                side = side if len(columns) > 1 else build.one_of(*_SIDES)
                build.door(column, row, "top" if kind == "flap" else side)


def _dresser(build: ObjectBuilder) -> None:
    depth, y, z = _case(build, (0.22, 0.5), (0.22, 0.36), (0.15, 0.46))
    count = max(round((z[1] - z[0]) / build.draw(0.12, 0.22)), 1)
    if build.chance(0.5):
        build.block((-0.03, depth), inset(y, -0.02), (z[1], z[1] + build.wall), build.trim)
    for row in _shelves(build, depth, y, z, count):
        build.drawer(y, row, depth)


def _refrigerator(build: ObjectBuilder) -> None:
    depth, y, z = _case(build, (0.2, 0.34), (0.2, 0.3), (0.38, 0.52))
    _shelves(build, depth, y, z, 4)
    side = build.one_of(*_SIDES)
    thick = build.draw(0.025, 0.05)
    for row in build.cuts(z, 1 + build.chance(0.6)):
        build.door(y, row, side, thick, decorated=0)


def _microwave(build: ObjectBuilder) -> None:
    depth, y, z = _case(build, (0.34, 0.48), (0.22, 0.34), (0.18, 0.3))
    side = build.one_of(*_SIDES)
    width = build.draw(0.08, 0.12)
    thick = build.draw(0.015, 0.035)
    edge = y[0] + width if side == "left" else y[1] - width
    halves = (y[0], edge), (edge, y[1])
    panel, opening = halves if side == "left" else halves[::-1]
    build.block((-thick, depth), panel, z, build.color())
    for row in build.cuts(inset(z, 0.03), 3):
        dial = around(sum(panel) / 2, 0.035), around(sum(row) / 2, 0.035)
        build.block((-thick - 0.012, -thick), *dial, build.trim, axis=0)
    build.door(opening, z, side, thick, decorated=0.9)


def _laptop(build: ObjectBuilder) -> None:
    x = (0, build.draw(0.2, 0.32))
    y = around(0, build.draw(0.28, 0.45))
    base = build.draw(0.022, 0.04)
    build.block(x, y, (0, base))
    build.block((0.4 * x[1], 0.9 * x[1]), inset(y, 0.02), (base, base + 0.001), build.trim)
    build.block((0.02, 0.3 * x[1]), around(0, 0.09), (base, base + 0.001), build.color())
    build.lid(x, y, (base + 0.003, base + build.draw(0.01, 0.018)), "back", build.draw(1.7, 2.2))
    build.block(inset(x, 0.015), inset(y, 0.015), (base + 0.002, base + 0.003), build.color())


def _bin(build: ObjectBuilder) -> None:
    depth = build.draw(0.18, 0.3)
    height = build.draw(0.14, 0.34)
    is_round = build.chance(0.4)
    x = (0, depth)
    y = around(0, depth * (1 if is_round else build.draw(0.8, 1.5)))
    if is_round:
        build.block(x, y, (0, height), axis=2)
        inside = (height, height + 0.001)
        build.block(inset(x, 0.012), inset(y, 0.012), inside, build.color(), axis=2)
    else:
        build.shell(x, y, (0, height), "top")
    if build.chance(0.5):
        build.block((-0.04, 0.02), around(0, 0.07), (0.015, 0.03), build.trim)
    z = (height + 0.002, height + build.draw(0.012, 0.045))
    side = build.one_of(*_SIDES, *["back"] * 4)
    upper = build.draw(1.3, 1.9)
    build.lid(inset(x, -0.005), inset(y, -0.005), z, side, upper, axis=2 if is_round else None)


def _window(build: ObjectBuilder) -> None:
    y = around(0, build.draw(0.36, 0.58))
    z = (0.0, build.draw(0.32, 0.52))
    width = build.draw(0.02, 0.045)
    thick = build.draw(0.018, 0.028)
    sideways = build.chance(0.65)
    build.frame((0, 2 * thick + 0.01), y, z, width)
    build.block((-0.04, 0.1), y, (0, 0.02))
    y = inset(y, width)
    z = inset(z, width)
    glass = build.color()
    bar = build.draw(0.018, 0.035)
    whole = y if sideways else z
    first = int(build.chance(0.5))
    halves = (whole[0], sum(whole) / 2), (sum(whole) / 2, whole[1])
    for track, half in enumerate((first, 1 - first)):
        if not track or build.chance(0.4):
            build.slide((1 - 2 * half) * (Y if sideways else Z), 0.44 * (whole[1] - whole[0]))
        x = 0.003 + track * (thick + 0.003), (track + 1) * (thick + 0.003)
        pane = (halves[half], z) if sideways else (y, halves[half])
        build.frame(x, *pane, bar, build.facing)
        build.block(inset(x, 0.006), *pane, glass)
        build.fixed()


def _switch(build: ObjectBuilder) -> None:
    y = around(0, build.draw(0.3, 0.45))
    z = (0.02, build.draw(0.36, 0.48))
    build.block((0, build.draw(0.03, 0.1)), y, z)
    build.block((-0.03, 0.16), y, (0, 0.02), build.trim)
    middle = sum(z) / 2
    reach = build.draw(0.12, 0.17)
    kind = build.one_of("rocker", "knife", "slider")
    for column in build.cuts(inset(y, 0.03), 1 + build.chance(0.3)):
        across = around(sum(column) / 2, build.draw(0.09, 0.11))
        build.block((-0.004, 0), inset(across, -0.008), around(middle, 2 * reach), build.trim)
        if kind == "slider":
            build.slide(Z, 2 * reach - 0.1)
            thick = build.draw(0.03, 0.06)
            build.block((-thick, 0), across, around(middle - reach + 0.05, 0.1), build.facing)
        elif kind == "rocker":
            build.block((-0.06, 0), inset(across, 0.01), around(middle, 0.03), build.trim)
            build.hinge((-0.06, 0, middle), Y, 0.35, -0.35)
            build.block((-0.08, -0.06), across, around(middle, 2 * reach), build.facing)
        else:
            build.hinge((-0.02, 0, middle), Y, 2.6)
            blade = inset(across, 0.015)
            build.block((-0.03, -0.01), blade, (middle - reach, middle), build.facing)
            build.block((-0.045, -0.005), across, around(middle - reach, 0.06), build.color())
        build.fixed()


def _chair(build: ObjectBuilder) -> None:
    x = (0, build.draw(0.2, 0.28))
    y = around(0, build.draw(0.22, 0.34))
    seat = build.draw(0.14, 0.24)
    top = build.draw(0.42, 0.54)
    build.legs((0.02, x[1] + 0.03), inset(y, -0.02), seat)
    for side in (y[0] - 0.01, y[1] + 0.01):
        build.block((0.02, x[1]), around(side, 0.02), (seat - 0.02, seat), build.trim)
        build.block((x[1], x[1] + 0.025), around(side, 0.02), (seat, top), build.trim)
    build.block((x[1], x[1] + 0.015), y, (top - build.draw(0.06, 0.2), top))
    upper = build.draw(1.3, 1.5)
    is_round = build.chance(0.2)
    build.lid(x, y, (seat, seat + build.wall), "back", upper, axis=2 if is_round else None)


def _stapler(build: ObjectBuilder) -> None:
    y = around(0, build.draw(0.3, 0.44))
    x = (0, build.draw(0.08, 0.14))
    side = build.one_of(*_SIDES)
    height = build.draw(0.06, 0.1)
    build.block(x, y, (0, 0.03))
    build.block(x, around(y[side == "left"] * 0.88, 0.05), (0, height), build.trim)
    z = (height, height + build.draw(0.025, 0.05))
    build.lid(x, inset(y, 0.01), z, side, build.draw(0.8, 1.5))
    build.block(inset(x, 0.02), inset(y, 0.03), (height - 0.02, height), build.color())


def _toolbox(build: ObjectBuilder) -> None:
    x = (0, build.draw(0.2, 0.32))
    y = around(0, build.draw(0.26, 0.42))
    top = build.draw(0.08, 0.24)
    build.shell(x, y, (0, top), "top")
    build.block(x, around(build.draw(-0.06, 0.06), 0.01), (0, 0.8 * top), build.trim)
    axis = {"left": Y, "right": -Y, "back": X}[build.one_of(*_SIDES, "back")]
    build.slide(axis, build.draw(0.5, 0.7) * (x[1] if axis[0] else 2 * y[1]))
    build.block(x, y, (top, top + build.wall), build.facing)
    if build.chance(0.6):
        build.block(around(x[1] / 2, 0.025), around(0, 0.1), (top, top + 0.05), build.trim)


def _door(build: ObjectBuilder) -> None:
    double = build.chance(0.3)
    y = around(0, build.draw(0.22, 0.32) + (0.2 if double else 0))
    z = (0.0, build.draw(0.42, 0.55))
    width = build.draw(0.02, 0.05)
    build.frame((0, build.draw(0.03, 0.06)), inset(y, -width), z, width)
    sides = ("right", "left") if double else (build.one_of(*_SIDES),)
    for leaf, side in zip(build.cuts(y, len(sides)), sides, strict=True):
        build.door(leaf, inset(z, width), side, decorated=0.7)


def _oven(build: ObjectBuilder) -> None:
    depth, y, z = _case(build, (0.3, 0.45), (0.26, 0.36), (0.32, 0.46))
    top = z[1] - build.draw(0.05, 0.08)
    bottom = z[0] + (0.11 if build.chance(0.3) else 0.03)
    build.block((-0.02, depth), y, (top, z[1]), build.color())
    build.block((-0.02, depth), y, (z[0], bottom))
    build.block((0.02, depth), y, around((top + bottom) / 2, 0.006), build.trim)
    for column in build.cuts(inset(y, 0.03), 4):
        middle = sum(column) / 2
        dial = around(top + 0.027, 0.03)
        build.block((-0.035, 0), around(middle, 0.03), dial, build.trim, axis=0)
        plate = around(z[1], 0.01)
        build.block(around(depth / 2, 0.07), around(middle, 0.07), plate, build.trim, axis=2)
    build.door(y, (bottom, top), "bottom", 0.02, decorated=0.8)


def _carton(build: ObjectBuilder) -> None:
    x = (0, build.draw(0.2, 0.32))
    y = around(0, build.draw(0.28, 0.44))
    top = build.draw(0.1, 0.28)
    build.wall = 0.006
    build.facing = build.paint
    build.shell(x, y, (0, top), "top")
    build.block((-0.001, 0), around(0, 0.1), around(top / 2, 0.05), build.trim)
    flaps = {"left": (0.002, y[1]), "right": (y[0], -0.002)} if build.chance(0.7) else {"back": y}
    for side, span in flaps.items():
        build.lid(x, span, (top, top + 0.006), side, build.draw(1.9, 2.6))


def _desk(build: ObjectBuilder) -> None:
    x = (0, build.draw(0.24, 0.34))
    y = around(0, build.draw(0.4, 0.56))
    top = build.draw(0.28, 0.42)
    z = top - build.draw(0.08, 0.13), top
    build.legs(x, y, top)
    build.shell(x, inset(y, 0.04), z, "front")
    build.block(inset(x, -0.02), inset(y, -0.02), (top, top + build.wall), build.color())
    for column in build.cuts(inset(y, 0.04), 1 + build.chance(0.5)):
        build.drawer(column, z, x[1])


def _washer(build: ObjectBuilder) -> None:
    width = build.draw(0.3, 0.42)
    height = build.draw(0.4, 0.52)
    build.block((0, build.draw(0.26, 0.36)), around(0, width), (0, height))
    build.block((-0.008, 0), around(0, width), (height - 0.07, height), build.color())
    size = build.draw(0.6, 0.75) * width
    thick = build.draw(0.02, 0.04)
    y = around(0, size)
    z = around(0.44 * height, size)
    left = build.chance(0.5)
    build.block((-0.002, 0), inset(y, 0.02), inset(z, 0.02), build.trim, axis=0)
    build.hinge((-0.003, y[left], 0), -Z if left else Z, build.draw(1.4, 1.9))
    build.block((-thick, -0.003), y, z, build.facing, axis=0)
    build.block((-thick - 0.004, -thick), inset(y, 0.03), inset(z, 0.03), build.color(), axis=0)


def _pot(build: ObjectBuilder) -> None:
    size = build.draw(0.2, 0.34)
    top = build.draw(0.1, 0.22)
    x, y = (0, size), around(0, size)
    build.block(x, y, (0, top), axis=2)
    build.block(inset(x, 0.008), inset(y, 0.008), (top, top + 0.001), build.color(), axis=2)
    build.block(around(size / 2, 0.07), inset(y, -0.04), around(0.8 * top, 0.015), build.trim)
    build.slide(Z, build.draw(0.14, 0.22))
    lid = (top + 0.002, top + build.wall)
    build.block(inset(x, -0.004), inset(y, -0.004), lid, build.facing, axis=2)
    build.block(around(size / 2, 0.04), around(0, 0.04), (top, top + 0.05), build.trim, axis=2)


def _named(*recipes: _Recipe) -> dict[str, _Recipe]:
    return {recipe.__name__.lstrip("_"): recipe for recipe in recipes}


TRAINED = _named(
    _cabinet,
    _dresser,
    _refrigerator,
    _microwave,
    _laptop,
    _bin,
    _window,
    _switch,
    _chair,
    _stapler,
    _toolbox,
)
HELD_OUT = _named(_door, _oven, _carton, _desk, _washer, _pot)
