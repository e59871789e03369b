"""The examples of `docs/python.md`."""

import re
import subprocess
import sys


def test_the_examples_run(repository, folder):
    text = (repository / "docs/python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    [for_pytest] = [own for own in examples if own.startswith("# test_axpy.py")]
    (folder / "test_axpy.py").write_text(for_pytest)
    (folder.parent / "manual.py").write_text("\n".join(examples))
    subprocess.run([sys.executable, "manual.py"], cwd=folder.parent, check=True)

    [words] = re.findall(r"^pytest .*", text, re.MULTILINE)[:1]
    output = subprocess.check_output([sys.executable, "-m", *words.split()], cwd=folder, text=True)
    assert "4 passed" in output
