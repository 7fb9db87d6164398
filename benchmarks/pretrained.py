"""Times KerasHub's models, with random weights, on ceras and on Keras 3.15's backends."""

import argparse
import sys

from compare import parse, show
from taking_turns import Run, medians

CASES = ("gpt2", "gpt2_int8", "smollm2", "smollm2_int8", "distilbert", "distilbert_lora", "vit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="larger batches")
    parser.add_argument("--length", type=int, default=128, help="of the generated text")
    parser.add_argument("--together", action="store_true", help="compile all at once")
    arguments = parse(parser, CASES)

    def started(name: str, backend: str) -> Run:
        python = sys.executable if backend == "ceras" else arguments.peer_python
        case = backend, name, "gpu" if arguments.gpu else "cpu", arguments.length
        return Run(python, "pretrained_run.py", *case, KERAS_BACKEND=backend)

    labels = "ceras", *arguments.backends
    for names in [arguments.names] if arguments.together else [[x] for x in arguments.names]:
        runs = {(name, label): started(name, label) for name in names for label in labels}
        figures = medians(runs, 2 if arguments.gpu else 1)
        for name in names:
            show(name, {label: figures[name, label] for label in labels})


if __name__ == "__main__":
    main()
