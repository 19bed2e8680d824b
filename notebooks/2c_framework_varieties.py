# %% [markdown]
# # 2c · Varieties
#
# What is a model? We are used to answering "a function $y = f(x)$". But none of these three curves
# is the graph of a function, and each has a short equation.

# %%
import matplotlib.pyplot as plt
import numpy as np
import sympy
from sympy.abc import x, y, z

plt.rcParams.update({"figure.dpi": 90, "figure.constrained_layout.use": True})
plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "axes.titlesize": 10.5})
X, Y = np.meshgrid(*[np.linspace(-2, 2, 300)] * 2)

_, axes = plt.subplots(1, 3, figsize=(8, 3), sharey=True)
for ax, R in zip(axes, [x**2 + 2 * y**2 - 3, x**2 - y**2 - 1, x**3 + y**3 - 3 * x * y]):
    values = sympy.lambdify((x, y), R)(X, Y)
    ax.contourf(X, Y, values, levels=[-np.inf, 0], colors="#dde8f5")
    ax.contour(X, Y, values, levels=[0], colors="#1f5fa8")
    ax.set(title=f"${sympy.latex(R)} = 0$", xlabel="$x$", aspect="equal")
axes[0].set_ylabel("$y$")
plt.show()

# %% [markdown]
# Each polynomial is negative in the shaded region and positive outside it. The curve is the border,
# where it is zero. Neither variable is an input or an output: the model only says which *points*
# are possible.
#
# **Goals.** See a model as a set, and a kernel representation as one of many ways to write it down.
# Measure complexity by dimension and degree, and see why counting equations does not give the
# dimension. State the paper's two problems.
#
# **Prerequisites.** Frames ([2a](2a_framework_data.ipynb)) and polynomials as vectors
# ([2b](2b_framework_polynomials.ipynb)). No algebraic geometry.
#
# ## A model is a set
#
# In the paper a **model** is a subset $\mathscr B$ of the data space $\mathbb R^q$, and a **model
# class** is a collection of models: all lines, say, or all conics. Our models are the sets where
# $p$ polynomials vanish together,
#
# $$\mathscr B = \ker(R) = \{\, w \in \mathbb R^q : R(w) = 0 \,\}, \qquad R(w) = \Theta^\top
# \phi(w). \tag{2, 12}$$
#
# Such a set is an **affine variety**, and $R$ is a **kernel representation** of it. The matrix
# $\Theta$ is $n \times p$, with one polynomial in each column. Only real points count.
#
# Cells that begin with `# export` are the library's source: after you edit one, saving, `make
# notebooks` and a kernel restart carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.variety
"""The model: the set of real points at which some polynomials vanish."""

import html
from dataclasses import dataclass
from functools import cached_property
from math import log10
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from varietyfit.equations import (
    as_fractions,
    as_sympy,
    default_names,
    expand,
    natural_frame,
    read_polynomials,
    readable,
)
from varietyfit.points import EPS, Array, FitError, Frame, Mask, as_points, as_real
from varietyfit.polynomials import Monomials, as_degree, jet, monomials, substitution, unpack

if TYPE_CHECKING:
    import sympy

EMPTY = "The variety has no real points that could be found: check the signs in its equations."

# %% [markdown]
# One set has many representations. For any invertible $Q$, the columns of $\Theta Q$ vanish exactly
# where those of $\Theta$ do; and a column that is a combination of the others adds nothing. So the
# paper drops such columns and asks for $\Theta^\top \Theta = I_p$, which a QR factorisation
# provides. For one equation that leaves only the sign, and we fix that too.


# %%
# export to varietyfit.variety
def leading_signs(theta: Array) -> Array:
    """For each unit column, the sign of its first entry that is not negligible."""
    first = (np.abs(theta) > 1e-9).argmax(axis=0)
    return np.asarray(np.sign(theta[first, np.arange(theta.shape[1])]))


