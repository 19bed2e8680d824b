# %% [markdown]
# # 6a2 · When centering fails
#
# An instrument measures points near a line, but fails to record $y$ whenever $x$ is large. We can
# still subtract from each coordinate the mean of its known values. Should we?

# %%
import matplotlib.pyplot as plt
import numpy as np

from varietyfit.plotting import BLUE, GREY, RED, use_book_style

use_book_style()
along = np.linspace(0, 10, 20)
noise = 0.15 * np.random.default_rng(2).normal(size=(2, 20))
complete, lost = np.array([along, 1 + 0.6 * along]) + noise, along > 6
gappy = np.where([[False], [True]] & lost, np.nan, complete)
known_mean = np.nanmean(gappy, axis=1)


def show_gappy():
    """The points, and the mean of what was recorded."""
    ax = plt.subplots(figsize=(7, 3.4))[1]
    ax.plot(*complete[:, ~lost], "ko", mfc="none", label="complete points")
    ax.plot(*complete[:, lost], "x", color=GREY, label="points that lost $y$")
    ax.plot(*known_mean, "k+", ms=14, label="mean of the known entries")
    ax.set(xlabel="x", ylabel="y", aspect="equal", xlim=(-0.5, 10.5), ylim=(0, 7.5))
    return ax


show_gappy().figure.legend(loc="outside right center")
plt.show()

# %% [markdown]
# The mean of $x$ is taken over all the points, and the mean of $y$ over the left ones only. The
# pair is not on the line at all, so no line through it can be right.
#
# Markovsky's slides end by naming three changes to the problem of
# [6a](6a_extensions_centering.ipynb): weights, nonnegativity and Hankel structure. Each of them
# defeats the two-stage procedure. The solvers and the examples are ours. No later chapter needs
# them.
#
# **Goals.** Estimate an offset jointly with the model when entries are weighted or missing,
# nonnegative, or samples of a signal. Tell a solver that has converged from one that has merely
# stopped.
#
# **Prerequisites.** Theorems 1 and 2 of [6a](6a_extensions_centering.ipynb), whose notation we
# keep: the points are the columns of $D \approx c\mathbf{1}^\top + PL$. Variable projection
# ([4b](4b_algorithms_geometric.ipynb)), and the pseudoinverse $A^+$.
#
# The next cell is exported to the library: after editing such a cell, save, run `make notebooks`
# and restart the kernel to carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.affine
"""Low-rank approximation with an offset: plain, weighted, nonnegative and Hankel.

These are problems about matrices. As in ``lra``, the points are the columns.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from varietyfit.centering import (
    AffineFit,
    affine_lra,
    check_count,
    frobenius,
    read_array,
    read_matrix,
)
from varietyfit.points import Array, FitError

__all__ = [
    "AffineFit",
    "HankelFit",
    "affine_lra",
    "hankel_affine_lra",
    "nonnegative_affine_lra",
    "weighted_affine_lra",
]

# %% [markdown]
# ## Weights and missing entries
#
# Give each entry a weight $\Sigma_{ij} \ge 0$, the reciprocal of its standard deviation, and
# minimise $\|\Sigma \odot (D - c\mathbf{1}^\top - PL)\|_F$, where $\odot$ multiplies entry by
# entry. A weight of zero says that the entry is missing. Centering is no orthogonal projection in
# this norm, so the proof of Theorem 1 loses Pythagoras. There is no formula: the problem has local
# minima, and we must iterate.
#
# We use variable projection. For given $c$ and $P$, column $\ell_j$ of $L$ solves a small
# least-squares problem with the matrix $A_j = W_j P$, where $W_j$ has the weights of column $d_j$
# of $D$ on its diagonal. What is left over, and its change with $c$ and $P$, is
#
# $$e_j = (I - A_j A_j^+)\, W_j (d_j - c), \qquad
# \mathrm{d}e_j \approx -(I - A_j A_j^+)\, W_j\, (\mathrm{d}c + \mathrm{d}P\, \ell_j).$$
#
# The omitted term lies in the range of $A_j$. It is orthogonal to $e_j$, so the gradient of the
# cost is exact without it (this is Kaufman's simplification).


# %%
# export to varietyfit.affine
def _weighted_error(model: Array, data: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The error, its Jacobian and the best L, for the model [c P] written as one vector."""
    q, count = data.shape
    model = model.reshape(q, -1)
    scaled = weights.T[:, :, None] * model[:, 1:]  # the matrices A_j
    inverse = np.linalg.pinv(scaled)
    target = (weights * (data - model[:, :1])).T[:, :, None]
    coefficients = inverse @ target
    leftover = (np.eye(q) - scaled @ inverse) * weights.T[:, None, :]
    factors = np.column_stack([np.ones(count), coefficients[:, :, 0]])
    jacobian = -leftover[:, :, :, None] * factors[:, None, None, :]
    error = target - scaled @ coefficients
    return error.ravel(), jacobian.reshape(q * count, -1), coefficients[:, :, 0].T


