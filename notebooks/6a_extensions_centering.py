# %% [markdown]
# # 6a · Centering
#
# To fit a line that need not pass through the origin, everybody subtracts the mean first and then
# fits a line through the origin. Is that a theorem or a habit?

# %%
import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
import scipy

from varietyfit.lowrank import lra
from varietyfit.plotting import BLUE, GREEN, RED, draw, use_book_style
from varietyfit.variety import Variety

use_book_style()
rng = np.random.default_rng(1)
along = np.linspace(-2.5, 2.5, 12)
D = np.array([3 + along, 3 - 0.5 * along]) + 0.3 * rng.normal(size=(2, 12))
mean = D.mean(axis=1)


def line_through(point):
    """The best line through a given point: subtract it, and approximate with rank one."""
    normal = lra(D - point[:, None], 1).theta[:, 0]
    return Variety.from_theta([*normal, -normal @ point], 2, 1)


fig, ax = plt.subplots(figsize=(6, 3.6))
ax.plot(*D, "ko", mfc="none", label="data")
ax.plot(*mean, "k+", ms=14, label="mean")
draw(line_through(np.zeros(2)), [0, 6.5, 0, 5], ax, color=RED, ls="-.", label="not centred")
draw(line_through(mean), [0, 6.5, 0, 5], ax, color=BLUE, ls="--", label="centred")
fig.legend(loc="outside right center")
plt.show()

# %% [markdown]
# Without centering, the best line through the origin points at the cloud and ignores its shape.
# With centering it looks right, and we shall prove that it *is* right.
#
# The paper has only a heading here. The two theorems are from Markovsky's slides, *Affine data
# modeling by low-rank approximation*, which state them without proof. The proofs are ours.
#
# **Goals.** Prove that the *two-stage procedure*, centering and then approximating, is optimal.
# Describe all the solutions.
#
# **Prerequisites.** Low-rank approximation by the SVD ([3](3_equivalence.ipynb)).
#
# ## The two-stage procedure is optimal
#
# This is a chapter about matrices, and as on the slides **the points are the columns** of
# $D \in \mathbb{R}^{q \times N}$. With $\mathbf{1}$ a column of $N$ ones, we look for an offset
# $c \in \mathbb{R}^q$ and a matrix $\hat D$ that
#
# $$\text{minimise} \quad \|D - c\mathbf{1}^\top - \hat D\|_F \quad \text{subject to} \quad
# \operatorname{rank} \hat D \le r. \tag{$*$}$$
#
# The columns of $c\mathbf{1}^\top + \hat D$ then lie in an affine set of dimension $r$: a line for
# $r = 1$, a plane for $r = 2$. Write $\mathcal{M}(D) = D\mathbf{1}/N$ for the mean and
# $\mathcal{C}(D) = D - \mathcal{M}(D)\mathbf{1}^\top$ for the centred matrix.
#
# **Theorem 1.** The mean $c = \mathcal{M}(D)$, with a best rank-$r$ approximation $\hat D$ of
# $\mathcal{C}(D)$, solves $(*)$.
#
# *Proof.* The rows of a centred matrix are orthogonal to $\mathbf{1}$, so by Pythagoras
# $\|E\|_F^2 = \|\mathcal{C}(E)\|_F^2 + N\|\mathcal{M}(E)\|^2$ for any $E$. For the error in $(*)$
# this reads
#
# $$\|D - c\mathbf{1}^\top - \hat D\|_F^2 = \|\mathcal{C}(D) - \mathcal{C}(\hat D)\|_F^2
# + N\,\|\mathcal{M}(D) - c - \mathcal{M}(\hat D)\|^2. \tag{$**$}$$
#
# Centering multiplies a matrix by $I - \mathbf{1}\mathbf{1}^\top/N$, which cannot raise its rank.
# So the first term is never less than the squared error of the best rank-$r$ approximation of
# $\mathcal{C}(D)$, and the second is never negative. The two-stage pair has exactly that error. ∎
#
# The second stage is the SVD of the *centred* matrix. The slides' first example says "of $D$",
# which gives the direction of the dash-dotted line above.
#
# `lra` describes a subspace by its equations. Here we want a basis $P$ of it, with $\hat D = PL$,
# so we keep the other part of the same SVD. The next cell is exported to the library: after
# editing such a cell, save, run `make notebooks` and restart the kernel to carry the edit into
# later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.centering
"""The best offset plus low-rank matrix. As in ``lra``, the points are the columns."""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from varietyfit.points import Array, FitError, as_real


@dataclass(frozen=True, eq=False)
class AffineFit:
    """A ``(q, N)`` matrix approximated by an offset plus a matrix of rank ``r``.

    Attributes
    ----------
    offset, basis, coefficients : ndarray
        The vector c ``(q,)`` and the factors P ``(q, r)`` and L ``(r, N)``.
    misfit : float
        The Frobenius norm of the error, weighted if the problem was.
    converged : bool
        Whether the answer passes the first-order test for a minimum. That does not prove it global.
    """

    offset: Array
    basis: Array
    coefficients: Array
    misfit: float
    converged: bool

    @property
    def approximation(self) -> Array:
        """The matrix c1ᵀ + PL, with any missing entries filled in."""
        return self.offset[:, None] + self.basis @ self.coefficients


