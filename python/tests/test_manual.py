import re
import runpy

import pytest
from conftest import EXAMPLES, ROOT


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_in_the_manual_runs(page, folder):
    (folder / "examples").symlink_to(EXAMPLES)
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    names = {}
    for number, block in enumerate(blocks, 1):
        exec(compile(block, f"{page}, block {number}", "exec"), names)  # noqa: S102


def test_the_example_plots_a_curve_that_rises(folder, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = runpy.run_path(str(EXAMPLES / "capacity_curve.py"))
    needed = names["needed"]
    # The pods use 126 CPUs today and 252 at the end. Two of the three zones must hold that, at 32 a host.
    assert needed == sorted(needed) and 6 <= needed[0] <= 9 and 12 <= needed[-1] <= 18
    assert (folder / "capacity-curve.png").read_bytes().startswith(b"\x89PNG")