# %% [markdown]
# Theorem 2 warns of a numerical trap. Moving $c$ within the span of $P$ changes nothing, and
# neither does mixing the columns of $P$, so the Jacobian is singular. We therefore move only at
# right angles to that span. A *chart* tidies the current model and lists the directions that
# matter. SciPy's Levenberg-Marquardt method takes some steps in them, and we draw a new chart.
#
# A solver stops for many reasons, so we judge its answer ourselves. At a minimum the error $e$ is
# orthogonal to the columns of the Jacobian $J$. We report convergence only when
# $\|JJ^+e\| \le 10^{-6}\|e\|$, or when $JJ^+e$ is down to round-off. And because the minimum may be
# a local one, we keep the best of several starts.


# %%
# export to varietyfit.affine
_Error = Callable[[Array], tuple[Array, ...]]  # a model's error, then its Jacobian
_Chart = Callable[[Array], tuple[Array, Array]]  # the model tidied, and the directions that matter
_Run = tuple[float, bool, Array]  # misfit, converged, model
_ROUNDS, _STEPS = 10, 30


def _steps(error: _Error, model: Array, directions: Array) -> Array:
    """Some steps of Levenberg-Marquardt from the model, along the directions."""

    @lru_cache(1)  # SciPy asks for the error and for its Jacobian in separate calls
    def at(*x: float) -> tuple[Array, ...]:
        return error(model + directions @ np.array(x))

    def residual(x: Array) -> Array:
        return at(*x)[0]

    def jacobian(x: Array) -> Array:
        return at(*x)[1] @ directions

    result = scipy.optimize.least_squares(
        residual,
        np.zeros(directions.shape[1]),
        jacobian,
        method="lm",
        x_scale=1.0,
        ftol=1e-15,
        xtol=1e-15,
        gtol=1e-10,
        max_nfev=_STEPS,
    )
    return model + directions @ result.x


# %%
# export to varietyfit.affine
def _descend(error: _Error, chart: _Chart, start: Array) -> _Run:
    """Go downhill from the start. The data must be scaled to a norm of about one."""
    model, directions = chart(start)
    for _ in range(_ROUNDS):
        model, directions = chart(_steps(error, model, directions))
        residual, jacobian = error(model)[:2]
        jacobian = jacobian @ directions
        removable = frobenius(jacobian @ np.linalg.lstsq(jacobian, residual)[0])
        if removable <= 1e-6 * frobenius(residual) + 1e-11:
            return frobenius(residual), True, model
    return frobenius(residual), False, model


def _best(runs: Iterable[_Run]) -> _Run:
    """The run with the least misfit; among equals, one that converged."""
    return min(runs, key=lambda run: run[0] if run[1] else run[0] * (1 + 1e-9) + 1e-11)


# %% [markdown]
# Missing entries bring two hazards of their own. The known entries may be too few to determine the
# model, which we detect beforehand from the rank of the Jacobian at a random model. And the least
# misfit may be approached only as a filled-in entry runs off to infinity (Exercise 1), which we
# report as a failure to converge.


# %%
# export to varietyfit.affine
def _weights(weights: ArrayLike, data: Array) -> Array:
    """One weight for each entry, and zero where the entry is NaN."""
    given = read_array(weights, "weights", -1)
    shapes = zip(given.shape[::-1], data.shape[::-1])
    if given.ndim > 2 or any(m not in (1, n) for m, n in shapes) or given.min() < 0:
        raise FitError(f"The weights must be nonnegative, and broadcast to shape {data.shape}.")
    return np.where(np.isnan(data), 0.0, given)


