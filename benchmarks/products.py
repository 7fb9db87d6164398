"""Matrix products and convolutions beside the device's roof: NumPy on a CPU, cuBLAS on a GPU."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import ceras
from ceras import ops

# Batch, side and channels of the 3x3 convolutions in ResNet-18, and then in ResNet-20.
CONVOLUTIONS = [(16, 56, 64), (16, 28, 128), (16, 14, 256), (16, 7, 512)]
CONVOLUTIONS += [(128, 32, 16), (128, 16, 32), (128, 8, 64)]


def seconds(call: Callable[[], Any], wait: Callable[[], Any]) -> float:
    """The least time for a call, from five bursts that each last at least 0.1 s."""
    count, times = 1, []
    while len(times) < 6:
        start = time.perf_counter()
        for _ in range(count):
            call()
        wait()
        if (elapsed := time.perf_counter() - start) < 0.1:
            count *= 2
        else:
            times.append(elapsed / count)
    return min(times[1:])


def gigaflops(
    function: Callable[..., Any], operations: int, *shapes: tuple[int, ...], dtype: str = "float32"
) -> float:
    inputs = [ops.convert_to_tensor(np.random.randn(*shape), dtype) for shape in shapes]
    run, queue = (
        partial(ceras.function(function), *inputs),
        ceras.get_default_session().device.queue,
    )
    return operations / seconds(run, queue.finish) / 1e9


def roof(is_gpu: bool, tf32: bool, size: int, dtype: str = "float32") -> tuple[str, float]:
    if not is_gpu:
        a, b = np.random.rand(2, size, size).astype("float32")
        return "NumPy", 2 * size**3 / seconds(lambda: a @ b, lambda: None) / 1e9
    import torch

    torch.backends.cuda.matmul.allow_tf32 = tf32
    a, b = torch.randn(2, size, size, device="cuda", dtype=getattr(torch, dtype))
    return "cuBLAS", 2 * size**3 / seconds(lambda: a @ b, torch.cuda.synchronize) / 1e9


def three_passes(image: Any, kernel: Any, upstream: Any) -> Any:
    output = ops.conv(image, kernel, padding="same")
    return output, ceras.grad(output * upstream, [image, kernel])


def main() -> None:
    device = ceras.get_default_session().device
    is_gpu, has_tensor_cores = device.kind == "gpu", device.target.has_tensor_cores
    size = 4096 if is_gpu else 2048
    for tf32 in (False, True) if has_tensor_cores else (False,):
        (ceras.config.enable_tf32 if tf32 else ceras.config.disable_tf32)()
        rate = gigaflops(ops.matmul, 2 * size**3, (size, size), (size, size))
        print(f"\n{'TF32' if tf32 else 'float32'} matmul of size {size}: {rate:,.0f} GFLOP/s")
        if has_tensor_cores or not is_gpu:
            peer, peer_rate = roof(is_gpu, tf32, size)
            print(f"  {rate / peer_rate:.0%} of {peer}'s {peer_rate:,.0f}")
        odd = size - 47
        odd_rate = gigaflops(ops.matmul, 2 * odd**3, (odd, odd), (odd, odd))
        print(f"  of size {odd}: {odd_rate:,.0f}, {odd_rate / rate:.0%} of that")
        for batch, side, channels in CONVOLUTIONS:
            image, kernel = (batch, side, side, channels), (3, 3, channels, channels)
            operations = 3 * 2 * batch * side**2 * 9 * channels**2
            achieved = gigaflops(three_passes, operations, image, kernel, image)
            print(f"  three passes over {image}: {achieved:,.0f}, {achieved / rate:.0%} of matmul")
    for dtype in ("bfloat16", "float16") if has_tensor_cores else ():
        rate = gigaflops(ops.matmul, 2 * size**3, (size, size), (size, size), dtype=dtype)
        _, peer_rate = roof(is_gpu, True, size, dtype)
        print(f"\n{dtype} matmul: {rate:,.0f}, {rate / peer_rate:.0%} of cuBLAS's {peer_rate:,.0f}")


if __name__ == "__main__":
    main()
