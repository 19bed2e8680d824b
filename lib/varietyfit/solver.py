# Tangled from notebooks/4b_algorithms_geometric.py. Edit that, then run `make notebooks`.
"""The one solver: Levenberg-Marquardt on the distances to a family of varieties.

The feet are eliminated by projecting (variable projection), so only the family's parameters are
unknown. Several starts run side by side, along the first axis of every array.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from varietyfit.algebraic import Cloud
from varietyfit.nearest import nearest
from varietyfit.points import EPS, Array, Mask, chunks
from varietyfit.polynomials import Monomials, jet
from varietyfit.projection import columns, descend, dot, foot, normal_basis, times
from varietyfit.variety import Variety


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


class Span(Family):
    """Each equation is a combination of the columns of its own basis, (n, k_j)."""

    def __init__(self, phi: Monomials, bases: Sequence[Array], freedom: int | None = None) -> None:
        self.phi, self.codim, self.bases = phi, len(bases), bases
        self.owner = np.repeat(np.eye(len(bases)), [basis.shape[1] for basis in bases], axis=0)
        self.freedom = len(self.owner) - self.codim if freedom is None else freedom
        self.directions: Array = self.owner[:, :, None] * np.hstack(bases).T[:, None]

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


def evaluate(
    family: Family, cloud: Cloud, params: Array, u: Array, tolerance: float, exact: bool = False
) -> State:
    """Project the points from the guesses u, and sum up the least-squares problem in chunks.

    Unless `exact`, a few Newton steps must do, and a point that has not settled is charged for
    the way to its foot and on to the variety.
    """
    phi, theta, count = family.phi, family.theta(params), len(params)
    table = jet(phi, theta)
    if exact:
        pairs = zip(theta, u, strict=True)
        u = np.array(
            [nearest(phi, r, family.codim, cloud.w, cloud.root, guess) for r, guess in pairs]
        )
    moved, cost, normal, gradient = np.empty(u.shape), np.zeros(count), np.zeros(()), np.zeros(())
    for part in chunks(len(cloud), phi.n):
        task, offsets, moving = (cloud.w[:, part], columns(cloud.root, part)), u[..., part], None
        if not exact:
            offsets, moving = descend(phi, table, family.codim, *task, offsets, tolerance, STEPS)
        residuals, heights, jacobian = linearize(family, params, table, *task, offsets)
        squares = dot(offsets, offsets) if exact else dot(residuals, residuals)
        if moving is not None and moving.any():
            detour = np.sqrt(dot(offsets, offsets)) + np.sqrt(dot(heights, heights))
            squares = np.where(moving[:, None], detour**2, squares)
        jacobian = jacobian.reshape(count, jacobian.shape[1], -1)
        moved[..., part], cost = offsets, cost + squares.sum(axis=(1, 2))
        normal = normal + jacobian @ jacobian.mT
        gradient = gradient + jacobian @ residuals.reshape(count, -1, 1)
    sound = np.isfinite(cost + normal.trace(axis1=1, axis2=2))
    return State(params, moved, np.where(sound, cost, np.inf), normal, gradient[..., 0])


STEPS = 4


def damped_step(state: State, damping: Array) -> tuple[Array, Array]:
    """The Levenberg-Marquardt step of each start, and the fall in cost that it promises."""
    shift = damping * state.cost + 10 * EPS * state.normal.trace(axis1=1, axis2=2) + EPS**8
    matrix = state.normal + shift[:, None, None] * np.eye(state.params.shape[1])
    step = -np.linalg.solve(matrix, state.gradient[..., None])[..., 0]
    return step, np.vecdot(step, shift[:, None] * step - state.gradient)


def minimize(
    family: Family, cloud: Cloud, state: State, precision: float, limit: int, exact: bool = False
) -> tuple[State, Mask]:
    """Improve all starts until a step promises less than `precision` of the cost; who got there.

    A start is left where it stands once it lags so far behind the leader that it cannot win.
    """
    final, converged = State(*map(np.copy, state)), np.zeros(len(state.cost), dtype=bool)
    running = np.flatnonzero(np.isfinite(state.cost))
    state, damping = state.take(running), np.full(len(running), DAMP)
    floor, leader = len(cloud) * (4 * EPS) ** 2, np.inf
    for iteration in range(limit + 1):
        if not len(running):
            break
        step, promise = damped_step(state, damping)
        leader = min(leader, state.cost.min())
        done = promise <= precision * state.cost + np.sqrt(floor * state.cost) + floor
        stop = done | (iteration == limit) | (state.cost - PATIENCE(iteration) * promise > leader)
        if stop.any():
            for whole, part in zip(final, state.take(stop), strict=True):
                whole[running[stop]] = part
            converged[running[done]] = True
            if stop.all():
                break
            go = ~stop
            state, running, damping, step, promise = (
                state.take(go), running[go], damping[go], step[go], promise[go],
            )  # fmt: skip
        params = family.tidy(state.params + step)
        trial = evaluate(family, cloud, params, state.u, slack(leader, cloud), exact)
        gain = (state.cost - trial.cost) / promise
        damping = np.maximum(damping * np.where(gain > 0.6, 0.2, np.where(gain > 0.2, 1, 4)), 1e-6)
        if (worse := ~(gain > 0)).any():
            damping[worse] = np.maximum(2 * damping[worse], 0.3)
            for new, old in zip(trial, state, strict=True):
                new[worse] = old[worse]
        state = trial
    return final, converged


DAMP = 0.1


def PATIENCE(i):
    return 1e9 if i < 3 else 30.0


def slack(cost: float, cloud: Cloud) -> float:
    """A Newton step this short, a fraction of the typical distance, leaves a foot good enough."""
    return SLACK * float(np.sqrt(cost / len(cloud))) + 1e-12


SLACK = 0.2


@dataclass(frozen=True, eq=False)
class Solution:
    """A fitted member of a family. `u`, `cost` and `normal` are in the cloud's frame."""

    family: Family
    cloud: Cloud
    params: Array  # (k,)
    variety: Variety
    u: Array  # (q, N), offsets to the nearest points
    cost: float  # Σ |u|²; inf if no start led to a real variety
    normal: Array  # JᵀJ, (k, k)
    converged: bool

    @property
    def misfit(self) -> float:
        """Equation (4), in the user's units."""
        return self.cloud.frame.scale * float(np.sqrt(self.cost))

    @property
    def dof(self) -> int:
        """The residuals, less the parameters."""
        return len(self.cloud) * self.family.codim - self.family.freedom