def orthonormal(columns: Array) -> tuple[Array, Array]:
    """Orthonormal columns Θ with the same span, and the matrix Q such that Θ = columns @ Q.

    The first entry of each column of Θ that is not negligible is positive.
    """
    size = np.abs(columns).max(axis=0)
    theta, triangle = np.linalg.qr(columns / size)
    signs = leading_signs(theta)
    return theta * signs + 0.0, np.linalg.pinv(triangle, rcond=0) * signs / size[:, None]


# %% [markdown]
# A representation in code is the coefficients *and the frame in which they are written*. All
# computing happens in the frame. The paper's $\Theta$, in the user's coordinates, is worked out on
# request.


# %%
# export to varietyfit.variety
@dataclass(frozen=True, eq=False, repr=False)
class Kernel:
    """A kernel representation (2): p polynomials in q variables, kept in a frame."""

    phi: Monomials
    coefficients: Array  # (n, p), in the frame
    frame: Frame

    @property
    def q(self) -> int:
        """The number of variables."""
        return self.phi.q

    @property
    def degree(self) -> int:
        """The highest total degree of the equations."""
        return self.phi.degree

    @cached_property
    def _normalized(self) -> tuple[Array, Array]:
        shift, scale = -self.frame.center / self.frame.scale, 1 / self.frame.scale
        with np.errstate(all="ignore"):
            columns = substitution(self.phi, shift, scale) @ self.coefficients
        if not np.isfinite(columns).all() or not columns.any(axis=0).all():
            raise FitError("The coefficients overflow in these units: use equations() instead.")
        return orthonormal(columns)

    @property
    def theta(self) -> Array:
        """Θ, (n, p), with orthonormal columns, in the order of (14) and the user's coordinates."""
        return self._normalized[0].copy()

    def enter(self, points: ArrayLike) -> Array:
        """Check that points (N, q), or one point, belong to this space; give them in the frame."""
        array = as_real(points, "the points")
        array = as_points(array[None] if array.shape == (self.q,) else array)
        if array.shape[1] != self.q:
            hint = " The array looks transposed: pass points.T." * (len(array) == self.q)
            raise FitError(f"The points need {self.q} coordinates, not {array.shape[1]}.{hint}")
        with np.errstate(over="ignore"):
            w = self.frame.enter(array)
        if np.abs(w).max() > 10.0 ** (100 / self.degree):
            raise FitError("Some points are so far away that their powers overflow: remove them.")
        return w

    def __call__(self, points: ArrayLike) -> Array:
        """The residuals Θᵀφ(w) of (12), one row for each point: (N, p)."""
        return self.phi(self.enter(points)).T @ (self.coefficients @ self._normalized[1])


# %%
unit_circle = Kernel(monomials(2, 2), np.array([[-5.0, 0, 0, -5, 0, 5]]).T, Frame(np.zeros(2)))
print("theta:", unit_circle.theta.ravel().round(3))
assert np.allclose(unit_circle([[0.6, 0.8], [2, 0]]), [[0], [3 / np.sqrt(3)]])

# %% [markdown]
# The factor $-5$ is gone. The residual is zero on the circle and not zero off it.
#
# ## Complexity: dimension and degree
#
# A line and an ellipse are both curves, yet the ellipse is plainly the more complex. So the paper
# measures **complexity** by a pair $(m, d)$: the dimension $m$ of the set and the degree $d$ of its
# equations. The class $\mathscr M_{m,d}$ holds the models of complexity at most $(m, d)$.
#
# The degree can be read off. For the dimension the paper uses $m = q - p$: each equation removes
# one degree of freedom. That is true of independent *linear* equations, and false in general. Here
# are three counterexamples.
#
# | equations | $q - p$ | the set | $m$ |
# |---|---|---|---|
# | $x^2 + y^2$ | 1 | one point | 0 |
# | $xz,\ yz$ | 1 | the plane $z = 0$, and the $z$-axis | 2 |
# | $y - x^2,\ z - xy,\ xz - y^2$ | 0 | the twisted cubic $(t, t^2, t^3)$ | 1 |

