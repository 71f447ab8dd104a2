#!/usr/bin/env python3
"""Write start_order.ld, which has the linker put the functions of a small `check` side by side.

Needs valgrind. A list that is out of date only makes the start slower.
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

ROOT: Path = Path(__file__).resolve().parent.parent
SAMPLES: list[str] = ["checkout.yaml", "inventory.yaml"]
# The hash at the end of a Rust symbol changes with every dependency and compiler, so it is left out.
FUNCTION: re.Pattern[str] = re.compile(r"^fn=(_ZN\S+17h)[0-9a-f]{16}E|^fn=(_?mi_\w+)", re.MULTILINE)


def functions_run(knplan: Path, sample: Path) -> set[str]:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / sample.name).write_bytes(sample.read_bytes())
        profile = Path(folder) / "profile"
        options = ["--quiet", "--demangle=no", "--compress-strings=no", f"--callgrind-out-file={profile}"]
        command = ["valgrind", "--tool=callgrind", *options, str(knplan), "check", sample.name]
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        return {rust or c for rust, c in FUNCTION.findall(profile.read_text())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a release build of knplan")
    knplan = parser.parse_args().binary.resolve()
    names: set[str] = set()
    for sample in SAMPLES:
        names |= functions_run(knplan, ROOT / "fixtures/shop" / sample)
    lines = ["/* Written by scripts/start_order.py. */", "SECTIONS { .text.start : {"]
    # The standard library is small, and its symbols have another form.
    lines.append("*libstd-*:*(.text*) *libcore-*:*(.text*) *liballoc-*:*(.text*)")
    lines += [f"*(.text*.{name}*)" for name in sorted(names)]
    lines.append("} } INSERT BEFORE .text;")
    (ROOT / "start_order.ld").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
