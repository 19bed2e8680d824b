# %% [markdown]
# # 8 · Programs
#
# A colleague has measured the rim of a bore and sends you the spreadsheet. They do not use Python.
# How much of this book can you hand them as a single line to type?

# %%
import contextlib
import json
import shlex
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import varietyfit as vf
from varietyfit.plotting import use_book_style
from varietyfit.polynomials import exponents
from varietyfit.simulations import SIMULATIONS

use_book_style()
angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
rim = [20, 35] + 12.5 * np.column_stack([np.cos(angles), np.sin(angles)])
rim += 0.05 * np.random.default_rng(0).standard_normal(rim.shape)
rim[[5, 22]] = [[26.1, 41.0], [11.9, 31.7]]  # the probe met two chips of metal

scratch = tempfile.TemporaryDirectory()
bore = Path(scratch.name, "bore.csv")
rows = [f"{i};{x:.2f};{y:.2f}".replace(".", ",") for i, (x, y) in enumerate(rim, 1)]
bore.write_text("\n".join(["Bore, simulated", "id;x;y", *rows]))
print(*bore.read_text().splitlines()[:4], "...", sep="\n")

vf.fit(vf.read_table(bore, ["x", "y"]), shape="circle", robust=True).plot()
plt.show()

# %% [markdown]
# The file has a title, an id column, decimal commas and two bad points, and the library copes with
# all of them. What is missing is a way in from the shell.
#
# **Goals.** Build the `varietyfit` command. Find the paper's MATLAB programs in our library, and
# run two faults in them. Learn how these notebooks become that library, and how to change it.
#
# **Prerequisites.** `vf.fit` ([6f](6f_extensions_together.ipynb)), the figures
# ([7a2](7a2_examples_figures.ipynb)) and reading files ([7c](7c_examples_reading_files.ipynb)).
#
# ## The command line
#
# A command has two kinds of reader. A person wants a short answer, or one line on what went wrong.
# A script wants the result alone on standard output, and an exit status that it can trust. Neither
# wants to wait for NumPy to load before seeing `--help`, so this module imports the library only
# inside the functions that use it. (An edit to an exported cell reaches the command after saving
# and `make notebooks`: see *Changing the library* below.)

# %%
# export to varietyfit.cli
"""The `varietyfit` command."""

import argparse
import json
import math
import os
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from varietyfit.fitting import Fit


class Refusal(Exception):
    """What the command cannot do, and the remedy, in the terms of the command line."""


def say(text: str) -> None:
    """Print at once, with escapes for any character that standard output cannot carry."""
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except OSError:  # discard what is left, or Python tries again, noisily, as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


# %% [markdown]
# ### Speaking the user's language
#
# The library's messages name a remedy, such as `degree=1`, and count rows from 0. At the shell the
# remedy is `--degree 1`, and a point is found by its line in the file. We translate, so that every
# check is still written only once.

# %%
# export to varietyfit.cli
READER_WORDS = [  # anchored at the end, since these messages also quote the user's own text
    (r"columns=\[.*\] or (--columns .*)$", r"\1"),
    (r"with decimal=[^()]*\(--decimal on the command line\)$", "with --decimal , or --decimal ."),
]
FIT_WORDS = [
    (r"\b(robust|bounded)=True", r"--\1"),
    (r'\b(degree|dim|shape|method)="?([\w-]+)"?', r"--\1 \2"),
    (r"(--\w+ \d+), (?=--)", r"\1 "),
    (r"(?:The )?\b(degree|dim)(?= out\.| must be)", r"--\1"),
    (r'(--method \w+, not) "([\w-]+)"', r"\1 \2"),
    (r"through and bounded need a degree, or terms", "--bounded needs an even --degree"),
    (r"let some coordinate vary, .*", "give a larger --sigma."),
    (r"a degree or a shape", "--degree or --shape"),
    (r"[Cc]hoose the columns to fit", "Choose them with --columns"),
    (r"\b[Tt]he array\b", lambda match: match[0][:3] + " table"),
    (r"pass points\.T", "save it with one point on each line"),
]
SPELLED = str.maketrans({"±": "+/-", "σ": "sigma", "χ": "chi", "∞": "inf", "×": "x"})


def reword(text: str, words: Sequence[tuple[str, Any]]) -> str:
    """Apply a list of replacements in order."""
    for pattern, replacement in words:
        text = re.sub(pattern, replacement, text)
    return text


