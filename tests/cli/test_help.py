import os

import click
import pytest

from lcsrec.cli import main


@pytest.mark.parametrize("name", main.commands)
def test_help_is_in_sentences_and_ends_with_an_example_that_runs(lcsrec_command, name):
    command = main.commands[name]
    for option in command.params:
        if isinstance(option, click.Option):
            sentences = option.help.split("  [")[0]
            assert sentences[0].isupper(), option.name
            assert sentences.endswith("."), option.name
    example = lcsrec_command(f"{name} --help").stdout.split("Example:\n")[1].splitlines()
    assert any(line.split()[1] == name for line in example)
    os.remove("ratings.csv")
    if name != "demo":
        lcsrec_command("demo --users 60 -o .")
        lcsrec_command("neighbors ratings.csv --histories -o store")
    for line in example:
        lcsrec_command(line.strip().removeprefix("lcsrec "))


@pytest.mark.parametrize("command", ["neighbors", "fit"])
def test_the_order_of_comparison_is_said(lcsrec_command, command):
    line = f"{command} ratings.csv -o store"
    assert "in order of item id; --order time would" in lcsrec_command(line).stderr
    assert "users oldest first\n" in lcsrec_command(f"{line} --order time").stderr
