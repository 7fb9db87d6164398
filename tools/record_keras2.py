"""Records what Keras 2 answers to the cases in `tests/support`.

Run `python tools/record_keras2.py` on Python 3.11, after `pip install pandas pillow scipy` and
`tensorflow-cpu==2.12.1` for `keras2_cases.py`, or `tensorflow-cpu==2.15.1` for `tf_keras_cases.py`.
"""

import sys
from pathlib import Path

import keras
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support import keras2_cases, tf_keras_cases

if __name__ == "__main__":
    cases = {"2.12": keras2_cases, "2.15": tf_keras_cases}.get(keras.__version__[:4])
    if cases is None:
        sys.exit(f"This needs Keras 2.12 or 2.15, but found {keras.__version__}.")
    from tensorflow import keras as public_keras

    arrays = {
        f"{name} {place:03}": array
        for name, code in cases.CASES.items()
        for place, array in enumerate(keras2_cases.answer(code, public_keras, is_keras_2=True))
    }
    np.savez_compressed(cases.ANSWERS, **arrays)
