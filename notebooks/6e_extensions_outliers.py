# %% [markdown]
# # 6e · Outliers
#
# An edge detector finds the rim of a cup, and also the spoon, the saucer and the grain of the
# table. Least squares believes every point. Can we find the curve without being told which points
# belong to it, or even how close "close" is?

# %%
import matplotlib.pyplot as plt
import numpy as np

from varietyfit.algebraic import Cloud
from varietyfit.geometric import ModelClass
from varietyfit.nearest import distance
from varietyfit.plotting import draw, plot_model, sample_curve, use_book_style
from varietyfit.variety import Variety, named_curve

use_book_style()


def cluttered(curve, box, count, sigma, share, seed):
    """Noisy points on a curve, followed by uniform clutter that makes up a share of the whole."""
    rng, stray = np.random.default_rng(seed), round(share * count)
    clean = sample_curve(curve, box, count - stray, sigma=sigma, rng=rng)
    return np.vstack([clean, rng.uniform(box[::2], box[1::2], (stray, 2))])


rim, box = Variety.from_theta([1, -1, 0, 2, 0, -4], 2, 2), [-3.5, 3.5, -2.5, 2.5]
points, conics = cluttered(rim, box, 200, 0.03, 0.4, seed=0), ModelClass(2, 2, 1)
cloud = Cloud.of(points)

fig, ax = plt.subplots(figsize=(6.5, 3.6))
ax.plot(*points.T, "ko", mfc="none", ms=3, label="data")
draw(conics.geometric(cloud).variety, box, ax, color="C1", linestyle="-.", label="least squares")
fig.legend(loc="outside right center")
plt.show()

# %% [markdown]
# Your eye finds the ellipse at once, although 40% of the points are clutter. The geometric fit
# does not, because a point ten times as far away counts a hundred times as much. The paper does not
# treat outliers. We combine the random sampling of Fischler and Bolles (RANSAC, 1981) with a score
# in the *a contrario* manner of Moisan and Stival (2004), which needs no threshold.
#
# **Goals.** Make hundreds of guesses in one array operation. Score a guess by how unlikely it is
# to be an accident, and let the same score divide inliers from outliers. Know when this fails.
#
# **Prerequisites.** Taubin's fit ([4a](4a_algorithms_algebraic.ipynb)), model classes
# ([4c](4c_algorithms_starts.ipynb)) and shapes ([6d](6d_extensions_shapes.ipynb)).
#
# ## Guess from a few points
#
# Five points determine a conic. If a share $\gamma$ of the points is good, five drawn at random
# are all good with probability $\gamma^5$, about one time in thirteen here. In general, let the
# allowed equations have $k$ coefficients and the model $c$ equations. Then $s = k - c$ points
# leave a null space of dimension $c$, and one stacked QR factorisation finds it for all draws.
#
# The next cell is exported to the library: after editing such a cell, save, run `make notebooks`
# and restart the kernel to carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.robust
"""Fits that survive outliers: random guesses, scored by how unlikely they are to be accidents."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import scipy

from varietyfit.algebraic import Cloud, beyond, independent_equations, taubin
from varietyfit.cylinders import least_ratio_each
from varietyfit.geometric import ModelClass, coefficients_in
from varietyfit.nearest import nearest
from varietyfit.points import Array, FitError, Frame, Mask, chunks, normalize, require_points
from varietyfit.polynomials import Monomials
from varietyfit.projection import columns, dot, foot, normal_basis, times
from varietyfit.shapes import ROBUST_HINT
from varietyfit.solver import Solution
from varietyfit.uncertainty import position_error
from varietyfit.variety import Variety


def guesses(rows: Array, codim: int, count: int, rng: np.random.Generator) -> Array:
    """Equations (count, k, codim) through random minimal sets of the points' rows, (N, k)."""
    size = rows.shape[1] - codim
    drawn = rng.random((count, len(rows))).argpartition(size - 1, axis=1)[:, :size]
    return np.linalg.qr(rows[drawn].mT, mode="complete")[0][..., size:]


# %% [markdown]
# To judge a guess we need its distance from every point. The first-order distance $|R|/|\nabla R|$
# is accurate for the near points, which are the ones that matter, and takes two matrix products
# for all guesses together.


# %%
# export to varietyfit.robust
def rough_squares(phi: Monomials, theta: Array, codim: int, cloud: Cloud) -> tuple[Array, Array]:
    """First-order squared distances (S, N) to S varieties (S, n, p), and each point's 1/|∇R|²."""
    powers, (count, _, p) = phi(cloud.w), theta.shape
    values = (theta.mT.reshape(-1, phi.n) @ powers).reshape(count, p, -1)
    slopes = (phi.derivatives @ theta[:, None]).transpose(0, 3, 1, 2).reshape(-1, phi.n) @ powers
    with np.errstate(all="ignore"):
        mix = normal_basis(slopes.reshape(count, p, phi.q, -1), cloud.root, codim)[1]
        heights = times(mix, values)
        return np.fmin(dot(heights, heights)[:, 0], 1e100), dot(mix, mix).sum(axis=(1, 2))


