# %% [markdown]
# # 6c2 · Bounded models
#
# The outline of a cell or a stone is closed. The best curve through points on it need not be. Can
# we ask for a model that does not run off to infinity?

# %%
import matplotlib.pyplot as plt
import numpy as np
from sympy.abc import x, y

from varietyfit.algebraic import Cloud
from varietyfit.geometric import ModelClass
from varietyfit.plotting import BLUE, RED, draw, use_book_style

use_book_style()
angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
outline = np.column_stack([1.5 * np.cos(angles), np.sin(angles) + 0.5 * np.cos(2 * angles)])
outline += 0.04 * np.random.default_rng(0).normal(size=outline.shape)
stone, box = Cloud.of(outline), [-6, 6, -5.5, 5.5]
free = ModelClass.of(2, degree=4).geometric(stone)

ax = draw(free.variety, box, color=RED, linestyle="-.", label="any quartic")
ax.plot(*outline.T, "k.", label="data")
ax.figure.legend(loc="outside upper center", ncols=2)
plt.show()

# %% [markdown]
# The best curve of degree 4 follows the points, but it does not close round them, and it has more
# branches where there are no points at all. The paper has only a heading here; the chapter is ours.
#
# **Goals.** Prove a model bounded from its coefficients. Fit among bounded models with the same
# solver. Understand why a best bounded model may not exist.
#
# **Prerequisites.** Families ([4b](4b_algorithms_geometric.ipynb)), linear constraints
# ([6c](6c_extensions_constraints.ipynb)) and positive definite matrices.
#
# ## The leading form decides
#
# Far out, $R$ is ruled by its terms of highest degree, the *leading form* $R_d$. If $R_d > 0$ in
# every direction, then $R > 0$ outside some ball and the model is bounded (or *compact*: a variety
# is always closed). If $R_d$ takes both signs, so does $R$ on every large sphere, and the model is
# unbounded. For odd $d$ that always happens, since $R_d(-w) = -R_d(w)$.
#
# Let $v(w)$ hold the monomials of degree $d/2$. Any form of even degree is $v^\top G v$ for some
# symmetric *Gram matrix* $G$, and a positive definite $G$ proves it positive. By a theorem of
# Hilbert every positive form has such a $G$ if $q = 2$, if $d = 2$, or if $q = 3$ and $d = 4$. In
# all other cases some have none, and we cannot prove those bounded.
#
# The next cells are exported to the library: after editing one, save, run `make notebooks` and
# restart the kernel to carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.bounded
"""Bounded models, and `constrained`, which chooses among all the constrained classes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from varietyfit.algebraic import Cloud, taubin
from varietyfit.constraints import (
    Constrained,
    Pinned,
    eliminate,
    extents,
    read_terms,
    read_through,
)
from varietyfit.geometric import ModelClass, coefficients_in
from varietyfit.points import Array, FitError
from varietyfit.polynomials import Monomials, as_degree, bombieri
from varietyfit.projection import combine, dot, foot
from varietyfit.solver import Family, Solution, Span, solve
from varietyfit.variety import Variety


@cache
def squares(phi: Monomials) -> Array:
    """The map (n, h, h) from a Gram matrix G to the form vᵀ G v, scaled so that I gives |w|ᵈ."""
    half = np.flatnonzero(2 * phi.degrees == phi.degree)
    powers, weights = np.array(phi.powers)[half], bombieri(phi)[phi.degree // 2, half] ** -0.5
    table = np.zeros((phi.n, len(half), len(half)))
    for i, j in np.ndindex(table.shape[1:]):
        table[phi.row_of[tuple(powers[i] + powers[j])], i, j] = weights[i] * weights[j]
    return table


# %% [markdown]
# Above degree 2 a form has many Gram matrices, since $x^2 \cdot y^2 = xy \cdot xy$. We look for the
# most definite one: the largest $t$ for which some $G - tI$ is positive semidefinite. The problem
# is convex. Adding $\mu \log\det(G - tI)$ to $t$ keeps Newton's method inside the allowed set, and
# we let $\mu$ shrink to zero.


# %%
# export to varietyfit.bounded
def best_gram(phi: Monomials, theta: Array) -> Array:
    """Of the Gram matrices of R's leading form, the one with the greatest least eigenvalue.

    We maximise t + μ log det(G - t I) by damped Newton steps, for ever smaller μ.
    """
    table = squares(phi)[phi.degrees == phi.degree]
    h, flat = table.shape[1], table.reshape(len(table), -1)
    gram = np.linalg.lstsq(flat, theta[phi.degrees == phi.degree])[0].reshape(h, h)
    if h * (h + 1) == 2 * len(flat) or not (size := np.abs(gram).max()):
        return np.asarray(gram)
    eye = np.eye(h * h).reshape(h * h, h, h)
    others = scipy.linalg.null_space(np.vstack([flat, (eye - eye.mT).reshape(h * h, -1)]))
    moves = np.concatenate([others.T.reshape(-1, h, h), -np.eye(h)[None]])  # the last raises t
    t, mu = -2.0 * h, 1.0
    slack = gram / size - t * np.eye(h)
    for _ in range(300):
        values, vectors = np.linalg.eigh(slack)
        if mu < 1e-9 or values[0] < 1e-13:
            break
        whiten = vectors / np.sqrt(values)
        scaled = whiten.T @ moves @ whiten
        gradient = scaled.trace(axis1=1, axis2=2) + np.eye(len(moves))[-1] / mu
        inverse = np.linalg.inv(np.linalg.qr(scaled.reshape(len(moves), -1).T, mode="r"))
        length = float(np.linalg.norm(gradient @ inverse))
        step = inverse @ (gradient @ inverse) / (1 + length)
        slack, t = slack + np.tensordot(step, moves, 1), t + step[-1]
        mu = mu / 10 if length < 1 else mu
    return np.asarray(size * (slack + t * np.eye(h)))


# %%
# export to varietyfit.bounded
def is_bounded(variety: Variety, cloud: Cloud) -> bool:
    """Is the leading form of a hypersurface fitted to the cloud definite, beyond rounding?

    True proves that the variety is compact. False leaves it open.
    """
    phi = variety.phi
    theta = (coefficients_in(variety, cloud, phi) * phi(extents(cloud)))[:, 0]
    gram = best_gram(phi, theta * np.sign(theta[0]) / np.abs(theta).max())
    return bool(np.linalg.eigvalsh(gram)[0] > 1e3 * cloud.frame.roundoff / extents(cloud).min())


# %%
assert is_bounded(Variety.from_equations(x**4 - 1.99 * x**2 * y**2 + y**4 - 1), stone)
assert not is_bounded(Variety.from_equations(x**4 - 2.01 * x**2 * y**2 + y**4 - 1), stone)
assert not is_bounded(free.variety, stone)

# %% [markdown]
# The test is sharp: $x^4 - k x^2 y^2 + y^4$ is positive just when $k < 2$, and it tells 1.99 from
# 2.01.
#
# ## A family of bounded models
#
# Writing $G = AA^\top$ makes the form nonnegative for every $A$. That is not quite enough. Ellipses
# fitted to a hyperbola's points grow ever longer, towards a parabola, and none of them is best: the
# positive forms are an open set. We close it with a margin $\varepsilon$,
#
# $$R_d(w) = \|A^\top v(w)\|^2 + \varepsilon\, s\, \|w\|^d,$$
#
# where $s$ is the typical slope of the rest of $R$ at the data, so that scaling $R$ changes
# nothing. With chosen terms, the form is projected onto those that they allow. For a symmetry that
# is an average over mirror images, which keeps it positive. In every case the result is checked.


# %%
# export to varietyfit.bounded
class Coercive(Family):
    """Equations in a span whose leading form is a sum of squares plus `margin` × slope × |w|ᵈ.

    The parameters are the coefficients of the lower terms, then the factor A of G = A Aᵀ.
    """

    def __init__(self, phi: Monomials, cloud: Cloud, basis: Array, margin: float) -> None:
        self.phi, self.codim, self.freedom, self.margin = phi, 1, basis.shape[1] - 1, margin
        self.stretch = phi(np.ones((phi.q, 1)) if cloud.root is None else extents(cloud))
        top = np.sqrt(bombieri(phi)[-1])[:, None]  # lengths that no rotation changes
        basis = np.linalg.qr(basis * self.stretch)[0]
        u, singular, vt = np.linalg.svd(top * basis)
        rank, basis = int((singular > 1e-10).sum()), basis @ vt.T / self.stretch
        if not 0 < rank < basis.shape[1]:
            raise FitError("bounded=True needs terms of the highest degree and lower ones too.")
        self.low = taubin(cloud, phi, basis[:, rank:])[1]
        lift = basis[:, :rank] / singular[:rank] @ (top * u[:, :rank]).T  # form to polynomial
        triangle, self.slopes = cloud.triangle(phi), cloud.slopes(phi)
        lift -= self.low @ np.linalg.lstsq(triangle @ self.low, triangle @ lift)[0]
        self.table: Array = np.tensordot(lift, squares(phi), 1)
        self.ball: Array = self.table.trace(axis1=1, axis2=2)

    def parts(self, params: Array) -> tuple[Array, Array, Array]:
        """A, the polynomial before the margin is added, and its root mean square slope."""
        k, h = self.low.shape[1], self.table.shape[1]
        factor = params[:, k:].reshape(-1, h, h)
        core = params[:, :k] @ self.low.T + np.tensordot(factor @ factor.mT, self.table.T, 2)
        return factor, core, np.linalg.norm(core @ self.slopes.T, axis=1, keepdims=True)

    def theta(self, params: Array) -> Array:
        _, core, slope = self.parts(params)
        return (core + self.margin * slope * self.ball)[..., None]

    def tangents(self, params: Array) -> Array:
        factor, core, slope = self.parts(params)
        upper = 2 * np.einsum("nik,skj->sijn", self.table, factor)
        lower = np.broadcast_to(self.low.T, (len(params), *self.low.T.shape))
        rows = np.concatenate([lower, upper.reshape(len(params), -1, self.phi.n)], axis=1)
        growth = rows @ (core @ self.slopes.T @ self.slopes / slope)[..., None]
        return np.asarray(rows + self.margin * growth * self.ball)[:, :, None]

    def tidy(self, params: Array) -> Array:
        lower = np.arange(params.shape[1]) < self.low.shape[1]
        return np.asarray(params / self.parts(params)[2] ** np.where(lower, 1, 0.5))

    def near(self, theta: Array, floor: float) -> Array:
        """Starts for R and -R: eigenvalues of G raised to a floor, lower terms kept or refitted."""
        starts = []
        for r in np.outer([1, -1], theta / np.linalg.norm(self.slopes @ theta)):
            values, vectors = np.linalg.eigh(best_gram(self.phi, r * self.stretch[:, 0]))
            rest = r - np.tensordot(self.table, vectors * values @ vectors.T, 2)
            lower = np.linalg.lstsq(self.low, rest)[0]
            least = floor * np.abs(values).max() + self.margin / 10
            factor = (vectors * np.sqrt(np.maximum(values - self.margin, least))).ravel()
            starts += [np.r_[lower, factor], np.r_[0 * lower, factor]]
        return np.array(starts)


# %% [markdown]
# When the constraint binds, the fit lies at the *edge* of the family, where $A$ loses rank and so
# does the Jacobian $J$. The solver's model of the cost, $J^\top J$, then promises gains beyond the
# edge, and it would never call its minimum converged. We add the curvature that it lacks and ask
# again.


# %%
# export to varietyfit.bounded
def at_rest(family: Coercive, solution: Solution) -> bool:
    """Is this a minimum, once the curvature of A ↦ A Aᵀ is added to the solver's JᵀJ?"""
    cloud, params, phi = solution.cloud, solution.params[None], family.phi
    powers = phi(foot(cloud.w, cloud.root, solution.u))
    normals = phi.derivatives @ family.theta(params)[0, :, 0] @ powers
    normals = normals if cloud.root is None else combine(normals, cloud.root)
    pull = -powers @ (dot(solution.u, normals) / (dot(normals, normals) + 1e-300))[0]  # by θ
    values, vectors = np.linalg.eigh(np.tensordot(pull, family.table, 1))
    bend = np.kron(2 * vectors * np.maximum(values, 0) @ vectors.T, np.eye(len(values)))
    assert solution.normal is not None
    ridge = 0.1 * solution.cost + 1e-14 * solution.normal.trace()
    hessian = solution.normal + ridge * np.eye(params.size)
    hessian[-len(bend) :, -len(bend) :] += bend
    gradient = family.tangents(params)[0, :, 0] @ pull
    return bool(gradient @ np.linalg.solve(hessian, gradient) < 1e-6 * solution.cost)


