"""Times the models of `real_models.py` beside Keras. Epochs take turns, to share any drift."""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from compare import Figures, parse, show
from real_models import REAL_MODELS

WARM_EPOCHS, TIMED_EPOCHS = 3, 3
"""On a GPU. By the third, ceras has kernels for the batch size. A CPU warms up for one."""


class Run:
    def __init__(self, arguments: argparse.Namespace, name: str, backend: str) -> None:
        variables = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "KERAS_BACKEND": backend}
        if arguments.no_tf32:
            variables |= {"NVIDIA_TF32_OVERRIDE": "0", "JAX_DEFAULT_MATMUL_PRECISION": "highest"}
        is_ours = backend == "ceras"
        command = [
            sys.executable if is_ours else arguments.peer_python,
            str(Path(__file__).with_name("real_run.py")),
            *("ceras" if is_ours else "keras", name, arguments.policy),
            "gpu" if arguments.gpu else "cpu",
        ]
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | variables,
        )

    def start(self, epochs: int) -> "Run":
        with suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), b"\n" * epochs)
        return self

    def figures(self, epochs: int) -> Figures:
        """Of the last. All are infinite if it has failed, as JAX does on an LSTM in bfloat16."""
        lines = [self.process.stdout.readline() for _ in range(epochs)]
        return json.loads(lines[-1]) if lines[-1] else defaultdict(lambda: math.inf)


def measure(arguments: argparse.Namespace, names: list[str]) -> dict[str, dict[str, Figures]]:
    warm, labels = WARM_EPOCHS if arguments.gpu else 1, ("ceras", *arguments.backends)
    runs = {(name, x): Run(arguments, name, x).start(warm) for name in names for x in labels}
    try:
        for run in runs.values():
            run.figures(warm)
        rounds = [
            {x: run.start(1).figures(1) for x, run in runs.items()} for _ in range(TIMED_EPOCHS)
        ]
    finally:
        for run in runs.values():
            run.process.kill()
    steps = {key: statistics.median(each[key]["step, ms"] for each in rounds) for key in runs}
    rows = {key: figures | {"step, ms": steps[key]} for key, figures in rounds[-1].items()}
    return {name: {label: rows[name, label] for label in labels} for name in names}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="the batch sizes for a GPU")
    parser.add_argument("--no-tf32", action="store_true", help="for ceras, the portable kernels")
    parser.add_argument("--policy", default="float32", help="a dtype policy for all frameworks")
    parser.add_argument("--together", action="store_true", help="compile all at once; takes 60 GB")
    arguments, speedups = parse(parser, REAL_MODELS), []
    for names in [arguments.names] if arguments.together else [[x] for x in arguments.names]:
        for name, rows in measure(arguments, names).items():
            show(name, rows)
            ours, *peers = (row["step, ms"] for row in rows.values())
            speedups += [min(peers) / ours] if min(peers, default=math.inf) < math.inf else []
    if speedups:
        print(f"\nBest peer / ceras, geometric mean: {statistics.geometric_mean(speedups):.2f}")


if __name__ == "__main__":
    main()
