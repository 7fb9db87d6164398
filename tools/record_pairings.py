"""Records what Keras on TensorFlow answers to the cases in `tests/support/pairings.py`.

Run `python tools/record_pairings.py` after `pip install tensorflow-cpu 'keras==3.16.*'`.
"""

import itertools
import json
import sys
from functools import partial
from pathlib import Path

import keras
import tensorflow as tf

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support import pairings

if __name__ == "__main__":
    if keras.backend.backend() != "tensorflow":
        sys.exit("This needs Keras on TensorFlow. Set KERAS_BACKEND=tensorflow.")
    eager = itertools.product(pairings.ACTIVATIONS, pairings.LOSSES, (False, True))
    acts = {case: partial(pairings.taped, keras, tf.GradientTape, *case) for case in eager}
    acts |= {case: partial(pairings.trained, keras, *case) for case in pairings.IN_MODELS}
    lines = []
    for case, act in acts.items():
        numbers, warns = pairings.warned(act)
        answer = [warns, *(float(f"{number:.7g}") for number in numbers)]
        lines.append(f"{json.dumps(pairings.key(*case))}: {json.dumps(answer)}")
    pairings.ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
