# %% [markdown]
# # 2e · Distance
#
# Problem 2 of [2c](2c_framework_varieties.ipynb) asks for the model that is closest to the data.
# How far *is* a point from a curve? The tempting answer is to put the point into the equation and
# see how far from zero it comes out.

# %%
import matplotlib.pyplot as plt
import numpy as np
import sympy
from sympy.abc import x, y, z

from varietyfit.plotting import BLUE, GREY, RED, draw, use_book_style
from varietyfit.polynomials import jet
from varietyfit.variety import Variety, named_curve

use_book_style()
folium, box = named_curve("folium"), [-2, 2, -2, 2]
X, Y = np.meshgrid(*[np.linspace(-2, 2, 300)] * 2)
R = X**3 + Y**3 - 3 * X * Y

_, axes = plt.subplots(1, 2, figsize=(7, 3.6), sharey=True)
bands = {"$|R| < 0.3$": R, "$|(x^2 + y^2 + 0.1)\\,R| < 0.3$": (X**2 + Y**2 + 0.1) * R}
for ax, (title, values) in zip(axes, bands.items()):
    ax.contourf(X, Y, values, levels=[-0.3, 0.3], colors="#dde8f5")
    draw(folium, box, ax).set_title(title)
plt.show()

# %% [markdown]
# Each band holds the points that an equation calls "within 0.3" of the folium. It is wide at the
# node and thin along the arms. Worse, the two equations describe the same curve and disagree.
#
# **Goals.** Tell algebraic from geometric distance, and reproduce the paper's Figure 1. Derive
# Newton's method for the foot of a perpendicular, first in the plane and then in any dimension.
# Give each point its own noise.
#
# **Prerequisites.** Derivatives of polynomials ([2b](2b_framework_polynomials.ipynb)), varieties
# ([2c](2c_framework_varieties.ipynb)), and Newton's method in one variable.
#
# ## Two distances
#
# The paper defines the **geometric distance**, or *misfit*, from data $w_{\mathrm d}$ to a model
# $\mathscr B = \ker(R)$,
#
# $$\operatorname{dist}(w_{\mathrm d}, \mathscr B) = \min_{\hat w \subset \mathscr B}
# \sqrt{\sum_{i=1}^N \|w_{\mathrm d}(i) - \hat w(i)\|^2}, \tag{4}$$
#
# and the **algebraic distance**,
#
# $$\operatorname{dist}'(w_{\mathrm d}, \mathscr B) = \sqrt{\sum_{i=1}^N \|R(w_{\mathrm d}(i))\|^2}.
# \tag{5}$$
#
# The first belongs to the set and the second to the equation. Normalising $\Theta$ removes a
# constant factor, but not the dependence on where the origin is. For a circle we know both
# distances in closed form.


# %%
def both_distances(center, radius):
    """From a circle to three points at 0.9, 1.1 and 1.2 radii from its centre."""
    circle = Variety.from_equations((x - center) ** 2 + y**2 - radius**2)
    points = [center, 0] + radius * np.array([[0.9, 0], [0, 1.1], [-1.2, 0]])
    gaps = np.linalg.norm(points - [center, 0], axis=1) - radius
    return np.linalg.norm(gaps), np.linalg.norm(circle(points))


cases = {"as given": (0, 1), "shifted by 5": (5, 1), "scaled by 10": (0, 10)}
geometric, algebraic = np.transpose([both_distances(*case) for case in cases.values()])
for row in zip(cases, geometric, algebraic):
    print("{:13} geometric {:.3f}   algebraic {:.3f}".format(*row))
assert np.allclose(geometric / geometric[0], [1, 1, 10]) and algebraic[1] < algebraic[0] / 10

