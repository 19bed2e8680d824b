# %% [markdown]
# # 6d3 · Cylinders
#
# A scanner sees a pipe, the rim of a washer, or one side of a tank. All three are cylinders. But
# where is the axis, when it may be the cloud's longest direction, its shortest, or neither?

# %%
import matplotlib.pyplot as plt
import numpy as np

from varietyfit.algebraic import Cloud
from varietyfit.plotting import plot_model, use_book_style

use_book_style()


def tube(length, degrees, rng, count=150, sigma=0.02):
    """Noisy points on part of a cylinder of radius 1 about the direction (1, 4, 32)."""
    t, z = np.radians(degrees) * rng.random(count), length * rng.random(count)
    turn = np.linalg.svd([[1, 4, 32]])[2][::-1]
    return np.c_[np.cos(t), np.sin(t), z] @ turn + sigma * rng.standard_normal((count, 3))


rng, parts = np.random.default_rng(0), {"pipe": (7, 360), "washer": (0.4, 360), "patch": (1.5, 100)}
scans = {title: tube(*part, rng) for title, part in parts.items()}
fig, axes = plt.subplots(1, 3, figsize=(8, 3), subplot_kw={"projection": "3d"})
for ax, (title, points) in zip(axes, scans.items()):
    ax.plot(*points.T, "k.", ms=3)
    ax.set(title=title, xlabel="x", ylabel="y", zlabel="z", xticks=[], yticks=[], zticks=[])
    ax.xaxis.labelpad = ax.yaxis.labelpad = ax.zaxis.labelpad = -12
    ax.set_aspect("equal")
plt.show()

# %% [markdown]
# The three clouds come from one cylinder, yet their principal axes have little in common. The paper
# has no cylinders; they show how far its geometric fit reaches.
#
# **Goals.** Give the solver a family that is not linear. Search hundreds of directions for a start,
# at a cost that does not depend on the number of points.
#
# **Prerequisites.** Families ([4b](4b_algorithms_geometric.ipynb)), classes of shapes
# ([6d](6d_extensions_shapes.ipynb)) and a quadric's axes ([6d2](6d2_extensions_ellipses.ipynb)).
#
# ## A family that is not a span
#
# In this chapter $d$ is not a degree but the unit direction of the axis. Seen along it, that is,
# after the projection $P = I - dd^\top$, a circular cylinder is a circle:
#
# $$R(w) = a\, w^\top P w + 2\,(Pb)^\top w + c.$$
#
# That is not linear in $d$, so cylinders are not a `Span`, but they are a `Family`, and that is all
# the solver asks. The coefficients $\theta$ are polynomials in the parameters $p = (d, a, b, c)$,
# so a step in an imaginary direction gives their derivatives:
#
# $$\operatorname{Im}\theta(p + ih e_k)/h = \partial\theta/\partial p_k + O(h^2).$$
#
# Unlike a finite difference, this *complex step* subtracts nothing, so $h$ can be $10^{-30}$.
#
# The next cell is exported to the library: after editing such a cell, save, run `make notebooks`
# and restart the kernel to carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.cylinders
"""Circular cylinders: a family that is not linear, and a search for its axis."""

from typing import Any, NoReturn

import numpy as np

from varietyfit.algebraic import Cloud, taubin
from varietyfit.ellipses import principal
from varietyfit.points import Array, FitError
from varietyfit.polynomials import Monomials, monomials
from varietyfit.shapes import (
    Cylinder,
    Shape,
    ShapeClass,
    as_theta,
    flats,
    guide,
    signed,
    within_noise,
)
from varietyfit.solver import Family, Solution, solve
from varietyfit.variety import Variety


class CylinderFamily(Family):
    """Cylinders with the parameters (d, a, b, c), of which five matter."""

    phi, codim, freedom = monomials(3, 2), 1, 5

    def theta(self, params: Array) -> Array:
        d, a, b, c = params[:, :3], params[:, 3], params[:, 4:7], params[:, 7]
        across = (d * d).sum(axis=1)[:, None, None] * np.eye(3) - d[:, :, None] * d[:, None]
        return as_theta(a[:, None, None] * across, (across @ b[..., None])[..., 0], c)[..., None]

    def tangents(self, params: Array) -> Array:
        stepped: Any = (params[:, None] + 1e-30j * np.eye(8)).reshape(-1, 8)
        return self.theta(stepped).imag.reshape(len(params), 8, 1, -1) * 1e30

    def tidy(self, params: Array) -> Array:
        length = np.linalg.norm(params[:, :3], axis=1, keepdims=True)
        d, b = params[:, :3] / length, params[:, 4:7]
        b = b - d * np.vecdot(b, d)[:, None]
        rest = np.hstack([params[:, 3:4], b, params[:, 7:] / length**2])
        return np.hstack([d, rest / np.linalg.norm(rest, axis=1, keepdims=True)])


