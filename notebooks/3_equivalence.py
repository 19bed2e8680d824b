# %% [markdown]
# # 3 · Modeling is low-rank approximation
#
# Do some given points lie on a conic? It sounds like a question about curves. The paper's main idea
# is that it is a question about the rank of a matrix.

# %%
import matplotlib.pyplot as plt
import numpy as np
import sympy
from scipy.spatial.transform import Rotation
from sympy.abc import t, x, y, z

from varietyfit.nearest import distance, project
from varietyfit.plotting import BLUE, RED, draw, use_book_style
from varietyfit.polynomials import monomial_matrix
from varietyfit.variety import Variety

use_book_style()
rng = np.random.default_rng(0)
angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
ellipse = np.column_stack([2 * np.cos(angles), np.sin(angles) + np.cos(angles) / 2])
noisy = ellipse + 0.05 * rng.normal(size=ellipse.shape)

fig, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3), gridspec_kw={"wspace": 0.15})
for points, style, label in [(ellipse, "o-", "exact"), (noisy, "x--", "noisy")]:
    left.plot(*points.T, style[0], label=label)
    singular = np.linalg.svd(monomial_matrix(points, 2), compute_uv=False)
    right.semilogy(range(1, 7), np.maximum(singular, 1e-15), style)
left.set(xlabel="$x$", ylabel="$y$", aspect="equal")
right.set(xlabel="$k$", ylabel="$k$th singular value of $\\Phi_2$")
fig.legend(loc="outside right center")
plt.show()

# %% [markdown]
# For points on the ellipse, the last singular value of the monomial matrix is zero but for
# rounding. With noise it is merely small. An exact model is a null vector, and an approximate model
# is a nearby matrix of lower rank.
#
# **Goals.** See principal component analysis (PCA), errors in variables and regression as the
# linear cases. Run the paper's Propositions 4, 6 and 7 and Corollaries 5 and 8, and mend them where
# they fail. Find all the equations that exact data obey.
#
# **Prerequisites.** The SVD; the matrix $\Phi$ ([2b](2b_framework_polynomials.ipynb)), varieties
# ([2c](2c_framework_varieties.ipynb)) and distances ([2e](2e_framework_distance.ipynb)).
#
# ## The linear case
#
# Begin with subspaces, whose equations need only the monomials $w_1, \dots, w_q$. Then $\Phi$ is
# $q \times N$, and its columns are the points themselves. They lie in a subspace of dimension $m$
# exactly when $\operatorname{rank}\Phi \le m$: that is the paper's (6). If they do not, we move
# them as little as possible until they do,
#
# $$\text{minimise} \quad \|\Phi - \hat\Phi\|_F \quad \text{subject to} \quad
# \operatorname{rank}\hat\Phi \le m. \tag{8}$$
#
# The Frobenius norm $\|\cdot\|_F$ is the root of the sum of the squared entries, so this is the
# geometric distance of [2e](2e_framework_distance.ipynb). By the Eckart–Young theorem, $\hat\Phi$
# keeps the $m$ largest singular values. The left singular vectors that it drops are the model's
# equations, $\Theta^\top\hat\Phi = 0$.
#
# Cells that begin with `# export` are the library's source: after you edit one, saving, `make
# notebooks` and a kernel restart carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.lowrank
"""Low-rank approximation, and exact models as null spaces of the monomial matrix."""

from functools import cache
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from varietyfit.points import EPS, Array, FitError, Frame, as_points, as_real, chunks, normalize
from varietyfit.polynomials import Monomials, as_degree, monomials
from varietyfit.variety import Variety, leading_signs


# %%
# export to varietyfit.lowrank
class LowRank(NamedTuple):
    """What `lra` returns: the paper's Θ and Φ̂."""

    theta: Array
    approximation: Array


