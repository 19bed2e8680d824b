# %% [markdown]
# # 7a · The eight simulations
#
# Here are the only data in the paper: eight small clouds of points. Can you tell which curve each
# came from? And can one program, told nothing but the degree, find them all?

# %%
import json
from importlib.resources import files

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np

import varietyfit as vf
from varietyfit.plotting import use_book_style

use_book_style()
stored = json.loads(files("varietyfit").joinpath("data/simulations.json").read_bytes())

_, axes = plt.subplots(2, 4, figsize=(9, 4.6))
for ax, entry in zip(axes.flat, stored["simulations"]):
    ax.plot(*np.transpose(entry["points"]), "o", color="#333333", markerfacecolor="none")
    ax.set(title=f"Simulation {entry['number']}", xlabel="x", ylabel="y")
plt.show()

# %% [markdown]
# The first is easy. The seventh has thirty points for a curve of degree 6, which has 27 parameters,
# and the eye can hardly join them.
#
# **Goals.** Reproduce the paper's Section 7 from its own points. Judge a fit by comparing it with
# the true curve, and so find that four of the published fits are not minima. Draw fresh samples,
# and see what noise, the number of points and the degree do.
#
# **Prerequisites.** The direct fits ([4a](4a_algorithms_algebraic.ipynb)), the geometric fit
# ([4b](4b_algorithms_geometric.ipynb)) and `vf.fit` ([6f](6f_extensions_together.ipynb)).
#
# ## The paper's own points
#
# Simulations 1 to 7 follow the errors-in-variables model (9): take $N$ points $\bar w(i)$ on a
# true curve, and add independent Gaussian noise,
#
# $$w_{\mathrm d}(i) = \bar w(i) + \tilde w(i), \qquad
# \tilde w(i) \sim \mathcal N(0, \sigma^2 I_2).$$
#
# The paper lists the settings but not the points. Its figures are vector drawings, however, so the
# points could be measured from them, to about 0.001. Six fall outside the plotted boxes and had to
# be interpolated; our pictures show those as diamonds. Simulation 8 has no true curve: its points
# are a test case of Gander, Golub and Strebel (1994). All this travels with the library, in
# `data/simulations.json`.
#
# If you edit a cell that is marked for export, then saving, `make notebooks` and a kernel restart
# carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.simulations
"""The eight simulations of the paper's Section 7, and their pictures."""

import json
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from varietyfit.fitting import fit
from varietyfit.lowrank import lra
from varietyfit.plotting import BLUE, RED, axes_for, box_around, draw, draw_points, sample_curve
from varietyfit.points import Array, FitError, as_points
from varietyfit.polynomials import monomial_matrix
from varietyfit.variety import Variety, named_curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes


# %%
# export to varietyfit.simulations
@dataclass(frozen=True, eq=False)
class Simulation:
    """One of the paper's examples: its settings and its own points.

    Examples
    --------
    >>> folium = SIMULATIONS[3]
    >>> folium.name, folium.degree, folium.points.shape, folium.sample(100).shape
    ('folium', 3, (25, 2), (100, 2))
    """

    number: int
    name: str
    title: str
    degree: int
    sigma: float | None
    box: tuple[float, ...]  # xmin, xmax, ymin, ymax
    interpolated: tuple[int, ...]  # the rows that the paper's figure does not show
    points: Array

    @cached_property
    def truth(self) -> Variety | None:
        """The curve that the points were drawn from. Simulation 8 has none."""
        return None if self.sigma is None else named_curve(self.name)

    def sample(
        self, count: int, sigma: float | None = None, rng: int | np.random.Generator | None = 0
    ) -> Array:
        """Fresh points (count, 2), uniform by arc length. The noise defaults to the paper's."""
        if self.truth is None or self.sigma is None:
            raise FitError(f"Simulation {self.number} has no true curve to sample: use its points.")
        noise = self.sigma if sigma is None else sigma
        return sample_curve(self.truth, self.box, count, sigma=noise, rng=rng)


# %%
# export to varietyfit.simulations
def read_simulation(entry: dict[str, Any]) -> Simulation:
    """A simulation from its entry in the data file. Everyone shares it, so nothing can change."""
    points = np.array(entry["points"], dtype=float)
    points.flags.writeable = False
    fields: dict[str, Any] = {key: tuple(entry[key]) for key in ("box", "interpolated")}
    fields["points"] = points
    return Simulation(**entry | fields)


DATA = files("varietyfit").joinpath("data/simulations.json")
SIMULATIONS = tuple(map(read_simulation, json.loads(DATA.read_bytes())["simulations"]))

# %%
print("   curve          N  degree  sigma  equation")
for each in SIMULATIONS:
    equation = f"{each.truth.equations()[0]} = 0" if each.truth else ""
    settings = f"{len(each.points):3} {each.degree:5}    {each.sigma or '':<6}"
    print(f"{each.number}  {each.name:12} {settings} {equation}".rstrip())
