# %% [markdown]
# # 6c · Constraints on the parameters
#
# A curve of degree 6 has 27 parameters, and thirty noisy points cannot pin them down. But often we
# know more than the degree: a symmetry, a kind of curve, a point that it must pass through. What is
# that knowledge worth?

# %%
import matplotlib.pyplot as plt
import numpy as np
from sympy.abc import x, y

from varietyfit.algebraic import Cloud
from varietyfit.geometric import ModelClass
from varietyfit.nearest import distance
from varietyfit.noise import observe
from varietyfit.plotting import BLUE, RED, draw, sample_curve, use_book_style
from varietyfit.variety import named_curve

use_book_style()
rng = np.random.default_rng(0)
rose, box = named_curve("rose"), [-1, 1, -1, 1]
petals = sample_curve(rose, box, 30, sigma=0.01, rng=1)


def show_rose(variety, ax=None, **style):
    """A fit over the true rose and its thirty points."""
    ax = draw(rose, box, ax, color="black", linewidth=0.7, label="true")
    ax.plot(*petals.T, "ko", mfc="none", label="data")
    draw(variety, box, ax, **style).figure.legend(loc="outside right center")
    plt.show()


free = ModelClass.of(2, degree=6).geometric(Cloud.of(petals))
show_rose(free.variety, color=RED, linestyle="-.", label="any sextic")

# %% [markdown]
# The free sextic (a curve of degree 6) passes closer to the points than the rose does, yet it loses
# the petals that have few points. The paper has only a heading for this subject; the chapter is
# ours.
#
# **Goals.** Confine a fit to chosen terms, and make it pass through given points. Keep both
# accurate far from the origin.
#
# **Prerequisites.** Direct fits ([4a](4a_algorithms_algebraic.ipynb)), the geometric fit
# ([4b](4b_algorithms_geometric.ipynb)) and `ModelClass`
# ([4c2](4c2_algorithms_any_dimension.ipynb)).
#
# ## Chosen terms
#
# Many kinds of knowledge say that the equation is a combination of a few polynomials:
#
# | model | terms |
# |---|---|
# | circle | $x^2 + y^2,\ x,\ y,\ 1$ |
# | graph of a cubic | $y,\ x^3,\ x^2,\ x,\ 1$ |
# | conic symmetric about both axes | $x^2,\ y^2,\ 1$ |
#
# Then $\theta = B\alpha$, where the columns of $B$ hold the terms' coefficients and $\alpha$ is
# the unknown. All our fits accept such a basis, so there is no new algorithm to write. First we
# read the terms. A symbol means the data's column of that name. Failing that, $x, y, z$ mean the
# first three columns.
#
# The next cells are exported to the library: after editing one, save, run `make notebooks` and
# restart the kernel to carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.constraints
"""Linear constraints on the parameters: chosen terms, and points that the model must contain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from varietyfit.algebraic import Cloud
from varietyfit.equations import as_fractions, default_names, read_polynomials, shift_exactly
from varietyfit.geometric import ModelClass
from varietyfit.lowrank import null_space
from varietyfit.points import EPS, Array, FitError, Frame, as_points, as_real, require_points
from varietyfit.polynomials import Monomials
from varietyfit.solver import Solution, Span, solve
from varietyfit.variety import Variety


def read_terms(terms: Any, q: int, names: Sequence[object] | None) -> tuple[Monomials, Any]:
    """Monomials and exact coefficients (n, count) of terms in the columns' names, or x, y, z."""
    terms = list(terms) if np.iterable(terms) and not isinstance(terms, str) else [terms]
    found, default = set(read_polynomials(terms)[2]), default_names(q)
    own = default if names is None else tuple(map(str, names))
    if found <= set(own):
        return read_polynomials(terms, own)[:2]
    if found <= set(default) and all(a == b or a not in default for a, b in zip(own, default)):
        return read_polynomials(terms, default)[:2]  # no column goes by another's default name
    raise FitError(
        f"The terms use {', '.join(sorted(found))}, but the points' columns are called "
        f"{', '.join(own)}, in that order: write the terms in those symbols."
    )


