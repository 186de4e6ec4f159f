"""The cloth task's default config and rig, and PyBullet's view of a rig's arms."""

import pytest

from rl_tasks.cloth.config import ClothConfig


@pytest.fixture(scope="session")
def config():
    return ClothConfig()


@pytest.fixture(scope="session")
def rig(config):
    return config.rig


@pytest.fixture(scope="session")
def changed(rig):
    """Builds the shipped rig with some fields of the named arms replaced."""

    def build(**changes):
        arms = {n: arm.model_copy(update=changes.get(n, {})) for n, arm in rig.arms.items()}
        return rig.model_copy(update={"arms": arms})

    return build


def flange_position(scene, arm):
    """Where PyBullet's own forward kinematics put a `PlanningScene`'s last joint: a UR's flange."""
    body = scene._bodies[arm]
    return scene._client.getLinkState(body, 5, computeForwardKinematics=1)[4]
