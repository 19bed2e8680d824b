# %% [markdown]
# # 2e2 · Candidates
#
# Newton's method finds a point of the curve at which the offset is perpendicular. Is that the
# nearest point? Here are three cases in which it is not.

# %%
import matplotlib.pyplot as plt
import numpy as np
import sympy
from sympy.abc import x, y

from varietyfit.plotting import BLUE, GREEN, GREY, RED, draw, trace, use_book_style
from varietyfit.polynomials import jet
from varietyfit.projection import descend
from varietyfit.variety import Variety, named_curve

use_book_style()
folium, ellipse = named_curve("folium"), Variety.from_equations(x**2 + 4 * y**2 - 4)
island = Variety.from_equations(y**2 - x**2 * (x - 1))
traps = {
    "the wrong branch": (folium, [0.7, -0.5], [-0.9, 1.7, -0.9, 1.7]),
    "an isolated point": (island, [0.6, 0.15], [-0.6, 2, -1.3, 1.3]),
    "a centre": (ellipse, [0.0, 0.0], [-2.2, 2.2, -2.2, 2.2]),
}
fig, axes = plt.subplots(1, 3, figsize=(9, 3.4))
for ax, (title, (curve, point, box)) in zip(axes, traps.items()):
    w, dense = np.c_[point], np.vstack(trace(curve, box)).T
    u, _ = descend(curve.phi, jet(curve.phi, curve.theta), 1, w, None, 0 * w, 1e-9, 30)
    best = dense[:, [np.linalg.norm(dense - w, axis=0).argmin()]]
    assert np.linalg.norm(w + u - best) > 0.3
    ax.plot(*np.hstack([w, w + u]), "x--", color=RED, markevery=[1], ms=9, label="Newton")
    ax.plot(*np.hstack([w, best]), color=GREEN, label="nearest")
    ax.plot(*w, "o", color="black")
    draw(curve, box, ax).set_title(title)
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2)
plt.show()

