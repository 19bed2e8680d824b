"""The tangle and execute commands, run on a book of three tiny chapters."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout

import pytest

import book
import execute
import tangle
from book import imports, read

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
THIRD = """# %% tags=["hide-cell"]
import sys

from ipywidgets import IntSlider

from varietyfit.second import DOUBLE

print(DOUBLE, sys.prefix)
IntSlider()
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """The tiny book, tangled, with the tools and their kernels pointed at it."""
    notebooks, package = tmp_path / "notebooks", tmp_path / "lib/varietyfit"
    notebooks.mkdir()
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    for name, text in {"1a_first": FIRST, "1a2_second": SECOND, "2_third": THIRD}.items():
        (notebooks / f"{name}.py").write_text(text)
    for module in (book, execute):
        monkeypatch.setattr(module, "NOTEBOOKS", notebooks)
    for module in (book, execute, tangle):
        monkeypatch.setattr(module, "PACKAGE", package)
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    run(tangle)
    return tmp_path


def run(tool, *arguments, fails=False):
    """What a command prints."""
    output = io.StringIO()
    with redirect_stdout(output), redirect_stderr(output), pytest.raises(SystemExit) as stop:
        tool.main(arguments)
    text = output.getvalue() + (stop.value.code or "")
    assert bool(stop.value.code) == fails, text
    return text


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_module_holds_the_exported_cells_only(toy):
    header, code = (toy / "lib/varietyfit/first.py").read_text().split("\n", 1)
    assert "notebooks/1a_first.py" in header
    assert code == '"""One number."""\n\nANSWER = 42\n'
    assert run(tangle, "--check") == ""


@pytest.mark.parametrize("side", ["lib/varietyfit/first.py", "notebooks/1a_first.py"])
def test_check_finds_drift_on_either_side_and_writes_nothing(toy, side):
    edit(toy / side, "42", "43")
    module = (toy / "lib/varietyfit/first.py").read_text()
    assert "first.py differs" in run(tangle, "--check", fails=True)
    assert (toy / "lib/varietyfit/first.py").read_text() == module


def test_check_finds_an_orphan(toy):
    (toy / "notebooks/1a2_second.py").unlink()
    assert "exports to lib/varietyfit/second.py" in run(tangle, "--check", fails=True)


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
    assert message in run(tangle, fails=True)


def test_an_unknown_chapter_is_refused(toy):
    assert "no such chapter" in run(execute, "9z", fails=True)


def test_execute_is_repeatable_and_runs_only_what_is_out_of_date(toy):
    def executed(*arguments):
        return [line.split()[-1] for line in run(execute, *arguments).splitlines()]

    assert executed() == ["1a_first", "1a2_second", "2_third"]
    stored = toy / "notebooks/2_third.ipynb"
    before = stored.read_bytes()
    (cell,) = read(stored).cells
    assert [output.text for output in cell.outputs] == [f"84 {sys.prefix}\n"]
    assert cell.metadata.jupyter == {"outputs_hidden": True, "source_hidden": True}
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
    assert message in run(execute, "3", fails=True)
    assert not (toy / "notebooks/3_faulty.ipynb").exists()


@pytest.mark.parametrize(
    ("code", "modules"),
    [
        ("import numpy, varietyfit_other", set()),
        ("import varietyfit as vf", {"__init__"}),
        ("from varietyfit import ANSWER, first", {"__init__", "first"}),
        ("def late():\n    from varietyfit.first import ANSWER", {"first"}),
        ("from .first import ANSWER", {"first"}),
    ],
)
def test_every_form_of_import_is_seen(toy, code, modules):
    (toy / "code.py").write_text(code)
    assert imports(toy / "code.py") == modules
