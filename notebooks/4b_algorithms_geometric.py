# %% [markdown]
# # 4b · The geometric fit
#
# The fits of [4a](4a_algorithms_algebraic.ipynb) minimise something that is easy to minimise. What
# we asked for was the paper's misfit (4), the root of the summed squared distances from the points
# to the curve. Here are the eight points of its Simulation 8, with Taubin's conic and those
# distances. How do we move the curve to make them as short as they can be?

# %%
import matplotlib.pyplot as plt
import numpy as np
import scipy

from varietyfit.algebraic import Cloud, direct_fit, taubin
from varietyfit.nearest import distance, offsets, project
from varietyfit.plotting import BLUE, GREEN, RED, draw, sample_curve, use_book_style
from varietyfit.polynomials import monomials
from varietyfit.variety import named_curve

use_book_style()
points = np.array([[1, 7], [2, 6], [5, 8], [7, 7], [9, 5], [3, 7], [6, 2], [8, 4]])
cloud, phi = Cloud.of(points), monomials(2, 2)


def show(curve, ax, name, **style):
    draw(curve, [-4.5, 10, -1, 9], ax, **style)
    ax.plot(*np.stack([points, project(curve, points)]).transpose(2, 0, 1), color=RED)
    ax.plot(*points.T, "o", color="black", mfc="white")
    ax.set_title(f"{name}: misfit {np.linalg.norm(distance(curve, points)):.4f}")


direct = direct_fit(cloud, degree=2, dim=1, method="taubin")[0]
show(direct, plt.subplots()[1], "Taubin's fit", color=GREEN)
plt.show()

# %% [markdown]
# Each red segment joins a point to its **foot**, the nearest point of the curve. When the curve
# moves, the feet slide along it. No formula gives the best curve, so we must iterate.
#
# The paper hands the whole problem to a general optimiser. We do that first. Then we build the
# solver that the rest of the book uses, which is ours, from standard parts.
#
# **Goals.** State the geometric fit as a constrained problem. Eliminate the feet by variable
# projection. Build a Levenberg-Marquardt solver, and understand each thing that makes it fast.
#
# **Prerequisites.** Newton's method for feet ([2e](2e_framework_distance.ipynb)), `nearest`
# ([2f](2f_framework_nearest_points.ipynb)), `Cloud` and Taubin's fit
# ([4a](4a_algorithms_algebraic.ipynb)); linear least squares.
#
# ## The paper's way
#
# Make both the feet $\hat w_i$ and the coefficients unknown, and require each foot to be on the
# curve. This is problem (18):
#
# $$\text{minimise } \sum_i \|w_i - \hat w_i\|^2 \quad \text{subject to } \quad
# \theta^\top \phi(\hat w_i) = 0 \text{ for all } i, \quad \theta^\top\theta = 1 .$$
#
# The paper calls MATLAB's `fmincon`; SciPy's counterpart is SLSQP.


# %%
def constrained_fit(w, theta):
    """Problem (18) as it stands: the least sum of squares, from a first guess at θ."""

    def constraints(unknowns):
        feet, theta = unknowns[: w.size].reshape(w.shape), unknowns[w.size :]
        return np.append(theta @ phi(feet), theta @ theta - 1)

    return scipy.optimize.minimize(
        lambda unknowns: np.sum((unknowns[: w.size] - w.ravel()) ** 2),
        np.append(w, theta),
        constraints={"type": "eq", "fun": constraints},
        method="SLSQP",
        tol=1e-13,
    ).fun


least = constrained_fit(cloud.w, direct.coefficients)
print(f"misfit {cloud.frame.scale * np.sqrt(least):.4f}")
assert abs(cloud.frame.scale * np.sqrt(least) - 1.171881) < 1e-6

# %% [markdown]
# That is the paper's answer, and we keep it as a check. But there are $qN + n$ unknowns, and a step
# of a dense optimiser costs their cube. And the optimiser may stop with a foot that is not the
# *nearest* point: any perpendicular to the curve looks stationary to it.
#
# ## Variable projection
#
# Once $\theta$ is fixed, the problem falls apart into $N$ small ones, which we have solved already:
# project each point. That leaves a least squares problem in $\theta$ alone,
#
# $$\text{minimise } \sum_i r_i(\theta)^2, \qquad
# r_i = \text{the signed distance from } w_i \text{ to the curve}.$$
#
# It seems that the derivative of $r_i$ must follow the foot as it slides. It need not. The foot
# minimises the distance, so a small slide changes the distance only to second order. All that
# counts is how far the curve moves along its normal, which is the change in $R$ over the slope:
#
# $$\frac{\partial r_i}{\partial \theta} = \frac{\phi(\hat w_i)}{\|\nabla R(\hat w_i)\|} .$$
#
# These are the rows of the Jacobian $J$. We call $\sum r_i^2$, the squared misfit in the frame, the
# **cost**. **Gauss-Newton** replaces $r$ by $r + J\delta$, solves for the best $\delta$, and
# repeats. Here is the whole idea, with no care for speed or safety.