# %% [markdown]
# The terms are in the user's coordinates, and we compute in the data's frame. If the data sit near
# $x = 10^6$, then $x^3 = (10^6 + u)^3$ hardly differs from $10^{18}$: in floating point all the
# terms look like the constant, and the span is lost. So we shift in exact fractions, as in
# [2b2](2b2_framework_equations.ipynb), subtract the terms from one another until they are plainly
# different, and only then round.


# %%
# export to varietyfit.constraints
def eliminate(exact: Any) -> Any:
    """Independent columns with the same span, by exact Gauss-Jordan with the largest pivots."""
    exact, done = exact.copy(), 0
    while (rest := np.abs(exact[:, done:])).any():
        row, column = np.unravel_index(rest.argmax(), rest.shape)
        exact[:, [done, done + column]] = exact[:, [done + column, done]]
        pivot = exact[:, done] / exact[row, done]
        touched = np.ix_(pivot != 0, exact[row] != 0)
        exact[touched] -= np.outer(pivot[pivot != 0], exact[row, exact[row] != 0])
        exact[:, done], done = pivot, done + 1
    return exact[:, :done]


def extents(cloud: Cloud) -> Array:
    """A column (q, 1) with the size of each coordinate in the frame; 1 where it is constant."""
    sizes = np.abs(cloud.w).max(axis=1, keepdims=True)
    return np.where(sizes > 100 * cloud.frame.roundoff, sizes, 1.0)


def span_in_frame(phi: Monomials, exact: Any, cloud: Cloud) -> Array:
    """A well-conditioned basis, in the cloud's frame, for polynomials in the user's coordinates."""
    units = 2.0 ** np.round(np.log2(extents(cloud) * cloud.frame.scale))
    shifted = shift_exactly(phi, exact, as_fractions(cloud.frame.center), Fraction(1))
    stretch = (as_fractions(units.T) ** np.array(phi.powers, dtype=object)).prod(axis=1)
    basis = eliminate(shifted * stretch[:, None]).astype(float)
    return np.asarray(basis / phi(units / cloud.frame.scale))


# %% [markdown]
# ## Given points
#
# The model contains a point $p$ when $\phi(p)^\top B\alpha = 0$. That is one linear condition, and
# one step of elimination removes a column of $B$.


# %%
# export to varietyfit.constraints
def read_through(through: ArrayLike, q: int) -> Array:
    """Check the points, (k, q) or just one, that a model must contain."""
    array = np.atleast_2d(as_real(through, "through"))
    if array.ndim != 2 or array.shape[1] != q or not array.size or not np.isfinite(array).all():
        raise FitError(f"through needs one point or a list of them, each of {q} finite numbers.")
    return as_points(array)


def narrow(phi: Monomials, basis: Array, frame: Frame, through: Array) -> Array:
    """A basis of those polynomials in the span of `basis` that vanish at the points (k, q).

    The bases are in the frame and the points in the user's coordinates. Each point costs one
    column, unless the polynomials that are left vanish there already.
    """
    w, bound = frame.enter(through), np.abs(basis)
    if np.abs(w).max() > 10.0 ** (100 / phi.degree):
        raise FitError("A point in through is so far from the data that its powers overflow.")
    blurs = phi(np.abs(w) + 30 * frame.roundoff) * (1 + 100 * EPS) - phi(np.abs(w))
    for powers, blur in zip(phi(w).T, blurs.T):
        values = powers @ basis
        if (np.abs(values) > blur @ bound).any():
            pivot = np.where(np.abs(values) > blur @ bound, np.abs(values), 0).argmax()
            shares = values / values[pivot]
            basis = np.delete(basis - np.outer(basis[:, pivot], shares), pivot, axis=1)
            bound = np.delete(bound + np.outer(bound[:, pivot], np.abs(shares)), pivot, axis=1)
    return basis


# %% [markdown]
# A constrained class is a `ModelClass` with a narrower basis.


