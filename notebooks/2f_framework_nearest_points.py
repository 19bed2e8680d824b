# %% [markdown]
# # 2f · Nearest points
#
# We have a fast method that is usually right ([2e](2e_framework_distance.ipynb)) and slow ones that
# list the candidates ([2e2](2e2_framework_candidates.ipynb)). Can we tell, cheaply, *when* the fast
# one is right? First let us see where it is wrong. We start Newton's method from every point of a
# grid, and compare with the nearest of 5,000 points along the folium.

# %%
import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
import scipy
import sympy
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from sympy.abc import x, y, z

from varietyfit.plotting import BLUE, GREY, RED, draw, sample_curve, trace, use_book_style
from varietyfit.polynomials import jet
from varietyfit.projection import descend
from varietyfit.variety import Variety, named_curve

use_book_style()
folium, box = named_curve("folium"), [-2, 2, -2, 2]
phi, theta = folium.phi, folium.theta
ticks = np.linspace(-2, 2, 160)
grid = np.array(np.meshgrid(ticks, ticks + 0.01)).reshape(2, -1)  # off the axis of symmetry
newton, moving = descend(phi, jet(phi, theta), 1, grid, None, 0 * grid, 1e-9, 12)
dense = sample_curve(folium, [-4, 4, -4, 4], 5000, even=True)
brute_force = scipy.spatial.KDTree(dense).query(grid.T)[0]
wrong = moving | (np.linalg.norm(newton, axis=0) > brute_force + 1e-9)


# %%
def show_regions(regions, colors):
    """Colour each point of the grid by its number in `regions`."""
    ax, shades = plt.figure(figsize=(6, 3.8)).gca(), ListedColormap(list(colors.values()))
    ax.imshow(regions.reshape(160, 160), shades, extent=box, origin="lower", interpolation="none")
    keys = [Patch(facecolor=color, edgecolor=GREY, label=name) for name, color in colors.items()]
    draw(folium, box, ax, color="black").legend(handles=keys, loc=(1.03, 0.6))
    plt.show()


show_regions(wrong, {"Newton is right": "white", "wrong, or not settled": RED})

# %% [markdown]
# The failures lie in thin regions, where two parts of the curve compete. Data lie near the curve,
# so most are safe. The plan, which is ours, is to run Newton's method on all points, *prove* most
# of the answers, and search only for the rest.
#
# **Goals.** Prove that a critical point is the nearest without finding the others. Handle singular
# points and repeated curves. Build `project` and `distance`, and know exactly when their answer is
# global.
#
# **Prerequisites.** Taylor terms and the Bombieri norm ([2b](2b_framework_polynomials.ipynb)),
# [2e](2e_framework_distance.ipynb) and [2e2](2e2_framework_candidates.ipynb).
#
# Cells that begin with `# export` are the library's source: after you edit one, saving, `make
# notebooks` and a kernel restart carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.nearest
"""The nearest point of a variety: prove Newton's answer where that is cheap, else search."""

from functools import cache
from math import comb

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from varietyfit.candidates import curve_seeds, quadric_seeds, random_seeds, reach_of
from varietyfit.points import EPS, Array, FitError, Mask, chunks, name_rows
from varietyfit.polynomials import Monomials, bombieri, jet, taylor, unpack
from varietyfit.projection import (
    TINY,
    columns,
    combine,
    descend,
    dot,
    foot,
    normal_basis,
    offset_for,
    progress,
    times,
)
from varietyfit.variety import EMPTY, Variety, scatter_on, settle, vanishes

# Lengths are in the variety's frame.
TOLERANCE = 1e-9  # the size of a last Newton step; the error is about its square
BLUR = 1e-4  # the most that we charge a foot for being hard to locate
NEAR, FAR = 0.3, 30  # between these distances the frame itself suits the eigenproblem
FLAT = 1e-3  # a gradient this small, beside the coefficients, suggests a singular point
CHORDS = 32  # directions in which we sample a disc, for each degree
PATIENCE = 25  # Newton steps for a seed that may be far from any foot

# %% [markdown]
# ## A cheap proof
#
# Let $\hat w = w + u$ be a critical point, so that $u = -\sum_k \lambda_k \nabla R_k$, and let
# $\hat w + \delta$ be a rival on the variety. Taylor's series for $\lambda^\top R$ at $\hat w$ is
# finite, and both points make it zero:
#
# $$0 = -u^\top \delta + \tfrac12 \delta^\top S \delta + T_3(\delta) + \dots + T_d(\delta),$$
#
# where $S = \sum_k \lambda_k H_k$ is the stiffness of 2e and $T_j$ holds the terms of degree $j$.
# This lets us remove the linear term $2 u^\top \delta$ from the rival's *handicap*, the amount by
# which its squared distance is greater:
#
# $$\|u + \delta\|^2 - \|u\|^2 = \delta^\top (I + S)\, \delta + 2 T_3(\delta) + \dots + 2
# T_d(\delta).$$

