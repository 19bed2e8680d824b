# %% [markdown]
# # 2b · Polynomials
#
# How can linear algebra fit something curved? Take points on a circle, and give each a third
# coordinate, $x^2 + y^2$.

# %%
import matplotlib.pyplot as plt
import numpy as np
import sympy
from sympy.abc import x, y

plt.rcParams.update({"figure.dpi": 90, "figure.constrained_layout.use": True})
plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "axes.titlesize": 10.5})
angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
ring = np.column_stack([1 + np.cos(angles), np.sin(angles)])
height = (ring**2).sum(axis=1)

ax = plt.figure(figsize=(6.4, 3.8)).add_subplot(projection="3d")
U, V = np.meshgrid([-0.1, 2.1], [-1.2, 1.2])
ax.plot_surface(U, V, 2 * U, color="#1f5fa8", alpha=0.15, shade=False)
ax.plot(*ring.T, 0, "o", color="black", markerfacecolor="none", markersize=4, label="points")
ax.plot(*ring.T, height, "s", color="#1f5fa8", markersize=4, label="lifted points")
ax.set(xlabel="$x$", ylabel="$y$", zlabel="$z$", title="$z = x^2 + y^2$")
ax.set(xticks=[0, 1, 2], yticks=[-1, 0, 1], zticks=[0, 2, 4])
ax.view_init(18, -115)
ax.zaxis.set_rotate_label(False)
ax.set_box_aspect(None, zoom=0.9)
ax.legend(loc="upper left", bbox_to_anchor=(1, 0.9), frameon=False)
plt.show()
assert np.allclose(height, 2 * ring[:, 0])

# %% [markdown]
# The lifted points lie in a *plane*. The circle's equation, $x^2 + y^2 - 2x = 0$, is nonlinear in
# the point but linear in the monomials. The whole paper rests on this: list enough monomials, and
# every algebraic curve is flat.
#
# **Goals.** List the monomials of any degree in any number of variables, in the paper's order.
# Evaluate them quickly. Differentiate and shift a polynomial by multiplying its coefficients by a
# matrix.
#
# **Prerequisites.** Points and frames ([2a](2a_framework_data.ipynb)); gradients and Taylor's
# formula.
#
# ## Monomials
#
# A **monomial** is a product $w^a = w_1^{a_1} \cdots w_q^{a_q}$, and its **degree** is the sum of
# the exponents. Stack all those of degree at most $d$ in a vector $\phi(w)$. A polynomial is then a
# vector of coefficients, and $p$ polynomials are the columns of a matrix $\Theta$:
#
# $$R_\Theta(w) = \Theta^\top \phi(w), \qquad \phi(w) \in \mathbb R^n, \qquad n = \binom{q + d}{d}.
# \tag{12, 13}$$
#
# For conics the paper's order is
#
# $$\phi(x, y) = \begin{bmatrix} x^2 & xy & x & y^2 & y & 1 \end{bmatrix}^\top. \tag{14}$$
#
# Cells that begin with `# export` are the library's source: after you edit one, saving, `make
# notebooks` and a kernel restart carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.polynomials
"""Polynomials in q variables as vectors of coefficients, in the order of the paper's (14)."""

from functools import cache, cached_property
from math import comb, factorial, prod
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from varietyfit.points import Array, FitError, as_points

MAX_MONOMIALS = 500
MAX_DEGREE = 20

# %% [markdown]
# That is a dictionary's order, reversed: the highest power of $x$ comes first, and ties go to the
# highest power of $y$. To list it for any $q$, add one variable at a time and give it every power
# that the degree still allows.


# %%
# export to varietyfit.polynomials
def exponents(q: int, degree: int) -> list[tuple[int, ...]]:
    """The exponents of all monomials up to the degree, in descending lexicographic order.

    Examples
    --------
    >>> exponents(2, 2)
    [(2, 0), (1, 1), (1, 0), (0, 2), (0, 1), (0, 0)]
    """
    rows: list[tuple[int, ...]] = [()]
    for _ in range(q):
        rows = [(*row, power) for row in rows for power in range(degree - sum(row), -1, -1)]
    return rows


# %%
for degree in (2, 3):
    print(*(x**a * y**b for a, b in exponents(2, degree)), sep=",  ")
assert all(len(exponents(q, d)) == comb(q + d, d) for q in range(1, 6) for d in range(1, 6))
assert [sum(power) for power in exponents(2, 2)] == [2, 2, 1, 2, 1, 0]
assert [exponents(2, d).index((1, 0)) for d in (2, 3)] == [2, 5]