def begin(family: Family, cloud: Cloud, params: Array, tolerance: float) -> State:
    """The state of each start, projecting from the data points themselves."""
    return evaluate(family, cloud, params, np.zeros((len(params), *cloud.w.shape)), tolerance)


def front_runners(state: State, margin: float, most: int) -> State:
    """The best few starts within a margin of the leader, counting equal costs once."""
    order = np.argsort(state.cost)
    costs = state.cost[order]
    fresh = np.concatenate([[True], costs[1:] > 1.002 * costs[:-1]])
    return state.take(order[fresh & (costs <= margin * costs[0])][:most])


def race(family: Family, cloud: Cloud, starts: Array, noise: float) -> State:
    """Run the starts roughly on a sample, and the survivors on ever more of the points."""
    size = max(150, 8 * family.freedom) if len(starts) > 1 else 4000
    while True:
        sample = cloud.sample(size if 2 * size < len(cloud) else len(cloud))
        state = begin(family, sample, starts, SLACK * noise)
        if len(starts) > 1 or sample is not cloud:
            state = minimize(family, sample, state, 1e-3, 40)[0]
        if sample is cloud:
            return front_runners(state, MARGIN, 3)
        state = front_runners(state, 1 + 6 / np.sqrt(size), 4)
        starts, size = state.params, 8 * size if len(state.cost) > 1 else len(cloud)


MARGIN = 1.0


def finish(family: Family, cloud: Cloud, state: State) -> Solution:
    """Converge one start fully, and then hold it to the true nearest points.

    If some point turns out to be nearer to another branch, it moves there and we go on.
    """
    converged = False
    for attempt in range(5):
        exact, params = attempt > 2, state.params  # feet that keep straying need exact search
        if np.isfinite(state.cost[0]):
            state = minimize(family, cloud, state, 1e-12 * len(cloud), 100, exact)[0]
            step, promise = damped_step(state, np.full(1, 1e-6))
            params = family.tidy(state.params + step * (promise < 1e-6 * state.cost))
        state = evaluate(family, cloud, params, state.u, 0.0, exact=True)
        if not np.isfinite(state.cost[0]):
            break
        state, (converged,) = minimize(family, cloud, state, 1e-10, 0)
        if converged:
            break
    (params,), (u,), (cost,), (normal,), _ = state
    phi, theta = family.phi, family.theta(params[None])[0]
    variety = Variety(phi, theta / np.linalg.norm(theta, axis=0), cloud.frame, phi.q - family.codim)
    return Solution(family, cloud, params, variety, u, float(cost), normal, bool(converged))


def solve(family: Family, cloud: Cloud, starts: Array, noise: float = 0.01) -> Solution:
    """The best geometric fit that the starts, (S, k), lead to. `noise` is a rough σ in the frame."""
    with np.errstate(all="ignore"):
        state = race(family, cloud, family.tidy(starts), noise)
        finished = [
            finish(family, cloud, state.take(slice(k, k + 1))) for k in range(len(state.cost))
        ]
    return min(finished, key=lambda solution: solution.cost)