# %%
a, b, lam, dx, dy = sympy.symbols("a b lambda dx dy")  # the folium, at a foot (a, b)
R, delta = a**3 + b**3 - 3 * a * b, sympy.Matrix([dx, dy])
u, S = -lam * sympy.Matrix([R.diff(a), R.diff(b)]), lam * sympy.hessian(R, (a, b))
handicap = (u + delta).dot(u + delta) - u.dot(u)
formula = delta.dot((sympy.eye(2) + S) * delta) + 2 * lam * (dx**3 + dy**3)
change = R.subs({a: a + dx, b: b + dy}) - R  # zero when both points are on the curve
assert sympy.expand(formula - handicap - 2 * lam * change) == 0

# %% [markdown]
# Only a rival with $\|\delta\| \le 2 \|u\|$ could win, and $|T_j(\delta)| \le B_j \|\delta\|^j$
# with the Bombieri norm $B_j$. So there is no better point if
#
# $$1 + \text{(the lowest eigenvalue of } S) > 2 \sum_{j \ge 3} B_j\, (2\|u\|)^{j - 2} .$$
#
# Close to a smooth part of the variety $\lambda$ is small, and with it $S$ and every $B_j$: the
# test passes. We first bound the eigenvalue by the norm of $S$, and compute it only where that is
# too crude. For an affine set (a line, a plane, and so on) the test reads $1 > 0$. For a quadric it
# is the condition on $\mu$ that we met in 2e2.


# %%
# export to varietyfit.nearest
def proved_nearest(
    phi: Monomials, theta: Array, codim: int, w: Array, root: Array | None, u: Array
) -> Mask:
    """Which critical points are certainly nearest?

    With Lagrange's λ, a rival foot + δ on the variety is further off, in squared distance, by
    |δ|² + 2 λ·(R's Taylor terms of degree 2 and up), and only |δ| ≤ 2|u| could win. If the first
    term outweighs the second on that ball, there is no rival.
    """
    powers = phi(foot(w, root, u))
    values, gradients, hessians = unpack(jet(phi, theta) @ powers, phi.q)
    normals, mix = normal_basis(gradients, root, codim)
    multipliers = -combine(times(normals, u), mix)
    stretch = 1.0 if root is None else np.einsum("ijn,ijn->n", root, root)  # |δ|² ≤ stretch |δu|²
    higher = np.zeros(w.shape[1])
    if phi.degree > 2:
        rows, reach = phi.degrees > 2, 2 * np.sqrt(stretch * dot(u, u)[0])
        terms = sum(
            taylor(phi, r)[rows] @ powers * m for r, m in zip(theta.T, multipliers, strict=True)
        )
        for bound in np.sqrt(bombieri(phi)[:2:-1, rows] @ np.square(terms)):  # Horner's rule
            higher = (higher + 2 * stretch * bound) * reach
    stiffness = np.einsum("pn,pijn->ijn", multipliers, hessians)
    proved = stretch * np.sqrt(np.einsum("ijn,ijn->n", stiffness, stiffness)) + higher < 1
    if (close := ~proved & (higher < 1) & np.isfinite(stiffness).all(axis=(0, 1))).any():
        matrices = stiffness[..., close].T  # the norm was too crude: take the lowest eigenvalue
        if root is not None:
            matrices = root[..., close].T @ matrices @ root[..., close].T.mT
        proved[close] = 1 + np.linalg.eigvalsh(matrices)[:, 0] > higher[close] + 1e-9
    on = dot(values, values)[0] + TINY < TOLERANCE**2 * np.einsum(
        "pin,pin->n", gradients, gradients
    )
    return np.asarray(proved & on)


