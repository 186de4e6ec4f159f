"""Shows a field's comment in the reference. That is where its shape and its unit stand."""

from itertools import takewhile
from typing import Any

import griffe


class FieldComments(griffe.Extension):
    """Makes the comments above and after a field its docstring."""

    def on_attribute_instance(self, *, attr: griffe.Attribute, **_: Any) -> None:
        lines = [line.strip() for line in attr.module.lines[: attr.endlineno]]
        above = takewhile(lambda line: line.startswith("# "), lines[: attr.lineno - 1][::-1])
        comments = [line[2:] for line in above][::-1] + lines[-1].split("  # ")[1:]
        text = " ".join(each for each in comments if not each.startswith(("type:", "noqa")))
        if text and not attr.docstring:
            attr.docstring = griffe.Docstring(text, parent=attr)