# %% [markdown]
# The same loss of rank makes $A$ useless for standard errors. So once the fit is found, we describe
# it by the parameters of the unconstrained family, and take the Jacobian with respect to those.


# %%
# export to varietyfit.bounded
def restate(solution: Solution, family: Family) -> Solution:
    """The same model as a member of a span that contains it."""
    assert isinstance(family, Span)
    params = family.params_of(solution.variety.coefficients)[0]
    return replace(solution, family=family, params=params, normal=None)


# %% [markdown]
# Which margin? If the free fit is bounded, none. Otherwise we start with a generous one, and cut it
# tenfold for as long as that lowers the misfit by 10%. The model grows only if the data ask for it.

# %%
# export to varietyfit.bounded
MARGINS = (3e-2, 3e-3, 3e-4, 3e-5, 3e-6)


class Bounded(Constrained):
    """Compact hypersurfaces: those whose leading form is definite."""

    @property
    def name(self) -> str:
        return "a bounded" + super().name[1:]

    def exact(self, cloud: Cloud) -> Variety | None:
        exact = super().exact(cloud)
        return exact if exact is not None and is_bounded(exact, cloud) else None

    def direct(self, cloud: Cloud, method: str) -> tuple[Variety, float | None]:
        raise FitError(f'bounded=True needs method="geometric", not "{method}".')

    def geometric(self, cloud: Cloud, start: Variety | None = None) -> Solution:
        """The free fit if it is bounded. Else shrink the margin while the misfit falls by 10%."""
        loose = Constrained(self.q, self.degree, self.dim, self.terms, self.through)
        free = loose.geometric(cloud, start)
        if is_bounded(free.variety, cloud):
            return free
        basis, best = self.basis(cloud), None
        guides = [free.variety.coefficients[:, 0], *taubin(cloud, self.phi, basis)[1].T[:2]]
        for margin in MARGINS:
            family = Coercive(self.phi, cloud, basis, margin)
            starts = np.vstack([family.near(guide, 0.01) for guide in guides])
            solution = solve(family, cloud, starts, float(np.sqrt(free.cost / len(cloud))) + 1e-3)
            if not np.isfinite(solution.cost) or not is_bounded(solution.variety, cloud):
                break
            if best is not None and solution.misfit > 0.9 * best.misfit:
                break
            best = replace(solution, converged=solution.converged or at_rest(family, solution))
            guides = [best.variety.coefficients[:, 0], guides[0]]
            if 0.9 * best.misfit < free.misfit:
                break
        if best is None:
            raise FitError(
                f"No start led to {self.name}. The terms of highest degree must combine into a "
                "form that is positive in every direction: add terms, or drop bounded=True."
            )
        return restate(best, free.family)