# %%
t, (U, V) = np.linspace(-1, 1, 100), np.meshgrid([-1, 1], [-1, 1])
_, (left, right) = plt.subplots(1, 2, figsize=(7.5, 3.4), subplot_kw={"projection": "3d"})
left.plot_surface(U, V, 0 * U, color="#1f5fa8", alpha=0.3, shade=False)
left.plot(0 * t, 0 * t, t, color="#1f5fa8")
right.plot(t, t**2, t**3, color="#1f5fa8")
right.plot(t, t**2, -1, ":", color="grey")
for ax, title in [(left, "two equations, a surface"), (right, "three equations, a curve")]:
    ax.set(title=title, xlabel="$x$", ylabel="$y$", zlabel="$z$")
    ax.set(xticks=[-1, 0, 1], yticks=[-1, 0, 1], zticks=[-1, 0, 1])
    ax.set_box_aspect(None, zoom=0.85)
plt.show()

# %% [markdown]
# On the left both equations share the factor $z$, so together they remove only one freedom. On the
# right (the dotted curve is a shadow) the three equations are linearly independent, yet the first
# two imply the third.
#
# So we *measure* the dimension; the method is ours. It needs points on the variety. From a point
# $w$, take the shortest step $\delta$ that solves the linearised equations $R(w) + J(w)\,\delta =
# 0$, where the Jacobian $J$ has the equations' gradients as its rows, and repeat. For one equation
# the step is $-R\,\nabla R / \|\nabla R\|^2$.
#
# With several, the SVD of $J$ recombines them into equations with perpendicular gradients, and we
# take that step for each. A redundant equation shows up as a combination whose gradient is nearly
# zero, and dividing by it would throw us far along the variety. Adding $|R|$ times half the size of
# its Hessian to the denominator stops that, and costs nothing as $R \to 0$.


# %%
# export to varietyfit.variety
def shortest_step(values: Array, gradients: Array, hessians: Array, rank: int | None) -> Array:
    """The shortest steps (q, N) that cancel R's linear part, damped where a gradient is weak."""
    if len(values) == 1:
        squares = (gradients[0] ** 2).sum(axis=0)
        return np.asarray(gradients[0] * (values / np.where(squares > 1e-200, squares, np.inf)))
    mix, slopes, directions = np.linalg.svd(gradients.transpose(2, 0, 1), full_matrices=False)
    residuals = np.einsum("npk,pn->nk", mix, values)
    bends = np.sqrt((np.einsum("npk,pijn->nkij", mix, hessians) ** 2).sum(axis=(2, 3)))
    damping = np.abs(residuals) * bends / 2 + (1e-10 * slopes[:, :1]) ** 2 + 1e-200
    lengths = residuals * slopes / (slopes**2 + damping)
    return np.asarray(np.einsum("nk,nki->in", lengths[:, :rank], directions[:, :rank]))


# %% [markdown]
# We stop when the polynomials are no larger than the rounding error of evaluating them, or the next
# step would be negligible.


# %%
# export to varietyfit.variety
def vanishes(phi: Monomials, theta: Array, w: Array) -> Mask:
    """Is R(w) = 0 as far as rounding can tell? One answer for each column of w."""
    powers = phi(w)
    noise = 8 * phi.degree * EPS * (np.abs(theta.T) @ np.abs(powers)) + EPS**2
    return np.asarray((np.abs(theta.T @ powers) <= noise).all(axis=0))


