"""Opens the transitions that a run has stored."""

from typing import TYPE_CHECKING

from rl_core.contracts.errors import InputError
from rl_core.library.arguments import PathLike, as_path, checked
from rl_core.runs.folder import read_record
from rl_core.runs.resolution import SetupRequest, WeightsSource, resolve
from rl_core.storage.files import learning_folder
from rl_core.storage.replay import list_shards

if TYPE_CHECKING:
    from rl_core.library.dataset import TransitionDataset


@checked
def read_transitions(run: PathLike) -> "TransitionDataset":
    """Open a run's transitions as a PyTorch dataset. They stay on disk until they are indexed.

    Args:
        run: The folder of `train`, or of a launch that learned.

    Raises:
        InputError: The folder holds no transitions, or one of its files is damaged.
    """
    folder = as_path(run).absolute()
    record = read_record(learning_folder(folder))
    if record is None:
        raise InputError(
            f"{folder} is not a run's folder. Give the `out` of a training run. To read a bag, "
            "train from it first."
        )
    shards = list_shards(folder)
    if not shards:
        raise InputError(
            f"{folder} holds no transitions. Evaluations keep none, and nor do policies that learn "
            "only from their own rollouts. Give the `out` of another training run."
        )
    request = SetupRequest(record.task, weights=WeightsSource.FRESH, saved=record.config_layer())
    from rl_core.library.dataset import TransitionDataset  # it imports PyTorch

    return TransitionDataset(shards, record.task, resolve(request).task.spec)