# %%
# export to varietyfit.constraints
@dataclass(frozen=True, eq=False)
class Constrained(ModelClass):
    """Hypersurfaces whose equation combines given `terms` and vanishes at the points `through`."""

    terms: Any = None  # exact coefficients (n, k), in the user's coordinates
    through: Array | None = None

    @property
    def name(self) -> str:
        name = super().name + " with these terms" * (self.terms is not None)
        return name + " through the given points" * (self.through is not None)

    @property
    def needed(self) -> int:
        size = self.phi.n if self.terms is None else self.terms.shape[1]
        return max(size - self.codim - (0 if self.through is None else len(self.through)), 1)

    def basis(self, cloud: Cloud) -> Array:
        phi = self.phi
        if self.terms is None:
            basis = np.eye(phi.n) / phi(extents(cloud))
        else:
            basis = span_in_frame(phi, self.terms, cloud)
        if self.through is not None:
            basis = narrow(phi, basis, cloud.frame, self.through)
        if basis.shape[1] <= self.codim:
            raise FitError(
                f"The constraints leave no parameter of {self.name} to fit: give more terms, "
                "fewer points in through, or a higher degree."
            )
        return basis

    def exact(self, cloud: Cloud) -> Variety | None:
        basis = self.basis(cloud)
        require_points(cloud.w.T, basis.shape[1] - 1, self.name)
        theta = null_space(self.phi, cloud.triangle(self.phi), cloud.frame, basis)
        if theta.shape[1] > 1:
            raise FitError(
                f"The points leave {self.name} undetermined: {theta.shape[1]} independent "
                "equations vanish on them. Add points in other places, or choose a simpler model."
            )
        return Variety(self.phi, theta, cloud.frame, self.dim) if theta.size else None


# %% [markdown]
# A curve in space has several equations, and each must vanish at the given points, which we call
# *pins*. A first fit, with the pins as ordinary data, settles the degree of each equation. We then
# narrow each one's basis, and solve again.


# %%
# export to varietyfit.constraints
class Pinned(Constrained):
    """Varieties of several equations, such as curves in space, through given points."""

    def joined(self, cloud: Cloud) -> Cloud:
        """The data and the given points as one cloud; these count as the best-measured data."""
        assert self.through is not None
        pins, root = cloud.frame.enter(self.through), cloud.root
        if root is not None:
            sizes = np.linalg.norm(root, axis=1).min(axis=1)
            root = np.dstack([root, *[np.diag(sizes if sizes.any() else sizes + 1)] * len(pins.T)])
        return Cloud(cloud.frame, np.hstack([cloud.w, pins]), root, missing=cloud.missing)

    def exact(self, cloud: Cloud) -> Variety | None:
        self.basis(cloud)  # raises if the given points alone decide the model
        require_points(cloud.w.T, self.needed, self.name)
        return ModelClass(self.q, self.degree, self.dim).exact(self.joined(cloud))

    def direct(self, cloud: Cloud, method: str) -> tuple[Variety, float | None]:
        raise FitError(f'through with dim={self.dim} needs method="geometric", not "{method}".')

    def geometric(self, cloud: Cloud, start: Variety | None = None) -> Solution:
        """Fit with the given points as data, to choose the equations; then pin each equation."""
        assert self.through is not None
        exact = self.exact(cloud)
        free = ModelClass(self.q, self.degree, self.dim).geometric(self.joined(cloud), start)
        assert isinstance(free.family, Span)
        bases = [narrow(self.phi, basis, cloud.frame, self.through) for basis in free.family.bases]
        freedom = free.family.freedom - len(free.params) + sum(b.shape[1] for b in bases)
        if freedom < 0 or any(b.shape[1] <= k for k, b in enumerate(bases)):
            raise FitError("The data's simplest equations cannot hold all the points in through.")
        family = Span(self.phi, bases, freedom)
        theta = free.family.theta(free.params[None])[0]
        solution = solve(family, cloud, family.params_of(theta))
        if exact is not None:
            return replace(solution, variety=exact, u=0 * cloud.w, cost=0.0, converged=True)
        if not np.isfinite(solution.cost):
            raise FitError(f"No start led to {self.name}: check that they lie near the data.")
        return solution


# %% [markdown]
# ## The rose, with its symmetry
#
# The rose has the symmetries of a square. A polynomial that has them too is a polynomial in
# $r^2 = x^2 + y^2$ and $x^2 y^2$, which leaves six terms up to degree 6. We judge a fit both ways:
# it should come near all of the true curve, and have no branches far from it.


# %%
def with_terms(terms, through=None):
    """The class of plane curves with these terms."""
    phi, exact = read_terms(terms, 2, None)
    return Constrained(2, phi.degree, 1, exact, through)