def lra(matrix: ArrayLike, rank: int) -> LowRank:
    """The nearest matrix of at most the given rank in the Frobenius norm: problems (8) and (17).

    Parameters
    ----------
    matrix : array_like, (n, N)
    rank : int, from 0 to n

    Returns
    -------
    theta : ndarray, (n, n - rank)
        Orthonormal columns with ``theta.T @ approximation = 0``, even when N < n.
    approximation : ndarray, (n, N)

    Examples
    --------
    >>> theta, approximation = lra([[3, 0, 0], [0, 1, 0]], rank=1)
    >>> approximation
    array([[3., 0., 0.],
           [0., 0., 0.]])
    """
    array = as_real(matrix, "the matrix")
    if array.ndim != 2 or not array.size or not np.isfinite(array).all():
        raise FitError("The matrix must be two-dimensional, not empty, and free of NaN and inf.")
    n, count = array.shape
    if isinstance(rank, bool) or not isinstance(rank, int | np.integer) or not 0 <= rank <= n:
        raise FitError(f"The rank must be a whole number from 0 to {n}, not {rank!r}.")
    if n > max(count, 5000):
        raise FitError(f"theta would have {n} rows, past the limit of 5000: pass the transpose.")
    triangle = np.asarray(np.linalg.qr(array.T, mode="r"))  # no N × N factor is ever formed
    u = np.linalg.svd(triangle.T)[0]
    theta = u[:, rank:]
    return LowRank(theta * leading_signs(theta) + 0.0, u[:, :rank] @ (u[:, :rank].T @ array))


# %% [markdown]
# The paper's **Lemma 3** says that the best subspace is spanned by the first $m$ *principal
# vectors*, the eigenvectors of $\Phi\Phi^\top$ with the largest eigenvalues. So defined, they do
# span it. But what most software calls PCA subtracts the mean first, and gives another line. Here
# are the misfits of both, for the eight points of the paper's Figure 1.

# %%
eight = np.array([[1, 7], [2, 6], [5, 8], [7, 7], [9, 5], [3, 7], [6, 2], [8, 4]], dtype=float)
normals = {}
for name, matrix in [("through the origin", eight.T), ("centred", (eight - eight.mean(0)).T)]:
    normals[name], nearest_matrix = lra(matrix, 1)
    principal = np.linalg.eigh(matrix @ matrix.T)[1][:, -1]
    assert abs(principal @ normals[name][:, 0]) < 1e-12  # Lemma 3
    print(f"{name}: misfit {np.linalg.norm(matrix - nearest_matrix):.4f}")
assert abs(normals["centred"][:, 0] @ normals["through the origin"][:, 0]) < 0.5

# %% [markdown]
# The two lines are more than 60° apart. Chapter [6a](6a_extensions_centering.ipynb) proves that the
# centred one is the best of all lines.
#
# **Errors in variables.** If every coordinate has independent Gaussian noise of one size $\sigma$,
# as in the paper's (9), the log-likelihood is $-\|\Phi - \hat\Phi\|_F^2 / 2\sigma^2$ plus a
# constant, so (8) is the maximum likelihood estimate. **Regression**, the paper's (11), splits $w$
# into $m$ inputs $x$ and $p$ outputs $y$, and minimises the residual of $y = \Theta^\top x$
# instead, with $\Theta$ of size $m \times p$ (the paper prints $q \times p$). That is right when
# $x$ is exact. When it is not, the slope shrinks by the factor $v / (v + \sigma^2)$, where $v$ is
# the variance of the true $x$, however many points there are. Below, $v = 1$ and $\sigma = 0.5$, so
# the factor is 0.8.

# %%
sample = np.outer(rng.normal(size=20_000), [1, 1]) + 0.5 * rng.normal(size=(20_000, 2))
a, b = lra(sample.T, 1).theta[:, 0]
slope = np.linalg.lstsq(sample[:, :1], sample[:, 1])[0][0]
print(f"true slope 1, low-rank approximation {-a / b:.2f}, regression {slope:.2f}")
assert abs(-a / b - 1) < 0.02 and abs(slope - 1 / 1.25) < 0.02

# %% [markdown]
# ## Exact models
#
# A polynomial $\theta^\top\phi(w)$ is linear in $\theta$, and it vanishes at all the points exactly
# when $\theta^\top\Phi_d = 0$. So the equations that the data obey form the left null space of
# $\Phi_d$. Its dimension, the *nullity*, is $n - \operatorname{rank}\Phi_d$.
#
# ### Compressing Φ
#
# The matrix $\Phi_d$ may have millions of columns. All that we need of it is in an $n \times n$
# triangular matrix $T$ with $T^\top T = \Phi_d \Phi_d^\top / N$, since $\|T\theta\|^2$ is then the
# mean of $R(w)^2$ over the points. This way of computing is ours.
#
# The quick way to $T$ is to form $\Phi_d\Phi_d^\top$ and take its Cholesky factor. The entries of
# that product repeat: $x^2 \cdot y^2$ and $xy \cdot xy$ give the same sum over the points. So we
# compute only a few of its rows, each time choosing the one with the most new entries. For a conic
# three of the six are enough.


