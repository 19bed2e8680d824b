# %% [markdown]
# # 5b · How sure is the fit?
#
# Measure the same points again and the noise will differ, and so will the fitted curve. Here are
# forty repetitions of one experiment: thirty points on a little over half of an ellipse. In real
# life we get one repetition. Can it tell us how the other thirty-nine would have looked?

# %%
from functools import partial

import matplotlib.pyplot as plt
import numpy as np

from varietyfit.algebraic import Cloud
from varietyfit.geometric import ModelClass
from varietyfit.nearest import distance, project
from varietyfit.plotting import BLUE, GREEN, GREY, RED, draw, sample_curve, use_book_style
from varietyfit.variety import Variety, named_curve

use_book_style()
rng = np.random.default_rng(0)


def fit(points, degree=2, start=None):
    """The geometric fit of a plane curve."""
    return ModelClass.of(2, degree).geometric(Cloud.of(points), start)


def repeat(true_points, sigma, count, degree=2):
    """Fits to `count` noisy copies of the points."""
    return [fit(rng.normal(true_points, sigma), degree) for _ in range(count)]


def on_ellipse(angles):
    """Points of x²/4 + y² = 1."""
    return np.column_stack([2 * np.cos(angles), np.sin(angles)])


ellipse, box = Variety.from_theta([1, 0, 0, 4, 0, -4], 2, 2), [-2.7, 2.7, -1.6, 1.3]
truth, sigma = on_ellipse(np.linspace(-0.2, 3.3, 30)), 0.03
points = rng.normal(truth, sigma)
solution, repeats = fit(points), repeat(truth, sigma, 1000)

fig, ax = plt.subplots(figsize=(7, 3.4))
for k, other in enumerate(repeats[:39]):
    draw(other.variety, box, ax, color=GREY, lw=0.5, alpha=0.6, label=None if k else "repetitions")
draw(solution.variety, box, ax, color=BLUE, ls="--", label="our fit")
ax.plot(*points.T, "ko", mfc="none", label="our data")
fig.legend(loc="outside right center")
plt.show()

# %% [markdown]
# Along the data the curves agree to better than the noise. Across the gap they fan out. We shall
# predict that fan from the one fit. The paper has only the heading "Sensitivity analysis", so this
# chapter is ours, built from the standard theory of least squares.
#
# **Goals.** Estimate the noise. Find the covariance of a fit, and turn it into a confidence band.
# Check the band by simulation, and learn where it fails. Find the points that matter most.
#
# **Prerequisites.** The geometric fit and its Jacobian ([4b](4b_algorithms_geometric.ipynb));
# `ModelClass` ([4c2](4c2_algorithms_any_dimension.ipynb)); the covariance of a random vector; the
# SVD.
#
# ## The noise and its degrees of freedom
#
# Let every coordinate carry independent Gaussian noise of standard deviation $\sigma$. Noise
# *along* the variety only moves a point to another place on it, so of a point's $q$ errors we see
# the $c = q - m$ that lie *across*. A model with $k$ free parameters absorbs $k$ of these $Nc$
# residuals. To first order, then, $\text{misfit}^2/\sigma^2$ has the $\chi^2$ distribution with
# $\nu = Nc - k$ **degrees of freedom**, and
#
# $$\hat\sigma = \text{misfit}/\sqrt{\nu}.$$
#
# A conic has $k = 5$: six coefficients, less a common factor. Through five points it passes
# exactly, $\nu = 0$, and nothing can be said about the noise. Where points have unequal noise,
# every distance is measured in the point's own units ([2e](2e_framework_distance.ipynb)), and all
# that follows holds unchanged.
#
# The next cells are exported to the library: after editing such a cell, save, run `make notebooks`
# and restart the kernel to carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.uncertainty
"""How sure is a geometric fit? First-order covariances, confidence bands and influence.

Throughout, `sigma` is the noise's standard deviation in the user's units, where it is known. None
means that it is estimated from the misfit, and bands then allow for the error of that estimate.
"""

from collections.abc import Iterator
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
import scipy
from numpy.typing import ArrayLike

from varietyfit.algebraic import Cloud
from varietyfit.geometric import ModelClass
from varietyfit.nearest import offsets
from varietyfit.plotting import BLUE, as_box, axes_for, show_box
from varietyfit.points import EPS, Array, FitError, Mask, chunks
from varietyfit.polynomials import jet, substitution
from varietyfit.projection import columns
from varietyfit.solver import Solution, linearize
from varietyfit.variety import orthonormal