def _check_pattern(known: Array, rank: int, free_offset: bool) -> None:
    """Refuse a matrix that is too large, or has too few known entries in a row or column."""
    q, count = known.shape
    if q * q * count * (rank + 1) > 2e7:
        raise FitError(
            f"A weighted fit needs q²N(rank + 1) ≤ 2e7, and here q = {q}, N = {count}: "
            "put the points in the columns, or use fewer of them."
        )
    for axis, name, needed in (0, "Column", rank), (1, "Row", rank + free_offset):
        for index in np.flatnonzero(known.sum(axis=axis) < needed):
            raise FitError(
                f"{name} {index} has fewer than {needed} known entries: "
                "remove it or lower the rank."
            )


def _is_determined(model: Array, data: Array, known: Array, chart: _Chart) -> bool:
    """Whether every direction that matters changes the error in the known entries."""
    model, directions = chart(model)
    jacobian = _weighted_error(model, data, known)[1] @ directions
    return bool(np.linalg.matrix_rank(jacobian, tol=1e-10) == directions.shape[1])


# %%
# export to varietyfit.affine
def _affine_chart(q: int, rank: int, free_offset: bool) -> _Chart:
    """Make P orthonormal, and move it, with c if that is free, at right angles to its span."""

    def chart(model: Array) -> tuple[Array, Array]:
        model = model.reshape(q, rank + 1)
        frame = np.linalg.qr(model[:, 1:], mode="complete")[0]
        basis, normals = frame[:, :rank], frame[:, rank:]
        tidy = np.column_stack([normals @ (normals.T @ model[:, 0]), basis])
        return tidy.ravel(), np.kron(normals, np.eye(rank + 1)[:, int(not free_offset) :])

    return chart


def _origin(offset: ArrayLike | None, mean: Array) -> Array:
    """The offset that the user has fixed, or else the mean."""
    origin = mean if offset is None else read_array(offset, "offset", 1)
    if origin.shape != mean.shape:
        raise FitError(f"The offset needs {len(mean)} entries, one for each row of the matrix.")
    return origin


# %%
# export to varietyfit.affine
def weighted_affine_lra(
    matrix: ArrayLike,
    rank: int,
    weights: ArrayLike = 1.0,
    *,
    offset: ArrayLike | None = None,
    starts: int = 8,
    rng: int | np.random.Generator = 0,
) -> AffineFit:
    """Minimise ‖weights ⊙ (matrix - c1ᵀ - PL)‖ over c, P and L.

    Parameters
    ----------
    matrix : array_like, shape (q, N)
        One point in each column. NaN marks a missing entry. At most q²N(rank + 1) = 2e7.
    rank : int
        The number of columns of P, less than both q and N.
    weights : array_like, broadcasting to (q, N)
        Reciprocals of standard deviations, not of variances. Zero marks a missing entry too.
    offset : array_like, shape (q,), optional
        Hold c at this value, as the two-stage procedure does.
    starts, rng
        The number of starts, and the seed of those that are random. Very uneven weights, or data
        far from the given rank, bring more local minima and call for more starts.

    Returns
    -------
    AffineFit
        The best of the runs. The basis is orthonormal, and a free offset is the mean of the
        approximation. It is not ``converged`` if the missing entries are left open or run away.

    Examples
    --------
    >>> fit = weighted_affine_lra([[0, 1, 2, 3], [5, 7, 9, np.nan]], rank=1)
    >>> fit.approximation[1].round(6).tolist(), fit.converged
    ([5.0, 7.0, 9.0, 11.0], True)
    """
    data, free = read_matrix(matrix, rank, gaps=True), offset is None
    check_count(starts, "number of starts", 1000, "in all")
    given = _weights(weights, data)
    known, random = np.sign(given), np.random.default_rng(rng)
    _check_pattern(known, rank, free)
    q, chart = len(data), _affine_chart(len(data), rank, free)
    if not _is_determined(
        random.normal(size=(q, rank + 1)), random.normal(size=data.shape), known, chart
    ):
        raise FitError("The known entries do not determine the model: add some or lower the rank.")

    data, weight = np.where(known, data, 0.0), given / given.max()
    origin = _origin(offset, np.average(data, axis=1, weights=given / given.max(1, keepdims=True)))
    data = known * (data - origin[:, None])
    scale = frobenius(weight * data) or 1.0
    data /= scale
    bases = [np.linalg.svd(w * data, full_matrices=False)[0][:, :rank] for w in (weight, known)]
    bases = (bases + [random.normal(size=(q, rank)) for _ in range(starts)])[:starts]
    misfit, converged, model = _best(
        _descend(lambda m: _weighted_error(m, data, weight), chart, np.insert(basis, 0, 0, axis=1))
        for basis in bases
    )
    coefficients = _weighted_error(model, data, weight)[2]
    if not known.all():
        finite = np.abs(coefficients).max() <= 1e5 * np.abs(data).max()
        converged = converged and bool(finite) and _is_determined(model, data, known, chart)
    shift, basis = np.split(model.reshape(q, -1), [1], axis=1)
    z = coefficients.mean(axis=1, keepdims=True) * free  # Theorem 2 lets us choose
    centre = origin + scale * (shift + basis @ z)[:, 0]
    misfit *= scale * float(given.max())
    return AffineFit(centre, basis, scale * (coefficients - z), misfit, converged)