parabola, hyperbola, cissoid, folium, eight, limacon, rose, special = SIMULATIONS
assert sum(len(each.interpolated) for each in SIMULATIONS) == 6

# %% [markdown]
# ## The pictures
#
# We keep the paper's conventions. The true curve is black and solid, the data are circles, and the
# geometric fit is blue and dashed. The red dash-dotted curve, which the paper calls "algebraic", is
# the *bias-corrected* fit: that is what its program draws. Its plain algebraic fit, the last left
# singular vector of $\Phi$ in raw coordinates, is dotted. The program gives that fit the noise-free
# points, so it hides under the true curve everywhere but in Simulation 8.
#
# Neither fit is given a start, or any knowledge of the true curve.

# %%
# export to varietyfit.simulations
LOOKS: dict[str, dict[str, Any]] = {
    "true curve": {"color": "black", "linestyle": "-", "linewidth": 1.0},
    "plain algebraic fit": {"color": "black", "linestyle": ":", "linewidth": 1.4},
    "bias-corrected fit": {"color": RED, "linestyle": "-.", "linewidth": 1.1},
    "geometric fit": {"color": BLUE, "linestyle": "--", "linewidth": 1.8},
}


def raw_algebraic(points: ArrayLike, degree: int) -> Variety:
    """The paper's plain fit (17) of a plane curve, without moving the points to their own frame."""
    matrix = monomial_matrix(points, degree)
    return Variety.from_theta(lra(matrix, len(matrix) - 1).theta, 2, degree)


def curves_of(simulation: Simulation, points: Array, degree: int) -> dict[str, Variety]:
    """The curves in a simulation's picture, by their names in LOOKS."""
    if simulation.truth is None:
        first = {"plain algebraic fit": raw_algebraic(points, degree)}
    else:
        first = {"true curve": simulation.truth}
    methods = ("bias-corrected", "geometric")
    return first | {f"{name} fit": fit(points, degree, method=name).variety for name in methods}


def view_of(simulation: Simulation, points: Array) -> Array:
    """A square box that shows every point. Only the cissoid's keeps the paper's stretch."""
    if simulation.truth is None:
        points = np.reshape(simulation.box, (2, 2)).T
    limits = np.reshape(box_around(points, 0.12 if simulation.truth else 0.02), (2, 2))
    sides = np.ptp(limits, axis=1, keepdims=True)
    if sides.max() < 8 * sides.min():
        limits += (sides.max() - sides) * [-0.5, 0.5]
    return limits.ravel()


# %%
# export to varietyfit.simulations
def plot_simulation(
    simulation: Simulation,
    ax: "Axes | None" = None,
    *,
    points: ArrayLike | None = None,
    degree: int | None = None,
) -> "Axes":
    """Fit and draw a simulation in the paper's manner; other points or another degree if given.

    Examples
    --------
    >>> plot_simulation(SIMULATIONS[3]).get_legend_handles_labels()[1]
    ['true curve', 'bias-corrected fit', 'geometric fit', 'data']
    """
    data = simulation.points if points is None else as_points(points)
    curves = curves_of(simulation, data, simulation.degree if degree is None else degree)
    axes: Axes = axes_for(2, ax)
    for label, curve in curves.items():
        draw(curve, view_of(simulation, data), axes, label=label, **LOOKS[label])
    guessed = list(simulation.interpolated if points is None else ())
    draw_points(axes, np.delete(data, guessed, axis=0), "data", "o", "#222222")
    if guessed:
        draw_points(axes, data[guessed], "interpolated point", "D", "#222222")
    axes.set_box_aspect(1)
    axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
    axes.set_title(f"{simulation.number}. {simulation.title}")
    return axes