def settle(phi: Monomials, theta: Array, w: Array, rank: int | None = None) -> tuple[Array, Mask]:
    """Move columns onto the variety by shortest Gauss-Newton steps, and say which arrived.

    With a `rank`, only that many combinations of the equations, the steepest, need to hold.
    """
    table, w = jet(phi, theta), w.copy()
    arrived, moving = np.zeros(w.shape[1], dtype=bool), np.arange(w.shape[1])
    for _ in range(100):
        if not len(moving):
            break
        here = w[:, moving]
        values, gradients, hessians = unpack(table @ phi(here), phi.q)
        step, size = shortest_step(values, gradients, hessians, rank), 1 + np.abs(here).max(axis=0)
        left = np.abs(step) if rank else np.abs(values) / (np.abs(gradients).max((0, 1)) + 1e-200)
        arrived[moving] = vanishes(phi, theta, here) | (left < 1e-13 * size).all(axis=0)
        w[:, moving] = here - np.clip(step, -size, size) * ~arrived[moving]
        moving = moving[~arrived[moving] & (size < 1e8)]
    return w, arrived


# %% [markdown]
# `settle` finds *a* nearby point of the variety, not the nearest: that is the work of
# [2e](2e_framework_distance.ipynb).
#
# Now shake a point of the variety in all directions and let the copies settle. They spread along
# the variety and not across it, so the number of large singular values of their displacements is
# the dimension there.


# %%
# export to varietyfit.variety
def local_dimension(phi: Monomials, theta: Array, point: Array) -> int:
    """Shake a point of the variety, let it settle again, and count the directions it moved in."""
    reach = 1e-3 * (1 + np.abs(point).max())
    shaken = reach * np.random.default_rng(0).standard_normal((phi.q, 8 * phi.q))
    w, arrived = settle(phi, theta, point[:, None] + shaken)
    moves = w - point[:, None]
    arrived &= np.linalg.norm(moves, axis=0) < 2 * np.linalg.norm(shaken, axis=0)
    moves = np.where(arrived, moves, 0) / (reach * np.sqrt(8 * phi.q))
    return int((np.linalg.svd(moves, compute_uv=False) > 0.25).sum())


# %%
phi, exact, _ = read_polynomials([x * z, y * z])
places = {"the plane": [1.0, 1.0, 0.0], "the axis": [0.0, 0.0, 1.0]}
dims = {name: local_dimension(phi, exact.astype(float), np.array(w)) for name, w in places.items()}
print(dims)
assert dims == {"the plane": 2, "the axis": 1}

# %% [markdown]
# Dimension is a local matter. A fitted model records the dimension along its data. For bare
# equations we report that of the largest piece, found from seeded starting points: a search and not
# a proof, which can miss a piece that is tiny beside the rest. Where pieces cross, the shaken
# copies spread along all of them and the count is too high, so each probe first hops a little way
# along the variety.


# %%
# export to varietyfit.variety
def scatter_on(variety: Kernel, count: int = 256) -> Array:
    """Some columns on the variety, in its frame, settled from seeded points at many scales."""
    rng = np.random.default_rng(0)
    seeds = rng.standard_normal((variety.q, count)) * 10 ** rng.uniform(-1, 1, count)
    w, arrived = settle(variety.phi, variety.coefficients, seeds)
    return w[:, arrived]


def real_dimension(variety: Kernel) -> int:
    """The largest local dimension that more than one probe finds."""
    found, rng = scatter_on(variety), np.random.default_rng(0)
    if not found.size:
        raise FitError(EMPTY)
    phi, theta = variety.phi, variety.coefficients
    if theta.shape[1] == 1:  # a polynomial that changes sign must vanish on a whole wall
        nearby = found + 1e-2 * rng.standard_normal(found.shape)
        values = (theta.T @ phi(nearby))[:, ~vanishes(phi, theta, nearby)]
        if (values < 0).any() and (values > 0).any():
            return phi.q - 1
    sizes = 1 + np.abs(found).max(axis=0)
    probes = found[:, sizes <= 3 * sizes.min()][:, :12].repeat(8, axis=1)
    hops, arrived = settle(phi, theta, probes + 0.2 * rng.standard_normal(probes.shape))
    hops = np.where(arrived, hops, probes)
    longest = np.linalg.norm(hops - probes, axis=0).reshape(-1, 8).argmax(axis=1)
    dims = [local_dimension(phi, theta, hops[:, 8 * i + j]) for i, j in enumerate(longest)]
    return min(sorted(dims)[-2:][0], phi.q - 1)


