"""Times what a user waits for where shapes vary or loops are plain Python, beside Keras."""

import argparse
import sys
import tempfile

from compare import CACHES, parse, run, show
from waiting_cases import CASES


def main() -> None:
    arguments = parse(argparse.ArgumentParser(description=__doc__), CASES)
    for name in arguments.names:
        rows = {}
        with tempfile.TemporaryDirectory() as cache:
            caches = dict.fromkeys(CACHES, cache)
            for label in ("ceras, empty cache", "ceras"):
                rows[label] = run(sys.executable, "ceras", name, {}, "waiting_cases.py", **caches)
            for backend in arguments.backends:
                variables = caches | {"KERAS_BACKEND": backend}
                python = arguments.peer_python
                rows[backend] = run(python, "keras", name, {}, "waiting_cases.py", **variables)
        show(name, rows)


if __name__ == "__main__":
    main()
