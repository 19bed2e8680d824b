# %% [markdown]
# # 6d2 · Ellipses, and the kinds of quadric
#
# A tilted coin, a planet's orbit and the readings of a compass all lie on ellipses. The conic that
# fits them best need not be one. How can we tell, and what should we do if it is not?

# %%
import textwrap

import matplotlib.pyplot as plt
import numpy as np

from varietyfit.algebraic import Cloud
from varietyfit.geometric import ModelClass
from varietyfit.plotting import BLUE, RED, draw, use_book_style
from varietyfit.shapes import difference

use_book_style()


def arc(degrees, count, sigma, seed, a=4.0, b=4.0):
    """Noisy points on an arc of an ellipse about the origin, with its middle at the top."""
    t = np.pi / 2 + np.radians(degrees) * np.linspace(-0.5, 0.5, count)
    noise = sigma * np.random.default_rng(seed).standard_normal((count, 2))
    return np.column_stack([a * np.cos(t), b * np.sin(t)]) + noise


arcs = [arc(80, 20, 0.04, seed) for seed in range(8)]
conics = [ModelClass.of(2, degree=2).geometric(Cloud.of(points)) for points in arcs]
fig, axes = plt.subplots(2, 4, figsize=(8, 3.8), sharex=True, sharey=True)
for ax, points, solution in zip(axes.flat, arcs, conics):
    draw(solution.variety, [-8, 8, -6, 8], ax, color=BLUE, linestyle="--")
    ax.plot(*points.T, "k.", ms=3)
    ax.label_outer()
plt.show()

# %% [markdown]
# Eight sets of measurements of one arc, and the best conic for each. Seven are ellipses, of very
# different sizes, and one is a hyperbola. Like the last chapter, this one is ours and not the
# paper's.
#
# **Goals.** Read the centre, axes and kind of a quadric from its coefficients. Fit ellipses and
# ellipsoids, directly and geometrically. Check their standard errors.
#
# **Prerequisites.** Classes of shapes ([6d](6d_extensions_shapes.ipynb)), and the eigenvalues of a
# symmetric matrix.
#
# ## Reading a quadric
#
# A *quadric* is a variety with one equation of degree 2; in the plane it is a conic. Write the
# equation as $R(w) = w^\top A w + 2 b^\top w + c$, with $A$ symmetric.
# If $A = V \Lambda V^\top$ is invertible, completing the square about the centre $w_0 = -A^{-1}b$
# turns $R = 0$ into $\sum_i \lambda_i z_i^2 = k$, with $z = V^\top(w - w_0)$ and
# $k = -c - b^\top w_0$. The semi-axes are $\sqrt{k/\lambda_i}$ where those are real, and the signs
# of the $\lambda_i / k$ tell the kind. Along a zero eigenvalue the equation is either constant
# (a cylinder) or linear (a paraboloid).
#
# The next cell is exported to the library: after editing such a cell, save, run `make notebooks`
# and restart the kernel to carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.ellipses
"""The kinds of conic and quadric, and the fits that must end in an ellipse or an ellipsoid."""

from typing import Any

import numpy as np

from varietyfit.algebraic import Cloud, direct_fit, taubin
from varietyfit.geometric import coefficients_in, fit_hypersurface
from varietyfit.points import EPS, Array, FitError, Mask
from varietyfit.polynomials import Monomials, monomials
from varietyfit.shapes import (
    Ellipse,
    Ellipsoid,
    Shape,
    ShapeClass,
    an,
    as_matrix,
    entries,
    flats,
    luck,
    round_basis,
    signed,
    within_noise,
)
from varietyfit.solver import Solution
from varietyfit.variety import Variety


def principal(theta: Array, q: int, tolerance: float = 0) -> tuple[Array, Array, Array, float]:
    """The eigenvalues λ, the axes as rows, the centre and the level k of a quadric.

    The smallest |λ| comes first. Those below `tolerance` times the largest count as zero.
    """
    a, b, c = as_matrix(theta, q)
    values, vectors = np.linalg.eigh(a)
    order = np.argsort(np.abs(values))
    values, axes = values[order], vectors.T[order]
    values[np.abs(values) <= tolerance * abs(values[-1]) + EPS * np.abs(b).max()] = 0
    center = -(axes @ b / np.where(values, values, np.inf)) @ axes
    return values, axes, center, -c - float(b @ center)


