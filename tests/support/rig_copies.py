"""The shipped rigs, and changed copies of them."""

from paths import REPOSITORY

from rl_core.config.layers import file_layer, yaml_text

RIGS = REPOSITORY / "config" / "rigs"
# Those that serve cloth.
NAMES = sorted({path.stem for path in RIGS.glob("*.yaml")} - {"ur5e_suction", "mobile_base"})


def _merged(base, changes):
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    merged = base | {key: _merged(base.get(key), value) for key, value in changes.items()}
    return {key: value for key, value in merged.items() if value is not None}


def rig_copy(folder, name="three_ur5e", *layers, **changes):
    """Write a shipped rig with `changes` merged in; None removes a key."""
    values = file_layer(RIGS / f"{name}.yaml").values
    for layer in (*layers, changes):
        values = _merged(values, layer)
    (folder / "rig.yaml").write_text(yaml_text(values))
    return folder / "rig.yaml"