def name_lines(index: "pd.Index[Any]", rows: Sequence[int], most: int = 20) -> str:
    """Rows of a table, named by their lines in the file."""
    more = f" and {len(rows) - most:,} more" * (len(rows) > most)
    return (
        f"{index.name}{'s' * (len(rows) > 1)} {', '.join(str(index[i]) for i in rows[:most])}{more}"
    )


def for_shell(text: str, index: "pd.Index[Any]") -> str:
    """A sentence from the library, with options for arguments and lines for rows."""

    def lines(match: re.Match[str]) -> str:
        return name_lines(index, [int(row) for row in match[1].split(", ")]) + match[2]

    rows = (r"rows? (\d+(?:, \d+)*)((?: and \d+ more)?) \(counting from 0\)", lines)
    return reword(text, [*FIT_WORDS, rows]).translate(SPELLED)


# %%
index = vf.read_table(bore, ["x", "y"]).index
for_shell('Check rows 0, 5 (counting from 0), or use degree=1, dim=1 with method="taubin".', index)

# %% [markdown]
# ### Fitting a file
#
# A long fit that ends in "cannot write the picture" wastes the user's time, and a picture written
# over the measurements is far worse. So `--plot` is checked before anything else.


# %%
# export to varietyfit.cli
def check_plot(plot: Path, source: Path) -> None:
    """Refuse a picture that cannot be written, or that would replace the data."""
    from varietyfit.figures import UNDATED

    existed = plot.exists()
    if existed and source.exists() and plot.samefile(source):
        raise Refusal(f"--plot would overwrite the data in {str(source)!r}: choose another name")
    if plot.suffix[1:].lower() not in UNDATED:
        raise Refusal(f"--plot {str(plot)!r}: end the name with one of .{', .'.join(UNDATED)}")
    plot.open("ab").close()  # appending nothing leaves an earlier picture as it is
    if not existed:
        plot.resolve().unlink()


def write_plot(result: "Fit", path: Path) -> None:
    """Save the data and the model."""
    from varietyfit.figures import blank, save_figure
    from varietyfit.fitting import headline

    def make() -> "Figure":
        figure = blank(7, 5)
        ax = figure.add_subplot(projection="3d" if result.variety.q == 3 else None)
        result.plot(ax).set_title(headline(result))
        return figure

    with warnings.catch_warnings(record=True, action="default") as caught:
        save_figure(make, path)
    for warning in caught:  # such as a letter in a column's name that the font lacks
        print(f"varietyfit: warning: {warning.message}", file=sys.stderr)


# %%
# export to varietyfit.cli
def report(result: "Fit", table: "pd.DataFrame", as_json: bool) -> str:
    """The summary for a person, or the record for a script. Both name outliers by line."""
    from varietyfit.fitting import details, headline

    outliers = (~result.inliers).nonzero()[0].tolist()
    if as_json:
        record = result.to_dict()
        record["outliers"] = table.index[outliers].tolist()
        if record["selection"]:
            record["selection"]["note"] = for_shell(record["selection"]["note"], table.index)
        return json.dumps(record | {"columns": table.columns.tolist()}, allow_nan=False)
    lines = [f"{headline(result)} (columns {', '.join(map(repr, table.columns))})"]
    lines += [repr(result.variety), *(for_shell(line, table.index) for line in details(result))]
    if outliers:
        lines.append(f"Left out as outliers: {name_lines(table.index, outliers)}")
    return "\n".join(lines)


# %%
# export to varietyfit.cli
def fit_command(options: argparse.Namespace) -> None:
    """Read a file, fit, draw and report."""
    from varietyfit.files import read_table
    from varietyfit.fitting import fit
    from varietyfit.points import FitError

    if options.plot:
        check_plot(options.plot, options.file)
    try:
        table = read_table(
            options.file, options.columns, decimal=options.decimal, allow_missing=False
        )
    except FitError as error:
        raise Refusal(reword(str(error), READER_WORDS)) from None
    q, sigma = len(table.columns), options.sigma
    if options.plot and q not in (2, 3):
        raise Refusal(f"--plot needs 2 or 3 coordinates, not {q}: choose them with --columns")
    if sigma and len(sigma) not in (1, q):
        raise Refusal(f"--sigma needs one number, or one for each of the {q} columns")
    names = ("degree", "dim", "shape", "method", "bounded", "robust")
    try:  # [sigma] is a single row, which all the points share
        result = fit(table, sigma=sigma and [sigma], **{n: getattr(options, n) for n in names})
        text = report(result, table, options.json)
        if options.plot:
            write_plot(result, options.plot)
    except FitError as error:
        raise Refusal(for_shell(str(error), table.index)) from None
    say(text)


