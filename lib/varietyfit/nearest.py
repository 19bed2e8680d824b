# Tangled from notebooks/2f_framework_nearest_points.py. Edit that, then run `make notebooks`.
"""The nearest point of a variety: prove Newton's answer where that is cheap, else search."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from varietyfit.points import EPS, Array, FitError, Mask, chunks
from varietyfit.polynomials import Monomials, bombieri, jet, taylor, unpack
from varietyfit.projection import (
    TINY,
    columns,
    combine,
    descend,
    dot,
    foot,
    normal_basis,
    offset_for,
    times,
)
from varietyfit.variety import EMPTY, Variety, settle, vanishes

TOLERANCE = 1e-9  # the size of a last Newton step, in the frame; the error is about its square


def proved_nearest(
    phi: Monomials, theta: Array, codim: int, w: Array, root: Array | None, u: Array
) -> Mask:
    """Which critical points are certainly nearest?

    With Lagrange's λ, a rival foot + δ on the variety is further off, in squared distance, by
    |δ|² + 2 λ·(R's Taylor terms of degree 2 and up), and only |δ| ≤ 2|u| could win. If the first
    term outweighs the second on that ball, there is no rival.
    """
    powers = phi(foot(w, root, u))
    values, gradients, hessians = unpack(jet(phi, theta) @ powers, phi.q)
    normals, mix = normal_basis(gradients, root, codim)
    multipliers = -combine(times(normals, u), mix)
    stretch = 1.0 if root is None else np.einsum("ijn,ijn->n", root, root)  # |δ|² ≤ stretch |δu|²
    higher = np.zeros(w.shape[1])
    if phi.degree > 2:
        rows, reach = phi.degrees > 2, 2 * np.sqrt(stretch * dot(u, u)[0])
        terms = sum(
            taylor(phi, r)[rows] @ powers * m for r, m in zip(theta.T, multipliers, strict=True)
        )
        for bound in np.sqrt(bombieri(phi)[:2:-1, rows] @ np.square(terms)):  # Horner's rule
            higher = (higher + 2 * stretch * bound) * reach
    stiffness = np.einsum("pn,pijn->ijn", multipliers, hessians)
    proved = stretch * np.sqrt(np.einsum("ijn,ijn->n", stiffness, stiffness)) + higher < 1
    if (close := ~proved & (higher < 1) & np.isfinite(stiffness).all(axis=(0, 1))).any():
        matrices = stiffness[..., close].T  # the norm was too crude: take the lowest eigenvalue
        if root is not None:
            matrices = root[..., close].T @ matrices @ root[..., close].T.mT
        proved[close] = 1 + np.linalg.eigvalsh(matrices)[:, 0] > higher[close] + 1e-9
    on = dot(values, values)[0] + TINY < TOLERANCE**2 * np.einsum(
        "pin,pin->n", gradients, gradients
    )
    return np.asarray(proved & on)


def quadric_seeds(phi: Monomials, theta: Array, w: Array, root: Array | None) -> Array:
    """The nearest points of a quadric, from the secular equation, as offsets (2, q, N).

    On the principal axes the equation is c + Σ 2 b u + a u² = 0, and u = -b / (μ + a) for the one
    μ > max(-a, 0) that satisfies it. If there is none, as at a centre, one coordinate is free.
    """
    (c,), (g,), (h,) = unpack(jet(phi, theta) @ phi(w), phi.q)
    sign, root = np.where(c < 0, -1.0, 1.0), np.eye(phi.q)[..., None] if root is None else root
    a, axes = np.linalg.eigh(root.T @ (sign * h / 2).T @ root.T.mT)
    a, b, c = a.T, combine(combine(sign * g / 2, root), axes.transpose(1, 2, 0)), np.abs(c)
    gaps = a - np.minimum(a[0], 0)
    excess = np.abs(a).max(axis=0) + (b * b).sum(axis=0) / (c + EPS**2) + EPS**2  # μ over its floor
    for halving in range(24):  # bisect on its logarithm
        u = -b / (gaps + excess)
        overshot = (u * (2 * b + a * u)).sum(axis=0) < -c
        excess = excess * np.exp(np.where(overshot, 32, -32) / 2**halving)
    u = -b / (gaps + np.maximum(excess, 8 * EPS * np.abs(a).max(axis=0)))
    free = u.copy()
    rest = c + (u * (2 * b + a * u))[1:].sum(axis=0)
    free[0] = (b[0] + np.copysign(np.sqrt(np.abs(b[0] ** 2 - a[0] * rest)), -b[0])) / -a[0]
    free[0] = np.where(a[0] < 0, free[0], u[0])
    return times(axes.transpose(1, 2, 0), np.stack([u, free]))


@cache
def product_rows(degree: int, other: int) -> NDArray[np.intp]:
    """In the plane: the row of each product of a monomial up to `degree` with one up to `other`."""
    row_of = Monomials(2, degree + other).row_of
    left, right = Monomials(2, degree).powers, Monomials(2, other).powers
    return np.array([[row_of[a + c, b + d] for c, d in right] for a, b in left])


def common_zeros(f: Array, g: Array, degree: int) -> tuple[NDArray[np.complex128], Mask]:
    """All d² complex points (N, 2, d²) where plane curves f and g, each (N, n), meet.

    φ at a common zero is orthogonal to every multiple of f and of g. Multiplying by x or y maps
    the span of those vectors to itself, and the eigenvectors of that map are the zeros.
    Also returns whether the multiples were independent enough for the answer to be trusted.
    """
    rows, shifted = product_rows(degree - 1, degree), product_rows(1, 2 * degree - 2)
    multiples = np.zeros((len(f), rows.max() + 1, 2, len(rows)))
    for k, polynomial in enumerate([f, g]):
        length = np.linalg.norm(polynomial, axis=1)[:, None, None] + EPS**2
        multiples[:, rows, k, np.arange(len(rows))[:, None]] = polynomial[:, None] / length
    basis, triangle = np.linalg.qr(multiples.reshape(len(f), -1, 2 * len(rows)), mode="complete")
    x, y, one = basis[:, shifted, 2 * len(rows) :].swapaxes(0, 1)
    span, below = np.linalg.qr(one + 0.113 * x + 0.071 * y)  # a divisor that is safe at infinity
    below += EPS**2 * np.eye(degree**2)
    vectors = np.linalg.eig(np.linalg.solve(below, span.mT @ (0.83 * x - 0.59 * y)))[1]
    x, y, one = (block @ vectors for block in (x, y, one))
    zeros = np.stack([np.vecdot(one, x, axis=1), np.vecdot(one, y, axis=1)], axis=1)
    pivots = np.abs(np.hstack([triangle.diagonal(0, 1, 2), below.diagonal(0, 1, 2)]))
    return zeros / np.vecdot(one, one, axis=1)[:, None], pivots.min(axis=1) > 1e-7


def curve_seeds(
    phi: Monomials, theta: Array, w: Array, root: Array | None, center: Array, scale: Array
) -> tuple[Array, Mask]:
    """Offsets (d², 2, N) to the critical and singular points of a plane curve, where real.

    They are where the curve meets a second one, on which the normal points at w. Each point's
    problem is solved in a frame of its own, and is most accurate within `scale` of `center`.
    """
    f = taylor(phi, theta[:, 0]) @ phi(center) * scale ** phi.degrees[:, None]
    normal = phi.derivatives @ f
    if root is not None:
        normal = np.einsum("ikn,jkn,jan->ian", root, root, normal)
    arm = (phi.derivatives != 0).mT @ normal[::-1] - ((w - center) / scale)[:, None] * normal[::-1]
    zeros, trusted = common_zeros(f.T, (arm[0] - arm[1]).T, phi.degree)
    real = (np.abs(zeros.imag) < 0.02 * (1 + np.abs(zeros.real))).all(axis=1).T[:, None]
    moves = np.where(real, center + scale * zeros.real.T - w, np.nan)
    return offset_for(root, moves), trusted


def reach_of(root: Array | None, u: Array) -> Array:
    """How far the offsets lead; 1 where there is none yet."""
    return np.nan_to_num(np.linalg.norm(foot(0 * u, root, u), axis=0), nan=1.0)


def random_seeds(w: Array, root: Array | None, u: Array) -> Array:
    """Offsets to seeded points: in the ball that holds any nearer foot, and about the origin."""
    cloud = np.random.default_rng(0).standard_normal((16 * len(w), len(w), 1)) / np.sqrt(len(w))
    cloud[0] = 0
    return np.concatenate([reach_of(None, u) * cloud, offset_for(root, cloud[::2] - w)])


def doubt(phi: Monomials, theta: Array, feet: Array) -> tuple[Array, Mask]:
    """How far columns may be from the variety (inf if off it), and which look singular."""
    powers = phi(feet)
    values, gradients, _ = unpack(jet(phi, theta) @ powers, phi.q)
    terms, size = np.abs(theta.T) @ np.abs(powers), 1 + np.abs(feet).max(axis=0)
    slope = np.sqrt(dot(gradients, gradients).sum(axis=(0, 1)))
    gap = phi.degree * (np.abs(values) + EPS * terms).max(axis=0) / slope
    on = (gap < 1e-8 * size) | vanishes(phi, theta, feet)
    flat = np.maximum(1e4 * np.abs(values).max(axis=0), slope) < 1e-3 * np.abs(theta).max()
    return np.where(on, np.fmin(gap, 1e-4), np.inf), flat


def singular_points(phi: Monomials, theta: Array, w: Array) -> Array:
    """From each column, Newton's method for ∇R = 0; NaN unless R = 0 there too. For one R."""
    table = jet(phi, theta)
    _, first, copies = np.unique(w.round(3), axis=1, return_index=True, return_inverse=True)
    w = w[:, first]
    for _ in range(60):  # at a cusp each step only halves the error
        _, (gradients,), (hessians,) = unpack(table @ phi(w), phi.q)
        step = np.clip(times(np.linalg.pinv(hessians.T, rcond=1e-14).T, gradients), -1, 1)
        w = w - step
        if np.abs(step).max() < 1e-12:
            break
    noise = 8 * phi.degree * EPS * np.abs(table[0]) @ phi(np.abs(w) + 1e-3)
    return np.where(np.abs(table[0] @ phi(w)) <= noise, w, np.nan)[:, copies]


def best_seed(
    phi: Monomials,
    theta: Array,
    codim: int,
    w: Array,
    root: Array | None,
    u: Array,
    seeds: Array,
    steps: int = 3,
) -> tuple[Array, Mask]:
    """Polish u and the seeds (K, q, N), NaN where absent. Return each point's shortest offset.

    Newton cannot settle on a singular point, so for seeds near one we solve R = ∇R = 0 instead.
    Also returns which points had such a seed.
    """
    seeds = np.concatenate([u[None], seeds])
    seed, point = np.isfinite(seeds).all(axis=1).nonzero()
    best, troubled = np.full(w.shape, np.nan), np.zeros(w.shape[1], dtype=bool)
    if not len(point):
        return best, troubled
    start, table = seeds[seed, :, point].T.copy(), jet(phi, theta)
    end = descend(phi, table, codim, w[:, point], columns(root, point), start, TOLERANCE, steps)[0]
    u, point = np.hstack([end, start]), np.tile(point, 2)
    w, root = w[:, point], columns(root, point)
    gap, flat = doubt(phi, theta, feet := foot(w, root, u))
    if theta.shape[1] == 1 and (flat := np.flatnonzero(flat)).size:
        moves = singular_points(phi, theta, feet[:, flat]) - w[:, flat]
        offsets = offset_for(columns(root, flat), moves)
        missed = np.abs(foot(-moves, columns(root, flat), offsets)).max(axis=0) > TOLERANCE
        u, gap = np.hstack([u, offsets]), np.hstack([gap, np.where(missed, np.inf, 0)])
        troubled[point[flat]] = True
        point = np.hstack([point, point[flat]])
    score = np.linalg.norm(u, axis=0) + gap
    order = np.argsort(score)[: np.isfinite(score).sum()]
    found, first = np.unique(point[order], return_index=True)
    best[:, found] = u[:, order[first]]
    return best, troubled


def search(
    phi: Monomials, theta: Array, codim: int, w: Array, root: Array | None, u: Array
) -> Array:
    """The nearest offsets for points whose local answer u is unproved; NaN where none is found."""
    p, unsure = theta.shape[1], np.ones(w.shape[1], dtype=bool)
    plane_curve = p == 1 and phi.q == 2 and phi.degree > 2
    if p == 1 and phi.degree <= 2:
        u, troubled = best_seed(phi, theta, 1, w, root, u, quadric_seeds(phi, theta, w, root))
        unsure = troubled | np.isnan(u[0])
    elif plane_curve:
        near = reach_of(root, u) < 0.3
        seeds, trusted = curve_seeds(phi, theta, w, root, near * w, np.where(near, 0.3, 1.0))
        u, troubled = best_seed(phi, theta, 1, w, root, u, seeds)
        unsure = ~trusted | troubled | np.isnan(u[0]) | (reach_of(root, u) > 30)
    if unsure.any():
        w, root, found = w[:, unsure], columns(root, unsure), u[:, unsure]
        if plane_curve:  # once more, in the frame of the ball that holds every rival
            seeds = curve_seeds(phi, theta, w, root, w, reach_of(root, found) + EPS)[0]
            found = best_seed(phi, theta, 1, w, root, found, seeds, 25)[0]
        # A second round, in a smaller ball; spare equations may also cut out thinner pieces.
        for count in [codim, *range(codim, min(p, phi.q) + 1)]:
            seeds = random_seeds(w, root, found)
            found = best_seed(phi, theta, count, w, root, found, seeds, 25)[0]
        u[:, unsure] = found
    return u


def nearest(
    phi: Monomials, theta: Array, codim: int, w: Array, root: Array | None, u: Array
) -> Array:
    """Offsets (q, N) to the nearest points, from the guesses u; NaN where there is none."""
    table, result, proved = jet(phi, theta), np.empty(w.shape), np.empty(w.shape[1], dtype=bool)
    with np.errstate(all="ignore"):
        for part in chunks(w.shape[1], len(table)):
            task = codim, w[:, part], columns(root, part)
            offsets, moving = descend(phi, table, *task, u[:, part], TOLERANCE, 12)
            result[:, part], proved[part] = (
                offsets,
                ~moving & proved_nearest(phi, theta, *task, offsets),
            )
        unproved = np.flatnonzero(~proved)
        for start in range(0, len(unproved), size := max(2**16 // phi.n**2, 1)):
            rest = unproved[start : start + size]
            guess = np.where(np.abs(result[:, rest]) < 1e20, result[:, rest], np.nan)
            result[:, rest] = search(phi, theta, codim, w[:, rest], columns(root, rest), guess)
    return result


def offsets(variety: Variety, w: Array, root: Array | None = None) -> Array:
    """`nearest` for a variety and columns in its frame, with no guess."""
    phi, theta, codim = variety.phi, variety.coefficients, variety.q - variety.dim
    codim = min(codim, theta.shape[1])
    u = nearest(phi, theta, codim, w, root, np.zeros(w.shape))
    if (lost := np.isnan(u[0])).any() and root is None:  # too singular for Newton: a sum of squares
        settled, arrived = settle(phi, theta, w[:, lost])
        u[:, lost] = np.where(arrived, settled - w[:, lost], np.nan)
    if np.isnan(u).any():
        raise FitError(EMPTY)
    return u


def project(variety: Variety, points: ArrayLike) -> Array:
    """The nearest point of the variety to each point, (N, q).

    The answer is global for affine sets, quadrics and plane curves. Elsewhere it is proved where
    a point lies close to the variety, and otherwise is the best that a seeded search finds.

    Examples
    --------
    >>> from sympy.abc import x, y
    >>> project(Variety.from_equations(x**2 + y**2 - 1), [[3, 4]])
    array([[0.6, 0.8]])
    """
    w = variety.enter(points)
    return variety.frame.leave(w + offsets(variety, w))


def distance(variety: Variety, points: ArrayLike) -> Array:
    """The Euclidean distance from each point to the variety, (N,); see `project`.

    Examples
    --------
    >>> from sympy.abc import x, y
    >>> distance(Variety.from_equations(x**2 + y**2 - 1), [[3, 4], [0, 0]])
    array([4., 1.])
    """
    u = offsets(variety, variety.enter(points))
    return variety.frame.scale * np.sqrt(dot(u, u)[0])