# %% [markdown]
# Moving the whole picture shrinks the algebraic distance more than tenfold. The geometric distance
# ignores shifts and rotations. The paper calls it invariant to scaling too, but it is a length, and
# scales like one. What scaling leaves alone is which model is *best*.
#
# The price is that (5) is a formula and (4) is a minimisation. It splits into one small problem for
# each point $w$: find the shortest **offset** $u$ for which the **foot** $w + u$ lies on the
# variety. The paper leaves this to a general optimiser. A fit has to solve it for every point and
# every trial model, so we build a fast method of our own.
#
# Cells that begin with `# export` are the library's source: after you edit one, saving, `make
# notebooks` and a kernel restart carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.projection
"""Dropping perpendiculars: Newton's method for a locally nearest point, for all points at once.

A point w has the foot w + L u, where L Lᵀ is the covariance of its noise and |u| is as small as
possible. `root` holds L as (q, q, N); None stands for the identity, and |u| is then the distance.
Arrays end in (q, N). Leading axes, if any, hold several varieties or several seeds.
"""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np

from varietyfit.points import Array, Mask
from varietyfit.polynomials import Monomials, unpack

Item = TypeVar("Item")
TINY = 1e-300  # added to a divisor, so that 0 / 0 is 0
FLOOR = 0.02  # the least curvature that we credit the squared distance with: never step uphill
CROWD = 400  # with fewer points than this, a step costs about the same however many there are

# %% [markdown]
# ## A step in the plane
#
# At the nearest point two things hold: the foot is on the curve, and the offset is perpendicular to
# it. With Lagrange's multiplier $\lambda$,
#
# $$R(w + u) = 0, \qquad u + \lambda \nabla R(w + u) = 0 .$$
#
# A solution is called a **critical point** of the distance. We improve a guess $u$ by a step
# $a\,g + b\,g^\perp$, where $g$ is the gradient at the guessed foot and $g^\perp$ is $g$ turned
# left. So $a$ goes *across* to the curve and $b$ goes *along* it.
#
# **Across.** The linear step is $a = -h$, with the height $h = R / \|g\|^2$. We have the Hessian
# $H$ too, so we take $t$ times that step, where $t$ solves the quadratic model
#
# $$\frac{R(w + u - t h g)}{R(w + u)} \approx 1 - t + \frac{\beta t^2}{2} = 0, \qquad \beta = h\,
# \frac{g^\top H g}{\|g\|^2} .$$
#
# The root nearer zero is $t = 2 / (1 + \sqrt{1 - 2\beta})$. If $2\beta > 1$ there is none, and we
# go to the lowest point, $t = 1/\beta$. One expression covers both.


# %%
# export to varietyfit.projection
def stride(bend: Array) -> Array:
    """Newton's step as a multiple -t of the linear one, when the height goes as 1 - t + bend t²/2.

    We take the root, or the lowest point if there is none. On a circle this lands exactly.
    """
    twice = bend + bend
    capped = np.maximum(twice, 1.0)
    multiple: Array = -2.0 / (capped + np.sqrt(capped - twice))
    return multiple


# %%
bends = np.array([-3, 0, 0.3, 0.5, 2])
t = -stride(bends)
assert np.allclose((1 - t + bends * t**2 / 2)[:-1], 0) and t[-1] == 1 / bends[-1]

# %% [markdown]
# **Along.** Use $g$ and $g^\perp$ as axes. After the step across, the offset has the components
# *out* and *aside*, and the Hessian has the entries *bend* (across), *twist* (mixed) and $\kappa$
# (along). We want the new offset parallel to the new gradient. Near the answer $a$, $b$ and *aside*
# are all small, so Newton's method drops their products. What is left gives
#
# $$b = \frac{\mathit{out} \cdot \mathit{twist} \cdot a - \mathit{aside}}
# {1 - \mathit{out} \cdot \kappa},$$
#
# as SymPy confirms.