# %%
# export to varietyfit.lowrank
@cache
def few_rows(phi: Monomials) -> tuple[list[int], np.ndarray]:
    """Some rows of φφᵀ that hold all its entries, and where in them each entry is, (n, n)."""
    if phi.n > 20:  # from here on, BLAS gains as much from the symmetry
        return list(range(phi.n)), np.arange(phi.n**2).reshape(phi.n, phi.n)
    powers = np.array(phi.powers)
    products = (powers[:, None] + powers).reshape(-1, phi.q)
    labels = np.unique(products, axis=0, return_inverse=True)[1].reshape(phi.n, phi.n)
    rows: list[int] = []
    while (fresh := ~np.isin(labels, labels[rows])).any():
        rows.append(int(fresh.sum(axis=1).argmax()))
    return rows, np.unique(labels[rows], return_index=True)[1][labels]


# %%
rows, places = few_rows(monomials(2, 2))
Phi = monomial_matrix(noisy, 2)
assert len(rows) == 3 and np.allclose(np.take(Phi[rows] @ Phi.T, places), Phi @ Phi.T)

# %% [markdown]
# But the product squares the singular values, so any below about $10^{-8}$ of the largest drown in
# rounding, and on exact data those are the ones that matter. If the product is near singular we
# therefore start again with QR, which folds in one chunk of columns at a time and squares nothing.
# A small cloud goes straight to QR. (The `weights`, one for each point, are for later chapters.)


# %%
# export to varietyfit.lowrank
def compress(phi: Monomials, w: Array, weights: Array | None = None) -> Array:
    """A triangle T, (n, n), with |T θ|² the mean of R(w)² over the points: Φ in n² numbers.

    Cholesky's factor of ΦΦᵀ is quickest, but squares the condition number. Where that could cost
    digits, as it does for exact data, take the QR factor of Φᵀ instead.
    """

    def block(part: slice) -> Array:
        return phi(w[:, part]) if weights is None else phi(w[:, part]) * np.sqrt(weights[part])

    count = w.shape[1]
    if count > 200:
        (some, places), blocks = few_rows(phi), map(block, chunks(count, phi.n))
        sums = sum(
            np.array([x @ x[k] for k in some]) if len(some) < phi.n else x @ x.T for x in blocks
        )
        gram = np.take(sums, places)
        sizes = np.sqrt(gram.diagonal()) + EPS**8
        if np.linalg.eigvalsh(gram / sizes / sizes[:, None])[0] > 1e-8:
            return np.linalg.cholesky(gram / count).T.astype(float)
    triangle = np.zeros((phi.n, phi.n))
    for rows in map(block, chunks(count, phi.n)):
        triangle = np.asarray(np.linalg.qr(np.hstack([triangle.T, rows]).T, mode="r"))
    return np.asarray(triangle / np.sqrt(count))


# %%
angle = np.linspace(0, 6, 1000)
for wobble in (0.1, 1e-9):  # by Cholesky, then by QR
    w = np.array([np.cos(angle), np.sin(angle)]) * (1 + wobble * np.sin(7 * angle))
    direct = np.linalg.svd(monomial_matrix(w.T, 2) / np.sqrt(1000), compute_uv=False)
    compressed = np.linalg.svd(compress(monomials(2, 2), w), compute_uv=False)
    assert np.allclose(compressed, direct, rtol=1e-4, atol=0)

# %% [markdown]
# ### What counts as zero?
#
# No computed singular value is exactly zero, and no fixed tolerance suits all data. The points were
# rounded by about `Frame.roundoff` ([2a](2a_framework_data.ipynb)), which is coarser far from the
# origin, and that changes each monomial by about that much times its gradient. We divide each
# column of $T$ by a generous estimate of this error, its `blur`. Rounding then changes each of the
# $n$ columns by less than 1, and so changes a singular value by less than $\sqrt n$. Those below
# $\sqrt n$ count as zero.