# %% [markdown]
# The paper's text says that the order is by *decreasing degree*, but its own example (14) is not:
# $x$ comes before $y^2$. We follow the example. One consequence is that $x$ has no fixed place. It
# is third for conics and sixth for cubics, and the paper's own program picks the wrong rows above
# degree two. We always look a row up by its exponents.
#
# ## The matrix Φ
#
# With one column for each point we get the paper's central object, the $n \times N$ matrix
#
# $$\Phi_d(w_{\mathrm d}) = \begin{bmatrix} \phi(w_{\mathrm d}(1)) & \cdots & \phi(w_{\mathrm d}(N))
# \end{bmatrix}.$$
#
# The italic $d$ is the degree; the upright $\mathrm d$ stands for "data". The rest of the chapter
# is our own machinery. A fit evaluates $\Phi$ hundreds of times, and raising to powers is slow. But
# every monomial except 1 is a variable times a *later* monomial, so one multiplication for each row
# is enough if we work from the bottom up. Neighbouring rows often use the same variable, and NumPy
# can then do them in one call.


# %%
# export to varietyfit.polynomials
def multiplication_plan(powers: list[tuple[int, ...]]) -> list[tuple[slice, int, slice]]:
    """Steps `phi[target] = w[j] * phi[source]` that build every monomial from a later one."""
    row_of = {power: row for row, power in enumerate(powers)}
    plan: list[tuple[slice, int, slice]] = []
    for row in reversed(range(len(powers) - 1)):
        j = next(j for j, power in enumerate(powers[row]) if power)
        parent = row_of[tuple(power - (i == j) for i, power in enumerate(powers[row]))]
        target, source = slice(row, row + 1), slice(parent, parent + 1)
        if plan and plan[-1][1] == j and plan[-1][0].stop <= parent == plan[-1][2].start - 1:
            last_target, _, last_source = plan.pop()  # neighbours share one multiplication
            target, source = slice(row, last_target.stop), slice(parent, last_source.stop)
        plan.append((target, j, source))
    return plan


# %%
terms = [x**a * y**b for a, b in exponents(2, 3)]
for target, j, source in multiplication_plan(exponents(2, 3)):
    print(f"{terms[target]!s:24} = {'xy'[j]} * {terms[source]}")

# %% [markdown]
# Six calls make all the monomials of a cubic. The class below keeps the plan. It also keeps the
# derivatives: since $\partial w^a / \partial w_j = a_j w^a / w_j$, differentiating only moves and
# scales coefficients, which is a matrix $D_j$.


# %%
# export to varietyfit.polynomials
class Monomials:
    """The vector φ of (12). Calling it maps columns (..., q, N) to Φ, (..., n, N)."""

    def __init__(self, q: int, degree: int) -> None:
        self.q, self.degree = q, degree
        self.powers = exponents(q, degree)
        self.n = len(self.powers)  # (13)
        self.row_of = {power: row for row, power in enumerate(self.powers)}
        self.degrees: NDArray[np.intp] = np.array(self.powers).sum(axis=1)
        self.plan = multiplication_plan(self.powers)

    def __call__(self, w: Array) -> Array:
        w = w.swapaxes(0, -2)  # with the monomials on the first axis, each run is contiguous
        phi = np.empty((self.n, *w.shape[1:]))
        phi[-1] = 1
        for target, j, source in self.plan:
            np.multiply(w[j], phi[source], out=phi[target])
        return phi.swapaxes(0, -2)

    @cached_property
    def derivatives(self) -> Array:
        """Matrices D[j], (q, n, n), such that D[j] @ theta is the derivative by variable j."""
        matrices = np.zeros((self.q, self.n, self.n))
        for column, power in enumerate(self.powers):
            for j in np.flatnonzero(power):
                lowered = tuple(e - int(i == j) for i, e in enumerate(power))
                matrices[j, self.row_of[lowered], column] = power[j]
        return matrices


# %% [markdown]
# The count $n$ grows fast, and a fit needs about $n$ points and work that grows like $n^3$. We set
# limits and refuse past them at once. The usual way to exceed them is to pass an array the wrong
# way round, so that 100 points in the plane look like two points in 100 dimensions.


# %%
# export to varietyfit.polynomials
def as_degree(degree: object) -> int:
    """Check a degree that a user gave."""
    if isinstance(degree, bool) or not isinstance(degree, Integral) or int(degree) < 1:
        raise FitError(f"The degree must be a whole number, 1 or more, not {degree!r}.")
    return int(degree)


