"""Names what copying from a web page or a chat leaves in a file, which parsers report obscurely."""

import re

from rl_core.contracts.errors import InputError

_LEFTOVERS = {
    r"^\s*(```|~~~)": "is a Markdown code fence. Delete the fences around the text",
    "^[^#]*[\u00a0\u202f]": "has a no-break space. Replace it with a plain one",
    "^[^#]*[\u200b\u2060]": "has an invisible, zero-width character. Type the line again",
    "^[^#]*[\u201c\u201d]": 'has typographic quotes. Replace them with plain ones (")',
    "^[^#]*\u2212": "has a typographic minus sign. Replace it with a plain one (-)",
}


def refuse_leftovers(text: bytes | str, source: object) -> None:
    """Raise `InputError` for the first leftover, if any. Call it once parsing has failed."""
    if isinstance(text, bytes):
        text = text.decode("utf-8-sig", "replace")
    for number, line in enumerate(text.splitlines(), start=1):
        for pattern, fault in _LEFTOVERS.items():
            if re.search(pattern, line):
                raise InputError(f"{source}, line {number} {fault}.")
