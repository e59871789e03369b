"""Ukernels that are called on arrays, and the plugin for pytest."""

import shutil

import ml_dtypes
import numpy as np
import pytest

import ukforge

AXPY_TEST = """
import numpy as np

def test_axpy(ukernel):
    x, y = np.arange(100, dtype="f4"), np.ones(100, "f4")
    ukernel("axpy")(2, x, y, 100)
    np.testing.assert_array_equal(y, 2 * x + 1)
"""


def test_argmax_is_numpys(ukernel):
    row = np.random.default_rng(0).normal(size=3001).astype(ml_dtypes.bfloat16)
    index = np.zeros(2, np.int64)
    ukernel("uk_amdgpu_argmax_bf16i64")(row, 1, None, 0, index, 1, 3000, False)
    assert index.tolist() == [0, row[1:].astype(float).argmax()]


def test_an_array_gives_each_thread_its_own_value():
    lanes = np.arange(256)
    sums = ukforge.lookup("gfx950", "uk_amdgpu_wave_sum_f32")(lanes, threads=128, groups=2)
    assert sums.tolist() == lanes.reshape(4, 64).sum(1).repeat(64).tolist()


def test_every_kind_of_parameter_is_passed(folder):
    (folder / "ukernels/kinds.c").write_text("""#include <ukforge/device.h>
        UK_VECTOR(float, 3) mix(UK_VECTOR(float, 3) v, uk_u8 a, uk_i16 b, uk_f16 c, double d,
                                const UK_GLOBAL int *e, bool f) {
          return v * (float)(a + b + c + d + *e + f);
        }
        void local(UK_LDS int *x) { *x = 0; }""")
    toc = ukforge.build(folder)
    mix, rest = toc.lookup("gfx1100", "mix"), [-3, 0.5, 0.25, np.array([7], "i4"), True]
    v = np.arange(96).reshape(32, 3)
    assert mix(v, 200, *rest).tolist() == (v * 205.75).tolist()
    for first, second, words in [
        (v, 256, "does not fit in i8"),
        (v, 1.5, "float64, and not int8"),
        (v[:5], 1, r"shape is \(5, 3\)"),
    ]:
        with pytest.raises(ukforge.LaunchError, match=words):
            mix(first, second, *rest)
    with pytest.raises(ukforge.LaunchError, match="write a kernel"):
        toc.lookup("gfx942", "local")(None)


@pytest.fixture
def project(pytester, folder):
    shutil.copytree(folder, pytester.path, dirs_exist_ok=True)
    pytester.makepyfile(test_axpy=AXPY_TEST)
    return pytester


def test_declarations_and_arrays_are_tested_on_the_chosen_archs(project):
    project.runpytest_subprocess().assert_outcomes(passed=3)
    result = project.runpytest_subprocess("-v", "--arch", "gfx1100,MI355X")
    result.assert_outcomes(passed=2, skipped=1)
    result.stdout.fnmatch_lines(["*test_axpy?gfx1100? PASSED*", "*axpy.test.toml::gfx1100 PASSED*"])
    project.runpytest_subprocess("--arch=gfx94").stderr.fnmatch_lines(["ERROR: *gfx94*"])


def test_a_failure_shows_the_line_and_none_of_ukforges_frames(project):
    axpy = project.path / "ukernels/axpy.c"
    axpy.write_text(axpy.read_text().replace("i < n", "i <= n"))
    result = project.runpytest_subprocess("--arch=gfx942")
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(
        [
            "E *ukforge.Fault: out-of-bounds*",
            "E *ukernels/axpy.c:5*",
            "axpy on gfx942, n=0",
            "To repeat: *",
        ]
    )
    result.stdout.no_fnmatch_line("*ukforge/_*.py*")


def test_a_misspelt_name_is_not_skipped(project):
    project.makepyfile(test_axpy=AXPY_TEST.replace('"axpy"', '"axpi"'))
    declaration = project.path / "ukernels/axpy.test.toml"
    declaration.write_text(declaration.read_text().replace('"axpy"', '"axpi"'))
    result = project.runpytest_subprocess("--arch=gfx1100")
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["*did you mean `axpy`*"])


def test_another_project_keeps_its_own_names(pytester):
    pytester.makeconftest("""import pytest
def pytest_addoption(parser): parser.addoption("--arch")
@pytest.fixture
def arch(request): return request.config.getoption("arch")""")
    pytester.makepyfile("def test_it(arch): assert arch == 'x86'")
    pytester.makefile(".test.toml", other="not ukforge's")
    pytester.runpytest_subprocess("--arch", "x86").assert_outcomes(passed=1)


def test_names_that_come_late_or_from_a_plugin_are_kept_too(pytester):
    pytester.makepyfile(
        theirs="import pytest\n@pytest.fixture\ndef arch(): return 'x86'",
        **{
            "sub/conftest": "def pytest_addoption(parser): parser.addoption('--arch')",
            "sub/test_it": "def test_it(arch): assert arch == 'x86'",
        },
    )
    pytester.runpytest_subprocess("-p", "theirs").assert_outcomes(passed=1)


def test_a_manifest_without_the_default_arch_is_not_passed_over(project):
    project.makefile(".toml", arch="[arch.gfx1100]")
    result = project.runpytest_subprocess()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*give `--arch`*"])
