# Tangled from notebooks/4c_algorithms_starts.py. Edit that, then run `make notebooks`.
"""The geometric fit with no start given: is the model determined, and where should we look?"""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
import scipy

from varietyfit.algebraic import (
    Cloud,
    bias_corrected,
    direct_fit,
    independent_equations,
    taubin,
    up_to,
)
from varietyfit.lowrank import dimension_along, null_space
from varietyfit.nearest import project
from varietyfit.points import Array, FitError, require_points
from varietyfit.polynomials import Monomials, as_degree, monomials, substitution
from varietyfit.solver import Solution, Span, evaluate, damped_step, solve
from varietyfit.variety import Variety, kind_of


def as_dim(dim: object, q: int) -> int:
    """Check a dimension that a user gave; None means q - 1."""
    if q < 2:
        raise FitError("The points need at least two coordinates; if transposed, pass points.T.")
    if dim is None:
        return q - 1
    if isinstance(dim, bool) or not isinstance(dim, Integral) or not 0 <= int(dim) < q:
        raise FitError(f"dim must be a whole number from 0 to {q - 1} here, not {dim!r}.")
    return int(dim)


def freedom(phi: Monomials, degrees: list[int]) -> int:
    """The parameters of equations of these degrees, less the multiples of one another."""
    sizes = np.cumsum(np.bincount(phi.degrees))
    return int(sum(sizes[d] - sum(sizes[d - e] for e in degrees if e <= d) for d in degrees))


def exact_fit(cloud: Cloud, degree: int, dim: int) -> Variety | None:
    """The exact model if the points have one of this complexity; None if they need fitting.

    Raises if they are so special that many such models would pass through them.
    """
    phi, q = monomials(cloud.q, degree), cloud.q
    theta = null_space(phi, cloud.triangle(phi), cloud.frame)
    if theta.shape[1] < q - dim:
        return None
    if theta.shape[1] == 1:
        return Variety(phi, theta, cloud.frame, dim)
    for lower in range(1, degree + 1):
        simpler = monomials(q, lower)
        equations = null_space(simpler, cloud.triangle(simpler), cloud.frame)
        found = dimension_along(simpler, equations, cloud.w) if equations.size else q
        if (found, lower) == (dim, degree):
            return Variety(phi, theta, cloud.frame, dim)
        if found <= dim and (found > 0 or lower == 1):
            kind = {1: "line", 2: "plane"}.get(found) if lower == 1 else None
            raise FitError(
                f"The points lie exactly on a {kind or kind_of(found, q)}, so {theta.shape[1]} "
                f"independent equations of degree {degree} vanish on them and the model is "
                f"undetermined. Use degree={lower}, dim={found}."
            )
    if found > dim:
        return None
    raise FitError(
        f"{theta.shape[1]} independent equations of degree {degree} vanish on these points, which "
        "leaves the model undetermined. Add points in other places, or lower the degree."
    )


def spread(ratios: Array) -> Array:
    """Starts in Taubin's basis: his fit, tilted towards each rival that does nearly as well."""
    unit = np.eye(len(ratios))
    rivals = [k for k in range(1, min(len(ratios), 5)) if ratios[k] < GAP * ratios[0]]
    tilts = [tilt * unit[k] for k in rivals for tilt in (0.3, -0.3, 1, -1)]
    return unit[0] + np.array([0 * unit[0], *tilts])


GAP = 6


def coefficients_in(start: Variety, cloud: Cloud, phi: Monomials) -> Array:
    """A variety's equations, (n, p), rewritten in the cloud's frame and the monomials `phi`."""
    shift = (cloud.frame.center - start.frame.center) / start.frame.scale
    moved = substitution(start.phi, shift, cloud.frame.scale / start.frame.scale)
    theta = np.zeros((phi.n, start.coefficients.shape[1]))
    theta[[phi.row_of[power] for power in start.phi.powers]] = moved @ start.coefficients
    return np.asarray(theta / np.linalg.norm(theta, axis=0))


def fit_hypersurface(
    cloud: Cloud, phi: Monomials, basis: Array | None = None, start: Variety | None = None
) -> Solution:
    """The geometric fit by one equation, confined to the span of `basis` if there is one."""
    ratios, vectors = taubin(cloud, phi, basis)
    family = Span(phi, [vectors])
    if start is not None:
        return solve(family, cloud, family.params_of(coefficients_in(start, cloud, phi)), ratios[0])
    starts = spread(ratios)
    if len(starts) > 1:
        starts = np.vstack([starts, family.params_of(bias_corrected(cloud, phi, basis)[1][:, :1])])
    return solve(family, cloud, starts, ratios[0])