# %%
# export to varietyfit.lowrank
def null_space(phi: Monomials, triangle: Array, frame: Frame, basis: Array | None = None) -> Array:
    """All polynomials, (n, p), that vanish on the points as far as their rounding can tell.

    Moving the points by rounding errors changes R by about roundoff × |∇R|. We measure each
    monomial against its own size plus a little of its slope, so a thin cloud keeps its rank.
    A `basis`, (n, k), confines the polynomials to the span of its columns.
    """
    slopes = np.linalg.norm(triangle @ phi.derivatives, axis=(0, 1))
    blur = 30 * (frame.roundoff * slopes + EPS * np.linalg.norm(triangle, axis=0)) + EPS**8
    if basis is not None:
        triangle, blur = triangle @ basis, blur @ np.abs(basis)
    _, singular, vt = np.linalg.svd(triangle / blur)
    null = (vt[singular < np.sqrt(phi.n)] * (blur.min() / blur)).T
    null = null if basis is None else basis @ null
    if null.shape[1] < 2:
        return np.asarray(null / np.linalg.norm(null, axis=0))
    order = np.argsort(-np.abs(null).max(axis=1))  # largest rows first, and QR keeps the small ones
    factor = scipy.linalg.qr(null[order], mode="economic", pivoting=True)[0]
    return np.asarray(factor[np.argsort(order)])


# %% [markdown]
# The model is the variety of the whole null space. Its dimension along the data is $q$ minus the
# number of independent gradients, the rank of the Jacobian. That rank drops at a singular point, so
# we take its median over a sample of the points.


