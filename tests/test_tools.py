"""The tangle and execute commands, run on a book of three tiny chapters."""

import os
import shutil
import subprocess
import sys

import pytest

from book import ROOT, imports, read

FIRST = '''# %%
# export to varietyfit.first
"""One number."""

ANSWER = 42

# %%
print("not exported")
'''
SECOND = """# %%
# export to varietyfit.second
from varietyfit.first import ANSWER

DOUBLE = 2 * ANSWER
"""
THIRD = """# %% jupyter={"source_hidden": true} tags=["hide-cell"]
import sys

from ipywidgets import IntSlider

from varietyfit.second import DOUBLE

print(DOUBLE, sys.prefix)
IntSlider()
"""


@pytest.fixture
def toy(tmp_path):
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "lib/varietyfit").mkdir(parents=True)
    (tmp_path / "lib/varietyfit/__init__.py").touch()
    for name, text in {"1a_first": FIRST, "1a2_second": SECOND, "2_third": THIRD}.items():
        (tmp_path / f"notebooks/{name}.py").write_text(text)
    run(tmp_path, "tangle")
    return tmp_path


def run(toy, tool, *arguments, status=0):
    result = subprocess.run(
        [sys.executable, toy / f"tools/{tool}.py", *arguments],
        env=os.environ | {"PYTHONPATH": str(toy / "lib"), "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == status, result.stderr
    return result.stderr if status else result.stdout


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_module_holds_the_exported_cells_only(toy):
    header, code = (toy / "lib/varietyfit/first.py").read_text().split("\n", 1)
    assert "notebooks/1a_first.py" in header
    assert code == '"""One number."""\n\nANSWER = 42\n'
    assert run(toy, "tangle", "--check") == ""


@pytest.mark.parametrize("side", ["lib/varietyfit/first.py", "notebooks/1a_first.py"])
def test_check_finds_drift_on_either_side_and_writes_nothing(toy, side):
    edit(toy / side, "42", "43")
    module = (toy / "lib/varietyfit/first.py").read_text()
    assert "first.py differs" in run(toy, "tangle", "--check", status=1)
    assert (toy / "lib/varietyfit/first.py").read_text() == module


def test_check_finds_an_orphan(toy):
    (toy / "notebooks/1a2_second.py").unlink()
    assert "exports to lib/varietyfit/second.py" in run(toy, "tangle", "--check", status=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\n# export to varietyfit.other", "whole first line"),
        ("# export to varietyfit.first\nx = 1", "both export"),
        ("# export to varietyfit.a\nx = 1\n\n# %%\n# export to varietyfit.b\ny = 1", "one module"),
        ("# export to varietyfit.other\ndef (", "cannot format"),
    ],
)
def test_a_faulty_export_is_refused(toy, text, message):
    (toy / "notebooks/3_faulty.py").write_text(f"# %%\n{text}\n")
    assert message in run(toy, "tangle", status=1)


def test_an_unknown_chapter_is_refused(toy):
    assert "no such chapter" in run(toy, "execute", "9z", status=1)


def test_execute_is_repeatable_and_runs_only_what_is_out_of_date(toy):
    def executed(*arguments):
        return [line.split()[-1] for line in run(toy, "execute", *arguments).splitlines()]

    assert executed() == ["1a_first", "1a2_second", "2_third"]
    stored = toy / "notebooks/2_third.ipynb"
    before = stored.read_bytes()
    (cell,) = read(stored).cells
    assert [output.text for output in cell.outputs] == [f"84 {sys.prefix}\n"]
    assert cell.metadata == {"jupyter": {"source_hidden": True}, "tags": ["hide-cell"]}
    assert executed() == []
    assert executed("2") == ["2_third"]
    assert stored.read_bytes() == before

    edit(toy / "lib/varietyfit/first.py", "42", "50")  # the third imports it through the second
    assert executed() == ["1a2_second", "2_third"]
    assert read(stored).cells[0].outputs[0].text.startswith("100 ")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("import warnings; warnings.warn('careful')", "wrote to stderr"),
        ("import ipywidgets; ipywidgets.interact(lambda n=0: 1 / n)", "a widget raised"),
    ],
)
def test_a_faulty_run_stores_nothing(toy, code, message):
    (toy / "notebooks/3_faulty.py").write_text(f"# %%\n{code}\n")
    assert message in run(toy, "execute", "3", status=1)
    assert not (toy / "notebooks/3_faulty.ipynb").exists()


@pytest.mark.parametrize(
    ("code", "modules"),
    [
        ("import numpy, varietyfit_other", set()),
        ("import varietyfit as vf", {"__init__"}),
        ("from varietyfit import FitError, points", {"__init__", "points"}),
        ("def late():\n    from varietyfit.points import FitError", {"points"}),
        ("from .points import FitError", {"points"}),
    ],
)
def test_every_form_of_import_is_seen(tmp_path, code, modules):
    (tmp_path / "code.py").write_text(code)
    assert imports(tmp_path / "code.py") == modules