# %% [markdown]
# With equal weights it must agree with Theorem 1. Then we return to the opening picture. The
# two-stage procedure holds $c$ at the mean of the known entries, and is given the best possible
# second stage.

# %%
plain = affine_lra(complete, 1)
assert np.allclose(weighted_affine_lra(complete, 1).approximation, plain.approximation)

fits = {
    "two-stage": weighted_affine_lra(gappy, 1, offset=known_mean),
    "joint": weighted_affine_lra(gappy, 1),
}


def compare(fits):
    """Print the misfits, and check that the joint procedure wins clearly."""
    for name, fit in fits.items():
        print(f"{name:>10}  misfit {fit.misfit:.3f}  converged {fit.converged}")
    assert all(fit.converged for fit in fits.values())
    assert fits["joint"].misfit < 0.5 * fits["two-stage"].misfit


compare(fits)
assert np.abs(fits["joint"].approximation - complete).max() < 0.6

# %%
styles = {"two-stage": {"color": RED, "ls": "-."}, "joint": {"color": BLUE, "ls": "--"}}
ax = show_gappy()
for name, fit in fits.items():
    ax.axline(fit.offset, fit.offset + fit.basis[:, 0], label=name, **styles[name])
ax.figure.legend(loc="outside right center")
plt.show()

# %% [markdown]
# No second stage can recover from the wrong offset. The joint fit passes close to the crosses,
# whose heights it never saw.
#
# ## Nonnegativity
#
# Spectra and images are sums of nonnegative parts on top of a background. The slides ask for
# $\hat D \ge 0$. For the two-stage procedure this is fatal: every row of the centred matrix
# sums to zero, and a nonnegative $\hat D$ can do nothing about its negative entries.
#
# But the constraint needs more thought. Suppose that the span of $P$ holds a vector $Pu$ with
# positive entries. Theorem 2 with $z = -tu$ adds $tPu$ to every column of $\hat D$ at no cost. So
# for large $t$ the constraint holds by itself, and it has only pushed the offset far below zero.

# %%
u = np.sign(plain.basis[0])
assert (plain.basis @ plain.coefficients).min() < 0
assert (plain.basis @ (plain.coefficients + 10 * u)).min() > 0
assert (plain.offset - 10 * plain.basis @ u).max() < 0

# %% [markdown]
# A background is no more negative than the parts are. We therefore solve the problem with
# $c \ge 0$, $P \ge 0$ and $L \ge 0$. (Nonnegative factors imply $\hat D \ge 0$; the converse holds
# for $r \le 2$.) With $E = c\mathbf{1}^\top + PL - D$, the gradients of $\|E\|_F^2/2$ are
# $E\mathbf{1}$, $EL^\top$ and $P^\top E$, and the constraints are simple bounds, which is the
# problem that SciPy's L-BFGS-B method was made for. The test for a minimum changes too: the
# gradient must vanish, except where it pushes a variable against its bound.


# %%
# export to varietyfit.affine
_ITERATIONS = 5000


def _factors(x: Array, q: int, count: int) -> tuple[Array, Array, Array]:
    """Unpack c, P and L. The vector holds c√N, which makes all three equally sensitive."""
    rank = (len(x) - q) // (q + count)
    offset, basis, coefficients = np.split(x, [q, q + q * rank])
    return offset / count**0.5, basis.reshape(q, rank), coefficients.reshape(rank, count)


