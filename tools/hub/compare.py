"""Compares tiny backbones of KerasHub on ceras and on Keras, and lists those that differ.

Keras needs an environment of its own, with `keras==3.15.*`, `keras-hub` and `jax`. With no names,
it takes about 20 minutes and rewrites the list in the manual.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs/pretrained.md"
TOLERANCE = 1e-3
_GENERATED = re.compile(r"(?<=<!-- generated -->\n).*(?=<!-- end of generated -->)", re.DOTALL)


def results(command: list[str], side: str, folder: str, names: list[str]) -> dict[str, dict]:
    script = str(Path(__file__).with_name("one_side.py"))
    variables = os.environ | {"KERAS_BACKEND": "jax", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
    done = subprocess.run(
        [*command, script, side, folder, *names], env=variables, stdout=subprocess.PIPE, check=True
    )
    lines = (json.loads(x) for x in done.stdout.splitlines() if x.startswith(b"{"))
    return {x.pop("name"): x for x in lines}


def problem(theirs: dict, ours: dict) -> str | None:
    if "failure" in theirs:
        return f"Not compared, as it fails on Keras too (`{theirs['failure']}`)"
    if "failure" in ours:
        return f"`{ours['failure']}`"
    if not all(x <= TOLERANCE for x in ours.values()):
        return f"Off by {ours['forwards']:.0e} forwards, and by {ours['step']:.0e} in a step"
    return None


def summary(theirs: dict[str, dict], ours: dict[str, dict]) -> str:
    problems = {x: found for x in theirs if (found := problem(theirs[x], ours[x]))}
    count = f"{len(theirs) - len(problems)} of {len(theirs)} backbones match.\n"
    rows = "".join(f"| {name} | {text} |\n" for name, text in problems.items())
    return count + f"\n| The others | Why |\n|---|---|\n{rows}" * bool(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keras_python", help="the Python that has Keras")
    parser.add_argument("names", nargs="*", help="such as Bert or GPT2")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        theirs = results([arguments.keras_python], "record", folder, arguments.names)
        ours = results([sys.executable, "-m", "ceras", "run"], "check", folder, arguments.names)
    print(text := summary(theirs, ours))
    if not arguments.names:
        PAGE.write_text(_GENERATED.sub(lambda _: text, PAGE.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