if TYPE_CHECKING:
    from matplotlib.axes import Axes


# %%
# export to varietyfit.uncertainty
def noise_level(solution: Solution) -> float:
    """The estimate misfit / sqrt(dof) of σ; NaN if no degree of freedom is left to estimate it."""
    return solution.misfit / float(np.sqrt(solution.dof)) if solution.dof > 0 else np.nan


def noise_in_frame(solution: Solution, sigma: float | None) -> float:
    """Check a σ in the user's units, or estimate it if it is None, and give it in the frame's."""
    if sigma is None:
        if solution.dof < 1:
            raise FitError(
                "The model passes through these few points whatever their noise, so the noise "
                "cannot be estimated: add points, or give sigma."
            )
        sigma = noise_level(solution)
    elif isinstance(sigma, bool) or not isinstance(sigma, Real) or not 0 <= sigma < np.inf:
        raise FitError(f"sigma must be one finite number, 0 or more, not {sigma!r}.")
    return float(sigma) / solution.cloud.frame.scale


# %%
print(f"true σ {sigma}, estimate {noise_level(solution):.3f}, {solution.dof} degrees of freedom")
chi2 = np.array([other.misfit for other in repeats]) ** 2 / sigma**2
print(f"misfit²/σ² over the repetitions: mean {chi2.mean():.0f}, variance {chi2.var():.0f}")
assert abs(chi2.mean() - 25) < 1 and abs(chi2.var() - 50) < 8

# %% [markdown]
# A $\chi^2$ variable has mean $\nu$ and variance $2\nu$, and so do ours, to within the luck of 1000
# trials. Dividing by $N = 30$ would have made the noise look smaller than it is.
#
# ## The covariance of the parameters
#
# At the true parameters the signed distances $r$ are the noise across the curve, with covariance
# $\sigma^2 I$. Changing the parameters by $\delta$ changes them to $r + J\delta$, where $J$ is the
# solver's Jacobian. The fit picks the $\delta$ that makes this least, $\delta = -J^+ r$, so
#
# $$\operatorname{cov}\delta = \sigma^2 J^+ J^{+\top} = \sigma^2 (J^\top J)^+.$$
#
# We need the pseudo-inverse because parameters may be redundant: doubling an equation changes no
# distance, so $J$ has a null vector. We need no threshold to find its rank, since the family knows
# its own $k$. With the $k$ largest singular values of $J = USV^\top$, put $B = VS^{-1}$. Then
# $\delta = \sigma Bz$ for $k$ independent standard normal numbers $z$. We call the columns of $B$
# the **modes**: the independent ways in which the fit can be wrong. (In the code our $k$ is
# `freedom`; the `k` of the array shapes counts the redundant parameters too.)
#
# The solver has already formed $J^\top J$. That squares the condition number, so on a short arc we
# go back to $J$ and reduce it by QR, a chunk at a time.


# %%
# export to varietyfit.uncertainty
def jacobians(solution: Solution, cloud: Cloud, u: Array) -> Iterator[tuple[Array, Array]]:
    """Residuals (c, N) and their Jacobian (k, c, N) at the feet u, for one chunk after another."""
    family, params = solution.family, solution.params[None]
    table = jet(family.phi, family.theta(params))
    for part in chunks(len(cloud), family.phi.n):
        task = cloud.w[:, part], columns(cloud.root, part), u[None, :, part]
        with np.errstate(all="ignore"):  # there is no normal at a singular point
            residuals, _, jacobian = linearize(family, params, table, *task)
        yield residuals[0], jacobian[0]


def modes(solution: Solution) -> Array:
    """A matrix B, (k, freedom), with B Bᵀ = (JᵀJ)⁺: independent ways for the fit to be wrong."""
    freedom, count = solution.family.freedom, len(solution.params)
    normal, singular, directions = solution.normal, None, np.zeros(())
    if not np.isfinite(solution.cost) or (normal is not None and not np.isfinite(normal).all()):
        raise FitError("The fit found no real model, so it has no uncertainty: try another model.")
    if normal is not None:
        _, squares, directions = np.linalg.svd(normal, hermitian=True)
        singular = np.sqrt(squares)
    if singular is None or (singular[:freedom] < 1e-4 * singular[0]).any():  # half the digits lost
        triangle = np.zeros((0, count))
        for _, jacobian in jacobians(solution, solution.cloud, solution.u):
            rows = np.hstack([triangle.T, jacobian.reshape(count, -1)]).T
            triangle = np.asarray(np.linalg.qr(rows, mode="r"))
        _, singular, directions = np.linalg.svd(
            np.vstack([triangle, np.zeros((count, count))]), False
        )
    if (singular[:freedom] <= 100 * EPS * singular[0]).any():
        raise FitError(
            "The fit's uncertainty cannot be found: the points leave some parameters undetermined, "
            "or one lies at a singular point. Add points elsewhere, or choose a simpler model."
        )
    return np.asarray(directions[:freedom].T / singular[:freedom])