def error(variety):
    """The root mean square distance from the rose to a curve in the box, and back."""
    there = distance(variety, sample_curve(rose, box, 200, even=True))
    back = distance(rose, sample_curve(variety, box, 200, even=True))
    return np.sqrt(np.mean(np.r_[there, back] ** 2))


r2 = x**2 + y**2
square = [r2**3, r2 * x**2 * y**2, r2**2, x**2 * y**2, r2, 1]
symmetric = with_terms(square, through=np.zeros((1, 2))).geometric(Cloud.of(petals))
print(f"parameters: {free.family.freedom} free, {symmetric.family.freedom} constrained")
assert free.misfit < symmetric.misfit
assert error(symmetric.variety) < 0.01 and error(free.variety) > 5 * error(symmetric.variety)
show_rose(symmetric.variety, color=BLUE, linestyle="--", label="symmetric")

# %% [markdown]
# With the symmetry and the centre imposed, a point on one petal tells us about all four. The misfit
# is larger, and yet the curve is more than five times nearer to the truth.
#
# ## Far from the origin
#
# A graph with exact $x$ ([6b](6b_extensions_missing_data.ipynb)) is polynomial regression, which
# gives us an independent answer. We move the data a million units away, and still get it.

# %%
s = np.linspace(0, 4, 25)
heights = np.sin(s) + 0.05 * rng.normal(size=25)
seen = observe(np.column_stack([s + 1e6, heights]), sigma=[0, 1])
graph = seen.fit(with_terms([y, x**3, x**2, x, 1]))[1]
assert np.isclose((graph.misfit / seen.unit) ** 2, np.polyfit(s, heights, 3, full=True)[1][0])
graph.variety

# %% [markdown]
# The misfit is that of `np.polyfit` on the unshifted data, and the equation is printed about a
# nearby origin, where its digits mean something.
#
# ## A line in space through a point
#
# The best line through $p$ follows the first singular vector of the points taken about $p$.

# %%
track, pin = np.outer(s, [1, 2, 2]) + 0.1 * rng.normal(size=(25, 3)), np.array([[0.0, 0.0, 0.5]])
line = Pinned(3, 1, 1, through=pin).geometric(Cloud.of(track))
assert distance(line.variety, pin) < 1e-10
assert np.isclose(line.misfit, np.linalg.norm(np.linalg.svd(track - pin)[1][1:]))

# %% [markdown]
# Our line has the same misfit, and passes through $p$ to within rounding.
#
# ## Summary
#
# - Chosen terms and given points both confine $\theta$ to a subspace, and every fit works there.
# - Shifting the terms exactly keeps that subspace at any offset.
# - A true constraint raises the misfit, and as a rule brings the fit nearer to the truth.
# - The next constraint, boundedness, is not linear: see [6c2](6c2_extensions_bounded.ipynb).
#
# ## Exercises
#
# **1.** *(pencil)* Which of the three rows in the table of terms give a fit that moves with the
# data when they are shifted?
#
# <details><summary>Solution</summary>
#
# The first two: shifting any of their terms gives a combination of the same terms. In the third,
# $(x + a)^2$ needs the term $x$, so the axes of symmetry stay where they are.
#
# </details>
#
# **2.** *(computer)* Fit a circle through the origin to noisy points of $(x - 1)^2 + y^2 = 1$, once
# with `through` and once by leaving out a term.

# %% tags=["hide-cell"]
# Solution
ring = Cloud.of(np.column_stack([1 + np.cos(s), np.sin(s)]) + 0.03 * rng.normal(size=(25, 2)))
one = with_terms([r2, x, y, 1], through=np.zeros((1, 2))).geometric(ring)
assert np.isclose(one.misfit, with_terms([r2, x, y]).geometric(ring).misfit)

# %% [markdown]
# **3.** *(computer)* A false constraint shows in the misfit. Shift the rose's points by 0.1 in $x$
# and impose the symmetry about the origin again.

# %% tags=["hide-cell"]
# Solution
wrong = with_terms(square).geometric(Cloud.of(petals + [0.1, 0]))
assert wrong.misfit > 2 * symmetric.misfit
