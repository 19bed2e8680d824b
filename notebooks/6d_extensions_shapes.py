# %% [markdown]
# # 6d · The shapes that people measure
#
# A machinist who probes a bore does not want six coefficients. She wants its radius, and to know
# how many digits to believe. How do we get from a polynomial to "radius 4.02 ± 0.03", and what
# should we say when the points do not lie on a circle at all?

# %%
import matplotlib.pyplot as plt
import numpy as np

from varietyfit.algebraic import Cloud
from varietyfit.geometric import ModelClass
from varietyfit.plotting import draw, plot_model, use_book_style

use_book_style()


def arc(degrees, count, sigma, seed, a=4.0, b=4.0):
    """Noisy points on an arc of an ellipse about the origin, with its middle at the top."""
    t = np.pi / 2 + np.radians(degrees) * np.linspace(-0.5, 0.5, count)
    noise = sigma * np.random.default_rng(seed).standard_normal((count, 2))
    return np.column_stack([a * np.cos(t), b * np.sin(t)]) + noise


probed, box = arc(80, 20, 0.04, seed=0), [-6, 6, -4.5, 5]
fig, ax = plt.subplots()
for seed in range(8):
    conic = ModelClass(2, 2, 1).geometric(Cloud.of(arc(80, 20, 0.04, seed))).variety
    draw(conic, box, ax, color="C0", linestyle="--", linewidth=1, label=None if seed else "conics")
ax.plot(*arc(360, 200, 0, 0).T, "k", label="true circle")
ax.plot(*probed.T, "ko", mfc="w", label="one data set")
fig.legend(loc="outside right center")
plt.show()

# %% [markdown]
# Eight sets of measurements of one arc give eight conics that agree along the data and nowhere
# else. If we know that the part is round, we should say so: three parameters can be estimated
# where five cannot. The paper fits general varieties only, and this chapter is ours.
#
# **Goals.** Read the centre, axes and kind of a quadric from its coefficients. Fit lines, planes,
# circles, spheres, ellipses, ellipsoids and cylinders with the one solver. Attach standard errors,
# and check them. Recognise data that do not determine the shape.
#
# **Prerequisites.** Taubin's fit ([4a](4a_algorithms_algebraic.ipynb)), families and the solver
# ([4b](4b_algorithms_geometric.ipynb)), and the covariance of a fit
# ([5b](5b_properties_sensitivity.ipynb)).
#
# ## What we want to end with
#
# Each shape is a small record. The next cell is exported to the library: after editing such a
# cell, save, run `make notebooks` and restart the kernel to carry the edit into later chapters
# ([8](8_programs.ipynb)).

# %%
# export to varietyfit.shapes
"""Lines, planes, circles, spheres, ellipses, ellipsoids and cylinders, with named parameters."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar

import numpy as np
import scipy

from varietyfit.algebraic import Cloud, direct_fit, plain, taubin, up_to
from varietyfit.geometric import ModelClass, coefficients_in, fit_hypersurface
from varietyfit.lowrank import null_space
from varietyfit.nearest import project
from varietyfit.points import EPS, Array, FitError, Frame, Mask, require_points
from varietyfit.polynomials import Monomials, jet, monomials, unpack
from varietyfit.projection import foot, normal_basis
from varietyfit.solver import Family, Solution, Span, solve
from varietyfit.uncertainty import parameter_covariance
from varietyfit.variety import Variety, kind_of

# %%
# export to varietyfit.shapes


@dataclass(frozen=True, eq=False)
class Line:
    """A line: its `point` nearest to the data's centroid, and a unit `direction`."""

    point: Array
    direction: Array


@dataclass(frozen=True, eq=False)
class Plane:
    """A plane: its `point` nearest to the data's centroid, and a unit `normal`."""

    point: Array
    normal: Array


@dataclass(frozen=True, eq=False)
class Circle:
    """A circle. In space, `normal` is the unit normal of its plane; in the plane it is None."""

    center: Array
    radius: float
    normal: Array | None = None


@dataclass(frozen=True, eq=False)
class Sphere:
    """A sphere."""

    center: Array
    radius: float


# %%
# export to varietyfit.shapes
@dataclass(frozen=True, eq=False)
class Ellipse:
    """An ellipse, major semi-axis first. Its `angle` is in (-π/2, π/2], from +x towards +y."""

    center: Array
    semi_axes: Array
    angle: float


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """An ellipsoid, largest semi-axis first. The unit row `axes[i]` belongs to `semi_axes[i]`."""

    center: Array
    semi_axes: Array
    axes: Array


@dataclass(frozen=True, eq=False)
class Cylinder:
    """A circular cylinder: its axis's `point` nearest to the centroid, and a unit `direction`."""

    point: Array
    direction: Array
    radius: float


Shape = Line | Plane | Circle | Sphere | Ellipse | Ellipsoid | Cylinder


def signed(vectors: Array) -> Array:
    """Unit rows, each turned so that its largest entry (the first, in a tie) is positive."""
    vectors = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    largest = np.abs(vectors).round(6).argmax(axis=-1, keepdims=True)
    return np.asarray(vectors * np.sign(np.take_along_axis(vectors, largest, -1)) + 0.0)


# %% [markdown]
# ## Reading a quadric
#
# A polynomial of degree 2 is a symmetric matrix in disguise:
#
# $$R(w) = w^\top A w + 2 b^\top w + c = \begin{bmatrix} w \\ 1 \end{bmatrix}^\top
# \begin{bmatrix} A & b \\ b^\top & c \end{bmatrix} \begin{bmatrix} w \\ 1 \end{bmatrix}.$$
#
# If $A = V \Lambda V^\top$ is invertible, completing the square about the centre $m = -A^{-1}b$
# turns $R = 0$ into $\sum_i \lambda_i z_i^2 = k$, with $z = V^\top(w - m)$ and
# $k = -c - b^\top m$. The semi-axes are $\sqrt{k/\lambda_i}$ where those are real, and the signs
# of the $\lambda_i / k$ tell the kind. Along a zero eigenvalue the equation is either constant
# (a cylinder) or linear (a paraboloid).