# %% [markdown]
# ## A sharper proof in the plane
#
# That test allows for the worst in every direction at once. The exact question is simpler: does the
# curve enter the open disc about $w$ that has the foot on its rim? Sweep the disc by chords from
# the foot. In complex notation its points are
#
# $$w + u\,(1 - 2 s \cos\alpha\; e^{i\alpha}), \qquad 0 < s < 1, \quad |\alpha| < \pi/2 .$$
#
# At a critical point, every Taylor term of $R$ along these chords contains the factor $s \cos^2
# \alpha$. Divide it out, and what remains, $F(s, \alpha)$, is a polynomial of degree $\ell = d -
# 1$ in $s$ and a trigonometric polynomial of the same degree in $2\alpha$. The disc is empty if $F$
# keeps its sign.
#
# A few samples can *prove* that, in two steps.
#
# - **Along a chord.** Write $F = \sum_k c_k(\alpha) \binom{\ell}{k} s^k (1 - s)^{\ell - k}$. These
#   *Bernstein polynomials* are positive, so it is enough that all the $c_k$ have one sign. Samples
#   at $\ell + 1$ values of $s$ determine them.
# - **Between the chords.** A trigonometric polynomial of degree $\ell$ cannot do much between
#   $32 \ell$ equally spaced angles: its size exceeds the largest sample by a factor of at most
#   $1 / \cos(\pi/32)$ (a bound of Ehlich and Zeller). Apply that to each $c_k$ minus the middle of
#   the sampled range. If the range, widened by this half a percent, does not contain zero, there is
#   no rival.


# %%
# export to varietyfit.nearest
@cache
def disc_samples(ell: int) -> tuple[Array, Array]:
    """Matrices that take an offset to samples of its disc, and R's values there to the c_k(α)."""
    angles = np.pi * ((np.arange(CHORDS * ell)[:, None] + 0.5) / (CHORDS * ell) - 0.5)
    s, k = (1 + np.polynomial.chebyshev.chebpts1(ell + 1)) / 2, np.arange(ell + 1)[:, None]
    z = 1 - 2 * s * np.cos(angles) * np.exp(1j * angles)
    turns = np.array([[z.real, -z.imag], [z.imag, z.real]]).transpose(2, 3, 0, 1)
    bernstein = [[comb(ell, j)] for j in range(ell + 1)] * s**k * (1 - s) ** (ell - k)
    return turns, np.linalg.inv(bernstein.T) / (s * np.cos(angles) ** 2)[:, None]


def empty_disc(phi: Monomials, theta: Array, w: Array, root: Array | None, u: Array) -> Mask:
    """For critical points of a plane curve: does the curve certainly stay out of the disc?"""
    turns, weights = disc_samples(phi.degree - 1)
    c = weights @ (theta[:, 0] @ phi(foot(w, root, turns @ u)))
    low, high, powers = c.min(axis=(0, 1)), c.max(axis=(0, 1)), phi(foot(w, root, u))
    error = np.abs(theta[:, 0] @ powers) + phi.n * EPS * np.abs(theta[:, 0]) @ np.abs(powers)
    widened = (high - low + 2 * error * np.abs(weights[0]).sum()) / np.cos(np.pi / CHORDS)
    return np.asarray((widened < np.abs(high + low)) & (error < TOLERANCE * np.abs(high + low)))


# %%
cheap = ~moving & proved_nearest(phi, theta, 1, grid, None, newton)
discs = [empty_disc(phi, theta, grid[:, k], None, newton[:, k]) for k in chunks(160**2, 200)]
sharp = ~moving & np.concatenate(discs)
assert not ((cheap | sharp) & wrong).any()
colors = {"the cheap proof": "#b9d0ec", "the disc": "#f6e3b4", "right, unproved": "white"}
show_regions(np.select([cheap, sharp, ~wrong], [0, 1, 2], 3), colors | {"wrong": RED})

noisy = sample_curve(folium, box, 5000, sigma=0.1).T
u, busy = descend(phi, jet(phi, theta), 1, noisy, None, 0 * noisy, TOLERANCE, 12)
left = busy | ~proved_nearest(phi, theta, 1, noisy, None, u)
still = busy[left] | ~empty_disc(phi, theta, noisy[:, left], None, u[:, left])
print(f"noise 0.1: the cheap proof leaves {left.mean():.1%}, the disc {still.sum() / 5000:.1%}")
assert still.sum() < left.sum() / 5

# %% [markdown]
# The cheap proof covers a band along the curve, which narrows at the node. The disc takes over most
# of the rest, and neither ever claims a red point. Of noisy data, very few are left for the search.
#
# ## Choosing among candidates
#
# The search polishes each candidate with Newton's method and keeps the shortest offset. But a
# candidate that has not quite reached the variety would win unfairly. So we charge each for the way
# that it may still have to go: $|R| / \|\nabla R\|$, with the rounding error added to $R$, and
# times the degree in case the root is repeated.


