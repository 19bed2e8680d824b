# %% [markdown]
# # 4c2 · Any dimension, any data
#
# Nothing in the solver is special to the plane. But a curve in space is the meeting of two
# surfaces, and that brings a new way to cheat. Here are noisy points on a flat ellipse. We ask for
# two quadrics, start from a good pair, and let the solver make the misfit as small as it can.

# %%
import matplotlib.pyplot as plt
import numpy as np
from numpy import cos, pi, sin
from sympy.abc import x, y

from varietyfit.algebraic import Cloud, independent_equations, taubin
from varietyfit.nearest import distance
from varietyfit.plotting import BLUE, draw, use_book_style
from varietyfit.polynomials import monomials
from varietyfit.solver import Span, solve

use_book_style()
rng, t = np.random.default_rng(0), np.linspace(0, 2 * pi, 40, endpoint=False)
ring = np.c_[2 * cos(t), sin(t), 0 * t]
flat = ring + 0.05 * rng.standard_normal(ring.shape)
cloud, quadrics = Cloud.of(flat), monomials(3, 2)
pairs = Span(quadrics, [taubin(cloud, quadrics)[1]] * 2)
free = solve(pairs, cloud, pairs.params_of(independent_equations(cloud, quadrics, 2)[0]))


def show(variety, points, ax, title, box):
    ax.plot(*points.T, ".", color="0.15", ms=40 / len(points) ** 0.55)
    draw(variety, box, ax, color=BLUE).set_title(title)


box = [-2.4, 2.4, -2, 2, -1.2, 1.2]
ax = plt.figure(figsize=(5.6, 4)).add_subplot(projection="3d")
show(free.variety, flat, ax, f"any two quadrics: misfit {free.misfit:.2f}", box)
plt.show()

# %% [markdown]
# The solver has done what we asked, and it is not what we meant. One quadric had only a plane to
# describe, and has spent its spare coefficients on a loop that chases the noise. How should a fit
# use several equations? And what should it say when the data determine no model at all?
#
# The paper states its problem for any dimension, but fits only plane curves. This chapter is ours.
#
# **Goals.** Fit a variety of any dimension with one call. Know where that fit deliberately stops
# short of the least misfit. Recognise data that leave the model undetermined.
#
# **Prerequisites.** Exact models ([3](3_equivalence.ipynb)), `independent_equations`
# ([4a](4a_algorithms_algebraic.ipynb)), the solver ([4b](4b_algorithms_geometric.ipynb)) and
# `best_fit` ([4c](4c_algorithms_starts.ipynb)).
#
# ## One equation
#
# Cells that begin with `# export` are the library's source: after you edit one, saving, `make
# notebooks` and a kernel restart carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.geometric
"""The geometric fit in any dimension, and the check that the data determine a model."""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
import scipy

from varietyfit.algebraic import (
    SEVEN_DIGITS,
    Cloud,
    beyond,
    direct_fit,
    independent_equations,
    taubin,
    up_to,
)
from varietyfit.lowrank import dimension_along, null_space
from varietyfit.nearest import offsets, project
from varietyfit.points import Array, FitError, require_points
from varietyfit.polynomials import Monomials, as_degree, monomials, substitution
from varietyfit.solver import LARGE_SAMPLE, Round, Solution, Span, damped_step, evaluate, solve
from varietyfit.starts import best_fit, tilted
from varietyfit.variety import Variety, kind_of

# %% [markdown]
# A **hypersurface** has one equation: a curve in the plane, a surface in space, and so on. The
# search of [4c](4c_algorithms_starts.ipynb) fits it as it stands. If the user gives a start, we
# rewrite that in the data's frame and go to its local minimum instead. When the allowed equations
# are all hyperplanes or spheres, the family is `Round`, whose feet have a formula
# ([4b](4b_algorithms_geometric.ipynb)).


# %%
# export to varietyfit.geometric
def coefficients_in(start: Variety, cloud: Cloud, phi: Monomials) -> Array:
    """A variety's equations, (n, p), rewritten in the cloud's frame and the monomials `phi`."""
    shift = (cloud.frame.center - start.frame.center) / start.frame.scale
    moved = substitution(start.phi, shift, cloud.frame.scale / start.frame.scale)
    theta = np.zeros((phi.n, start.coefficients.shape[1]))
    theta[[phi.row_of[power] for power in start.phi.powers]] = moved @ start.coefficients
    return np.asarray(theta / np.linalg.norm(theta, axis=0))


