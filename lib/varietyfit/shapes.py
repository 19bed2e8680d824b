# Tangled from notebooks/6d_extensions_shapes.py. Edit that, then run `make notebooks`.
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