# %%
from dataclasses import replace


def gauss_newton(curve, steps):
    """The cost before each step."""
    for _ in range(steps):
        u, theta = offsets(curve, cloud.w), curve.coefficients[:, 0]
        gradients = phi.derivatives @ theta @ phi(cloud.w + u)
        slopes = np.linalg.norm(gradients, axis=0)
        r, J = -(u * gradients).sum(axis=0) / slopes, (phi(cloud.w + u) / slopes).T
        yield r @ r
        curve = replace(curve, coefficients=(theta - np.linalg.lstsq(J, r, 1e-8)[0])[:, None])


textbook = np.array(list(gauss_newton(direct, 13)))
print("misfits:", (cloud.frame.scale * np.sqrt(textbook[:6])).round(4))
assert np.isclose(textbook[-1], least)

# %% [markdown]
# The same minimum, at a cost per step that is proportional to $N$. The rest of the chapter makes
# this loop general, safe and fast.
#
# ## Families
#
# Cells that begin with `# export` are the library's source: after you edit one, saving, `make
# notebooks` and a kernel restart carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.solver
"""The one solver: Levenberg-Marquardt on the distances to a family of varieties.

The feet are eliminated by projecting (variable projection), so only the family's parameters are
unknown. Several starts run side by side, along the first axis of every array.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from varietyfit.algebraic import Cloud
from varietyfit.nearest import nearest
from varietyfit.points import EPS, Array, FitError, Mask, chunks
from varietyfit.polynomials import Monomials, jet
from varietyfit.projection import columns, descend, dot, foot, normal_basis, progress, times
from varietyfit.variety import Variety

# %% [markdown]
# Later chapters fit circles, cylinders and curves with a symmetry. So that one solver serves them
# all, it knows only a **family**: a map from parameters to coefficients, with its derivative.
#
# **Batches.** Parameters come as rows, one for each start (`S` of them in the docstrings). With a
# few dozen points, NumPy spends longer on being called than on arithmetic, so ten starts in one
# array cost far less than ten in turn. [4c](4c_algorithms_starts.ipynb) will want many.


# %%
# export to varietyfit.solver
Formula = Callable[[Array], tuple[Array, Array, Array]]


class Family(ABC):
    """Varieties cut out by `codim` equations in the monomials `phi`, and how to parametrise them.

    Parameters come as rows (S, k), one for each start, and should be of size about 1. They may
    be redundant: `freedom` counts those that really change the variety.
    """

    phi: Monomials
    codim: int
    freedom: int

    @abstractmethod
    def theta(self, params: Array) -> Array:
        """The equations, (S, n, codim)."""

    @abstractmethod
    def tangents(self, params: Array) -> Array:
        """Their derivatives by each parameter, (S, k, codim, n); S may be 1 if all agree."""

    def tidy(self, params: Array) -> Array:
        """Better-scaled parameters for the same varieties."""
        return params

    def formula(self, cloud: Cloud, params: Array) -> Formula | None:
        """If nearest points have a closed form: w ↦ offsets, residuals and Jacobian."""
        return None


# %% [markdown]
# The usual family is linear: each equation is a combination of given polynomials. Multiplying an
# equation by a number changes nothing, so `tidy` keeps its parameters at length 1. Taubin's
# polynomials make a good basis. They are orthogonal in slope, so a step of a given size moves the
# curve about equally far whichever way it points, and his fit is simply $(1, 0, \dots, 0)$.


# %%
# export to varietyfit.solver
MAX_PARAMETERS = 2000


class Span(Family):
    """Each equation is a combination of the columns of its own basis, (n, k_j)."""

    def __init__(self, phi: Monomials, bases: Sequence[Array], freedom: int | None = None) -> None:
        self.phi, self.codim, self.bases = phi, len(bases), bases
        self.owner = np.repeat(np.eye(len(bases)), [basis.shape[1] for basis in bases], axis=0)
        self.freedom = len(self.owner) - self.codim if freedom is None else freedom

    @cached_property
    def directions(self) -> Array:
        """What each parameter adds to the equations, (k, codim, n)."""
        if (count := len(self.owner)) > MAX_PARAMETERS:
            raise FitError(
                f"This needs {count:,} parameters, past the limit of {MAX_PARAMETERS:,}: "
                "use fewer columns or a lower degree."
            )
        return np.asarray(self.owner[:, :, None] * np.hstack(self.bases).T[:, None])

    def theta(self, params: Array) -> Array:
        flat = params @ self.directions.reshape(len(self.owner), -1)
        return flat.reshape(len(params), self.codim, -1).mT

    def tangents(self, params: Array) -> Array:
        return self.directions[None]

    def tidy(self, params: Array) -> Array:
        return params / (np.sqrt(np.square(params) @ self.owner) @ self.owner.T)

    def params_of(self, theta: Array) -> Array:
        """The parameters (1, k) that come closest to given equations (n, codim)."""
        pairs = zip(self.bases, theta.T, strict=True)
        return self.tidy(np.hstack([np.linalg.lstsq(basis, r)[0] for basis, r in pairs])[None])


# %% [markdown]
# With $c$ equations a point has $c$ residuals, its offset's components along orthonormal normals.
# `normal_basis` gives those normals, and the matrix `mix` that takes the place of $1/\|\nabla R\|$.
# If a foot is not quite on the variety, its own height is added to the residual, which corrects the
# error to first order.


# %%
# export to varietyfit.solver
def linearize(
    family: Family, params: Array, table: Array, w: Array, root: Array | None, u: Array
) -> tuple[Array, Array, Array]:
    """At the feet: signed distances (S, c, N), the feet's own heights, the Jacobian (S, k, c, N).

    A foot is a stationary point of the distance, so to first order it may be held still: a
    residual changes by the change of R at the foot, divided by R's slope there.
    """
    phi, c = family.phi, family.codim
    powers = phi(foot(w, root, u))
    rows = table[:, : c + c * phi.q] @ powers
    normals, mix = normal_basis(rows[:, c:].reshape(len(rows), c, phi.q, -1), root, c)
    heights, tangents = times(mix, rows[:, :c]), family.tangents(params)
    changes = tangents.reshape(len(tangents), -1, phi.n) @ powers
    jacobian = times(mix[:, None], changes.reshape(len(rows), -1, c, w.shape[1]))
    return heights - times(normals, u), heights, jacobian


# %%
ratios, vectors = taubin(cloud, phi)
conics, start = Span(phi, [vectors]), np.eye(6)[:1]


def residuals_and_jacobian(params):
    (theta,) = conics.theta(params)
    u = offsets(Variety(phi, theta, cloud.frame, 1), cloud.w)
    r, _, jacobian = linearize(conics, params, jet(phi, theta[None]), cloud.w, None, u[None])
    return r[0, 0], jacobian[0, :, 0]


r, jacobian = residuals_and_jacobian(start)
differences = [(residuals_and_jacobian(start + h)[0] - r) / 1e-7 for h in 1e-7 * np.eye(6)]
assert np.allclose(jacobian, differences, atol=1e-5)

# %% [markdown]
# Finite differences, which do let the feet slide, agree with the formula that holds them still.
#
# ## Measuring a curve cheaply
#
# **Warm feet.** Projection is most of the work. But one step moves the curve only a little, so the
# old feet are excellent guesses for the new ones, and `linearize` forgives a small error. We take a
# Newton step or two from them, and stop once the steps are small beside the noise. A foot that is
# still moving gets a pessimistic distance, so that a wild curve cannot look good.


# %%
# export to varietyfit.solver
def measure(
    family: Family,
    params: Array,
    table: Array,
    w: Array,
    root: Array | None,
    u: Array,
    noise: float,
) -> tuple[Array, Array, Array, Array]:
    """Newton from the guesses u: offsets, their squared lengths, residuals and the Jacobian.

    A step much shorter than the `noise` leaves a foot good enough; starts in a race get less care.
    A point that has not settled is charged for the way to its foot and on to the variety.
    """
    effort = (0.2 * noise, 2) if len(params) > 1 else (0.02 * noise + 1e-12, 6)
    u, moving = descend(family.phi, table, family.codim, w, root, u, *effort)
    residuals, heights, jacobian = linearize(family, params, table, w, root, u)
    squares = dot(residuals, residuals)
    if moving.any():
        detour = np.sqrt(dot(u, u)) + np.sqrt(dot(heights, heights))
        squares = np.where(moving[:, None], detour**2, squares)
    return u, squares, residuals, jacobian


# %%
table = jet(phi, conics.theta(moved := start + 0.01))
true_r = residuals_and_jacobian(moved)[0]
for name, guess in {"cold": 0 * cloud.w, "warm": offsets(direct, cloud.w)}.items():
    u = descend(phi, table, 1, cloud.w, None, guess[None], tolerance=0, steps=1)[0]
    error = np.abs(linearize(conics, moved, table, cloud.w, None, u)[0] - true_r).max()
    print(f"one Newton step from {name} feet: residuals wrong by {error:.0e}")
assert error < 1e-5

# %% [markdown]
# **Chunks.** A step needs only the cost $r^\top r$, the small matrix $J^\top J$ and the vector
# $J^\top r$. All three are sums over the points, so we add them up a few thousand points at a time.
# The working arrays stay in the processor's cache, and $J$ is never stored. Forming $J^\top J$
# squares the condition number, but that can only slow the iteration: it stops where $J^\top r$
# vanishes, however the steps were found.


# %%
# export to varietyfit.solver
class State(NamedTuple):
    """Where each start stands: offsets to the feet, Σ r², and the normal equations JᵀJ and Jᵀr."""

    params: Array
    u: Array
    cost: Array
    normal: Array
    gradient: Array

    def take(self, which: Mask | np.ndarray | slice) -> "State":
        """Some of the starts."""
        return State(*(array[which] for array in self))


def join(*states: State) -> State:
    """The starts of several states together."""
    return State(*map(np.concatenate, zip(*states, strict=True)))


# %% [markdown]
# `evaluate` finds the feet in one of three ways: warm, as above; `exact`, by the global search of
# [2f](2f_framework_nearest_points.ipynb); or by the family's own `formula`, which we come to last.
# Only a very large problem shows a progress bar, and only once it has taken seconds.

# %%
# export to varietyfit.solver
HEAVY = 10**7  # offsets times monomials: from here on, a fit may take seconds


def evaluate(
    family: Family, cloud: Cloud, params: Array, u: Array, noise: float, exact: bool = False
) -> State:
    """Project the points, to the true nearest ones if `exact`, and sum up the problem in chunks."""
    phi, theta, count = family.phi, family.theta(params), len(params)
    table, moved, formula = jet(phi, theta), np.empty(u.shape), family.formula(cloud, params)
    for k in range(count if exact and not formula else 0):
        moved[k] = nearest(phi, theta[k], family.codim, cloud.w, cloud.root, u[k])
    cost, normal, gradient = np.zeros(count), np.zeros(()), np.zeros(())
    parts = list(chunks(len(cloud), phi.n * family.codim))
    for part in progress(parts, "distances", u.size * phi.n > HEAVY):
        w, root = cloud.w[:, part], columns(cloud.root, part)
        if formula:
            moved[..., part], residuals, jacobian = formula(w)
            squares = np.square(residuals)
        elif exact:
            residuals, _, jacobian = linearize(family, params, table, w, root, moved[..., part])
            squares = np.square(moved[..., part])
        else:
            found = measure(family, params, table, w, root, u[..., part], noise)
            moved[..., part], squares, residuals, jacobian = found
        jacobian = jacobian.reshape(count, jacobian.shape[1], -1)
        cost += squares.sum(axis=(1, 2))
        normal = normal + jacobian @ jacobian.mT
        gradient = gradient + jacobian @ residuals.reshape(count, -1, 1)
    sound = np.isfinite(cost + normal.trace(axis1=1, axis2=2))
    return State(params, moved, np.where(sound, cost, np.inf), normal, gradient[..., 0])


def begin(family: Family, cloud: Cloud, params: Array, noise: float) -> State:
    """The state of each start, projecting from the data points themselves."""
    return evaluate(family, cloud, params, np.zeros((len(params), *cloud.w.shape)), noise)


# %% [markdown]
# ## Safe steps
#
# Far from the minimum, the linear model $r + J\delta$ can be badly wrong. **Levenberg-Marquardt**
# adds a penalty on the step's length:
#
# $$(J^\top J + \mu I)\, \delta = -J^\top r, \qquad
# \text{promised fall in cost} = \delta^\top (\mu \delta - J^\top r) .$$
#
# A large $\mu$ gives a short step downhill, and a small one gives Gauss-Newton. It also deals with
# redundant parameters, such as the length of $\theta$, in which $J^\top J$ is singular. We take
# $\mu$ proportional to the cost, so that it fades away on exact data. The **gain**, the actual fall
# over the promised one, tells us how to change it.

# %%
# export to varietyfit.solver
FIRST_DAMPING, LEAST_DAMPING = 0.1, 1e-3  # as multiples of the cost


def damped_step(state: State, damping: Array) -> tuple[Array, Array]:
    """The Levenberg-Marquardt step of each start, and the fall in cost that it promises."""
    shift = damping * state.cost + 10 * EPS * state.normal.trace(axis1=1, axis2=2) + EPS**8
    matrix = state.normal + shift[:, None, None] * np.eye(state.params.shape[1])
    step = -np.linalg.solve(matrix, state.gradient[..., None])[..., 0]
    return step, np.vecdot(step, shift[:, None] * step - state.gradient)


def retune(damping: Array, gain: Array, curvature: Array) -> Array:
    """Less damping where a step kept its promise; where it failed, enough to cut it to a third."""
    eased = np.maximum(
        damping * np.where(gain > 0.6, 0.1, np.where(gain > 0.2, 1, 4)), LEAST_DAMPING
    )
    return np.where(gain > 0, eased, np.maximum(eased, 2 * curvature))


# %% [markdown]
# **The secant update.** Half the cost's true Hessian is $J^\top J + \sum_i r_i \nabla^2 r_i$. With
# noisy data the second term does not vanish, and Gauss-Newton, which drops it, gains only a fixed
# number of digits at each step. But two gradients in a row reveal the true curvature along the step
# between them. Near the minimum we replace $J^\top J$ by a matrix $B$, which starts equal to it and
# learns that curvature by the BFGS formula:
#
# $$B \leftarrow B + \frac{g g^\top}{g^\top \delta} -
# \frac{B\delta\, \delta^\top B}{\delta^\top B \delta},
# \qquad g = \text{the change in } J^\top r .$$


# %%
# export to varietyfit.solver
def secant_update(old: State, new: State) -> Array:
    """The BFGS update of one start's normal matrix, which learns the curvature that JᵀJ omits."""
    (step,), (change,) = new.params - old.params, new.gradient - old.gradient
    image = old.normal[0] @ step
    expected, found = step @ image, step @ change
    if not 0.05 * expected < found < 20 * expected:
        return new.normal
    return np.asarray(
        old.normal + change[:, None] * (change / found) - image[:, None] * (image / expected)
    )