# %% [markdown]
# One function chooses among the classes of this chapter and the last, and refuses by name what
# cannot be combined.


# %%
# export to varietyfit.bounded
def constrained(
    q: int,
    degree: int | None = None,
    dim: int | None = None,
    terms: Any = None,
    through: ArrayLike | None = None,
    bounded: bool = False,
    names: Sequence[object] | None = None,
) -> ModelClass:
    """The class of models in q variables that obey the constraints; with none, a `ModelClass`.

    Parameters
    ----------
    q, degree, dim : int
        With `terms`, the degree is theirs and may be left out.
    terms : list of SymPy polynomials, optional
        They span the equation. Write them in the `names` of the columns, or in x, y, z
        (w1, w2, ... for q > 3).
    through : array_like, (q,) or (k, q), optional
        Points that the model must contain.
    bounded : bool
        Ask for a compact hypersurface.
    names : sequence, optional

    Examples
    --------
    >>> from sympy.abc import x, y
    >>> circles = constrained(2, terms=[x**2 + y**2, x, y, 1], through=[0, 0])
    >>> circles.geometric(Cloud.of([[2, 0], [1, 1], [1, -1]])).variety
    A curve in the plane, of degree 2
      x**2 + y**2 - 2*x = 0
    """
    if not isinstance(bounded, bool | np.bool_):
        raise FitError(f"bounded must be True or False, not {bounded!r}.")
    if terms is not None:
        phi, terms = read_terms(terms, q, names)
        if degree is not None and as_degree(degree) != phi.degree:
            raise FitError(f"The terms have degree {phi.degree}, not {degree}: leave degree out.")
        degree, terms = phi.degree, eliminate(terms)
    elif degree is None:
        raise FitError("through and bounded need a degree, or terms.")
    model = ModelClass.of(q, degree, dim)
    pins = None if through is None else np.unique(read_through(through, q), axis=0)
    if terms is None and pins is None and not bounded:
        return model
    if model.codim > 1 and (bounded or terms is not None):
        option = "bounded=True" if bounded else "terms"
        raise FitError(f"{option} describes one equation, so dim must be {q - 1}, not {dim}.")
    if bounded and model.degree % 2:
        raise FitError(
            f"bounded=True needs an even degree. A polynomial of odd degree, such as {degree}, "
            "has opposite signs far out in opposite directions, so its zeros reach infinity."
        )
    kind = Bounded if bounded else Pinned if model.codim > 1 else Constrained
    return kind(q, model.degree, model.dim, terms, pins)


