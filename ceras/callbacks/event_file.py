"""TensorBoard's event files. Importing this module needs the extra `tensorboard`."""

import io
import os
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter


class EventFile:
    """The summaries of one run. Each call appends and closes, so a crash loses nothing."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"events.out.tfevents.{time.time_ns()}.{os.getpid()}"
        self._append(file_version="brain.Event:2")

    def _append(self, **fields: object) -> None:
        with self.path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())

    def _summarize(self, step: int, *values: dict[str, Any]) -> None:
        self._append(step=step, summary={"value": values})

    def scalars(self, values: dict[str, Any], step: int) -> None:
        """An array counts as its mean, as in the progress bar."""
        means = {tag: np.mean(x) for tag, x in values.items() if not isinstance(x, str)}
        self._summarize(step, *({"tag": tag, "simple_value": x} for tag, x in means.items()))

    def histogram(self, tag: str, array: np.ndarray, step: int) -> None:
        finite = array[np.isfinite(array)].astype("float64")
        counts, edges = np.histogram(finite, 30)
        sums = {"num": finite.size, "sum": finite.sum(), "sum_squares": finite @ finite}
        buckets = {"min": edges[0], "max": edges[-1], "bucket": counts, "bucket_limit": edges[1:]}
        self._summarize(step, {"tag": tag, "histo": sums | buckets})

    def image(self, tag: str, array: np.ndarray, step: int) -> None:
        """A grey picture of a matrix, from black at its least value to white at its greatest."""
        array = np.nan_to_num(array.astype("float64"), posinf=0, neginf=0)
        grey = (array - array.min()) / (np.ptp(array) or 1) * 255
        Image.fromarray(grey.astype("uint8")).save(png := io.BytesIO(), "PNG")
        size = {"height": array.shape[0], "width": array.shape[1], "colorspace": 1}
        self._summarize(
            step, {"tag": tag, "image": size | {"encoded_image_string": png.getvalue()}}
        )

    def graph(self, model_json: str) -> None:
        plugin = {"plugin_data": {"plugin_name": "graph_keras_model", "content": b"1"}}
        text = {"dtype": "DT_STRING", "string_val": [model_json.encode()]}
        self._summarize(0, {"tag": "keras", "metadata": plugin, "tensor": text})
