"""The docs' links lead somewhere, and their commands are ones that `rl` takes."""

import re
import shlex

import pytest
from paths import REPOSITORY

from rl_bringup.cli import build_parser
from rl_bringup.commands.launch import find_graph
from rl_bringup.graphs import parse_arguments, split_words

PAGES = [
    REPOSITORY / "README.md",
    REPOSITORY / "CHANGELOG.md",
    REPOSITORY / "CONTRIBUTING.md",
    *sorted(REPOSITORY.glob("docs/*.md")),
]

pytestmark = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)$", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in titles]


def test_commands(page):
    text = page.read_text("utf-8").replace("\\\n", " ")
    text = text.replace("arm_lamps_real", "cloth_real").replace("lamps_sim", "cloth_sim")
    for line in re.findall(r"^ *(?:\./)?rl ((?!exec)[a-z].*)$", text, re.MULTILINE):
        args, unknown = build_parser().parse_known_args(shlex.split(line, comments=True))
        assert not unknown, line
        if args.command == "launch":
            parse_arguments(split_words(args.words), find_graph(args.graph).arguments)
