"""Puts kernels in a queue. pyopencl always asks for an event, which is a fifth of the cost."""

import ctypes
import inspect
from collections.abc import Callable
from typing import Any

import pyopencl as cl

Action = tuple[Callable[..., Any], tuple[Any, ...]]
"""A function and its arguments. It returns the event of its command, or None."""


def _through_pyopencl_if_refused(status: int, _: object, arguments: tuple[Any, ...]) -> Any:
    """pyopencl frees garbage if memory is short, and raises the errors that callers know."""
    if not status:
        return None
    queue, kernel, _, first, count, group_size, *_ = arguments
    owners = cl.CommandQueue.from_int_ptr(queue.value), cl.Kernel.from_int_ptr(kernel.value)
    return cl.enqueue_nd_range_kernel(*owners, count[:], group_size[:], first and first[:])


# `PyDLL` keeps the GIL, which a loader's thread would hold for milliseconds. Only on Windows does a
# library not lead to the functions of those that it links.
_enqueue = getattr(ctypes.PyDLL(inspect.getfile(cl.Kernel)), "clEnqueueNDRangeKernel", None)
if _enqueue:
    _enqueue.errcheck = _through_pyopencl_if_refused
_Extent = ctypes.c_size_t * 1


def enqueuing(
    queue: cl.CommandQueue,
    kernel: cl.Kernel,
    items: range,
    group_size: int,
    needs_event: bool,
) -> Action:
    """The caller must keep `queue` and `kernel` alive."""
    if needs_event or not _enqueue:
        first = (items.start,) if items.start else None
        return cl.enqueue_nd_range_kernel, (queue, kernel, (len(items),), (group_size,), first)
    handles = ctypes.c_void_p(queue.int_ptr), ctypes.c_void_p(kernel.int_ptr)
    extents = (_Extent(items.start) if items.start else None), _Extent(len(items))
    return _enqueue, (*handles, 1, *extents, _Extent(group_size), 0, None, None)
