"""Builds the site from Markdown that is written to be read in the repository.

The site keeps the repository's paths, so relative links hold in both. A source file or a folder
that a page links to becomes a page too.
"""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[2]
_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")
_AS_THEY_ARE = (".md", ".png", ".webp", ".jpg", ".svg")
_ENVIRONMENTS = (
    "rl_tasks.arms.env.ArmEnv",
    "rl_tasks.cloth.cloth_env.ClothEnv",
    "rl_tasks.push_grasp.push_grasp_env.PushGraspEnv",
    "rl_tasks.articulated.articulated_env.ArticulatedEnv",
)


def on_config(config: MkDocsConfig) -> None:
    """Take the navigation from the README's table, and name anchors as GitHub does."""
    table = (ROOT / "README.md").read_text("utf-8").partition("\n## Documentation")[2]
    pages = re.findall(r"\]\(([\w/-]+\.md)\)", table)
    config.nav = ["README.md", *dict.fromkeys(pages)]
    config.mdx_configs["toc"] = {"permalink": True, "toc_depth": 3, "slugify": _anchor}


def _anchor(title: str, separator: str) -> str:
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", separator)


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Add the README, and all that can be reached from it or from docs/."""
    waiting = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    added = set()
    while waiting:
        path = waiting.pop()
        if path in added or not path.exists():  # MkDocs reports a link to what is missing
            continue
        added.add(path)
        name = _site_name(path.relative_to(ROOT).as_posix(), path)
        if path.suffix in _AS_THEY_ARE and path.suffix != ".md":
            files.append(File.generated(config, name, abs_src_path=str(path)))
            continue
        text = _markdown(path)
        if path.is_dir() or path.suffix == ".md":
            waiting += [_target(path, link) for link in _LINK.findall(text)]
            text = _with_site_links(text, path)
        files.append(
            File.generated(config, name, content=text, inclusion=InclusionLevel.NOT_IN_NAV)
        )


def _target(page: Path, link: str) -> Path:
    return Path(os.path.normpath(page.parent / link))


def _site_name(link: str, target: Path) -> str:
    return link if target.suffix in _AS_THEY_ARE else f"{link.rstrip('/')}.md"


def _with_site_links(text: str, page: Path) -> str:
    return _LINK.sub(lambda link: _site_name(link[0], _target(page, link[0])), text)


def _markdown(path: Path) -> str:
    if path.suffix == ".md":
        return path.read_text("utf-8").replace("<!-- reference -->", _reference())
    head = f"---\nsearch:\n  exclude: true\n---\n# `{path.relative_to(ROOT)}`\n\n"
    if path.is_file():
        return f"{head}````{path.suffix[1:]}\n{path.read_text('utf-8')}\n````\n"
    names = sorted(each.name for each in path.iterdir() if not each.name.startswith((".", "__")))
    return head + "".join(f"- `{name}`\n" for name in names)


def _reference() -> str:
    """Return a section for each row of the table of public names, and the environments."""
    public = (ROOT / "docs" / "api.md").read_text("utf-8").partition("\n## Python")[2]
    rows = re.findall(r"^\| (.+?) \| (`.+) \|$", public.partition("\n## ")[0], re.MULTILINE)
    exported = (ROOT / "src/rl_core/rl_core/api.py").read_text("utf-8")
    sections = {}
    for title, cell in rows:
        names = [name for name in re.findall(r"`(\w+)`", cell) if f'"{name}"' in exported]
        sections[re.sub(r"\[(.*)\].*", r"\1", title)] = [f"rl_core.api.{name}" for name in names]
    scripts = [*sections.pop("Scripts"), "rl_core.library.dataset.TransitionDataset"]
    sections = {"Scripts": scripts, "Environments": list(_ENVIRONMENTS), **sections}
    return "".join(
        f"## {title}\n\n" + "".join(f"::: {name}\n\n" for name in names)
        for title, names in sections.items()
    )