# %%
# export to varietyfit.ellipses
KINDS = {  # the signs of the λ, and the right-hand side: 1, 0, or a further variable z
    "++=1": ("ellipse", "elliptic cylinder"),
    "+-=1": ("hyperbola", "hyperbolic cylinder"),
    "+=z": ("parabola", "parabolic cylinder"),
    "+-=0": ("pair of crossing lines", "pair of crossing planes"),
    "+=1": ("pair of parallel lines", "pair of parallel planes"),
    "+=0": ("double line", "double plane"),
    "++=0": ("single point", "single line"),
    "=z": ("line", "plane"),
    "+++=1": ("ellipsoid",),
    "++-=1": ("hyperboloid of one sheet",),
    "+--=1": ("hyperboloid of two sheets",),
    "++-=0": ("cone",),
    "++=z": ("elliptic paraboloid",),
    "+-=z": ("hyperbolic paraboloid",),
    "+++=0": ("single point",),
}


# %%
# export to varietyfit.ellipses
def conic_kind(variety: Variety) -> str:
    """The kind of a conic or of a quadric surface, as far as rounding can tell.

    A circle counts as an ellipse, and a sphere as an ellipsoid.

    Examples
    --------
    >>> from sympy.abc import x, y, z
    >>> conic_kind(Variety.from_equations(x * y - 12))
    'hyperbola'
    >>> conic_kind(Variety.from_equations(x**2 + y**2 - z**2))
    'cone'
    """
    q, tolerance = variety.q, max(1e-11, 100 * variety.frame.roundoff)
    if q not in (2, 3) or variety.degree > 2 or variety.coefficients.shape[1] > 1:
        raise FitError("Only one equation of degree 2, in 2 or 3 variables, has a kind.")
    theta = coefficients_in(variety, Cloud(variety.frame, np.zeros((q, 0))), monomials(q, 2))[:, 0]
    if np.abs(as_matrix(theta, q)[0]).max() < tolerance:
        return KINDS["=z"][q - 2]
    values, axes, _, level = principal(theta, q, tolerance)
    side = "0" if abs(level) < tolerance * abs(values[-1]) else "1"
    if np.abs(axes[values == 0] @ as_matrix(theta, q)[1]).sum() > tolerance:
        side = "z"
    signs = np.sign(values) * np.sign(level if side == "1" else np.sign(values).sum() + 0.5)
    key = "+" * int((signs > 0).sum()) + "-" * int((signs < 0).sum()) + "=" + side
    return KINDS[key][: q - 1][-1] if key in KINDS else "quadric with no real points"


# %%
kinds = [conic_kind(solution.variety) for solution in conics]
assert set(kinds) == {"ellipse", "hyperbola"}
print(*kinds, sep=", ")

# %% [markdown]
# These are the eight pictures, row by row.
#
# ## Ellipses and ellipsoids
#
# Being an ellipse is an inequality, $\det A > 0$. So a best ellipse is a local minimum among *all*
# conics, or else there is none, as for the hyperbola of [6c2](6c2_extensions_bounded.ipynb). We fit
# the general quadric and look at its kind. If that is wrong, a start may merely have strayed, so
# we try again from starts that are certain to be ellipses.
#
# Fitzgibbon, Pilu and Fisher (1999) found such a start: minimise the algebraic distance subject to
# $\det A = 1$, which is a quadratic form in $\theta$ and so leads to an eigenproblem. In any
# dimension $(\operatorname{tr} A)^2 - (q - 1)\|A\|_F^2 > 0$ forces $A$ to be definite. In the
# plane this is $2\det A$, and in space it is the constraint of Li and Griffiths (2004), which
# excludes elongated ellipsoids and so serves us only as a start.


# %%
# export to varietyfit.ellipses
def definite_fit(cloud: Cloud, phi: Monomials, basis: Array | None = None) -> Variety:
    """The least mean R² subject to (tr A)² - (q - 1) |A|² = 1: the direct ellipse fit."""
    a = entries(phi.q)[:, :-1, :-1]
    traces = a.trace(axis1=1, axis2=2)
    constraint = np.outer(traces, traces) - (phi.q - 1) * np.einsum("aij,bij->ab", a, a)
    basis = np.eye(phi.n) if basis is None else basis
    _, singular, vt = np.linalg.svd(cloud.triangle(phi) @ basis)
    whitened = basis @ vt.T / np.maximum(singular, EPS * singular[0])  # mean R² is now Σ squares
    theta = whitened @ np.linalg.eigh(whitened.T @ constraint @ whitened)[1][:, -1:]
    return Variety(phi, theta / np.linalg.norm(theta), cloud.frame, phi.q - 1)


def tied_axes(semi_axes: Array, cov: Array) -> Mask:
    """Which semi-axes cannot be told from a neighbour, given their covariance?"""
    gaps = np.diff(np.eye(len(semi_axes)), axis=0)
    tied = (gaps @ semi_axes) ** 2 < 12 * np.diag(gaps @ cov @ gaps.T) + (1e-5 * semi_axes[1:]) ** 2
    return np.asarray(np.append(tied, False) | np.append(False, tied))