# %%
# export to varietyfit.lowrank
def dimension_along(phi: Monomials, theta: Array, w: Array) -> int:
    """q minus the rank of the equations' Jacobian, at a typical one of the points."""
    sample = w[:, :: max(w.shape[1] // 50, 1)]
    spread = np.abs(w).max(axis=1, keepdims=True)  # so that a thin direction counts in full
    spread = np.where(spread > 1e-12, spread, 1.0)
    gradients = (phi.derivatives @ theta).mT @ phi(sample) * spread[..., None]
    sizes = np.linalg.norm(theta * phi(spread), axis=0)[:, None]
    gradients = gradients / sizes
    singular = np.linalg.svd(gradients.T, compute_uv=False)
    blur = 300 * np.abs(theta.T @ phi(sample) / sizes).max()  # a smaller slope is rounding too
    ranks = np.sort((singular > 1e-6 * singular[:, :1] + blur).sum(axis=1))
    return phi.q - int(ranks[len(ranks) // 2])


def exact_model(points: ArrayLike, degree: int) -> Variety | None:
    """The most powerful unfalsified model: every equation up to the degree that the points obey.

    Returns None if there is no such equation. The points must be exact to about 13 digits;
    for rounded or noisy ones use `fit`.

    Examples
    --------
    >>> exact_model([[-2, 4], [-1, 1], [0, 0], [1, 1], [3, 9], [4, 16]], degree=2)
    A curve in the plane, of degree 2
      x**2 - y = 0
    """
    frame, w = normalize(as_points(points))
    phi = monomials(len(w), as_degree(degree))
    theta = null_space(phi, compress(phi, w), frame)
    return Variety(phi, theta, frame, dimension_along(phi, theta, w)) if theta.size else None


# %% [markdown]
# The noisy points have no exact conic. The exact ones keep theirs when they are squashed flat or
# moved far away.

# %%
assert exact_model(noisy, 2) is None and exact_model(ellipse, 2).dim == 1
assert exact_model(ellipse * [1, 1e-9], 2).dim == exact_model(ellipse + 1e6, 2).dim == 1

# %% [markdown]
# The paper counts the equations as $\min(n, N) - \operatorname{rank}\Phi_d$, which fails for few
# points: any five points lie on a conic, yet that count is zero.

# %%
five = monomial_matrix(eight[:5], 2)
assert min(five.shape) - np.linalg.matrix_rank(five) == 0
assert exact_model(eight[:5], 2).theta.shape == (6, 1) and exact_model(eight[:6], 2) is None

# %% [markdown]
# ### Proposition 4: when is there an exact model?
#
# The paper claims that a model of dimension $m$ and degree $d$ holds the data *if and only if* the
# nullity is at least $p = q - m$. "Only if" is true for a model with $p$ independent equations.
# "If" is true for $p = 1$: a null vector is an equation, and its zeros have dimension at most
# $q - 1$. For $p > 1$ it fails, because equations that are independent as vectors need not cut
# independently. Scatter points over a plane.

# %%
flat = np.column_stack([rng.normal(size=(60, 2)), np.zeros(60)])
model = exact_model(flat, 2)
assert model.theta.shape[1] == 4 and model.dim == 2
assert Variety.from_equations([x * z, y * z]).dim == 2  # two equations, yet a whole plane
assert Variety.from_equations(x**2 + y**2).dim == 0  # one equation, yet only a point

# %% [markdown]
# The nullity is 4, more than the 2 that a curve needs, but all four equations are multiples of $z$.
# No curve with equations of degree 2 holds these points. The other two checks recall from
# [2c](2c_framework_varieties.ipynb) that counting equations can err either way.
#
# > **Proposition 4, corrected.** Some variety of degree at most $d$ and dimension at most $m$ holds
# > the data if and only if the variety of the *whole* null space has dimension at most $m$.
#
# Any other exact model uses some of the null vectors, and so contains this one. That makes it the
# *most powerful unfalsified model*, and unique. For the five points of
# [2c](2c_framework_varieties.ipynb), which lie on two different conics, `exact_model` imposes both.

# %%
model = exact_model([[0, 0], [1, 0], [2, 0], [3, 0], [0, 1]], 2)
assert model.theta.shape[1] == 2
model

# %% [markdown]
# That is the $x$-axis and one more point, and it solves Problem 1.
#
# ### Corollary 5: when is the true model found?
#
# The paper's test is that the nullity equals $q - m$. A circle at $d = 3$ and the twisted cubic at
# $d = 2$ fail the test, and yet are found.

# %%
s = np.linspace(-1, 1, 12)
circle = np.column_stack([np.cos(angles), np.sin(angles)])
twisted = np.column_stack([s, s**2, s**3])
for points, degree in [(circle, 3), (twisted, 2)]:  # found, though the nullity is not q - m
    model = exact_model(points, degree)
    assert model.theta.shape[1] == 3 and model.dim == 1

# %% [markdown]
# > **Corollary 5, corrected.** If the data come from a variety of degree at most $d$, the exact
# > model is that variety whenever the nullity equals the number of independent polynomials of
# > degree at most $d$ that vanish on the variety.
#
# The data obey all of those, so the nullity is never less (the paper's proof has this inequality
# backwards), and if it is no more, the two spaces of equations are the same. For the circle at
# $d = 3$ the number is 3: its equation times $1$, $x$ and $y$. The paper's test is the special case
# in which that number is $q - m$.
#
# ### Implicitisation
#
# Sampling a parametrised curve and taking the null space turns it into an equation. Here the curve
# is $(3t, 3t^2) / (1 + t^3)$. SymPy gets the same equation by eliminating $t$, with a *resultant*.

# %%
u = np.linspace(-0.5, 3, 15)
found = exact_model(np.column_stack([3 * u, 3 * u**2]) / (1 + u**3)[:, None], 3)
resultant = sympy.resultant(x * (1 + t**3) - 3 * t, y * (1 + t**3) - 3 * t**2, t)
assert np.allclose(found.theta, Variety.from_equations(resultant).theta)
found

# %% [markdown]
# It works as well where there is no picture. Rotation matrices are points in nine dimensions, and
# $2 \times 3$ matrices of rank one are points in six.

# %%
rotations = Rotation.from_quat(rng.normal(size=(100, 4))).as_matrix().reshape(-1, 9)
rank_one = (rng.normal(size=(100, 2, 1)) * rng.normal(size=(100, 1, 3))).reshape(-1, 6)
for name, points, expected in [("rotations", rotations, (20, 3)), ("rank one", rank_one, (3, 4))]:
    model = exact_model(points, 2)
    assert (model.theta.shape[1], model.dim) == expected
    print(f"{name}: {model.theta.shape[1]} quadrics, dimension {model.dim}")

# %% [markdown]
# A rotation has three degrees of freedom, so $q - m = 6$, yet rotations obey twenty independent
# equations of degree 2. The matrices of rank one obey their three $2 \times 2$ minors.
#
# ## Approximate models
#
# **Proposition 6.** The algebraic fit, which minimises $\|\Theta^\top\Phi_d\|_F$ over $\Theta$ with
# $p$ orthonormal columns, the paper's (16), is the same as approximating $\Phi_d$ by a matrix of
# rank $n - p$, its (17). For a given $\Theta$ the nearest matrix that it annihilates is
# $\hat\Phi = \Phi_d - \Theta\Theta^\top\Phi_d$, of size $n \times N$, and its distance from
# $\Phi_d$ is that very cost.
#
# **Proposition 7.** The geometric fit moves the *points* as little as possible until
# $\Phi_d(\hat w)$ loses rank, the paper's (18). This is Proposition 4 again, so it holds for
# $p = 1$. For $p > 1$ the dimension must be required too, or a plane would pass for a curve.
#
# The difference is structure. The matrix $\Phi_d(\hat w)$ is made of monomials: its $x^2$ row is
# the square of its $x$ row. The matrix $\hat\Phi$ is any matrix.

# %%
noisier = ellipse + 3 * (noisy - ellipse)
Phi = monomial_matrix(noisier, 2)
theta, Phi_hat = lra(Phi, 5)
assert np.isclose(np.linalg.norm(theta.T @ Phi), np.linalg.norm(Phi - Phi_hat))  # Proposition 6
conic = Variety.from_theta(theta, 2, 2)
feet = project(conic, noisier)
assert exact_model(feet, 2) is not None  # the feet satisfy the constraint of Proposition 7
assert exact_model(Phi_hat[[2, 4]].T, 2) is None  # the x and y rows of Φ̂ do not

ax = draw(conic, [-2.4, 2.4, -1.5, 1.5], color="black", linewidth=1, label="algebraic fit")
ax.plot(*Phi_hat[[2, 4]], "x", color=RED, label="$x$ and $y$ rows of $\\hat\\Phi$")
ax.plot(*feet.T, "o", color=BLUE, label="nearest points")
ax.figure.legend(loc="outside upper center", ncols=3)
plt.show()

# %% [markdown]
# The dots are on the curve and the crosses are not: $\hat\Phi$ has low rank, but it is the monomial
# matrix of no points at all.
#
# **Corollary 8** calls the algebraic fit a *relaxation* of the geometric one, got by dropping the
# structure. A true relaxation would give a lower bound. But the cost changes too, from the movement
# of the points to that of all their monomials, and so there is no bound. For twelve points just
# inside and outside the unit circle, the "relaxed" optimum is the larger.

# %%
turn = np.arange(12) * np.pi / 6
ring = np.column_stack([np.cos(turn), np.sin(turn)]) * (1 + 0.01 * (-1) ** np.arange(12))[:, None]
algebraic = np.linalg.svd(monomial_matrix(ring, 2), compute_uv=False)[-1]
geometric = np.linalg.norm(distance(Variety.from_equations(x**2 + y**2 - 1), ring))
print(f"least algebraic cost {algebraic:.4f}, geometric cost of the unit circle {geometric:.4f}")
assert algebraic > geometric

# %% [markdown]
# What is true is that the algebraic fit relaxes the problem of minimising
# $\|\Phi_d(w_{\mathrm d}) - \Phi_d(\hat w)\|_F$, and that it is a cheap start for the geometric fit
# ([4a](4a_algorithms_algebraic.ipynb)).
#
# ## Summary
#
# - The equations that data obey are the left null space of $\Phi_d$; `exact_model` returns them
#   all.
# - The number of equations does not give the dimension. The rank of their Jacobian, at a typical
#   point, does.
# - The algebraic fit is an unstructured low-rank approximation, solved by the SVD (`lra`). The
#   geometric fit is a structured one, with a different cost.
#
# ## Exercises
#
# **1.** *(pencil)* Points fill a line in the plane. What is the nullity of $\Phi_d$?
#
# <details><summary>Solution</summary>
#
# The polynomials that vanish on the line are its equation times any polynomial of degree at most
# $d - 1$. There are $d(d + 1)/2$ independent ones.
#
# </details>
#
# **2.** *(computer)* A circle in space is cut out by a plane and a sphere. How many independent
# polynomials of degree at most 2 vanish on it, and why?

# %% tags=["hide-cell"]
# Solution
model = exact_model(np.column_stack([circle, np.ones(20)]), 2)
assert model.theta.shape[1] == 5 and model.dim == 1  # the sphere, and the plane times 1, x, y, z

# %% [markdown]
# **3.** *(computer)* Find the least degree of an equation for the curve $(\cos 3t, \sin 2t)$.

# %% tags=["hide-cell"]
# Solution
u = np.linspace(0, 6, 100)
lissajous = np.column_stack([np.cos(3 * u), np.sin(2 * u)])
assert [d for d in range(1, 7) if exact_model(lissajous, d) is not None] == [6]
