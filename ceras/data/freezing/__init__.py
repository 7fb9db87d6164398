"""A step's function, with its variables as they were when the step was added.

`tf.data` gets that by tracing at once. Here a function may run as Python for every element, so it
is copied together with what it reads. What it changes, such as a counter, is not copied.
"""

from ceras.data.freezing.reach import Reach
from ceras.data.freezing.snapshot import Snapshot, thawed

__all__ = ["Reach", "Snapshot", "thawed"]