@cache
def monomials(q: int, degree: int) -> Monomials:
    """The monomials in q variables up to the degree, built once and then shared."""
    if degree > MAX_DEGREE:
        raise FitError(f"Degree {degree} is past the limit of {MAX_DEGREE}: lower the degree.")
    if (n := comb(q + degree, degree)) > MAX_MONOMIALS:
        raise FitError(
            f"Degree {degree} in {q} variables has {n} monomials, past the limit of "
            f"{MAX_MONOMIALS}. Lower the degree or use fewer columns; if the array is "
            "transposed, pass points.T."
        )
    return Monomials(q, degree)


# %%
# export to varietyfit.polynomials
def monomial_matrix(points: ArrayLike, degree: int) -> Array:
    """The paper's Φ: one row for each monomial, one column for each point.

    Parameters
    ----------
    points : array_like, (N, q)
    degree : int

    Returns
    -------
    ndarray, (n, N)
        In the plane and for degree 2 the rows are x², xy, x, y², y, 1.

    Examples
    --------
    >>> monomial_matrix([[2, 3]], 2).ravel()
    array([4., 6., 2., 9., 3., 1.])
    """
    w = as_points(points).T
    with np.errstate(over="ignore", invalid="ignore"):
        phi = monomials(len(w), as_degree(degree))(w)
    if not np.isfinite(phi).all():
        raise FitError(f"The points' powers overflow at degree {degree}: change their units.")
    return phi


# %%
points = np.random.default_rng(0).normal(size=(50, 3))
by_definition = [np.prod(points**power, axis=1) for power in exponents(3, 4)]
assert np.allclose(monomial_matrix(points, 4), by_definition)

theta = np.array([1, 0, -2, 1, 0, 0])  # x² - 2x + y²
Phi = monomial_matrix(ring, 2)
print("shape", Phi.shape, "and rank", np.linalg.matrix_rank(Phi))
assert np.allclose(theta @ Phi, 0) and np.linalg.matrix_rank(Phi) == 5

# %% [markdown]
# That is the opening picture in numbers. The points lie on a conic, so $\Theta^\top \Phi = 0$, and
# $\Phi$ loses rank. [Chapter 3](3_equivalence.ipynb) reads this backwards, from the lost rank to
# the curve.
#
# ## Derivatives
#
# To find the nearest point of a curve we need $R$, its gradient and its Hessian, at many points.
# All are polynomials, with coefficients $\Theta$, $D_j \Theta$ and $D_i D_j \Theta$. Stack these
# once, as a **jet**, and a single matrix product with $\Phi$ evaluates them all.


# %%
# export to varietyfit.polynomials
def jet(phi: Monomials, theta: Array) -> Array:
    """Stack p polynomials (..., n, p) with their first and second derivatives, as rows.

    One product `jet @ phi(w)` then evaluates them all; `unpack` takes the result apart.
    """
    if theta.size * phi.q**2 > 10**8:
        raise FitError(
            f"{theta.shape[-1]} equations in {phi.q} variables are too many to differentiate: "
            "use fewer columns, or equal noise and degree=1."
        )
    rows = theta.mT
    stack, by_variable = [rows], phi.derivatives.transpose(2, 0, 1).reshape(phi.n, -1)
    for _ in range(2):
        stack.append((stack[-1] @ by_variable).reshape(*rows.shape[:-2], -1, phi.n))
    return np.concatenate(stack, axis=-2)


def unpack(table: Array, q: int) -> tuple[Array, Array, Array]:
    """Values (..., p, N), gradients (..., p, q, N) and Hessians (..., p, q, q, N)."""
    *batch, rows, count = table.shape
    p = rows // (1 + q + q * q)
    gradients = table[..., p : p + p * q, :].reshape(*batch, p, q, count)
    return table[..., :p, :], gradients, table[..., p + p * q :, :].reshape(*batch, p, q, q, count)


# %% [markdown]
# We check it against SymPy on the *folium of Descartes*, $x^3 + y^3 - 3xy = 0$, a cubic that will
# come back in many chapters.


# %%
def coefficients(expr, phi):
    """A SymPy polynomial in x and y as a vector."""
    poly = sympy.Poly(expr, x, y)
    return np.array([float(poly.coeff_monomial(power)) for power in phi.powers])