# %%
a, b, out, aside, bend, twist, kappa, small = sympy.symbols("a b out aside bend twist kappa e")
offset = sympy.Matrix([out, aside + b])
hessian = sympy.Matrix([[bend, twist], [twist, kappa]])
gradient = sympy.Matrix([1, 0]) + hessian * sympy.Matrix([a, b])
parallel = offset.row_join(gradient).det().subs({v: small * v for v in (a, b, aside)})
(along,) = sympy.solve(parallel.diff(small).subs(small, 0), b)
assert sympy.simplify(along - (out * twist * a - aside) / (1 - out * kappa)) == 0

# %% [markdown]
# The term $\mathit{out} \cdot \kappa$ is the distance times the curve's curvature. The denominator
# vanishes when $w$ is the centre of curvature, and beyond it Newton's method would head for a
# *farthest* point. So we keep the denominator above `FLOOR`, and keep the step shorter than the
# offset itself.
#
# The code takes the seven rows that `jet` gives for a plane curve: the value, the gradient and the
# Hessian. Each name in it is an array with one number for every point.


# %%
# export to varietyfit.projection
def plane_step(rows: Array, u: Array) -> Array:
    """Newton's step for a plane curve. Lengths are multiples of the gradient g and of g turned."""
    value, gx, gy, hxx, hxy, _, hyy = rows.swapaxes(0, -2)
    ux, uy = u.swapaxes(0, -2)
    inverse = 1 / (gx * gx + gy * gy + TINY)
    hx, hy = hxx * gx + hxy * gy, hxy * gx + hyy * gy
    bend, twist = (gx * hx + gy * hy) * inverse, (gx * hy - gy * hx) * inverse
    height = value * inverse
    across = height * stride(height * bend)
    out, aside = (ux * gx + uy * gy) * inverse + across, (uy * gx - ux * gy) * inverse
    along = (out * twist * across - aside) / np.maximum(1 - out * (hxx + hyy - bend), FLOOR)
    room = np.sqrt((out * out + aside * aside) * 0.5)
    along = np.minimum(np.maximum(along, -room), room)
    return np.array([across * gx - along * gy, across * gy + along * gx]).swapaxes(0, -2)


# %%
phi, table = folium.phi, jet(folium.phi, folium.theta)
w, path = np.array([[1.9], [0.5]]), [np.zeros((2, 1))]
for _ in range(7):
    path.append(path[-1] + plane_step(table @ phi(w + path[-1]), path[-1]))
errors = np.linalg.norm(np.hstack(path[:4]) - path[-1], axis=0)
print("errors:", *(f"{error:.0e}" for error in errors))
assert errors[3] < 5 * errors[2] ** 2

ax = draw(folium, [0.6, 2.2, 0.2, 1.4], plt.figure(figsize=(4.6, 3.3)).gca())
ax.add_patch(plt.Circle(w[:, 0], errors[0], fill=False, linestyle=":", color=GREY))
ax.plot(*(w + np.hstack(path)), "o--", color=RED, markerfacecolor="white")
ax.annotate("$w$", w[:, 0], (6, 0), textcoords="offset points")
plt.show()

# %% [markdown]
# The first step follows the gradient at $w$ and lands near the curve. The next ones slide to where
# the dotted circle touches it, and each roughly squares the error.
#
# ## A step in any dimension
#
# The same plan works for a surface, or a curve in space, with small matrices in place of numbers.
# NumPy is slow on one small matrix at a time, so we keep the points on the last axis and write each
# product for all of them at once.


# %%
# export to varietyfit.projection
def dot(a: Array, b: Array) -> Array:
    """Inner products of columns, (..., 1, N)."""
    product: Array = np.einsum("...in,...in->...n", a, b)
    return product[..., None, :]


def times(matrices: Array, vectors: Array) -> Array:
    """Each point's matrix (..., i, j, N) times its vector (..., j, N)."""
    if vectors.shape[-2] == 1:
        return matrices[..., 0, :] * vectors
    product: Array = np.einsum("...ijn,...jn->...in", matrices, vectors)
    return product