# %% [markdown]
# ## Could it be an accident?
#
# RANSAC counts the points within a threshold, which the user must supply. We ask another question.
# Suppose that *all* the points were clutter, so that each residual is spread evenly over a width
# $W$, the size of the cloud. Take the $h$ nearest points, with the sum of squares $S_h$. Since $s$
# of them fixed the guess, $\nu = c(h - s)$ residuals are free, and the chance that they land in a
# ball of radius $\sqrt{S_h}$ is its volume over $W^\nu$. We could have picked the $h$ points, and
# the $s$ among them, in many ways. So the expected number of accidents this good is
#
# $$E_h = \binom{N}{h} \binom{h}{s} \frac{(\pi S_h / W^2)^{\nu/2}}{\Gamma(\nu/2 + 1)}.$$
#
# Call $-\log E_h$ the *surprise*. Its maximum over $h$ scores the guess, and the $h$ that attains
# it says where the inliers end. Two safeguards: at least 15% of the points must be inliers, and a
# minority earns nothing by being more exact than a thousandth of the cloud's size. Otherwise a
# dozen rounded points that happen to lie exactly on one circle would beat the true outline.


# %%
# export to varietyfit.robust
WIDTH = 2.0  # W, where half of the points lie within 1 of the middle
LEAST_SHARE = 0.15  # well below a quarter, since a sample's share may fall short of the whole's


def surprise(ordered: Array, size: int, codim: int, floor: float, width: float = WIDTH) -> Array:
    """-log E for each number h of inliers, from rising squared distances (..., N)."""
    count, log_gamma = ordered.shape[-1], scipy.special.gammaln
    h = np.arange(1, count + 1)
    free = np.maximum(h - size, 1)
    ways = log_gamma(count + 1) - log_gamma(count - h + 1) - log_gamma(free + 1)
    fixed = log_gamma(codim * free / 2 + 1) - ways + log_gamma(size + 1)
    least = free * np.where(2 * free > count - size, floor, max(floor, 1e-3)) ** 2
    ball = np.log(np.pi / width**2 * np.maximum(ordered.cumsum(axis=-1), least))
    allowed = (h > size) & (h >= LEAST_SHARE * count)
    return np.asarray(np.where(allowed, fixed, -np.inf) - codim * free / 2 * ball)


def judge(
    squares: Array, size: int, codim: int, floor: float, width: float = WIDTH
) -> tuple[Array, Array]:
    """For squared distances (S, N): each row's score, and the largest square of an inlier."""
    ordered = np.sort(squares, axis=1)
    scores = surprise(ordered, size, codim, floor, width)
    best = np.arange(len(scores)), scores.argmax(axis=1)
    return scores[best], ordered[best]


def centered(cloud: Cloud) -> Cloud:
    """The same points in a frame set by medians, which a few wild points cannot stretch."""
    sample = cloud.sample(2000).w
    middle = np.median(sample, axis=1)
    radii = np.linalg.norm(sample - middle[:, None], axis=0)
    scale = float(np.median(radii[radii > 0])) if radii.any() else 1.0
    frame = Frame(cloud.frame.center + cloud.frame.scale * middle, cloud.frame.scale * scale)
    return Cloud(frame, (cloud.w - middle[:, None]) / scale, cloud.root)


# %%
view, phi = centered(cloud), conics.phi
theta = guesses(phi(view.w).T, 1, 200, np.random.default_rng(0))
squares = rough_squares(phi, theta, 1, view)[0]
curves = surprise(np.sort(squares), size=5, codim=1, floor=1e-9)
winner = curves.max(axis=1).argmax()

fig, ax = plt.subplots()
h = np.arange(1, 201)
ax.plot(h, curves[:60].T, color="0.75", linewidth=0.6)
ax.plot([], [], color="0.75", linewidth=0.6, label="other guesses")
ax.plot(h, curves[winner], "C0", label="best of 200 guesses")
ax.axvline(120, color="k", linestyle=":", label="true number of inliers")
ax.set(xlabel="$h$, the number of points kept", ylabel="surprise", ylim=(-150, 320))
fig.legend(loc="outside upper center", ncols=3)
plt.show()
assert abs(curves[winner].argmax() + 1 - 120) < 15

# %% [markdown]
# A few guesses stand far above the rest, and the highest peak is close to the true number of
# inliers. Nobody told it the noise level.
#
# ## Improve the best guesses
#
# A curve through five noisy points is a poor curve even when all five are good. So the best few
# guesses are refitted to their own inliers by Taubin's method, with each point weighted by
# $1/|\nabla R|^2$, and judged again. Good ones gather more inliers at every round. With
# `narrow`, the first rounds use only the nearest fifth of the points, which pulls a guess onto one
# curve before it can spread over several.


# %%
# export to varietyfit.robust
class Found(NamedTuple):
    """A guess with its score, its squared distances (N,) and the largest square of an inlier."""

    score: float
    theta: Array
    squares: Array
    cut: float

    @property
    def spread(self) -> float:
        """The root-mean-square distance of the inliers."""
        return float(np.sqrt(self.squares[self.squares <= self.cut].mean()))