# %%
family, params, h = CylinderFamily(), rng.standard_normal((1, 8)), 1e-6 * np.eye(8)
differences = (family.theta(params + h) - family.theta(params - h)).mT / 2e-6
assert np.allclose(family.tangents(params)[0], differences, atol=1e-7)

# %% [markdown]
# Central differences agree with the complex step.
#
# ## Finding the axis
#
# The hard part is the start. Once $d$ is fixed, the rest is Taubin's circle fit, which needs only
# the triangle $T$ of [4a](4a_algorithms_algebraic.ipynb). So we can afford to try hundreds of
# directions without touching the points again: a grid on the hemisphere, a ring in each principal
# plane of the cloud, and the axes of Taubin's two best quadrics. The best few that differ go to the
# solver.


# %%
# export to varietyfit.cylinders
def least_ratio_each(above: Array, below: Array) -> tuple[Array, Array]:
    """Taubin's problem for stacks of moment matrices: θᵀ above θ / θᵀ(above + below)θ, rising."""
    both = above + below
    ridge = 1e-13 * both.trace(axis1=-2, axis2=-1)[..., None, None] * np.eye(both.shape[-1])
    whiten = np.linalg.inv(np.linalg.cholesky(both + ridge))
    values, vectors = np.linalg.eigh(whiten @ (above + ridge) @ whiten.mT)
    return values, whiten.mT @ vectors


def trial_directions(cloud: Cloud, phi: Monomials) -> Array:
    """Unit rows that might be a cylinder's axis. They turn with the data."""
    height, turn = (np.arange(200) + 0.5) / 200, np.pi * (3 - np.sqrt(5)) * np.arange(200)
    grid = np.c_[np.sqrt(1 - height**2)[:, None] * np.c_[np.cos(turn), np.sin(turn)], height]
    angles = np.linspace(0, np.pi, 24, endpoint=False)
    ring = np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    local = np.vstack([grid, *(np.roll(ring, k, axis=1) for k in range(3))])
    own_axes = np.linalg.qr(flats(cloud, phi)[1][phi.degrees == 1])[0].T
    quadrics = taubin(cloud, phi)[1].T[:2]
    return np.vstack([local @ own_axes, *(principal(theta, 3)[1] for theta in quadrics)])


def cylinder_starts(cloud: Cloud, family: Family, count: int) -> tuple[Array, float]:
    """The best cylinders along `count` well separated directions, and a rough σ."""
    directions = trial_directions(cloud, family.phi)
    units = np.zeros((len(directions), 4, 8))  # for each direction, the parameters of a basis
    units[..., :3], units[:, 0, 3], units[:, 3, 7] = directions[:, None], 1, 1
    units[:, 1:3, 4:7] = np.linalg.svd(directions[:, None])[2][:, 1:]
    bases = family.theta(units.reshape(-1, 8)).reshape(len(units), 4, -1).mT
    above, below = cloud.triangle(family.phi) @ bases, cloud.slopes(family.phi) @ bases
    values, vectors = least_ratio_each(above.mT @ above, below.mT @ below)
    params = np.hstack([directions, (vectors[:, None, :, 0] @ units[..., 3:])[:, 0]])
    scores = np.abs(values[:, 0])
    chosen: list[np.intp] = []
    worth_trying = 25 * scores.min() if len(cloud) > 30 else np.inf
    while len(chosen) < count and scores.min() <= worth_trying:
        chosen.append(best := scores.argmin())
        scores[np.abs(directions @ directions[best]) > 0.97] = np.inf
    return params[chosen], float(np.sqrt(abs(values[chosen[0], 0])))


# %% [markdown]
# The class of shapes runs that search, and reads the axis and the radius from the quadric. It
# refuses points that lie along a line, or on a single cross-section.