def _descend_in_bounds(data: Array, start: Array, lower: Array, upper: Array) -> _Run:
    """Fit c, P and L within bounds, to data of norm one."""
    q, count = data.shape

    def cost(x: Array) -> tuple[float, Array]:
        offset, basis, coefficients = _factors(x, q, count)
        error = offset[:, None] + basis @ coefficients - data
        slopes = error.sum(axis=1) / count**0.5, error @ coefficients.T, basis.T @ error
        return float(np.vdot(error, error)) / 2, np.concatenate(slopes, axis=None)

    x = scipy.optimize.minimize(
        cost,
        np.clip(start, lower, upper),
        jac=True,
        method="L-BFGS-B",
        bounds=scipy.optimize.Bounds(lower, upper),
        options={"ftol": 0, "gtol": 1e-11, "maxiter": _ITERATIONS},
    ).x
    value, gradient = cost(x)
    misfit, unblocked = (2 * value) ** 0.5, np.clip(x - gradient, lower, upper) - x
    return misfit, bool(np.abs(unblocked).max() <= 1e-6 * misfit + 1e-10), x


# %%
# export to varietyfit.affine
def nonnegative_affine_lra(
    matrix: ArrayLike,
    rank: int,
    *,
    offset: ArrayLike | None = None,
    starts: int = 20,
    rng: int | np.random.Generator = 0,
) -> AffineFit:
    """Minimise ‖matrix - c1ᵀ - PL‖ over nonnegative c, P and L.

    The arguments are those of `weighted_affine_lra`, with no entry missing. The matrix may have
    negative entries, and so may an offset that is held fixed.

    Returns
    -------
    AffineFit
        The best of the runs. The columns of the basis have length one (or zero, if unused), and a
        free offset takes up all that the points have in common. Above rank one, other
        factors and offsets often fit equally well.

    Examples
    --------
    >>> fit = nonnegative_affine_lra([[1, 2, 3], [5, 7, 9]], rank=1)
    >>> fit.offset.round(6).tolist(), fit.converged
    ([1.0, 5.0], True)
    """
    data, free = read_matrix(matrix, rank), offset is None
    check_count(starts, "number of starts", 1000, "in all")
    (q, count), random = data.shape, np.random.default_rng(rng)
    origin = _origin(offset, np.maximum(data.min(axis=1), 0))
    scale = frobenius(data - origin[:, None]) or 1.0
    data = (data - origin[:, None]) / scale
    size = q + rank * (q + count)
    lower, upper = np.zeros(size), np.full(size, np.inf)
    lower[:q], upper[:q] = (-origin / scale * count**0.5, np.inf) if free else (0, 0)
    typical = np.repeat(
        [0, (q * rank) ** -0.5, (count * rank) ** -0.5], [q, q * rank, rank * count]
    )
    misfit, converged, x = _best(
        _descend_in_bounds(data, typical * random.exponential(0.7, size), lower, upper)
        for _ in range(starts)
    )
    shift, basis, coefficients = _factors(x, q, count)
    lengths = np.linalg.norm(basis, axis=0)
    basis = basis / np.where(lengths, lengths, 1)
    coefficients = scale * lengths[:, None] * coefficients
    z = coefficients.min(axis=1) * free  # Theorem 2 lets us choose
    centre = np.maximum(origin + scale * shift + basis @ z, 0) if free else origin
    return AffineFit(centre, basis, coefficients - z[:, None], scale * misfit, converged)


# %% [markdown]
# Take twenty spectra, each with some amount of one two-peaked substance on the same sloping
# background. No constrained fit can beat the unconstrained one of Theorem 1, so that gives us a
# bound to compare with.

# %%
channel = np.linspace(0, 1, 30)
peaks = np.exp(-(((channel[:, None] - [0.3, 0.7]) / 0.08) ** 2)) @ [[1], [0.6]]
background = 0.6 - 0.4 * channel
random = np.random.default_rng(3)
amounts = np.maximum(random.uniform(-0.3, 1, size=(1, 20)), 0)
spectra = background[:, None] + peaks @ amounts + 0.01 * random.normal(size=(30, 20))
fits = {
    "two-stage": nonnegative_affine_lra(spectra, 1, offset=spectra.mean(axis=1)),
    "joint": nonnegative_affine_lra(spectra, 1),
}
compare(fits)
bound = affine_lra(spectra, 1).misfit
print(f"     bound  misfit {bound:.3f}")
assert bound <= fits["joint"].misfit < 1.03 * bound
assert np.abs(fits["joint"].offset - background).max() < 0.05