# %%
# export to varietyfit.uncertainty
def parameter_covariance(solution: Solution, sigma: float | None = None) -> Array:
    """The first-order covariance σ² (JᵀJ)⁺ of `solution.params`, (k, k), of rank `freedom`.

    Where parameters are redundant, the combinations that leave the variety alone are held still.
    That choice does not affect the covariance G C Gᵀ of any quantity, with Jacobian G, that
    depends on the variety alone.
    """
    root = noise_in_frame(solution, sigma) * modes(solution)
    return root @ root.T


def equation_modes(solution: Solution) -> Array:
    """What each mode does to the family's equations, in the frame: (freedom, codim, n)."""
    return np.tensordot(modes(solution).T, solution.family.tangents(solution.params[None])[0], 1)


# %% [markdown]
# ## The covariance of $\Theta$
#
# The solver's parameters are its own affair. What a user sees is `variety.theta`: the coefficients
# in the order of (14), in the user's coordinates, scaled to unit length. If $a$ holds the
# coefficients before that scaling, then $\theta = a/\|a\|$ and
#
# $$d\theta = (I - \theta\theta^\top)\,da / \|a\|.$$
#
# We carry each mode through this map. The result is what `fit.cov` will report for a general
# variety ([6f](6f_extensions_together.ipynb)). It is singular, as it must be: a unit vector cannot
# move along itself.


# %%
# export to varietyfit.uncertainty
def theta_covariance(solution: Solution, sigma: float | None = None) -> Array:
    """The first-order covariance of `variety.theta.T.ravel()`: (n p, n p), equation by equation.

    Notes
    -----
    Θ has orthonormal columns, in the user's coordinates. Changes within their span (a scale, a
    sign, a mixing of equations) leave the variety alone and are not counted: before comparing
    another fit's Θ' with Θ, turn it into Θ' (ΘᵀΘ')⁻¹. If the equations differ in degree, a multiple
    of a lower one can also be added to a higher one; only quantities that this leaves alone, those
    of the variety itself, then have a meaningful variance.

    Far from the origin the entries are still right, but so strongly correlated that a variance
    computed from them cancels about 2 × degree digits for each factor of ten in offset / size.
    Use `position_error`, which works in the frame, or subtract the offset before fitting.
    """
    variety, frame = solution.variety, solution.variety.frame
    size, wobble = variety.theta.size, noise_in_frame(solution, sigma) * equation_modes(solution)
    if variety.coefficients.shape[1] > solution.family.codim:
        if wobble.any():
            raise FitError(
                "The points are exact, and obey more equations than noisy ones would, so theta "
                "has no covariance for this sigma: use position_error instead."
            )
        return np.zeros((size, size))
    to_user = substitution(variety.phi, -frame.center / frame.scale, 1 / frame.scale)
    theta, scaling = orthonormal(to_user @ variety.coefficients)
    equations = solution.family.theta(solution.params[None])[0]
    changes = to_user @ wobble.mT @ np.linalg.lstsq(equations, variety.coefficients)[0] @ scaling
    for _ in range(2):  # the second pass removes the rounding errors of the first
        changes = changes - theta @ (theta.T @ changes)
    root = changes.mT.reshape(-1, size)
    return np.asarray(root.T @ root)


# %%
theta = solution.variety.theta[:, 0]
thetas = np.array([other.variety.theta[:, 0] for other in repeats])
observed = (thetas * np.sign(thetas @ theta)[:, None]).std(axis=0)
predicted = np.sqrt(theta_covariance(solution, sigma).diagonal())
print("term   theta   standard error   spread of 1000 fits")
for row in zip(["x²", "xy", "x", "y²", "y", "1"], theta, predicted, observed):
    print("{:4} {:7.3f} {:12.4f} {:18.4f}".format(*row))
assert np.allclose(predicted, observed, rtol=0.2)

