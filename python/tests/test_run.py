"""Launches on arrays and tensors."""

import pickle

import ml_dtypes
import numpy as np
import pytest
import torch

import ukforge

SOURCE = """#include <ukforge/device.h>
UK_KERNEL void copy(const UK_GLOBAL uk_u8 *from, UK_GLOBAL uk_u8 *to, int n) {
  for (int i = 0; i < n; ++i) to[i] = from[i];
}
UK_KERNEL void negate(UK_GLOBAL float *x, long step) { x[uk_thread_id_x() * step] *= -1; }
UK_KERNEL void address(UK_GLOBAL void *x, UK_GLOBAL long *out) { *out = (long)x; }
struct Pair { short a; double b; };
UK_KERNEL void values(UK_GLOBAL double *out, bool b, uk_f16 h, uk_bf16 g, struct Pair p) {
  *out = b + (double)h + (double)g + p.a + p.b;
}
int calls;
UK_KERNEL void count(UK_GLOBAL int *out) { *out = ++calls; }
"""
NARROW = "bfloat16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu"


@pytest.fixture(scope="module")
def code():
    return ukforge.compile(SOURCE, arch="gfx942", flags=["-g"])


def copy(code, source, target, count, **options):
    return ukforge.run(code, "copy", threads=1, args=[source, target, np.int32(count)], **options)


def test_the_interface_of_the_design(arch):
    source = """#include <ukforge/device.h>
        UK_KERNEL void kernel(UK_GLOBAL int *x, int n) { x[uk_thread_id_x()] *= n; }"""
    code, x = ukforge.compile(source, arch=arch, language="c"), np.arange(64, dtype=np.int32)
    run = ukforge.run(code, "kernel", groups=1, threads=64, args=[x, np.int32(5)])
    assert x.tolist() == list(range(0, 320, 5))
    assert run.instructions == sum(run.classes.values()) > 0


def test_values_are_passed_by_their_types(code):
    out, pair = np.zeros(()), np.array((300, 0.125), np.dtype("i2,f8", align=True))[()]
    ukforge.run(code, "values", args=[out, True, np.float16(2.5), ml_dtypes.bfloat16(-8), pair])
    assert out == 1 + 2.5 - 8 + 300.125


@pytest.mark.parametrize("name", NARROW.split())
def test_narrow_floats_of_numpy_and_torch_agree(code, name):
    values = [0.5, 1, 2, 4]
    array, tensor = (
        np.array(values, getattr(ml_dtypes, name)),
        torch.ones(4).to(getattr(torch, name)),
    )
    copy(code, array, tensor, array.nbytes)
    assert tensor.float().tolist() == values


def test_elements_of_under_a_byte_are_packed(code):
    packed = np.zeros(3, np.uint8)
    copy(code, np.array([0.5, 6, -1], ml_dtypes.float4_e2m1fn), packed, 2)
    assert packed.tolist() == [0x71, 0x0A, 0]
    sixes = np.zeros(4, ml_dtypes.float6_e2m3fn)
    copy(code, np.array([0b01_001000, 0b0000_0100, 0b101000_01], np.uint8), sixes, 3)
    assert sixes.astype(float).tolist() == [1, 2.25, 2, -1]


def test_overlapping_slices_act_as_one_memory(code):
    random = np.random.default_rng(17)
    for _ in range(200):
        memory = random.integers(0, 256, 48, np.uint8)
        expected, (count, source, target) = memory.copy(), random.integers(0, 24, 3)
        for at in range(count):
            expected[target + at] = expected[source + at]
        copy(code, memory[source : source + count], memory[target : target + count], count)
        assert memory.tolist() == expected.tolist()


def test_a_slice_has_its_own_bounds_and_alignment(code):
    memory, out = np.zeros(64, np.uint8), np.zeros(1, np.int64)
    ukforge.run(code, "address", args=[memory[3:], out])
    assert out % 16 == 3
    with pytest.raises(ukforge.Fault, match="offset 8 of `from`, which has 8 bytes"):
        copy(code, memory[:8], memory[8:], 9)