# %%
# export to varietyfit.shapes
@cache
def entries(q: int) -> Array:
    """For each monomial up to degree 2, its symmetric matrix: (n, q + 1, q + 1)."""
    phi = monomials(q, 2)
    table = np.zeros((phi.n, q + 1, q + 1))
    for row, power in enumerate(phi.powers):
        i, j = np.repeat(np.arange(q + 1), [*power, 2 - sum(power)])
        table[row, i, j] = 1
    return (table + table.mT) / 2


def as_matrix(theta: Array, q: int) -> tuple[Array, Array, float]:
    """A, b and c of the quadric with coefficients (n,)."""
    matrix = np.tensordot(theta, entries(q), 1)
    return matrix[:q, :q], matrix[q, :q], float(matrix[q, q])


def as_theta(a: Array, b: Array, c: Array) -> Array:
    """The coefficients (..., n) of the quadrics with A (..., q, q), b (..., q) and c (...)."""
    table = np.sign(entries(b.shape[-1]))
    theta: Array = np.tensordot(a, table[:, :-1, :-1], ((-2, -1), (1, 2)))
    return theta + 2 * b @ table[:, -1, :-1].T + c[..., None] * table[:, -1, -1]


def principal(theta: Array, q: int, tolerance: float = 0) -> tuple[Array, Array, Array, float]:
    """The eigenvalues λ, the axes as rows, the centre m and the level k of a quadric.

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
# export to varietyfit.shapes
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
conics = [ModelClass(2, 2, 1).geometric(Cloud.of(arc(80, 20, 0.04, seed))) for seed in range(8)]
kinds = [conic_kind(solution.variety) for solution in conics]
assert set(kinds) == {"ellipse", "hyperbola"}
print(*kinds)

# %% [markdown]
# So the conics of the first picture are not even all of one kind.
#
# ## When the data do not determine the shape
#
# Least squares always returns something. Give it a noisy straight line and ask for a circle, and
# the radius is huge, with the centre on whichever side the noise happens to favour. We look for
# three kinds of trouble, and the first two cost nothing, since they need only the small triangle
# of [4a](4a_algorithms_algebraic.ipynb).
#
# 1. **Exactly flat points.** They obey more linear equations than the shape does.
# 2. **A rival.** Taubin's ratios $\rho_1 \le \rho_2 \le \dots$ are, to first order, the root mean
#    square distances to the best equation, to the best one independent of it, and so on. If
#    $\rho_2$ is no larger than noise alone would make it, a whole pencil of shapes fits: think of
#    the spheres through one ring. For two ratios that are pure noise with $\nu$ degrees of
#    freedom, $\Pr(\rho_2/\rho_1 > t) = \big(2t/(1 + t^2)\big)^\nu$ (Mauchly's test).
# 3. **A giant that could be infinite.** The shape is much larger than the cloud, *and* its
#    curvature is within about three standard errors of zero. Size alone is no fault: a short arc,
#    measured well, has a large radius and knows it.


# %%
# export to varietyfit.shapes
CHANCE = 1e-3  # how often noise may pass for structure


def luck(dof: int) -> float:
    """The ratio ρ₂/ρ₁ that pure noise rarely exceeds; capped, so that few points can still fit."""
    sine = CHANCE ** (1 / dof) if dof > 0 else 1.0
    return float(min((1 + np.sqrt(1 - sine**2)) / sine, 8))


def within_noise(distance: Any, noise: float, dof: int, factor: float) -> Any:
    """Is a mean distance small beside the cloud, and at most `factor` times the noise?

    For a cloud that is thinner still, we also allow for the noise having been underestimated.
    """
    return distance < max(
        min(factor * noise, 0.25), min(max(factor / 1.5, 1) * luck(dof) * noise, 0.1)
    )


def flats(cloud: Cloud, phi: Monomials) -> tuple[Array, Array]:
    """The cloud's thickness in its principal directions, rising, and those linear equations."""
    ratios, vectors = taubin(cloud, phi, up_to(phi, 1))
    return ratios[: cloud.q], vectors[:, : cloud.q]


def flat_name(dim: int, q: int) -> str:
    """What to call an affine set."""
    return {0: "single point", 1: "line", 2: "plane"}.get(dim, f"flat {kind_of(dim, q)}")


def an(noun: str) -> str:
    """The noun with its article."""
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def guide(cloud: Cloud, start: Variety | None) -> Cloud:
    """The points to take a start from: the data, or their feet on a variety that the user gave."""
    if start is None:
        return cloud
    sample = cloud.sample(2000)
    return Cloud(cloud.frame, cloud.frame.enter(project(start, cloud.frame.leave(sample.w))))


# %% [markdown]
# ## Standard errors
#
# The solver's parameters $p$ have the covariance $C$ of [5b](5b_properties_sensitivity.ipynb).
# The named parameters are a function $g(p)$, so to first order their covariance is $G C G^\top$
# with $G = \partial g/\partial p$. Central differences give $G$ for every shape at once. We take
# them in the frame, where no digits are lost to a distant origin, and we undo the jumps that mean
# nothing: a direction that flips its sign, an angle that wraps by $\pi$.


# %%
# export to varietyfit.shapes
POSITIONS, LENGTHS = ("point", "center"), ("radius", "semi_axes")


