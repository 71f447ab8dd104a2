#!/usr/bin/env python3
"""Run the commands in the `console` blocks of the README and the manual, and compare their output with the page's."""

import argparse
import difflib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

TOP: Path = Path(__file__).resolve().parent.parent
PAGES: list[str] = ["README.md", "docs/guide.md", "docs/repositories.md"]
BLOCK: re.Pattern[str] = re.compile(r"(?ms)^```console\n(.*?)^```$")
END_OF_OUTPUT: str = "\x1e"


def commands(block: str) -> list[str]:
    return [line.removeprefix("$ ") for line in block.splitlines() if line.startswith("$ ")]


def outputs(lines: list[str], knplan: Path) -> list[str]:
    """What each command prints. They share one shell, as a reader's would, which starts at the top of the checkout."""
    script = "".join(f"{line}\nprintf '{END_OF_OUTPUT}'\n" for line in lines)
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"HOME": home, "NO_COLOR": "1", "PATH": f"{knplan.parent}:{os.environ['PATH']}"}
        shell = subprocess.run(
            ["bash", "-c", script],
            cwd=TOP,
            env=environment,
            check=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
    return shell.stdout.split(END_OF_OUTPUT)


def with_real_output(page: str, knplan: Path) -> str:
    lines = [line for block in BLOCK.findall(page) for line in commands(block)]
    printed = iter(outputs(lines, knplan))

    def transcript(block: re.Match[str]) -> str:
        steps = [f"$ {line}\n{next(printed)}".rstrip() for line in commands(block[1])]
        return "\n".join(["```console", *steps, "```"])

    return BLOCK.sub(transcript, page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("knplan", type=Path, help="the binary")
    parser.add_argument("--write", action="store_true", help="put the output into the pages")
    arguments = parser.parse_args()
    differences: list[str] = []
    for name in PAGES:
        written = (TOP / name).read_text(encoding="utf-8")
        real = with_real_output(written, arguments.knplan.resolve())
        if arguments.write:
            (TOP / name).write_text(real, encoding="utf-8")
        else:
            differences += difflib.unified_diff(written.splitlines(), real.splitlines(), name, "real", lineterm="")
    if differences:
        sys.exit("\n".join([*differences, "Pass --write to bring the pages up to date."]))


if __name__ == "__main__":
    main()
