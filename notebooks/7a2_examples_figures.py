# %% [markdown]
# # 7a2 · Figures that make themselves
#
# A year from now you will want to change one label in a figure, or a reader will ask where one of
# its numbers came from. Will you be able to make it again?

# %%
import csv
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import varietyfit as vf
from varietyfit.plotting import use_book_style
from varietyfit.simulations import SIMULATIONS, add_legend, plot_simulation

use_book_style()
add_legend(plot_simulation(SIMULATIONS[5], plt.subplots(figsize=(4.4, 4.4))[1]).figure, columns=2)
plt.show()

# %% [markdown]
# Nothing in this picture was placed by hand. The paper counts itself as *reproducible research*:
# its text holds the programs that drew its figures. We follow it, and make all of `figures/` the
# output of one function.
#
# **Goals.** Make the paper's Figure 1, its eight simulations and an overview as files. Put the
# numbers behind them in a table. Get the same bytes each time.
#
# **Prerequisites.** The simulations ([7a](7a_examples_simulations.ipynb)), and the distance to a
# model ([2e](2e_framework_distance.ipynb)).
#
# ## A figure is a value
#
# `pyplot` keeps a list of open figures and may open windows, which suits a notebook and not a
# program. A bare `Figure` does neither: a function can return it, and the caller decides whether to
# show it or save it. (After editing an exported cell, saving, `make notebooks` and a kernel restart
# carry the edit into later chapters: see [8](8_programs.ipynb).)

# %%
# export to varietyfit.figures
"""The paper's figures as files, with a table of the numbers behind them."""

import csv
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from varietyfit.fitting import fit
from varietyfit.lowrank import lra
from varietyfit.nearest import distance, project
from varietyfit.plotting import BLUE, BOOK_STYLE, RED, draw, draw_points
from varietyfit.points import FitError
from varietyfit.simulations import SIMULATIONS, Simulation, add_legend, plot_simulation
from varietyfit.variety import Variety

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def blank(width: float, height: float) -> "Figure":
    """A figure of this size in inches, of which pyplot knows nothing."""
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def simulation_figure(simulation: Simulation) -> "Figure":
    """One simulation, with its settings in the title."""
    figure = blank(4.6, 5.5)
    figure.set_layout_engine("none")  # so that the axes are alike in all eight files
    ax = plot_simulation(simulation, figure.add_axes((0.15, 0.22, 0.81, 0.68)))
    settings = f"$N$ = {len(simulation.points)}, $d$ = {simulation.degree}"
    noise = f", $\\sigma$ = {simulation.sigma}" if simulation.sigma else ""
    ax.set_title(f"Simulation {ax.get_title()}\n{settings}{noise}")
    add_legend(figure, columns=2)
    return figure


def overview_figure() -> "Figure":
    """All eight simulations."""
    figure = blank(11, 6)
    for simulation, ax in zip(SIMULATIONS, figure.subplots(2, 4).flat):
        plot_simulation(simulation, ax)
    add_legend(figure, columns=6)
    return figure


# %%
overview_figure()

# %% [markdown]
# This is the picture at the top of the README. The panels share one legend, and each curve differs
# from the others in its dashes as well as its colour, so the figure survives a grey printer.
#
# ## Figure 1
#
# The paper's only other figure shows the geometric distance (4) from Simulation 8's points to a
# linear model and to a quadratic one. *Linear* means through the origin, so the line comes from a
# low-rank approximation of the points as they are, with no centering.


# %%
# export to varietyfit.figures
def distance_figure() -> "Figure":
    """The paper's Figure 1: eight points and their projections on a line and on a conic."""
    points, box = SIMULATIONS[7].points, SIMULATIONS[7].box
    a, b = lra(points.T, 1).theta.ravel()
    models = {
        "Linear": Variety.from_theta([a, b, 0], 2, 1),
        "Quadratic": fit(points, degree=2).variety,
    }
    figure = blank(9, 3.9)
    for (name, model), ax in zip(models.items(), figure.subplots(1, 2)):
        feet = project(model, points)
        draw(model, box, ax, color=BLUE, label="model")
        draw_points(ax, points, "data", "o", "#222222")
        ax.plot(*feet.T, ".", color=RED, label="projections")
        segments = np.stack([points, feet, np.full_like(feet, np.nan)], axis=1).reshape(-1, 2)
        ax.plot(*segments.T, color=RED, linewidth=1, label="distances")
        ax.set_title(f"{name} model: misfit {np.linalg.norm(points - feet):.4f}")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


# %%
figure = distance_figure()
assert [ax.get_title()[-6:] for ax in figure.axes] == ["7.8865", "1.1719"]
figure

# %% [markdown]
# Each red segment meets its model at a right angle, as it can be seen to do only because both axes
# have the same scale. The misfit is the root of the segments' summed squares.
#
# ## The numbers behind the pictures
#
# A test cannot look at a picture, and a reader cannot quote one. So a table goes with them. Five
# significant digits are more than the measured points deserve, and few enough that rounding errors
# on another computer leave the file as it is.


