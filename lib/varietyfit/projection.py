# Tangled from notebooks/2e_framework_distance.py. Edit that, then run `make notebooks`.
"""Dropping perpendiculars: Newton's method for a locally nearest point, for all points at once.

A point w has the foot w + L u, where L Lᵀ is the covariance of its noise and |u| is as small as
possible. `root` holds L as (q, q, N); None stands for the identity, and |u| is then the distance.
Arrays end in (q, N). Leading axes, if any, hold several varieties or several seeds.
"""

import numpy as np

from varietyfit.points import Array, Mask
from varietyfit.polynomials import Monomials, unpack

TINY = 1e-300


def dot(a: Array, b: Array) -> Array:
    """Inner products of columns, (..., 1, N)."""
    product: Array = np.einsum("...in,...in->...n", a, b)
    return product[..., None, :]


def times(matrices: Array, vectors: Array) -> Array:
    """Each point's matrix (..., i, j, N) times its vector (..., j, N)."""
    if vectors.shape[-2] == 1:
        return matrices[..., 0, :] * vectors
    product: Array = np.einsum("...ijn,...jn->...in", matrices, vectors)
    return product


def combine(weights: Array, rows: Array) -> Array:
    """Each point's weighted sum of rows: (..., i, N) and (..., i, j, N) give (..., j, N)."""
    return times(rows.swapaxes(-2, -3), weights)


def columns(root: Array | None, which: slice | Mask | np.ndarray) -> Array | None:
    """The noise of some of the points."""
    return None if root is None else root[..., which]


def foot(w: Array, root: Array | None, u: Array) -> Array:
    """The point that the offset u leads to."""
    return w + (u if root is None else times(root, u))


def normal_basis(gradients: Array, root: Array | None, codim: int) -> tuple[Array, Array]:
    """Orthonormal normals (..., codim, q, N), and W (..., codim, p, N) with normals = W gradients.

    W also turns the equations' values into distances. This is Gram-Schmidt at every point; where
    there are more equations than the codimension, it takes the steepest one left.
    """
    if root is not None:
        gradients = np.einsum("...pin,ijn->...pjn", gradients, root)
    *batch, p, q, count = gradients.shape
    if p == 1:
        mix = 1 / np.sqrt(dot(gradients, gradients) + TINY)
        return gradients * mix, mix
    identity = np.broadcast_to(np.eye(p)[..., None], (*batch, p, p, count))
    rows, basis = np.concatenate([gradients, identity], axis=-2), []
    for k in range(codim):
        row = rows[..., :1, :, :]
        if p > codim:
            steepest = dot(rows[..., :q, :], rows[..., :q, :]).argmax(axis=-3, keepdims=True)
            row = np.take_along_axis(rows, steepest, axis=-3)
        basis.append(row := row / np.sqrt(dot(row[..., :q, :], row[..., :q, :]) + TINY))
        if k + 1 < codim:
            rows = rows if p > codim else rows[..., 1:, :, :]
            rows = rows - dot(rows[..., :q, :], row[..., :q, :]) * row
    stacked = np.concatenate(basis, axis=-3)
    return stacked[..., :q, :], stacked[..., q:, :]


def climb(heights: Array, normals: Array, mix: Array, hessians: Array) -> Array:
    """The step across to the variety, lengthened or shortened as a quadratic model advises.

    Along the Newton step the height falls like 1 - t + h t². Go to its root, or to its lowest
    point if it has none. On a circle or a sphere this lands exactly.
    """
    step = combine(heights, normals)
    bend = times(mix, times(times(hessians, step[..., None, :, :]), step))
    twice_h = dot(heights, bend) / (dot(heights, heights) + TINY)
    return step * (-2 / (np.maximum(2 * twice_h, 1) + np.sqrt(np.maximum(1 - 2 * twice_h, 0))))


def slide(pull: Array, normals: Array, stiffness: Array, dim: int) -> Array:
    """Solve (I + stiffness) step = -pull in the tangent space, by `dim` conjugate gradients."""
    direction = residual = combine(times(normals, pull), normals) - pull
    size, step = dot(residual, residual), np.zeros(())
    for k in range(dim):
        image = direction + times(stiffness, direction)
        curvature = np.maximum(dot(direction, image), 0.02 * size + TINY)  # never uphill
        step = step + size / curvature * direction
        if k + 1 < dim:
            residual = residual - size / curvature * (
                image - combine(times(normals, image), normals)
            )
            previous, size = size, dot(residual, residual)
            direction = residual + size / (previous + TINY) * direction
    return step


def newton_step(
    phi: Monomials, table: Array, codim: int, w: Array, root: Array | None, u: Array
) -> Array:
    """One step towards R(foot) = 0 with u normal to the variety. `table` is the `jet` of R."""
    values, gradients, hessians = unpack(table @ phi(foot(w, root, u)), phi.q)
    if root is not None:
        hessians = np.einsum("...pijn,jln->...piln", hessians, root)
        hessians = np.einsum("...piln,ikn->...pkln", hessians, root)
    normals, mix = normal_basis(gradients, root, codim)
    across = climb(times(mix, values), normals, mix, hessians)
    landed = u + across
    multipliers = combine(times(normals, landed), mix)  # minus Lagrange's λ
    stiffness = np.einsum("...pn,...pijn->...ijn", -multipliers, hessians)
    along = slide(u + times(stiffness, across), normals, stiffness, max(phi.q - codim, 1))
    room = dot(landed, landed)  # a nearer point cannot be much further off than this one
    return across + along * np.sqrt(room / np.maximum(2 * dot(along, along), room + TINY))


def descend(
    phi: Monomials,
    table: Array,
    codim: int,
    w: Array,
    root: Array | None,
    u: Array,
    tolerance: float,
    steps: int,
) -> tuple[Array, Mask]:
    """Newton steps from the offsets u: the new offsets, and which points were still moving."""
    with np.errstate(all="ignore"):
        while True:
            step = newton_step(phi, table, codim, w, root, u)
            u, steps = u + step, steps - 1
            moving = ~(dot(step, step)[..., 0, :] <= tolerance**2)
            busy = np.count_nonzero(moving)
            if not busy or not steps:
                return u, moving
            if moving.size > 400 and 2 * busy < moving.size:  # go on with the stragglers alone
                left = np.flatnonzero(moving.reshape(-1, w.shape[1]).any(axis=0))
                if 2 * len(left) < w.shape[1]:
                    u[..., left], moving[..., left] = descend(
                        phi, table, codim, w[:, left], columns(root, left), u[..., left],
                        tolerance, steps,
                    )  # fmt: skip
                    return u, moving
