"""The manual's examples run, its links lead somewhere, and the reference is complete."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import pytest

import cosmoconcord as cc

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run.*-->\n+)?^```(python|console)\n((?s:.*?))^```", re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_resolve(page, data, command, tmp_path, monkeypatch):
    text, namespace = page.read_text(), {"__name__": "__main__"}
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").symlink_to(data)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for is_skipped, language, code in BLOCK.findall(text):
        if language == "python" and not is_skipped:
            exec(compile(code, str(page), "exec"), namespace)
        elif not is_skipped:
            for line in re.findall(
                r"^\$ cosmoconcord (.*)", code.replace("\\\n", ""), re.MULTILINE
            ):
                status, _, errors = command(*shlex.split(line, comments=True))
                assert status == 0, errors
    for target in re.findall(r"\]\((?!https?:)([^)#\s]+)", text):
        assert (page.parent / target).exists(), target


def test_docstring_examples_and_the_reference_cover_the_public_names():
    reference = (ROOT / "docs" / "api.md").read_text()
    assert [name for name in cc.__all__ if f"`{name}" not in reference] == []
    for module in {getattr(cc, name).__module__ for name in cc.__all__ if name != "plots"}:
        assert doctest.testmod(importlib.import_module(module)).failed == 0, module
