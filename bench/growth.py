"""How a build's time and memory grow with the size and the number of its kernels: growth.py LIBRARY

Each program is built with an empty cache, and each of its kernels is launched, which generates its code.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import platforms
import pyopencl as cl

GROUP = 64
STATEMENTS, KERNELS, FACTOR = 100, 10, 10

# The statement that a kernel repeats, and how many times in a kernel of the usual size. Each has its own number N.
SHAPES = {
    "arithmetic": ("x = x * y + N; y = (y ^ x) >> 1;", STATEMENTS),
    "memory": ("v[i + 64 * N] = x; x += v[(x + N) % 4096];", STATEMENTS),
    "divergent branches": ("if (x % 7 == N % 5) v[i + 64 * N] = y; else y += x; x = x * y + N;", STATEMENTS),
    "divergent loops": ("for (uint k = 0; k < x % 4; k++) y = y * x + N; x ^= y;", STATEMENTS // 4),
    "barriers": ("tile[i] = x; barrier(1); x = x * tile[(i + N) % 64] + y; barrier(1);", STATEMENTS // 4),
    "built-ins": ("x += (uint)(99 * exp(sin((float)(x % 9 + N))));", STATEMENTS // 4),
}


def kernel(number: int, statement: str, count: int) -> str:
    body = "\n".join(statement.replace("N", str(number + index + 1)) for index in range(count))
    return f"""kernel void k{number}(global uint *v) {{
        local uint tile[{GROUP}];
        uint i = get_local_id(0), x = v[i], y = v[i + 1];
        {body}
        v[i] = x + y;
    }}\n"""


def program(shape: str, scale: int) -> str:
    if shape in SHAPES:
        statement, count = SHAPES[shape]
        return kernel(0, statement, count * scale)
    return "".join(kernel(number, SHAPES["memory"][0], 10) for number in range(KERNELS * scale))


def compilers() -> Iterator[Path]:
    for arguments in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if arguments.read_bytes().endswith(b"softwarp-compiler\0%d\0" % os.getpid()):
                yield arguments.parent
        except OSError:
            continue


def measure(shape: str, scale: int) -> dict[str, float]:
    """In processor time, which depends less than the clock's on what else the machine is doing."""
    context = cl.Context(cl.get_platforms()[0].get_devices())
    queue = cl.CommandQueue(context)
    data = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.arange(1 << 18, dtype=np.uint32))
    source, start = program(shape, scale), time.process_time()
    built = cl.Program(context, source).build()
    own = time.process_time() - start
    # The time that PyOpenCL takes to make its kernel objects is left out.
    for each in built.all_kernels():
        each.set_arg(0, data)
        start = time.process_time()
        cl.enqueue_nd_range_kernel(queue, each, (GROUP,), (GROUP,)).wait()
        own += time.process_time() - start
    [compiler] = compilers()
    ticks = sum(map(int, (compiler / "stat").read_text().rsplit(")")[-1].split()[11:13]))
    peak = int((compiler / "status").read_text().split("VmHWM:")[1].split()[0])
    return {"seconds": own + ticks / os.sysconf("SC_CLK_TCK"), "MiB": peak / 1024}


def main(library: Path) -> None:
    print(f"| what grows | usual, s | {FACTOR} times, s | ratio | usual, MiB | {FACTOR} times, MiB |")
    print("| --- | --: | --: | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as folder:
        softwarp = platforms.softwarp(library, Path(folder))
        for shape in [*SHAPES, "kernels"]:
            usual, large = (softwarp.measure([sys.executable, "-B", __file__, shape, str(n)]) for n in (1, FACTOR))
            if not usual or not large:
                sys.exit(f"Softwarp failed on {shape}")
            times = f"{usual['seconds']:.2f} | {large['seconds']:.2f} | {large['seconds'] / usual['seconds']:.1f}"
            print(f"| {shape} | {times} | {usual['MiB']:.0f} | {large['MiB']:.0f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[2:]:
        print(json.dumps(measure(sys.argv[1], int(sys.argv[2]))))
    else:
        main(Path(sys.argv[1]))