# %% [markdown]
# ## The `Variety` class
#
# A `Variety` is a kernel representation that also knows its dimension and its variables' names, and
# can be made from a formula and shown as one.


# %%
# export to varietyfit.variety
@dataclass(frozen=True, eq=False, repr=False)
class Variety(Kernel):
    """The real solutions of p polynomial equations in q variables: the paper's ker(R), (2).

    Make one with `from_equations` or `from_theta`, or take it from a fit. It has a `degree`, a
    dimension `dim` and the paper's `theta`; calling it on points (N, q) gives residuals (N, p).

    Examples
    --------
    >>> from sympy.abc import x, y
    >>> circle = Variety.from_equations(x**2 + y**2 - 1)
    >>> circle.dim, circle.degree
    (1, 2)
    """

    known_dim: int | None = None
    names: tuple[str, ...] | None = None

    @staticmethod
    def from_equations(exprs: Any, variables: Any = None) -> "Variety":
        """From one SymPy polynomial or a list; `variables` are sorted by name by default."""
        return from_coefficients(*read_polynomials(exprs, variables))

    @staticmethod
    def from_theta(theta: ArrayLike, q: int, degree: int) -> "Variety":
        """From the paper's Θ, (n,) or (n, p), in the order of (14) and the user's coordinates."""
        return from_coefficients(*read_theta(theta, q, degree))

    @property
    def variables(self) -> tuple[str, ...]:
        """The variables' names, in the order of the points' columns."""
        return self.names or default_names(self.q)

    @cached_property
    def dim(self) -> int:
        """The real dimension: along the data for a fit, else that of the largest piece found."""
        return real_dimension(self) if self.known_dim is None else self.known_dim

    def equations(self) -> "list[sympy.Expr]":
        """The polynomials in the user's coordinates, with enough digits to hold the model."""
        return write_polynomials(self)

    def __repr__(self) -> str:
        return display(self, markdown=False)

    def _repr_markdown_(self) -> str:
        return display(self, markdown=True)


# %% [markdown]
# Making one means choosing a frame ([2b2](2b2_framework_equations.ipynb) shows how) and dropping
# the equations that are combinations of earlier ones. The paper calls what remains a *minimal*
# representation.


# %%
# export to varietyfit.variety
def read_theta(theta: ArrayLike, q: int, degree: int) -> tuple[Monomials, Any]:
    """Check a user's Θ, and give its monomials and its exact coefficients."""
    if not isinstance(q, int | np.integer) or q < 1:
        raise FitError(f"q, the number of variables, must be a whole number, 1 or more, not {q!r}.")
    phi, columns = monomials(int(q), as_degree(degree)), as_real(theta, "theta")
    if columns.shape[:1] != (phi.n,) or columns.ndim > 2 or not np.isfinite(columns).all():
        raise FitError(f"theta needs {phi.n} finite rows for degree {degree} in {q} variables.")
    return phi, as_fractions(columns.reshape(phi.n, -1))


def from_coefficients(phi: Monomials, exact: Any, names: tuple[str, ...] | None = None) -> Variety:
    """A variety from exact coefficients, without the equations that repeat earlier ones."""
    exact = exact[:, (exact != 0).any(axis=0)]
    if not exact.size:
        raise FitError("The equation 0 = 0 holds everywhere: give a nonzero polynomial.")
    frame, theta = natural_frame(phi, exact)
    ranks = [np.linalg.matrix_rank(theta[:, : j + 1]) for j in range(theta.shape[1])]
    return Variety(phi, theta[:, np.diff(ranks, prepend=0) > 0], frame, names=names)


