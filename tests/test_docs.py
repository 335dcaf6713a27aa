"""Runs the examples in README.md and docs/, each page from top to bottom in a folder of its own.

A fence's first line says how: `sh` must succeed, `sh fails` must exit 1 or 2, `python` is executed, and one with
`title="path"` is written to that path. `sh setup` installs something or starts a server, and is not run here.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


@each_page
def test_examples_run(page, tmp_path, monkeypatch, configs):
    shutil.copytree(configs, tmp_path / "configs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    namespace = {}
    for fence in (token for token in tokens(page) if token.type == "fence"):
        if title := re.search(r'title="(.+?)"', fence.info):
            Path(title[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(title[1]).write_text(fence.content)
        elif fence.info == "python":
            exec(compile("\n" * (fence.map[0] + 1) + fence.content, page, "exec"), namespace)
        elif fence.info in ("sh", "sh fails"):
            done = subprocess.run(["bash", "-e", "-c", fence.content], capture_output=True, text=True)
            assert done.returncode in ((1, 2) if fence.info == "sh fails" else (0,)), (
                fence.content + done.stdout + done.stderr
            )
            assert "Traceback" not in done.stderr
        else:
            assert fence.info in ("sh setup", "text", "yaml", "sql", "json", ""), (
                f"line {fence.map[0] + 1}: unknown fence"
            )


@each_page
def test_links_lead_somewhere(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    links = [token.attrs.get("href") or token.attrs["src"] for token in inline if token.type in ("link_open", "image")]
    for link in (link for link in links if "://" not in link):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], link