# %% [markdown]
# A few checks on the arguments serve this chapter and the next. Then the theorem takes four lines.


# %%
# export to varietyfit.centering
def read_array(values: ArrayLike, name: str, ndim: int, gaps: bool = False) -> Array:
    """A float copy of an argument, which may hold NaN only if `gaps` is true."""
    array = as_real(values, f"the {name}").copy()
    if not array.size or (ndim >= 0 and array.ndim != ndim):
        kind = ("a number", "a vector", "a matrix", "an array")[ndim]
        raise FitError(f"The {name} must be {kind}, but has shape {array.shape}.")
    bad = np.isinf(array) if gaps else ~np.isfinite(array)
    if bad.any():
        raise FitError(
            f"Entry {np.argwhere(bad)[0].tolist()} of the {name} is not finite: correct it "
            "(only the matrix of weighted_affine_lra may have NaN for a missing entry)."
        )
    return array


def check_count(value: int, name: str, most: int, why: str) -> None:
    """Refuse anything but a whole number from 1 to `most`."""
    if not isinstance(value, int | np.integer) or not 1 <= value <= most:
        raise FitError(f"The {name} must be a whole number from 1 to {most} {why}, not {value!r}.")


def read_matrix(matrix: ArrayLike, rank: int, gaps: bool = False) -> Array:
    """The data matrix, checked against the rank."""
    data = read_array(matrix, "matrix", 2, gaps)
    check_count(rank, "rank", min(data.shape) - 1, f"for a matrix of shape {data.shape}")
    return data


def frobenius(values: Array) -> float:
    """The Frobenius norm, without overflow or underflow in the squares."""
    return float(scipy.linalg.norm(values.ravel()))


# %%
# export to varietyfit.centering
def affine_lra(matrix: ArrayLike, rank: int) -> AffineFit:
    """The best offset plus low-rank matrix: the mean, then the SVD of the centred matrix.

    Parameters
    ----------
    matrix : array_like, shape (q, N)
        One point in each column.
    rank : int
        The dimension of the affine set, less than both q and N.

    Returns
    -------
    AffineFit
        A global minimum. The offset is the mean, and the basis is orthonormal.

    Examples
    --------
    >>> fit = affine_lra([[0, 1, 2], [5, 7, 9]], rank=1)
    >>> fit.offset.tolist(), round(fit.misfit, 9)
    ([1.0, 7.0], 0.0)
    """
    data = read_matrix(matrix, rank)
    mean = data.mean(axis=1)
    left, singular, right = np.linalg.svd(data - mean[:, None], full_matrices=False)
    coefficients = singular[:rank, None] * right[:rank]
    return AffineFit(mean, left[:, :rank], coefficients, frobenius(singular[rank:]), True)


# %% [markdown]
# As a check, a general optimiser that knows nothing of means searches over $c$, $P$ and $L$
# together, from five random starts.

# %%
best = affine_lra(D, 1)
assert np.allclose(best.basis @ best.coefficients, lra(D - mean[:, None], 1).approximation)


def error(x):
    """The error of (*) for rank one, with c, P and L packed in one vector."""
    return (D - x[:2, None] - np.outer(x[2:4], x[4:])).ravel()


searches = [scipy.optimize.least_squares(error, rng.normal(size=16)) for _ in range(5)]
print(f"two-stage  misfit {best.misfit:.4f}")
for search in searches:
    print(f"   search  misfit {np.linalg.norm(search.fun):.4f}")
    assert np.isclose(np.linalg.norm(search.fun), best.misfit)
offsets = np.array([search.x[:2] for search in searches])
assert np.linalg.norm(offsets - mean, axis=1).min() > 0.01

# %% [markdown]
# All five reach the same misfit, yet none of their offsets is the mean. Theorem 2 says why.
#
# ## All the solutions
#
# **Theorem 2.** Let $\sigma_1 \ge \sigma_2 \ge \dots$ be the singular values of $\mathcal{C}(D)$,
# suppose that $\sigma_r > \sigma_{r+1}$, and let $PL$ be its best rank-$r$ approximation. The
# solutions of $(*)$ are exactly
#
# $$c(z) = \mathcal{M}(D) + Pz, \qquad \hat D(z) = P(L - z\mathbf{1}^\top),
# \qquad z \in \mathbb{R}^r.$$
#
# *Proof.* Each such pair is a solution, because $z$ cancels in $c\mathbf{1}^\top + \hat D$.
# Conversely, a solution must make both terms of $(**)$ as small as they can be. Thanks to the gap,
# the best approximation is unique and has rank $r$, so $\mathcal{C}(\hat D) = PL$. The columns of
# $\mathcal{C}(\hat D)$ are combinations of those of $\hat D$, whose rank is at most $r$; hence the
# columns of $\hat D$ span the same space as those of $P$. Their mean is therefore $-Pz$ for some
# $z$, which gives $\hat D = PL - Pz\mathbf{1}^\top$. The second term must vanish, and that gives
# $c = \mathcal{M}(D) + Pz$. ∎