# %% [markdown]
# One fit, told $\sigma$, has predicted the spread of a thousand. Two cautions go with this matrix.
#
# - **Several equations** can be mixed without changing the variety. The matrix, with the columns of
#   $\Theta$ stacked, counts only changes perpendicular to all the columns. If the degrees differ,
#   as for a plane and a quadric, even more changes are idle: add the plane times $x$ to the
#   quadric. Then trust only the variances of quantities that belong to the variety itself.
# - **Far from the origin** the coefficients are so tightly correlated that sums over the matrix
#   cancel most of their digits, just as sums over $\Theta$ do.
#
# Both troubles belong to coefficients, not to curves. So let us ask a geometric question instead.
#
# ## The error in position
#
# How far might the curve be from where we drew it? At a point $\hat w$ on it, a change $\delta$
# moves the curve sideways by $j^\top\delta$, where $j$ is the row that $J$ would have for a point
# at $\hat w$. For one equation $j = \phi(\hat w)/\|\nabla R(\hat w)\|$. The standard error is
#
# $$s(\hat w) = \sigma \|B^\top j\|.$$
#
# Evaluated for noise-free points, the same formula is the **Kanatani-Cramér-Rao (KCR) bound**: to
# first order in $\sigma$, no estimator that is exact on exact data can do better. So it also plans
# an experiment, before anything is measured. [5c](5c_properties_accuracy.ipynb) derives the bound
# and tests who reaches it.


# %%
# export to varietyfit.uncertainty
def position_error(solution: Solution, sigma: float | None, points: ArrayLike) -> Array:
    """The standard error, (N,), of the model's position across itself, nearest to each point.

    It is a Euclidean length in the user's units. Where there are several directions across, it is
    the root of the sum of their variances. It grows without bound towards a singular point.
    """
    root, w = noise_in_frame(solution, sigma) * modes(solution), solution.variety.enter(points)
    probes, u = Cloud(solution.cloud.frame, w), offsets(solution.variety, w)
    moves = (np.tensordot(root.T, jacobian, 1) for _, jacobian in jacobians(solution, probes, u))
    variances = np.concatenate([np.einsum("kcn,kcn->n", move, move) for move in moves])
    return np.asarray(probes.frame.scale * np.sqrt(variances))


def kcr_bound(
    points: ArrayLike, degree: int, sigma: float, at: ArrayLike, *, dim: int | None = None
) -> Array:
    """The least standard error of position that a fit to noisy copies of exact points can have.

    Parameters
    ----------
    points : array_like, (N, q)
        The true points, exactly on a variety of this `degree` and `dim` (by default q - 1).
    degree : int
    sigma : float
        The noise that each coordinate will have.
    at : array_like, (M, q)
        Where on the variety the error is wanted.
    dim : int, optional

    Notes
    -----
    For another family or unequal noise, the bound is `position_error` of a fit to the true points.

    Examples
    --------
    >>> kcr_bound([[-1, 0], [-1, 0], [1, 0], [1, 0]], 1, sigma=0.1, at=[[0, 0], [1, 0]]).round(4)
    array([0.05  , 0.0707])
    """
    cloud = Cloud.of(points)
    model = ModelClass.of(cloud.q, degree, dim)
    if model.exact(cloud) is None:
        raise FitError(f"The bound needs points exactly on {model.name}: project them on it first.")
    return position_error(model.geometric(cloud), sigma, at)


# %%
angles = np.linspace(-0.9, 2 * np.pi - 0.9, 48, endpoint=False)
probes = on_ellipse(angles)
spread = np.sqrt(np.mean([distance(other.variety, probes) ** 2 for other in repeats], axis=0))
bound, predicted = kcr_bound(truth, 2, sigma, probes), position_error(solution, None, probes)
assert np.allclose(spread, bound, rtol=0.12) and np.allclose(predicted, spread, rtol=0.35)

fig, ax = plt.subplots(figsize=(7.5, 3.2))
ax.axvspan(*np.degrees([-0.2, 3.3]), color="0.93", label="where the data are")
ax.axhline(sigma, color=GREY, ls=":", label="noise $\\sigma$")
ax.plot(np.degrees(angles), spread, "o", color=GREY, mfc="none", label="error of 1000 fits")
ax.plot(np.degrees(angles), bound, "k", label="KCR bound")
ax.plot(np.degrees(angles), predicted, "--", color=BLUE, label="predicted by our one fit")
ax.set(xlabel="angle round the ellipse (degrees)", ylabel="error in position", ylim=0)
fig.legend(loc="outside right center")
plt.show()