# %% [markdown]
# A start stops when its next step promises next to nothing. In a batch it also stops when it lags
# so far behind that many such steps would not catch the leader.

# %%
# export to varietyfit.solver
SAME = 1.005  # rough searches whose costs are within this factor have found the same minimum


def hopeless(state: State, promise: Array, costs: Array) -> Mask:
    """The starts that lag too far to win. Once most agree on a minimum, we are less patient."""
    agreed = 2 * np.count_nonzero(costs < SAME * costs.min()) > len(costs)
    return np.asarray(state.cost - (1 if agreed else 30) * promise > costs.min())


def arrived(state: State, promise: Array, precision: float) -> Mask:
    """Does the next step promise less than `precision` of the cost, or than rounding can show?"""
    floor = state.u.shape[-1] * (4 * EPS) ** 2
    return np.asarray(promise <= precision * state.cost + np.sqrt(floor * state.cost) + floor)


# %% [markdown]
# Now the loop. A step that raises the cost is turned down, and tried again with more damping.


# %%
# export to varietyfit.solver
def minimize(
    family: Family, cloud: Cloud, state: State, precision: float, limit: int, exact: bool = False
) -> State:
    """Up to `limit` steps from each start. Returns them all, in the order that they stopped."""
    stopped: list[State] = []
    alone, heavy = len(state.cost) == 1, state.u.size * family.phi.n > HEAVY
    damping, normal = np.full(len(state.cost), FIRST_DAMPING), state.normal
    for iteration in progress(iter(range(limit)), "fitting", heavy):  # a count, with no total
        step, promise = damped_step(state, damping)
        stop = arrived(state, promise, precision) | ~np.isfinite(promise + state.cost)
        costs = np.concatenate([state.cost, *(each.cost for each in stopped)])
        if not alone and iteration >= 2:
            stop |= hopeless(state, promise, costs)
        if stop.all():
            break
        if stop.any():
            stopped.append(state.take(stop))
            go = ~stop
            state, damping, step, promise = state.take(go), damping[go], step[go], promise[go]
        params, noise = family.tidy(state.params + step), np.sqrt(costs.min() / len(cloud))
        trial = evaluate(family, cloud, params, state.u, noise, exact)
        gain = (state.cost - trial.cost) / promise
        damping = retune(damping, gain, promise / (np.vecdot(step, step) * state.cost))
        normal = trial.normal if gain[0] > 0 else normal
        if alone and promise[0] < 1e-3 * state.cost[0]:
            trial = trial._replace(normal=secant_update(state, trial))
        if (worse := ~(gain > 0)).any():
            for new, old in zip(trial, state, strict=True):
                new[worse] = old[worse]
        state = trial
    if alone and exact:  # this may be the answer, and its standard errors need the true JᵀJ
        return state._replace(normal=normal)
    return join(*stopped, state) if stopped else state