@np.errstate(all="ignore")
def fit_hypersurface(
    cloud: Cloud, phi: Monomials, basis: Array | None = None, start: Variety | None = None
) -> Solution:
    """The geometric fit by one equation, confined to the span of `basis` if there is one."""
    ratios, vectors = taubin(cloud, phi, basis)
    family = (Round if Round.holds(phi, vectors) else Span)(phi, [vectors])
    if start is not None:
        return solve(family, cloud, family.params_of(coefficients_in(start, cloud, phi)), ratios[0])
    return best_fit(family, cloud, ratios)


# %% [markdown]
# ## Several equations
#
# For dimension $m$ we fit $q - m$ equations with independent gradients, and each may have its own
# degree. To count the parameters, remember that adding a multiple of one equation to another
# changes nothing. A plane has $4 - 1 = 3$. A quadric that cuts it has ten coefficients, less one
# for its scale and four for the plane's multiples. That makes eight for a conic in space.


# %%
# export to varietyfit.geometric
def count_multiples(phi: Monomials, degrees: list[int], degree: int) -> int:
    """How many products of a monomial and an equation of these `degrees` stay within `degree`."""
    return sum(int(np.count_nonzero(phi.degrees <= degree - each)) for each in degrees)


def freedom(phi: Monomials, degrees: list[int]) -> int:
    """The parameters of equations of these degrees, less the multiples of one another."""
    return sum(int(np.sum(phi.degrees <= d)) - count_multiples(phi, degrees, d) for d in degrees)


def intersections(cloud: Cloud, phi: Monomials, degrees: list[int]) -> Span:
    """The family of intersections of one equation of each degree."""
    bases = [taubin(cloud, phi, up_to(phi, degree))[1] for degree in degrees]
    return Span(phi, bases, freedom(phi, degrees))


# %%
assert freedom(quadrics, [1, 1]) == 4  # lines in space
assert freedom(quadrics, [1, 2]) == 8 and freedom(quadrics, [2, 2]) == 16

# %% [markdown]
# We depart from the letter of the paper's Problem 2 in two ways. Both give up some misfit to get a
# model that means something.
#
# **Spare equations are held still.** The twisted cubic $(t, t^2, t^3)$ lies on *three* independent
# quadrics. Any two of them meet in the cubic and a line, and mixing in the third moves only the
# line. A solver would steer that line along the data, where it collects points and lowers the
# misfit. So from each equation's basis we remove the polynomials that fit the data about as well as
# the chosen ones do. A curve in a plane has no such branch, and stays as free as a plane curve.


# %%
# export to varietyfit.geometric
def anchored(cloud: Cloud, phi: Monomials, theta: Array, degrees: list[int], best: Array) -> Span:
    """The intersections around equations θ, less the directions that fit as well as the `best`.

    Adding a multiple of one equation to another changes nothing. Adding a spare one, such as the
    twisted cubic's third quadric, only steers an unwanted extra branch into the noise.
    """
    slopes, best_slopes = np.linalg.norm(cloud.slopes(phi) @ [theta, best], axis=1)
    noise = (np.linalg.norm(cloud.triangle(phi) @ best, axis=0) / best_slopes).max()
    noise *= sorted(degrees)[-2] > 1  # one equation within a plane has no extra branch to steer
    bases = []
    for equation, degree in zip(theta.T / slopes[:, None], degrees, strict=True):
        lower = theta[:, np.less(degrees, degree)]
        ratios, vectors = taubin(cloud, phi, beyond(phi, lower, degree))
        spare = np.count_nonzero(ratios < (1 + 3 / np.sqrt(len(cloud))) * noise)
        bases.append(np.column_stack([equation, vectors[:, max(degrees.count(degree), spare) :]]))
    return Span(phi, bases)


# %% [markdown]
# **Each equation keeps the lowest degree that the data allow.** `independent_equations` proposes
# the degrees, and a plane is then fitted as a plane. But its judgement is rough, and the ellipse
# may really be a little bent. We need not fit the wider family to find out. One Gauss-Newton step
# into it promises a fall $G$ in the cost $C$. If the narrow family is right, each of the $e$ extra
# parameters gains only about $\sigma^2$, and
#
# $$F = \frac{G / e}{(C - G) / (\text{degrees of freedom left})}$$
#
# is about 1; more exactly, it follows Fisher's $F$ distribution. We widen the family if chance
# would give so large a value less than once in a thousand times, and the gain is at least 2% of the
# cost.


