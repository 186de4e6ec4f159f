"""Settings that cannot work are refused by name before anything runs. Old ones are converted."""

import pytest
from paths import VERSION_1
from setups import shipped_setup

from rl_core.contracts.errors import InputError

WRONG = [
    "primitives.lift_height=600",
    "primitives.place_pull=50",
    "primitives.carry_speed=1e-9",
    "primitives.hold_y=-30",
    "primitives.hold_y=-1.5",
    "primitives.max_width=0.01",
    "primitives.blow_offset=10",
    "primitives.nozzle_y=0.45",
    "rig.max_speed=1e-7",
    "rig.max_acceleration=1e-12",
    "rig.min_gripper_distance=80",
    "rig.arms.left.park=[-430,-500,300]",
    "rig.arms.left.base=[-760,0,230]",
    "rig.arms.left.base=[-3,0,0]",
    "rig.arms.left.reach=[0.89,0.33]",
    "rig.arms.left.tool_direction=[0,0,0]",
    "rig.arms.blower.tool_direction=[0,0,-1]",
    "rig.cameras.overhead.focal_length=1.93",
    "scene.heap_centre=[1,0]",
    "scene.heap_scatter=1e308",
    "scene.areal_density=[100,250]",
    "scene.bending_rigidity=[2.0e-5,1.0e-5]",
    "scene.bending_rigidity=[1.2,70]",
    "scene.bend_stiffness=soft",
    "scene.thickness=[1,6]",
    "scene.training_spacing=35",
    "scene.training_split=shirt",
    "perception.grid.size=8",
    "actions.scaled_draws=0",
    "agent.postpone_blow_rounds=-1",
    "agent.grasp_learning.capacity=1000000000",
    "agent.grasp_learning.learning_rate=1000",
]


@pytest.mark.parametrize("setting", WRONG)
def test_a_setting_that_cannot_work_is_named(setting):
    key = setting.partition("=")[0]
    name = "perception.grid" if key.startswith("perception") else key.rpartition(".")[2]
    with pytest.raises(InputError) as raised:
        shipped_setup("cloth", policy="random", overrides=[setting])
    assert name in str(raised.value).replace(setting, "")  # the message repeats what was typed


OLD = "scene.bend_stiffness=[0.05,0.1]"
NEW = "scene.bending_rigidity=[1.0e-6,2.0e-6]"
STORED_RUN = VERSION_1 / "runs" / "cloth"


@pytest.mark.parametrize(
    ("file", "overrides", "expected"),
    [
        ("", [OLD], (20e-6, 40e-6)),
        ("", ["scene.bend_stiffness=[0.05,3]"], (20e-6, 200e-6)),
        ("", [OLD, NEW], (1e-6, 2e-6)),
        ("", [NEW, OLD], (20e-6, 40e-6)),
        ("bend_stiffness: [0.05, 0.1]", [], (20e-6, 40e-6)),
        ("bend_stiffness: [0.05, 0.1]", [NEW], (1e-6, 2e-6)),
        ("bend_stiffness: [0.05, 0.1], bending_rigidity: [1.0e-6, 2.0e-6]", [], (1e-6, 2e-6)),
    ],
)
def test_a_bend_stiffness_becomes_a_rigidity(file, overrides, expected, tmp_path):
    path = tmp_path / "settings.yaml"
    path.write_text(f"scene: {{{file}}}")
    scene = shipped_setup("cloth", policy="random", config=path, overrides=overrides).config.scene
    assert scene.bending_rigidity == pytest.approx(expected)


@pytest.mark.parametrize(("overrides", "expected"), [([], (12e-6, 60e-6)), ([NEW], (1e-6, 2e-6))])
@pytest.mark.parametrize(
    "source", [{"checkpoint": STORED_RUN}, {"config": STORED_RUN / "config.yaml"}]
)
def test_a_stored_run_keeps_its_stiffness(source, overrides, expected):
    setup = shipped_setup("cloth", overrides=overrides, **source)
    assert setup.config.scene.bending_rigidity == pytest.approx(expected)