# %%
# export to varietyfit.nearest
def doubt(phi: Monomials, theta: Array, feet: Array) -> tuple[Array, Mask]:
    """How far columns may be from the variety (inf if off it), and which look singular."""
    powers = phi(feet)
    values, gradients, hessians = unpack(jet(phi, theta) @ powers, phi.q)
    terms, size = np.abs(theta.T) @ np.abs(powers), 1 + np.abs(feet).max(axis=0)
    slope = np.sqrt(dot(gradients, gradients).sum(axis=(0, 1)))
    gap = phi.degree * (np.abs(values) + EPS * terms).max(axis=0) / slope
    on = (gap < 1e-8 * size) | vanishes(phi, theta, feet)
    flat = np.maximum(1e6 * np.abs(values).max(axis=0), slope) < FLAT * np.abs(theta).max()
    flat &= ~(gap * np.abs(hessians).max(axis=(0, 1, 2)) < 1e-6 * slope)  # Newton is safe there
    return np.where(on, np.fmin(gap, BLUR), np.inf), flat


# %%
circle = Variety.from_equations(x**2 + y**2 - 1)
gaps, _ = doubt(circle.phi, circle.theta, np.array([[1 + 1e-9, 1.1], [0, 0]]))
assert 1e-9 < gaps[0] < 3e-9 and gaps[1] == np.inf

# %% [markdown]
# Newton's step divides by the gradient, so it cannot settle on a cusp or an isolated point. There
# we change the question, and solve $\nabla R = 0$. Many candidates lead to the same singular point,
# and we solve once for all of them.


# %%
# export to varietyfit.nearest
def nearly_zero(phi: Monomials, theta: Array, w: Array) -> Mask:
    """Does one R vanish at these columns, allowing for rounding in the columns too?"""
    noise = 8 * phi.degree * EPS * np.abs(theta[:, 0]) @ phi(np.abs(w) + 1e-3)
    return np.asarray(np.abs(theta[:, 0] @ phi(w)) <= noise)


def singular_points(phi: Monomials, theta: Array, w: Array) -> Array:
    """From each column, Newton's method for ∇R = 0; NaN unless R = 0 there too. For one R."""
    table = jet(phi, theta)
    _, first, copies = np.unique(w.round(3), axis=1, return_index=True, return_inverse=True)
    w, moving = w[:, first], np.arange(len(first))
    for _ in range(60):  # at a cusp each step only halves the error
        _, (gradients,), (hessians,) = unpack(table @ phi(w[:, moving]), phi.q)
        step = times(np.linalg.pinv(hessians.T, rcond=1e-14, hermitian=True).T, gradients)
        w[:, moving] -= np.clip(step, -1, 1)
        if not (moving := moving[np.abs(step).max(axis=0) > 1e-12]).size:
            break
    return np.where(nearly_zero(phi, theta, w), w, np.nan)[:, copies]


# %% [markdown]
# Sometimes $R$ misses zero there by a hair: the cusp is really a very sharp bend, still too sharp
# for Newton. If such a candidate is worth having, we let it `settle` onto the curve nearby.


# %%
# export to varietyfit.nearest
def singular_or_near(phi: Monomials, theta: Array, w: Array, wanted: Mask) -> Array:
    """The singular point by each column; failing that, for those wanted, any point of ker R."""
    spots = singular_points(phi, theta, w)
    if (blunt := wanted & np.isnan(spots[0])).any():
        settled, arrived = settle(phi, theta, w[:, blunt])
        spots[:, blunt] = np.where(arrived, settled, np.nan)
    return spots


# %% [markdown]
# Each point now has any number of candidates, kept in one flat list. One sort picks all the
# winners.


# %%
# export to varietyfit.nearest
def shortest(point: NDArray[np.intp], u: Array, gap: Array, count: int) -> Array:
    """Of candidates u (q, K) for the given points, each point's best; NaN if it has none."""
    score, best = np.linalg.norm(u, axis=0) + gap, np.full((len(u), count), np.nan)
    order = np.argsort(score)[: np.isfinite(score).sum()]
    found, first = np.unique(point[order], return_index=True)
    best[:, found] = u[:, order[first]]
    return best


# %% [markdown]
# A singular point is also a repeated eigenvalue, which rounding scatters, and an ordinary critical
# point can be lost in the scatter. So we note the points that have a singular candidate not much
# further off than their best one. They will get a second look.