# %% [markdown]
# Two more things can go wrong. A thin ellipse laid along a noisy line has two sides, and each point
# takes the nearer. It beats the line by a factor that does not fade as $N$ grows, so we accept an
# ellipse only if it wins by more than that.
#
# And a round ellipse has no angle. The first-order formula then gives a modest standard error for a
# number that is in truth uniform on $(-\pi/2, \pi/2]$. When `tied_axes` cannot tell the semi-axes
# apart, we report the standard deviation of that distribution, $\pi/\sqrt{12}$.


# %%
# export to varietyfit.ellipses
class Ellipsoids(ShapeClass):
    """Ellipsoids, and all that ellipses share with them."""

    def require_winner(self, cloud: Cloud) -> None:
        super().require_winner(cloud)
        best, dof = taubin(cloud, self.phi, self.basis(cloud))[0][0], len(cloud) - self.needed
        if within_noise(flats(self.with_pins(cloud), self.phi)[0][0], best, dof, 2.4):
            raise self.too_flat(cloud)

    def wrong_kind(self, variety: Variety) -> FitError:
        """The error for points that follow another kind of quadric."""
        return FitError(
            f"The points lie on or near {an(conic_kind(variety))}, and no {self.noun} fits them "
            f"best. Use degree=2 for any kind, or measure more of the {self.noun}."
        )

    def too_large(self, cloud: Cloud) -> FitError:
        return FitError(
            "As far as their scatter can tell, the points lie on a "
            f"{'parabola' if self.q == 2 else 'paraboloid or a cylinder'}: {self.noun}s of any "
            f"length fit them. Use degree=2 for any kind, or measure more of the {self.noun}."
        )

    def search(self, cloud: Cloud, start: Variety | None) -> Solution:
        best = super().search(cloud, start)
        if conic_kind(best.variety) == self.noun and np.isfinite(best.cost):
            return best
        basis, spheres = self.basis(cloud), self.narrowed(round_basis(self.phi), cloud)
        starts = [definite_fit(cloud, self.phi, basis)]
        if spheres.size:  # too many points in `through` leave none
            starts.append(direct_fit(cloud, 2, self.dim, "taubin", spheres)[0])
        tries = [fit_hypersurface(cloud, self.phi, basis, closed) for closed in starts]
        closed = [found for found in tries if conic_kind(found.variety) == self.noun]
        best = min([best, *tries], key=lambda found: found.cost)
        if closed and (found := min(closed, key=lambda s: s.cost)).cost < 4 * best.cost:
            return found  # a hyperbola can gain up to that factor just by threading the noise
        raise self.wrong_kind(best.variety)

    def estimate(self, cloud: Cloud, method: str) -> tuple[Variety, float | None]:
        variety, sigma = super().estimate(cloud, method)
        if conic_kind(variety) != self.noun:
            raise FitError(
                f"The {method} fit puts the points on {an(conic_kind(variety))}, not on "
                f'{self.name}. Use method="geometric", or degree=2 for any kind.'
            )
        return variety, sigma

    def measure(self, theta: Array) -> Shape:
        values, axes, center, level = principal(theta[:, 0], self.q)
        semi_axes = np.sqrt(level / values)
        if self.q > 2:
            return Ellipsoid(center, semi_axes, signed(axes))
        angle = np.pi / 2 - (np.pi / 2 - np.arctan2(axes[0, 1], axes[0, 0])) % np.pi
        angle = np.pi / 2 if angle < 1e-11 - np.pi / 2 else angle  # upright, but for rounding
        return Ellipse(center, semi_axes, float(angle) * bool(values[0] / values[1] < 1 - 1e-12))

    def admit_ties(self, shape: Any, cov: Array) -> Array:
        q = self.q
        tied = tied_axes(shape.semi_axes, cov[q : 2 * q, q : 2 * q])
        lost = 2 * q + np.flatnonzero(tied[:1] if q == 2 else tied.repeat(q))
        cov[lost], cov[:, lost] = 0, 0
        cov[lost, lost] = np.pi**2 / 12 if q == 2 else 1 / q  # of a random angle or direction
        return cov


# %%
# export to varietyfit.ellipses
class Ellipses(Ellipsoids):
    """Ellipses in the plane. Their "algebraic" fit is the direct ellipse-specific one."""

    margin = 0.0  # on any short arc a rival conic comes close; the standard errors say how close
    giant = 8.0  # a quarter of an ordinary ellipse already reaches 3

    def estimate(self, cloud: Cloud, method: str) -> tuple[Variety, float | None]:
        if method != "algebraic":
            return super().estimate(cloud, method)
        ratios, vectors = taubin(cloud, self.phi)
        ellipse, conic = definite_fit(cloud, self.phi), vectors[:, :1]
        if conic_kind(free := Variety(self.phi, conic, cloud.frame, 1)) != self.noun:
            theta = ellipse.coefficients
            residual = np.linalg.norm(cloud.triangle(self.phi) @ theta)
            ratio = residual / np.linalg.norm(cloud.slopes(self.phi) @ theta)
            limit = 2 * luck(len(cloud) - self.needed) * ratios[0]
            if ratio > limit or conic_kind(ellipse) != self.noun:
                raise self.wrong_kind(free)
        return ellipse, None