def named(shape: Shape) -> dict[str, Any]:
    """A shape's parameters by name, in order."""
    return {name: value for name, value in vars(shape).items() if value is not None}


def in_user_units(shape: Shape, frame: Frame) -> Shape:
    """A shape of the frame, moved and scaled to the user's coordinates."""
    fields = named(shape)
    for name in fields.keys() & {*POSITIONS, *LENGTHS}:
        fields[name] = fields[name] * frame.scale + (frame.center if name in POSITIONS else 0)
    return replace(shape, **fields)


def difference(shape: Shape, base: Shape) -> Array:
    """How the parameters differ from those of a nearby shape, as one flat vector."""
    parts = []
    for (name, new), old in zip(named(shape).items(), named(base).values()):
        if name == "angle":
            new = new - np.pi * np.round((new - old) / np.pi)
        elif name not in (*POSITIONS, *LENGTHS):
            new = new * np.copysign(1, np.vecdot(new, old))[..., None]
        parts.append(np.ravel(new - old))
    return np.concatenate(parts)


def by_name(flat: Array, shape: Shape) -> dict[str, Any]:
    """Cut a flat vector into pieces like the shape's parameters."""
    fields = named(shape)
    pieces = np.split(flat, np.cumsum([np.size(value) for value in fields.values()])[:-1])
    return {
        name: piece.reshape(np.shape(value)) if np.ndim(value) else float(piece[0])
        for (name, value), piece in zip(fields.items(), pieces)
    }


# %% [markdown]
# The `point` of a line, a plane or an axis needs one more term. It is the foot of the centroid,
# and the centroid is noisy too, so the point also wanders *along* the shape. With the noise
# $L_i \varepsilon_i$ at point $i$, the centroid moves by $\frac1N \sum L_i \varepsilon_i$ and the
# parameters by $-(J^\top J)^+ \sum J_i^\top n_i^\top \varepsilon_i$, where $n_i$ holds the normals.
# For round noise the motion along the shape is independent of the fit; otherwise it is not.


# %%
# export to varietyfit.shapes
def centroid_noise(solution: Solution) -> tuple[Array, Array]:
    """Per unit noise: the centroid's covariance, and Σ Jᵀ nᵀ Lᵀ / N, (k, q), along the shape."""
    family, cloud, params = solution.family, solution.cloud, solution.params[None]
    if (root := cloud.root) is None:
        return np.eye(cloud.q) / len(cloud), np.zeros((params.size, cloud.q))
    powers = family.phi(foot(cloud.w, root, solution.u))
    gradients = unpack(jet(family.phi, family.theta(params)[0]) @ powers, cloud.q)[1]
    normals, mix = normal_basis(gradients, root, family.codim)
    pulls = np.einsum("cpn,cjn,ijn->pin", mix, normals, root) @ powers.T
    coupling = np.einsum("kpa,pia->ki", family.tangents(params)[0], pulls)
    return np.einsum("ikn,jkn->ij", root, root) / len(cloud) ** 2, coupling / len(cloud)


def wandering(
    shape: Line | Plane | Cylinder, solution: Solution, sigma: float, gain: Array
) -> Array:
    """What the centroid's noise adds to the fields' covariance in the frame; `gain` is G C."""
    along = np.zeros((len(gain), len(shape.point)))
    if isinstance(shape, Plane):
        along[:3] = np.eye(3) - np.outer(shape.normal, shape.normal)
    else:
        along[: len(shape.point)] = np.outer(shape.direction, shape.direction)
    own, coupling = centroid_noise(solution)
    mixed = gain @ coupling @ along.T
    return np.asarray(
        (sigma / solution.cloud.frame.scale) ** 2 * along @ own @ along.T - mixed - mixed.T
    )


# %% [markdown]
# ## A class of shapes
#
# A class of shapes is a `ModelClass` of [4c](4c_algorithms_starts.ipynb) that can also `measure`
# an equation. The first cell holds the three checks, the second the fits.


# %%
# export to varietyfit.shapes
@dataclass(frozen=True, eq=False)
class Checked(ModelClass):
    """A model class with a name, which can say why some points determine none of its members."""

    noun: str
    fewest: int
    margin: ClassVar[float] = 1.3  # noise is never quite round, so a rival must lose by this much
    giant: ClassVar[float] = 3.0  # in the frame: a radius this large must earn its place

    @property
    def name(self) -> str:
        return an(self.noun)

    @property
    def needed(self) -> int:
        return self.fewest

    def too_flat(self, cloud: Cloud) -> FitError:
        """The error for points that only noise keeps off a line or a plane."""
        thickness, dof = flats(cloud, self.phi)[0], len(cloud) - self.q
        dim = self.q - int(within_noise(thickness, thickness[0], dof, 2.5).sum())
        kind = flat_name(max(min(dim, self.dim + self.degree - 2), 1), self.q)
        return FitError(
            f"As far as their scatter can tell, the points lie on a {kind}, so they do not "
            f"determine {self.name}. Fit a {kind}, or measure more of the {self.noun}."
        )

    def require_spread(self, cloud: Cloud) -> None:
        """Raise if the points lie exactly in an affine set that is too small for the shape."""
        linear, triangle = monomials(self.q, 1), cloud.triangle(self.phi)
        equations = null_space(linear, triangle[:, self.phi.degrees <= 1], cloud.frame)
        if (dim := self.q - equations.shape[1]) < self.dim + self.degree - 1:
            kind = flat_name(dim, self.q)
            sides = repr(Variety(linear, equations, cloud.frame, dim)).splitlines()[1:]
            count = null_space(self.phi, triangle, cloud.frame).shape[1]
            raise FitError(
                f"The points lie on a {kind} ({', '.join(map(str.strip, sides))}), so {count} "
                f"independent {'quadrics' if self.degree == 2 else 'linear equations'} vanish on "
                f"them and they do not determine {self.name}. Fit a {kind}, or add points off it."
            )

    def require_winner(self, cloud: Cloud) -> None:
        """Raise if a second, independent equation suits the points as well as the best does."""
        best, rival = taubin(cloud, self.phi, self.basis(cloud))[0][self.codim - 1 :][:2]
        dof = len(cloud) - self.needed
        tie = rival < (1 + 1e-9) * best + 100 * cloud.frame.roundoff
        if not tie and not (self.margin and within_noise(rival, best, dof, self.margin)):
            return
        if within_noise(flats(cloud, self.phi)[0][0], rival, dof, 3):
            raise self.too_flat(cloud)
        raise FitError(
            f"Very different {self.noun}s fit these points equally well, so none is best. "
            f"Add points on other parts of the {self.noun}, or choose another model."
        )

    def exact(self, cloud: Cloud) -> None:
        """Raise unless the points determine a member. Exact data need no special treatment."""
        require_points(cloud.w.T, self.needed, self.name)
        self.require_spread(cloud)
        self.require_winner(cloud)


