# %% [markdown]
# # 4a · Algebraic fits
#
# [Chapter 3](3_equivalence.ipynb) turned fitting into one singular value decomposition: make the
# monomial matrix $\Phi$ lose a rank, as cheaply as possible. That takes no start and no iteration.
# Is it any good? Here it is on half an ellipse, with a hundred times more points on the right.

# %%
import matplotlib.pyplot as plt
import numpy as np
import sympy
from sympy.abc import s, x, y

from varietyfit.lowrank import lra
from varietyfit.nearest import distance
from varietyfit.plotting import BLUE, GREEN, GREY, RED, draw, sample_curve, use_book_style
from varietyfit.polynomials import monomial_matrix
from varietyfit.variety import Variety

use_book_style()
ellipse, upper_half = Variety.from_equations(x**2 + 4 * y**2 - 4), [-2.1, 2.1, 0, 1.1]
truth, box = sample_curve(ellipse, upper_half, 100, even=True), [-2.6, 2.6, -1.3, 1.6]

_, axes = plt.subplots(1, 2, figsize=(9.5, 2.7))
for ax, count in zip(axes, (100, 10_000)):
    points = sample_curve(ellipse, upper_half, count, sigma=0.12)
    fitted = Variety.from_theta(lra(monomial_matrix(points, 2), rank=5).theta, q=2, degree=2)
    ax.plot(*points.T, ".", color="0.7", ms=14 / count**0.28, zorder=1)
    draw(ellipse, box, ax, color="black", lw=1, label="true curve")
    draw(fitted, box, ax, color=BLUE, ls=":", lw=2, label="algebraic fit")
    ax.set_title(f"{count:,} points")
    assert distance(fitted, truth).max() > 0.12
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