def improve(
    model: ModelClass,
    basis: Array,
    cloud: Cloud,
    theta: Array,
    floor: float,
    width: float,
    narrow: bool = False,
    across: int | None = None,
) -> Found:
    """The best that guesses (S, n, c) become when they are refitted to their inliers.

    Clutter is taken to spread in all c directions `across` the model, unless fewer are given.
    """
    phi, codim, size = model.phi, model.codim, basis.shape[1] - model.codim
    powers, fifth = phi(cloud.w), min(max(len(cloud) // 5, 2 * size), len(cloud) - 1)
    rows, slopes = basis.T @ powers, (phi.derivatives @ basis).mT @ powers
    best, before = Found(-np.inf, theta[0], np.zeros(len(cloud)), 0.0), np.full(len(theta), -np.inf)
    for turn in range(-6 * narrow, 8):
        squares, weights = rough_squares(phi, theta, codim, cloud)
        scores, cuts = judge(squares, size, across or codim, floor, width)
        if scores[k := scores.argmax()] > best.score:
            best = Found(float(scores[k]), theta[k], squares[k], float(cuts[k]))
        if turn < 0:
            cuts = np.partition(squares, fifth)[:, fifth]
        elif turn > 0 and (scores < before + 0.1).all():
            break
        before = scores
        typical = np.median(weights, axis=1, keepdims=True)  # singular points must not dominate
        weights = np.where(squares <= cuts[:, None], np.fmin(weights / typical, 10), 0)[:, None]
        below = sum((slope * weights) @ slope.T for slope in slopes)
        vectors = least_ratio_each((rows * weights) @ rows.T, np.asarray(below))[1]
        theta = basis @ vectors[..., :codim]
    return best


# %% [markdown]
# Refitting has a trap. A curve with coefficients to spare grows an extra branch through a few stray
# points, at some cost to the good ones, and then those strays hold the branch in place. They give
# themselves away by being lonely: true inliers have other inliers beside them. So we also fit the
# inliers without the loneliest, and let the score decide. The same fits to the whole cloud make
# good first guesses, the only good ones at a high degree.


# %%
# export to varietyfit.robust
def without_loners(model: ModelClass, basis: Array, cloud: Cloud, shares: list[float]) -> Array:
    """Guesses (S, n, c): Taubin's fit to each share of the points, the most crowded first."""
    gaps = np.ravel(scipy.spatial.KDTree(cloud.w.T).query(cloud.w.T, k=[5])[0])
    order, least = np.argsort(gaps), basis.shape[1]
    parts = [order[: max(int(share * len(order)), least)] for share in shares]
    return np.array([taubin(cloud.take(p), model.phi, basis)[1][:, : model.codim] for p in parts])


# %% [markdown]
# When few points are good, five good ones seldom come together. But a point's nearest neighbours
# mostly lie on its own curve, and a small *patch* shows a direction as well as a place. Three
# patches fix a conic, so at $\gamma = 1/4$ one draw in 64 is clean instead of one in 1,024.


# %%
# export to varietyfit.robust
def from_patches(
    model: ModelClass, basis: Array, cloud: Cloud, count: int, rng: np.random.Generator
) -> Array:
    """Guesses (count, n, c): Taubin's fit to a few random points and the neighbours of each."""
    phi, size = model.phi, basis.shape[1] - model.codim
    near = scipy.spatial.KDTree(cloud.w.T).query(cloud.w.T, k=min(3 * phi.q, len(cloud)))[1]
    powers = phi(cloud.w)
    rows, slopes = (basis.T @ powers).T[near], ((phi.derivatives @ basis).mT @ powers).mT[:, near]
    drawn = rng.integers(len(cloud), size=(size // (model.dim + 1) + 1, count))
    above, below = rows.mT @ rows, (slopes.mT @ slopes).sum(axis=0)
    vectors = least_ratio_each(above[drawn].sum(axis=0), below[drawn].sum(axis=0))[1]
    return np.asarray(basis @ vectors[..., : model.codim])


# %% [markdown]
# How many guesses are enough? We go on until about twenty of them should have been free of
# outliers, going by the share of points that lie *close* to the best curve so far. A loose curve
# that sweeps up the whole crowd therefore does not end the search. It does outscore a raw guess at
# a thin curve, so later batches, a third of them from patches, also promote the guesses whose
# nearest fifth is nearest. There is a limit, since $\gamma^{-s}$ explodes with the degree. The
# search looks at a few hundred points only, so its cost does not depend on $N$.


# %%
# export to varietyfit.robust
MAX_GUESSES, CLOSE = 8192, 0.04


def consensus(
    model: ModelClass,
    basis: Array,
    cloud: Cloud,
    floor: float,
    width: float,
    rng: np.random.Generator,
) -> Found:
    """The most surprising variety that random guesses lead to."""
    phi, codim = model.phi, model.codim
    rows, size = phi(cloud.w).T @ basis, basis.shape[1] - codim
    limit, fifth = MAX_GUESSES * min(1, 20 / size) ** 3, len(cloud) // 5
    crowds = without_loners(model, basis, cloud, [1, 0.85, 0.75, 0.65, 0.5])
    results, tried, batch = [], 0, int(np.clip(limit, 16, 256))
    while True:
        theta = basis @ guesses(rows, codim, batch, rng)
        if low := tried and fifth > 2 * size:
            theta = np.concatenate([theta, from_patches(model, basis, cloud, batch // 2, rng)])
        squares = rough_squares(phi, theta, codim, cloud)[0]
        scores = judge(squares, size, codim, floor, width)[0]
        leaders = np.concatenate([theta[np.argsort(-scores)[:8]], crowds[: 0 if tried else None]])
        found = improve(model, basis, cloud, leaders, floor, width)
        kept = cloud.take(found.squares <= found.cut)
        leaders = without_loners(model, basis, kept, [0.95, 0.88, 0.75])
        results += [found, improve(model, basis, cloud, leaders, floor, width)]
        if low:
            leaders = theta[np.argsort(np.partition(squares, fifth)[:, fifth])[:16]]
            results.append(improve(model, basis, cloud, leaders, floor, width, narrow=True))
        best, tried = max(results, key=lambda result: result.score), tried + batch
        if tried * np.mean(best.squares <= min(best.cut, CLOSE**2)) ** size > 20 or tried >= limit:
            return best._replace(cut=max(best.cut, floor**2))
        batch = min(tried, 4 * batch, 1024)


# %% [markdown]
# ## Clutter that is made of curves
#
# A cup has an outer and an inner rim. If they are close, the curve *between* them is near to twice
# as many points as either, and against clutter of width $W$ it is the greater surprise. So we ask
# the question again inside the winner's own band, whose width is $\sigma\sqrt{2\pi e}$, of guesses
# fitted to each side of it. A side wins if it is surprising there, lies off the middle, and has the
# other points running beside it. The last condition spares one curve that the model follows only
# roughly: an arc of that can be fitted closely too, but the rest lies *beyond* the arc.
# In space the band may be a flat ribbon, so the question counts only one direction across it.


# %%
# export to varietyfit.robust
def one_side(
    model: ModelClass, basis: Array, cloud: Cloud, found: Found, floor: float
) -> Mask | None:
    """If the inliers are curves side by side, the points of one of them."""
    band = cloud.take(kept := found.squares <= found.cut)
    squares, least = found.squares[kept], 2 * basis.shape[1]
    signs = found.theta.T @ model.phi(band.w) > 0
    sides = [band.take(side) for side in (*signs, *~signs) if side.sum() > least]
    if not sides or squares.mean() < 9 * floor**2:
        return None
    theta = np.array([taubin(side, model.phi, basis)[1][:, : model.codim] for side in sides])
    width = np.sqrt(2 * np.pi * np.e * squares.mean())
    side = improve(model, basis, band, theta, floor, width, across=1)
    on = side.squares <= side.cut
    if side.score < 5 or on.all() or on.sum() < least or squares[on].mean() < 0.15 * squares.mean():
        return None
    tree = scipy.spatial.KDTree(band.w[:, on].T)
    spacing, gaps = np.median(tree.query(tree.data, k=[3])[0]), tree.query(band.w[:, ~on].T)[0]
    if np.median(np.square(gaps) - 2 * side.squares[~on]) > spacing**2:
        return None
    kept[kept] = on
    return np.asarray(kept)


# %% [markdown]
# Some guess always wins, even if no curve is there. A thin band of inliers needs no defence, but a
# wide one may be honest noise, a model that is a little wrong, or a net thrown over clutter. We
# refuse it in two cases, besides when it holds less than a quarter of the points (for a thin
# band, a fifth).
#
# - **A blob.** Points spread evenly over the same region would be nearly as close to the model.
# - **A tangle.** Each point's neighbours form a thin thread, so the width is not noise. Yet points
#   with neighbouring *feet* have unrelated residuals, so it is not one curve either. Of a small
#   minority we ask more: threads that only roughly follow the model may be a patchwork.


# %%
# export to varietyfit.robust
def is_blob(solution: Solution) -> bool:
    """Would an even spread of points, as wide as the inliers, be nearly as close to the model?"""
    cloud, variety = solution.cloud, solution.variety
    ball = np.random.default_rng(0).standard_normal((cloud.q + 2, 1000))
    ball = np.sqrt(cloud.q + 2) * ball[2:] / np.linalg.norm(ball, axis=0)  # of unit covariance
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(cloud.w)))
    spread = np.sqrt(np.abs(variances) if variety.degree > 1 else variances.mean(keepdims=True))
    even, theta = axes * spread @ ball, coefficients_in(variety, cloud, variety.phi)
    u = nearest(variety.phi, theta, variety.q - variety.dim, even, None, np.zeros(even.shape))
    moves = foot(cloud.w, cloud.root, solution.u) - cloud.w
    return bool(np.mean(moves**2) > 0.85**2 * np.mean(u**2))


# %%
# export to varietyfit.robust
def is_tangle(solution: Solution, strict: bool) -> bool:
    """Are the inliers thin threads that overlap in the band? If `strict`, they need not overlap."""
    cloud, some = solution.cloud, slice(None, None, 1 + len(solution.cloud) // 1000)
    feet, count = foot(cloud.w, cloud.root, solution.u).T, min(4 * cloud.q, len(cloud))
    points, moves = cloud.w.T, feet - cloud.w.T
    patches = points[scipy.spatial.KDTree(points).query(points[some], k=count)[1]]
    sizes = np.linalg.svdvals(patches - patches.mean(axis=1, keepdims=True))
    across, variance = sizes[:, solution.variety.dim], np.mean(moves**2) * cloud.q
    thin = (across < 0.3 * sizes[:, 0]) & (across**2 < count * variance / 16)
    beside = scipy.spatial.KDTree(feet).query(feet[some], k=count)[1]
    overlap = moves[beside].var(axis=1).sum(axis=1).mean() > 0.3 * variance
    return bool(thin.mean() > 0.4 and (overlap or strict))


def stands_out(solution: Solution, share: float, sigma: float | None) -> bool:
    """Is a fit to this share of the points more than a net thrown over clutter?"""
    width = np.sqrt(solution.cost / len(solution.cloud))  # relative to the inliers' size
    if share < (0.2 if width < 0.02 else 0.25):
        return False
    if width * solution.cloud.frame.scale < 1.5 * (sigma or 0) or not solution.variety.dim:
        return True
    if width > (0.08 if share > 0.6 else 0.02) and is_tangle(solution, share < 1 / 3):
        return False
    return not (width > 0.12 and is_blob(solution))


# %% [markdown]
# ## Finish with true distances
#
# The inliers go to the model's own geometric fit, so the result is a real cylinder or a bounded
# curve even though the guesses were general polynomials. Then *all* the points are judged against
# that fit, and we repeat until the inliers stop changing. Only points near the cut need an exact
# projection. No residual counts as smaller than the data's own rounding, which for an outline in
# whole pixels is $1/\sqrt{12}$ of a pixel. If the user has stated the noise, an inlier must also be
# plausible under it, within about $4\sigma$, unless that would contradict the bulk of the inliers.


# %%
# export to varietyfit.robust
def inliers_of(
    variety: Variety, cloud: Cloud, size: int, floor: float, noise: float, width: float, cap: float
) -> Mask:
    """The points that belong to a fitted variety, by their true distances where it matters."""
    phi, codim = variety.phi, variety.q - variety.dim
    theta = coefficients_in(variety, cloud, phi)
    parts = map(cloud.take, chunks(len(cloud), phi.n))
    squares = np.hstack([rough_squares(phi, theta[None], codim, part)[0][0] for part in parts])
    squares[squares > max(cap, floor) ** 2] = 1e100
    cut = min(judge(squares[None], size, codim, floor, width)[1][0], max(cap, floor) ** 2)
    if cut > floor**2:
        near = cloud.take(close := squares <= 9 * cut)
        u = nearest(phi, theta, codim, near.w, near.root, np.zeros(near.w.shape))
        squares[close] = np.fmin(dot(u, u)[0], 1e100)
        cut = min(judge(squares[None], size, codim, floor, width)[1][0], cap**2)
    plausible = scipy.special.chdtri(codim, 1e-4) * noise**2
    if (squares <= plausible).sum() >= 0.8 * (squares <= cut).sum():
        cut = min(cut, plausible)
    return np.asarray(squares <= max(cut, floor**2))


def resolution(cloud: Cloud) -> float:
    """How far rounding has moved the points, in the user's units: to floats, or to whole pixels."""
    roundoff = 100 * cloud.frame.roundoff * cloud.frame.scale
    points = cloud.frame.leave(cloud.sample(100).w)
    on_grid = np.abs(points - points.round()).max() <= roundoff < 1e-3
    return 12**-0.5 if on_grid and len(cloud) >= 30 and cloud.frame.scale > 3 else roundoff


def subset(cloud: Cloud, which: Mask | np.ndarray) -> Cloud:
    """Some of the points, in a frame of their own."""
    inner, w = normalize(cloud.w[:, which].T)
    outer = cloud.frame
    frame = Frame(outer.center + outer.scale * inner.center, outer.scale * inner.scale)
    return Cloud(frame, w, columns(cloud.root, which))


# %% [markdown]
# One danger is left. Where the data leave the curve free, as on the far side of an arc, it can bend
# through a stray point at almost no cost. That point then has great leverage
# ([5b](5b_properties_sensitivity.ipynb)): the fit is wrong, and its standard errors shrink. So if
# the lonely places hold clutter, and no more inliers than luck could supply, we search again
# without the lonely points. They come back only where the others already fix the curve.


# %%
# export to varietyfit.robust
def suspects(cloud: Cloud, drawn: np.ndarray, kept: Mask, size: int) -> Mask:
    """The lonely points; none, if too many of the `drawn` ones were `kept` for that to be luck."""
    tree = scipy.spatial.KDTree(cloud.w[:, drawn].T)
    gaps = np.ravel(tree.query(tree.data, k=[5])[0])
    reach = 3 * np.median(gaps[kept])
    on, off = (gaps[kept] > reach).sum(), (gaps[~kept] > reach).sum()
    if not off or on > min(2 * off, size + off / 5):
        return np.zeros(len(cloud), dtype=bool)
    return np.ravel(np.isinf(tree.query(cloud.w.T, k=[5], distance_upper_bound=reach)[0]))


def unconfirmed(solution: Solution, cloud: Cloud, doubtful: Mask, floor: float) -> Mask:
    """The doubtful points whose leverage, if all had as much, would add up to 0.2 or more."""
    noise = solution.misfit / np.sqrt(len(solution.cloud))
    sways = doubtful & (noise > floor * cloud.frame.scale)  # an exact hit is no accident
    if sways.any():
        with suppress(FitError):  # a fit with no standard errors confirms nothing
            leverage = position_error(solution, 1.0, cloud.frame.leave(cloud.w[:, doubtful])) ** 2
            sways[doubtful] = ~(leverage * len(leverage) < 0.2)
    return np.asarray(sways)


# %% [markdown]
# Now the two halves, the search and the finish. Where the winner is a minority or has a twin,
# the finish admits no point beyond $5\sigma$, or the band could spread over that clutter again.
# For a flat curve in space, the winner may be two multiples of its plane, as in
# [4a](4a_algorithms_algebraic.ipynb). Then we search again without those multiples.


# %%
# export to varietyfit.robust
def distinct(cloud: Cloud, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` rows in random order, all different, since a repeat confirms nothing."""
    drawn = rng.choice(len(cloud), min(len(cloud), count), replace=False)
    if len(np.unique(cloud.w[:, drawn], axis=1).T) < len(drawn):
        drawn = rng.permutation(np.unique(cloud.w, axis=1, return_index=True)[1])[:count]
    return drawn


# %%
# export to varietyfit.robust
def search(
    model: ModelClass,
    basis: Array,
    view: Cloud,
    drawn: np.ndarray,
    floor: float,
    width: float,
    rng: np.random.Generator,
) -> tuple[Found, np.ndarray, Mask, bool]:
    """The best guess, its inliers among `drawn`, the lonely points, and whether it has a twin."""
    size = basis.shape[1] - model.codim
    found = consensus(model, basis, view.take(drawn), floor, width, rng)
    if model.codim > 1 and model.degree > 1 and basis.shape[1] == model.phi.n:
        inliers = view.take(drawn[found.squares <= found.cut])
        theta, degrees = independent_equations(inliers, model.phi, model.codim)
        if (lower := theta[:, np.less(degrees, model.degree)]).size:
            basis = np.linalg.qr(np.hstack([lower, beyond(model.phi, lower, model.degree)]))[0]
            if basis.shape[1] < model.phi.n:
                return search(model, basis, view, drawn, floor, width, rng)
    lonely = suspects(view, drawn, kept := found.squares <= found.cut, size)
    if (kept & lonely[drawn]).any() and (~lonely[drawn]).sum() > size + 1:
        drawn = drawn[~lonely[drawn]]
        found = consensus(model, basis, view.take(drawn), floor, width, rng)
    side = one_side(model, basis, view.take(drawn), found, floor)
    kept = found.squares <= found.cut if side is None else side
    return found, drawn[kept], lonely, side is not None


# %%
# export to varietyfit.robust
def refine(
    model: ModelClass,
    cloud: Cloud,
    view: Cloud,
    kept: np.ndarray,
    lonely: Mask,
    capped: bool,
    scales: tuple[int, float, float, float],
) -> tuple[Solution, Mask]:
    """Fit the `kept` rows and judge all, until nothing changes. `scales` are for `inliers_of`."""
    inliers = np.zeros(len(cloud), dtype=bool)
    inliers[kept] = True
    solution = model.geometric(subset(cloud, inliers))
    cap = 5 * solution.misfit / view.frame.scale / max(solution.dof, 1) ** 0.5 if capped else np.inf
    for _ in range(10):
        revised = inliers_of(solution.variety, view, *scales, cap)
        revised &= ~unconfirmed(solution, view, revised & lonely, scales[1])
        if np.count_nonzero(revised != inliers) <= len(cloud) // 2000:
            break
        inliers = revised
        solution = model.geometric(subset(cloud, inliers), solution.variety)
    return solution, inliers


# %% [markdown]
# The winner may be of the wrong kind: two straight edges make a fine conic, but no ellipse. Then we
# set its points aside and search the rest. If it was a loose net, we search a larger sample with a
# quarter of the width $W$, which only a thin band can surprise. After three failures we say so.
# At the other extreme, a band of noise may be nearly as wide as $W$ itself, and so hardly
# surprising. Then we take $W$ four times as large, which drops only the wild points.


# %%
# export to varietyfit.robust
NO_MODEL = (
    "No model stands out from the clutter: to find {}, a robust fit needs about a "
    "quarter of the points on it, and more if it has many parameters. Crop the points to the "
    "object, or choose another model. If the scatter is all noise, leave out robust=True."
)


def robust_fit(
    model: ModelClass,
    cloud: Cloud,
    rng: int | np.random.Generator | None = 0,
    sigma: float | None = None,
) -> tuple[Solution, Mask]:
    """The geometric fit to the points that belong to the model, and a mask (N,) of those points.

    No threshold is needed. About a quarter of the points must be inliers, and a model with many
    coefficients needs most of them to be; if none stands out, FitError is raised. The solution's
    cloud holds the inliers, in order, in a frame of their own. `sigma` is the noise per unit of
    |u|, if it is known.

    Examples
    --------
    >>> points = [[0, 1], [1, 3], [2, 5], [3, 0], [4, 9], [5, 11]]
    >>> robust_fit(ModelClass.of(2, degree=1), Cloud.of(points))[1]
    array([ True,  True,  True, False,  True,  True])
    """
    rng, view = np.random.default_rng(rng), centered(cloud)
    basis = model.basis(view)
    basis = np.eye(model.phi.n) if basis is None else np.linalg.qr(basis)[0]
    size = basis.shape[1] - model.codim
    require_points(cloud.w.T, max(size, model.needed) + 2, f"a robust fit of {model.name}")
    floor = 1e-9 + resolution(cloud) / view.frame.scale
    noise = (sigma or np.inf) / view.frame.scale
    count, width, free = max(300, 12 * size), WIDTH, np.ones(len(cloud), dtype=bool)
    pool, cause = distinct(cloud, 3 * count, rng), NO_MODEL.format(model.name)
    for attempt in range(3):
        drawn = pool[: count * (3 if width < WIDTH else 1)]
        total, drawn = len(drawn), drawn[free[drawn]]
        if attempt and len(drawn) < max(total / 5, 4 * size):
            break
        found, kept, lonely, twin = search(model, basis, view, drawn, floor, width, rng)
        spread, scales = found.spread, (size, floor, noise, WIDTH)
        if not attempt and found.score < total / 5 and spread > 0.12:
            found, kept, lonely, twin = search(model, basis, view, drawn, floor, 4 * WIDTH, rng)
            scales = size, floor, noise, 4 * WIDTH
        minority = 2 * len(kept) < total
        if found.score < 0 and (minority or attempt):
            break
        try:
            capped = twin or minority or attempt > 0
            solution, inliers = refine(model, cloud, view, kept, lonely, capped, scales)
            if stands_out(solution, inliers.mean(), sigma):
                return solution, inliers
        except FitError as error:
            if not attempt and not minority and (spread < 0.1 or total < 50):
                cause = f"With the outliers set aside: {error}".removesuffix(ROBUST_HINT)
        if spread < CLOSE and len(kept) > total / 4:
            squares = rough_squares(model.phi, found.theta[None], model.codim, view.take(pool))[0]
            free[pool[squares[0] <= found.cut]] = False
        elif width < WIDTH:
            break
        else:
            width = WIDTH / 4
    raise FitError(cause)


# %%
folium, frame = named_curve("folium"), [-2, 2, -2, 2]
leaf, cubics = cluttered(folium, frame, 200, 0.02, 0.25, seed=1), ModelClass(2, 3, 1)

fig, axes = plt.subplots(1, 2, figsize=(8, 3.6), width_ratios=[1.4, 1])
for ax, model, data, good in zip(axes, [conics, cubics], [points, leaf], [120, 150]):
    solution, inliers = robust_fit(model, Cloud.of(data))
    assert inliers[:good].mean() > 0.97 and inliers[good:].mean() < 0.2
    plot_model(solution.variety, data, ax, inliers=inliers).legend().remove()
fig.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3)
plt.show()

# %% [markdown]
# The ellipse of the first picture, and the folium with a quarter of clutter. A few stray points
# count as inliers because they fell on the curve. No method could tell them apart, and they do
# little harm.
#
# ## Where it breaks down
#
# Call a trial a success if the good points are at most 10% further from the robust fit than from
# a fit to the good points alone.


# %%
def succeeds(model, curve, box, sigma, share, seed):
    """Does the robust fit suit the good points nearly as well as their own fit does?"""
    data = cluttered(curve, box, 200, sigma, share, seed)
    clean = data[: 200 - round(share * 200)]
    found = robust_fit(model, Cloud.of(data), seed)[0].variety
    return np.linalg.norm(distance(found, clean)) < 1.1 * model.geometric(Cloud.of(clean)).misfit


assert sum(succeeds(conics, rim, box, 0.03, 0.4, seed) for seed in range(10)) >= 9
assert sum(succeeds(cubics, folium, frame, 0.02, 0.25, seed) for seed in range(10)) >= 9

print("clutter   guesses for one clean draw, at degree 2, 3, 4, 6")
for share in (0.1, 0.25, 0.4, 0.6):
    print(f"{share:7.0%}", *(f"{(1 - share) ** -s:14,.0f}" for s in (5, 9, 14, 27)))

# %% [markdown]
# Both succeed at least nine times in ten. The table shows the limit of every method that draws
# minimal sets: with a few thousand guesses, a conic survives 60% of clutter, a quartic about 40%,
# and a sextic about 25% at the very best. Patches stretch this, to about three quarters of clutter
# round an ellipse. And a small feature, such as the limaçon's inner loop, holds so few points that
# a wrong branch through as many strays sometimes wins.
#
# Now for clutter that is made of curves: two rims and two straight edges, and then a heap of
# sticks with no ellipse in it at all.

# %%
from varietyfit.ellipses import Ellipses

rng, ellipses = np.random.default_rng(0), Ellipses(2, 2, 1, "ellipse", 5)
t, ends = rng.uniform(0, 2 * np.pi, 400), rng.uniform(-2.5, 2.5, (2, 20, 1, 2))
rims = np.c_[2 * np.cos(t), 1.4 * np.sin(t)] * np.repeat([1, 0.9], [230, 170])[:, None]
sticks = (ends[0] + rng.random((20, 60, 1)) * (ends[1] - ends[0])).reshape(-1, 2)
scene, heap = (p + rng.normal(0, 0.008, p.shape) for p in (np.vstack([rims, sticks[:120]]), sticks))

solution, inliers = robust_fit(ellipses, Cloud.of(scene))
assert inliers[:230].mean() > 0.97 and not inliers[230:400].any()
fig, (left, right) = plt.subplots(1, 2, figsize=(8, 3.8))
plot_model(solution.variety, scene, left, inliers=inliers).legend().remove()
right.plot(*heap.T, "k.", ms=2)
right.set(xlabel="x", ylabel="y", aspect="equal")
fig.legend(*left.get_legend_handles_labels(), loc="outside upper left", ncols=3)
plt.show()

refusal = ""
try:
    robust_fit(ellipses, Cloud.of(heap))
except FitError as error:
    refusal = str(error)
print(refusal)
assert "stands out" in refusal

# %% [markdown]
# On the left the fit takes the rim with more points, and not the gap between the two. On the right
# there is nothing to find, and it says so. Two rims less than about $10\sigma$ apart count as one.
#
# ## Summary
#
# - Guess from minimal sets, all at once; refit the best guesses; finish with the geometric fit.
# - Score a guess by how unlikely its nearest points would be in pure clutter. The best number of
#   points to keep comes with the score, so there is no threshold.
# - Other curves are harder clutter than dust. Look inside a wide band, and refuse a loose net.
# - The search costs the same for any $N$, but grows exponentially with the number of coefficients.
#
# ## Exercises
#
# **1.** *(pencil)* How many guesses give a 99% chance of at least one clean draw, for a circle and
# for a conic, when half the points are clutter?
#
# <details><summary>Solution</summary>
#
# We need $(1 - \gamma^s)^T \le 0.01$, so $T \ge \log 0.01 / \log(1 - 2^{-s})$: 35 guesses for
# $s = 3$ and 146 for $s = 5$. Knowing the shape pays here too.
#
# </details>
#
# **2.** *(pencil)* For one equation and large $h$, with $S_h \approx h\sigma^2$, show that one more
# point at the distance $r$ raises the surprise when
# $r^2 < 2\sigma^2 \log\big(\frac{h}{N - h} \frac{W}{\sigma\sqrt{2\pi}}\big)$. What does that mean?
#
# <details><summary>Solution</summary>
#
# The binomials change $\log E$ by about $\log\frac{N - h}{h}$. By Stirling's formula the last
# factor is about $(2\pi e S/\nu W^2)^{\nu/2}$, whose logarithm changes by
# $\log(\sigma\sqrt{2\pi}/W) + r^2/2\sigma^2$. The sum is negative under the stated condition. It is
# Bayes' rule: keep the point if $h$ times a Gaussian density exceeds $N - h$ times a uniform one.
#
# </details>
#
# **3.** *(computer)* What does robustness cost when there are no outliers? Count the points that
# are dropped from 1,000 clean ones.

# %% tags=["hide-cell"]
# Solution
inliers = robust_fit(conics, Cloud.of(cluttered(rim, box, 1000, 0.03, 0, seed=2)))[1]
assert (~inliers).sum() <= 2

# %% [markdown]
# **4.** *(computer)* Put 120 noisy points on one circle and 80 on another. Find both, by fitting
# the outliers of the first fit.

# %% tags=["hide-cell"]
# Solution
from varietyfit.shapes import Spheres

rng, circles = np.random.default_rng(0), Spheres(2, 2, 1, "circle", 3)
z = np.exp(2j * np.pi * rng.random(200)) * np.repeat([2, 1], [120, 80]) + np.repeat(
    [0, 2], [120, 80]
)
left = np.c_[z.real, z.imag] + 0.02 * rng.standard_normal((200, 2))
for radius in (2, 1):
    solution, inliers = robust_fit(circles, Cloud.of(left))
    assert abs(circles.shape(solution.variety, solution.cloud).radius - radius) < 0.02
    left = left[~inliers]
