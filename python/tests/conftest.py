import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest_plugins = ["pytester"]


@pytest.fixture(scope="session", autouse=True)
def own_caches(tmp_path_factory):
    # `pytester` moves the home folder, where the resident front end is kept.
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    os.environ["UKFORGE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["TRITON_CACHE_DIR"] = str(tmp_path_factory.mktemp("triton"))
    os.environ["TRITON_DEFAULT_FP_FUSION"] = "1"


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parents[2]


@pytest.fixture(scope="session")
def command():
    """Runs the `ukforge` that the wheel installed."""

    def run(*words, **options):
        program = Path(sys.executable).with_name("ukforge")
        return subprocess.run([program, *words], capture_output=True, text=True, **options)

    return run


@pytest.fixture
def folder(command, tmp_path):
    """What `ukforge init` writes: `axpy` for gfx942 and gfx1100."""
    command("init", tmp_path / "demo", check=True)
    return tmp_path / "demo"
