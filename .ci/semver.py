#!/usr/bin/env python3
"""Holds the stable Rust crates against the released commit, with cargo-semver-checks."""

import copy
import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

CHECKER_VERSION = "0.51.0"
STABLE = ["toc", "embedded", "gfx942", "cache", "build", "compiler", "sim"]
# Of these, only what a stable crate re-exports is stable.
INTERNAL = ["worker", "llvm", "engine", "hsaco"]
# The release defines these in ukforge_worker::protocol, and this tree in ukforge_llvm.
MOVED = {"Fault", "Exceeded", "Excess", "Resource"}

ROOT = Path(__file__).resolve().parent.parent
MANIFEST = tomllib.loads((ROOT / "Cargo.toml").read_text())
RELEASED: str = MANIFEST["workspace"]["metadata"]["released-commit"]
WORK = ROOT / "target" / "semver"
HIDDEN = {"other": "#[doc(hidden)]"}
NAMED_KINDS = {"module", "struct", "enum", "trait", "function", "constant", "static", "type_alias"}

Rustdoc = dict[str, Any]


def install_checker() -> Path:
    """Installs it outside the checkout, since it takes minutes to build."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    root = cache / "ukforge-ci" / f"cargo-semver-checks-{CHECKER_VERSION}"
    program = root / "bin" / "cargo-semver-checks"
    if not program.exists():
        options = ["--quiet", "--locked", "--debug", "--config=profile.dev.debug=false"]
        # Its own manifest optimises and checks every dependency, which only slows its build.
        for setting in ["opt-level=0", "debug-assertions=false", "overflow-checks=false"]:
            options.append(f'--config=profile.dev.package."*".{setting}')
        package = f"cargo-semver-checks@{CHECKER_VERSION}"
        subprocess.run(["cargo", "install", *options, "--root", root, package], check=True)
    return program


def released_tree() -> Path:
    tree = WORK / RELEASED
    shutil.rmtree(tree, ignore_errors=True)
    tree.mkdir(parents=True)
    archive = subprocess.check_output(["git", "archive", RELEASED], cwd=ROOT)
    subprocess.run(["tar", "--extract", "--touch"], input=archive, cwd=tree, check=True)
    return tree


def document(tree: Path) -> dict[str, Rustdoc]:
    """One Cargo run for all crates. The checker itself would build each crate's dependencies."""
    names = STABLE + INTERNAL
    flags = "-Zunstable-options --output-format=json --document-hidden-items --cap-lints=allow"
    environment = os.environ | {
        "RUSTC_BOOTSTRAP": "1",
        "RUSTDOCFLAGS": f"{flags} --document-private-items",
        "CARGO_TARGET_DIR": str(WORK / "target"),
    }
    packages = [f"--package=ukforge-{name}" for name in names]
    command = ["cargo", "doc", "--quiet", "--locked", "--lib", "--no-deps", "--all-features"]
    # Cargo would take one tree's crates for the other's, since it only compares files' times.
    subprocess.run(["cargo", "clean", "--quiet", *packages], cwd=tree, env=environment, check=True)
    output = WORK / "target" / "doc"
    shutil.rmtree(output, ignore_errors=True)
    subprocess.run(command + packages, cwd=tree, env=environment, check=True)
    return {name: json.loads((output / f"ukforge_{name}.json").read_bytes()) for name in names}


def reexported_names(crates: list[Rustdoc]) -> set[str]:
    items = (item for crate in crates for item in crate["index"].values())
    shown = (item for item in items if HIDDEN not in item["attrs"])
    uses = (item for item in shown if item["visibility"] == "public" and "use" in item["inner"])
    return {item["inner"]["use"]["source"].rpartition("::")[2] for item in uses}


def holds_any(index: Rustdoc, item: Rustdoc, names: set[str]) -> bool:
    members = item["inner"].get("module", {}).get("items", [])
    return item["name"] in names or any(holds_any(index, index[str(m)], names) for m in members)


def hide_all_but(crate: Rustdoc, names: set[str]) -> None:
    """The checker does not follow a re-export into another crate, and passes over hidden items."""
    index = crate["index"]
    modules = (item["inner"]["module"] for item in index.values() if "module" in item["inner"])
    for item in (index[str(member)] for module in modules for member in module["items"]):
        kind = next(iter(item["inner"]))
        if kind in NAMED_KINDS and not holds_any(index, item, names):
            item["attrs"].append(HIDDEN)


def as_worker_protocol(llvm: Rustdoc) -> Rustdoc:
    """The checker finds an item by its path, so the moved ones get their released paths back."""
    crate = copy.deepcopy(llvm)
    index, old_id = crate["index"], crate["root"]
    new_id = max(map(int, [*index, *crate["paths"]])) + 1
    module = index[str(old_id)]
    inner = module["inner"]["module"] | {"items": [old_id]}
    root = {"id": new_id, "name": "ukforge_worker", "inner": {"module": inner}}
    index[str(new_id)] = module | root
    module["name"], module["inner"]["module"]["is_crate"] = "protocol", False
    return crate | {"root": new_id}


def is_compatible(checker: Path, name: str, released: Rustdoc, current: Rustdoc) -> bool:
    options = ["--release-type=minor"]
    for side, crate in [("baseline", released), ("current", current)]:
        path = WORK / f"{name}.{side}.json"
        path.write_text(json.dumps(crate))
        options.append(f"--{side}-rustdoc={path}")
    print(f"ukforge-{name}", flush=True)
    return subprocess.run([checker, "semver-checks", *options], check=False).returncode == 0


def main() -> int:
    checker = install_checker()
    released, current = document(released_tree()), document(ROOT)
    stable_names = reexported_names([released[name] for name in STABLE])
    released["moved"] = copy.deepcopy(released["worker"])
    current["moved"] = as_worker_protocol(current["llvm"])
    hide_all_but(released["moved"], MOVED)
    for name in INTERNAL:
        hide_all_but(released[name], stable_names - MOVED)
    broken = [n for n in released if not is_compatible(checker, n, released[n], current[n])]
    for name in broken:
        print(f"error: ukforge-{name} breaks what {RELEASED} released", file=sys.stderr)
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
