"""The writer of bags."""

import pytest

from rl_core.contracts.errors import InputError
from rl_core.storage.bags.writer import BagWriter


def test_a_recorder_adds_to_no_folder_but_its_own(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already holds other files"), BagWriter(tmp_path):
        pass
    (tmp_path / "other_0.mcap").write_bytes(bytes(100))
    with pytest.raises(InputError, match="another recorder"), BagWriter(tmp_path):
        pass
    with BagWriter(tmp_path / "a"), pytest.raises(InputError, match="Another recorder is using"):
        BagWriter(tmp_path / "a").__enter__()
