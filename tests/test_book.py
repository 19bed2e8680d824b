"""The rules that every chapter keeps."""

import re
from urllib.parse import unquote

import jupytext
import pytest

from book import NOTEBOOKS, chapters, exports, imports, number, read

CHAPTERS = chapters()
FRONT_DOOR = "6f"  # the chapter that completes `import varietyfit as vf`
FOLDED = {"outputs_hidden": True, "source_hidden": True}
MARK = re.compile(r"\*\((pencil|computer)\)\*")
DETAILS = re.compile(r"<details>\s*<summary>Solution</summary>\n\n.+?\n\n\s*</details>", re.DOTALL)
MACHINE_PATH = re.compile(
    r"(?<![\w.])/(home|Users|root|work|tmp|opt|usr|var|private)/|\b[A-Z]:\\Users|site-packages"
)

each_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=number)


def prose(chapter):
    return "\n\n".join(c.source for c in read(chapter).cells if c.cell_type == "markdown")


def stored(chapter):
    return read(chapter.with_suffix(".ipynb"))


def test_every_file_belongs_to_a_pair_with_a_number_of_its_own():
    assert set(NOTEBOOKS.glob("*.py")) == set(CHAPTERS)
    assert {path.with_suffix(".py") for path in NOTEBOOKS.glob("*.ipynb")} == set(CHAPTERS)
    assert len({number(chapter) for chapter in CHAPTERS}) == len(CHAPTERS) > 0


@each_chapter
def test_pair_has_the_same_cells(chapter):
    def cells(notebook):
        return [(cell.cell_type, cell.source, cell.metadata.get("tags")) for cell in notebook.cells]

    assert cells(stored(chapter)) == cells(read(chapter)), "stale pair: run `make notebooks`"


@each_chapter
def test_notebook_writes_back_as_its_source(chapter):
    """JupyterLab refuses to open a newer .ipynb that does not."""
    config = jupytext.config.load_jupytext_configuration_file(
        str(NOTEBOOKS.parent / "pyproject.toml")
    )
    text = jupytext.writes(stored(chapter), "py:percent", config=config)
    assert text == chapter.read_text(encoding="utf-8")


@each_chapter
def test_stored_outputs_come_from_one_run_from_the_top(chapter):
    code = [cell for cell in stored(chapter).cells if cell.cell_type == "code" and cell.source]
    counts = [cell.execution_count for cell in code]
    assert counts == list(range(1, len(code) + 1)), f"run tools/execute.py {number(chapter)}"


@each_chapter
def test_imports_only_earlier_modules(chapter):
    if number(chapter) == "1":  # the tour of the finished library
        assert exports(chapter)[0] is None
        return
    allowed = {exports(earlier)[0] for earlier in CHAPTERS[: CHAPTERS.index(chapter)]}
    if number(chapter) > FRONT_DOOR:
        allowed.add("__init__")
    assert imports(chapter) - allowed == set()


@each_chapter
def test_has_the_parts_of_a_lesson(chapter):
    text = prose(chapter)
    assert text.startswith(f"# {number(chapter)} · ")
    parts = ["**Goals", "**Prerequisites", "\n## Summary\n", "\n## Exercises\n"]
    assert [part for part in parts if part not in text] == []
    assert sorted(parts, key=text.index) == parts


@each_chapter
def test_has_three_to_five_exercises_with_folded_solutions(chapter):
    def as_text(cell):
        if cell.cell_type == "markdown":
            return cell.source
        if not cell.source.startswith("# Solution"):
            return ""
        assert cell.metadata.get("jupyter") == FOLDED, cell.source
        assert "hide-cell" in cell.metadata.get("tags", []), cell.source
        assert "assert" in cell.source, f"this solution checks nothing:\n{cell.source}"
        return "<folded code>"

    text = "\n\n".join(map(as_text, stored(chapter).cells)).partition("\n## Exercises\n")[2]
    _, *pieces = MARK.split(text)
    exercises = list(zip(pieces[::2], pieces[1::2]))
    assert 3 <= len(exercises) <= 5
    for kind, body in exercises:
        solved = DETAILS.search(body) if kind == "pencil" else "<folded code>" in body
        assert solved, f"no folded solution for the {kind} exercise{body[:80]}"


@each_chapter
def test_links_resolve(chapter):
    text = re.sub(r"(`+|\$+).+?\1", "", prose(chapter), flags=re.DOTALL)  # no code, no formulas
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", text):
        file, _, anchor = unquote(link).partition("#")
        target = NOTEBOOKS / file if file else chapter.with_suffix(".ipynb")
        assert target.exists(), link
        if anchor and target.suffix == ".ipynb":
            headings = re.findall(r"^#+ (.+)$", prose(target), re.MULTILINE)
            assert anchor.lower() in [text.lower().replace(" ", "-") for text in headings], link


@each_chapter
def test_outputs_hold_no_error_warning_or_machine_path(chapter):
    for cell in stored(chapter).cells:
        for output in cell.get("outputs", []):
            assert output.output_type != "error", cell.source
            assert output.get("name") != "stderr", cell.source
            texts = [v for kind, v in output.get("data", {}).items() if kind.startswith("text/")]
            assert not MACHINE_PATH.search("\n".join([output.get("text", ""), *texts])), cell.source
