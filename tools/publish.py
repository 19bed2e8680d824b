"""Build the static book in build/html from the stored outputs; a warning fails the build."""

import shutil
import subprocess
import sys

import varietyfit
from book import ROOT, chapters

SOURCE = ROOT / "build" / "source"
HTML = ROOT / "build" / "html"
WHOLE_MODULES = ["affine", "simulations"]


def toctree(caption: str, pages: list[str]) -> str:
    """One part of the table of contents."""
    return "\n".join(["```{toctree}", f":caption: {caption}", ":maxdepth: 1", "", *pages, "```"])


def index() -> str:
    """The front page."""
    pages = [*sorted(ROOT.glob("*.md"), reverse=True), *sorted(ROOT.glob("docs/*.md"))]
    parts = [
        "# Fitting affine varieties to data",
        "A course on fitting curves and surfaces to noisy points, and the source of the Python "
        "library `varietyfit`. To run the chapters and move their sliders, use `make lab`.",
        toctree("Chapters", [f"notebooks/{chapter.stem}" for chapter in chapters()]),
        toctree("Reference", ["reference", *(page.relative_to(ROOT).as_posix() for page in pages)]),
    ]
    return "\n\n".join(parts) + "\n"


def reference() -> str:
    """The API reference: the names of __init__.pyi, then the modules that are public whole."""
    names = ", ".join(name for name in dir(varietyfit) if name not in WHOLE_MODULES)
    sections = {"varietyfit": names} | {f"varietyfit.{module}": "" for module in WHOLE_MODULES}
    return "API reference\n=============\n" + "".join(
        f"\n{module}\n{'-' * len(module)}\n\n.. automodule:: {module}\n   :members: {members}\n"
        "   :inherited-members: BaseException, tuple\n"
        for module, members in sections.items()
    )


def main() -> None:
    for folder in (SOURCE, HTML):
        shutil.rmtree(folder, ignore_errors=True)
    # The copy keeps the checkout's layout, so that one relative link serves in both.
    skip = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    shutil.copytree(ROOT, SOURCE, ignore=skip)
    (SOURCE / "index.md").write_text(index(), encoding="utf-8")
    (SOURCE / "reference.rst").write_text(reference(), encoding="utf-8")
    options = ["--quiet", "--fail-on-warning", "--conf-dir", str(ROOT / "docs")]
    sphinx = subprocess.run([sys.executable, "-m", "sphinx", *options, str(SOURCE), str(HTML)])
    if sphinx.returncode:
        sys.exit(sphinx.returncode)
    print("Open build/html/index.html")


if __name__ == "__main__":
    main()