# %%
# export to varietyfit.geometric
def lacks_fit(solution: Solution) -> bool:
    """The score test: would a first step at the full degree gain more than chance allows?"""
    cloud, phi, theta = solution.cloud, solution.family.phi, solution.variety.coefficients
    if not len(cloud) * (1e3 * cloud.frame.roundoff) ** 2 < solution.cost < np.inf:
        return not np.isfinite(solution.cost)
    changes = taubin(cloud, phi, beyond(phi, theta, phi.degree))[1]
    wider = Span(phi, [np.column_stack([equation, changes]) for equation in theta.T])
    extra = freedom(phi, [phi.degree] * wider.codim) - solution.family.freedom
    with np.errstate(all="ignore"):
        params = wider.params_of(theta)
        state = evaluate(wider, cloud, params, solution.u[None], 0.0)
        gain = float(damped_step(state, np.full(1, 1e-3))[1][0])
    spare = solution.dof - extra
    if spare < 1 or gain < 0.02 * solution.cost:
        return False
    chance = float(scipy.special.fdtri(extra, spare, 0.999))  # a quantile of the F distribution
    return gain / extra > chance * (solution.cost - gain) / spare


# %% [markdown]
# An affine set under equal noise needs no search at all, in any number of dimensions: Taubin's
# first planes are the ones that [3](3_equivalence.ipynb) found by the SVD.


# %%
# export to varietyfit.geometric
def fit_flat(cloud: Cloud, phi: Monomials, theta: Array) -> Solution:
    """The best affine set from linear equations θ. With equal noise it is Taubin's: that is PCA."""
    codim, (_, vectors) = theta.shape[1], taubin(cloud, phi)
    family = intersections(cloud, phi, [1] * codim)
    if cloud.root is not None:
        return solve(family, cloud, family.params_of(theta))
    theta, params = vectors[:, :codim], np.eye(codim, vectors.shape[1]).ravel()
    variety = Variety(phi, theta / np.linalg.norm(theta, axis=0), cloud.frame, phi.q - codim)
    u = offsets(variety, cloud.w)
    return Solution(family, cloud, params, variety, u, float(np.vdot(u, u)), None, True)


# %% [markdown]
# Otherwise the search for starts is more modest than for one equation: the direct fit, and each
# equation leaning towards its nearest rival.


# %%
# export to varietyfit.geometric
def fit_intersection(
    cloud: Cloud, phi: Monomials, codim: int, start: Variety | None = None
) -> Solution:
    """The geometric fit by several equations, each of the lowest degree that the data allow.

    At the feet, one linear step tells what the full degree would gain. If that is more than noise
    explains, the lowest equation goes up a degree.
    """
    guide = cloud
    if start is not None:  # choose the equations from points on the start instead
        sample = cloud.sample(LARGE_SAMPLE)
        feet = project(start, sample.frame.leave(sample.w))
        guide = Cloud(cloud.frame, cloud.frame.enter(feet))
    theta, degrees = independent_equations(guide, phi, codim)
    if phi.degree == 1:
        return fit_flat(cloud, phi, theta)
    best = theta if start is None else independent_equations(cloud, phi, codim)[0]
    family = anchored(cloud, phi, theta, degrees, best)
    starts = family.params_of(theta)
    if start is None:  # lean each equation towards its nearest rival, the second of its basis
        rivals = np.roll(np.diff(family.owner, axis=0, prepend=0) > 0, 1, axis=0).T
        starts = tilted(np.vstack([starts, rivals]), 0.4, codim)
        starts = np.vstack([family.params_of(theta), starts])
    solution = solve(family, cloud, starts)
    for lowest in range(degrees[0] + 1, phi.degree + 1):
        if degrees[0] >= lowest:  # the last round has passed this degree already
            continue
        if not lacks_fit(solution):
            break
        theta, higher = independent_equations(guide, phi, codim, lowest)
        degrees = list(map(max, degrees, higher))
        family = intersections(cloud, phi, degrees)
        last = family.params_of(solution.variety.coefficients)
        solution = solve(family, cloud, np.vstack([family.params_of(theta), last]))
    return solution


# %%
bent = flat + np.c_[0 * t, 0 * t, 0.4 * sin(2 * t)]
held, freed = (fit_intersection(Cloud.of(each), quadrics, codim=2) for each in (flat, bent))