# %%
counterexamples = [x**2 + y**2, [x * z, y * z], [y - x**2, z - x * y, x * z - y**2]]
table = [(v.q - v.theta.shape[1], v.dim) for v in map(Variety.from_equations, counterexamples)]
print("(q - p, dimension):", *table)
assert table == [(1, 0), (1, 2), (0, 1)]

# %% [markdown]
# That is the table above, measured. Two more cells write a variety out. A variable may be named by
# a column heading such as `depth (m)`; a name that is not a plain word is replaced by a letter, and
# listed below the equations.


# %%
# export to varietyfit.variety
def kind_of(dim: int, q: int) -> str:
    """What to call a variety of this dimension, and where it lies."""
    name = {0: "set of points", 1: "curve", 2: "surface"}.get(dim, f"{dim}-dimensional variety")
    place = {1: "one dimension", 2: "the plane", 3: "space"}.get(q, f"{q} dimensions")
    return f"{name} in {place}"


def describe(variety: Variety) -> str:
    """One line on a variety's complexity."""
    try:
        kind = kind_of(variety.dim, variety.q)
    except FitError:
        kind = "variety with no real points"
    p: int = variety.coefficients.shape[1]
    return f"A {kind}, of degree {variety.degree}" + f", with {p} equations" * (p > 1)


# %%
# export to varietyfit.variety
def write_polynomials(variety: Variety, digits: int = 15) -> "list[sympy.Expr]":
    """The equations multiplied out, with extra digits where their terms nearly cancel."""
    import sympy

    phi, frame = variety.phi, variety.frame
    exact = expand(phi, variety.coefficients, frame, given=variety.known_dim is None)
    digits += int(phi.degree * log10(frame.roundoff / EPS))
    symbols = [sympy.Symbol(name) for name in variety.variables]
    return [as_sympy(phi, column, symbols, digits) for column in exact.T]


def display(variety: Variety, markdown: bool) -> str:
    """A description and the first few equations, as plain text or as Markdown."""
    names, notes = variety.variables, []
    if not all(name.isascii() and name.isidentifier() for name in names):
        names = default_names(variety.q)
        notes.append(", ".join(f"{a} = {b!r}" for a, b in zip(names, variety.variables)))
    given = variety.known_dim is None
    sides = readable(variety.phi, variety.coefficients, variety.frame, given, names, markdown)
    notes = [f"and {len(sides) - 6} more"] * (len(sides) > 6) + notes
    if not markdown:
        return "\n  ".join([describe(variety), *(f"{side} = 0" for side in sides[:6]), *notes])
    notes = [f"<pre>{html.escape(note).replace('$', '&#36;')}</pre>" for note in notes]
    return "\n\n".join([describe(variety), *(f"${side} = 0$" for side in sides[:6]), *notes])


# %%
Variety.from_equations([x**2 + y**2 + z**2 - 4, x + y + z, 2 * (x + y + z)])

# %% [markdown]
# The repeated plane is gone, and a sphere cut by a plane is recognised as a curve.
#
# ## The named curves
#
# The paper tests its methods on seven curves.


# %%
# export to varietyfit.variety
def named_curve(name: str) -> Variety:
    """One of the paper's curves: parabola, hyperbola, cissoid, folium, eight, limacon or rose.

    Examples
    --------
    >>> named_curve("folium")
    A curve in the plane, of degree 3
      x**3 + y**3 - 3*x*y = 0
    """
    from sympy.abc import x, y

    curves = {
        "parabola": x**2 - y + 1,
        "hyperbola": x**2 - y**2 - 1,
        "cissoid": y**2 * (1 + x) - (1 - x) ** 3,
        "folium": x**3 + y**3 - 3 * x * y,
        "eight": y**2 - x**2 + x**4,
        "limacon": x**2 + y**2 - (4 * x**2 - 2 * x + 4 * y**2) ** 2,
        "rose": (x**2 + y**2) ** 3 - 4 * x**2 * y**2,
    }
    if not isinstance(name, str) or name not in curves:
        raise FitError(f"There is no curve named {name!r}: choose from {', '.join(curves)}.")
    return Variety.from_equations(curves[name])