def combine(weights: Array, rows: Array) -> Array:
    """Each point's weighted sum of rows: (..., i, N) and (..., i, j, N) give (..., j, N)."""
    return times(rows.swapaxes(-2, -3), weights)


# %% [markdown]
# A variety of dimension $m$ has $q - m$ directions across it, the *codimension*. Gram–Schmidt turns
# the gradients into orthonormal normals. Carrying an identity matrix along records the mixture $W$
# that it used, and $W R$ is then a set of equations with unit gradients, whose values are heights
# above the variety.
#
# As [2c](2c_framework_varieties.ipynb) showed, there may be more equations than normals. Then we
# take the steepest that is left each time, and stop at the codimension. (Read `root` as `None`
# until the next section.)


# %%
# export to varietyfit.projection
def normal_basis(gradients: Array, root: Array | None, codim: int) -> tuple[Array, Array]:
    """Orthonormal normals (..., codim, q, N), and W (..., codim, p, N) with normals = W gradients.

    W also turns the equations' values into distances. This is Gram-Schmidt at every point; where
    there are more equations than the codimension, it takes the steepest one left.
    """
    if root is not None:
        gradients = np.einsum("...pin,ijn->...pjn", gradients, root)
    *batch, p, q, count = gradients.shape
    if p == 1:
        mix = 1 / np.sqrt(dot(gradients, gradients) + TINY)
        return gradients * mix, mix
    identity = np.broadcast_to(np.eye(p)[..., None], (*batch, p, p, count))
    rows, basis = np.concatenate([gradients, identity], axis=-2), []
    for k in range(codim):
        row = rows[..., :1, :, :]
        if p > codim:
            steepest = dot(rows[..., :q, :], rows[..., :q, :]).argmax(axis=-3, keepdims=True)
            row = np.take_along_axis(rows, steepest, axis=-3)
        basis.append(row := row / np.sqrt(dot(row[..., :q, :], row[..., :q, :]) + TINY))
        if k + 1 < codim:
            rows = rows if p > codim else rows[..., 1:, :, :]
            rows = rows - dot(rows[..., :q, :], row[..., :q, :]) * row
    stacked = np.concatenate(basis, axis=-3)
    return stacked[..., :q, :], stacked[..., q:, :]


# %%
twisted = Variety.from_equations([y - x**2, z - x * y, x * z - y**2])
t = np.linspace(-1, 1, 5)
_, gradients, _ = unpack(
    jet(twisted.phi, twisted.theta) @ twisted.phi(np.array([t, t**2, t**3])), 3
)
normals, mix = normal_basis(gradients, None, 2)
assert np.allclose(times(normals, np.array([t**0, 2 * t, 3 * t**2])), 0)  # normal to the tangent
assert np.allclose(np.einsum("kin,lin->nkl", normals, normals), np.eye(2))
assert np.allclose(np.einsum("kpn,pin->kin", mix, gradients), normals)

# %% [markdown]
# Three equations gave two normals. The step across is as before. Along the variety, the denominator
# $1 - \mathit{out} \cdot \kappa$ becomes the matrix $I + S$ on the tangent space, with the
# *stiffness* $S = \sum_k \lambda_k H_k$, summed over the equations' multipliers and Hessians.
# Conjugate gradients solve an $m \times m$ system in $m$ steps, need no basis for the tangent
# space, and show us each curvature, so that we can floor it.


# %%
# export to varietyfit.projection
def climb(heights: Array, normals: Array, mix: Array, hessians: Array) -> Array:
    """The step across to the variety."""
    step = combine(heights, normals)
    bend = times(mix, times(times(hessians, step[..., None, :, :]), step))
    return step * stride(dot(heights, bend) / (dot(heights, heights) + TINY))