_, axes = plt.subplots(1, 2, figsize=(8.5, 3.8), subplot_kw={"projection": "3d"})
for ax, fit, points, name in zip(axes, (held, freed), (flat, bent), ("flat", "bent")):
    title = f"{name}: {fit.family.freedom} parameters, misfit {fit.misfit:.2f}"
    show(fit.variety, points, ax, title, box)
plt.show()
errors = [distance(fit.variety, ring).mean() for fit in (free, held)]
print("mean distance from the true ellipse: {:.3f} free, {:.3f} held to a plane".format(*errors))
assert (held.family.freedom, freed.family.freedom) == (8, 16)
assert free.misfit < held.misfit and errors[0] > 1.2 * errors[1]

# %% [markdown]
# On the left are the opening's points. The misfit is larger than before, and the curve is closer to
# the truth. On the right the points really leave the plane, and get two full quadrics.
#
# ## When the data decide nothing
#
# Points exactly on a line lie on that line together with *any* other, so they determine no conic. A
# solver would return one of them, with misfit zero and no warning. We look at the null space of
# $\Phi$ first. If it holds fewer than $q - m$ equations, no model is exact and there is something
# to fit. If we want one equation and it holds one, that is the answer. Otherwise we find the lowest
# degree at which the points are special, and their dimension there. Either that is the model that
# was asked for, as with the twisted cubic's three quadrics, or it is the one to recommend.


# %%
# export to varietyfit.geometric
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
            if dim == q - 1:  # the equations share a factor, and the other factor is free
                break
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


# %% [markdown]
# Points can also be *nearly* that special. If they are flat to seven digits, a curve of higher
# degree would lay several branches along them, too close together for `nearest` to tell apart.
# `require_width` refuses such points. The usual cause is columns in very different units.


# %%
# export to varietyfit.geometric
def require_width(cloud: Cloud, model: "Complexity") -> None:
    """Raise if the points are so flat that a model's sheets would be too close to tell apart."""
    if cloud.root is None:
        coordinates = cloud.triangle(model.phi)[:, model.phi.degrees == 1]
        if np.linalg.svd(coordinates, compute_uv=False)[model.dim] < SEVEN_DIGITS:
            raise FitError(
                f"The points are flat to seven digits, which leaves {model.name} undetermined. Use "
                "degree=1; or, if the columns have different units, rescale them or give sigma."
            )


def as_dim(dim: object, q: int) -> int:
    """Check a dimension that a user gave; None means q - 1."""
    if q < 2:
        raise FitError("The points need at least two coordinates; if transposed, pass points.T.")
    if dim is None:
        return q - 1
    if isinstance(dim, bool) or not isinstance(dim, Integral) or not 0 <= int(dim) < q:
        raise FitError(f"dim must be a whole number from 0 to {q - 1} here, not {dim!r}.")
    return int(dim)


# %% [markdown]
# ## The model class
#
# It remains to put the pieces together. A `Complexity` knows how many points it needs, and whether
# a start belongs to it.


# %%
# export to varietyfit.geometric
@dataclass(frozen=True, eq=False)
class Complexity:
    """The paper's complexity (m, d) of varieties in q variables, and what follows from it."""

    q: int
    degree: int
    dim: int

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

    def check_start(self, start: object) -> None:
        """Raise unless a start that a user gave is a member of the class."""
        if not isinstance(start, Variety):
            raise FitError("start must be a Variety, from a fit or from Variety.from_equations.")
        if start.q != self.q:
            raise FitError(
                f"The start has {start.q} variables; give one with the points' {self.q}."
            )
        if start.degree > self.degree:
            raise FitError(
                f"The start has degree {start.degree}, too high for {self.name}: "
                "raise the degree or give another start."
            )
        try:
            dim = start.dim
        except FitError:
            raise FitError("The start has no real points: check its signs, or omit it.") from None
        if dim != self.dim:
            raise FitError(f"The start has dimension {dim}; give one of dimension {self.dim}.")
        if self.codim == 1 and (p := start.coefficients.shape[1]) > 1:
            raise FitError(f"The start has {p} equations; give just one for {self.name}.")


# %% [markdown]
# A `ModelClass` checks the data and then fits. The `fit` function of
# [6f](6f_extensions_together.ipynb) ends up here.