# %%
# export to varietyfit.shapes
class ShapeClass(Checked, ABC):
    """All shapes of one kind. Subclasses say how to `measure` one, and may change the `search`."""

    methods: ClassVar[tuple[str, ...]] = ("algebraic", "taubin", "bias-corrected")

    @abstractmethod
    def measure(self, theta: Array) -> Shape:
        """The named parameters of the equations (n, codim), in their own frame."""

    def shape(self, variety: Variety, cloud: Cloud) -> Shape:
        """The named parameters of a variety that was fitted to the cloud, in the user's units."""
        return in_user_units(self.measure(coefficients_in(variety, cloud, self.phi)), cloud.frame)

    def size(self, theta: Array, cloud: Cloud) -> float:
        """The largest radius, relative to the cloud; 0 for a shape that has none."""
        with np.errstate(all="ignore"):
            fields = named(self.measure(theta))
        return float(np.max(fields.get("radius", fields.get("semi_axes", 0))))

    def search(self, cloud: Cloud, start: Variety | None) -> Solution:
        """The geometric fit, before it is checked."""
        return fit_hypersurface(cloud, self.phi, self.basis(cloud), start)

    def estimate(self, cloud: Cloud, method: str) -> tuple[Variety, float | None]:
        """A direct fit, before it is checked."""
        return direct_fit(cloud, self.degree, self.dim, method, self.basis(cloud))

    def too_large(self, cloud: Cloud) -> FitError:
        """The error for a giant shape that might as well be infinite."""
        return self.too_flat(cloud)

    def geometric(self, cloud: Cloud, start: Variety | None = None) -> Solution:
        """The shape with the least sum of squared distances, if the points determine one."""
        self.exact(cloud)
        solution = self.search(cloud, start)
        size, dof = self.size(solution.variety.coefficients, cloud), solution.dof
        if not np.isfinite(solution.cost + size):
            raise self.too_large(cloud)
        if size > self.giant and dof > 0:
            stderr = self.covariance(solution, solution.misfit / np.sqrt(dof))[0]
            fields = named(self.shape(solution.variety, cloud))
            name = "radius" if "radius" in fields else "semi_axes"
            critical = min(scipy.special.stdtrit(dof, 1 - CHANCE / 2), 7)
            if not np.all(critical * stderr[name] < fields[name]):
                raise self.too_large(cloud)
        return solution

    def direct(self, cloud: Cloud, method: str) -> tuple[Variety, float | None]:
        """A direct fit and its own σ, if it has one. The geometric fit vouches for a giant."""
        if method not in self.methods:
            choices = " or ".join(f'"{choice}"' for choice in ("geometric", *self.methods))
            raise FitError(
                f'method="{method}" is not defined for {self.name} in {self.q} dimensions: '
                f"use {choices}."
            )
        self.exact(cloud)
        variety, sigma = self.estimate(cloud, method)
        if not (size := self.size(variety.coefficients, cloud)) <= self.giant:
            self.geometric(cloud.sample(5000))
        if not np.isfinite(size):
            raise FitError(f'The {method} fit is not a real {self.noun}: use method="geometric".')
        return variety, sigma

    def covariance(self, solution: Solution, sigma: float) -> tuple[dict[str, Any], Array]:
        """Standard errors by name, and the covariance of all the fields, flattened in order.

        `sigma` is the noise per unit of |u|, in the user's units.
        """
        family, params, cloud = solution.family, solution.params, solution.cloud
        base = self.measure(theta := family.theta(params[None])[0])
        step = 1e-6 / max(self.size(theta, cloud), 1)
        moved = params + step * np.vstack([np.eye(len(params)), -np.eye(len(params))])
        with np.errstate(all="ignore"):
            changes = [difference(self.measure(theta), base) for theta in family.theta(moved)]
        slopes = np.subtract(*np.split(np.array(changes), 2)).T / (2 * step)
        gain = slopes @ parameter_covariance(solution, sigma)
        cov = self.admit_ties(base, gain @ slopes.T)
        if isinstance(base, Line | Plane | Cylinder):
            cov += wandering(base, solution, sigma, gain)
        units = np.concatenate([
            np.full(np.size(value), cloud.frame.scale if name in (*POSITIONS, *LENGTHS) else 1)
            for name, value in named(base).items()
        ])  # fmt: skip
        cov = (cov + cov.T) / 2 * units * units[:, None]
        np.fill_diagonal(cov, np.abs(cov.diagonal()))  # a zero variance may round either way
        return by_name(np.sqrt(cov.diagonal()), base), cov

    def admit_ties(self, shape: Any, cov: Array) -> Array:
        """Correct a first-order covariance where the shape leaves a parameter unidentified."""
        return cov