fig, ax = plt.subplots(figsize=(7.5, 3.4))
ax.plot(channel, spectra, color="0.8", lw=0.7)[0].set_label("spectra")
ax.plot(channel, background, "k", label="true background")
for name, fit in fits.items():
    ax.plot(channel, fit.offset, label=f"{name} offset", **styles[name])
ax.set(xlabel="channel", ylabel="intensity")
fig.legend(loc="outside right center")
plt.show()

# %% [markdown]
# The mean contains an average share of both peaks, so the spectra below it are out of reach. The
# joint offset follows the background, and its misfit is within 3% of the bound: whether or not the
# minimum is global, no other can be much better.
#
# The background was recovered because some of the spectra hold none of the substance. With two
# substances or more even that is not enough: a narrower cone of parts, with its tip at a lower
# offset, can hold the same points. Then the approximation can be trusted, but not its factors.
#
# ## Hankel structure
#
# A signal $\hat y_0, \dots, \hat y_{T-1}$ that is a sum of $r$ exponentials $\zeta^t$ (a damped
# oscillation is a complex pair of them) obeys a recurrence
#
# $$R_0 \hat y_t + R_1 \hat y_{t+1} + \dots + R_r \hat y_{t+r} = 0.$$
#
# Its *poles* $\zeta$ are the roots of $R(\zeta) = \sum_k R_k \zeta^k$. The recurrence says that the
# Hankel matrix, whose columns are the windows $(\hat y_t, \dots, \hat y_{t+r})$, has rank at most
# $r$. Given samples $y$, we minimise $\|y - c\mathbf{1} - \hat y\|$ over such signals and a number
# $c$. The proof of Theorem 1 breaks, because centering a signal can *raise* the rank.

# %%
t = np.arange(30)
decay = 0.9**t + 1


def hankel_rank(signal):
    """The rank of the matrix of windows of length four."""
    return np.linalg.matrix_rank(sliding_window_view(signal, 4), tol=1e-10)


print(f"mean {decay.mean():.3f}")
assert hankel_rank(decay - 1) == 1 and hankel_rank(decay - decay.mean()) == 2

# %% [markdown]
# The offset of $0.9^t + 1$ is 1, the level that it settles at, and not its mean.
#
# Variable projection works again. Write the recurrence as $K\hat y = 0$, where each row of the
# banded matrix $K$ holds $R$. For a given $R$, the least correction that makes $y - c\mathbf{1}$
# obey it is
#
# $$e = K^+K(y - c\mathbf{1}) = K^+Ky - \gamma\, K^+\mathbf{1}, \qquad \gamma = c\,R(1),$$
#
# and the best $\gamma$ is one more projection. With Kaufman's simplification the change of $e$ with
# $R$ is $K^+$ applied to the windows of the fitted signal. The formula $K^+ = K^\top(KK^\top)^{-1}$
# would square a condition number that is already large for slow signals. Instead we solve
# $\alpha x + K^\top \lambda = 0$, $Kx = b$ together, by sparse elimination. Any $\alpha > 0$ gives
# $x = K^+b$, and a small one keeps the pivots in $K$.


# %%
# export to varietyfit.affine
def _least_norm(kernel: Array, length: int) -> Callable[[Array], Array]:
    """The map b ↦ K⁺b, which costs time in proportion to the length of the signal."""
    equations = length - len(kernel) + 1
    samples = sliding_window_view(np.arange(length), len(kernel)).ravel()
    multipliers = np.repeat(length + np.arange(equations), len(kernel))
    band, diagonal = np.tile(kernel, equations), np.arange(length)
    values = np.concatenate([np.full(length, 1e-8), band, band])
    where = np.r_[diagonal, samples, multipliers], np.r_[diagonal, multipliers, samples]
    factors = scipy.sparse.linalg.splu(scipy.sparse.csc_array((values, where)))
    return lambda b: factors.solve(np.vstack([np.zeros((length, b.shape[1])), b]))[:length]


def _hankel_error(kernel: Array, signal: Array, free_offset: bool) -> tuple[Array, Array, Array]:
    """The error, its Jacobian and γ, for the recurrence with these coefficients."""
    solve = _least_norm(kernel, len(signal))
    violation = np.correlate(signal, kernel)
    error, level = solve(np.column_stack([violation, np.ones_like(violation)])).T
    dual = level / (level @ level) * free_offset
    gamma = dual @ error
    error = error - gamma * level
    jacobian = solve(sliding_window_view(signal - error, len(kernel)))
    return error, jacobian - np.outer(level, dual @ jacobian), gamma