# %%
P, L = best.basis * np.sign(best.basis[0]), best.coefficients * np.sign(best.basis[0])


def draw_solution(ax, z):
    """The solution c(z), D̂(z), and the approximation that the two add up to."""
    offset, low_rank = mean + P[:, 0] * z, P @ (L - z)
    assert np.isclose(np.linalg.norm(D - offset[:, None] - low_rank), best.misfit)
    ax.plot(*D, "ko", mfc="none", label="$D$")
    ax.plot(*(offset[:, None] + low_rank), ".--", color=BLUE, label=r"$c\mathbf{1}^\top + \hat D$")
    ax.plot(*low_rank, "x:", color=GREEN, label=r"$\hat D$")
    ax.plot(*offset, "s", color=RED, label="$c$")
    ax.annotate("", offset, (0, 0), arrowprops={"arrowstyle": "->", "color": RED})
    ax.set(title=f"$z = {z:g}$", xlabel="x", ylabel="y", xlim=(-6, 7), ylim=(-3, 5))
    ax.set_aspect("equal")


fig, axes = plt.subplots(1, 2, figsize=(9, 3))
for ax, z in zip(axes, [0, 2.5]):
    draw_solution(ax, z)
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
plt.show()

# %% [markdown]
# The offset (square) slides along the fitted line, while $\hat D$ (crosses) slides the other way
# along a parallel line through the origin. Their sum (dashed) does not move. What is not unique is
# the *description* of the line: any of its points will serve as the offset. Try it.


# %% tags=["nbval-ignore-output", "remove-output"]
@ipywidgets.interact(z=(-3.0, 3.0, 0.25))
def slide(z=0.0):
    draw_solution(plt.subplots(figsize=(5, 3.2))[1], z)
    plt.show()


# %% [markdown]
# The slides omit the gap $\sigma_r > \sigma_{r+1}$, and the theorem needs it. For the four points
# $(\pm 1, 0)$, $(0, \pm 1)$ the two singular values are equal, and *every* line through the origin
# is optimal, not just the one that the SVD happens to return.

# %%
cross = np.array([[1, -1, 0, 0], [0, 0, 1, -1]])
for angle in np.linspace(0, np.pi, 7):
    normal = np.array([np.cos(angle), np.sin(angle)])
    assert np.isclose(np.linalg.norm(normal @ cross), affine_lra(cross, 1).misfit)

# %% [markdown]
# ## Summary
#
# - In the plain Frobenius norm, centering and then approximating is optimal: `affine_lra`.
# - Given a gap in the singular values, the fitted affine set is unique, and the offset may be any
#   point of it.
# - The proof needs a norm in which centering is an orthogonal projection, and a set of matrices
#   that centering maps into itself. [6a2](6a2_extensions_offsets.ipynb) takes each away in turn.
#
# ## Exercises
#
# **1.** *(pencil)* Suppose that each point has one weight $w_j$ for all its coordinates, which
# multiplies its column of the error. Show that two stages suffice again, with the right mean.
#
# <details><summary>Solution</summary>
#
# Use the mean $\sum_j w_j^2 d_j / \sum_j w_j^2$. Centering with it is an orthogonal projection for
# the inner product $\sum_j w_j^2 x_j y_j$ of rows, so $(**)$ holds with $\sum_j w_j^2$ in place of
# $N$. It is still a multiplication from the right, and cannot raise the rank. The second stage is
# the SVD of the centred matrix with column $j$ multiplied by $w_j$.
#
# </details>
#
# **2.** *(pencil)* Among all the solutions in Theorem 2, which has the shortest offset? Take the
# columns of $P$ to be orthonormal.
#
# <details><summary>Solution</summary>
#
# Minimising $\|\mathcal{M}(D) + Pz\|$ gives $z = -P^\top \mathcal{M}(D)$. The offset is then at
# right angles to the fitted set, and is the point of it nearest to the origin.
#
# </details>
#
# **3.** *(computer)* Centering could be avoided by adding a row of ones to $D$ and approximating
# with rank two. Is the resulting line as good?

# %% tags=["hide-cell"]
# Solution
# Not quite: the approximation is free to change the row of ones too, so it minimises another cost.
ones_below = np.vstack([D, np.ones(12)])
theta = lra(ones_below, 2).theta[:, 0]
misfit = np.linalg.norm(theta @ ones_below) / np.linalg.norm(theta[:2])
print(f"misfit {misfit:.4f}, against {best.misfit:.4f}")
assert misfit > best.misfit + 1e-4