def slide(pull: Array, normals: Array, stiffness: Array, dim: int) -> Array:
    """Solve (I + stiffness) step = -pull in the tangent space, by `dim` conjugate gradients."""
    direction = residual = combine(times(normals, pull), normals) - pull
    size, step = dot(residual, residual), np.zeros(())
    for k in range(dim):
        image = direction + times(stiffness, direction)
        curvature = np.maximum(dot(direction, image), FLOOR * size + TINY)
        step = step + size / curvature * direction
        if k + 1 < dim:
            residual = residual - size / curvature * (
                image - combine(times(normals, image), normals)
            )
            previous, size = size, dot(residual, residual)
            direction = residual + size / (previous + TINY) * direction
    return step


# %%
# export to varietyfit.projection
def general_step(values: Array, gradients: Array, hessians: Array, codim: int, u: Array) -> Array:
    """Newton's step in any dimension: climb across, then slide along."""
    normals, mix = normal_basis(gradients, None, codim)
    across = climb(times(mix, values), normals, mix, hessians)
    landed = u + across
    multipliers = combine(times(normals, landed), mix)  # minus Lagrange's λ
    stiffness = np.einsum("...pn,...pijn->...ijn", -multipliers, hessians)
    along = slide(u + times(stiffness, across), normals, stiffness, max(u.shape[-2] - codim, 1))
    room = dot(landed, landed) / 2  # a nearer point cannot be much further off than this one
    return across + along * np.sqrt(room / np.maximum(dot(along, along), room + TINY))


# %% [markdown]
# In the plane this must be the step that we derived, floor and cap included. We compare the two at
# a thousand wild guesses. The library keeps both, since the plane version needs far fewer array
# operations.

# %%
w, u = np.random.default_rng(0).standard_normal((2, 2, 1000))
rows = table @ phi(w + u)
assert np.allclose(general_step(*unpack(rows, 2), 1, u), plane_step(rows, u))

# %% [markdown]
# ## Each point's own noise
#
# A measurement may be better in one direction than in another. If its noise has the covariance $L
# L^\top$, we write the foot as $w + L u$ and again make $\|u\|$ as small as possible. The distance
# is then counted in standard deviations, and the circle that grows until it touches the curve
# becomes an ellipse. Nothing is inverted, so $L$ may be singular: a coordinate that is known
# exactly just never moves.


# %%
# export to varietyfit.projection
def columns(root: Array | None, which: slice | Mask | np.ndarray) -> Array | None:
    """The noise of some of the points."""
    return None if root is None else root[..., which]


def foot(w: Array, root: Array | None, u: Array) -> Array:
    """The point that the offset u leads to."""
    return w + (u if root is None else times(root, u))


def offset_for(root: Array | None, move: Array) -> Array:
    """The shortest u with L u = move, or as near to it as the noise allows."""
    return move if root is None else times(np.asarray(np.linalg.pinv(root.T).T), move)


# %% [markdown]
# As a function of $u$, the polynomial has the gradient $L^\top g$ and the Hessian $L^\top H L$.
# With those, the steps need no change.


# %%
# export to varietyfit.projection
def newton_step(
    phi: Monomials, table: Array, codim: int, w: Array, root: Array | None, u: Array
) -> Array:
    """One step towards R(foot) = 0 with u normal to the variety. `table` is the `jet` of R."""
    rows = table @ phi(foot(w, root, u))
    if root is not None:  # the chain rule turns derivatives by w into derivatives by u
        _, gradients, hessians = unpack(rows, phi.q)
        gradients[...] = np.einsum("...pin,ijn->...pjn", gradients, root)
        half = np.einsum("...pijn,jln->...piln", hessians, root)
        hessians[...] = np.einsum("...piln,ikn->...pkln", half, root)
    if phi.q == 2 and rows.shape[-2] == 7:
        return plane_step(rows, u)
    return general_step(*unpack(rows, phi.q), codim, u)


# %% [markdown]
# ## All the points together
#
# We step until every step is shorter than a tolerance. Most points need a few steps and some need
# many, so once the majority have settled we go on with the rest alone.


