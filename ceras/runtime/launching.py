"""The two calls that every step makes for each kernel, straight to the OpenCL loader.

pyopencl asks for an event at each launch, which is a fifth of its cost, and takes longer than a
launch to set an argument that is no buffer.
"""

import ctypes
import inspect
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import pyopencl as cl

Action = tuple[Callable[..., Any], tuple[Any, ...]]
"""A function and its arguments. It returns the event of its command, or None."""
Setter = Callable[[bytes], object]


# After a refusal pyopencl tries. It frees garbage if memory is short, and raises its usual errors.
def _enqueue_again(status: int, _: object, arguments: tuple[Any, ...]) -> Any:
    if not status:
        return None
    queue, kernel, _, first, count, group_size, *_ = arguments
    owners = cl.CommandQueue.from_int_ptr(queue.value), cl.Kernel.from_int_ptr(kernel.value)
    return cl.enqueue_nd_range_kernel(*owners, count[:], group_size[:], first and first[:])


def _set_again(status: int, _: object, arguments: tuple[Any, ...]) -> Any:
    kernel, place, _, value = arguments
    return cl.Kernel.from_int_ptr(kernel.value).set_arg(place, value) if status else None


# `PyDLL` keeps the GIL, which a loader's thread would hold for milliseconds. On Windows a library
# does not lead to the functions of those that it links, and pyopencl makes all calls.
_library = ctypes.PyDLL(inspect.getfile(cl.Kernel))
_IS_REACHABLE = hasattr(_library, "clSetKernelArg")
if _IS_REACHABLE:
    _library.clEnqueueNDRangeKernel.errcheck = _enqueue_again  # type: ignore[assignment]
    _library.clSetKernelArg.errcheck = _set_again  # type: ignore[assignment]
_handle = lru_cache(4096)(ctypes.c_void_p)


@lru_cache(4096)
def _extent(size: int) -> ctypes.Array[ctypes.c_size_t]:
    return (ctypes.c_size_t * 1)(size)


def enqueuing(
    queue: cl.CommandQueue,
    kernel: cl.Kernel,
    items: range,
    group_size: int,
    needs_event: bool,
) -> Action:
    """The caller must keep `queue` and `kernel` alive."""
    if needs_event or not _IS_REACHABLE:
        first = (items.start,) if items.start else None
        return cl.enqueue_nd_range_kernel, (queue, kernel, (len(items),), (group_size,), first)
    handles = _handle(queue.int_ptr), _handle(kernel.int_ptr)
    extents = (_extent(items.start) if items.start else None), _extent(len(items))
    arguments = *handles, 1, *extents, _extent(group_size), 0, None, None
    return _library.clEnqueueNDRangeKernel, arguments


def setter(kernel: cl.Kernel, place: int, size: int) -> Setter:
    """For an argument of `size` bytes that is passed by value. It does not keep `kernel` alive."""
    if not _IS_REACHABLE:
        return partial(kernel.set_arg, place)
    return partial(_library.clSetKernelArg, _handle(kernel.int_ptr), place, ctypes.c_size_t(size))
