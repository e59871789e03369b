"""For pytest: the fixtures `arch` and `ukernel`, and `*.test.toml` files as tests."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Generator, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pytest

import ukforge
from ukforge import _native

DEFAULT_ARCH = "gfx942"
_HELP = "an arch for ukforge's tests, or several with commas between; `--arch` does the same"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--ukforge-arch", action="append", metavar="ARCH", help=_HELP)
    parser.addini("ukforge_archs", "the archs of ukforge's fixture `arch`", type="args")


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    yield
    # Every project of an environment gets this plugin, so `--arch` is only taken if it is given
    # and nobody else has it.
    is_given = any(word.partition("=")[0] == "--arch" for word in args)
    if is_given and parser.parse_known_and_unknown_args(["--arch=x"])[1]:
        parser.addoption("--arch", action="append", dest="ukforge_arch", metavar="ARCH", help=_HELP)


def _chosen_archs(config: pytest.Config) -> list[str]:
    """Those of the options, or else of the configuration."""
    given = config.getoption("ukforge_arch") or config.getini("ukforge_archs")
    try:
        names = (name for names in given for name in names.split(",") if name)
        return list(dict.fromkeys(_native.describe_target(name)["arch"] for name in names))
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None


def pytest_configure(config: pytest.Config) -> None:
    class Fixtures:
        @pytest.fixture(params=_chosen_archs(config) or [DEFAULT_ARCH])
        def arch(self, request: pytest.FixtureRequest) -> str:
            """Each arch of `--arch`, or of `ukforge_archs` in the configuration, or gfx942."""
            return str(request.param)

    # A fixture in a conftest.py overrides this one, but that of an earlier plugin would not.
    plugins = config.pluginmanager.list_name_plugin()
    if not any(hasattr(own, "arch") for name, own in plugins if not name.endswith("conftest.py")):
        config.pluginmanager.register(Fixtures(), "ukforge-arch")


def _manifest_above(path: Path) -> Path | None:
    return next(filter(Path.is_file, (folder / "arch.toml" for folder in path.parents)), None)


@pytest.fixture(scope="session")
def _ukforge_build(tmp_path_factory: pytest.TempPathFactory) -> Callable[[Path], ukforge.Toc]:
    return cache(
        lambda path: ukforge.build(path, out=tmp_path_factory.mktemp("ukforge"), line_tables=True)
    )


@pytest.fixture
def ukernel(
    request: pytest.FixtureRequest, arch: str, _ukforge_build: Callable[[Path], ukforge.Toc]
) -> Callable[[str], ukforge.Ukernel]:
    """Looks up a ukernel for `arch`, in the nearest `arch.toml` and then among the built-in ones.

    On a chosen arch that lacks it, the test is skipped.
    """
    manifest = _manifest_above(request.path)

    def find(name: str) -> ukforge.Ukernel:
        __tracebackhide__ = True
        tocs = [*([_ukforge_build(manifest)] if manifest else []), ukforge.BUILT_IN]
        having = (toc for toc in tocs if any(own.name == name for own in toc.ukernels()))
        toc = next(having, None)
        try:
            # A name that nobody has is wrong on any arch, and must not be skipped.
            return toc.lookup(arch, name) if toc else tocs[0].lookup(tocs[0].archs[0], name)
        except (ukforge.NotOnArch, ukforge.ArchNotEmbedded) as refusal:
            if not _chosen_archs(request.config):
                # The test would otherwise never run, and nobody would have asked for that.
                pytest.fail(
                    f"{name}: {refusal}; give `--arch`, or `ukforge_archs` in the configuration"
                )
            pytest.skip(f"{name}: {refusal}")
        except ukforge.UnknownUkernel as refusal:
            missing = "" if manifest else "; there is no arch.toml in or above this test's folder"
            pytest.fail(f"{name}: {refusal}{missing}")

    return find


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name.lower().endswith(".test.toml") and _manifest_above(file_path):
        return Declaration.from_parent(parent, path=file_path)
    return None


class Declaration(pytest.File):
    """A `*.test.toml`, with a test for each arch of its manifest."""

    def collect(self) -> Iterator[pytest.Item]:
        manifest = _manifest_above(self.path)
        assert manifest
        try:
            archs, declarations = _native.plan(manifest)
        except ukforge.Error as error:
            raise self.CollectError(str(error)) from None
        # The manifest may keep its ukernels elsewhere than this file is.
        if any(self.path.samefile(path) for path in declarations):
            chosen = _chosen_archs(self.config)
            for arch in filter(lambda own: not chosen or own in chosen, archs):
                yield DeclaredTest.from_parent(self, name=arch, manifest=manifest)


class DeclaredTest(pytest.Item):
    """The cases of a declaration on the arch that is this test's name."""

    def __init__(self, *, manifest: Path, **rest: Any) -> None:  # noqa: ANN401
        super().__init__(**rest)
        self.manifest = manifest

    def runtest(self) -> None:
        try:
            with warnings.catch_warnings(record=True) as heard:
                warnings.simplefilter("always")
                all_ = ukforge.run_tests(self.manifest, archs=[self.name], declaration=self.path)
        except ukforge.Error as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        for warning in heard:
            self.warn(pytest.PytestWarning(str(warning.message)))
        verdicts = [verdict for verdict in all_ if verdict.status != "untested"]
        print(*(verdict.printed for verdict in verdicts), sep="", end="")
        if failures := [str(verdict) for verdict in verdicts if verdict.failure]:
            pytest.fail("\n\n".join(failures), pytrace=False)
        if not verdicts:
            # A misspelt name would otherwise be skipped on every arch.
            unknown = [str(it.message) for it in heard if "no arch has" in str(it.message)]
            if unknown:
                pytest.fail("\n".join(unknown), pytrace=False)
            pytest.skip(f"it has no case on {self.name}")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name}[{self.name}]"
