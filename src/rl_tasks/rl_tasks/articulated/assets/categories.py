"""The kinds of generated object. They are models that fit on a table, whatever they are of."""

from collections.abc import Callable

from rl_tasks.articulated.assets.object_builder import ObjectBuilder, Span, X, Y, Z, around, inset

_Recipe = Callable[[ObjectBuilder], None]
_SIDES = ("left", "right")


def _case(shop: ObjectBuilder, width: Span, depth: Span, height: Span) -> tuple[float, Span, Span]:
    """Add a body that is open at the front, on legs or not. Return its depth and its spans."""
    deep = shop.any(*depth)
    y = around(0, shop.any(*width))
    floor = 0.05 * shop.chance(0.4)
    z = floor, floor + shop.any(*height)
    shop.shell((0, deep), y, z, "front")
    shop.legs((0, deep), y, floor)
    return deep, y, z


def _shelves(shop: ObjectBuilder, depth: float, y: Span, z: Span, count: int) -> list[Span]:
    rows = shop.cuts(z, count)
    for _, top in rows[:-1]:
        shop.block((0, depth), y, around(top, shop.wall))
    return rows


def _cabinet(shop: ObjectBuilder) -> None:
    depth, y, z = _case(shop, (0.3, 0.55), (0.22, 0.34), (0.28, 0.48))
    for number, row in enumerate(_shelves(shop, depth, y, z, 1 + shop.chance(0.7))):
        columns = shop.cuts(y, 1 + shop.chance(2.5 * (y[1] - y[0]) - 0.2))
        kind = shop.one_of("door", "door", *["drawer", "drawer", "flap", "open"] * bool(number))
        for column, side in zip(columns, ("right", "left"), strict=False):
            if kind == "drawer":
                shop.drawer(column, row, depth)
            elif kind != "open":
                side = side if len(columns) > 1 else shop.one_of(*_SIDES)
                shop.door(column, row, "top" if kind == "flap" else side)


def _dresser(shop: ObjectBuilder) -> None:
    depth, y, z = _case(shop, (0.22, 0.5), (0.22, 0.36), (0.15, 0.46))
    count = max(round((z[1] - z[0]) / shop.any(0.12, 0.22)), 1)
    if shop.chance(0.5):
        shop.block((-0.03, depth), inset(y, -0.02), (z[1], z[1] + shop.wall), shop.trim)
    for row in _shelves(shop, depth, y, z, count):
        shop.drawer(y, row, depth)


def _refrigerator(shop: ObjectBuilder) -> None:
    depth, y, z = _case(shop, (0.2, 0.34), (0.2, 0.3), (0.38, 0.52))
    _shelves(shop, depth, y, z, 4)
    side = shop.one_of(*_SIDES)
    thick = shop.any(0.025, 0.05)
    for row in shop.cuts(z, 1 + shop.chance(0.6)):
        shop.door(y, row, side, thick, decorated=0)


def _microwave(shop: ObjectBuilder) -> None:
    depth, y, z = _case(shop, (0.34, 0.48), (0.22, 0.34), (0.18, 0.3))
    side = shop.one_of(*_SIDES)
    width = shop.any(0.08, 0.12)
    thick = shop.any(0.015, 0.035)
    edge = y[0] + width if side == "left" else y[1] - width
    panel, opening = ((y[0], edge), (edge, y[1]))[:: 1 if side == "left" else -1]
    shop.block((-thick, depth), panel, z, shop.color())
    for row in shop.cuts(inset(z, 0.03), 3):
        dial = around(sum(panel) / 2, 0.035), around(sum(row) / 2, 0.035)
        shop.block((-thick - 0.012, -thick), *dial, shop.trim, 0)
    shop.door(opening, z, side, thick, decorated=0.9)


def _laptop(shop: ObjectBuilder) -> None:
    x = (0, shop.any(0.2, 0.32))
    y = around(0, shop.any(0.28, 0.45))
    base = shop.any(0.022, 0.04)
    shop.block(x, y, (0, base))
    shop.block((0.4 * x[1], 0.9 * x[1]), inset(y, 0.02), (base, base + 0.001), shop.trim)
    shop.block((0.02, 0.3 * x[1]), around(0, 0.09), (base, base + 0.001), shop.color())
    shop.lid(x, y, (base + 0.003, base + shop.any(0.01, 0.018)), "back", shop.any(1.7, 2.2))
    shop.block(inset(x, 0.015), inset(y, 0.015), (base + 0.002, base + 0.003), shop.color())


def _bin(shop: ObjectBuilder) -> None:
    depth = shop.any(0.18, 0.3)
    height = shop.any(0.14, 0.34)
    is_round = shop.chance(0.4)
    x, y = (0, depth), around(0, depth * (1 if is_round else shop.any(0.8, 1.5)))
    if is_round:
        shop.block(x, y, (0, height), axis=2)
        shop.block(inset(x, 0.012), inset(y, 0.012), (height, height + 0.001), shop.color(), 2)
    else:
        shop.shell(x, y, (0, height), "top")
    if shop.chance(0.5):
        shop.block((-0.04, 0.02), around(0, 0.07), (0.015, 0.03), shop.trim)
    z = (height + 0.002, height + shop.any(0.012, 0.045))
    side = shop.one_of(*_SIDES, *["back"] * 4)
    shop.lid(
        inset(x, -0.005), inset(y, -0.005), z, side, shop.any(1.3, 1.9), 2 if is_round else None
    )


