"""Runs ceras and the installed Keras backends in turn, and prints their figures as ratios."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from models import WORKLOADS
from taking_turns import Figures

CACHES = ("CERAS_CACHE_DIR", "CUDA_CACHE_PATH")


def run(
    python: str,
    package: str,
    name: str,
    options: dict[str, Any],
    script: str = "one_run.py",
    **variables: str,
) -> Figures:
    command = [python, str(Path(__file__).with_name(script)), package, name]
    done = subprocess.run(
        [*command, json.dumps(options)], env=os.environ | variables, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{package} failed on {name}:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def is_installed(python: str, package: str) -> bool:
    test = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec({package!r}))"
    return subprocess.run([python, "-c", test]).returncode == 0


def measure(
    arguments: argparse.Namespace, name: str
) -> tuple[dict[str, Figures], dict[str, Figures]]:
    options = {"gpu": arguments.gpu, "policy": arguments.policy}
    ours, peers = {}, {}
    with tempfile.TemporaryDirectory() as cache:
        caches = dict.fromkeys(CACHES, cache)
        for label in ("ceras, empty cache", "ceras"):
            ours[label] = run(sys.executable, "ceras", name, options, **caches)
        if arguments.portable:
            ours["ceras, portable"] = run(
                sys.executable, "ceras", name, options, NVIDIA_TF32_OVERRIDE="0", **caches
            )
    for backend in arguments.backends:
        for spacing in (1, 32) if arguments.gpu else (1,):
            label = backend if spacing == 1 else f"{backend}, {spacing} steps a call"
            spaced = options | {"steps_per_execution": spacing}
            peers[label] = run(arguments.peer_python, "keras", name, spaced, KERAS_BACKEND=backend)
    return ours, peers


def parse(parser: argparse.ArgumentParser, known: Collection[str]) -> argparse.Namespace:
    """With the names to run, and the backends that are installed."""
    parser.add_argument("names", nargs="*", help=f"by default all of: {', '.join(known)}")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python that has Keras")
    parser.add_argument("--backends", nargs="*", default=["jax", "tensorflow", "torch"])
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"nothing is called {', '.join(sorted(unknown))}")
    arguments.backends = [
        backend
        for backend in arguments.backends
        if all(is_installed(arguments.peer_python, package) for package in ("keras", backend))
    ]
    arguments.names = arguments.names or list(known)
    return arguments


def show(name: str, rows: dict[str, Figures]) -> None:
    columns = list(rows["ceras"])
    print(f"\n{name:28}" + "".join(f"{column:>20}" for column in columns))
    for label, row in rows.items():
        print(f"  {label:26}" + "".join(f"{row[key]:20.4g}" for key in columns), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="longer epochs, and steps_per_execution")
    parser.add_argument("--portable", action="store_true", help="also ceras without tensor cores")
    parser.add_argument("--policy", default="float32", help="a dtype policy for all frameworks")
    arguments, speedups = parse(parser, WORKLOADS), []
    for name in arguments.names:
        ours, peers = measure(arguments, name)
        rows, columns = ours | peers, list(ours["ceras"])
        if peers:
            best = {column: min(peer[column] for peer in peers.values()) for column in columns}
            rows["best peer / ceras"] = {key: best[key] / ours["ceras"][key] for key in columns}
            speedups.append(rows["best peer / ceras"]["step, ms"])
        show(name, rows)
    if speedups:
        print(
            f"\nStep, best peer / ceras, geometric mean: {statistics.geometric_mean(speedups):.2f}"
        )


if __name__ == "__main__":
    main()