def add_legend(figure: Any, columns: int) -> None:
    """One legend for all the panels of a figure, underneath them."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        entries |= {label: handle for handle, label in zip(*ax.get_legend_handles_labels())}
    labels = [label for label in (*LOOKS, "data", "interpolated point") if label in entries]
    handles = [entries[label] for label in labels]
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, handlelength=2.8)


# %%
def show(*simulations):
    figure, axes = plt.subplots(1, len(simulations), figsize=(9, 3.6 if simulations[2:] else 4.6))
    for simulation, ax in zip(simulations, axes):
        plot_simulation(simulation, ax)
    add_legend(figure, columns=6)
    plt.show()


show(parabola, hyperbola, special)

# %% [markdown]
# Three conics. The parabola's fit is an *ellipse*: parabolas form a thin wall between ellipses and
# hyperbolas, and noise always pushes a fit to one side of it. Along the data you could not tell.
# In Simulation 8 the three criteria give three different answers, and the plain algebraic fit is an
# ellipse so long that we see only its two sides.

# %%
assert vf.fit(parabola.points, degree=2).kind == "ellipse"
show(cissoid, folium)

# %% [markdown]
# Two cubics. The cissoid is famous for its cusp, but that is at $(1, 0)$, outside the paper's box,
# and the box is 20 times as tall as it is wide. Distances are not what they seem in that panel.
# At the folium's node the red curve's branches turn aside, and under a magnifying glass so do the
# blue one's. A crossing needs $R = R_x = R_y = 0$ at one point, three conditions on two
# coordinates, so a fitted curve almost never has one.

# %%
left, right, bottom, top = cissoid.box
assert np.allclose(cissoid.truth([1, 0]), 0) and right < 1 and top - bottom == 20 * (right - left)
show(eight, limacon, rose)

# %% [markdown]
# Two quartics and a sextic, with little noise. The curves agree wherever there are points, and part
# near the crossings, where there are few.
#
# ## Is it the minimum?
#
# No one can prove that these fits are global minima, but there is a test that a wrong one can fail.
# The true curve belongs to the model class, so the best curve is at least as close to the data:
#
# $$\operatorname{dist}(w_{\mathrm d}, \hat{\mathscr B}) \le
# \operatorname{dist}(w_{\mathrm d}, \bar{\mathscr B}).$$
#
# The last column below is the misfit of the geometric curve *as the paper draws it*. It was
# measured from the paper's vector figures, as the distance from the points to the curve drawn
# inside the box (for the cissoid, from the 23 points that are visible). We quote that column: this
# book's code does not reproduce it. The other columns are computed here.

# %%
published = {"cissoid": "1.10", "folium": "0.494", "limacon": "0.038", "rose": "0.065"}
print("curve        true curve  bias-corrected  geometric  as published")
for each in SIMULATIONS[:7]:
    true = np.linalg.norm(vf.distance(each.truth, each.points))
    corrected = vf.fit(each.points, each.degree, method="bias-corrected").misfit
    ours = vf.fit(each.points, each.degree).misfit
    theirs = published.get(each.name, "the same")
    print(f"{each.name:12} {true:10.4f} {corrected:15.4f} {ours:10.4f} {theirs:>13}")
    assert ours < min(true, corrected) and true < float(published.get(each.name, np.inf))

# %% [markdown]
# Our fits pass. **Four of the published curves are further from the data than the true curve is**,
# so they are not minimisers. All four have degree 3 or more, and at those degrees the paper's
# program takes its start from the wrong rows of a matrix ([8](8_programs.ipynb)). That is a likely
# cause, but we have not proved it.
#
# Simulation 8 has no true curve, so we can only compare the three fits with one another.

# %%
misfits = {
    label: np.linalg.norm(vf.distance(curve, special.points))
    for label, curve in curves_of(special, special.points, 2).items()
}
for label, misfit in misfits.items():
    print(f"{label:20} {misfit:.4f}")
assert np.allclose(list(misfits.values()), [1.8036, 1.2761, 1.1719], atol=1e-4)

# %% [markdown]
# The geometric fit wins by its own measure, as it must. Whether its long ellipse is the most
# *believable* model of eight points is another matter: half of it is nowhere near any data.
#
# ## How much noise was there?
#
# Both methods estimate $\sigma$. A curve with $k = n - 1$ parameters absorbs $k$ of the $N$
# distances, so the geometric fit's estimate is $\text{misfit} / \sqrt{N - k}$.

# %%
print("curve       N - k    true  bias-corrected  geometric")
for each in SIMULATIONS[:7]:
    corrected = vf.fit(each.points, each.degree, method="bias-corrected")
    best = vf.fit(each.points, each.degree)
    print(f"{each.name:12} {best.dof:4} {each.sigma:7} {corrected.sigma:15.5f} {best.sigma:10.5f}")
    assert corrected.sigma < each.sigma and 0.7 < best.sigma / each.sigma < 1.3

# %% [markdown]
# The geometric estimate is within 30% every time. The bias-corrected one is too small every time.
# It is consistent, which is a promise about large $N$, and it makes no allowance for the
# parameters. With three points to spare, the rose's is too small by a factor of more than ten.
#
# ## Fresh samples
#
# The paper takes its true points from the vertices of a plotted contour, whose spacing depends on
# the plotting grid. A closed contour ends where it began, so the rose gets one true point twice.
# `sample` is our replacement: it draws uniformly by arc length, for any $N$, $\sigma$ and seed.

# %%
gaps = np.linalg.norm(rose.points - np.roll(rose.points, -1, axis=0), axis=1)
assert gaps[-1] < 3 * rose.sigma < 0.1 * np.median(gaps)  # the last point is next to the first

figure, axes = plt.subplots(1, 3, figsize=(9, 3.7))
for ax, (count, sigma) in zip(axes, [(25, 0.1), (250, 0.1), (250, 0.25)]):
    plot_simulation(folium, ax, points=folium.sample(count, sigma, rng=1))
    ax.set_title(f"$N$ = {count}, $\\sigma$ = {sigma}")
add_legend(figure, columns=4)
plt.show()

# %% [markdown]
# More points pull both fits on to the true curve. Once the noise is comparable with the loop, both
# lose it. The geometric fit then lowers its misfit by running extra branches through the cloud:
# the closest curve need not be the truest ([5c](5c_properties_accuracy.ipynb)).
#
# Now try it yourself. The noise is a multiple of the paper's, and the degree is counted from the
# true one. Things to look for: how much noise each curve can stand; what a degree too low does;
# and where a degree too high puts its spare branches.

# %% tags=["nbval-ignore-output", "remove-output"]
on_release = {"continuous_update": False}


def explore(curve, noise, count, extra_degree, seed):
    degree = max(curve.degree + extra_degree, 1)
    points = curve.sample(count, noise * curve.sigma, seed)
    figure, ax = plt.subplots(figsize=(6, 4), layout="none")  # a fixed layout draws faster
    figure.subplots_adjust(right=0.7)
    try:
        plot_simulation(curve, ax, points=points, degree=degree)
    except vf.FitError as error:
        plt.close(figure)
        print(error)
        return
    ax.set_title(f"$N$ = {count}, $\\sigma$ = {noise * curve.sigma:.3g}, degree {degree}")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    plt.show()


_ = ipywidgets.interact(
    explore,
    curve=ipywidgets.Dropdown(options={s.title: s for s in SIMULATIONS[:7]}, value=folium),
    noise=ipywidgets.FloatSlider(1, min=0.25, max=4, step=0.25, **on_release),
    count=ipywidgets.IntSlider(40, min=10, max=200, step=10, description="N", **on_release),
    extra_degree=ipywidgets.IntSlider(0, min=-2, max=2, description="degree ±", **on_release),
    seed=ipywidgets.IntSlider(0, min=0, max=20, **on_release),
)

# %% [markdown]
# ## Summary
#
# - `SIMULATIONS` holds the paper's eight examples with its own points, and `sample` draws others.
# - One call, `vf.fit(points, degree)`, fits them all, with no start.
# - A minimiser is never further from the data than the true curve. Four of the published curves
#   are, and none of ours.
# - With few points the bias-corrected fit underestimates the noise. The geometric fit allows for
#   the parameters.
#
# [7a2](7a2_examples_figures.ipynb) turns these pictures into files.
#
# ## Exercises
#
# **1.** *(pencil)* Predict the ratio of the geometric fit's misfit to the true curve's for the
# eight curve and for the rose, and compare with the table.
#
# <details><summary>Solution</summary>
#
# Only the noise across the curve counts, so the squared misfits are about $N\sigma^2$ and
# $(N - k)\sigma^2$, and the ratio is about $\sqrt{1 - k/N}$. The eight has $k = 14$ and $N = 25$,
# giving 0.66; the rose has $k = 27$ and $N = 30$, giving 0.32. The table gives about 0.7 and 0.4.
# A small misfit may only mean that there were many parameters.
#
# </details>
#
# **2.** *(computer)* Thirty points leave the rose's fit free to follow the noise. Measure how far
# 500 noise-free points are from it, and from a fit to 300 noisy points.

# %% tags=["hide-cell"]
# Solution
clean = rose.sample(500, sigma=0, rng=1)
fits = [vf.fit(points, degree=6) for points in (rose.points, rose.sample(300))]
few, many = (np.sqrt(np.mean(vf.distance(each.variety, clean) ** 2)) for each in fits)
print(f"root mean square error in units of sigma: {few / rose.sigma:.0f}, {many / rose.sigma:.1f}")
assert few > rose.sigma and many < few / 3

# %% [markdown]
# **3.** *(computer)* Do the interpolated points matter? Refit the parabola without its two, and
# see how far the curve moves at the data, compared with the noise.

# %% tags=["hide-cell"]
# Solution
whole = vf.fit(parabola.points, degree=2)
rest = vf.fit(np.delete(parabola.points, parabola.interpolated, axis=0), degree=2)
move = vf.distance(rest.variety, whole.projections).max()
print(f"the curve moves by at most {move / parabola.sigma:.1f} sigma")
assert move < parabola.sigma

# %% [markdown]
# **4.** *(computer)* The paper tells its program the degree. Leave it out: does `vf.fit` find it
# from 200 points of the folium? What does it say of the paper's thirty points of the rose?

# %% tags=["hide-cell"]
# Solution
found, unsure = vf.fit(folium.sample(200)), vf.fit(rose.points)
print(found.selection.note, unsure.selection.note, sep="\n")
assert found.variety.degree == 3 and unsure.selection.verdict != found.selection.verdict