# %% [markdown]
# On the left Newton settles on a true perpendicular, but to the wrong part of the curve. In the
# middle it is drawn down to the lone solution $(0, 0)$ of $y^2 = x^2 (x - 1)$, although the branch
# is nearer. From further left that isolated point *is* the answer, and there "perpendicular" means
# nothing. On the right the gradient is zero at the start, and Newton never leaves.
#
# No local method can cure this. We need a list of *candidates* that is sure to contain the nearest
# point. Each will be a *seed*: a place from which to start Newton's method. The paper does not
# treat the question; the tools are classical.
#
# **Goals.** Find the nearest point of any quadric from one equation in one unknown. Find all
# critical points of a plane curve as the eigenvectors of a matrix. Know what is left for other
# varieties.
#
# **Prerequisites.** Offsets, feet and `descend` ([2e](2e_framework_distance.ipynb)); eigenvectors
# and the QR factorisation.
#
# Cells that begin with `# export` are the library's source: after you edit one, saving, `make
# notebooks` and a kernel restart carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.candidates
"""Candidates for the nearest point, as offsets (K, q, N) for Newton's method to polish."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from varietyfit.points import EPS, Array, Mask
from varietyfit.polynomials import Monomials, jet, taylor, unpack
from varietyfit.projection import combine, foot, offset_for, times

INDEPENDENT = 1e-7  # a smaller pivot means that two curves nearly share a whole piece
NEARLY_REAL = 0.02  # rounding splits a repeated real zero into complex ones about this far apart

# %% [markdown]
# ## Quadrics: the secular equation
#
# Put the origin at $w$ and turn the axes to the eigenvectors of the Hessian. A *quadric*, one
# equation of degree 2 in any dimension, then reads
#
# $$c + \sum_i (2 b_i u_i + a_i u_i^2) = 0,$$
#
# and we choose the sign so that $c \ge 0$. Lagrange's condition, with $\mu = 1 / (2\lambda)$, is
# $\mu u_i + b_i + a_i u_i = 0$. So $u_i = -b_i / (\mu + a_i)$, and putting this into the quadric
# leaves one equation $f(\mu) = 0$, the **secular equation**. Each root is a critical point.

# %%
a, b, mu = sympy.symbols("a b mu")
u = -b / (mu + a)
term = 2 * b * u + a * u**2
assert sympy.simplify(term.diff(mu) - 2 * b**2 * mu / (mu + a) ** 3) == 0

# The ellipse seen from (0.6, 0.25), inside it: 4 - x² - 4y² is positive there.
w = np.array([0.6, 0.25])
secular = 4 - w**2 @ [1, 4] + term.subs({a: -1, b: -w[0]}) + term.subs({a: -4, b: -4 * w[1]})
roots = np.sort(np.array(sympy.Poly(sympy.numer(sympy.together(secular))).nroots(), dtype=float))
feet = w[:, None] * roots / (roots - [[1], [4]])
assert np.allclose(ellipse(feet.T), 0) and np.linalg.norm(feet.T - w, axis=1).argmin() == 3

_, (left, right) = plt.subplots(1, 2, figsize=(8.5, 2.9))
grid = np.linspace(0.003, 7, 1500)
left.plot(grid, np.ma.masked_less(sympy.lambdify(mu, secular)(grid), -8))
left.axhline(0, color=GREY, linewidth=0.8)
left.axvspan(4, 7, color=GREEN, alpha=0.12, linewidth=0)
left.set(xlabel=r"$\mu$", ylabel=r"$f(\mu)$", xlim=(0, 7), ylim=(-4, 4))
for root, end, look in zip(roots, feet.T, [{"color": RED, "ls": "--"}] * 3 + [{"color": GREEN}]):
    left.plot(root, 0, "o", **look)
    right.plot(*np.c_[w, end], **look)
draw(ellipse, [-2.2, 2.2, -1.2, 1.2], right, color=BLUE)
plt.show()

# %% [markdown]
# Four roots give four perpendiculars, and the one in the shaded range $\mu > \max(0, -a_1, \dots,
# -a_q)$ is the nearest. That is always so. In this range $\|u\|^2 + R(w + u)/\mu$ is a convex
# function, so its critical point is its minimum over all of space; and on the quadric that function
# *is* the squared distance.
#
# In the same range $f' = \sum 2 b_i^2 \mu / (\mu + a_i)^3$ is positive, as SymPy has just checked,
# so bisection cannot fail. The root may lie extremely close to the pole or very far from it, so we
# bisect on the logarithm of the *excess* of $\mu$ over the start of the range. Five digits are
# plenty, since Newton's method will polish them.
#
# One case remains. On an axis of symmetry $b_1$ may be zero for the lowest $a_1$. The pole
# disappears, and the root may go with it. Then $\mu = -a_1$, the condition says nothing about
# $u_1$, and we choose $u_1$ to land on the quadric. Rather than decide which case holds, we return
# both candidates.


# %%
# export to varietyfit.candidates
def quadric_seeds(phi: Monomials, theta: Array, w: Array, root: Array | None) -> Array:
    """The nearest points of a quadric, from the secular equation, as offsets (2, q, N).

    On the principal axes the equation is c + Σ 2 b u + a u² = 0, and u = -b / (μ + a) for the one
    μ > max(-a, 0) that satisfies it. If there is none, as at a centre, one coordinate is free.
    """
    (c,), (g,), (h,) = unpack(jet(phi, theta) @ phi(w), phi.q)
    sign, root = np.where(c < 0, -1.0, 1.0), np.eye(phi.q)[..., None] if root is None else root
    a, axes = np.linalg.eigh(root.T @ (sign * h / 2).T @ root.T.mT)
    a, b, c = a.T, combine(combine(sign * g / 2, root), axes.transpose(1, 2, 0)), np.abs(c)
    gaps = a - np.minimum(a[0], 0)
    excess = np.abs(a).max(axis=0) + (b * b).sum(axis=0) / (c + EPS**2) + EPS**2  # μ over its floor
    for halving in range(24):  # bisect on its logarithm
        u = -b / (gaps + excess)
        overshot = (u * (2 * b + a * u)).sum(axis=0) < -c
        excess = excess * np.exp(np.where(overshot, 32, -32) / 2**halving)
    u = -b / (gaps + np.maximum(excess, 8 * EPS * np.abs(a).max(axis=0)))
    free = u.copy()
    rest = c + (u * (2 * b + a * u))[1:].sum(axis=0)
    free[0] = (b[0] + np.copysign(np.sqrt(np.abs(b[0] ** 2 - a[0] * rest)), -b[0])) / -a[0]
    free[0] = np.where(a[0] < 0, free[0], u[0])
    return times(axes.transpose(1, 2, 0), np.stack([u, free]))


# %%
seeds = quadric_seeds(ellipse.phi, ellipse.theta, np.c_[w, [0, 0]], None)
assert np.allclose(w + seeds[0, :, 0], feet[:, 3], atol=1e-4)
assert np.allclose(np.abs(seeds[1, :, 1]), [0, 1])  # from the centre, to the end of the short axis

# %% [markdown]
# That cures the centre.
#
# ## Plane curves: every critical point
#
# In the plane, "the offset is parallel to the gradient" is a second polynomial equation,
#
# $$G(x, y) = (x - w_1)\, \frac{\partial R}{\partial y} - (y - w_2)\, \frac{\partial R}{\partial x}
# = 0,$$
#
# of the same degree $d$ as $R$. It also holds where the gradient vanishes. So the nearest point,
# singular or not, is one of the points where the curves $R = 0$ and $G = 0$ meet. By Bézout's
# theorem there are $d^2$ of those, if we count complex ones, repeated ones and those at infinity,
# and unless the curves share a whole piece.
#
# Linear algebra finds them all.
#
# 1. Multiply $R$ and $G$ by every monomial of degree below $d$. That gives $d(d + 1)$ coefficient
#    vectors, each with one entry for the $d(2d + 1)$ monomials of degree below $2d$.
# 2. At a common zero $z$ all these multiples vanish, so $\phi(z)$ is orthogonal to them. The
#    orthogonal complement has dimension $d(2d + 1) - d(d + 1) = d^2$: if the zeros are distinct and
#    finite, their vectors $\phi(z)$ span it. QR gives us some other basis $K$, and we must find the
#    combinations $K v = \phi(z)$.
# 3. In $\phi(z)$, the entry of $x$ times a monomial is $z_1$ times the entry of that monomial.
#    Taking those two sets of rows, $K_x v = z_1 K_1 v$. This is an eigenvalue problem.
#
# We use an arbitrary mixture of $K_x$ and $K_y$ on the left, so that symmetric zeros do not share
# an eigenvalue. And we add a little of both to $K_1$, so that a zero at infinity has a finite one.
#
# Two zeros can still share an eigenvalue by chance, and a singular point, which counts many times
# over, blurs all those near its own. Their eigenvectors then come out mixed, which shows because
# step 3 fails. We repeat such a problem with a complex mixture. That is slower, but it gives
# different real points different eigenvalues.


# %%
# export to varietyfit.candidates
@cache
def product_rows(degree: int, other: int) -> NDArray[np.intp]:
    """In the plane: the row of each product of a monomial up to `degree` with one up to `other`."""
    row_of = Monomials(2, degree + other).row_of
    left, right = Monomials(2, degree).powers, Monomials(2, other).powers
    return np.array([[row_of[a + c, b + d] for c, d in right] for a, b in left])


def read_zeros(blocks: Array, shift: np.ndarray) -> tuple[NDArray[np.complex128], Mask]:
    """The zeros that the eigenvectors of `shift` stand for, and whether any is a mixture."""
    rows = (blocks @ np.linalg.eig(shift)[1][:, None]).mT
    moved, one = rows[:, :2], rows[:, 2:]
    zeros = np.vecdot(one, moved) / np.vecdot(one, one)
    error = np.abs(moved - zeros[..., None] * one).max(axis=(1, 3))
    return zeros.astype(complex), (error > 1e-4 * np.abs(rows).max(axis=(1, 3))).any(axis=1)


# %%
# export to varietyfit.candidates
def common_zeros(f: Array, g: Array, degree: int) -> tuple[NDArray[np.complex128], Mask]:
    """All d² complex points (N, 2, d²) where plane curves f and g, each (N, n), meet.

    φ at a common zero is orthogonal to every multiple of f and of g. Multiplying by x or y maps
    the span of those vectors to itself, and the eigenvectors of that map are the zeros.
    Also returns whether the multiples were independent enough for the answer to be trusted.
    """
    rows, shifted = product_rows(degree - 1, degree), product_rows(1, 2 * degree - 2)
    multiples = np.zeros((len(f), rows.max() + 1, 2, len(rows)))
    for k, polynomial in enumerate([f, g]):
        length = np.linalg.norm(polynomial, axis=1)[:, None, None] + EPS**2
        multiples[:, rows, k, np.arange(len(rows))[:, None]] = polynomial[:, None] / length
    basis, triangle = np.linalg.qr(multiples.reshape(len(f), -1, 2 * len(rows)), mode="complete")
    x, y, one = basis[:, shifted, 2 * len(rows) :].swapaxes(0, 1)
    span, below = np.linalg.qr(one + 0.113 * x + 0.071 * y)  # a divisor that is safe at infinity
    below += EPS**2 * np.eye(degree**2)
    blocks, (by_x, by_y) = np.stack([x, y, one], 1), np.linalg.solve(below, span.mT @ [x, y])
    zeros, mixed = read_zeros(blocks, 0.83 * by_x - 0.59 * by_y)
    if mixed.any():
        zeros[mixed] = read_zeros(blocks[mixed], 0.83 * by_x[mixed] - 0.59j * by_y[mixed])[0]
    pivots = np.abs(np.hstack([triangle.diagonal(0, 1, 2), below.diagonal(0, 1, 2)]))
    return zeros, pivots.min(axis=1) > INDEPENDENT


# %%
# The circle x² + y² = 5 meets the hyperbola xy = 2 at (1, 2), (2, 1) and their opposites.
circle, hyperbola = np.array([[[1.0, 0, 0, 1, 0, -5]], [[0, 1, 0, 0, 0, -2]]])
(zeros,), trusted = common_zeros(circle, hyperbola, 2)
assert trusted and np.allclose(zeros[:, zeros[0].real.argsort()], [[-2, -1, 1, 2], [-1, -2, 2, 1]])
assert not common_zeros(circle, 2 * circle, 2)[1]

# %% [markdown]
# It remains to build $G$ for each point. With noise $L$ the offset is parallel to $L L^\top \nabla
# R$ instead. Multiplying by $x$ or $y$ undoes a derivative but for its factor, so the pattern of
# `phi.derivatives`, transposed, does it.
#
# Monomials of high degree are badly conditioned far from the origin, so the caller says where to
# look most sharply. A zero that is only nearly real is kept: a false candidate costs a few Newton
# steps, and a lost one costs the answer.


# %%
# export to varietyfit.candidates
def curve_seeds(
    phi: Monomials, theta: Array, w: Array, root: Array | None, center: Array, scale: Array
) -> tuple[Array, Mask]:
    """Offsets (d², 2, N) to the critical and singular points of a plane curve, where real.

    They are where the curve meets a second one, on which the normal points at w. Each point's
    problem is solved in a frame of its own, and is most accurate within `scale` of `center`.
    """
    f = taylor(phi, theta[:, 0]) @ phi(center) * scale ** phi.degrees[:, None]
    normal = phi.derivatives @ f
    if root is not None:
        normal = np.einsum("ikn,jkn,jan->ian", root, root, normal)
    arm = (phi.derivatives != 0).mT @ normal[::-1] - ((w - center) / scale)[:, None] * normal[::-1]
    zeros, trusted = common_zeros(f.T, (arm[0] - arm[1]).T, phi.degree)
    real = (np.abs(zeros.imag) < NEARLY_REAL * (1 + np.abs(zeros.real))).all(axis=1).T[:, None]
    moves = np.where(real, center + scale * zeros.real.T - w, np.nan)
    return offset_for(root, moves), trusted


# %%
X, Y = np.meshgrid(*[np.linspace(-2, 2.5, 300)] * 2)
fig, axes = plt.subplots(1, 2, figsize=(7.5, 4))
for ax, R, (curve, point, box) in zip(
    axes, [x**3 + y**3 - 3 * x * y, y**2 - x**2 * (x - 1)], traps.values()
):
    w = np.c_[point]
    seeds, _ = curve_seeds(curve.phi, curve.theta, w, None, 0 * w, np.ones(1))
    seeds = seeds[np.isfinite(seeds[:, 0, 0]), :, 0].T
    dense = np.vstack(trace(curve, box)).T
    shortest = np.linalg.norm(seeds, axis=0).min()
    assert abs(shortest - np.linalg.norm(dense - w, axis=0).min()) < 2e-3
    G = sympy.lambdify((x, y), (x - point[0]) * R.diff(y) - (y - point[1]) * R.diff(x))
    ax.contour(X, Y, G(X, Y), levels=[0], colors=GREY, linestyles="--", linewidths=1)
    draw(curve, box, ax, label="$R = 0$")
    ax.plot([], [], "--", color=GREY, linewidth=1, label="$G = 0$")
    ax.plot(*w, "o", color="black", label="$w$")
    ax.plot(*(w + seeds), "o", color=RED, markerfacecolor="none", ms=9, label="candidates")
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
plt.show()

# %% [markdown]
# The eigenvectors mark every crossing of the two curves, the node and the isolated point among
# them. In both pictures the closest mark is the true nearest point. That cures the other two
# failures.
#
# ## Everything else: many starts
#
# For a surface of degree $d$ in space the number of critical points grows as $d^3$, and the
# matrices become too large to build for every point. There we give up the guarantee and start
# Newton's method from many places. Any point already found on the variety bounds the distance, so
# most seeds go into a ball of that radius. The others lie about the origin of the frame, where the
# data are. The random numbers are the same on every run, and so is the answer.


# %%
# export to varietyfit.candidates
def reach_of(root: Array | None, u: Array) -> Array:
    """How far the offsets lead; 1 where there is none yet."""
    lengths: Array = np.linalg.norm(foot(0 * u, root, u), axis=0)
    return np.nan_to_num(lengths, nan=1.0)


def random_seeds(w: Array, root: Array | None, u: Array) -> Array:
    """Offsets to seeded points: in the ball that holds any nearer foot, and about the origin."""
    cloud = np.random.default_rng(0).standard_normal((16 * len(w), len(w), 1)) / np.sqrt(len(w))
    cloud[0] = 0
    return np.concatenate([reach_of(None, u) * cloud, offset_for(root, cloud[::2] - w)])


# %%
w, table = np.c_[traps["the wrong branch"][1]], jet(folium.phi, folium.theta)
first, _ = descend(folium.phi, table, 1, w, None, 0 * w, 1e-9, 30)
ends, moving = descend(folium.phi, table, 1, w, None, random_seeds(w, None, first), 1e-9, 30)
found = np.linalg.norm(ends, axis=1)[~moving].min()
print(f"one start: {np.linalg.norm(first):.3f}   {len(ends)} starts: {found:.3f}")
every, _ = curve_seeds(folium.phi, folium.theta, w, None, 0 * w, np.ones(1))
assert np.isclose(found, np.nanmin(np.linalg.norm(every, axis=1)))

# %% [markdown]
# Here the search agrees with the complete list. It usually does, but it can miss a piece that is
# small and far from every seed.
#
# All three methods cost much more than a few Newton steps. [2f](2f_framework_nearest_points.ipynb)
# shows how to need them rarely.
#
# ## Summary
#
# - Newton's method can take the wrong branch, miss a singular point, or fail to start.
# - For a quadric, the nearest point is the one root of the secular equation beyond its last pole,
#   or lies at that pole.
# - For a plane curve of degree $d$, all critical and singular points come from one $d^2 \times d^2$
#   eigenvalue problem, provided that there are finitely many.
# - For other varieties we have seeded starts, and no guarantee.
#
# ## Exercises
#
# **1.** *(pencil)* Solve the secular equation for the unit circle and a point $w$ outside it.
#
# <details><summary>Solution</summary>
#
# Here $a_i = 1$ and $b = w$, so the foot is $w\,\mu / (\mu + 1)$. It has unit length for $\mu = 1 /
# (\|w\| - 1)$, which is positive and gives $w / \|w\|$, and for $\mu = -1 / (\|w\| + 1)$, which
# gives the farthest point.
#
# </details>
#
# **2.** *(pencil)* For which points $w$ do $R = 0$ and $G = 0$ share a whole piece, if $R = (x^2 +
# y^2 - 1)(x - 2)$? And if $R = (x^2 + y^2 - 1)^2$?
#
# <details><summary>Solution</summary>
#
# In the first case only for the circle's centre, from which every point of the circle is critical.
# In the second for every $w$: the gradient vanishes on the whole curve, and so does $G$.
# `common_zeros` reports both as not to be trusted.
#
# </details>
#
# **3.** *(computer)* Count the real critical points of the ellipse for many points $w$. Check that
# there are four inside the curve $|2x|^{2/3} + |y|^{2/3} = 3^{2/3}$, its *evolute*, and two
# outside.

# %% tags=["hide-cell"]
# Solution
w = np.random.default_rng(0).uniform(-2, 2, (2, 400))
seeds, _ = curve_seeds(ellipse.phi, ellipse.theta, w, None, 0 * w, np.ones(400))
counts = np.isfinite(seeds[:, 0]).sum(axis=0)
level = (np.abs(w * [[2], [1]] / 3) ** (2 / 3)).sum(axis=0)
assert set(counts[level < 0.98]) == {4} and set(counts[level > 1.02]) == {2}