# %% [markdown]
# More points do not help. The fit settles down, but on a hyperbola: it is **biased**. This chapter
# finds the cause and removes it in two steps, without giving up the speed.
#
# The plain fit and the idea of the second step are the paper's; it gives the correction as a
# program, `bclra`, with no derivation. The first step is Taubin's. The derivation, the way we solve
# for the noise level and the treatment of several equations are ours.
#
# **Goals.** Explain the bias. Derive Taubin's fit and the bias-corrected fit, which also estimates
# the noise. Choose several equations that cut out a curve and nothing larger.
#
# **Prerequisites.** Frames ([2a](2a_framework_data.ipynb)), derivative matrices
# ([2b](2b_framework_polynomials.ipynb)), distances ([2e](2e_framework_distance.ipynb)), `lra` and
# `compress` ([3](3_equivalence.ipynb)); means and variances.
#
# ## One pass over the data
#
# Cells that begin with `# export` are the library's source: after you edit one, saving, `make
# notebooks` and a kernel restart carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.algebraic
"""Direct fits, each one small eigenproblem: plain algebraic, Taubin's, and bias-corrected."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import ArrayLike

from varietyfit.lowrank import compress
from varietyfit.points import EPS, Array, FitError, Frame, as_points, normalize
from varietyfit.polynomials import Monomials, bombieri, jet, monomials, unpack
from varietyfit.projection import columns, dot, normal_basis
from varietyfit.variety import Variety

# %% [markdown]
# Every fit begins with the points in their own frame, as columns `w`. The field `root` lets each
# point have noise of its own size and shape. It is `None` until
# [6b](6b_extensions_missing_data.ipynb), so on a first reading take every weight as 1 and `shape`
# as the identity.


# %%
# export to varietyfit.algebraic
@dataclass(frozen=True, eq=False)
class Measurements:
    """Points as columns `w` in a `frame`, and the shape of their noise.

    `root`, (q, q, N), holds for each point a matrix L with L Lᵀ proportional to its covariance,
    scaled so that a typical one is about the identity. None means equal, round noise.
    """

    frame: Frame
    w: Array
    root: Array | None = None

    @property
    def q(self) -> int:
        """The number of coordinates."""
        return len(self.w)

    def __len__(self) -> int:
        return int(self.w.shape[1])

    @cached_property
    def weights(self) -> Array | None:
        """One number for each point, inverse to its variance and with mean 1."""
        if self.root is None:
            return None
        variances = np.einsum("ijn,ijn->n", self.root, self.root)
        inverse = 1 / np.maximum(variances, 1e-6 * np.median(variances))
        return np.asarray(inverse / inverse.mean())

    @cached_property
    def shape(self) -> Array:
        """A matrix K, (q, q), such that KᵀK is the weighted mean covariance of the noise."""
        if self.root is None or self.weights is None:
            return np.eye(self.q)
        mean = np.einsum("ikn,jkn,n->ij", self.root, self.root, self.weights) / len(self)
        values, vectors = np.linalg.eigh(mean)
        return np.asarray((vectors * np.sqrt(np.abs(values))).T)


# %% [markdown]
# All three fits need the data only through means of products of monomials, and `compress` packs
# those into an $n \times n$ triangle $T$. The derivative of $R$ is again a polynomial, with
# coefficients $D_j \theta$, so the same triangle gives the slopes too:
#
# $$\operatorname{mean} R^2 = \|T\theta\|^2, \qquad
# \operatorname{mean} \|\nabla R\|^2 = \sum_j \|T D_j \theta\|^2 = \|S\theta\|^2 .$$
#
# Here $S$ stacks the matrices $T D_j$. A `Cloud` computes $T$ once and remembers it. After that, a
# million points take no longer than ten points do.


# %%
# export to varietyfit.algebraic
@dataclass(frozen=True, eq=False)
class Cloud(Measurements):
    """Measurements made ready for fitting, with the sums that several fits share."""

    triangles: dict[Monomials, Array] = field(default_factory=dict, repr=False)
    missing: int = 0  # coordinates that were not measured, and have a huge variance instead
    solved: dict[object, tuple[Array, Array]] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def of(points: ArrayLike) -> "Cloud":
        """Check the points and put them in their own frame."""
        return Cloud(*normalize(as_points(points)))

    def take(self, which: slice | np.ndarray) -> "Cloud":
        """Some of the points, in the same frame."""
        return Cloud(self.frame, np.ascontiguousarray(self.w[:, which]), columns(self.root, which))

    def sample(self, count: int) -> "Cloud":
        """`count` of the points, drawn with a fixed seed; all, if that is not twice as many."""
        if 2 * count >= len(self):
            return self
        return self.take(np.random.default_rng(0).choice(len(self), count, replace=False))

    def triangle(self, phi: Monomials) -> Array:
        """`compress` for these points: the one pass over the data that all direct fits share."""
        if phi not in self.triangles:
            self.triangles[phi] = compress(phi, self.w, self.weights)
        return self.triangles[phi]

    def slopes(self, phi: Monomials) -> Array:
        """A matrix S, (q n, n), with |S θ|² the mean of |∇R|², in the mean shape of the noise."""
        slopes = self.triangle(phi) @ phi.derivatives
        return (self.shape @ slopes.reshape(self.q, -1)).reshape(-1, phi.n)


# %%
cloud, phi = Cloud.of(points), monomials(2, 2)
theta = np.arange(1.0, 7)
values, gradients, _ = unpack(jet(phi, theta[:, None]) @ phi(cloud.w), 2)
assert np.isclose(np.sum((cloud.triangle(phi) @ theta) ** 2), np.sum(values**2) / len(cloud))
assert np.isclose(np.sum((cloud.slopes(phi) @ theta) ** 2), np.sum(gradients**2) / len(cloud))

# %% [markdown]
# ## The plain fit
#
# The paper's problem (16), for one equation, is
#
# $$\text{minimise } \|T\theta\| \quad \text{subject to } \|\theta\| = 1 ,$$
#
# and the last right singular vector of $T$ solves it. We return all the singular vectors, the best
# first, because the runners-up will be useful. The paper works in the user's coordinates and we
# work in the frame, so our fit does not depend on the origin or the units
# ([5a](5a_properties_invariance.ipynb)).


# %%
# export to varietyfit.algebraic
def plain(cloud: Cloud, phi: Monomials, basis: Array | None = None) -> Array:
    """Problem (16) in the frame: unit polynomials (n, k), from the least mean R² upwards.

    A `basis`, (n, k), confines them to the span of its columns, here and in the fits below.
    """
    basis = np.eye(phi.n) if basis is None else np.linalg.qr(basis)[0]
    return np.asarray(basis @ np.linalg.svd(cloud.triangle(phi) @ basis)[2][::-1].T)


# %%
assert np.isclose(abs(plain(cloud, phi)[:, 0] @ lra(phi(cloud.w), rank=5).theta[:, 0]), 1)

# %% [markdown]
# Where does the bias come from? Move a true point by noise $\varepsilon$, with standard deviation
# $\sigma$ in each coordinate. Then $R$ changes by about $\nabla R \cdot \varepsilon$, so
#
# $$\operatorname{mean} R^2 \;\approx\; \operatorname{mean} R(\text{true point})^2 +
# \sigma^2 \operatorname{mean} \|\nabla R\|^2 .$$
#
# We want the first term to vanish. But the fit minimises the sum, and will gladly miss the true
# points a little to get a *flatter* polynomial. No amount of data averages the second term away.
#
# ## Taubin's fit
#
# Divide by the slope, and the second term becomes the constant $\sigma^2$, which favours nobody:
#
# $$\text{minimise } \frac{\|T\theta\|}{\|S\theta\|} .$$
#
# The ratio is a length, roughly the typical distance from the points to the curve. Its stationary
# values solve the eigenproblem $T^\top T\theta = \lambda\, S^\top S\theta$. We avoid those
# products, which square the condition number, and we cannot invert either side: a constant has no
# slope, and an exact model has no residual. So we first change the basis to make
# $\|T\theta\|^2 + \|S\theta\|^2 = \|\theta\|^2$. The two norms are then the sine and cosine of an
# angle, one SVD gives the sines, and the ratios are the tangents.
#
# The checks and starts of later chapters ask for the same ratios several times, so the cloud keeps
# each answer in `solved`. Callers share those arrays, and must not change them.


# %%
# export to varietyfit.algebraic
def least_ratios(above: Array, below: Array) -> tuple[Array, Array]:
    """The stationary values of |above θ| / |below θ|, in rising order, and their θ as columns.

    This is the generalised SVD. The columns are scaled to |above θ|² + |below θ|² = 1, and
    directions in which both vanish are left out.
    """
    both = np.vstack([above, below])
    sizes = np.sqrt(dot(both, both)[0])
    sizes = np.where(sizes > EPS**4, sizes, np.inf)
    u, singular, vt = np.linalg.svd(both / sizes, full_matrices=False)
    kept = singular > 100 * EPS * singular[0]
    _, sines, turn = np.linalg.svd(u[: len(above), kept], full_matrices=len(above) < kept.sum())
    sines = np.concatenate([np.zeros(len(turn) - len(sines)), sines[::-1]])
    vectors = (vt[kept].T / singular[kept]) @ turn[::-1].T / sizes[:, None]
    return sines / np.sqrt(np.maximum(1 - sines**2, EPS)), vectors


def taubin(cloud: Cloud, phi: Monomials, basis: Array | None = None) -> tuple[Array, Array]:
    """Taubin's ratios sqrt(mean R² / mean |∇R|²), rising, and their polynomials as columns."""
    basis = np.eye(phi.n) if basis is None else basis
    if (key := (phi, basis.tobytes())) not in cloud.solved:  # checks and starts ask again
        ratios, vectors = least_ratios(cloud.triangle(phi) @ basis, cloud.slopes(phi) @ basis)
        cloud.solved[key] = ratios, basis @ vectors
    return cloud.solved[key]