# %%
# export to varietyfit.geometric
@dataclass(frozen=True, eq=False)
class ModelClass(Complexity):
    """The varieties of a given complexity, and the four ways to fit one.

    Later chapters narrow it by subclassing: to chosen terms, bounded models and named shapes.
    """

    @staticmethod
    def of(q: int, degree: object, dim: object = None) -> "ModelClass":
        """Check a complexity that a user gave."""
        model = ModelClass(q, as_degree(degree), as_dim(dim, q))
        if model.dim == 0 and model.phi.degree > 1:
            raise FitError("dim=0 is one point, so it needs degree=1; for several, cluster them.")
        return model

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
        if start is not None:
            self.check_start(start)
        if (exact := self.exact(cloud)) is not None:
            start = None
        elif self.degree > 1 and type(self) is ModelClass:
            require_width(cloud, self)
        if self.codim == 1:
            solution = fit_hypersurface(cloud, self.phi, self.basis(cloud), start)
        else:
            solution = fit_intersection(cloud, self.phi, self.codim, start)
        # An exact model may have more equations than the solver used, or be too singular for it.
        if exact is not None and (self.codim > 1 or not solution.converged):
            return replace(solution, variety=exact, u=0 * solution.u, cost=0.0, converged=True)
        if not np.isfinite(solution.cost):
            exact_noise = ", or a small sigma in place of any 0" * (cloud.root is not None)
            raise FitError(
                f"No start led to {self.name} with real points: try another degree{exact_noise}."
            )
        return solution


# %%
line = np.c_[0:8, 1:17:2]
for points in (line, line[:4], [[0, 0], [1, 0], [2, 0], [3, 0], [0, 1]]):
    try:
        ModelClass.of(q=2, degree=2).geometric(Cloud.of(points))
    except FitError as error:
        print(error, end="\n\n")
    else:
        raise AssertionError("these points determine no conic")

# %% [markdown]
# The three refusals are for points on a line, too few points, and four of five points on a line.
#
# ## A gallery
#
# Seven shapes, each turned and moved off the axes, with 300 points and noise $\sigma = 0.02$. The
# fit is told only the degree and the dimension.

# %%
rng, N, sigma = np.random.default_rng(0), 300, 0.02
(t, s), (a, b) = rng.uniform(0, 2 * pi, (2, N)), rng.uniform(-1, 1, (2, N))
girth, tube = np.sqrt(1 - a**2), 2 + 0.6 * cos(s)
SHAPES = {  # coordinates, degree, dimension
    "plane": ([a, b, 0 * a], 1, 2),
    "ellipsoid": ([2 * girth * cos(t), girth * sin(t), 0.7 * a], 2, 2),
    "torus": ([tube * cos(t), tube * sin(t), 0.6 * sin(s)], 4, 2),
    "line": ([0 * a, a, 0 * a], 1, 1),
    "planar ellipse": ([2 * cos(t), sin(t), 0 * t], 2, 1),
    "Viviani's curve": ([1 + cos(2 * t), sin(2 * t), 2 * sin(t)], 2, 1),
    "twisted cubic": ([a, a**2, a**3], 2, 1),
}
data, fits, turn = {}, {}, scipy.linalg.expm(np.cross(np.eye(3), [0.15, 0.1, 0.9]))
for name, (coordinates, degree, dim) in SHAPES.items():
    placed = np.transpose(coordinates) @ turn + rng.normal(size=3)
    data[name] = placed + rng.normal(0, sigma, (N, 3))
    fits[name] = ModelClass.of(3, degree, dim).geometric(Cloud.of(data[name]))

for names in (list(SHAPES)[:3], list(SHAPES)[3:5], list(SHAPES)[5:]):
    _, axes = plt.subplots(1, len(names), figsize=(9.5, 3.5), subplot_kw={"projection": "3d"})
    for ax, name in zip(axes, names):
        low, high = data[name].min(axis=0), data[name].max(axis=0)
        middle, reach = (low + high) / 2, 0.55 * (high - low).max()
        show(fits[name].variety, data[name], ax, name, np.c_[middle - reach, middle + reach])
    plt.show()

# %% [markdown]
# Viviani's curve, where a sphere meets a cylinder that touches it, crosses itself. The twisted
# cubic comes with the extra branch that two quadrics must have, and the quartic for the torus has a
# stray sheet below it, far from any point. A fit finds a variety that passes near all the points.
# It does not promise that all of the variety is near the points.
#
# Are the fits right? Each point's noise has $q - m$ components across the variety, so the misfit
# should be close to $\sigma\sqrt{N(q - m)}$. We divide by that, for all four methods. We also
# forget the dimension that we asked for, and measure it from the equations as in
# [2c](2c_framework_varieties.ipynb).