# %% [markdown]
# ## Lines, planes, circles and spheres
#
# Lines and planes are the varieties of degree 1, so only the measuring is new. Circles and spheres
# are the quadrics with $A = aI$, a linear condition: their equations are the span of
# $|w|^2$, the coordinates and 1. This is a better parametrisation than centre and radius. As an
# arc flattens those run off to infinity, while $a$ just passes through zero.


# %%
# export to varietyfit.shapes
class Flats(ShapeClass):
    """Lines and planes."""

    def search(self, cloud: Cloud, start: Variety | None) -> Solution:
        if self.codim == 1:
            return super().search(cloud, start)
        bases = [np.eye(self.phi.n)] * self.codim
        family = Span(self.phi, bases, (self.dim + 1) * self.codim)
        theta = flats(guide(cloud, start), self.phi)[1][:, : self.codim]
        return solve(family, cloud, family.params_of(theta))

    def measure(self, theta: Array) -> Shape:
        point = np.linalg.lstsq(theta[:-1].T, -theta[-1])[0]
        if self.dim == 1:
            return Line(point, signed(np.linalg.svd(theta[:-1].T)[2][-1]))
        return Plane(point, signed(theta[:-1, 0]))


def round_basis(phi: Monomials) -> Array:
    """The equations of spheres, as columns: |w|², the coordinates, and 1."""
    squares = as_theta(np.eye(phi.q), np.zeros(phi.q), np.zeros(()))
    return np.column_stack([squares, up_to(phi, 1)])


def center_and_radius(theta: Array, q: int) -> tuple[Array, float]:
    """Complete the square in a |w|² + 2 b·w + c."""
    a, b, c = as_matrix(theta, q)
    center = -b / a[0, 0]
    return center, float(np.sqrt(center @ center - c / a[0, 0]))


class Spheres(ShapeClass):
    """Circles in the plane, and spheres."""

    def basis(self, cloud: Cloud) -> Array:
        return round_basis(self.phi)

    def measure(self, theta: Array) -> Shape:
        return (Circle if self.q == 2 else Sphere)(*center_and_radius(theta[:, 0], self.q))


# %%
circles, cloud = Spheres(2, 2, 1, "circle", 3), Cloud.of(probed)
solution = circles.geometric(cloud)
circle = circles.shape(solution.variety, cloud)
stderr, cov = circles.covariance(solution, solution.misfit / np.sqrt(solution.dof))
correlation = cov[1, 2] / np.sqrt(cov[1, 1] * cov[2, 2])
print(f"radius {circle.radius:.2f} ± {stderr['radius']:.2f}")
print(f"correlation of the radius with the centre's height: {correlation:.3f}")
assert abs(circle.radius - 4) < 2 * stderr["radius"] and correlation < -0.99

# %% [markdown]
# There is the machinist's answer. The correlation says what an arc cannot tell: a larger circle
# with a lower centre looks almost the same. Now two harder cases, with less noise: an arc of
# only ten degrees, and a straight line of the same length.


# %%
def refusal(model, points):
    """The message with which the geometric fit refuses the points; None if it does not."""
    try:
        model.geometric(Cloud.of(points))
    except FitError as error:
        return str(error)


short = Cloud.of(arc(10, 50, 0.002, seed=1))
radius = circles.shape(circles.geometric(short).variety, short).radius
print(f"short arc: radius {radius:.1f}")
assert abs(radius - 4) < 0.4

print(message := refusal(circles, arc(10, 50, 0.002, seed=1, b=0)))
assert "lie on a line" in message

# %% [markdown]
# A **circle in space** is a plane and a sphere. Many spheres hold the same circle, which does not
# trouble the solver. We start it from the best plane and the best sphere *centred in that plane*,
# so that the two cross at right angles.


# %%
# export to varietyfit.shapes
class SpaceCircles(Spheres):
    """Circles in space: the first equation is a plane, the second a sphere."""

    methods = ("algebraic", "taubin")

    def require_winner(self, cloud: Cloud) -> None:
        thinnest, second = flats(cloud, self.phi)[0][:2]
        if within_noise(second, thinnest, len(cloud) - self.needed, 1):  # no plane is best
            raise self.too_flat(cloud)

    def estimate(self, cloud: Cloud, method: str) -> tuple[Variety, None]:
        plane = flats(cloud, self.phi)[1][:, 0]
        normal = plane[self.phi.degrees == 1]
        foot, across = -plane[-1] * normal / (normal @ normal), np.linalg.svd(normal[None])[2][1:]
        basis = as_theta(
            np.multiply.outer([1, 0, 0, 0], np.eye(3)),
            np.vstack([-foot, across, np.zeros(3)]),
            np.eye(4)[3],
        ).T
        spheres = taubin(cloud, self.phi, basis)[1] if method == "taubin" else None
        sphere = (plain(cloud, self.phi, basis) if spheres is None else spheres)[:, 0]
        return Variety(self.phi, np.column_stack([plane, sphere]), cloud.frame, 1), None

    def search(self, cloud: Cloud, start: Variety | None) -> Solution:
        family = Span(self.phi, [up_to(self.phi, 1), round_basis(self.phi)], freedom=6)
        theta = self.estimate(guide(cloud, start), "taubin")[0].coefficients
        return solve(family, cloud, family.params_of(theta))

    def measure(self, theta: Array) -> Shape:
        center, radius = center_and_radius(theta[:, 1], 3)
        plane = theta[:, 0] / np.linalg.norm(theta[self.phi.degrees == 1, 0])
        normal = plane[self.phi.degrees == 1]
        height = center @ normal + plane[-1]
        radius = float(np.sqrt(radius**2 - height**2))
        return Circle(center - height * normal, radius, signed(normal))