# %%
ratios, vectors = taubin(cloud, phi)
print("Taubin's first ratios, in the data's units:", (cloud.frame.scale * ratios[:4]).round(2))
T, S = cloud.triangle(phi), cloud.slopes(phi)
assert np.isclose(ratios[0], scipy.linalg.eigvalsh(S.T @ S, T.T @ T)[-1] ** -0.5)
assert abs(cloud.frame.scale * ratios[0] - 0.12) < 0.005

# %% [markdown]
# The first ratio is about the noise level, 0.12. The second says how well the best *different*
# conic does, and [4c](4c_algorithms_starts.ipynb) will use it to tell easy problems from hard ones.
#
# ## The bias-corrected fit
#
# Taubin's argument treated $R$ as linear across the noise, so a smaller bias remains. For Gaussian
# noise we can remove it all. If we knew the true points $\bar w$, the matrix
# $\operatorname{mean} \phi(\bar w)\phi(\bar w)^\top$ would be singular, with the true $\theta$ as
# its null vector. Its entries are means of monomials. Can we estimate those from noisy points?
#
# Start with one variable, and write $s = \sigma^2$. The square of a noisy number is too large by
# $s$ on average, so $x^2 - s$ is an unbiased estimate of $\bar x^2$. In general we want a
# polynomial $h_k$ with
#
# $$\mathbb{E}\, h_k(\bar x + \varepsilon) = \bar x^k \quad \text{for every } \bar x .$$
#
# SymPy can find it: take unknown coefficients, integrate against the Gaussian, and compare.


# %%
def expected(polynomial):
    """The mean of a polynomial in x when x gets Gaussian noise of variance s."""
    t = sympy.Symbol("t", real=True)
    bell = sympy.exp(-(t**2) / 2) / sympy.sqrt(2 * sympy.pi)
    terms = sympy.Poly(polynomial.subs(x, x + sympy.sqrt(s) * t), t).terms()
    return sum(c * sympy.integrate(t**k * bell, (t, -sympy.oo, sympy.oo)) for (k,), c in terms)