# %%
METHODS = ["algebraic", "taubin", "bias-corrected"]
print(f"{'':16}{'dim':>4}{'geometric':>11}", *(f"{method:>14}" for method in METHODS))
for name, (_, degree, dim) in SHAPES.items():
    fit, expected, row = fits[name], sigma * np.sqrt(N * (3 - dim)), []
    for method in METHODS:
        try:
            variety = ModelClass.of(3, degree, dim).direct(fit.cloud, method)[0]
            row.append(f"{np.linalg.norm(distance(variety, data[name])) / expected:14.2f}")
        except FitError:
            row.append(f"{'refused':>14}")
    measured = replace(fit.variety, known_dim=None).dim
    print(f"{name:16}{measured:4}{fit.misfit / expected:11.2f}", *row)
    assert fit.converged and measured == dim and 0.85 < fit.misfit / expected < 1.1

# %% [markdown]
# The geometric fit is at the noise level every time, and Taubin's is close behind. The plain fit
# fails on the torus, and with several equations it is the least reliable. The two refusals are the
# trap of [4a](4a_algorithms_algebraic.ipynb), equations that contain a plane.
#
# All of this happens in the data's own frame, so neither a far origin nor odd units disturb it.

# %%
points, curves = data["Viviani's curve"], ModelClass.of(3, degree=2, dim=1)
for shift, scale in [(4e6, 1), (0, 1e-9), (0, 1e12)]:
    moved = curves.geometric(Cloud.of(scale * (points + shift)))
    assert np.isclose(moved.misfit / scale, fits["Viviani's curve"].misfit, rtol=1e-6)

# %% [markdown]
# ## Summary
#
# - `ModelClass.of(q, degree, dim)` fits a variety of any dimension, by any of the four methods.
# - With several equations, the fit keeps each at the lowest degree that the data allow and holds
#   spare equations still. Its misfit is the least in that narrower family, by design.
# - $q - m$ equations may cut out more than the data's own branch, as for the twisted cubic.
# - Exact data get their exact model. Data that leave the model undetermined are refused, with the
#   degree and dimension that would suit them.
#
# ## Exercises
#
# **1.** *(pencil)* The quadrics $y - x^2$ and $xz - y^2$ both vanish on the twisted cubic. Find the
# extra line.
#
# <details><summary>Solution</summary>
#
# Put $y = x^2$ into the second: $x(z - x^3) = 0$. Either $z = x^3$, the cubic, or $x = y = 0$, the
# $z$ axis. The third quadric, $z - xy$, would remove that line.
#
# </details>
#
# **2.** *(pencil)* Two quadrics have twenty coefficients. Why does their intersection have only
# sixteen parameters?
#
# <details><summary>Solution</summary>
#
# Any invertible $2 \times 2$ matrix turns the pair into another pair with the same zeros, and such
# a matrix has four entries.
#
# </details>
#
# **3.** *(computer)* Fit a conic to the points of Simulation 8 ([4c](4c_algorithms_starts.ipynb)),
# first with no start and then from the pair of lines $(x + y - 8)(x + y - 14) = 0$. Which minimum
# does each reach?

# %% tags=["hide-cell"]
# Solution
special = Cloud.of([[1, 7], [2, 6], [5, 8], [7, 7], [9, 5], [3, 7], [6, 2], [8, 4]])
lines, conics = Variety.from_equations((x + y - 8) * (x + y - 14)), ModelClass.of(2, 2)
assert abs(conics.geometric(special).misfit - 1.1719) < 1e-4  # the ellipse
assert abs(conics.geometric(special, start=lines).misfit - 1.6549) < 1e-4  # the hyperbola

# %% [markdown]
# **4.** *(computer)* The points $(\cos t, \sin t, \cos s, \sin s)$ form a surface in four
# dimensions. Add noise, fit it, and estimate $\sigma$ from the misfit and `dof`.

# %% tags=["hide-cell"]
# Solution
points = np.c_[cos(t), sin(t), cos(s), sin(s)] + np.random.default_rng(1).normal(0, sigma, (N, 4))
fit = ModelClass.of(4, degree=2, dim=2).geometric(Cloud.of(points))
assert abs(fit.misfit / np.sqrt(fit.dof) / sigma - 1) < 0.1
