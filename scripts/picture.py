#!/usr/bin/env python3
"""Draw the README's picture from real output: scripts/picture.py target/release/knplan > docs/images/review.svg"""

import html
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FIXTURES: Path = Path(__file__).resolve().parent.parent / "fixtures"
COMMAND: str = "diff --base main"
PATCHES: list[str] = ["canary", "going-public"]
COLOURS: dict[str, str] = {
    "31": "#ff7b72",
    "32": "#7ee787",
    "33": "#e3b341",
    "34": "#79c0ff",
    "35": "#d2a8ff",
    "36": "#56d4dd",
}
STYLES: dict[str, str] = {"1": "font-weight:bold", "2": "fill:#8b949e"} | {c: f"fill:{v}" for c, v in COLOURS.items()}
ESCAPE: re.Pattern[str] = re.compile(r"\x1b\[(\d+)m")
WIDTH: int = 112
COLUMN: float = 8.43
ROW: int = 19
MARGIN: int = 18


def review(knplan: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(FIXTURES / "shop", folder, dirs_exist_ok=True)
        git = ["git", "-C", folder, "-c", "user.name=knplan", "-c", "user.email=knplan@example.com"]
        steps = [["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Base"]]
        for step in steps + [["apply", str(FIXTURES / "pull-requests" / f"{name}.patch")] for name in PATCHES]:
            subprocess.run(git + step, check=True)
        command = [str(knplan), *COMMAND.split(), "--color", "always", "--exit-zero"]
        return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def spans(line: str) -> str:
    drawn: list[str] = []
    styles: list[str] = []
    for index, part in enumerate(ESCAPE.split(line)):
        if index % 2:
            styles = [] if part == "0" else [*styles, STYLES[part]]
        elif part:
            drawn.append(f'<tspan style="{";".join(styles)}">{html.escape(part)}</tspan>')
    return "".join(drawn)


def wrapped(line: str) -> list[str]:
    """A long line goes on in the next, as in a terminal, so that the picture stays legible."""
    rows = [""]
    for word in line.split(" "):
        if len(ESCAPE.sub("", rows[-1] + word)) > WIDTH:
            rows.append("")
        rows[-1] += word + " "
    return [row.rstrip() for row in rows]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    lines = [f"\x1b[2m$ \x1b[0mknplan {COMMAND}", *review(Path(sys.argv[1]).resolve()).splitlines()]
    lines = [row for line in lines for row in wrapped(line)]
    width = round(max(len(ESCAPE.sub("", line)) for line in lines) * COLUMN) + 2 * MARGIN
    height = len(lines) * ROW + 2 * MARGIN
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">')
    print('<rect width="100%" height="100%" rx="8" fill="#0d1117"/>')
    print('<g fill="#e6edf3" font-family="Menlo,Consolas,\'DejaVu Sans Mono\',monospace" font-size="14">')
    for row, line in enumerate(lines):
        print(f'<text x="{MARGIN}" y="{MARGIN + 14 + row * ROW}" xml:space="preserve">{spans(line)}</text>')
    print("</g></svg>")


if __name__ == "__main__":
    main()
