"""Times KerasHub's models, with random weights, on ceras and on Keras 3.15's backends."""

import argparse
import sys

from compare import parse, run, show

CASES = ("gpt2", "gpt2_int8", "smollm2", "smollm2_int8", "distilbert", "distilbert_lora", "vit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="larger batches")
    parser.add_argument("--length", type=int, default=128, help="of the generated text")
    arguments = parse(parser, CASES)
    options = {"gpu": arguments.gpu, "length": arguments.length}
    for name in arguments.names:
        case = name, options, "pretrained_run.py"
        rows = {"ceras": run(sys.executable, "ceras", *case)}
        for backend in arguments.backends:
            rows[backend] = run(arguments.peer_python, "keras", *case, KERAS_BACKEND=backend)
        show(name, rows)


if __name__ == "__main__":
    main()
