"""The setups that tests start from."""

from rl_core.runs.resolution import SetupRequest, WeightsSource, resolve


def shipped_setup(task, **options):
    return resolve(SetupRequest(task, **options))


def fresh_setup(task, **options):
    """With no weights, unless the options name a checkpoint."""
    return resolve(SetupRequest(task, weights=WeightsSource.FRESH, **options))