# %% [markdown]
# The circles sit on the bound: at this noise the geometric fit is as good as a fit can be. The
# dashed line used neither the truth nor $\sigma$. It has the right shape, and its height is off by
# as much as $\hat\sigma$ and the fitted ellipse are.
#
# ## A confidence band
#
# Call a curve *plausible* if its parameters differ from ours by $\sigma Bz$ with $\|z\| \le t$. The
# band is the region that the plausible curves sweep out. Let $R_1, \dots, R_k$ be the changes that
# the modes make to the equation $R$. By Cauchy-Schwarz, some $R + \sigma\sum z_i R_i$ vanishes at
# $w$ exactly when
#
# $$|R(w)| \le t\,\sigma\,\sqrt{R_1(w)^2 + \dots + R_k(w)^2}.$$
#
# Near a smooth arc, divide by $\|\nabla R\|$ and this says "within $t$ standard errors of the
# curve". But it needs no projection and no gradient, so it also makes sense at a node, and shows
# where a branch *might* be although the fit has none.
#
# For a 95% chance of covering any one given point of the true curve, $t$ is the normal quantile
# 1.96 if $\sigma$ is known, and Student's with $\nu$ degrees of freedom if it is estimated. To
# cover the *whole* curve at once we need $\|z\| \le t$ itself to hold, and $t^2$ is a quantile of
# $\chi^2_k$, or of $k F_{k,\nu}$ (Scheffé's band). Putting $k = 1$ in these gives back the band for
# one point, so one function serves both.


# %%
# export to varietyfit.uncertainty
def half_width(solution: Solution, sigma: float | None, level: float, simultaneous: bool) -> float:
    """The product t σ in the frame, where t is the number of standard errors that a band spans."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise FitError(f"The level must lie between 0 and 1, such as 0.95, not {level!r}.")
    noise, k = noise_in_frame(solution, sigma), solution.family.freedom if simultaneous else 1
    if sigma is None:
        t = np.sqrt(k * scipy.special.fdtri(k, solution.dof, float(level)))
    else:
        t = np.sqrt(scipy.special.chdtri(k, 1 - float(level)))
    return max(float(t) * noise, 1e3 * solution.cloud.frame.roundoff)


def band_scores(solution: Solution, points: ArrayLike) -> Array:
    """R at each point, divided by its standard error for unit noise in the frame."""
    family = solution.family
    if family.codim > 1:
        raise FitError("A band needs a model with one equation: use position_error instead.")
    w = solution.variety.enter(points)
    table = np.vstack([family.theta(solution.params[None])[0].T, equation_modes(solution)[:, 0]])
    values = (table @ family.phi(w[:, part]) for part in chunks(w.shape[1], family.phi.n))
    return np.concatenate([v[0] / (np.linalg.norm(v[1:], axis=0) + EPS**2) for v in values])


def in_band(
    solution: Solution,
    sigma: float | None,
    points: ArrayLike,
    level: float = 0.95,
    *,
    simultaneous: bool = False,
) -> Mask:
    """Which points lie in the confidence band of a plane curve or other hypersurface?"""
    return np.abs(band_scores(solution, points)) <= half_width(solution, sigma, level, simultaneous)


# %% [markdown]
# The quotient $R/\sqrt{R_1^2 + \dots + R_k^2}$ keeps its sign and is smooth, so contouring it on a
# grid draws even a band much thinner than a cell.


# %%
# export to varietyfit.uncertainty
def draw_band(
    solution: Solution,
    sigma: float | None,
    box: ArrayLike,
    ax: "Axes | None" = None,
    level: float = 0.95,
    *,
    simultaneous: bool = False,
    **style: Any,
) -> "Axes":
    """Shade the confidence band of a plane curve: where the true curve, not new data, may lie.

    Parameters
    ----------
    solution : Solution
    sigma : float or None
        The noise if it is known. With None it is estimated, and Student's t is used.
    box : array_like
        [xmin, xmax, ymin, ymax]. It becomes the axes' limits.
    ax : Axes, optional
    level : float
        The chance of covering a given point of the true curve; all of it if `simultaneous`.
    simultaneous : bool
    **style
        For Matplotlib: `color`, `alpha`, `label`, `zorder`.
    """
    if solution.variety.q != 2 or solution.family.codim != 1:
        raise FitError("A band can be drawn only for a curve in the plane: use position_error.")
    limits, width = as_box(box, 2), half_width(solution, sigma, level, simultaneous)
    x, y = np.meshgrid(*(np.linspace(low, high, 400) for low, high in limits))
    scores = band_scores(solution, np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    label = f"{100 * level:g}% {'simultaneous ' * simultaneous}band"
    style = {"color": BLUE, "alpha": 0.25, "label": label, "zorder": 1} | style
    axes = axes_for(2, ax)
    axes.fill([], [], **{"linewidth": 0} | style)  # a contour set has no entry in a legend
    look = {"colors": [style["color"]], "alpha": style["alpha"], "zorder": style["zorder"]}
    axes.contourf(x, y, scores / width, levels=[-1, 1], **look)
    show_box(axes, limits, solution.variety.variables)
    return cast("Axes", axes)


# %%
fig, ax = plt.subplots(figsize=(7.5, 3.4))
draw_band(solution, None, box, ax, simultaneous=True, alpha=0.12)
draw_band(solution, None, box, ax)
draw(ellipse, box, ax, color="k", lw=1, label="true curve")
draw(solution.variety, box, ax, color=BLUE, ls="--", label="our fit")
ax.plot(*points.T, "ko", mfc="none", label="our data")
fig.legend(loc="outside right center")
plt.show()

# %% [markdown]
# Here is the fan of the first picture, from one data set. Points may lie outside the darker band,
# since it says where the *curve* is, and narrows as points are added. Does "95%" mean what it
# says? Count how often each repetition's own band covers the true curve.


# %%
def coverage(fits, probes, **options):
    """For each fit and each point of the true curve: is the point in the fit's band?"""
    return np.array([in_band(one, None, probes, **options) for one in fits])