unknown = sympy.symbols("c:7")
guess = sum(c * x**k for k, c in enumerate(unknown))
mean = expected(guess)
h = [guess.subs(sympy.solve(sympy.Poly(mean - x**k, x).coeffs(), unknown)) for k in range(7)]
sympy.Matrix(h[:5])

# %% [markdown]
# These are the **Hermite polynomials**, which the paper's program builds by their recurrence
# $h_{k+1} = x h_k - k s\, h_{k-1}$. There is a neater description. Averaging over Gaussian noise
# blurs a function just as heat does, by the operator $e^{s\Delta/2}$, where the Laplacian
# $\Delta = \sum_j \partial_j^2$ adds up the second derivatives. To undo the blur, run it backwards:
#
# $$h_k = e^{-s\Delta/2} x^k = \sum_j \frac{1}{j!} \Bigl(-\frac{s}{2}\Bigr)^j \Delta^j x^k .$$
#
# On a polynomial the series stops.

# %%
for k in range(1, 6):
    assert sympy.expand(h[k + 1] - (x * h[k] - k * s * h[k - 1])) == 0
    series = sum((-s / 2) ** j / sympy.factorial(j) * (x**k).diff(x, 2 * j) for j in range(4))
    assert sympy.expand(h[k] - series) == 0

# %% [markdown]
# The same operator works in any number of variables. Applied to $\phi\phi^\top$ and averaged over
# the data, it gives the **corrected moment matrix** $\Psi(s) = \sum_k s^k \Psi_k$, with
# $\Psi_0 = T^\top T$. Since $\partial_j \phi = D_j^\top \phi$, the product rule gives each term
# from the one before:
#
# $$\Psi_k = -\frac{1}{2k} \Bigl( \Lambda^\top \Psi_{k-1} + 2 \sum_j D_j^\top \Psi_{k-1} D_j +
# \Psi_{k-1} \Lambda \Bigr), \qquad \Lambda = \sum_j D_j^2 .$$
#
# The paper's program loops over every entry and every point. This never looks at the points again.


# %%
# export to varietyfit.algebraic
def hermite_terms(phi: Monomials, moments: Array, shape: Array) -> Array:
    """The matrices Ψₖ, (d + 1, n, n), of the corrected moment matrix Ψ(s) = Σ sᵏ Ψₖ.

    Ψ(s) is exp(-sΔ/2) applied to φφᵀ and averaged, and the product rule gives Δ(φφᵀ).
    Noise that is not round has its derivatives taken along the rows of `shape`.
    """
    first = (shape @ phi.derivatives.reshape(phi.q, -1)).reshape(-1, phi.n, phi.n)
    laplacian, terms = (first @ first).sum(axis=0), [moments]
    for k in range(1, phi.degree + 1):
        one_sided = terms[-1] @ laplacian
        mixed = (first.mT @ terms[-1] @ first).sum(axis=0)
        terms.append((one_sided + one_sided.T + 2 * mixed) / (-2 * k))
    return np.array(terms)


# %% [markdown]
# Formula and code must agree. For cubics, we replace each entry $x^a y^b$ of $\phi\phi^\top$ by
# SymPy's $h_a(x)\, h_b(y)$, and average over a few points.

# %%
cubic, w = monomials(2, 3), cloud.w[:, :20]
hermite = sympy.lambdify((x, s), h)
terms = hermite_terms(cubic, cubic(w) @ cubic(w).T / 20, np.eye(2))
for variance in (0.0, 0.1, 0.5, 2.0):  # four values fix a cubic in s
    hx, hy = hermite(w[0], variance), hermite(w[1], variance)
    derived = [[np.mean(hx[a + c] * hy[b + d]) for a, b in cubic.powers] for c, d in cubic.powers]
    assert np.allclose(terms.T @ variance ** np.arange(4), derived)

# %% [markdown]
# ### Finding the noise level
#
# We do not know $s$. But at the true value $\Psi(s)$ estimates a singular matrix, so we turn $s$ up
# from zero and watch the eigenvalues.

# %%
terms = hermite_terms(phi, T.T @ T, np.eye(2))
sigmas = np.linspace(0, 0.35, 141)
spectra = np.linalg.eigvalsh(
    [terms.T @ (sigma / cloud.frame.scale) ** np.r_[0, 2, 4] for sigma in sigmas]
)