# %%
first = begin(conics, cloud, start, noise=ratios[0])
ours = np.array([minimize(conics, cloud, first, 1e-15, k, exact=True).cost[0] for k in range(13)])

_, ax = plt.subplots(figsize=(5.6, 3.3))
ax.semilogy(textbook / ours[-1] - 1, "s--", color=GREEN, label="Gauss-Newton")
excess = ours / ours[-1] - 1
ax.semilogy(excess[excess > 1e-13], "o-", color=BLUE, label="damped, with the secant update")
ax.set(xlabel="step", ylabel="cost / least cost − 1")
ax.legend()
plt.show()
assert np.isclose(ours[-1], least) and excess[10] < (textbook[10] / ours[-1] - 1) / 10

# %% [markdown]
# Gauss-Newton follows a straight line: the same factor at every step. With the secant update the
# first guess at the curvature is poor, and one step is turned down. Then the line bends downwards,
# and each step gains more than the last.
#
# ## An honest finish
#
# Warm feet follow their own branch of the curve, even after another branch has come nearer. So when
# the iteration ends we project globally, once. If that leaves the curve stationary, we are done; if
# some points have changed branch, we go on from there. Whatever happens, the last evaluation is an
# exact one. The reported misfit is therefore to the feet that `nearest` finds, and `converged`
# means that a fresh step from them promises nothing. It says that this is a *local* minimum, and no
# more.
#
# A degree that is too high gives branches so close together that points never stop changing
# between them. After four rounds we take a few steps with exact feet throughout, fewer where the
# global search is dear, and ask only that the next step be a tenth of a standard error.