# %% [markdown]
# Each also has an **image representation**, the paper's (1): a map $t \mapsto (x(t), y(t))$ that
# runs along it. We draw from that, and check it against the kernel.

# %%
t = np.linspace(0, 2 * np.pi, 720, endpoint=False) + 0.001
c, s = np.cos(t), np.sin(t)
images = {  # x(t), y(t) and the half-width of the picture
    "parabola": (2 * c, 4 * c**2 + 1, 3),
    "hyperbola": (1 / c, s / c, 3),
    "cissoid": (1 - 2 * s**2, 2 * s**3 / c, 2),
    "folium": (3 * s * c**2 / (c**3 + s**3), 3 * s**2 * c / (c**3 + s**3), 2),
    "eight": (c, s * c, 1.2),
    "limacon": ((1 + 2 * c) * c / 4, (1 + 2 * c) * s / 4, 0.9),
    "rose": (2 * s * c**2, 2 * s**2 * c, 1.2),
}
fig = plt.figure(figsize=(8.5, 4.6))
for k, (name, (u, v, half)) in enumerate(images.items(), 1):
    curve, points = named_curve(name), np.column_stack([u, v])
    near = np.hypot(u, v) < 6
    assert np.abs(curve(points[near])).max() < 1e-12 and curve.dim == 1
    ax = fig.add_subplot(2, 4, k, xlim=(-half, half), ylim=(-half, half), aspect="equal")
    ax.plot(*np.where(near, points.T, np.nan), color="#1f5fa8")
    ax.set(title=f"{name}, $d = {curve.degree}$", xlabel="$x$", ylabel="$y$")
plt.show()

# %% [markdown]
# Five of them have a **singular point**, where the gradient of $R$ vanishes: the cissoid's sharp
# *cusp*, and the points at which the others cross themselves (a simple crossing is a *node*). These
# will test every algorithm in the book. Most varieties have no image representation by ratios of
# polynomials, which is one reason to work with kernels.
#
# ## The two problems
#
# A model is **exact** for the data if it contains every point.
#
# > **Problem 1 (exact modeling).** Given data and a bound $(m, d)$, find the least complex model in
# $\mathscr M_{m,d}$ that contains the data, or say that there is none.
#
# Noisy data have no exact model of low complexity, and then we want the closest.
#
# > **Problem 2 (approximate modeling).** Given data, a bound $(m, d)$ and a distance, minimise
# $\operatorname{dist}(w_{\mathrm d}, \mathscr B)$ over $\mathscr B \in \mathscr M_{m,d}$. This is
# the paper's (3).
#
# [Chapter 3](3_equivalence.ipynb) solves the first, and [2e](2e_framework_distance.ipynb) chooses a
# distance for the second. Two statements in the paper need repair before that.
#
# **The order of complexities.** The paper compares pairs $(m, d)$ lexicographically: the dimension
# decides, and the degree only breaks ties. Read literally, a class of conics would then contain
# every variety of dimension 0, whatever its degree. But *any* finite set is such a variety:
# multiply the squared distances to its points.

# %%
data = np.array([[0, 0], [1, 0], [2, 0], [3, 0], [0, 1]])
parrot = Variety.from_equations(sympy.prod((x - a) ** 2 + (y - b) ** 2 for a, b in data.tolist()))
print(describe(parrot))
assert np.abs(parrot(data)).max() < 1e-12 and (parrot.dim, parrot.degree) < (1, 2)

# %% [markdown]
# The data would always be their own best model, and we would learn nothing. In this book $\mathscr
# M_{m,d}$ bounds the dimension by $m$ *and* the degree by $d$.
#
# **Uniqueness.** The paper says that the solution of Problem 1 is unique. The same five points lie
# on two different conics.