def figures_command(options: argparse.Namespace) -> None:
    """Write the paper's figures, naming each file as it appears."""
    from varietyfit.figures import write_figures

    for path in write_figures(options.out, options.format):
        say(str(path))


# %% [markdown]
# ### The options
#
# `argparse` reads the options and writes the help. We change two of its habits: it prints the whole
# usage before an error, and it leaves a closed pipe to be discovered as Python exits.


# %%
# export to varietyfit.cli
class Parser(argparse.ArgumentParser):
    """A parser whose errors take one line, and whose help keeps the layout of its examples."""

    def __init__(self, **settings: Any) -> None:
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(formatter_class=layout, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise Refusal(f"{message} (see {self.prog} --help)")

    def print_help(self, file: Any = None) -> None:
        say(self.format_help().rstrip())


def path(text: str) -> Path:
    """A path, in which ~ stands for the home folder."""
    return Path(os.path.expanduser(text))


def deviations(text: str) -> list[float]:
    """The value of --sigma: positive numbers with commas between them."""
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = [math.nan]
    if not all(0 < value < math.inf for value in values):
        raise argparse.ArgumentTypeError(f"give positive numbers, as 0.1 or 0.1,0.3, not {text!r}")
    return values


FIT_EXAMPLES = """examples:
  varietyfit fit points.csv                           let the data choose the model
  varietyfit fit points.csv --degree 3 --plot a.png   a cubic, and its picture
  varietyfit fit bore.csv --shape circle --robust     centre and radius, despite outliers
  varietyfit fit scan.txt --columns 2,3,4 --shape cylinder --json
  varietyfit fit wire.npy --degree 2 --dim 1          a curve in space"""


# %%
# export to varietyfit.cli
def add_fit_options(parser: Parser) -> None:
    """The options of `varietyfit fit`, most of them those of `fit` and `read_table`."""
    add = parser.add_argument
    add("file", metavar="FILE", type=path, help="a text table or .npy file, one point in each row")
    add = parser.add_argument_group("the model (by default, chosen from the data)").add_argument
    add("--degree", metavar="D", type=int, help="the degree of the equations")
    add("--dim", metavar="M", type=int, help="1 for a curve, 2 for a surface")
    add("--shape", metavar="S", help="line, plane, circle, sphere, ellipse, ellipsoid or cylinder")
    add("--bounded", action="store_true", help="a closed curve or surface; needs an even --degree")
    add = parser.add_argument_group("the fit").add_argument
    methods = "geometric (least orthogonal distances; the default), algebraic, taubin or "
    add("--method", metavar="NAME", default="geometric", help=methods + "bias-corrected")
    noise = "the known standard deviation of the noise, or one for each column: 0.1,0.3"
    add("--sigma", metavar="S", type=deviations, help=noise)
    add("--robust", action="store_true", help="leave out outliers; needs --degree or --shape")
    add = parser.add_argument_group("input and output").add_argument
    add("--columns", metavar="A,B", help="the coordinates, by name or by number from 1")
    add("--decimal", metavar="{.,}", choices=[".", ","], help="the file's decimal mark, if unclear")
    add("--json", action="store_true", help="print one JSON object in place of the summary")
    add("--plot", metavar="FILE", type=path, help="also draw the fit, as .png, .pdf or .svg")


def make_parser() -> Parser:
    """The whole command line."""
    about = "Fit curves, surfaces and other affine varieties to noisy points."
    parser = Parser(prog="varietyfit", description=about, epilog=FIT_EXAMPLES)
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    add = parser.add_subparsers(title="commands", metavar="COMMAND").add_parser
    about = "fit a model to the points in a file"
    fitting = add("fit", help=about, description=about.capitalize() + ".", epilog=FIT_EXAMPLES)
    fitting.set_defaults(command=fit_command)
    add_fit_options(fitting)
    about = "make the paper's eight simulations, its Figure 1, an overview and results.csv"
    example = "example:\n  varietyfit figures --out paper --format pdf"
    figures = add("figures", help=about, description="M" + about[1:] + ".", epilog=example)
    figures.set_defaults(command=figures_command)
    option = figures.add_argument
    option("--out", metavar="DIR", type=path, default="figures", help="default: %(default)s")
    option("--format", choices=["png", "pdf", "svg"], default="png", help="default: %(default)s")
    return parser


# %% [markdown]
# ### Every way out
#
# `main` returns the exit status. Two endings are not errors and deserve no message: the user
# pressed Ctrl-C, or the next program in a pipe, such as `head`, has read all it wants. For those we
# return what a shell would report, 128 plus the number of the signal.


# %%
# export to varietyfit.cli
def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, by default the program's, and return its status."""
    try:
        options = make_parser().parse_args(argv)
        if options.version:
            from importlib.metadata import version

            say(f"varietyfit {version('varietyfit')}")
        elif "command" in options:
            options.command(options)
        else:
            raise Refusal("give a command, fit or figures (see varietyfit --help)")
        return 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
    except Refusal as error:
        message = str(error)
    except MemoryError:
        message = "out of memory: fit fewer points, or a lower --degree"
    except OSError as error:  # the reader reports its own, so this one came from writing
        target = repr(str(error.filename)) if error.filename else "the output"
        message = f"cannot write {target}: {error.strerror or error}"
    print("varietyfit: error:", *message.splitlines(), file=sys.stderr)
    return 2


# %%
def shell(line):
    """Run a command line in the folder of bore.csv, showing errors with the rest."""
    with contextlib.chdir(bore.parent), contextlib.redirect_stderr(sys.stdout):
        return main(shlex.split(line)[1:])


assert shell("varietyfit fit bore.csv --shape circle --robust") == 2

# %% [markdown]
# The command will not guess whether `id` is a coordinate. It does say what to type.

# %%
assert shell("varietyfit fit bore.csv --shape circle --robust --columns x,y") == 0

# %% [markdown]
# That is the line to send your colleague. The radius is the true 12.5 to within its error, and the
# two chips are named by the lines on which an editor shows them. [The command's
# page](../docs/cli.md) lists all the options.
#
# ## The paper's programs
#
# The paper's Section 8 is its MATLAB code. If you read the two side by side, remember that its
# points are columns, $q \times N$, and ours are rows.
#
# | in the paper | here |
# |---|---|
# | `[D, phi] = monomials(d, q)` | `exponents(q, degree)`, `vf.monomial_matrix(points, degree)` |
# | `[th, Phih] = lra(Phi, r)` | `vf.lra(matrix, rank)` |
# | `lra(phi(wb), qext - p)` | `vf.exact_model(points, degree)` |
# | `[th, sh] = bclra(w, d)` | `vf.fit(points, degree, method="bias-corrected")` |
# | `[th, wh] = nslra(wd, phi, r, xini)` | `vf.fit(points, degree, start=...)` |
# | `th`, `wh`, `sh` | `fit.variety.theta`, `fit.projections`, `fit.sigma` |
# | `th2poly(th, phi)` | `vf.Variety.from_theta(theta, q, degree)` |
# | `plot_model(r, rect)` | `vf.draw(variety, box)` |
# | `test`, `examples` | `plot_simulation`, `SIMULATIONS` |
#
# Because the code is printed, we can check it, which is why one prints it. We met one fault in
# [4a](4a_algorithms_algebraic.ipynb): on exact data `bclra` can discard the right eigenvalue. Here
# are two more, each run in a NumPy translation. [The errata](../docs/errata.md) list them all.
#
# **`nslra` starts from the wrong rows.** It wants the $x$ and $y$ rows of the low-rank
# approximation $\hat\Phi$ as its first $\hat w$, and takes rows $s$ and $2s$, with $s = (n - 1)/2$.
# We round a half upwards, the only reading that makes it work for conics.

# %%
taken = {}
for degree in (2, 3, 4, 6):
    powers = exponents(2, degree)
    step = (len(powers) - 1) / 2
    taken[degree] = [powers[int(row + 0.5) - 1] for row in (step, 2 * step)]
    print(f"degree {degree}:", " and ".join(f"x^{i} y^{j}" for i, j in taken[degree]))
assert [degree for degree in taken if taken[degree] == [(1, 0), (0, 1)]] == [2]

# %% [markdown]
# For a cubic it takes $xy$ for $x$, so the search starts far from the data. The three conics in the
# paper are right, and four of its five other fits are not ([7a](7a_examples_simulations.ipynb)).
#
# **`lra` finds no equation for few points.** Five points always lie on a conic. But the economical
# SVD of a $6 \times 5$ matrix has only five left singular vectors, and the one wanted is the sixth.

# %%
Phi = vf.monomial_matrix(SIMULATIONS[7].points[:5], degree=2)
theirs = np.linalg.svd(Phi, full_matrices=False)[0][:, 5:]  # svd(Phi, 0) in the paper
ours = vf.lra(Phi, rank=5).theta
print(f"equations found: {theirs.shape[1]} by the paper's lra, {ours.shape[1]} by ours")
assert theirs.size == 0 and np.allclose(ours.T @ Phi, 0)

# %% [markdown]
# ## How the book becomes a library
#
# The paper is a *literate program*: one source, from which a tool *weaves* the text and *tangles*
# the code. So is this book.
#
# | file | what it is | made by |
# |---|---|---|
# | `notebooks/NAME.py` | the source of a chapter, as plain text | you, or JupyterLab as you save |
# | `notebooks/NAME.ipynb` | the same cells with their outputs | `tools/execute.py` |
# | `lib/varietyfit/MODULE.py` | the cells that are marked for export | `tools/tangle.py` |
#
# Tangling is less than it sounds. Keep the cells whose first line is the marker, and join them. We
# can do it to this very chapter, and compare the result with the module that the command runs.

# %%
import ast
from importlib.resources import files

import jupytext


def tangle(chapter):
    """The code in a chapter's exported cells."""
    cells = [cell.source for cell in jupytext.read(chapter).cells if cell.cell_type == "code"]
    return "\n\n".join(cell for cell in cells if cell.startswith("# export to varietyfit."))


def meaning(code):
    """The syntax tree, which ignores comments and layout."""
    return ast.dump(ast.parse(code))


module = files("varietyfit").joinpath("cli.py").read_text(encoding="utf-8")
print(module.splitlines()[0])
print("up to date:", meaning(tangle("8_programs.py")) == meaning(module))

# %% [markdown]
# The real tool adds that header and tidies the layout. `make test` fails if any module differs
# from its chapter, so the code that you read is the code that runs.
#
# ## Changing the library
#
# An exported cell runs in its notebook like any other, so an edit takes effect *there* as soon as
# you run it. Later chapters import the tangled module, and need three more steps:
#
# 1. **Save** the notebook. JupyterLab updates the `.py` beside it.
# 2. Run **`make notebooks`** in a terminal, at the top of the checkout. It tangles the modules and
#    reruns each chapter that depends on your edit. A failed `assert` tells you which claim you
#    broke. (Without make: `python tools/tangle.py`, then `python tools/execute.py`.)
# 3. **Restart the kernel** of any later chapter that is open, since Python imports a module once.
#    If JupyterLab says that the file has changed on disk, choose *Revert* to load the new outputs.
#
# Never edit a tangled module: the next tangling overwrites it. To take back an experiment, undo the
# edit and repeat the steps.
#
# ## Summary
#
# - `varietyfit fit` and `varietyfit figures` add no mathematics. They translate, check what they
#   can before the work, and end every failure with one line and a status.
# - Each of the paper's programs has a counterpart here. Some had faults that a few lines expose.
# - The notebooks are the source. Save, `make notebooks` and restart to carry an edit forward.
#
# ## Exercises
#
# **1.** *(pencil)* In the order of (14), counting from 1, which rows of $\Phi$ hold $x$ and $y$?
# Mend `nslra`'s start for every degree $d$.
#
# <details><summary>Solution</summary>
#
# The last $d + 1$ rows are $y^d, \dots, y, 1$, and $x$ comes just before them. So $y$ is row
# $n - 1$ and $x$ is row $n - d - 1$. The paper's $(n - 1)/2$ is within a half of that only if
# $|n - 2d - 1| \le 1$, which holds for $d \le 2$.
#
# </details>
#
# **2.** *(pencil)* You change `LOOKS` in chapter 7a and run the cell. Which pictures change now,
# and what must you do before `varietyfit figures` follows?
#
# <details><summary>Solution</summary>
#
# Only those of 7a, as you rerun their cells. Save and run `make notebooks`. The command starts a
# new Python each time, so it needs no restart; an open kernel of 7a2 does.
#
# </details>
#
# **3.** *(computer)* Be the script. Run the command with `--json`, and decide whether the bore's
# diameter is within 25 ± 0.1 with two standard errors to spare.

# %% tags=["hide-cell"]
# Solution
import io

with contextlib.redirect_stdout(io.StringIO()) as output:
    status = shell("varietyfit fit bore.csv --shape circle --robust --columns x,y --json")
record = json.loads(output.getvalue())
diameter, error = 2 * record["shape"]["radius"], 2 * record["stderr"]["radius"]
print(f"{diameter:.3f} ± {error:.3f}")
assert status == 0 and record["outliers"] == [8, 25] and abs(diameter - 25) + 2 * error < 0.1
