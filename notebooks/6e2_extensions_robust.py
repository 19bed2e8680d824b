# %% [markdown]
# # 6e2 · Robust fits
#
# The search of [6e](6e_extensions_outliers.ipynb) always names a winner. But real clutter is not
# dust: it is made of other curves. Here are a cup's two rims with two straight edges, and a heap of
# sticks. Should we believe the winner in either?

# %%
import matplotlib.pyplot as plt
import numpy as np

from varietyfit.algebraic import Cloud
from varietyfit.consensus import WIDTH, centered, consensus
from varietyfit.ellipses import Ellipses
from varietyfit.geometric import ModelClass
from varietyfit.nearest import distance
from varietyfit.plotting import plot_model, sample_curve, use_book_style
from varietyfit.variety import Variety, named_curve

use_book_style()
rng, ellipses = np.random.default_rng(0), Ellipses(2, 2, 1, "ellipse", 5)
t, ends = rng.uniform(0, 2 * np.pi, 400), rng.uniform(-2.5, 2.5, (2, 20, 1, 2))
rims = np.c_[2 * np.cos(t), 1.4 * np.sin(t)] * np.repeat([1, 0.93], [230, 170])[:, None]
sticks = (ends[0] + rng.random((20, 60, 1)) * (ends[1] - ends[0])).reshape(-1, 2)
scene, heap = (p + rng.normal(0, 0.008, p.shape) for p in (np.vstack([rims, sticks[:120]]), sticks))

fig, axes = plt.subplots(1, 2, figsize=(8, 3.8))
handles = None
for ax, data in zip(axes, (scene, heap)):
    view = centered(Cloud.of(data))
    found = consensus(ellipses, np.eye(6), view, 1e-9, WIDTH, np.random.default_rng(0))
    conic, kept = Variety(ellipses.phi, found.theta, view.frame, 1), found.squares <= found.cut
    plot_model(conic, data, ax, inliers=kept).legend().remove()
    assert kept[:400].mean() > 0.9  # both rims, or nearly all the sticks
    handles = handles or ax.get_legend_handles_labels()
fig.legend(*handles, loc="outside upper center", ncols=3)
plt.show()

# %% [markdown]
# On the left the winner runs *between* the rims, and lies on neither. On the right it is a net
# thrown over the sticks. This chapter, which like the last is not in the paper, builds the checks
# that `robust=True` makes before it answers.
#
# **Goals.** Separate curves that run side by side. Refuse a fit that does not stand out. Finish
# with the geometric fit and true distances. Know when all this fails.
#
# **Prerequisites.** The search of [6e](6e_extensions_outliers.ipynb), shapes
# ([6d](6d_extensions_shapes.ipynb)) and leverage ([5b](5b_properties_sensitivity.ipynb)).
#
# Cells that begin with `# export` are the library's source: after you edit one, saving, `make
# notebooks` and a kernel restart carry the edit into later chapters ([8](8_programs.ipynb)).
#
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
"""Fits that survive outliers: check the search's winner, and finish it with true distances."""

from contextlib import suppress

import numpy as np
import scipy

from varietyfit.algebraic import Cloud, beyond, independent_equations, taubin
from varietyfit.consensus import (
    CLOSE,
    WIDTH,
    Found,
    centered,
    consensus,
    improve,
    judge,
    rough_squares,
)
from varietyfit.geometric import ModelClass, coefficients_in
from varietyfit.nearest import nearest
from varietyfit.points import Array, FitError, Frame, Mask, chunks, normalize, require_points
from varietyfit.projection import columns, dot, foot
from varietyfit.shapes import ROBUST_HINT
from varietyfit.solver import Solution
from varietyfit.uncertainty import position_error
from varietyfit.variety import Variety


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


def without_multiples(model: ModelClass, cloud: Cloud) -> Array:
    """A basis that holds the points' equations of lower degree, but not their multiples."""
    theta, degrees = independent_equations(cloud, model.phi, model.codim)
    lower = theta[:, np.less(degrees, model.degree)]
    return np.linalg.qr(np.hstack([lower, beyond(model.phi, lower, model.degree)]))[0]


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
    kept = found.squares <= found.cut
    if model.codim > 1 and basis.shape[1] == model.phi.n:
        fewer = without_multiples(model, view.take(drawn[kept]))
        if fewer.shape[1] < model.phi.n:
            return search(model, fewer, view, drawn, floor, width, rng)
    lonely = suspects(view, drawn, kept, size)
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
def cluttered(curve, box, count, sigma, share, seed):
    """Noisy points on a curve, followed by uniform clutter that makes up a share of the whole."""
    rng, stray = np.random.default_rng(seed), round(share * count)
    clean = sample_curve(curve, box, count - stray, sigma=sigma, rng=rng)
    return np.vstack([clean, rng.uniform(box[::2], box[1::2], (stray, 2))])


rim, box = Variety.from_theta([1, -1, 0, 2, 0, -4], 2, 2), [-3.5, 3.5, -2.5, 2.5]
points, conics = cluttered(rim, box, 200, 0.03, 0.4, seed=0), ModelClass(2, 2, 1)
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
# The ellipse of [6e](6e_extensions_outliers.ipynb) among 40% of clutter, and the folium among 25%.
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
# Now for the two scenes that opened the chapter.

# %%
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
# - Other curves are harder clutter than dust. Look inside a wide band, and refuse a loose net.
# - The inliers get the model's own geometric fit, and all points are judged by true distances.
# - A lonely point counts only where the others already fix the curve.
# - The search works on a sample, so only the finish grows with $N$.
#
# ## Exercises
#
# **1.** *(pencil)* Two rims, a distance $g$ apart, hold $h$ points each, with noise $\sigma$. Count
# the surprise as $\log(W / \text{band width})$ for each inlier. When does the curve between them
# beat one rim alone?
#
# <details><summary>Solution</summary>
#
# With $b = \sqrt{2\pi e}$, one rim scores $h \log\frac{W}{b\sigma}$. The middle curve has twice
# the points and the spread $s = \sqrt{\sigma^2 + g^2/4}$, so it scores $2h \log\frac{W}{bs}$. It
# wins if $s^2 < W\sigma/b$. For $W = 2$ and $\sigma = 0.005$ that holds up to a gap of about
# $20\sigma$, which no eye would miss. Hence `one_side`.
#
# </details>
#
# **2.** *(computer)* What does robustness cost when there are no outliers? Count the points that
# are dropped from 1,000 clean ones.

# %% tags=["hide-cell"]
# Solution
inliers = robust_fit(conics, Cloud.of(cluttered(rim, box, 1000, 0.03, 0, seed=2)))[1]
assert (~inliers).sum() <= 2

# %% [markdown]
# **3.** *(computer)* Put 120 noisy points on one circle and 80 on another. Find both, by fitting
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