# %%
# export to varietyfit.projection
def descend(
    phi: Monomials,
    table: Array,
    codim: int,
    w: Array,
    root: Array | None,
    u: Array,
    tolerance: float,
    steps: int,
) -> tuple[Array, Mask]:
    """Newton steps from the offsets u: the new offsets, and which points were still moving."""
    with np.errstate(all="ignore"):
        while True:
            step = newton_step(phi, table, codim, w, root, u)
            u, steps = u + step, steps - 1
            moving = ~(dot(step, step)[..., 0, :] <= tolerance**2)
            busy = np.count_nonzero(moving)
            if not busy or not steps:
                return u, moving
            if moving.size > CROWD and 2 * busy < moving.size:  # go on with the stragglers alone
                left = np.flatnonzero(moving.reshape(-1, w.shape[1]).any(axis=0))
                if 2 * len(left) < w.shape[1]:
                    u[..., left], moving[..., left] = descend(
                        phi, table, codim, w[:, left], columns(root, left), u[..., left],
                        tolerance, steps,
                    )  # fmt: skip
                    return u, moving


# %%
def drop(variety, points, root=None):
    """Newton's feet (N, q) for some points, each started at the point itself."""
    w, table = np.array(points, dtype=float).T, jet(variety.phi, variety.theta)
    u, moving = descend(variety.phi, table, variety.q - variety.dim, w, root, 0 * w, 1e-9, 30)
    assert not moving.any()
    return foot(w, root, u).T


point, turn = np.array([0.2, 2.2]), np.linspace(0, 2 * np.pi, 200)
noises = {
    "in all directions": np.eye(2),
    "mostly in $y$": np.diag([0.3, 1]),
    "only in $y$": np.diag([0.0, 1]),
}
_, axes = plt.subplots(1, 3, figsize=(8.5, 3), sharey=True)
for ax, (title, L) in zip(axes, noises.items()):
    (landed,) = drop(folium, [point], L[..., None])
    size = np.linalg.norm(offset_for(L[..., None], (landed - point)[:, None]))
    ax.plot(*(point[:, None] + size * L @ [np.cos(turn), np.sin(turn)]), ":", color=GREY)
    ax.plot(*np.transpose([point, landed]), "o-", color=RED, markevery=[0])
    draw(folium, [-1.7, 2.1, 0, 3.8], ax).set_title(f"noise {title}")
assert landed[0] == point[0]
plt.show()

# %% [markdown]
# The same point has three different feet, each where the dotted ellipse first touches the curve.
# The last is the vertical residual of ordinary regression.
#
# With millions of points this takes a while, so later chapters wrap their slow loops in a progress
# bar.


# %%
# export to varietyfit.projection
def progress(items: Iterable[Item], label: str, heavy: bool) -> Iterable[Item]:
    """The items; if the work may be heavy, with a bar that appears after two seconds."""
    if not heavy:
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, delay=2, leave=False)


# %% [markdown]
# ## The paper's Figure 1
#
# The figure shows the geometric distance from eight points, those of the paper's Simulation 8, to a
# linear and a quadratic model. The best line through the origin follows the points' first singular
# vector, as [chapter 3](3_equivalence.ipynb) explains. For the best ellipse we quote the centre,
# semi-axes and angle; [4c](4c_algorithms_starts.ipynb) finds this ellipse from the points.

# %%
points = np.array([[1, 7], [2, 6], [5, 8], [7, 7], [9, 5], [3, 7], [6, 2], [8, 4]])
_, singular_values, (_, normal) = np.linalg.svd(points)
line = Variety.from_theta([*normal, 0], 2, 1)
c, s, dx, dy = np.cos(0.3596), np.sin(0.3596), x - 2.6996, y - 3.8160
ellipse = Variety.from_equations(
    ((c * dx + s * dy) / 6.5187) ** 2 + ((c * dy - s * dx) / 3.0319) ** 2 - 1
)