# %% [markdown]
# ## Ellipses and ellipsoids
#
# Being an ellipse is an inequality, $\det A > 0$. So a best ellipse is a local minimum among *all*
# conics, or else there is none: the ellipses grow towards a parabola for ever. We fit the general
# quadric and look at its kind. If that is wrong, a start may merely have strayed, so we try again
# from starts that are certain to be ellipses.
#
# Fitzgibbon, Pilu and Fisher (1999) found such a start: minimise the algebraic distance subject to
# $\det A = 1$, which is a quadratic form in $\theta$ and so leads to an eigenproblem. In any
# dimension $(\operatorname{tr} A)^2 - (q - 1)\|A\|_F^2 > 0$ forces $A$ to be definite. In the
# plane this is $2\det A$, and in space it is the constraint of Li and Griffiths (2004), which
# excludes elongated ellipsoids and so serves us only as a start.


# %%
# export to varietyfit.shapes
def definite_fit(cloud: Cloud, phi: Monomials) -> Variety:
    """The least mean R² subject to (tr A)² - (q - 1) |A|² = 1: the direct ellipse fit."""
    a = entries(phi.q)[:, :-1, :-1]
    traces = a.trace(axis1=1, axis2=2)
    constraint = np.outer(traces, traces) - (phi.q - 1) * np.einsum("aij,bij->ab", a, a)
    _, singular, vt = np.linalg.svd(cloud.triangle(phi))
    whitened = vt.T / np.maximum(singular, EPS * singular[0])  # here mean R² is a sum of squares
    theta = whitened @ np.linalg.eigh(whitened.T @ constraint @ whitened)[1][:, -1:]
    return Variety(phi, theta / np.linalg.norm(theta), cloud.frame, phi.q - 1)


def tied_axes(semi_axes: Array, cov: Array) -> Mask:
    """Which semi-axes cannot be told from a neighbour, given their covariance?"""
    gaps = np.diff(np.eye(len(semi_axes)), axis=0)
    tied = (gaps @ semi_axes) ** 2 < 12 * np.diag(gaps @ cov @ gaps.T) + (1e-5 * semi_axes[1:]) ** 2
    return np.asarray(np.append(tied, False) | np.append(False, tied))


# %% [markdown]
# Two more things can go wrong. A thin ellipse laid along a noisy line has two sides with which to
# thread the noise, and beats the line by a factor that does not fade as $N$ grows; it must win by
# more than that. And a round ellipse has no angle. First order then reports a modest error for a
# number that is in truth uniform on $(-\pi/2, \pi/2]$, so we report that distribution's spread.


# %%
# export to varietyfit.shapes
class Ellipsoids(ShapeClass):
    """Ellipsoids, and all that ellipses share with them."""

    def require_winner(self, cloud: Cloud) -> None:
        super().require_winner(cloud)
        best, dof = taubin(cloud, self.phi)[0][0], len(cloud) - self.needed
        if within_noise(flats(cloud, self.phi)[0][0], best, dof, 2.4):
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
        sphere = direct_fit(cloud, 2, self.dim, "taubin", round_basis(self.phi))[0]
        starts = [definite_fit(cloud, self.phi), sphere]
        tries = [fit_hypersurface(cloud, self.phi, None, closed) for closed in starts]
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
# export to varietyfit.shapes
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
draw(direct, [-5, 5, -2.6, 2.6], ax, color="C1", linestyle="-.", label="direct")
draw(geometric, [-5, 5, -2.6, 2.6], ax, color="C0", linestyle="--", label="geometric")
fig.legend(loc="outside right center")
plt.show()

minor = [ellipses.shape(fit, cloud).semi_axes[1] for fit in (direct, geometric)]
assert minor[0] < minor[1] and abs(minor[1] - 2) < abs(minor[0] - 2)

# %% [markdown]
# The direct fit always returns an ellipse, and on part of one it returns too small an ellipse: it
# is a start, or an answer in a hurry. On the points of a hyperbola we refuse both fits.

# %%
x = np.array([1, 1.5, 2, 3, 4, 6, 8, 12])
print(message := refusal(ellipses, np.column_stack([x, 12 / x])))
assert "hyperbola" in message

# %% [markdown]
# ## Cylinders
#
# With $P = I - dd^\top$ for a unit direction $d$, a circular cylinder is a circle seen along $d$:
#
# $$R(w) = a\, w^\top P w + 2\,(Pb)^\top w + c.$$
#
# That is not linear in $d$, so cylinders are not a span, but they are a `Family`, and that is all
# the solver asks. The coefficients are polynomials in the parameters, so one complex step,
# $\operatorname{Im}\theta(p + ih e_k)/h$, gives their derivatives to full accuracy.


# %%
# export to varietyfit.shapes
class CylinderFamily(Family):
    """Cylinders with the parameters (d, a, b, c), of which five matter."""

    phi, codim, freedom = monomials(3, 2), 1, 5

    def theta(self, params: Array) -> Array:
        d, a, b, c = params[:, :3], params[:, 3], params[:, 4:7], params[:, 7]
        across = (d * d).sum(axis=1)[:, None, None] * np.eye(3) - d[:, :, None] * d[:, None]
        return as_theta(a[:, None, None] * across, (across @ b[..., None])[..., 0], c)[..., None]

    def tangents(self, params: Array) -> Array:
        stepped: Any = (params[:, None] + 1e-30j * np.eye(8)).reshape(-1, 8)
        return self.theta(stepped).imag.reshape(len(params), 8, 1, -1) * 1e30

    def tidy(self, params: Array) -> Array:
        length = np.linalg.norm(params[:, :3], axis=1, keepdims=True)
        d, b = params[:, :3] / length, params[:, 4:7]
        b = b - d * np.vecdot(b, d)[:, None]
        rest = np.hstack([params[:, 3:4], b, params[:, 7:] / length**2])
        return np.hstack([d, rest / np.linalg.norm(rest, axis=1, keepdims=True)])


