"""Threads, processes and Ctrl-C."""

import multiprocessing
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ukforge


def scaled(factor):
    source = f"""#include <ukforge/device.h>
        UK_KERNEL void k(UK_GLOBAL int *x) {{ x[uk_thread_id_x()] *= {factor}; }}"""
    x = np.arange(64, dtype=np.int32)
    ukforge.run(ukforge.compile(source, arch="gfx942"), args=[x])
    return int(x.sum())


def test_threads_get_their_own_results():
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(scaled, [*range(8)] * 8)) == [2016 * it for it in range(8)] * 8


def test_threads_may_write_parts_of_one_array():
    source = """#include <ukforge/device.h>
        UK_KERNEL void k(UK_GLOBAL volatile int *x, int at) {
          for (int i = 0; i <= 20000; ++i) x[at] = i;
        }"""
    code, x = ukforge.compile(source, arch="gfx942"), np.zeros(8, np.int32)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda at: ukforge.run(code, threads=1, args=[x, np.int32(at)]), range(8)))
    assert (x == 20000).all()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_processes_do_too(method):
    assert scaled(20) == 40320
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(scaled, range(20, 26)).get(120) == [2016 * it for it in range(20, 26)]
    assert scaled(30) == 60480


SCRIPT = """
import signal, threading, time, numpy, ukforge
signal.signal(signal.SIGINT, signal.default_int_handler)
SPIN = '#include <ukforge/device.h>\\nUK_KERNEL void k(UK_GLOBAL volatile int *x) {{ while (!*x); }}'
spin, x = ukforge.compile(SPIN, arch="gfx942"), numpy.zeros(1, "i4")
ENDLESS = "constexpr long f() {{ long n = 0; while (n != -1) n = (n + 2) % 10; return n; }} static_assert(f());"
STEPS = ["-fconstexpr-steps=4000000000"]
# This thread only gets to print if the call has released the GIL.
threading.Timer(1, print, ["running"], {{"flush": True}}).start()
try:
    {call}
except KeyboardInterrupt:
    before = time.process_time()
    time.sleep(0.5)
    assert time.process_time() - before < 0.2, "the work goes on"
    assert ukforge.run(spin, args=[x + 1]).instructions
    print("stopped")
"""


@pytest.mark.parametrize(
    "call",
    [
        "ukforge.run(spin, groups=2, args=[x], instruction_limit=2**60)",
        "ukforge.compile(ENDLESS, arch='gfx942', language='hip', flags=STEPS)",
        "ukforge.profile(ENDLESS, arch='gfx942', language='hip', flags=STEPS)",
        "open('f.cpp', 'w').write(ENDLESS); ukforge.build()",
        "open('f.cpp', 'w').write(ENDLESS); ukforge.run_tests()",
    ],
)
def test_a_long_call_frees_the_gil_and_stops_on_ctrl_c(call, tmp_path):
    manifest = 'flags = ["-fconstexpr-steps=4000000000"]\n[arch.gfx942]\n[arch.gfx950]\n'
    manifest += '[group.endless]\nsources = ["f.cpp"]\n'
    (tmp_path / "arch.toml").write_text(manifest)
    words = [sys.executable, "-c", SCRIPT.format(call=call)]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "running\n"
            time.sleep(0.1)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=30)[0] == "stopped\n"
        finally:
            child.kill()