# %%
# export to varietyfit.solver
def is_minimum(state: State, precision: float) -> bool:
    """Is one start stationary? Judged afresh, so that a stalled search cannot pass for done."""
    promise = damped_step(state, np.full(1, FIRST_DAMPING))[1]
    return bool(arrived(state, promise, precision)[0] and np.isfinite(state.cost[0]))


def converge(family: Family, cloud: Cloud, state: State, precision: float) -> tuple[State, bool]:
    """Converge one start with warm feet, then hold it to the true nearest points.

    If some point turns out to be nearer to another branch, it moves there and we go on.
    """
    if family.formula(cloud, state.params):  # its feet are always the true ones
        state = minimize(family, cloud, state, 1e-3 * precision, 200, exact=True)
        if len(cloud) > 10_000:  # one more pass would add digits that the noise has long drowned
            return state, is_minimum(state, precision)
    for _ in progress(iter(range(4)), "checking", state.u.size * family.phi.n > HEAVY / 100):
        state = minimize(family, cloud, state, precision, 100)
        step, promise = damped_step(state, np.full(1, LEAST_DAMPING))
        params = state.params + (step if promise[0] < 1e-6 * state.cost[0] < np.inf else 0)
        state = evaluate(family, cloud, family.tidy(params), state.u, 0.0, exact=True)
        if (done := is_minimum(state, precision)) or not np.isfinite(state.cost[0]):
            return state, done
    state = minimize(family, cloud, state, precision, 15 if family.phi.degree <= 4 else 4, True)
    return state, is_minimum(state, max(precision, min(0.01 / len(cloud), 1e-5)))