# %%
ellipses, cloud = Ellipses(2, 2, 1, "ellipse", 5), Cloud.of(data := arc(170, 150, 0.1, 0, b=2))
direct = ellipses.direct(cloud, "algebraic")[0]
geometric = ellipses.geometric(cloud).variety

fig, ax = plt.subplots(figsize=(6.5, 3))
ax.plot(*arc(360, 200, 0, 0, b=2).T, "k", label="true ellipse")
ax.plot(*data.T, "ko", mfc="none", label="data")
draw(direct, [-5, 5, -2.6, 2.6], ax, color=RED, linestyle="-.", label="direct")
draw(geometric, [-5, 5, -2.6, 2.6], ax, color=BLUE, linestyle="--", label="geometric")
fig.legend(loc="outside right center")
plt.show()

minor = [ellipses.shape(fit, cloud).semi_axes[1] for fit in (direct, geometric)]
assert minor[0] < minor[1] and abs(minor[1] - 2) < abs(minor[0] - 2)

# %% [markdown]
# The direct fit always returns an ellipse, but from an arc it returns one that is too small. Use it
# as a start, or when speed matters most. On the points of a hyperbola we refuse both fits.

# %%
x = np.array([1, 1.5, 2, 3, 4, 6, 8, 12])
try:
    message = ellipses.geometric(Cloud.of(np.column_stack([x, 12 / x])))
except FitError as error:
    print(textwrap.fill(message := str(error), 90))
assert "hyperbola" in message

# %% [markdown]
# ## Can the standard errors be believed?
#
# An interval of two standard errors should hold the truth about 95% of the time. We measure the
# same three quarters of an ellipse 300 times, estimating the noise afresh each time.

# %%
truth, hits = Ellipse(np.zeros(2), np.array([4.0, 2.0]), 0.0), []
for seed in range(300):
    cloud = Cloud.of(arc(270, 80, 0.03, seed, b=2))
    solution = ellipses.geometric(cloud)
    cov = ellipses.covariance(solution, solution.misfit / np.sqrt(solution.dof))[1]
    errors = difference(ellipses.shape(solution.variety, cloud), truth)
    hits.append(np.abs(errors) < 2 * np.sqrt(cov.diagonal()))
print(f"{np.mean(hits):.0%} of the {np.size(hits):,} intervals hold the truth")
assert 0.93 < np.mean(hits) < 0.97

# %% [markdown]
# ## Summary
#
# - The signs of $A$'s eigenvalues, and what is left after completing the square, tell the kind.
# - An ellipse is a conic that passed a test. The direct fit cannot fail it, but shrinks arcs.
# - Two standard errors cover the truth as often as they should. An angle needs unequal axes.
#
# ## Exercises
#
# **1.** *(pencil)* Find the kind, centre and semi-axes of $5x^2 - 6xy + 5y^2 = 8$.
#
# <details><summary>Solution</summary>
#
# Here $b = 0$, so the centre is the origin and $k = 8$. $A$ has the eigenvalue 2 along $(1, 1)$ and
# 8 along $(1, -1)$: an ellipse with semi-axes 2 and 1, at the angle $\pi/4$.
#
# </details>
#
# **2.** *(pencil)* Show that $(\operatorname{tr} A)^2 > (q - 1)\|A\|_F^2$ makes $A$ definite.
#
# <details><summary>Solution</summary>
#
# Let the trace be positive, or else take $-A$. If some $\lambda_q \le 0$, the trace is at most
# $\lambda_1 + \dots + \lambda_{q-1}$, whose square is at most $(q - 1)\sum\lambda_i^2$ by
# Cauchy-Schwarz. That contradicts the inequality.
#
# </details>
#
# **3.** *(computer)* Fit ellipses to twenty noisy circles. Compare the spread of their angles
# with the standard error that is reported.

# %% tags=["hide-cell"]
# Solution
fits = [ellipses.geometric(Cloud.of(arc(350, 40, 0.05, seed))) for seed in range(20)]
angles = [ellipses.shape(fit.variety, fit.cloud).angle for fit in fits]
reported = [ellipses.covariance(fit, 0.05)[0]["angle"] for fit in fits]
assert np.std(angles) > 0.6 and np.isclose(np.median(reported), np.pi / np.sqrt(12))