_, ax = plt.subplots(figsize=(5.6, 3.2))
ax.plot(sigmas, spectra[:, 0], color=RED, label="lowest")
ax.plot(sigmas, spectra[:, 1], color=BLUE, ls="--", label="second lowest")
ax.axhline(0, color=GREY, lw=0.8)
ax.axvline(0.12, color="black", ls=":", lw=1, label="true σ")
ax.set(xlabel="σ assumed in the correction", ylabel="eigenvalue of Ψ")
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()
assert abs(sigmas[np.argmax(spectra[:, 0] < 0)] - 0.12) < 0.005 and spectra[-1, 1] < 0

# %% [markdown]
# The lowest eigenvalue crosses zero at the true $\sigma$. That root is our estimate of the noise,
# and the null vector there is the fit. Later crossings mean nothing.
#
# We bracket the first root, in strides that begin below Taubin's estimate. With very little noise,
# that eigenvalue would drown in the rounding errors of the large ones. So we use Taubin's
# polynomials as the basis, scaled to make $\Psi_0$ the identity.


# %%
# export to varietyfit.algebraic
def bias_corrected(cloud: Cloud, phi: Monomials, basis: Array | None = None) -> tuple[float, Array]:
    """The first σ at which Ψ(σ²) is singular, and Ψ's eigenvectors there, the null vector first.

    We work in Taubin's basis, where Ψ(0) is diagonal and known to full relative accuracy.
    """
    ratios, vectors = taubin(cloud, phi, basis)
    if ratios[0] < 100 * cloud.frame.roundoff:
        return 0.0, vectors
    triangle = cloud.triangle(phi)
    terms = vectors.T @ hermite_terms(phi, triangle.T @ triangle, cloud.shape) @ vectors
    sines = ratios / np.hypot(1, ratios)
    terms = terms / sines / sines[:, None] * ratios[0] ** (2 * np.arange(len(terms)))[:, None, None]
    terms[0] = np.eye(len(ratios))

    def corrected(t: float) -> Array:  # t is s in units of Taubin's estimate of it
        return np.asarray(terms.T @ t ** np.arange(len(terms)))

    def lowest(t: float) -> float:
        return float(np.linalg.eigvalsh(corrected(t))[0])

    low, high = 0.0, 0.5
    while lowest(high) > 0 and high < 1e6:  # small strides, so as not to step over the first root
        low, high = high, 1.3 * high
    t = scipy.optimize.brentq(lowest, low, high, xtol=1e-13) if high < 1e6 else 0.0
    return float(ratios[0] * np.sqrt(t)), vectors / sines @ np.linalg.eigh(corrected(t))[1]


# %% [markdown]
# The paper finds the root another way: it computes all the solutions of $\det \Psi(s) = 0$ as
# eigenvalues, discards the negative ones and takes the least. On exact data the right root is zero,
# rounding makes it negative about half the time, and a meaningless one is chosen instead. We try
# both rules on a hundred exact ellipses: the paper's should fail on many, and ours on none.


# %%
def least_root(terms):
    """The paper's rule for conics: the least s ≥ 0 at which Ψ₀ + sΨ₁ + s²Ψ₂ is singular."""
    zero, one = np.zeros((6, 6)), np.eye(6)
    left, right = (
        np.block([[zero, one], [-terms[0], -terms[1]]]),
        scipy.linalg.block_diag(one, terms[2]),
    )
    roots = scipy.linalg.eigvals(left, right)
    return roots.real[(roots.real >= 0) & (np.abs(roots.imag) < 1e-9)].min()


rng, wrong = np.random.default_rng(0), 0
for _ in range(100):
    t = rng.uniform(0, 2 * np.pi, 20)
    exact = Cloud.of(np.c_[2 * np.cos(t), np.sin(t)])
    wrong += least_root(hermite_terms(phi, phi(exact.w) @ phi(exact.w).T / 20, np.eye(2))) > 1e-6
    assert bias_corrected(exact, phi)[0] == 0
assert 20 < wrong < 80  # the count depends on the rounding

# %% [markdown]
# ## Several equations
#
# A curve in space needs two equations, and problem (16) says to take the two best. Try that on a
# noisy ellipse that lies flat in space, with Taubin's ratio as the judge.