# %% [markdown]
# How precise should we be? Moving the parameters by one standard error changes the cost by about
# one part in $N$. Stopping at a part in $10^7$, or far less for small $N$, leaves an error that is
# slight beside the one that the noise has caused already.
#
# A `Solution` holds the result. Its `dof`, the **degrees of freedom**, is the number of residuals
# less the number of free parameters. The misfit over the root of `dof` estimates the noise $\sigma$
# ([5b](5b_properties_sensitivity.ipynb)).


# %%
# export to varietyfit.solver
@dataclass(frozen=True, eq=False)
class Solution:
    """A fitted member of a family. `u`, `cost` and `normal` are in the cloud's frame."""

    family: Family
    cloud: Cloud
    params: Array  # (k,)
    variety: Variety
    u: Array  # (q, N), offsets to the nearest points
    cost: float  # Σ |u|²; inf if no start led to a real variety
    normal: Array | None  # JᵀJ, (k, k); None if the fit had no need of it
    converged: bool

    @property
    def misfit(self) -> float:
        """Equation (4), in the user's units."""
        return self.cloud.frame.scale * float(np.sqrt(self.cost))

    @property
    def dof(self) -> int:
        """The residuals, less the parameters."""
        return len(self.cloud) * self.family.codim - self.cloud.missing - self.family.freedom


def finish(family: Family, cloud: Cloud, state: State) -> Solution:
    """The solution that one start leads to, to a small fraction of its statistical error."""
    state, converged = converge(family, cloud, state, min(1e-12 * len(cloud) ** 2, 1e-7))
    (params,), (u,), (cost,), (normal,), _ = state
    phi, theta = family.phi, family.theta(params[None])[0]
    variety = Variety(phi, theta / np.linalg.norm(theta, axis=0), cloud.frame, phi.q - family.codim)
    return Solution(family, cloud, params, variety, u, float(cost), normal, converged)


# %% [markdown]
# ## Many starts, many points
#
# Several starts run a **race**: all go to rough convergence in one batch, and only the winner is
# finished.
#
# **Samples.** To tell a good start from a bad one takes a few hundred points, not a million. So the
# first race, the `heat`, is run on a sample. The costs on a sample of size $M$ are uncertain by a
# few parts in $\sqrt M$, so starts that finish that close to the leader race again on a sample
# eight times larger. All the points are used only for the last few steps of one start.

# %%
# export to varietyfit.solver
SMALL_SAMPLE, LARGE_SAMPLE = 250, 2000  # enough to rank many starts, and to trust one