# %% [markdown]
# The hard part is the start. The axis is the cloud's longest direction for a pipe, its shortest
# for a washer, and neither for a patch. But once $d$ is fixed the rest is Taubin's circle fit,
# which needs only the moments. So we can afford to try hundreds of directions without touching the
# points again: a grid on the hemisphere, a ring in each principal plane, and the axes of the best
# general quadric. The best few that differ go to the solver.


# %%
# export to varietyfit.shapes
def least_ratio_each(above: Array, below: Array) -> tuple[Array, Array]:
    """Taubin's problem for stacks of moment matrices: θᵀ above θ / θᵀ(above + below)θ, rising."""
    both = above + below
    ridge = 1e-13 * both.trace(axis1=-2, axis2=-1)[..., None, None] * np.eye(both.shape[-1])
    whiten = np.linalg.inv(np.linalg.cholesky(both + ridge))
    values, vectors = np.linalg.eigh(whiten @ (above + ridge) @ whiten.mT)
    return values, whiten.mT @ vectors


def trial_directions(cloud: Cloud, phi: Monomials) -> Array:
    """Unit rows that might be a cylinder's axis. They turn with the data."""
    height, turn = (np.arange(200) + 0.5) / 200, np.pi * (3 - np.sqrt(5)) * np.arange(200)
    grid = np.c_[np.sqrt(1 - height**2)[:, None] * np.c_[np.cos(turn), np.sin(turn)], height]
    angles = np.linspace(0, np.pi, 24, endpoint=False)
    ring = np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    local = np.vstack([grid, *(np.roll(ring, k, axis=1) for k in range(3))])
    own_axes = np.linalg.qr(flats(cloud, phi)[1][phi.degrees == 1])[0].T
    quadrics = taubin(cloud, phi)[1].T[:2]
    return np.vstack([local @ own_axes, *(principal(theta, 3)[1] for theta in quadrics)])


def cylinder_starts(cloud: Cloud, family: Family, count: int) -> tuple[Array, float]:
    """The best cylinders along `count` well separated directions, and a rough σ."""
    directions = trial_directions(cloud, family.phi)
    units = np.zeros((len(directions), 4, 8))  # for each direction, the parameters of a basis
    units[..., :3], units[:, 0, 3], units[:, 3, 7] = directions[:, None], 1, 1
    units[:, 1:3, 4:7] = np.linalg.svd(directions[:, None])[2][:, 1:]
    bases = family.theta(units.reshape(-1, 8)).reshape(len(units), 4, -1).mT
    above, below = cloud.triangle(family.phi) @ bases, cloud.slopes(family.phi) @ bases
    values, vectors = least_ratio_each(above.mT @ above, below.mT @ below)
    params = np.hstack([directions, (vectors[:, None, :, 0] @ units[..., 3:])[:, 0]])
    scores = np.abs(values[:, 0])
    chosen: list[np.intp] = []
    worth_trying = 25 * scores.min() if len(cloud) > 30 else np.inf
    while len(chosen) < count and scores.min() <= worth_trying:
        chosen.append(best := scores.argmin())
        scores[np.abs(directions @ directions[best]) > 0.97] = np.inf
    return params[chosen], float(np.sqrt(abs(values[chosen[0], 0])))


# %%
# export to varietyfit.shapes
class Cylinders(ShapeClass):
    """Circular cylinders."""

    methods = ()

    def require_winner(self, cloud: Cloud) -> None:
        """Two rings lie on many quadrics but on one cylinder, so `search` judges instead."""

    def search(self, cloud: Cloud, start: Variety | None) -> Solution:
        family, count = CylinderFamily(), 6 if len(cloud) > 30 else 16
        starts, noise = cylinder_starts(guide(cloud, start), family, count if start is None else 1)
        solution = solve(family, cloud, starts, max(noise, 1e-3))
        thickness, planes = flats(cloud, self.phi)
        scatter = np.sqrt(solution.cost / max(solution.dof, 1))
        blurred = within_noise(thickness, scatter, solution.dof, 2.4)
        ring = abs(signed(planes[self.phi.degrees == 1, 0]) @ solution.params[:3]) > 0.5
        if blurred[1] or (blurred[0] and ring):  # the points are a noisy line, or one section
            raise self.too_flat(cloud)
        return solution

    def size(self, theta: Array, cloud: Cloud) -> float:
        direction = principal(theta[:, 0], 3)[1][0]
        along = cloud.triangle(self.phi)[:, self.phi.degrees == 1]
        width = np.linalg.norm(along - np.outer(along @ direction, direction))
        return super().size(theta, cloud) / float(width)

    def measure(self, theta: Array) -> Shape:
        values, axes, point, level = principal(theta[:, 0], 3, tolerance=0.5)
        return Cylinder(point, signed(axes[0]), float(np.sqrt(level / values[2])))


# %%
# export to varietyfit.shapes
SHAPES = ("line", "plane", "circle", "sphere", "ellipse", "ellipsoid", "cylinder")