# %%
rng, t = np.random.default_rng(1), np.linspace(0, 2 * np.pi, 80, endpoint=False)
ring = np.c_[2 * np.cos(t), np.sin(t), 0 * t]
flat = ring + 0.02 * rng.standard_normal(ring.shape)
space, quadrics = Cloud.of(flat), monomials(3, 2)
ratios, vectors = taubin(space, quadrics)
print("Taubin's first ratios:", (space.frame.scale * ratios[:7]).round(2))
two_best = Variety(quadrics, vectors[:, :2], space.frame, 1)
assert ratios[4] < 3 * ratios[0] < ratios[5] / 3

# %% [markdown]
# Not two but *five* quadrics fit about as well as the noise allows. Only one of them knows about
# the ellipse. The others are the plane in disguise: $z$, $xz$, $yz$ and $z^2$. Noise decides which
# two come first, and two such as $xz$ and $yz$ vanish together on the whole plane. Their
# coefficient vectors are perpendicular, as the paper's $\Theta^\top\Theta = I$ demands. What we
# need is that their *gradients* are independent along the data, so that the two surfaces cross.
#
# So we choose the equations one at a time, and give each new one credit only for its slope across
# the earlier ones. With $P$ the projection that removes their normals at each point,
#
# $$\text{minimise } \frac{\operatorname{mean} R^2}{\operatorname{mean} \|P\, \nabla R\|^2} .$$
#
# $P$ changes from point to point, so this does need the points again, but a sample will do.


# %%
# export to varietyfit.algebraic
def up_to(phi: Monomials, degree: int) -> Array:
    """A basis, (n, k), of the polynomials up to a lower degree."""
    return np.eye(phi.n)[:, phi.degrees <= degree]


def crossing(cloud: Cloud, phi: Monomials, chosen: Array, basis: Array) -> tuple[Array, Array]:
    """Taubin's ratios and polynomials, counting only the slope across the `chosen` equations.

    A multiple of a chosen equation has no such slope, so it can never come first.
    """
    if not chosen.size:
        return taubin(cloud, phi, basis)
    sample = cloud.sample(max(2000, 4 * phi.n))
    powers = phi(sample.w)
    gradients = cloud.shape @ unpack(jet(phi, chosen) @ powers, phi.q)[1]
    normals = normal_basis(gradients, None, chosen.shape[1])[0]
    slopes = cloud.shape @ (phi.derivatives @ basis).transpose(2, 0, 1) @ powers
    slopes = slopes - np.einsum("kcn,cin->kin", np.einsum("kin,cin->kcn", slopes, normals), normals)
    below = np.linalg.qr(slopes.reshape(len(slopes), -1).T, mode="r") / np.sqrt(len(sample))
    slack = 1e3 * cloud.frame.roundoff * cloud.slopes(phi) @ basis  # keeps 0/0 from looking small
    ratios, vectors = least_ratios(np.vstack([cloud.triangle(phi) @ basis, slack]), below)
    return ratios, basis @ vectors


# %% [markdown]
# Two refinements remain. Adding a multiple of an earlier equation to the winner changes neither the
# curve nor, much, the ratio, so the winner may hold a huge one. If the points lie exactly in the
# plane, as on a slice through a scan, the data cannot see the multiples at all, and rounding
# decides their size. So we search only among the polynomials that are perpendicular to them. With
# the weights of [2b](2b_framework_polynomials.ipynb), no rotation changes what that means; for the
# plane $z = 0$ it leaves the polynomials without $z$.


# %%
# export to varietyfit.algebraic
def beyond(phi: Monomials, chosen: Array, degree: int) -> Array:
    """A basis, (n, k), of the polynomials up to a degree, without the multiples of those chosen."""
    basis, times_variable = up_to(phi, degree), (phi.derivatives != 0).mT
    multiples = [chosen[:, ~chosen[phi.degrees > degree].any(axis=0)]]
    if not multiples[0].size:
        return basis
    while (low := multiples[-1][:, ~multiples[-1][phi.degrees >= degree].any(axis=0)]).size:
        multiples.append(np.unique(np.hstack(list(times_variable @ low)), axis=1))
    weighted = np.hstack(multiples).T * bombieri(phi).sum(axis=0) @ basis
    return np.asarray(basis @ scipy.linalg.null_space(weighted, rcond=1e-12))


# %% [markdown]
# And the first equation should be the plane itself, not the plane times something. A higher degree
# always fits a little better, so we accept a lower one unless it is clearly worse. With few points
# a multiple of the plane can do much better by luck, for its other factor may vanish wherever the
# noise is large. So the plane also stays if no surface that *crosses* it does clearly better.


# %%
# export to varietyfit.algebraic
SEVEN_DIGITS = 1e-7  # of the cloud's size: nothing thinner can be modelled