pointwise = coverage(repeats, probes).mean(axis=0)
whole = coverage(repeats, probes, simultaneous=True).all(axis=1).mean()
print(f"a given point is covered in {pointwise.min():.0%} to {pointwise.max():.0%} of the trials")
print(f"the simultaneous band covers the whole curve in {whole:.0%}")
assert pointwise.min() > 0.92 and pointwise.max() < 0.98 and whole > 0.95

# %% [markdown]
# The promise is kept to within two per cent all round the ellipse, gap included. Scheffé's band
# errs on the safe side, since not every combination of the modes shows up as the error at some
# point.
#
# ## Where first order breaks down
#
# We treated the curve as straight on the scale of the noise, and the Jacobian as fixed. That fails
# in three ways.
#
# 1. **High noise.** When $\sigma$ nears the radius of curvature, or the fit can change its shape
#    altogether, $J$ at the fit is not $J$ at the truth.
# 2. **Singular points.** Near a node, noise gives points to the wrong branch; at a cusp the two
#    branches are closer together than any noise.
# 3. **Very many points.** The band shrinks like $1/\sqrt N$, but the geometric fit has a bias of
#    order $\sigma^2 \times$ curvature that does not shrink at all
#    ([5c](5c_properties_accuracy.ipynb)).
#
# One experiment for each. The second fits a cubic to the cissoid, whose cusp is at $(1, 0)$.

# %%
parabola = sample_curve(named_curve("parabola"), [-1, 1, 1, 2.2], 20, even=True)
noises = [0.003, 0.01, 0.03, 0.1, 0.2]
by_noise = [coverage(repeat(parabola, s, 80), parabola).mean() for s in noises]

t = np.linspace(-1, 1, 601)
cissoid = np.column_stack([1 - t**2, 2 * t**3]) / (1 + t**2)[:, None]
covered = coverage(repeat(cissoid, 0.005, 120, degree=3), cissoid).mean(axis=0)
by_place = (covered[300:] + covered[300::-1]) / 2  # the two branches are mirror images
from_cusp = np.linalg.norm(cissoid[300:] - [1, 0], axis=1)

sizes = [30, 300, 3000, 10_000]
rings = [on_ellipse(np.linspace(0, 2 * np.pi, size, endpoint=False)) for size in sizes]
by_size = [coverage(repeat(ring, 0.1, 40), probes).mean() for ring in rings]

assert min(by_noise[:2]) > 0.92 and by_noise[-1] < 0.85
assert by_place[from_cusp < 0.05].min() < 0.8 and by_place[from_cusp > 0.3].mean() > 0.9
assert by_size[0] > 0.9 and by_size[-1] < 0.7

# %%
fig, axes = plt.subplots(1, 3, figsize=(9, 2.9), sharey=True)
axes[0].semilogx(noises, by_noise, "o-")
axes[0].set(title="parabola, $N = 20$", xlabel="$\\sigma$", ylabel="coverage", ylim=(0, 1.02))
axes[1].semilogx(from_cusp[6::6], by_place[6::6], ".-")
axes[1].set(title="cissoid, $N = 601$, $\\sigma = 0.005$", xlabel="distance from the cusp")
axes[2].semilogx(sizes, by_size, "o-")
axes[2].set(title="whole ellipse, $\\sigma = 0.1$", xlabel="$N$")
for ax in axes:
    ax.axhspan(0.92, 0.98, color=GREEN, alpha=0.2, lw=0)