# %%
# export to varietyfit.nearest
def best_seed(
    phi: Monomials,
    theta: Array,
    codim: int,
    w: Array,
    root: Array | None,
    u: Array,
    seeds: Array,
    steps: int = 3,
) -> tuple[Array, Mask]:
    """Polish u and the seeds (K, q, N), NaN where absent. Return each point's shortest offset.

    Also returns which points had a serious candidate that looked singular.
    """
    seeds, troubled = np.concatenate([u[None], seeds]), np.zeros(w.shape[1], dtype=bool)
    seed, point = np.nonzero(np.isfinite(seeds).all(axis=1))
    if not len(point):
        return np.nan * u, troubled
    start, table = seeds[seed, :, point].T.copy(), jet(phi, theta)
    end = descend(phi, table, codim, w[:, point], columns(root, point), start, TOLERANCE, steps)[0]
    u, point = np.hstack([end, start]), np.tile(point, 2)
    w, root = w[:, point], columns(root, point)
    gap, flat = doubt(phi, theta, feet := foot(w, root, u))
    best = shortest(point, u, gap, len(troubled))
    if theta.shape[1] == 1 and flat.any():
        stretch = 1.0 if root is None else np.linalg.norm(root, axis=(0, 1))
        flat &= ~(reach_of(root, u) > stretch * np.linalg.norm(best, axis=0)[point] + NEAR)
        troubled[point[flat]] = True
    if troubled.any():
        tempting = np.linalg.norm(u, axis=0) < np.linalg.norm(best, axis=0)[point] - TOLERANCE
        spots = singular_or_near(phi, theta, feet[:, flat], tempting[flat])
        moves, root = spots - w[:, flat], columns(root, flat)
        extra = offset_for(root, moves)
        missed = np.abs(foot(-moves, root, extra)).max(axis=0) > TOLERANCE
        u, gap = np.hstack([u, extra]), np.hstack([gap, np.where(missed, np.inf, 0)])
        best = shortest(np.hstack([point, point[flat]]), u, gap, len(troubled))
    return best, troubled


# %% [markdown]
# The singular points may fill a whole curve. Every point of $(x^2 + y^2 - 1)^2 = 0$ is singular,
# and a surface can have a crease, or a curve that sticks out of it (Exercise 4). Rounding hides a
# double root to within $\sqrt\varepsilon \approx 10^{-8}$, and since the distance hardly changes
# near its minimum, the foot is then uncertain by $10^{-4}$ *along* the curve.
#
# But a double root of $R$ is a simple root of its derivatives. So we project onto the variety of
# the derivatives, trying each codimension, and keep a foot if $R$ vanishes there too. For a triple
# root we differentiate again.


# %%
# export to varietyfit.nearest
def blurred(phi: Monomials, theta: Array, feet: Array) -> Mask:
    """Which columns are on the variety, but where rounding hides its exact place?"""
    gap = doubt(phi, theta, feet)[0]
    return np.asarray(np.isfinite(gap) & (gap > TOLERANCE * (1 + np.abs(feet).max(axis=0))))


def singular_feet(phi: Monomials, theta: Array, w: Array, root: Array | None, u: Array) -> Array:
    """Improve the offsets u, or NaN, with feet on the set where R's derivatives vanish too."""
    count, seeds = w.shape[1], np.nan_to_num(u)[None]
    if phi.q > 2:  # in the plane the eigenproblem has already found the right piece
        seeds = np.concatenate([seeds, random_seeds(w, root, u)[::4]])
    point = np.tile(np.arange(count), len(seeds))
    entries = [(np.arange(count), u, doubt(phi, theta, foot(w, root, u))[0])]
    start, equations, these = np.hstack(list(seeds)), theta, (w[:, point], columns(root, point))
    for _ in range(phi.degree - 1):
        equations = scipy.linalg.orth(np.hstack(list(phi.derivatives @ equations)))
        for codim in range(1, min(phi.q, equations.shape[1]) + 1):
            end = descend(phi, jet(phi, equations), codim, *these, start, TOLERANCE, PATIENCE)[0]
            gap = doubt(phi, equations, feet := foot(*these, end))[0]
            entries.append((point, end, np.where(nearly_zero(phi, theta, feet), gap, np.inf)))
        points, candidates, gaps = map(np.hstack, zip(*entries))
        u = shortest(points, candidates, gaps, count)
        if not blurred(phi, equations, foot(w, root, u)).any():
            break
    return u


# %%
double, w = Variety.from_equations((x**2 + y**2 - 1) ** 2), np.array([[3.0], [4.0]])
rough = np.array([[np.cos(0.9274)], [np.sin(0.9274)]]) - w
with np.errstate(all="ignore"):
    fine = singular_feet(double.phi, double.theta, w, None, rough)
assert np.abs(w + rough - w / 5).max() > 1e-5 and np.abs(w + fine - w / 5).max() < 1e-12

# %% [markdown]
# ## The search
#
# Now we give each kind of variety its candidates. A plane curve's eigenproblem is magnified about a
# point that is close to the curve. Where it is not to be trusted, we solve it once more at the
# scale of the best distance so far, and add the seeded starts.