folium, phi = x**3 + y**3 - 3 * x * y, monomials(2, 3)
theta = coefficients(folium, phi)
table = jet(phi, theta[:, None])
value, gradient, hessian = (part[0, ..., 0] for part in unpack(table @ phi(np.c_[[2.0, 1.0]]), 2))

at = {x: 2, y: 1}
assert value == int(folium.subs(at))
assert gradient.tolist() == [int(folium.diff(v).subs(at)) for v in (x, y)]
assert (hessian == np.array(sympy.hessian(folium, (x, y)).subs(at), dtype=int)).all()

# %%
X, Y = np.meshgrid(*[np.linspace(-2, 2, 200)] * 2)
slope = np.tan(np.linspace(-0.45, np.pi / 2 + 0.45, 30))
w = 3 * np.array([slope, slope**2]) / (1 + slope**3)  # points of the folium
_, (gradients,), _ = unpack(table @ phi(w), 2)

_, ax = plt.subplots(figsize=(4, 3.8))
ax.contour(X, Y, theta @ phi(np.stack([X, Y], axis=1)), levels=[0], colors="#1f5fa8")
ax.quiver(*w, *gradients, color="#c8372d", angles="xy", scale_units="xy", scale=12, width=0.005)
ax.set(xlabel="$x$", ylabel="$y$", aspect="equal", title="The folium and its gradient")
plt.show()
assert not unpack(table @ phi(np.zeros((2, 1))), 2)[1].any()

# %% [markdown]
# The gradient is perpendicular to the curve. Its length varies, and it shrinks to nothing at the
# origin, where the curve crosses itself and has no single normal. A point of the curve where the
# gradient vanishes is called **singular**.
#
# ## Changing the frame
#
# A model fitted in a frame has to be told to the user outside it. Substituting $w = c + s u$ does
# not raise the degree, and by the binomial theorem
#
# $$(c + s u)^b = \sum_{a \le b} \binom{b}{a}\, c^{\,b - a}\, s^{|a|}\, u^a ,$$
#
# where $a$ and $b$ are lists of exponents, $|a|$ is the degree, and $\binom{b}{a}$ is the product
# of the $\binom{b_j}{a_j}$. So substitution is a matrix too.


# %%
# export to varietyfit.polynomials
@cache
def binomial_table(phi: Monomials) -> tuple[Array, NDArray[np.intp]]:
    """For rows a and columns b: the coefficient "b choose a", and the row of monomial b - a."""
    weights, rest = np.zeros((phi.n, phi.n)), np.zeros((phi.n, phi.n), dtype=np.intp)
    powers = np.array(phi.powers)
    for b, power in enumerate(powers):
        for a in np.flatnonzero((powers <= power).all(axis=1)):
            weights[a, b] = prod(map(comb, power, powers[a]))
            rest[a, b] = phi.row_of[tuple(power - powers[a])]
    return weights, rest


def substitution(phi: Monomials, shift: Array, scale: float = 1.0) -> Array:
    """The matrix that takes the coefficients of R(w) to those of u ↦ R(shift + scale·u)."""
    weights, rest = binomial_table(phi)
    matrix: Array = weights * phi(shift[:, None])[rest, 0] * scale ** phi.degrees[:, None]
    return matrix


# %%
moved = folium.subs({x: 1 + 2 * x, y: -3 + 2 * y}, simultaneous=True)
assert np.allclose(substitution(phi, np.array([1.0, -3.0]), 2) @ theta, coefficients(moved, phi))
sympy.expand(moved)

# %% [markdown]
# ## What a polynomial can do nearby
#
# Read the same formula with $\Theta$ fixed and the centre as the variable, and it gives the Taylor
# coefficients of $R$ around any number of points, again in one product with $\Phi$. A polynomial's
# Taylor series is finite, so nothing is neglected, and it yields *proofs*: if the constant term
# outweighs all the others within some radius, then the curve does not come that close.
#
# For that we need a bound on the terms of degree $k$ in $R(w + \delta) = \sum_a t_a \delta^a$.
# Write each as $\bigl(t_a / \sqrt{m_a}\bigr)\bigl(\sqrt{m_a}\,\delta^a\bigr)$ with
# $m_a = k! / (a_1! \cdots a_q!)$. The multinomial theorem says that
# $\sum m_a \delta^{2a} = \|\delta\|^{2k}$, so by Cauchy–Schwarz
#
# $$\Bigl| \sum_{|a| = k} t_a \delta^a \Bigr| \le B_k \|\delta\|^k, \qquad B_k^2 = \sum_{|a| = k}
# t_a^2 / m_a .$$
#
# $B_k$ is known as the Bombieri norm.