plt.show()

# %% [markdown]
# The green strip runs from 92% to 98%; these are short runs, so expect a few per cent of scatter.
# Each curve leaves the strip downwards: when first order fails, the band is too *confident*. The
# parabola is already slipping at $\sigma = 0.1$, its noise in the paper's Simulation 1. The cissoid
# fails only close to the cusp. The ellipse fails as the data get *better*, which is the least
# expected of the three.
#
# ## Which points matter?
#
# The fit passes each residual on to the curve through the *hat matrix* $H = J (J^\top J)^+ J^\top$.
# Its diagonal entry $h_i = \|B^\top j_i\|^2$ is the point's **leverage**: push point $i$ across the
# curve, and the curve there follows by the share $h_i$. Leverages add up to $k$.
#
# A point with high leverage hides its own error by pulling the curve towards itself. By the
# Sherman-Morrison formula, its distance from the fit to the *other* points is $r_i/(1 - h_i)$, and
# leaving it out moves the parameters by a $\delta_i$ of size
#
# $$D_i = \frac{\|J\delta_i\|^2}{k\sigma^2} = \frac{r_i^2}{k\sigma^2}\,\frac{h_i}{(1 - h_i)^2}.$$
#
# This is **Cook's distance**. At $D_i = 1$, one point moves the curve as far as all the noise
# together typically does. With $c$ equations a point owns a $c \times c$ block of $H$, and we add
# up the same terms along the block's eigenvectors.


# %%
# export to varietyfit.uncertainty
class Influence(NamedTuple):
    """How much each point matters; every field has shape (N,).

    Attributes
    ----------
    leverage
        From 0 to the codimension; the sum over the points is the number of free parameters.
    standardized
        The distance in units of its own standard error; its square averages the codimension.
    cook
        Cook's distance: how far leaving the point out would move the fit. Near 1 is a lot, and
        inf means that the other points would not determine the model.
    """

    leverage: Array
    standardized: Array
    cook: Array


def influence(solution: Solution, sigma: float | None = None) -> Influence:
    """Each point's leverage, standardized distance and Cook's distance, without refitting."""
    noise = max(noise_in_frame(solution, sigma), 1e3 * solution.cloud.frame.roundoff)
    root, parts = modes(solution), []
    for residuals, jacobian in jacobians(solution, solution.cloud, solution.u):
        rows = np.tensordot(root.T, jacobian, 1)
        h, axes = np.linalg.eigh(np.einsum("kan,kbn->nab", rows, rows))
        h, needed = np.clip(h, 0, 1), h > 1 - 1e-7
        rest = np.where(needed, np.inf, 1 - h)
        squares = np.einsum("nab,an->nb", axes, residuals / noise) ** 2 / rest
        cook = np.where(needed, np.inf, squares * h / rest / max(root.shape[1], 1))
        parts.append(np.sum([h, squares, cook], axis=2))
    leverage, squares, cook = np.hstack(parts)
    return Influence(leverage, np.sqrt(squares), cook)


# %% [markdown]
# Add two bad points to our data, each eight $\sigma$ inside the ellipse: one among the others and
# one alone in the gap. To check the formula, we also leave out each point in turn and really refit.

# %%
spoiled = np.vstack([points, [0, 1 - 8 * sigma], [0, -1 + 8 * sigma]])
full = fit(spoiled)
report, feet = influence(full), project(full.variety, spoiled)
refits = [fit(np.delete(spoiled, i, axis=0), start=full.variety) for i in range(len(spoiled))]
moved = np.array([np.sum(distance(refit.variety, feet) ** 2) for refit in refits])
brute = moved / (5 * noise_level(full) ** 2)
assert np.isclose(report.leverage.sum(), 5) and np.allclose(report.cook, brute, rtol=0.4, atol=1e-3)
assert report.standardized.argmax() == 30 and report.cook.argmax() == 31

print("bad point     distance/σ  leverage  standardized  Cook")
table = np.column_stack([distance(full.variety, spoiled) / sigma, *report])
for name, row in zip(["in the crowd", "in the gap"], table[-2:]):
    print("{:12} {:9.1f} {:10.2f} {:11.1f} {:9.1f}".format(name, *row))