# %%
# export to varietyfit.nearest
def search(
    phi: Monomials, theta: Array, codim: int, w: Array, root: Array | None, u: Array
) -> Array:
    """The nearest offsets for points whose local answer u is unproved; NaN where none is found."""
    p, unsure = theta.shape[1], np.ones(w.shape[1], dtype=bool)
    plane_curve = p == 1 and phi.q == 2 and phi.degree > 2
    if p == 1 and phi.degree <= 2:
        u, troubled = best_seed(phi, theta, 1, w, root, u, quadric_seeds(phi, theta, w, root))
        unsure = troubled | np.isnan(u[0])
    elif plane_curve:
        near = reach_of(root, u) < NEAR
        seeds, trusted = curve_seeds(phi, theta, w, root, near * w, np.where(near, NEAR, 1.0))
        u, troubled = best_seed(phi, theta, 1, w, root, u, seeds)
        unsure = ~trusted | troubled | np.isnan(u[0]) | (reach_of(root, u) > FAR)
    if not unsure.any():
        return u
    w, root, found = w[:, unsure], columns(root, unsure), u[:, unsure]
    if plane_curve:
        seeds = curve_seeds(phi, theta, w, root, w, reach_of(root, found) + EPS)[0]
        found = best_seed(phi, theta, 1, w, root, found, seeds, PATIENCE)[0]
    # Two rounds, the second in a smaller ball; spare equations may also cut out thinner pieces.
    for count in [codim, *range(codim, min(p, phi.q) + 1)]:
        seeds = random_seeds(w, root, found)
        found, troubled = best_seed(phi, theta, count, w, root, found, seeds, PATIENCE)
    hard = blurred(phi, theta, foot(w, root, found)) | (troubled | np.isnan(found[0])) & (phi.q > 2)
    if p == 1 and hard.any():
        found[:, hard] = singular_feet(phi, theta, w[:, hard], columns(root, hard), found[:, hard])
    u[:, unsure] = found
    return u


# %% [markdown]
# Our tolerances assume that the axes have comparable units. With per-point noise they need not:
# metres on one axis and nanoseconds on the other are fine, since the offset $u$ has no unit. For
# the same reason we may stretch the axes without changing $u$, and we do so when both the points
# and their noise are thin in one of them.


# %%
# export to varietyfit.nearest
def balanced(phi: Monomials, theta: Array, w: Array, root: Array) -> tuple[Array, Array, Array]:
    """The same problem, with any axis stretched in which points and noise are both very thin."""
    sizes = np.array([np.abs(w).max(axis=1), np.abs(root).max(axis=(1, 2))])
    units = (sizes / (sizes.max(axis=1, keepdims=True) + TINY)).max(axis=0)[:, None]
    if not (thin := (units < 1e-2) & (units**phi.degree > 1e-200)).any():
        return theta, w, root
    units = np.where(thin, units, 1.0)
    theta = theta * phi(units)
    return theta / (np.abs(theta).max(axis=0) + TINY), w / units, root / units[..., None]


# %% [markdown]
# The whole method is a sieve: Newton and the cheap proof for all points, the disc for those that
# are left, and the search for the remainder, in batches that fit in memory. A point that satisfies
# the equations already is its own foot, even at a node, which rounding may have opened by
# $\sqrt\varepsilon$. And if no point at all was proved, the variety may be empty, so we try a few
# before we spend time on the others.