def _sphere_chart(kernel: Array) -> tuple[Array, Array]:
    """The length of R does not matter: make it one, and move at right angles to it."""
    frame = np.linalg.qr(kernel[:, None], mode="complete")[0]
    return frame[:, 0], frame[:, 1:]


# %% [markdown]
# This cost has many local minima, one for each frequency that the noise happens to favour, so the
# starts matter. Here centering is useful after all. Subtracting the mean *window* from a Hankel
# matrix spoils its structure, but it removes the offset and keeps the poles: the leading singular
# vectors are signals with the recurrence that we want, from which we read $R$. Long windows average
# out more noise. We try several lengths, and then other choices among the leading vectors.


# %%
# export to varietyfit.affine
def _kernel_starts(
    signal: Array, rank: int, free_offset: bool, random: np.random.Generator
) -> Iterator[Array]:
    """An endless supply of recurrences that nearly fit the signal."""

    def leading(window: int) -> Array:
        windows = sliding_window_view(signal, window)
        windows = windows - free_offset * windows.mean(axis=0)
        return np.linalg.svd(windows, full_matrices=False)[2][: 2 * rank + 4]

    def kernel(signals: Array) -> Array:
        windows = sliding_window_view(signals, rank + 1, axis=1).reshape(-1, rank + 1)
        return np.asarray(np.linalg.svd(windows, full_matrices=len(windows) <= rank)[2][-1])

    longest = max(min(len(signal) // 2, 200), rank + 1)
    vectors = leading(longest)
    yield kernel(vectors[:rank])
    for window in sorted({max(longest // 3, rank + 1), rank + 1} - {longest}, reverse=True):
        yield kernel(leading(window)[:rank])
    while True:
        order = np.argsort(np.arange(1, len(vectors) + 1) * random.random(len(vectors)))
        yield kernel(vectors[order[:rank]])
        yield random.normal(size=rank + 1)


# %%
# export to varietyfit.affine
@dataclass(frozen=True, eq=False)
class HankelFit:
    """A signal approximated by an offset plus a signal that obeys a recurrence.

    Attributes
    ----------
    offset : float
        The number c.
    approximation : ndarray, shape (T,)
        The fitted signal, offset included.
    kernel : ndarray, shape (rank + 1,)
        The coefficients R₀, ..., Rᵣ of the recurrence, of length one.
    misfit, converged
        As in `AffineFit`.
    """

    offset: float
    approximation: Array
    kernel: Array
    misfit: float
    converged: bool

    @property
    def poles(self) -> NDArray[np.complex128]:
        """The roots of the recurrence, sorted."""
        return np.sort_complex(np.roots(self.kernel[::-1])).astype(np.complex128)


# %%
# export to varietyfit.affine
def hankel_affine_lra(
    signal: ArrayLike,
    rank: int,
    *,
    offset: float | None = None,
    starts: int = 12,
    rng: int | np.random.Generator = 0,
) -> HankelFit:
    """Minimise ‖signal - c - ŷ‖ over a number c and signals ŷ of Hankel rank at most `rank`.

    Parameters
    ----------
    signal : array_like, shape (T,)
        Equally spaced samples, from 2 rank + 1 to 100,000 of them.
    rank : int
        The order of the recurrence, at most 20: one for each exponential, two for each oscillation.
    offset, starts, rng
        As in `weighted_affine_lra`.

    Raises
    ------
    FitError
        If the input is bad, or the signal drifts so steadily that no finite offset is best.

    Examples
    --------
    >>> fit = hankel_affine_lra(0.9 ** np.arange(20) + 1, rank=1)
    >>> round(fit.offset, 6), fit.poles.real.round(6).tolist()
    (1.0, [0.9])
    """
    data, free = read_array(signal, "signal", 1), offset is None
    if not 3 <= len(data) <= 100_000:
        raise FitError(f"The signal must have from 3 to 100,000 samples, not {len(data)}.")
    check_count(rank, "rank", min((len(data) - 1) // 2, 20), f"for {len(data)} samples")
    check_count(starts, "number of starts", 1000, "in all")
    origin = float(data.mean() if offset is None else read_array(offset, "offset", 0))
    scale = frobenius(data - origin) or 1.0
    scaled = (data - origin) / scale
    misfit, converged, kernel = _best(
        _descend(lambda kernel: _hankel_error(kernel, scaled, free), _sphere_chart, start)
        for start in islice(_kernel_starts(scaled, rank, free, np.random.default_rng(rng)), starts)
    )
    error, _, gamma = _hankel_error(kernel, scaled, free)
    if abs(gamma) > 1e6 * abs(kernel.sum()):
        raise FitError(
            "The signal drifts steadily and settles at no level: remove the trend, "
            "or fix the offset and raise the rank by one."
        )
    level = origin + scale * float(gamma / kernel.sum()) if gamma else origin
    return HankelFit(level, data - scale * error, kernel, scale * misfit, converged)


# %%
exact = hankel_affine_lra(decay, 1)
assert np.isclose(exact.offset, 1) and np.allclose(exact.poles, 0.9) and exact.misfit < 1e-9

noisy = decay + 0.02 * np.random.default_rng(4).normal(size=30)
fits = {
    "two-stage": hankel_affine_lra(noisy, 1, offset=noisy.mean()),
    "joint": hankel_affine_lra(noisy, 1),
}
compare(fits)
assert abs(fits["joint"].offset - 1) < 0.03

fig, ax = plt.subplots(figsize=(7.5, 3.4))
ax.plot(t, noisy, "ko", mfc="none", label="$0.9^t + 1$ with noise")
for name, fit in fits.items():
    ax.plot(t, fit.approximation, label=name, **styles[name])
    ax.axhline(fit.offset, color=styles[name]["color"], ls=":", lw=1, label=f"{name} offset")
ax.set(xlabel="$t$", ylabel="$y$")
fig.legend(loc="outside right center")
plt.show()

# %% [markdown]
# A decaying exponential cannot cross its own offset. The data cross their mean, so the two-stage
# fit must give up the whole tail. The joint fit finds a level that the samples have not reached.
#
# ## Summary
#
# - Weights spoil the orthogonality in the proof of Theorem 1. Nonnegativity and Hankel structure
#   are not kept by centering. In all three cases the mean is the wrong offset.
# - `weighted_affine_lra`, `nonnegative_affine_lra` and `hankel_affine_lra` estimate the offset
#   jointly. They return the best of several local searches, and `converged` reports a test of the
#   answer. It does not promise a global minimum.
#
# ## Exercises
#
# **1.** *(pencil)* Fit a line to the points $(0, 0)$, $(0, 1)$ and $(1, ?)$. Show that the misfit
# can be made as small as you like, but not zero.
#
# <details><summary>Solution</summary>
#
# The line $y = kx$ contains the first point and the third, completed as $(1, k)$. Its distance from
# the second is $1/\sqrt{1 + k^2}$, which tends to zero as $k$ grows. A misfit of zero would need
# the line $x = 0$, which has no point with $x = 1$. There is no minimum to converge to.
#
# </details>
#
# **2.** *(computer)* What does `weighted_affine_lra` report for those three points? Use it also to
# check Exercise 1 of [6a](6a_extensions_centering.ipynb), with one weight for each point.

# %% tags=["hide-cell"]
# Solution
assert not weighted_affine_lra([[0, 0, 1], [0, 1, np.nan]], 1).converged
w = np.linspace(0.2, 3, 20)
centred = complete - np.average(complete, axis=1, weights=w**2)[:, None]
assert np.isclose(weighted_affine_lra(complete, 1, w).misfit, np.linalg.svd(centred * w)[1][1])

# %% [markdown]
# **3.** *(computer)* A weighing scale rings after a parcel is dropped on it: it reads
# $2 - 2 \cdot 0.97^t \cos 0.3t$, with noise of size 0.02. Weigh the parcel from the first 15
# readings, which is less than one period. How good is their mean?

# %% tags=["hide-cell"]
# Solution
t = np.arange(15)
readings = 2 - 2 * 0.97**t * np.cos(0.3 * t) + 0.02 * np.random.default_rng(0).normal(size=15)
weight = hankel_affine_lra(readings, 2).offset
print(f"joint offset {weight:.2f}, mean {readings.mean():.2f}")
assert abs(weight - 2) < 0.05 and abs(weight - 2) < abs(readings.mean() - 2) / 3