_, axes = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True)
misfits = []
for ax, (name, model) in zip(axes, {"line": line, "ellipse": ellipse}.items()):
    feet = drop(model, points)
    misfits.append(np.linalg.norm(points - feet))  # (4)
    ax.plot(*np.stack([points.T, feet.T], axis=1), color=RED)
    ax.plot(*points.T, "o", color="black", markerfacecolor="white")
    draw(model, [-4, 10, -1, 9], ax, color=BLUE).set_title(f"{name}: distance {misfits[-1]:.4f}")
assert np.allclose(misfits, [7.8865, 1.1719], atol=5e-5)
assert np.isclose(misfits[0], singular_values[1])
plt.show()

# %% [markdown]
# Every red segment meets its model at a right angle, and (4) is the root of the sum of their
# squared lengths. The two values, 7.8865 and 1.1719, are the ones in the author's talk.
#
# One doubt remains. We solved the equations that a nearest point satisfies, but other points
# satisfy them too. [2e2](2e2_framework_candidates.ipynb) starts there.
#
# ## Summary
#
# - The algebraic distance (5) is cheap, but depends on the equation and on the origin. The
#   geometric distance (4) depends on the set alone.
# - At a critical point the foot is on the variety and the offset is normal to it. `descend` finds
#   one for all points at once, by stepping across and then along.
# - Writing the foot as $w + L u$ gives each point its own noise, with the same steps.
# - A critical point need not be the nearest point.
#
# ## Exercises
#
# **1.** *(pencil)* Show that (4) and (5) agree for a line $a x + b y + c = 0$ if $a^2 + b^2 = 1$.
# Do they agree when $\Theta = (a, b, c)$ has unit length?
#
# <details><summary>Solution</summary>
#
# The offset is a multiple of $(a, b)$, and $R(w + u) = 0$ makes it $-R(w)\,(a, b) / (a^2 + b^2)$,
# of length $|R(w)| / \sqrt{a^2 + b^2}$. With $\|\Theta\| = 1$ the algebraic distance is therefore
# $\sqrt{1 - c^2}$ times the geometric one. They agree only for lines through the origin.
#
# </details>
#
# **2.** *(pencil)* Why does the first step land exactly on the nearest point of a circle, from
# anywhere but the centre?
#
# <details><summary>Solution</summary>
#
# The gradient points along the radius, and $R$ is quadratic, so the model that `stride` solves is
# exact and its smaller root is the near side. Both *aside* and *twist* are zero, so there is no
# step along. At the centre $g = 0$, and the step is zero.
#
# </details>
#
# **3.** *(computer)* The *Sampson distance* $|R| / \|\nabla R\|$ is the length of the linear step.
# Move away from the folium's tip $(1.5, 1.5)$ along the diagonal. How does its error depend on the
# true distance?

# %% tags=["hide-cell"]
# Solution
true = np.array([0.01, 0.001, 0.0001])
values, gradients, _ = unpack(table @ phi(1.5 + np.array([true, true]) / np.sqrt(2)), 2)
sampson = np.abs(values[0]) / np.linalg.norm(gradients[0], axis=0)
print("error / distance²:", ((true - sampson) / true**2).round(2))
assert np.allclose((true - sampson) / true**2, 0.94, atol=0.02)  # it goes as the square

# %% [markdown]
# **4.** *(computer)* Drop noisy points onto the twisted cubic $(t, t^2, t^3)$, and check that each
# offset is perpendicular to the tangent at its foot.

# %% tags=["hide-cell"]
# Solution
t = np.linspace(-1, 1, 50)
noisy = np.c_[t, t**2, t**3] + 0.03 * np.random.default_rng(0).standard_normal((50, 3))
feet = drop(twisted, noisy)
t = feet[:, 0]
assert np.allclose(feet, np.c_[t, t**2, t**3])
assert np.allclose(((feet - noisy) * np.c_[t**0, 2 * t, 3 * t**2]).sum(axis=1), 0)