def race(family: Family, cloud: Cloud, starts: Array, noise: float) -> State:
    """Run the starts to rough convergence, and rank them. `noise` is a rough σ in the frame."""
    state = minimize(family, cloud, begin(family, cloud, starts, noise), 1e-3, 30)
    return state.take(np.argsort(state.cost))


def heat(family: Family, cloud: Cloud) -> Cloud:
    """The sample on which many starts first compete."""
    return cloud.sample(max(SMALL_SAMPLE, 10 * family.freedom))


# %%
# export to varietyfit.solver
def front_runners(state: State) -> Array:
    """The parameters of ranked starts that more points could put first, each minimum once."""
    margin = 1 + 6 / np.sqrt(state.u.shape[-1])
    fresh = np.concatenate([[True], state.cost[1:] > 1.002 * state.cost[:-1]])
    return np.asarray(state.params[fresh & (state.cost <= margin * state.cost[0])][:4])


def promote(family: Family, cloud: Cloud, state: State, noise: float, *others: Array) -> State:
    """From a race on a sample to one start on all the points, by way of ever larger samples."""
    while (size := state.u.shape[-1]) < len(cloud):
        starts, others = np.vstack([front_runners(state), *others]), ()
        if len(starts) == 1 and (size >= LARGE_SAMPLE or len(cloud) <= 32 * size):
            return begin(family, cloud, starts, noise)
        state = race(family, cloud.sample(8 * size), starts, noise)
    return state.take(slice(1))


# %%
# export to varietyfit.solver
@np.errstate(all="ignore")  # a wild step overflows, costs inf, and is turned down
def solve(family: Family, cloud: Cloud, starts: Array, noise: float = 0.01) -> Solution:
    """The best geometric fit that the starts (S, k) lead to. `noise` is a rough σ in the frame."""
    starts = family.tidy(starts)
    if len(starts) == 1:
        return finish(family, cloud, begin(family, cloud, starts, noise))
    state = race(family, heat(family, cloud), starts, noise)
    return finish(family, cloud, promote(family, cloud, state, noise))


# %%
solution = solve(conics, cloud, start)
_, axes = plt.subplots(1, 2, figsize=(8.5, 3.2))
show(direct, axes[0], "Taubin's fit", color=GREEN)
show(solution.variety, axes[1], "geometric fit", color=BLUE, ls="--")
plt.show()
assert solution.converged and np.isclose(solution.cost, least, rtol=1e-8, atol=0)

# %% [markdown]
# The solver agrees with SLSQP to eight digits of the cost. The misfit has fallen only modestly, yet
# the far end of the ellipse, where there are no points to hold it, has moved a long way.
#
# How much does a sample leave to do? A fit of $k$ parameters to $M$ points should have a cost, on
# all the points, that is above the least by about the share $k/M$. We try it on 50,000 points of
# the folium.

# %%
large = Cloud.of(sample_curve(named_curve("folium"), [-2, 2, -2, 2], 50_000, sigma=0.02))
cubics = Span(monomials(2, 3), [taubin(large, monomials(2, 3))[1]])
best = solve(cubics, large, np.eye(10)[:1])
for size in (SMALL_SAMPLE, LARGE_SAMPLE):
    rough = solve(cubics, large.sample(size), np.eye(10)[:1]).variety
    excess = np.sum(offsets(rough, large.w) ** 2) / best.cost - 1
    print(f"{size:>4} points: {excess:.1%} above the minimum; k/M = {cubics.freedom / size:.1%}")
    assert 0 < excess < 3 * cubics.freedom / size

# %% [markdown]
# ## When the feet have a formula
#
# Newton's method would be wasted on a line, a plane, a circle or a sphere. All four are
# $R(w) = a\|w\|^2 + b^\top w + c$, flat when $a = 0$. The gradient $g = 2aw + b$ points along the
# normal through $w$, and everywhere on the variety it has the same length
# $s = \sqrt{\|b\|^2 - 4ac}$. For $a > 0$ the radius is $s/(2a)$, and $w$ is $\|g\|/(2a)$ from the
# centre. Since $\|g\|^2 - s^2 = 4aR$, the signed distance is
#
# $$r = \frac{\|g(w)\| - s}{2a} = \frac{2R(w)}{s + \|g(w)\|} .$$
#
# The second form keeps its digits as the circle straightens, and still holds at $a = 0$. A family
# that has such a **closed form** returns it from `formula`, and the solver needs neither warm feet
# nor the global search. `formula` does the work that depends only on the parameters, once, and
# returns a function for the chunks of points. Steps are now so cheap that `converge` asks for three
# more digits of the cost. Noise that is not round spoils the formula, and goes back to Newton's
# method.


