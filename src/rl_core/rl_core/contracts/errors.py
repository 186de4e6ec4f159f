"""The errors that reach users as one message instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class RobotLearningError(Exception):
    """A run failed for a reason that the message states. Commands exit with status 1."""


class InputError(RobotLearningError):
    """An argument or a file is wrong; the message names cause and remedy. Exit status 2."""


def unknown_choice(kind: str, value: str, choices: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `choices`, with a guess at what was meant."""
    names = sorted(choices)
    guesses = get_close_matches(value, names, n=1)
    guess = f" Did you mean {guesses[0]!r}?" if guesses else ""
    return InputError(f"Unknown {kind} {value!r}.{guess} Choose from: {', '.join(names)}.")