# %%
# export to varietyfit.polynomials
def taylor(phi: Monomials, theta: Array) -> Array:
    """The matrix T such that T @ phi(w) holds the coefficients of δ ↦ R(w + δ), for one R."""
    weights, rest = binomial_table(phi)
    a, b = weights.nonzero()
    matrix = np.zeros((phi.n, phi.n))
    matrix[a, rest[a, b]] = weights[a, b] * theta[b]
    return matrix


@cache
def bombieri(phi: Monomials) -> Array:
    """Weights (d + 1, n) such that sqrt(weights @ theta**2)[k] bounds R's terms of degree k.

    The bound holds on the unit sphere, by Cauchy-Schwarz, and no rotation changes it.
    """
    weights = [prod(map(factorial, power)) / factorial(sum(power)) for power in phi.powers]
    return np.where(phi.degrees == np.arange(phi.degree + 1)[:, None], weights, 0.0)


# %%
centers = np.array([[-1.0, 0.9, 1.2, -0.2, -1.3], [-1.0, 0.8, -0.4, 1.2, 1.4]])
B = np.sqrt(bombieri(phi) @ (taylor(phi, theta) @ phi(centers)) ** 2)
# The radius r at which B₁r + B₂r² + B₃r³ first reaches B₀ = |R|.
radii = [np.roots([b3, b2, b1, -b0]).real.max() for b0, b1, b2, b3 in B.T]

_, ax = plt.subplots(figsize=(4, 3.8))
values = theta @ phi(np.stack([X, Y], axis=1))
ax.contour(X, Y, values, levels=[0], colors="#1f5fa8")
for (a, b), radius in zip(centers.T, radii):
    ax.add_patch(plt.Circle((a, b), radius, color="#c8372d", alpha=0.2, linewidth=0))
    assert len(set(np.sign(values[np.hypot(X - a, Y - b) < radius]))) == 1
ax.plot(*centers, "+", color="black")
ax.set(xlabel="$x$", ylabel="$y$", aspect="equal", title="Discs that the curve cannot enter")
plt.show()

# %% [markdown]
# Each disc was computed from its centre alone, and none touches the curve. Such bounds let
# [2d](2d_framework_drawing.ipynb) draw a curve without missing a piece, and let later chapters
# prove that a nearest point really is the nearest.
#
# ## Summary
#
# - $p$ polynomials are an $n \times p$ matrix $\Theta$, and their values at the data are
#   $\Theta^\top \Phi$.
# - The order of (14) is lexicographic, not by degree.
# - Derivatives, changes of frame and Taylor expansions are matrices that act on coefficients.
#
# ## Exercises
#
# **1.** *(pencil)* Prove (13): there are $\binom{q + d}{d}$ monomials of degree at most $d$ in $q$
# variables.
#
# <details><summary>Solution</summary>
#
# Add an exponent $a_0 = d - |a|$, so that $q + 1$ exponents sum to exactly $d$. Write them as a row
# of $d$ stars cut into $q + 1$ groups by $q$ bars. A monomial is a choice of which $d$ of the $q +
# d$ places hold stars.
#
# </details>
#
# **2.** *(pencil)* How many points in general position determine a plane cubic? And a *quadric*, a
# surface of degree 2, in space?
#
# <details><summary>Solution</summary>
#
# Nine, in both cases. There are $n = 10$ coefficients, a common factor does not matter, and each
# point gives one linear equation.
#
# </details>
#
# **3.** *(computer)* Predict the rank of $\Phi_3$ for the points on the circle. Which cubics
# contain a circle?

# %% tags=["hide-cell"]
# Solution
# Those that are the circle's equation times ax + by + c: a null space of dimension three.
assert np.linalg.matrix_rank(monomial_matrix(ring, 3)) == 10 - 3

# %% [markdown]
# **4.** *(computer)* Taylor's formula says that a shift by $c$ is the matrix exponential of $c_1
# D_1 + c_2 D_2$. Check it. Why does the series stop?

# %% tags=["hide-cell"]
# Solution
c = np.array([0.5, -2.0])
D = np.tensordot(c, phi.derivatives, 1)
assert not np.linalg.matrix_power(D, 4).any()  # four derivatives kill a cubic
series = sum(np.linalg.matrix_power(D, k) / factorial(k) for k in range(4))
assert np.allclose(series, substitution(phi, c))