def _window(shop: ObjectBuilder) -> None:
    y, z = around(0, shop.any(0.36, 0.58)), (0.0, shop.any(0.32, 0.52))
    width = shop.any(0.02, 0.045)
    thick = shop.any(0.018, 0.028)
    sideways = shop.chance(0.65)
    shop.frame((0, 2 * thick + 0.01), y, z, width)
    shop.block((-0.04, 0.1), y, (0, 0.02))
    y = inset(y, width)
    z = inset(z, width)
    glass = shop.color()
    bar = shop.any(0.018, 0.035)
    whole = y if sideways else z
    first = int(shop.chance(0.5))
    halves = (whole[0], sum(whole) / 2), (sum(whole) / 2, whole[1])
    for track, half in enumerate((first, 1 - first)):
        if not track or shop.chance(0.4):
            shop.slide((1 - 2 * half) * (Y if sideways else Z), 0.44 * (whole[1] - whole[0]))
        x = 0.003 + track * (thick + 0.003), (track + 1) * (thick + 0.003)
        pane = (halves[half], z) if sideways else (y, halves[half])
        shop.frame(x, *pane, bar, shop.facing)
        shop.block(inset(x, 0.006), *pane, glass)
        shop.fixed()


def _switch(shop: ObjectBuilder) -> None:
    y, z = around(0, shop.any(0.3, 0.45)), (0.02, shop.any(0.36, 0.48))
    shop.block((0, shop.any(0.03, 0.1)), y, z)
    shop.block((-0.03, 0.16), y, (0, 0.02), shop.trim)
    middle = sum(z) / 2
    reach = shop.any(0.12, 0.17)
    kind = shop.one_of("rocker", "knife", "slider")
    for column in shop.cuts(inset(y, 0.03), 1 + shop.chance(0.3)):
        across = around(sum(column) / 2, shop.any(0.09, 0.11))
        shop.block((-0.004, 0), inset(across, -0.008), around(middle, 2 * reach), shop.trim)
        if kind == "slider":
            shop.slide(Z, 2 * reach - 0.1)
            shop.block(
                (-shop.any(0.03, 0.06), 0), across, around(middle - reach + 0.05, 0.1), shop.facing
            )
        elif kind == "rocker":
            shop.block((-0.06, 0), inset(across, 0.01), around(middle, 0.03), shop.trim)
            shop.hinge((-0.06, 0, middle), Y, 0.35, -0.35)
            shop.block((-0.08, -0.06), across, around(middle, 2 * reach), shop.facing)
        else:
            shop.hinge((-0.02, 0, middle), Y, 2.6)
            shop.block((-0.03, -0.01), inset(across, 0.015), (middle - reach, middle), shop.facing)
            shop.block((-0.045, -0.005), across, around(middle - reach, 0.06), shop.color())
        shop.fixed()


def _chair(shop: ObjectBuilder) -> None:
    x, y = (0, shop.any(0.2, 0.28)), around(0, shop.any(0.22, 0.34))
    seat = shop.any(0.14, 0.24)
    top = shop.any(0.42, 0.54)
    shop.legs((0.02, x[1] + 0.03), inset(y, -0.02), seat)
    for side in (y[0] - 0.01, y[1] + 0.01):
        shop.block((0.02, x[1]), around(side, 0.02), (seat - 0.02, seat), shop.trim)
        shop.block((x[1], x[1] + 0.025), around(side, 0.02), (seat, top), shop.trim)
    shop.block((x[1], x[1] + 0.015), y, (top - shop.any(0.06, 0.2), top))
    shop.lid(
        x, y, (seat, seat + shop.wall), "back", shop.any(1.3, 1.5), 2 if shop.chance(0.2) else None
    )


def _stapler(shop: ObjectBuilder) -> None:
    y, x = around(0, shop.any(0.3, 0.44)), (0, shop.any(0.08, 0.14))
    side = shop.one_of(*_SIDES)
    height = shop.any(0.06, 0.1)
    shop.block(x, y, (0, 0.03))
    shop.block(x, around(y[side == "left"] * 0.88, 0.05), (0, height), shop.trim)
    shop.lid(x, inset(y, 0.01), (height, height + shop.any(0.025, 0.05)), side, shop.any(0.8, 1.5))
    shop.block(inset(x, 0.02), inset(y, 0.03), (height - 0.02, height), shop.color())