# %%
# export to varietyfit.solver
class Round(Span):
    """Spheres and hyperplanes: one equation that combines |w|², the coordinates and 1."""

    @staticmethod
    def holds(phi: Monomials, basis: Array) -> bool:
        """Are all the columns of this kind?"""
        if phi.degree != 2:
            return phi.degree == 1
        squares = (np.max(phi.powers, axis=1) == 2)[phi.degrees == 2, None]
        return bool(np.allclose(basis[phi.degrees == 2], squares * basis[0], rtol=1e-14, atol=0))

    def formula(self, cloud: Cloud, params: Array) -> Formula | None:
        if cloud.root is not None:
            return None
        (basis,), q = self.bases, cloud.q
        basis = np.vstack([basis[0] * (self.phi.degree == 2), basis[self.phi.degrees <= 1]])
        abc = (params @ basis.T)[..., None]
        a, b, c = abc[:, :1], abc[:, 1:-1], abc[:, -1:]
        slope = np.sqrt(dot(b, b) - 4 * a * c) / 2  # slopes and gradients are all halved
        b, tangents = b / 2, basis.T / (2 * slope)

        def closed_form(w: Array) -> tuple[Array, Array, Array]:
            gradient = a * w + b
            value = dot(gradient + b, w) + c
            gradient[:, 0] += EPS**4  # at the very centre any direction will do
            length = np.sqrt(dot(gradient, gradient))
            distances = value / (slope + length)
            u, powers = gradient * (-distances / length), np.empty((len(a), q + 2, w.shape[1]))
            feet = np.add(w, u, out=powers[:, 1:-1])
            powers[:, :1], powers[:, -1] = dot(feet, feet), 1
            return u, distances, (tangents @ powers)[:, :, None]

        return closed_form


# %%
round_terms = np.array([[1, 0, 0, 1, 0, 0], *np.eye(6)[[2, 4, 5]]]).T  # x² + y², x, y, 1
unit_circle = np.array([[1.0, 0, 0, -1]])
slow, quick = (solve(kind(phi, [round_terms]), cloud, unit_circle) for kind in (Span, Round))
print(f"the best circle has misfit {quick.misfit:.4f}")
assert Round.holds(phi, round_terms) and not Round.holds(phi, np.eye(6))
assert np.allclose(slow.params, quick.params, atol=1e-4) and np.isclose(slow.cost, quick.cost)

# %% [markdown]
# Newton's feet and the formula's lead to the same circle.
#
# ## Summary
#
# - The paper's constrained problem is short to write, but has unknowns for every point.
# - Variable projection keeps only the model's parameters. The Jacobian is
#   $\phi(\hat w)/\|\nabla R(\hat w)\|$, because a foot's sliding does not matter to first order.
# - Damping makes the steps safe. Batches, warm feet, chunks, the secant update, samples and closed
#   forms make them cheap or few, and none changes what counts as a minimum.
# - The result is checked against the true nearest points. It is still only a local minimum, which
#   is the subject of [4c](4c_algorithms_starts.ipynb).
#
# ## Exercises
#
# **1.** *(pencil)* Show that $J\theta = 0$. What does that say about the curve, and about
# $J^\top J$?
#
# <details><summary>Solution</summary>
#
# Row $i$ of $J\theta$ is $R(\hat w_i)/\|\nabla R(\hat w_i)\|$, and the foot is on the curve.
# Scaling $\theta$ does not move the curve, so $J^\top J$ is singular, and a step needs damping or a
# pseudoinverse.
#
# </details>
#
# **2.** *(pencil)* Check the formula for $\partial r/\partial\theta$ on $R = x^2 + y^2 + \theta_6$,
# a circle about the origin.
#
# <details><summary>Solution</summary>
#
# The radius is $\rho = \sqrt{-\theta_6}$ and $r = \|w\| - \rho$, so
# $\partial r/\partial\theta_6 = 1/(2\rho)$. The formula has the monomial $1$ over the slope at the
# foot, which is $2\rho$.
#
# </details>
#
# **3.** *(computer)* Fit a line to the eight points with `solve`, from a poor start. Check the
# misfit against a singular value of the centred points.

# %% tags=["hide-cell"]
# Solution
line = solve(Span(monomials(2, 1), [np.eye(3)]), cloud, np.array([[1.0, 0, 1]]))
assert np.isclose(line.misfit, scipy.linalg.svdvals(points - points.mean(axis=0))[-1])

# %% [markdown]
# **4.** *(computer)* Start `solve` from Taubin's *second* polynomial, and then from his first two
# in one batch. What does `converged` say each time?

# %% tags=["hide-cell"]
# Solution
# True both times. The second polynomial leads to a minimum too, but to a worse one.
second, both = solve(conics, cloud, np.eye(6)[1:2]), solve(conics, cloud, np.eye(6)[:2])
print(f"misfits {second.misfit:.4f} and {both.misfit:.4f}")
assert second.converged and both.converged and second.misfit > 1.4 * both.misfit
