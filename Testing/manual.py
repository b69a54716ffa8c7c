"""Runs the examples on a page of the manual, be it today's or one kept in `released/`."""

import re
import shlex
from pathlib import Path

from IBSegmentationLib.cli import main
from Testing import CHECKOUT

RELEASED = sorted((CHECKOUT / "Testing" / "released").glob("[0-9]*"))


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def run_python(page, **given):
    """Run the page's examples in one session, and return the names that they leave."""
    found = examples(page, "python")
    assert found
    for example in found:
        exec(compile(example, str(page), "exec"), given)
    return given


def commands(page):
    """The arguments of each line that calls `ibseg`."""
    lines = "".join(examples(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("ibseg ")]


def run_command(arguments):
    """Run it in the current folder, where it must succeed, and leave every file that it names."""
    assert main(arguments) == 0
    assert all(Path(word).exists() for word in arguments if re.search(r"\.[a-z]+$", word))
