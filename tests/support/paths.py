"""Where the tests find the project's files."""

from pathlib import Path

SUPPORT = Path(__file__).resolve().parent
REPOSITORY = SUPPORT.parents[1]
TOY = SUPPORT / "toy"
VERSION_1 = REPOSITORY / "tests" / "formats" / "1"  # files as format version 1 stored them