# %%
closed = constrained(2, degree=4, bounded=True).geometric(stone)
assert is_bounded(closed.variety, stone) and closed.converged and closed.misfit < 1.15 * free.misfit

ax = draw(free.variety, box, color=RED, linestyle="-.", linewidth=1, label="any quartic")
draw(closed.variety, box, ax, color=BLUE, label="bounded")
ax.plot(*outline.T, "k.", label="data")
ax.figure.legend(loc="outside upper center", ncols=3)
plt.show()

# %% [markdown]
# The outline has closed and no branch runs to infinity, for less than 15% more misfit. Bounded does
# not mean tight, though: there is a large loop above the stone, where there are no data.
#
# ## At the edge
#
# Now ask for the impossible: a bounded conic for points on a hyperbola.

# %%
s = np.linspace(-1.2, 1.2, 25)
branch = np.column_stack([np.cosh(s), np.sinh(s)])
edge = constrained(2, degree=2, bounded=True).geometric(Cloud.of(branch))
parabola = constrained(2, terms=[y**2, x, 1]).geometric(Cloud.of(branch))
print(f"misfit {edge.misfit:.3f}; the parabola's {parabola.misfit:.3f}")
assert parabola.misfit < edge.misfit < 1.15 * parabola.misfit

ax = draw(edge.variety, [-1, 32, -10, 10], color=BLUE, label="bounded")
draw(parabola.variety, [-1, 32, -10, 10], ax, color=RED, linestyle="-.", label="parabola")
ax.plot(*branch.T, "k.", ms=3, label="data")
ax.figure.legend(loc="outside upper center", ncols=3)
plt.show()

