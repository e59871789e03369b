"""Looking up, building, compiling and the rest, against the command line where that has them."""

import json
import os
import pickle
import subprocess
import sys

import pytest

import ukforge

ARGMAX = "uk_amdgpu_argmax_f32i32"
EMPTY = "#include <ukforge/device.h>\nUK_KERNEL void k() {}"


def test_a_lookup_needs_no_llvm_or_numpy():
    script = f"""import sys, ukforge
assert ukforge.lookup("MI300X", "{ARGMAX}").bitcode[:2] == b"BC"
assert "numpy" not in sys.modules
ukforge.compile("", arch="gfx942")"""
    environment = os.environ | {"UKFORGE_CLANG": "/nowhere"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert b"Error: UKFORGE_CLANG: cannot use `/nowhere`" in done.stderr


def test_the_list_is_the_command_lines(command, repository):
    listed = json.loads(command("list", "--json").stdout)
    own = ukforge.BUILT_IN.ukernels()
    assert [(it.arch, it.name) for it in own] == [(it["arch"], it["name"]) for it in listed]
    stored = repository / "crates/generated/gfx942" / f"{ARGMAX}.bc"
    assert ukforge.lookup("gfx942", ARGMAX).bitcode == stored.read_bytes()


@pytest.mark.parametrize(
    ("target", "name", "options", "refusal"),
    [
        ("gfx942", "uk_amdgpu_argmax", {}, ukforge.UnknownUkernel),
        ("gfx1100", "uk_amdgpu_wave_sum_f32", {}, ukforge.NotOnArch),
        ("gfx900", ARGMAX, {}, ukforge.ArchNotEmbedded),
        ("gfx1100", ARGMAX, {"wave_size": 64}, ukforge.WaveSizeMismatch),
        ("gfx942", ARGMAX, {"llvm": 17}, ukforge.NewerBitcode),
    ],
)
def test_refusals_are_typed(target, name, options, refusal):
    with pytest.raises(refusal) as raised:
        ukforge.lookup(target, name, **options)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), copy.code, str(copy)) == (refusal, raised.value.code, str(raised.value))


def test_a_link_refuses_in_the_same_way():
    source = f"float uk_amdgpu_wave_sum_f32(float);{EMPTY}".replace(";#", ";\n#")
    source += "UK_KERNEL void j(UK_GLOBAL float *x) { *x = uk_amdgpu_wave_sum_f32(*x); }"
    with pytest.raises(ukforge.NotOnArch) as raised:
        ukforge.compile(source, arch="gfx1100")
    assert "gfx942" in raised.value.available_on


def test_a_query_is_evaluated():
    ukernel = ukforge.lookup("gfx942", "uk_amdgpu_multi_mma_mfma_i32_16x16x32_i8")
    # One step of A and of B: 128 rows of 64 bytes each.
    assert ukernel.query("shared_memory_bytes", 4, 2, 4, 2, 2) % (2 * 128 * 64) == 0
    assert ukernel.query("shared_memory_bytes", 1, 1, 1, 1, 2) == 0


def test_compiling_goes_through_the_cache(command, repository, tmp_path, monkeypatch):
    source = repository / "examples/row_argmax.c"
    monkeypatch.setenv("UKFORGE_CACHE", str(tmp_path / "cache"))
    first, second = (ukforge.compile(source, arch="gfx942") for _ in range(2))
    assert (first.cache, second.cache, first.ukernels) == ("miss", "hit", [ARGMAX])
    monkeypatch.setenv("UKFORGE_CACHE", "")
    assert ukforge.compile(source, arch="gfx942").cache == "off"
    command("compile", "--arch=gfx942", source, "-o", tmp_path / "k.hsaco", check=True)
    assert first == second == (tmp_path / "k.hsaco").read_bytes()
    assert ukforge.inspect(first) == json.loads(
        command("inspect", "--json", tmp_path / "k.hsaco").stdout
    )
    assert pickle.loads(pickle.dumps(first)).ukernels == [ARGMAX]