# %%
# export to varietyfit.cylinders
class Cylinders(ShapeClass):
    """Circular cylinders."""

    methods = ()

    def pinned(self, through: Array) -> NoReturn:
        raise FitError("through is not defined for a cylinder: leave it out, or use degree=2.")

    def require_winner(self, cloud: Cloud) -> None:
        """Two rings lie on many quadrics but on one cylinder, so `search` judges instead."""

    def search(self, cloud: Cloud, start: Variety | None) -> Solution:
        family, count = CylinderFamily(), 6 if len(cloud) > 30 else 16
        starts, noise = cylinder_starts(guide(cloud, start), family, count if start is None else 1)
        solution = solve(family, cloud, starts, max(noise, 1e-3))
        thickness, planes = flats(cloud, self.phi)
        scatter = np.sqrt(solution.cost / max(solution.dof, 1))
        blurred = within_noise(thickness, scatter, solution.dof, 2.4)
        ring = abs(signed(planes[self.phi.degrees == 1, 0]) @ solution.params[:3]) > 0.5
        if blurred[1] or (blurred[0] and ring):  # the points are a noisy line, or one section
            raise self.too_flat(cloud)
        return solution

    def size(self, theta: Array, cloud: Cloud) -> float:
        direction = principal(theta[:, 0], 3)[1][0]
        along = cloud.triangle(self.phi)[:, self.phi.degrees == 1]
        width = np.linalg.norm(along - np.outer(along @ direction, direction))
        return super().size(theta, cloud) / float(width)

    def measure(self, theta: Array) -> Shape:
        values, axes, point, level = principal(theta[:, 0], 3, tolerance=0.5)
        return Cylinder(point, signed(axes[0]), float(np.sqrt(level / values[2])))


# %%
cylinders, axis = Cylinders(3, 2, 2, "cylinder", 6), signed(np.array([1, 4, 32]))
fig, axes = plt.subplots(1, 3, figsize=(8, 3), subplot_kw={"projection": "3d"})
for ax, (title, points) in zip(axes, scans.items()):
    variety = cylinders.geometric(cloud := Cloud.of(points)).variety
    cylinder = cylinders.shape(variety, cloud)
    assert abs(cylinder.radius - 1) < 0.05 and cylinder.direction @ axis > 0.999
    plot_model(variety, points, ax)
    ax.set(title=f"{title}: radius {cylinder.radius:.2f}", xticks=[], yticks=[], zticks=[])
    ax.xaxis.labelpad = ax.yaxis.labelpad = ax.zaxis.labelpad = -12
    ax.legend().remove()
plt.show()

# %% [markdown]
# Long, short or partial, the same starts find the axis.
#
# ## Summary
#
# - A family need not be linear: the solver asks only for equations and their derivatives.
# - With the direction fixed, a cylinder is a circle fit, and that needs only $T$. So we can try
#   hundreds of directions, and give the best few to the solver.
#
# ## Exercises
#
# **1.** *(pencil)* The family has eight parameters and a cylinder only five. Which three changes
# leave the cylinder alone?
#
# <details><summary>Solution</summary>
#
# Scaling $d$ (the code uses $|d|^2 I - dd^\top$, so $c$ must follow), adding a multiple of $d$
# to $b$, and scaling $a$, $b$ and $c$ together. `tidy` undoes all three.
#
# </details>
#
# **2.** *(pencil)* Two equal rings about one axis determine a cylinder. Show that they do not
# determine a quadric.
#
# <details><summary>Solution</summary>
#
# The rings $x^2 + y^2 = 1$, $z = \pm1$ lie on $x^2 + y^2 - 1 + t\,(z^2 - 1) = 0$ for every $t$.
# Only $t = 0$ is a cylinder, so this class does not look for a rival among all quadrics.
#
# </details>
#
# **3.** *(computer)* Make a pipe twice as long. What happens to the standard errors of its
# direction and of its radius?

# %% tags=["hide-cell"]
# Solution
# The direction has twice the lever, so its error halves. The radius gains nothing.
fits = [cylinders.geometric(Cloud.of(tube(length, 360, rng, 2000))) for length in (4, 8)]
short, long = (cylinders.covariance(fit, 0.02)[0] for fit in fits)
assert abs(long["direction"][0] / short["direction"][0] - 0.5) < 0.05
assert abs(long["radius"] / short["radius"] - 1) < 0.05