@pytest.mark.parametrize("make", [np.array, torch.tensor])
def test_a_strided_view_is_refused_unless_it_is_meant(code, make):
    whole = make(np.arange(12, dtype=np.float32).reshape(4, 3))
    for view in (whole[:, 1], whole.T):
        with pytest.raises(ukforge.LaunchError, match="argument 1: .* not contiguous"):
            ukforge.run(code, "negate", threads=4, args=[view, np.int64(1)])
    ukforge.run(code, "negate", threads=4, args=[whole[:, 1], np.int64(3)], strided=True)
    assert whole.tolist() == [[0, -1, 2], [3, -4, 5], [6, -7, 8], [9, -10, 11]]


def test_a_reversed_view_starts_at_its_first_element(code):
    x = np.arange(1, 5, dtype=np.float32)
    ukforge.run(code, "negate", threads=2, args=[x[::-1], np.int64(-1)], strided=True)
    assert x.tolist() == [1, 2, -3, -4]


def test_read_only_memory_stays_so(code):
    class Exporter:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    constant, other = np.frombuffer(b"abcd", np.uint8), np.zeros(4, np.uint8)
    copy(code, constant, Exporter(other), 4)
    assert bytes(other) == b"abcd"
    for target in (constant, Exporter(constant)):
        with pytest.raises(ukforge.Fault, match="read-only"):
            copy(code, other, target, 4)
    front = other[:3]
    front.flags.writeable = False
    with pytest.raises(ukforge.LaunchError, match="1 and 2 overlap"):
        copy(code, front, other[2:], 1)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([], "missing:\n  1. `x`, a buffer\n  2. `step`, a value of 8 bytes"),
        ([np.zeros(1), 1], r"numpy.int32\(1\)"),
        ([np.zeros(1), np.int32(1)], "must be a value of 8 bytes"),
        ([[1.0], np.int64(1)], "a list is no array"),
        ([np.zeros(1, ">f4"), np.int64(1)], "other order"),
        ([np.zeros(1, object), np.int64(1)], "Python objects"),
    ],
)
def test_wrong_arguments_are_named(code, args, words):
    with pytest.raises(ukforge.LaunchError, match=words):
        ukforge.run(code, "negate", threads=1, args=args)


def test_a_fault_has_the_reports_fields_and_changes_nothing(code):
    x = np.ones(70, np.float32)
    with pytest.raises(ukforge.Fault) as raised:
        ukforge.run(code, "negate", threads=128, args=[x, np.int64(1)])
    fault = pickle.loads(pickle.dumps(raised.value))
    assert (fault.kind, fault.kernel, fault.group) == ("out-of-bounds", "negate", (0, 0, 0))
    assert (fault.wave, fault.lane, fault.at.file, fault.at.line) == (1, 6, "kernel.c", 5)
    assert (x == 1).all() and "source UK_KERNEL void negate" in str(fault)
    ukforge.run(code, "negate", threads=128, args=[x, np.int64(1)], skip_checks=["out-of-bounds"])
    assert (x == -1).all()


def test_launches_share_no_global_variable(code):
    out = np.zeros(1, np.int32)
    for _ in range(2):
        ukforge.run(code, "count", threads=1, args=[out])
        assert out == 1


def test_printf_reaches_standard_output(capsys):
    source = 'extern "C" __global__ void k(int x) { printf("got %d\\n", x); }'
    code = ukforge.compile(source, arch="gfx942", language="hip")
    assert ukforge.run(code, threads=1, args=[np.int32(7)]).printed == "got 7\n"
    assert capsys.readouterr().out == "got 7\n"


def test_an_estimate_is_the_command_lines(code, command, tmp_path):
    x = np.ones(64, np.float32)
    timing = ukforge.estimate(code, "negate", args=[x, np.int64(1)], product="mi325x")
    assert (x == 1).all() and timing.lines[0].line == 5
    (tmp_path / "k").write_bytes(code)
    words = "run k --kernel negate --product MI325X out=x:256 i64=1"
    assert f"MI325X: {timing.cycles} cycles" in command(*words.split(), cwd=tmp_path).stdout
    shown = timing._repr_html_()
    assert shown.count("<") == 2 and "global_load_dword" in shown and "void negate" in shown
    with pytest.raises(ukforge.LaunchError, match="no model of gfx1250"):
        ukforge.estimate(ukforge.compile(SOURCE, arch="gfx1250"), "count", args=[x])
