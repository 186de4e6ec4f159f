"""Reads a path as `--scene` does."""

import pytest

from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles
from rl_tasks.articulated.assets.catalogues import read_catalogue
from rl_tasks.articulated.config import SceneConfig

CONFIG = SceneConfig(size=0.48)


def catalogue(path):
    return read_catalogue(SceneFiles(path), CONFIG)


def refusal(path):
    with pytest.raises(InputError) as caught:
        catalogue(path)
    assert str(path) in str(caught.value)
    return str(caught.value)


def folders(found):
    return {
        split: sorted(file.path.parent.name for files in categories.values() for file in files)
        for split, categories in found.objects.items()
    }