def lower_equation(
    cloud: Cloud, phi: Monomials, chosen: Array, degree: int, best: float | None
) -> Array | None:
    """The next equation at a lower degree, if it holds about as well as the full degree's `best`.

    With None for that ratio, it must hold to seven digits.
    """
    ratios, vectors = crossing(cloud, phi, chosen, beyond(phi, chosen, degree))
    ratio, equation = ratios[0], vectors[:, 0]
    if ratio < max(SEVEN_DIGITS, 1e4 * cloud.frame.roundoff):
        return equation
    if best is None:
        return None
    ratio /= 1.5 * len(cloud) / max(len(cloud) - phi.n, 1)  # few points flatter a high degree
    if ratio <= np.sqrt(phi.degree) * best:
        return equation
    both, basis = np.column_stack([chosen, equation]), beyond(phi, chosen, phi.degree)
    return equation if ratio <= crossing(cloud, phi, both, basis)[0][0] else None


# %%
# export to varietyfit.algebraic
def independent_equations(
    cloud: Cloud, phi: Monomials, codim: int, lowest: int = 1
) -> tuple[Array, list[int]]:
    """`codim` equations (n, codim) with independent gradients along the data, and their degrees.

    Each takes the lowest degree that does about as well as the highest. A plane and a quadric
    then describe a planar ellipse; two quadrics would split the plane in two and fit its noise.
    Only an equation that holds to seven digits may have a degree below `lowest`.
    """
    if phi.degree == 1:  # Taubin's planes are orthogonal already
        return taubin(cloud, phi)[1][:, :codim], [1] * codim
    chosen, degrees = np.zeros((phi.n, 0)), [1]
    for k in range(codim):
        ratios, vectors = crossing(cloud, phi, chosen, beyond(phi, chosen, phi.degree))
        degree, equation = phi.degree, vectors[:, 0]
        for lower in range(degrees[-1], phi.degree if k + 1 < codim else 0):
            best = ratios[0] if lower >= lowest else None
            if (simpler := lower_equation(cloud, phi, chosen, lower, best)) is not None:
                degree, equation = lower, simpler
                break
        chosen, degrees = np.column_stack([chosen, equation]), [*degrees, degree]
    return chosen, degrees[1:]


# %%
theta, degrees = independent_equations(space, quadrics, codim=2)
crossed = Variety(quadrics, theta, space.frame, 1)
print("degrees:", degrees)

_, axes = plt.subplots(1, 2, figsize=(8.5, 3.8), subplot_kw={"projection": "3d"})
for ax, curve, title in zip(axes, (two_best, crossed), ("the two best", "two that cross")):
    ax.plot(*flat.T, "o", color="0.3", mfc="none", ms=3, mew=0.6)
    draw(curve, [-2.4, 2.4, -2, 2, -1.2, 1.2], ax, color=BLUE).set_title(title)
plt.show()
assert degrees == [1, 2]
assert distance(crossed, ring).max() < 0.02 < distance(two_best, ring).max() / 5

# %% [markdown]
# On the left both surfaces hug the plane, and where they happen to meet strays from the ellipse. On
# the right, a plane and a quadric cross along it.
#
# ## The three fits side by side
#
# `direct_fit` returns any of the three as a `Variety`; the plain fit goes by the name
# `"algebraic"`. Only Taubin's method can choose equations that cross, so the other two refuse data
# like the flat ellipse.


# %%
# export to varietyfit.algebraic
def direct_fit(
    cloud: Cloud, degree: int, dim: int, method: str, basis: Array | None = None
) -> tuple[Variety, float | None]:
    """A direct fit as a variety, with the bias-corrected fit's own σ in the user's units.

    Only Taubin's method can keep the gradients of several equations independent. The other two
    are refused where that matters: on points that lie near a surface of lower degree.
    """
    phi, sigma = monomials(cloud.q, degree), None
    if dim < cloud.q - 1:
        theta, degrees = independent_equations(cloud, phi, cloud.q - dim)
        if method != "taubin" and degrees[0] < degree:
            raise FitError(
                f"The points nearly obey an equation of degree {degrees[0]}, and the {method} fit "
                'would return only multiples of it. Use method="taubin" or "geometric".'
            )
    if method == "bias-corrected":
        sigma, theta = bias_corrected(cloud, phi, basis)
        sigma *= cloud.frame.scale
    elif method == "algebraic":
        theta = plain(cloud, phi, basis)
    elif dim == cloud.q - 1:
        theta = taubin(cloud, phi, basis)[1]
    theta = theta[:, : cloud.q - dim]
    return Variety(phi, theta / np.linalg.norm(theta, axis=0), cloud.frame, dim), sigma


