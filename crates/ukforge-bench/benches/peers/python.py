"""Prints the medians that python.rs reports. Its argument is the `ukforge` program."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import ukforge

SOURCE = """#include <ukforge/device.h>
UK_KERNEL void add(UK_GLOBAL float *x, UK_GLOBAL float *y, UK_GLOBAL float *sum, float a) {
  sum[uk_thread_id_x()] += a * x[uk_thread_id_x()] + y[uk_thread_id_x()];
}"""


def median(rounds: int, work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    work()
    return statistics.median(once() for _ in range(rounds))


def in_new_process(code: str) -> float:
    script = f"import time; t = time.perf_counter(); {code}; print(time.perf_counter() - t)"
    words = [sys.executable, "-c", script]
    return statistics.median(float(subprocess.check_output(words)) for _ in range(21))


def command(words: str) -> float:
    return median(21, lambda: subprocess.check_output([sys.argv[1], *words.split()]))


def hit() -> None:
    assert ukforge.compile(SOURCE, arch="gfx942").cache == "hit"


def launch(length: int) -> float:
    x, y, total = (np.ones(length, np.float32) for _ in range(3))
    seconds = median(201, lambda: ukforge.run(code, args=[x, y, total, np.float32(2)]))
    assert total[63] == 1 + 3 * 202
    return seconds


code = ukforge.compile(SOURCE, arch="gfx942")
Path("k.c").write_text(SOURCE)
lookup = "ukforge.lookup('gfx942', 'uk_amdgpu_argmax_f32i32')"
medians = {
    "import": in_new_process("import ukforge"),
    "first_lookup": in_new_process(f"import ukforge; {lookup}"),
    "import_numpy": in_new_process("import numpy"),
    "hit": median(1001, hit),
    "hit_as_command": command("compile --arch gfx942 k.c -o k.hsaco"),
    "launch": launch(64),
    "large_launch": launch(1 << 18),
    "launch_as_command": command("run k.hsaco out=x:256 out=y:256 out=sum:256 f32=2"),
}
print(json.dumps(medians))