# %%
# export to varietyfit.nearest
def nearest(
    phi: Monomials, theta: Array, codim: int, w: Array, root: Array | None, u: Array
) -> Array:
    """Offsets (q, N) to the nearest points, from the guesses u; NaN where there is none."""
    if root is None and phi.degree == 1:  # an affine set needs only linear least squares
        inverse, _, rank, _ = np.linalg.lstsq(theta[:-1].T, theta.T)
        if rank == theta.shape[1]:
            return np.asarray(-inverse[:, :-1] @ w - inverse[:, -1:])
    if root is not None:
        theta, w, root = balanced(phi, theta, w, root)
    table, result, count = jet(phi, theta), np.empty(w.shape), w.shape[1]
    proved, moving = np.empty(count, dtype=bool), np.empty(count, dtype=bool)
    with np.errstate(all="ignore"):
        for part in progress(list(chunks(count, len(table))), "Projecting", count * phi.n > 1e7):
            task = codim, w[:, part], columns(root, part)
            local, moving[part] = descend(phi, table, *task, u[:, part], TOLERANCE, 12)
            result[:, part], proved[part] = local, proved_nearest(phi, theta, *task, local)
            squares = dot(local, local)[0]
            if len(close := part.start + np.flatnonzero((squares > 1e-24) & (squares < 1e-12))):
                result[:, close[vanishes(phi, theta, w[:, close])]] = 0
        left, size = np.flatnonzero(moving | ~proved), max(2**16 // phi.n**2, 1)
        if len(left) == count > 32 and root is None:
            few = left[:: count // 4]
            if np.isnan(search(phi, theta, codim, w[:, few], None, u[:, few])).all():
                return np.nan * w
        for start in progress(range(0, len(left), size), "Searching", len(left) > 4 * size):
            rest = left[start : start + size]
            if phi.q == 2 and theta.shape[1] == 1 and phi.degree > 2:
                empty = empty_disc(phi, theta, w[:, rest], columns(root, rest), result[:, rest])
                rest = rest[moving[rest] | ~empty]
            on = vanishes(phi, theta, w[:, rest])
            result[:, rest[on]], rest = 0, rest[~on]
            if len(rest):
                guess = np.where(np.abs(result[:, rest]) < 1e20, result[:, rest], np.nan)
                result[:, rest] = search(phi, theta, codim, w[:, rest], columns(root, rest), guess)
    return result


# %% [markdown]
# ## `project` and `distance`
#
# The public functions work in the variety's frame. Before they call a variety empty, they look for
# it at many scales, as [2c](2c_framework_varieties.ipynb) did, and start again from what that
# finds.


# %%
# export to varietyfit.nearest
def offsets(variety: Variety, w: Array, root: Array | None = None) -> Array:
    """`nearest` for a variety and columns in its frame, with no guess."""
    phi, theta, codim = variety.phi, variety.coefficients, variety.q - variety.dim
    codim = min(codim, theta.shape[1])
    u = nearest(phi, theta, codim, w, root, np.zeros(w.shape))
    if (lost := np.isnan(u[0])).any():
        if not (known := scatter_on(variety)).size:
            raise FitError(EMPTY)
        w, root = w[:, lost], columns(root, lost)
        moves = known[:, scipy.spatial.KDTree(known.T).query(w.T)[1]] - w
        u[:, lost] = nearest(phi, theta, codim, w, root, offset_for(root, moves))
        if root is None:
            u[:, lost] = np.where(np.isnan(u[:, lost]), moves, u[:, lost])
        elif np.isnan(u).any():
            raise FitError(
                f"The noise in {name_rows(np.isnan(u[0]))} allows no move that reaches the "
                "variety: give the exact coordinates some error too."
            )
    return u


# %%
# export to varietyfit.nearest
def project(variety: Variety, points: ArrayLike) -> Array:
    """The nearest point of the variety to each point.

    Parameters
    ----------
    variety : Variety
    points : array_like, (N, q)

    Returns
    -------
    ndarray, (N, q)
        Where several points are equally near, one of them.

    Notes
    -----
    The answer is global for affine sets, quadrics (one equation of degree 2) and plane curves
    (one equation with no repeated factor). Elsewhere it is proved where a point lies close to a
    smooth part of the variety, and otherwise is the best that a seeded search finds. A variety
    with no real points raises `FitError`.

    Examples
    --------
    >>> from sympy.abc import x, y
    >>> project(Variety.from_equations(x**2 + y**2 - 1), [[3, 4]])
    array([[0.6, 0.8]])
    """
    w = variety.enter(points)
    return variety.frame.leave(w + offsets(variety, w))


# %%
# export to varietyfit.nearest
def distance(variety: Variety, points: ArrayLike) -> Array:
    """The Euclidean distance from each point to the variety, (N,); see `project`.

    Examples
    --------
    >>> from sympy.abc import x, y
    >>> distance(Variety.from_equations(x**2 + y**2 - 1), [[3, 4], [0, 0]])
    array([4., 1.])
    """
    u = offsets(variety, variety.enter(points))
    lengths: Array = np.sqrt(dot(u, u)[0])
    return variety.frame.scale * lengths


# %% [markdown]
# The evidence: the red points of the first picture, the isolated point, the centre, a repeated
# circle, and a torus, whose distance has a closed form.

# %%
excess = distance(folium, grid.T[wrong]) - brute_force[wrong]
assert excess.min() > -1e-3 and excess.max() < 1e-9

island = Variety.from_equations(y**2 - x**2 * (x - 1))
assert np.allclose(project(island, [0.4, 0.3]), 0)
assert np.allclose(distance(Variety.from_equations(x**2 + 4 * y**2 - 4), [0, 0]), 1)
assert np.abs(project(double, [3, 4]) - [0.6, 0.8]).max() < 1e-10

torus = Variety.from_equations((x**2 + y**2 + z**2 + 3) ** 2 - 16 * (x**2 + y**2))
points = 2 * np.random.default_rng(0).standard_normal((200, 3))
from_core = np.hypot(np.hypot(points[:, 0], points[:, 1]) - 2, points[:, 2])
assert np.allclose(distance(torus, points), np.abs(from_core - 1))

# %% [markdown]
# Here is what you may rely on.
#
# | variety | the answer is | because of |
# |---|---|---|
# | an affine set, in any dimension | global | one Newton step, which is exact |
# | a quadric (one equation), in any dimension | global | the secular equation |
# | a plane curve (one equation) with no repeated factor | global | the list of critical points |
# | any variety, from a point close to a smooth part | global | the cheap proof |
# | anything else | the best found | a seeded search |
#
# "Global" is meant up to rounding, as we use no interval arithmetic. That matters at singular
# points: rounding the coefficients can open a node, blunt a cusp or remove an isolated point, and
# we take a point to be on the variety when rounding cannot tell otherwise.
#
# ## A point and its projection

# %%
curves = {name: named_curve(name) for name in ["folium", "cissoid", "eight", "limacon", "rose"]}
curves["isolated point"] = island
outlines = {name: trace(curve, box) for name, curve in curves.items()}


def show_projection(curve="cissoid", across=1.4, up=0.3):
    """Draw a point, its foot, and the disc that the curve does not enter."""
    point = np.array([across, up])
    (landed,) = project(curves[curve], point)
    radius = np.linalg.norm(landed - point)
    ax = plt.figure(figsize=(4, 3.8), layout="none").add_axes((0.17, 0.13, 0.78, 0.78))
    for line in outlines[curve]:
        ax.plot(*line.T, "o" if len(line) == 1 else "-", color=BLUE)
    ax.add_patch(plt.Circle(point, radius, color=RED, alpha=0.12, linewidth=0))
    ax.plot(*np.c_[point, landed], "o--", color=RED, markevery=[0])
    ax.set(xlim=box[:2], ylim=box[2:], aspect="equal", xlabel="$x$", ylabel="$y$")
    ax.set_title(f"distance {radius:.3f}")
    plt.show()


show_projection()

# %% [markdown]
# The disc touches the curve and holds none of it. Here it touches at the cusp, where there is no
# right angle: a whole region of the plane has the cusp as its nearest point. With a running kernel,
# choose the folium, move the point across its loop, and watch the foot jump while the distance
# changes continuously.

# %% tags=["nbval-ignore-output", "remove-output"]
span = (-2.0, 2.0, 0.05)
_ = ipywidgets.interact(show_projection, curve=list(curves), across=span, up=span)

# %% [markdown]
# ## Summary
#
# - `project` and `distance` run Newton's method on all points, prove most of the answers, and
#   search for the rest.
# - A foot is the nearest point if the ball that it bounds holds no more of the variety. Taylor's
#   terms show that in any dimension, and samples show it more sharply in the plane.
# - Singular feet are found from the derivatives of $R$.
# - The answer is global for affine sets, quadrics and plane curves without repeated factors.
#   Elsewhere it is either proved or the best of a seeded search.
#
# ## Exercises
#
# **1.** *(pencil)* Apply the cheap proof to the unit circle and a point at radius $r > 0$. Which of
# the two critical points passes?
#
# <details><summary>Solution</summary>
#
# With $R = x^2 + y^2 - 1$ we have $S = 2 \lambda I$ and no higher terms. At the near foot $u = (1 -
# r)\,\hat w = -2\lambda \hat w$, so the test is $1 + 2\lambda = r > 0$, which holds. At the far
# foot $u = (1 + r)\,\hat w$, and it is $-r > 0$, which fails.
#
# </details>
#
# **2.** *(pencil)* Show that the distance to any variety changes by at most $\|w - w'\|$ when $w$
# moves to $w'$, even if the foot jumps.
#
# <details><summary>Solution</summary>
#
# The foot of $w$ is a candidate for $w'$, so by the triangle inequality $\operatorname{dist}(w')
# \le \operatorname{dist}(w) + \|w - w'\|$. Now exchange the two points.
#
# </details>
#
# **3.** *(computer)* Add noise of size $\sigma = 0.01$ to 2,000 points of the folium. Is the root
# mean square distance to the curve $\sigma$ or $\sigma \sqrt 2$?

# %% tags=["hide-cell"]
# Solution
distances = distance(folium, sample_curve(folium, box, 2000, sigma=0.01))
ratio = np.sqrt(np.mean(distances**2)) / 0.01
print(f"{ratio:.1f} sigma")
assert abs(ratio - 1) < 0.05  # noise along the curve leaves no trace

# %% [markdown]
# **4.** *(computer)* Whitney's umbrella $x^2 = y^2 z$ is a surface for $z \ge 0$. What is left of
# it below? Predict the projection of $(0.1, 0.2, -2)$, then compute it.

# %% tags=["hide-cell"]
# Solution
umbrella = Variety.from_equations(x**2 - y**2 * z)
assert np.allclose(project(umbrella, [0.1, 0.2, -2]), [0, 0, -2])  # its handle, the z-axis
