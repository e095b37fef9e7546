"""The manual's examples run, and its links and its API page hold."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import lcsrec
from lcsrec.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run_command(line):
    result = CliRunner().invoke(main, shlex.split(line, comments=True)[1:], catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    text, names = page.read_text("utf-8"), {}
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    monkeypatch.chdir(tmp_path)
    run_command("lcsrec demo --users 150 -o .")
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.S | re.M):
        if language == "python":
            exec(code, names)
        for line in re.findall(r"^lcsrec (?!demo).*", code.replace("\\\n", " "), re.M) * (
            language == "sh"
        ):
            run_command(line)


def test_every_public_name_and_option_is_in_the_manual():
    api, commands = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("api.md", "commands.md")
    )
    modules = lcsrec, lcsrec.baselines, lcsrec.datasets, lcsrec.evaluation, lcsrec.precompute
    assert not [
        name for module in modules for name in module.__all__ if not re.search(rf"\b{name}\b", api)
    ]
    flags = {
        option.opts[0]
        for command in main.commands.values()
        for option in command.params
        if option.opts[0][0] == "-"
    }
    assert not [flag for flag in flags if not re.search(rf"{flag}\b", commands)]