def intersections(cloud: Cloud, phi: Monomials, degrees: list[int]) -> Span:
    """The family of intersections of one equation of each degree."""
    bases = [taubin(cloud, phi, up_to(phi, degree))[1] for degree in degrees]
    return Span(phi, bases, freedom(phi, degrees))


def fit_intersection(
    cloud: Cloud, phi: Monomials, codim: int, start: Variety | None = None
) -> Solution:
    """The geometric fit by several equations, each of the lowest degree that the data allow.

    At the feet, one linear step tells what the full degree would gain. If that is more than noise
    explains, the lowest equation goes up a degree.
    """
    guide = cloud
    if start is not None:  # choose the equations from points on the start instead
        sample = cloud.sample(2000)
        feet = project(start, sample.frame.leave(sample.w))
        guide = Cloud(cloud.frame, cloud.frame.enter(feet))
    lowest, full = 1, intersections(cloud, phi, [phi.degree] * codim)
    while True:
        theta, degrees = independent_equations(guide, phi, codim, lowest)
        family = intersections(cloud, phi, degrees)
        solution = solve(family, cloud, family.params_of(theta))
        if min(degrees) == phi.degree or not lacks_fit(solution, full):
            return solution
        lowest = min(degrees) + 1


def lacks_fit(solution: Solution, wider: Span) -> bool:
    """The score test: would a first step into a wider family gain more than chance allows?"""
    cloud, extra = solution.cloud, wider.freedom - solution.family.freedom
    if not len(cloud) * (1e3 * cloud.frame.roundoff) ** 2 < solution.cost < np.inf:
        return not np.isfinite(solution.cost)
    with np.errstate(all="ignore"):
        params = wider.params_of(solution.variety.coefficients)
        state = evaluate(wider, cloud, params, solution.u[None], 1e-9)
        gain = float(damped_step(state, np.full(1, 1e-3))[1][0])
    spare = solution.dof - extra
    if spare < 1:
        return False
    return gain / extra > scipy.special.fdtri(extra, spare, 0.999) * (solution.cost - gain) / spare


@dataclass(frozen=True, eq=False)
class ModelClass:
    """The paper's class of varieties in q variables with a given dimension and degree.

    Later chapters narrow it by subclassing: to chosen terms, bounded models and named shapes.
    """

    q: int
    degree: int
    dim: int

    @staticmethod
    def of(q: int, degree: object, dim: object = None) -> "ModelClass":
        """Check a complexity that a user gave."""
        model = ModelClass(q, as_degree(degree), as_dim(dim, q))
        if model.dim == 0 and model.phi.degree > 1:
            raise FitError("dim=0 is one point, so it needs degree=1; for several, cluster them.")
        return model

    @property
    def phi(self) -> Monomials:
        """The monomials."""
        return monomials(self.q, self.degree)

    @property
    def codim(self) -> int:
        """The number of equations that a fit uses."""
        return self.q - self.dim

    @property
    def name(self) -> str:
        """What a message calls a member of the class."""
        return f"a {kind_of(self.dim, self.q)} of degree {self.degree}"

    @property
    def needed(self) -> int:
        """The fewest distinct points that can determine a member."""
        return self.phi.n - self.codim

    def basis(self, cloud: Cloud) -> Array | None:
        """Columns (n, k) that span the allowed equations in the cloud's frame; None for all."""
        return None

    def exact(self, cloud: Cloud) -> Variety | None:
        """Raise unless the points determine a member; return it if it holds them exactly."""
        require_points(cloud.w.T, self.needed, self.name)
        return exact_fit(cloud, self.degree, self.dim)

    def direct(self, cloud: Cloud, method: str) -> tuple[Variety, float | None]:
        """The "algebraic", "taubin" or "bias-corrected" fit, and the last one's estimate of σ."""
        if (exact := self.exact(cloud)) is not None:
            return exact, 0.0 if method == "bias-corrected" else None
        return direct_fit(cloud, self.degree, self.dim, method, self.basis(cloud))

    def geometric(self, cloud: Cloud, start: Variety | None = None) -> Solution:
        """Problem 2 for the geometric distance (4): from our own starts, or else from `start`."""
        exact = self.exact(cloud)
        if self.codim == 1:
            solution = fit_hypersurface(
                cloud, self.phi, self.basis(cloud), None if exact else start
            )
        else:
            solution = fit_intersection(cloud, self.phi, self.codim, None if exact else start)
        if exact is not None and self.codim > 1:  # it may need more equations than the solver used
            return replace(solution, variety=exact, u=0 * solution.u, cost=0.0, converged=True)
        if not np.isfinite(solution.cost):
            raise FitError(f"No start led to {self.name} with real points: try another degree.")
        return solution