def test_hip_ir_and_headers_are_linked():
    kernel = """#include "step.h"
        extern "C" __device__ int two();
        template <class T> __global__ void k(T *x) { *x = two() + STEP; }"""
    two = 'target triple = "amdgcn-amd-amdhsa"\ndefine i32 @two() { ret i32 40 }'
    code = ukforge.link(
        [ukforge.Source(kernel, "hip"), ukforge.Source(two, "ir")],
        arch="gfx950",
        headers={"step.h": "#define STEP 2"},
        name_expressions=["k<int>"],
        emit="asm",
    )
    assert code.lowered_names == {"k<int>": "_Z1kIiEvPT_"}
    assert b", 42" in code


@pytest.mark.parametrize(
    ("source", "options", "error", "words"),
    [
        ("int f( {", {}, ukforge.SourceError, "kernel.c:1"),
        (EMPTY, {"arch": "gfx94"}, ValueError, "gfx94"),
        (EMPTY, {"language": "rust"}, ValueError, "c, hip, ir"),
        (EMPTY, {"flags": "-O1"}, TypeError, "list of strings"),
        ("k.c", {}, TypeError, "pathlib.Path"),
        (EMPTY, {"flag": []}, TypeError, "no option 'flag'"),
        (EMPTY, {"timeout": float("nan")}, ValueError, "above 0"),
    ],
)
def test_a_wrong_compilation_names_its_cause(source, options, error, words):
    with pytest.raises(error, match=words):
        ukforge.compile(source, **{"arch": "gfx942"} | options)


def test_a_folder_is_built_linked_and_tested(folder):
    toc = ukforge.build(folder)
    assert toc.archs == pickle.loads(pickle.dumps(toc)).archs == ["gfx942", "gfx1100"]
    source = (
        EMPTY
        + """void axpy(float, const float *, float *, int);
        UK_KERNEL void j(UK_GLOBAL float *x) { axpy(2, (float *)x, (float *)x + 64, 64); }"""
    )
    assert ukforge.compile(source, arch="gfx1100", tocs=[toc]).ukernels == ["axpy"]
    assert [it.status for it in ukforge.run_tests(folder)] == ["passed", "passed"]

    axpy = folder / "ukernels/axpy.c"
    axpy.write_text(axpy.read_text().replace("i < n", "i <= n"))
    [verdict] = ukforge.run_tests(folder, archs=["MI300X"])
    assert verdict.failure["fault"]["kind"] == "out-of-bounds"
    axpy.write_text("void f( {")
    with pytest.raises(ukforge.SourceError, match="axpy.c"):
        ukforge.build(folder)


def test_attaching_gives_the_command_lines_text(command, repository):
    mlir = repository / "examples/iree/argmax.mlir"
    expected = command("iree", "attach", "--arch=gfx942", f"--only={ARGMAX}", mlir, "-o-").stdout
    assert ARGMAX in expected
    assert ukforge.BUILT_IN.attach(mlir.read_text(), arch="gfx942", only=[ARGMAX]) == expected


def test_a_profile_has_the_kernel(repository):
    report = ukforge.profile(repository / "examples/row_argmax.c", arch="gfx942")
    [profile] = report["runs"]
    assert profile["status"] == "finished"
    assert "row_argmax" in [function["name"] for function in profile["functions"]]


def test_the_command_has_its_exit_statuses(command):
    assert command("query", "--arch=gfx942", ARGMAX).returncode == 0
    assert command("query", "--arch=gfx942", "nothing").returncode == 1
    assert command("nothing").returncode == 2


def test_the_command_wraps_a_compiler_under_its_name(tmp_path):
    (tmp_path / "clang++-22").symlink_to(os.path.join(os.path.dirname(sys.executable), "ukforge"))
    (tmp_path / "k.hip").write_text("__attribute__((global)) void k(int *x) { *x = 1; }")
    flags = "-xhip --offload-arch=gfx942 -nogpulib -nogpuinc --cuda-device-only -c k.hip -o k.o"
    path = f"{tmp_path}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "UKFORGE_WRAP_FLAGS": "--verbose"}
    words = ["clang++-22", *flags.split()]
    done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "ukforge: " in done.stderr and (tmp_path / "k.o").exists()
