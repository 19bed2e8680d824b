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
from varietyfit.plotting import draw, plot_model, sample_curve, use_book_style
from varietyfit.variety import Variety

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
# to be an accident, and let the same score divide inliers from outliers. The next chapter,
# [6e2](6e2_extensions_robust.ipynb), turns the winner into a finished fit.
#
# **Prerequisites.** Taubin's fit ([4a](4a_algorithms_algebraic.ipynb)) and model classes
# ([4c2](4c2_algorithms_any_dimension.ipynb)).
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
# export to varietyfit.consensus
"""Finding a variety in clutter: random guesses, scored by how unlikely they are to be accidents."""

from typing import NamedTuple

import numpy as np
import scipy

from varietyfit.algebraic import Cloud, taubin
from varietyfit.cylinders import least_ratio_each
from varietyfit.geometric import ModelClass
from varietyfit.points import Array, Frame
from varietyfit.polynomials import Monomials
from varietyfit.projection import dot, normal_basis, times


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
# export to varietyfit.consensus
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
# export to varietyfit.consensus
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
# export to varietyfit.consensus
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
# export to varietyfit.consensus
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
# export to varietyfit.consensus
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
# export to varietyfit.consensus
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


# %%
found = consensus(conics, np.eye(6), view, 1e-9, WIDTH, np.random.default_rng(0))
kept = found.squares <= found.cut
assert kept[:120].mean() > 0.97 and kept[120:].mean() < 0.2

fig, ax = plt.subplots(figsize=(6.5, 3.6))
plot_model(Variety(phi, found.theta, view.frame, 1), points, ax, inliers=kept).legend().remove()
fig.legend(*ax.get_legend_handles_labels(), loc="outside right center")
plt.show()

# %% [markdown]
# These are the points of the first picture, and this is the ellipse that your eye found. A few
# stray points count as inliers because they fell on the curve. No method could tell them apart, and
# they do little harm.
#
# ## Summary
#
# - Guess from minimal sets, all at once, and refit the best guesses to their own inliers.
# - Score a guess by how unlikely its nearest points would be in pure clutter. The best number of
#   points to keep comes with the score, so there is no threshold.
# - The number of guesses needed grows exponentially with the number of coefficients.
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
# **3.** *(computer)* Run `consensus` on 200 points of pure clutter. How does the winner's surprise
# compare with the ellipse's, and how wide is its band?

# %% tags=["hide-cell"]
# Solution
dust = centered(Cloud.of(np.random.default_rng(0).uniform(-3, 3, (200, 2))))
accident = consensus(conics, np.eye(6), dust, 1e-9, WIDTH, np.random.default_rng(0))
assert accident.score < found.score / 2 and accident.spread > 5 * found.spread
