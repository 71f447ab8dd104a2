#!/usr/bin/env python3
"""Time knplan beside yq and kustomize, which only read and print the same YAML. Prints a Markdown table.

Needs mikefarah's yq and kustomize on PATH.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SERVICE: str = """\
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: app-{number}
  namespace: {namespace}
  labels:
    app.kubernetes.io/name: app-{number}
    app.kubernetes.io/part-of: shop
  annotations:
    serving.knative.dev/rollout-duration: 300s
spec:
  template:
    metadata:
      annotations:
        autoscaling.knative.dev/min-scale: "1"
        autoscaling.knative.dev/max-scale: "20"
        autoscaling.knative.dev/target: "80"
    spec:
      serviceAccountName: app
      containers:
      - name: app
        image: registry.example/shop/app-{number}:v{version}
        ports:
        - containerPort: 8080
        env:
        - name: LOG_LEVEL
          value: info
        - name: DATABASE_URL
          valueFrom:
            secretKeyRef:
              name: database
              key: url
        resources:
          requests:
            cpu: 250m
            memory: 256Mi
          limits:
            memory: 512Mi
        readinessProbe:
          httpGet:
            path: /ready
        livenessProbe:
          httpGet:
            path: /alive
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    mebibytes: float


def run(command: list[str], folder: Path, output: str = os.devnull) -> Cost:
    with open(folder / output, "wb") as stdout:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, stdout=stdout, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    # A diff that finds nothing has not done its work.
    if child.returncode != (1 if "diff" in command else 0):
        sys.exit(f"`{' '.join(command)}` exited with {child.returncode}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def write_fleet(size: int, folder: Path, knplan: str) -> None:
    """Most Services share a namespace, so that a scan of it would show. Every tenth has a new image in changed.yaml."""
    for name, new_version in [("fleet.yaml", 1), ("changed.yaml", 2)]:
        with open(folder / name, "w") as file:
            for number in range(size):
                namespace = "shop" if number % 5 else f"team-{number % 100}"
                file.write(SERVICE.format(number=number, namespace=namespace, version=1 if number % 10 else new_version))
    (folder / "kustomization.yaml").write_text("resources: [fleet.yaml]\n")
    run([knplan, "render", "--all", "fleet.yaml"], folder, "live.yaml")


def race(size: int, rounds: int, lines: list[str], knplan: str) -> None:
    """The commands take turns, so that they meet the same load."""
    commands = [[knplan if word == "knplan" else word for word in line.split()] for line in lines]
    with tempfile.TemporaryDirectory() as folder:
        write_fleet(size, Path(folder), knplan)
        costs = [[run(command, Path(folder)) for command in commands] for _ in range(rounds)]
    for line, runs in zip(lines, zip(*costs)):
        wall, cpu, mebibytes = map(min, zip(*runs))
        print(f"| {size:,} | `{line}` | {wall * 1000:,.0f} | {cpu * 1000:,.0f} | {mebibytes:,.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a release build of knplan")
    knplan = str(parser.parse_args().binary.resolve())
    check, render = "knplan check fleet.yaml", "knplan render fleet.yaml"
    diff = "knplan diff changed.yaml --live live.yaml"
    print("| Services | Command | Wall, ms | CPU, ms | Memory, MiB |\n|--:|---|--:|--:|--:|")
    race(1, 30, [check, "yq . fleet.yaml"], knplan)
    race(1_000, 3, [check, render, "yq . fleet.yaml", "kustomize build .", diff, "yq .kind live.yaml"], knplan)
    race(10_000, 3, [check, render, diff], knplan)


if __name__ == "__main__":
    main()
