"""The manual's examples run, and its links and its API page hold."""

import doctest
import inspect
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import lcsrec
from lcsrec.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODULES = lcsrec, lcsrec.baselines, lcsrec.datasets, lcsrec.evaluation, lcsrec.precompute


def run_command(line):
    result = CliRunner().invoke(main, shlex.split(line, comments=True)[1:], catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_and_commands_lead_somewhere(page):
    text = page.read_text("utf-8")
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), anchor
    for script in re.findall(r"benchmarks/\w+\.py", text):
        assert (ROOT / script).exists()
    for rule in re.findall(r"(?:^|`)make (\w+)", text, re.M):
        assert f"\n{rule}:" in (ROOT / "Makefile").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    monkeypatch.chdir(tmp_path)
    users = 150 if page.name == "tutorial.md" else 50  # only the tutorial shows what they give
    run_command(f"lcsrec demo --users {users} -o .")
    for language, code in re.findall(r"^```(python|pycon|sh)\n(.*?)^```", text, re.S | re.M):
        if language == "python":
            exec(code, names)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert not doctest.DocTestRunner().run(example, clear_globs=False).failed
            names = example.globs
        else:
            for line in re.findall(r"^lcsrec (?!demo).*", code.replace("\\\n", " "), re.M):
                run_command(line)


def code_in(name):
    """The words of a page that are set as code."""
    spans = re.findall(r"```.*?```|`.*?`", (ROOT / "docs" / name).read_text("utf-8"), re.S)
    return set(re.findall(r"[\w-]+", " ".join(spans)))


def test_every_public_name_and_option_is_in_the_manual():
    assert {name for module in MODULES for name in module.__all__} <= code_in("api.md")
    options = (option for command in main.commands.values() for option in command.params)
    flags = {option.opts[0] for option in options if option.opts[0].startswith("-")}
    assert flags <= code_in("commands.md")


def test_every_public_name_has_an_example():
    public = [getattr(module, name) for module in MODULES for name in module.__all__]
    lacking = [one.__name__ for one in public if callable(one) and ">>>" not in (one.__doc__ or "")]
    assert not lacking


def test_signatures_can_be_inspected():
    public = [getattr(module, name) for module in MODULES for name in module.__all__]
    classes = [one for one in public if inspect.isclass(one)]
    members = [member for one in classes for _, member in inspect.getmembers(one)]
    functions = list(filter(inspect.isfunction, public + members))
    assert lcsrec.evaluation.Results.plot_k in functions
    for function in functions:
        inspect.signature(function)  # it evaluates the annotations