# %%
fig, (left, right) = plt.subplots(1, 2, figsize=(9, 3.3), width_ratios=[3, 2])
draw(full.variety, box, left, color=BLUE, ls="--", label="fit to all")
draw(refits[-1].variety, box, left, color=RED, ls="-.", label="without the lone point")
left.scatter(*spoiled.T, s=400 * report.leverage, fc="none", ec="k", label="area: leverage")
left.legend(loc="center", markerscale=0.6)
right.plot([brute.min(), brute.max()], [brute.min(), brute.max()], color=GREY, lw=0.8)
right.loglog(brute, report.cook, "ko", mfc="none")
for name, i in [("in the crowd", -2), ("in the gap", -1)]:
    right.annotate(
        name, (brute[i], report.cook[i]), (-8, 0), textcoords="offset points", ha="right"
    )
right.set(xlabel="Cook's distance by refitting", ylabel="by the formula")
plt.show()

# %% [markdown]
# The bad point in the crowd has a large residual and does little harm. The one in the gap has a
# much smaller residual, *because* it has dragged the curve to itself: a plot of residuals can
# easily miss it, and Cook's distance does not. On the right, the formula agrees with the refits
# over several orders of magnitude. High influence is no proof of error, since a good point in the
# gap would be the most valuable of all. It tells you which measurement to repeat. For many bad
# points, which shield one another from this test, see [6e](6e_extensions_outliers.ipynb).
#
# ## Summary
#
# - $\hat\sigma = \text{misfit}/\sqrt{Nc - k}$, and the parameters have covariance
#   $\sigma^2(J^\top J)^+$. Every other result here is this matrix seen from another side.
# - `theta_covariance` describes the coefficients. `position_error` and `draw_band` describe the
#   curve, whatever its equations and wherever the origin is.
# - A 95% band keeps its word at low noise on smooth arcs. It is too confident at high noise, near a
#   singular point, and with so many points that the bias shows. It also assumes the right degree.
# - Residuals find bad points in a crowd. `influence` finds the lonely ones.
#
# ## Exercises
#
# **1.** *(pencil)* A line is fitted to points at positions $x_i$ along it, with mean zero. Show
# that $s(x)^2 = \sigma^2 (1/N + x^2/\sum x_i^2)$. What shape is the band?
#
# <details><summary>Solution</summary>
#
# A shift $a$ and a small turn $b$ move the line sideways by $a + bx$, so $j = (1, x)$ and
# $J^\top J = \operatorname{diag}(N, \sum x_i^2)$. Then $s^2 = \sigma^2 j^\top (J^\top J)^{-1} j$ is
# as claimed. The band's edge $y^2 = t^2 s(x)^2$ is a hyperbola, with its waist at the mean.
#
# </details>
#
# **2.** *(pencil)* Show that the mean of $s^2$ over the feet of the data is $\sigma^2 k/N$,
# whatever the curve and wherever the points lie on it.
#
# <details><summary>Solution</summary>
#
# At a foot, $s_i^2 = \sigma^2 h_i$. The hat matrix is the orthogonal projector on the range of $J$,
# so its trace $\sum h_i$ is its rank $k$.
#
# </details>
#
# **3.** *(computer)* You may measure one more point of the ellipse. Use `kcr_bound` to find which
# of the `probes` would reduce the worst error most, and by how much.

# %% tags=["hide-cell"]
# Solution
bound_for = partial(kcr_bound, degree=2, sigma=sigma, at=probes)
worst = np.array([bound_for(np.vstack([truth, probe])).max() for probe in probes])
best = probes[worst.argmin()]
print(f"measure near {best.round(1)}: the worst error falls from {bound.max():.3f}", end=" ")
print(f"to {worst.min():.3f}")
assert best[1] < -0.8 and worst.min() < 0.7 * bound.max()

# %% [markdown]
# **4.** *(computer)* Is Student's $t$ worth the trouble? Fit eight points round the ellipse with
# $\sigma = 0.01$. Compare the coverage of the proper band with that of one which takes $\hat\sigma$
# for the true $\sigma$.

# %% tags=["hide-cell"]
# Solution
fits = repeat(on_ellipse(np.arange(8) * np.pi / 4), 0.01, 200)
proper = coverage(fits, probes).mean()
naive = np.mean([in_band(one, noise_level(one), probes) for one in fits])
print(f"with three degrees of freedom: Student {proper:.0%}, normal {naive:.0%}")
assert 0.92 < proper < 0.98 and naive < 0.9