# %%
conics = {"xy": x * y, "y(y - 1)": y * (y - 1), "xy = y(y - 1)": [x * y, y * (y - 1)]}
_, axes = plt.subplots(1, 3, figsize=(8, 2.3), sharey=True)
for ax, (title, equations) in zip(axes, conics.items()):
    model = Variety.from_equations(equations, [x, y])
    assert np.abs(model(data)).max() < 1e-12 and (model.dim, model.degree) == (1, 2)
    ax.axhline(0, color="#1f5fa8")
    ax.plot(*data.T, "o", color="black", markerfacecolor="none", markersize=8)
    ax.set(title=f"${title} = 0$", xlabel="$x$", xlim=(-1, 4), ylim=(-1, 2), aspect="equal")
axes[0].axvline(0, color="#1f5fa8")
axes[1].axhline(1, color="#1f5fa8")
axes[2].plot(0, 1, ".", color="#1f5fa8")
axes[0].set_ylabel("$y$")
plt.show()

# %% [markdown]
# All three models contain the data (circles), and all have complexity $(1, 2)$, the least possible.
# What *is* unique is the smallest model by inclusion: impose every equation of degree $d$ that the
# data satisfy. Here that is the third, a line and one point. It rules out more than any other exact
# model of its degree, and so deserves the name that the paper uses, the **most powerful unfalsified
# model**.
#
# ## Summary
#
# - A model is a set. An affine variety is the real zero set of $R(w) = \Theta^\top \phi(w)$, and
#   $\Theta$ and $\Theta Q$ give the same one.
# - Complexity is the pair (dimension, degree), each bounded separately. The dimension is not $q -
#   p$: `Variety.dim` measures it.
# - Problem 1 asks for an exact model, which is unique if "least" means by inclusion. Problem 2 asks
#   for the closest model.
#
# ## Exercises
#
# **1.** *(pencil)* Show that every real variety is the zero set of a *single* polynomial. Why is
# that a poor representation to compute with?
#
# <details><summary>Solution</summary>
#
# Take $R_1^2 + \dots + R_p^2$. It has twice the degree, and its gradient vanishes all over the
# variety, so Newton's method converges slowly and finds only half the digits. Worse, adding a tiny
# positive constant makes the variety empty.
#
# </details>
#
# **2.** *(pencil)* Given equations $R_i$ for one variety and $S_j$ for another, write equations for
# their intersection and for their union. Which union is $\{xz, yz\}$?
#
# <details><summary>Solution</summary>
#
# For the intersection, list them all. For the union, list all products $R_i S_j$: if some $R_i(w)
# \ne 0$, every $S_j(w)$ must vanish. With $R = (x, y)$ and $S = z$ we get the $z$-axis and the
# plane $z = 0$.
#
# </details>
#
# **3.** *(computer)* Cut the unit sphere with the planes $z = 0$, $z = 1$ and $z = 2$. Predict the
# three dimensions, then compute them.

# %% tags=["hide-cell"]
# Solution
cuts = [describe(Variety.from_equations([x**2 + y**2 + z**2 - 1, z - h])) for h in (0, 1, 2)]
print(*cuts, sep="\n")
assert "curve" in cuts[0] and "set of points" in cuts[1] and "no real points" in cuts[2]

# %% [markdown]
# **4.** *(computer)* A $2 \times 3$ matrix has rank at most one when its three $2 \times 2$ minors
# vanish. Is the dimension of this variety $6 - 3$?

# %% tags=["hide-cell"]
# Solution
M = sympy.Matrix(2, 3, sympy.symbols("a:f"))
minors = [M[:, columns].det() for columns in ([0, 1], [0, 2], [1, 2])]
assert Variety.from_equations(minors).dim == 4  # a row of three numbers, and one multiplier