# %%
looks = {"algebraic": (BLUE, ":"), "taubin": (GREEN, "--"), "bias-corrected": (RED, "-.")}
many = Cloud.of(sample_curve(ellipse, upper_half, 100_000, sigma=0.12))
_, ax = plt.subplots(figsize=(7, 3.2))
ax.plot(*many.frame.leave(many.w[:, :2000]).T, ".", color="0.8", ms=1.5, zorder=1)
draw(ellipse, box, ax, color="black", lw=1, label="true curve")
errors = {}
for method, (color, dash) in looks.items():
    fitted, sigma = direct_fit(many, degree=2, dim=1, method=method)
    errors[method] = distance(fitted, truth).mean()
    draw(fitted, box, ax, color=color, ls=dash, lw=2, label=method)
    print(f"{method:>14}: mean distance from the true arc {errors[method]:.4f}")
print(f"estimated σ: {sigma:.3f}")
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()
assert errors["algebraic"] > 3 * errors["taubin"] > 30 * errors["bias-corrected"]

# %% [markdown]
# With 100,000 points (some are shown) chance plays little part, and what we see is bias. In the
# frame the plain fit is at least an ellipse. Taubin's fit removes most of the bias, and the
# corrected fit is ten times closer again along the data. The lower half, where there are no points,
# is a guess for both. The corrected fit is **consistent**: its error goes to zero as $N$ grows.
# With few points it scatters more than the geometric fit of the next chapter;
# [5c](5c_properties_accuracy.ipynb) compares them all.
#
# ## Summary
#
# - One pass over the data gives a triangle $T$, and all three direct fits follow from it.
# - The plain fit is biased towards polynomials that are flat near the data. Taubin's fit divides by
#   the mean slope, which cancels the leading part of the bias.
# - Hermite polynomials undo Gaussian noise exactly, on average. The first $s$ at which $\Psi(s)$ is
#   singular estimates $\sigma^2$, and its null vector is a consistent fit.
# - Several equations must have independent gradients. Independent coefficients are not enough.
#
# ## Exercises
#
# **1.** *(pencil)* Show that for degree 1 Taubin's fit is the line of least orthogonal distances.
#
# <details><summary>Solution</summary>
#
# For $R = a^\top w + b$ the gradient is $a$ everywhere. The squared ratio is the mean of
# $(a^\top w + b)^2 / \|a\|^2$, which is the mean squared distance to the line.
#
# </details>
#
# **2.** *(pencil)* Find an unbiased estimate of $\bar x^2 \bar y^2$ from one noisy point. Why is it
# not $x^2y^2$ minus a constant?
#
# <details><summary>Solution</summary>
#
# The two coordinates have independent noise, so the estimates multiply: $(x^2 - s)(y^2 - s)$. The
# bias of $x^2y^2$ is $s(\bar x^2 + \bar y^2) + s^2$, which depends on the point.
#
# </details>
#
# **3.** *(computer)* Fit the paper's Simulation 8, the points (1, 7), (2, 6), (5, 8), (7, 7), (9,
# 5), (3, 7), (6, 2) and (8, 4), by all three methods. Which has the least geometric misfit?

# %% tags=["hide-cell"]
# Solution
special = [[1, 7], [2, 6], [5, 8], [7, 7], [9, 5], [3, 7], [6, 2], [8, 4]]
misfits = {}
for method in looks:
    fitted, sigma = direct_fit(Cloud.of(special), 2, 1, method)
    misfits[method] = np.linalg.norm(distance(fitted, special))
    print(f"{method:>14}: {misfits[method]:.4f}")
assert abs(misfits["bias-corrected"] - 1.2762) < 1e-4 and abs(sigma - 0.42723) < 1e-5

# %% [markdown]
# **4.** *(computer)* The corrected fit has no allowance for the parameters that it uses up. Average
# its estimate of $\sigma^2$ over many samples of 10 points on the ellipse. By what factor is it too
# small, and why?

# %% tags=["hide-cell"]
# Solution
# Five of the ten residuals go into fitting the five parameters, so the factor is (N - 5) / N.
rng, ten = np.random.default_rng(0), sample_curve(ellipse, box, 10, even=True)
clouds = [Cloud.of(ten + 0.01 * rng.standard_normal(ten.shape)) for _ in range(300)]
estimates = [direct_fit(each, 2, 1, "bias-corrected")[1] ** 2 for each in clouds]
assert abs(np.mean(estimates) / 0.01**2 - 0.5) < 0.06