# %%
# export to varietyfit.figures
def results_of(simulation: Simulation) -> dict[str, Any]:
    """One row of results.csv."""
    points, degree, truth = simulation.points, simulation.degree, simulation.truth
    corrected, geometric = fit(points, degree, method="bias-corrected"), fit(points, degree)
    numbers = {
        "sigma": simulation.sigma,
        "true_misfit": np.linalg.norm(distance(truth, points)) if truth else None,
        "bias_corrected_misfit": corrected.misfit,
        "bias_corrected_sigma": corrected.sigma,
        "geometric_misfit": geometric.misfit,
        "geometric_sigma": geometric.sigma,
    }
    row = {"simulation": simulation.number, "name": simulation.name}
    row |= {"points": len(points), "degree": degree}
    return row | {key: "" if value is None else f"{value:.5g}" for key, value in numbers.items()}


def write_results(path: Path) -> None:
    """Write the table of all eight simulations."""
    rows = [results_of(simulation) for simulation in SIMULATIONS]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


# %%
results_of(SIMULATIONS[3])

# %% [markdown]
# ## The same bytes each time
#
# If the files change on every run, version control cannot tell you when a *result* has changed.
# Our fits are deterministic, but Matplotlib stamps a PDF or an SVG with the date and gives an SVG's
# parts random names. We turn both off. We also start from Matplotlib's default style, so that a
# reader's own settings do not leak into the paper's figures.

# %%
# export to varietyfit.figures
UNDATED: dict[str, dict[str, Any]] = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
}
PRINT_STYLE = BOOK_STYLE | {"savefig.dpi": 160, "pdf.fonttype": 42, "svg.hashsalt": "varietyfit"}
FIGURES: "dict[str, Callable[[], Figure]]" = {
    **{f"sim{each.number}-{each.name}": partial(simulation_figure, each) for each in SIMULATIONS},
    "figure1-distance": distance_figure,
    "overview": overview_figure,
}


def save_figure(make: "Callable[[], Figure]", path: Path) -> None:
    """Make a figure in the book's style, and save it in the format that the path's ending names."""
    import matplotlib.style

    with matplotlib.style.context(["default", PRINT_STYLE]):
        make().savefig(path, metadata=UNDATED[path.suffix[1:].lower()])


def write_figures(folder: str | os.PathLike[str], format: str = "png") -> Iterator[Path]:
    """Write every figure and results.csv into a folder, yielding each path once it is written."""
    if format not in UNDATED:
        raise FitError(f"There is no format {format!r}: choose from {', '.join(UNDATED)}.")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, make in FIGURES.items():
        save_figure(make, path := Path(folder, f"{name}.{format}"))
        yield path
    write_results(path := Path(folder, "results.csv"))
    yield path


# %%
with tempfile.TemporaryDirectory() as folder:
    first, second = Path(folder, "first.svg"), Path(folder, "second.svg")
    save_figure(FIGURES["sim1-parabola"], first)
    save_figure(FIGURES["sim1-parabola"], second)
    assert first.read_bytes() == second.read_bytes()
list(FIGURES)

# %% [markdown]
# That holds on one computer. Another version of Matplotlib or of its fonts draws slightly different
# pixels, which is why the tests compare `results.csv` and never the pictures. `write_figures` is a
# generator, so that the command `varietyfit figures` ([8](8_programs.ipynb)) can name each file as
# it appears.
#
# ## Summary
#
# - Each figure is a function that returns a `Figure`, and `write_figures` saves them all.
# - `results.csv` holds the numbers behind the pictures. It is what the tests compare.
# - Deterministic fits, a fixed style and no time stamps give the same files on every run.
#
# ## Exercises
#
# **1.** *(pencil)* The cissoid's panel is stretched, its $x$ axis far more than its $y$ axis. If we
# drew the segments from its points to their projections, how would they look?
#
# <details><summary>Solution</summary>
#
# Stretching $x$ by $k$ takes a tangent $(a, b)$ to $(ka, b)$ and its normal $(-b, a)$ to
# $(-kb, a)$. Their inner product is $ab(1 - k^2)$, so the right angle survives only where the curve
# is horizontal or vertical. The segments would look almost horizontal, and not like shortest paths.
#
# </details>
#
# **2.** *(computer)* Figure 1's line must pass through the origin. How much closer to the points is
# the best line that need not? Try also the recipe on the author's slides: through the mean, along
# the first singular vector of the *uncentred* points ([6a](6a_extensions_centering.ipynb)).

# %% tags=["hide-cell"]
# Solution
points = SIMULATIONS[7].points
free, pinned = vf.fit(points, degree=1), vf.fit(points, degree=1, through=[0, 0])
recipe = np.linalg.norm((points - points.mean(axis=0)) @ np.linalg.svd(points)[2][1])
print(f"through the origin {pinned.misfit:.3f}, free {free.misfit:.3f}, the slides' {recipe:.3f}")
assert np.allclose([pinned.misfit, free.misfit, recipe], [7.8865, 4.4157, 7.857], atol=1e-3)

# %% [markdown]
# **3.** *(computer)* Write `results.csv` and read it back. In which simulation does the
# bias-corrected fit fall furthest behind the geometric fit, as a ratio of misfits?

# %% tags=["hide-cell"]
# Solution
with tempfile.TemporaryDirectory() as folder:
    write_results(path := Path(folder, "results.csv"))
    rows = list(csv.DictReader(path.read_text().splitlines()))
ratios = {r["name"]: float(r["bias_corrected_misfit"]) / float(r["geometric_misfit"]) for r in rows}
print({name: round(ratio, 1) for name, ratio in ratios.items()})
assert max(ratios, key=ratios.get) == "rose" and min(ratios.values()) > 1