def _toolbox(shop: ObjectBuilder) -> None:
    x = (0, shop.any(0.2, 0.32))
    y = around(0, shop.any(0.26, 0.42))
    top = shop.any(0.08, 0.24)
    shop.shell(x, y, (0, top), "top")
    shop.block(x, around(shop.any(-0.06, 0.06), 0.01), (0, 0.8 * top), shop.trim)
    way = {"left": Y, "right": -Y, "back": X}[shop.one_of(*_SIDES, "back")]
    shop.slide(way, shop.any(0.5, 0.7) * (x[1] if way[0] else 2 * y[1]))
    shop.block(x, y, (top, top + shop.wall), shop.facing)
    if shop.chance(0.6):
        shop.block(around(x[1] / 2, 0.025), around(0, 0.1), (top, top + 0.05), shop.trim)


def _door(shop: ObjectBuilder) -> None:
    double = shop.chance(0.3)
    y, z = around(0, shop.any(0.22, 0.32) + 0.2 * double), (0.0, shop.any(0.42, 0.55))
    width = shop.any(0.02, 0.05)
    shop.frame((0, shop.any(0.03, 0.06)), inset(y, -width), z, width)
    sides = ("right", "left") if double else (shop.one_of(*_SIDES),)
    for leaf, side in zip(shop.cuts(y, len(sides)), sides, strict=True):
        shop.door(leaf, inset(z, width), side, decorated=0.7)


def _oven(shop: ObjectBuilder) -> None:
    depth, y, z = _case(shop, (0.3, 0.45), (0.26, 0.36), (0.32, 0.46))
    top, bottom = z[1] - shop.any(0.05, 0.08), z[0] + (0.11 if shop.chance(0.3) else 0.03)
    shop.block((-0.02, depth), y, (top, z[1]), shop.color())
    shop.block((-0.02, depth), y, (z[0], bottom))
    shop.block((0.02, depth), y, around((top + bottom) / 2, 0.006), shop.trim)
    for column in shop.cuts(inset(y, 0.03), 4):
        middle = sum(column) / 2
        shop.block((-0.035, 0), around(middle, 0.03), around(top + 0.027, 0.03), shop.trim, 0)
        shop.block(around(depth / 2, 0.07), around(middle, 0.07), around(z[1], 0.01), shop.trim, 2)
    shop.door(y, (bottom, top), "bottom", 0.02, decorated=0.8)


def _carton(shop: ObjectBuilder) -> None:
    x = (0, shop.any(0.2, 0.32))
    y = around(0, shop.any(0.28, 0.44))
    top = shop.any(0.1, 0.28)
    shop.wall = 0.006
    shop.facing = shop.paint
    shop.shell(x, y, (0, top), "top")
    shop.block((-0.001, 0), around(0, 0.1), around(top / 2, 0.05), shop.trim)
    flaps = {"left": (0.002, y[1]), "right": (y[0], -0.002)} if shop.chance(0.7) else {"back": y}
    for side, span in flaps.items():
        shop.lid(x, span, (top, top + 0.006), side, shop.any(1.9, 2.6))


def _desk(shop: ObjectBuilder) -> None:
    x = (0, shop.any(0.24, 0.34))
    y = around(0, shop.any(0.4, 0.56))
    top = shop.any(0.28, 0.42)
    z = top - shop.any(0.08, 0.13), top
    shop.legs(x, y, top)
    shop.shell(x, inset(y, 0.04), z, "front")
    shop.block(inset(x, -0.02), inset(y, -0.02), (top, top + shop.wall), shop.color())
    for column in shop.cuts(inset(y, 0.04), 1 + shop.chance(0.5)):
        shop.drawer(column, z, x[1])


def _washer(shop: ObjectBuilder) -> None:
    width, height = shop.any(0.3, 0.42), shop.any(0.4, 0.52)
    shop.block((0, shop.any(0.26, 0.36)), around(0, width), (0, height))
    shop.block((-0.008, 0), around(0, width), (height - 0.07, height), shop.color())
    size = shop.any(0.6, 0.75) * width
    thick = shop.any(0.02, 0.04)
    y = around(0, size)
    z = around(0.44 * height, size)
    left = shop.chance(0.5)
    shop.block((-0.002, 0), inset(y, 0.02), inset(z, 0.02), shop.trim, 0)
    shop.hinge((-0.003, y[left], 0), -Z if left else Z, shop.any(1.4, 1.9))
    shop.block((-thick, -0.003), y, z, shop.facing, 0)
    shop.block((-thick - 0.004, -thick), inset(y, 0.03), inset(z, 0.03), shop.color(), 0)


def _pot(shop: ObjectBuilder) -> None:
    size = shop.any(0.2, 0.34)
    top = shop.any(0.1, 0.22)
    x, y = (0, size), around(0, size)
    shop.block(x, y, (0, top), axis=2)
    shop.block(inset(x, 0.008), inset(y, 0.008), (top, top + 0.001), shop.color(), 2)
    shop.block(around(size / 2, 0.07), inset(y, -0.04), around(0.8 * top, 0.015), shop.trim)
    shop.slide(Z, shop.any(0.14, 0.22))
    shop.block(inset(x, -0.004), inset(y, -0.004), (top + 0.002, top + shop.wall), shop.facing, 2)
    shop.block(around(size / 2, 0.04), around(0, 0.04), (top, top + 0.05), shop.trim, 2)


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
CATEGORIES = TRAINED | HELD_OUT