def shape_class(name: str, q: int) -> ShapeClass:
    """The class of the named shapes, for points with q coordinates.

    Examples
    --------
    >>> circles, cloud = shape_class("circle", 2), Cloud.of([[6, 2], [1, 7], [-4, 2], [4, 6]])
    >>> circle = circles.shape(circles.geometric(cloud).variety, cloud)
    >>> circle.center.round(6), round(circle.radius, 6)
    (array([1., 2.]), 5.0)
    """
    if not isinstance(name, str) or name not in SHAPES:
        raise FitError(f"There is no shape named {name!r}: choose from {', '.join(SHAPES)}.")
    if name == "line" and q >= 2:
        return Flats(q, 1, 1, name, 2)
    if name == "sphere" and q >= 3:
        return Spheres(q, 2, q - 1, name, q + 1)
    classes = {
        ("plane", 3): Flats(3, 1, 2, name, 3),
        ("circle", 2): Spheres(2, 2, 1, name, 3),
        ("circle", 3): SpaceCircles(3, 2, 1, name, 3),
        ("ellipse", 2): Ellipses(2, 2, 1, name, 5),
        ("ellipsoid", 3): Ellipsoids(3, 2, 2, name, 9),
        ("cylinder", 3): Cylinders(3, 2, 2, name, 6),  # five points lie on up to six cylinders
    }
    if (name, q) in classes:
        return classes[name, q]
    need = {"line": "2 or more", "circle": "2 or 3", "sphere": "3 or more", "ellipse": "2"}
    twin = {"plane": "line", "sphere": "circle", "ellipsoid": "ellipse", "cylinder": "circle"}
    remedy = "Choose the columns to fit; if the array is transposed, pass points.T."
    if q == 2:
        remedy = f'In the plane, use shape="{twin[name]}".'
    elif q == 3:
        remedy = 'Use shape="ellipsoid" for a surface, or degree=2, dim=1 for a curve in space.'
    raise FitError(f"Points on {an(name)} need {need.get(name, 3)} coordinates, not {q}. {remedy}")


# %%
def tube(length, degrees, rng, count=150, sigma=0.02):
    """Noisy points on part of a cylinder of radius 1 about the direction (1, 4, 32)."""
    t, z = np.radians(degrees) * rng.random(count), length * rng.random(count)
    turn = np.linalg.svd([[1, 4, 32]])[2][::-1]
    return np.c_[np.cos(t), np.sin(t), z] @ turn + sigma * rng.standard_normal((count, 3))


cylinders, rng = shape_class("cylinder", 3), np.random.default_rng(0)
fig = plt.figure(figsize=(8, 3))
parts = {"pipe": (7, 360), "washer": (0.4, 360), "patch": (1.5, 100)}
for k, (title, part) in enumerate(parts.items()):
    cloud = Cloud.of(points := tube(*part, rng))
    variety = cylinders.geometric(cloud).variety
    cylinder = cylinders.shape(variety, cloud)
    assert (
        abs(cylinder.radius - 1) < 0.05
        and cylinder.direction @ signed(np.array([1, 4, 32])) > 0.999
    )
    ax = plot_model(variety, points, fig.add_subplot(1, 3, k + 1, projection="3d"))
    ax.set(title=f"{title}: radius {cylinder.radius:.2f}", xticks=[], yticks=[], zticks=[])
    ax.xaxis.labelpad = ax.yaxis.labelpad = ax.zaxis.labelpad = -12
    ax.legend().remove()
plt.show()

# %% [markdown]
# Long, short or partial, the same starts find the axis.
#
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
# - A shape is a family of equations for the one solver, and a way to read its parameters.
# - Solve in the coefficients, which stay tame as a shape flattens, and convert at the end.
# - An ellipse is a conic that passed a test. The direct fit cannot fail it, but shrinks arcs.
# - Standard errors follow by the chain rule. They are first order: they need noise that is small
#   beside the radius of curvature, and an angle needs unequal axes.
# - Flat data, a rival that fits as well, or a giant of doubtful curvature end in an error that
#   says what the points are.
#
# ## Exercises
#
# **1.** *(pencil)* $N$ points are equally spaced round a whole circle, with noise $\sigma$. Show
# that the radius has the standard error $\sigma/\sqrt N$, and each coordinate of the centre
# $\sigma\sqrt{2/N}$.
#
# <details><summary>Solution</summary>
#
# The residual $|w - m| - r$ has the gradient $-(\cos t, \sin t, 1)$ by $(m_1, m_2, r)$. Summed over
# equal steps of $t$, the mixed products vanish and $J^\top J = \operatorname{diag}(N/2, N/2, N)$.
# The covariance is $\sigma^2$ times its inverse.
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
# **3.** *(computer)* Halve the angle of a short arc, keeping the number of points and the noise.
# By what factor does the radius's standard error grow? Predict it from the arc's height.

# %% jupyter={"outputs_hidden": true, "source_hidden": true} tags=["hide-cell"]
# Solution
# The height of an arc goes as the square of its angle, so the error should grow fourfold.
exact = [circles.geometric(Cloud.of(arc(degrees, 50, 0, 0))) for degrees in (20, 10)]
wide, narrow = (circles.covariance(solution, 0.001)[0]["radius"] for solution in exact)
assert abs(narrow / wide - 4) < 0.05

# %% [markdown]
# **4.** *(computer)* Fit ellipses to twenty noisy circles. Compare the spread of their angles
# with the standard error that is reported.

# %% jupyter={"outputs_hidden": true, "source_hidden": true} tags=["hide-cell"]
# Solution
fits = [ellipses.geometric(Cloud.of(arc(350, 40, 0.05, seed))) for seed in range(20)]
angles = [ellipses.shape(fit.variety, fit.cloud).angle for fit in fits]
reported = [ellipses.covariance(fit, 0.05)[0]["angle"] for fit in fits]
assert np.std(angles) > 0.6 and np.isclose(np.median(reported), np.pi / np.sqrt(12))