# %% [markdown]
# The answer is a long ellipse, nearly as good as the parabola that no ellipse can reach. Its far
# end is set by the margin and not by the data, so do not measure it. To measure an ellipse, use
# [6d2](6d2_extensions_ellipses.ipynb), which refuses such data.
#
# The standard errors and bands of [5b](5b_properties_sensitivity.ipynb) still work at the edge.
# They are those of an unconstrained curve in the same place: they take no credit for the
# constraint, and no account of the bias that it brings if the true curve is unbounded.
#
# ## Summary
#
# - A definite leading form makes a model compact, and a Gram matrix proves it. The degree must be
#   even.
# - A sum of squares with a margin is one more family for the one solver.
# - When the free fit is unbounded, the bounded one usually lies at the edge. Trust it near the
#   data.
#
# ## Exercises
#
# **1.** *(pencil)* The eight curve $y^2 - x^2 + x^4 = 0$ is compact. Does `is_bounded` prove it?
#
# <details><summary>Solution</summary>
#
# No. Its leading form $x^4$ vanishes along the $y$ axis, where the lower terms decide. Adding
# $\varepsilon y^4$ gives a provably bounded curve nearby, and subtracting it an unbounded one.
#
# </details>
#
# **2.** *(pencil)* Find all Gram matrices of $x^4 + y^4$ for $v = (x^2, \sqrt2\,xy, y^2)$.
#
# <details><summary>Solution</summary>
#
# The diagonal is $(1, a, 1)$ and the two corners are $-a$. The eigenvalues are $a$ and $1 \pm a$,
# so the least is greatest at $a = 1/2$. The obvious choice, $a = 0$, proves nothing.
#
# </details>
#
# **3.** *(computer)* Fit a bounded quartic to exact points of the eight curve. How near does it
# get?

# %% tags=["hide-cell"]
# Solution
eight = Cloud.of(np.column_stack([np.cos(angles + 0.05), np.sin(2 * angles + 0.1) / 2]))
solution = constrained(2, degree=4, bounded=True).geometric(eight)
assert is_bounded(solution.variety, eight) and solution.misfit < 1e-3
