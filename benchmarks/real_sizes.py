"""Times epochs of the models of `real_models.py`, or of `models.py`, beside Keras."""

import argparse
import math
import statistics
import sys

from compare import parse, show
from models import WORKLOADS
from real_models import REAL_MODELS
from taking_turns import Run, medians

WARM_EPOCHS = 3
"""On a GPU. By the third, ceras has kernels for the batch size. A CPU warms up for one."""


def runs_of(arguments: argparse.Namespace, name: str) -> dict[str, Run]:
    full = {"NVIDIA_TF32_OVERRIDE": "0", "JAX_DEFAULT_MATMUL_PRECISION": "highest"}
    variables = full if arguments.no_tf32 else {}
    case = name, arguments.policy, "gpu" if arguments.gpu else "cpu"
    runs = {"ceras": Run(sys.executable, "real_run.py", "ceras", *case, 1, **variables)}
    for backend in arguments.backends:
        for spacing in (1, 32) if name in WORKLOADS else (1,):
            label = backend if spacing == 1 else f"{backend}, {spacing} steps a call"
            command = arguments.peer_python, "real_run.py", "keras", *case, spacing
            runs[label] = Run(*command, KERAS_BACKEND=backend, **variables)
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="the batch sizes for a GPU")
    parser.add_argument("--small", action="store_true", help="the models of `models.py`, on a GPU")
    parser.add_argument("--no-tf32", action="store_true", help="for ceras, the portable kernels")
    parser.add_argument("--policy", default="float32", help="a dtype policy for all frameworks")
    parser.add_argument("--together", action="store_true", help="compile all at once; takes 60 GB")
    arguments, speedups = parse(parser, WORKLOADS if "--small" in sys.argv else REAL_MODELS), []
    arguments.gpu |= arguments.small
    for names in [arguments.names] if arguments.together else [[x] for x in arguments.names]:
        runs = {(x, label): run for x in names for label, run in runs_of(arguments, x).items()}
        figures = medians(runs, WARM_EPOCHS if arguments.gpu else 1)
        for name in names:
            show(name, rows := {label: row for (x, label), row in figures.items() if x == name})
            ours, *peers = (row["step, ms"] for row in rows.values())
            speedups += [min(peers) / ours] if min(peers, default=math.inf) < math.inf else []
    if speedups:
        print(f"\nBest peer / ceras, geometric mean: {statistics.geometric_mean(speedups):.2f}")


if __name__ == "__main__":
    main()
