"""Runs one whole program on the only visible platform: programs.py NAME

Checks its result, and prints the best time of one step, copies included, after the first has built the kernels.
"""

import ctypes
import json
import os
import sys
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

Step = Callable[[], object]
RANDOM = np.random.default_rng(1)


def sgemm() -> Step:
    import pyopencl as cl

    size, row_major, not_transposed = ctypes.c_size_t(1024), 101, 111
    a, b = RANDOM.random((2, size.value, size.value), np.float32)
    product = np.zeros_like(a)
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=matrix) for matrix in (a, b, product)]
    left, right, result = ((ctypes.c_void_p(buffer.int_ptr), ctypes.c_size_t(0), size) for buffer in buffers)
    multiply = ctypes.CDLL("libclblast.so.1").CLBlastSgemm
    shape = (row_major, not_transposed, not_transposed, size, size, size)

    def step() -> None:
        handle = ctypes.byref(ctypes.c_void_p(queue.int_ptr))
        assert multiply(*shape, ctypes.c_float(1), *left, *right, ctypes.c_float(0), *result, handle, None) == 0
        cl.enqueue_copy(queue, product, buffers[2])

    step()
    np.testing.assert_allclose(product, a @ b, rtol=1e-4)
    return step


def halide() -> Step:
    import halide as hl

    side, radius = 2048, 3
    picture = RANDOM.random((side, side), np.float32)
    x, y, block_x, block_y, thread_x, thread_y = (hl.Var() for _ in range(6))
    padded, across, contrast = hl.BoundaryConditions.repeat_edge(hl.Buffer(picture)), hl.Func(), hl.Func()
    offsets = range(-radius, radius + 1)
    across[x, y] = sum(padded[x + offset, y] for offset in offsets)
    mean = sum(across[x, y + offset] for offset in offsets) / len(offsets) ** 2
    contrast[x, y] = hl.tanh(3 * (padded[x, y] - mean))
    expected = np.array(contrast.realize([side, side], hl.get_host_target()))

    scheduled = hl.Func()
    scheduled[x, y] = contrast[x, y]
    scheduled.gpu_tile(x, y, block_x, block_y, thread_x, thread_y, 32, 8)
    across.compute_at(scheduled, block_x).gpu_threads(x, y)
    target, output = hl.get_host_target().with_feature(hl.TargetFeature.OpenCL), hl.Buffer(hl.Float(32), [side, side])

    def step() -> None:
        scheduled.realize(output, target)
        output.copy_to_host()

    step()
    np.testing.assert_allclose(np.array(output), expected, atol=1e-4)
    return step


def tinygrad() -> Step:
    os.environ.update(DEV="CL", CACHELEVEL="0")
    from tinygrad import Context, Tensor, TinyJit, nn

    images = Tensor(RANDOM.random((64, 1, 28, 28), np.float32)).realize()
    labels = Tensor(RANDOM.integers(10, size=64, dtype=np.int32)).realize()
    Tensor.manual_seed(1)
    first, second, last = nn.Conv2d(1, 16, 5), nn.Conv2d(16, 32, 5), nn.Linear(512, 10)
    optimizer = nn.optim.Adam(nn.state.get_parameters([first, second, last]))

    layers: list[Any] = [first, Tensor.relu, Tensor.max_pool2d, second, Tensor.relu, Tensor.max_pool2d]
    layers += [lambda features: features.flatten(1), last]

    def train() -> Tensor:
        with Context(TRAINING=1):
            optimizer.zero_grad()
            loss = images.sequential(layers).sparse_categorical_crossentropy(labels).backward()
            return loss.realize(*optimizer.schedule_step())

    compiled = TinyJit(train)
    losses = [compiled().item() for _ in range(5)]
    assert losses[-1] < losses[0], losses
    return lambda: compiled().item()


PROGRAMS = {"sgemm": sgemm, "halide": halide, "tinygrad": tinygrad}

if __name__ == "__main__":
    print(json.dumps({"step": min(timeit.repeat(PROGRAMS[sys.argv[1]](), number=1, repeat=5))}))
