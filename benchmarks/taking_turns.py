"""Processes that warm up together, and are then timed in turn, so that they share any drift."""

import json
import math
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from pathlib import Path

Figures = dict[str, float]
TIMED_TURNS = 3


class Run:
    """`script` must end by calling `answer`."""

    def __init__(self, python: str, script: str, *arguments: object, **variables: str) -> None:
        self.process = subprocess.Popen(
            [python, str(Path(__file__).with_name(script)), *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} | variables,
        )

    def start(self, turns: int) -> "Run":
        with suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), b"\n" * turns)
        return self

    def figures(self, turns: int) -> Figures:
        """Of the last. All are infinite if it has failed, as JAX does on an LSTM in bfloat16."""
        lines = (line for line in self.process.stdout if line.startswith("{"))
        found = [next(lines, "") for _ in range(turns)]
        return json.loads(found[-1]) if found[-1] else defaultdict(lambda: math.inf)


def medians(runs: Mapping[Hashable, Run], warm_turns: int) -> dict[Hashable, Figures]:
    try:
        for run in [run.start(warm_turns) for run in runs.values()]:
            run.figures(warm_turns)
        turns = [
            {x: run.start(1).figures(1) for x, run in runs.items()} for _ in range(TIMED_TURNS)
        ]
    finally:
        for run in runs.values():
            run.process.kill()
    return {
        key: last | {name: statistics.median(each[key][name] for each in turns) for name in last}
        for key, last in turns[-1].items()
    }


def answer(take_a_turn: Callable[[], Figures]) -> None:
    """Once for each line of input."""
    for _ in sys.stdin:
        print(f"\n{json.dumps(take_a_turn())}", flush=True)
