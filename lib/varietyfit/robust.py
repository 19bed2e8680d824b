# Tangled from notebooks/6e_extensions_outliers.py. Edit that, then run `make notebooks`.
"""Fits that survive outliers: random guesses, scored by how unlikely they are to be accidents."""

from contextlib import suppress

import numpy as np
import scipy

from varietyfit.algebraic import Cloud, taubin
from varietyfit.cylinders import least_ratio_each
from varietyfit.geometric import ModelClass, coefficients_in
from varietyfit.nearest import nearest
from varietyfit.points import Array, FitError, Frame, Mask, chunks, normalize, require_points
from varietyfit.polynomials import Monomials
from varietyfit.projection import columns, dot, normal_basis, times
from varietyfit.solver import Solution
from varietyfit.uncertainty import position_error
from varietyfit.variety import Variety


def guesses(rows: Array, codim: int, count: int, rng: np.random.Generator) -> Array:
    """Equations (count, k, codim) through random minimal sets of the points' rows, (N, k)."""
    size = rows.shape[1] - codim
    drawn = rng.random((count, len(rows))).argpartition(size - 1, axis=1)[:, :size]
    return np.linalg.qr(rows[drawn].mT, mode="complete")[0][..., size:]


def rough_squares(phi: Monomials, theta: Array, codim: int, cloud: Cloud) -> tuple[Array, Array]:
    """First-order squared distances (S, N) to S varieties (S, n, p), and each point's 1/|∇R|²."""
    powers, (count, _, p) = phi(cloud.w), theta.shape
    values = (theta.mT.reshape(-1, phi.n) @ powers).reshape(count, p, -1)
    slopes = (phi.derivatives @ theta[:, None]).transpose(0, 3, 1, 2).reshape(-1, phi.n) @ powers
    with np.errstate(all="ignore"):
        mix = normal_basis(slopes.reshape(count, p, phi.q, -1), cloud.root, codim)[1]
        heights = times(mix, values)
        return np.fmin(dot(heights, heights)[:, 0], 1e100), dot(mix, mix).sum(axis=(1, 2))


WIDTH = 2.0  # W, where half of the points lie within 1 of the middle


def surprise(ordered: Array, size: int, codim: int, floor: float) -> Array:
    """-log E for each number h of inliers, from rising squared distances (..., N)."""
    count, log_gamma = ordered.shape[-1], scipy.special.gammaln
    h = np.arange(1, count + 1)
    free = np.maximum(h - size, 1)
    ways = log_gamma(count + 1) - log_gamma(count - h + 1) - log_gamma(free + 1)
    fixed = log_gamma(codim * free / 2 + 1) - ways + log_gamma(size + 1)
    least = free * np.where(2 * free > count - size, floor, max(floor, 1e-3)) ** 2
    ball = np.log(np.pi / WIDTH**2 * np.maximum(ordered.cumsum(axis=-1), least))
    return np.asarray(
        np.where((h > size) & (4 * h >= count), fixed, -np.inf) - codim * free / 2 * ball
    )


def judge(squares: Array, size: int, codim: int, floor: float) -> tuple[Array, Array]:
    """For squared distances (S, N): each row's score, and the largest square of an inlier."""
    ordered = np.sort(squares, axis=1)
    scores = surprise(ordered, size, codim, floor)
    best = np.arange(len(scores)), scores.argmax(axis=1)
    return scores[best], ordered[best]


def centered(cloud: Cloud) -> Cloud:
    """The same points in a frame set by medians, which a few wild points cannot stretch."""
    sample = cloud.sample(2000).w
    middle = np.median(sample, axis=1)
    radii = np.linalg.norm(sample - middle[:, None], axis=0)
    scale = float(np.median(radii[radii > 0])) if radii.any() else 1.0
    frame = Frame(cloud.frame.center + cloud.frame.scale * middle, cloud.frame.scale * scale)
    return Cloud(frame, (cloud.w - middle[:, None]) / scale, cloud.root)


def improve(
    model: ModelClass, basis: Array, cloud: Cloud, theta: Array, floor: float
) -> tuple[float, Array, float]:
    """Refit guesses (S, n, c) to their inliers: the best score, its squares (N,) and its cut."""
    phi, codim, size = model.phi, model.codim, basis.shape[1] - model.codim
    powers = phi(cloud.w)
    rows, slopes = basis.T @ powers, (phi.derivatives @ basis).mT @ powers
    best = -np.inf, np.zeros(len(cloud)), 0.0
    for _ in range(8):
        squares, weights = rough_squares(phi, theta, codim, cloud)
        scores, cuts = judge(squares, size, codim, floor)
        if scores[k := scores.argmax()] > best[0]:
            best = float(scores[k]), squares[k], float(cuts[k])
        typical = np.median(weights, axis=1, keepdims=True)  # singular points must not dominate
        weights = np.where(squares <= cuts[:, None], np.fmin(weights / typical, 10), 0)[:, None]
        below = sum((slope * weights) @ slope.T for slope in slopes)
        vectors = least_ratio_each((rows * weights) @ rows.T, np.asarray(below))[1]
        theta = basis @ vectors[..., :codim]
    return best


def without_loners(model: ModelClass, basis: Array, cloud: Cloud, shares: list[float]) -> Array:
    """Guesses (S, n, c): Taubin's fit to each share of the points, the most crowded first."""
    gaps = np.ravel(scipy.spatial.KDTree(cloud.w.T).query(cloud.w.T, k=[5])[0])
    order, least = np.argsort(gaps), basis.shape[1]
    parts = [order[: max(int(share * len(order)), least)] for share in shares]
    return np.array([taubin(cloud.take(p), model.phi, basis)[1][:, : model.codim] for p in parts])


MAX_GUESSES = 8192


def consensus(model: ModelClass, cloud: Cloud, floor: float, rng: np.random.Generator) -> Mask:
    """The inliers of the most surprising variety that random guesses lead to."""
    phi, codim, basis = model.phi, model.codim, model.basis(cloud)
    basis = np.eye(phi.n) if basis is None else np.linalg.qr(basis)[0]
    rows, size = phi(cloud.w).T @ basis, basis.shape[1] - codim
    limit = MAX_GUESSES * min(1, 20 / size) ** 3
    crowds = without_loners(model, basis, cloud, [1, 0.85, 0.75, 0.65, 0.5])
    best, tried, batch = (-np.inf, np.zeros(len(cloud)), 0.0), 0, int(np.clip(limit, 16, 256))
    while True:
        theta = basis @ guesses(rows, codim, batch, rng)
        scores = judge(rough_squares(phi, theta, codim, cloud)[0], size, codim, floor)[0]
        leaders = np.concatenate([theta[np.argsort(-scores)[:8]], crowds[: 0 if tried else None]])
        found = improve(model, basis, cloud, leaders, floor)
        leaders = without_loners(model, basis, cloud.take(found[1] <= found[2]), [0.95, 0.88, 0.75])
        trimmed = improve(model, basis, cloud, leaders, floor)
        best, tried = max(best, found, trimmed, key=lambda result: result[0]), tried + batch
        _, squares, cut = best
        if tried * np.mean(squares <= min(cut, 0.15**2)) ** size > 20 or tried >= limit:
            return squares <= max(cut, floor**2)
        batch = min(tried, 4 * batch, 1024)


def inliers_of(variety: Variety, cloud: Cloud, size: int, floor: float, noise: float) -> Mask:
    """The points that belong to a fitted variety, by their true distances where it matters."""
    phi, codim = variety.phi, variety.q - variety.dim
    theta = coefficients_in(variety, cloud, phi)
    parts = map(cloud.take, chunks(len(cloud), phi.n))
    squares = np.hstack([rough_squares(phi, theta[None], codim, part)[0][0] for part in parts])
    cut = judge(squares[None], size, codim, floor)[1][0]
    if cut > floor**2:
        near = cloud.take(close := squares <= 9 * cut)
        u = nearest(phi, theta, codim, near.w, near.root, np.zeros(near.w.shape))
        squares[close] = np.fmin(dot(u, u)[0], 1e100)
        cut = judge(squares[None], size, codim, floor)[1][0]
    plausible = scipy.special.chdtri(codim, 1e-4) * noise**2
    if (squares <= plausible).sum() >= 0.8 * (squares <= cut).sum():
        cut = min(cut, plausible)
    return np.asarray(squares <= max(cut, floor**2))


def resolution(cloud: Cloud) -> float:
    """How far rounding has moved the points, in the user's units: to floats, or to whole pixels."""
    roundoff = 100 * cloud.frame.roundoff * cloud.frame.scale
    points = cloud.frame.leave(cloud.sample(100).w)
    on_grid = np.abs(points - points.round()).max() <= roundoff < 1e-3
    return 12**-0.5 if on_grid and len(cloud) >= 30 and cloud.frame.scale > 3 else roundoff


def subset(cloud: Cloud, which: Mask | np.ndarray) -> Cloud:
    """Some of the points, in a frame of their own."""
    inner, w = normalize(cloud.w[:, which].T)
    outer = cloud.frame
    frame = Frame(outer.center + outer.scale * inner.center, outer.scale * inner.scale)
    return Cloud(frame, w, columns(cloud.root, which))


def suspects(cloud: Cloud, drawn: np.ndarray, kept: Mask, size: int) -> Mask:
    """The lonely points; none, if too many of the `drawn` ones were `kept` for that to be luck."""
    tree = scipy.spatial.KDTree(cloud.w[:, drawn].T)
    gaps = np.ravel(tree.query(tree.data, k=[5])[0])
    reach = 3 * np.median(gaps[kept])
    on, off = (gaps[kept] > reach).sum(), (gaps[~kept] > reach).sum()
    if not off or on > min(2 * off, size + off / 5):
        return np.zeros(len(cloud), dtype=bool)
    return np.ravel(np.isinf(tree.query(cloud.w.T, k=[5], distance_upper_bound=reach)[0]))


def unconfirmed(solution: Solution, cloud: Cloud, doubtful: Mask, floor: float) -> Mask:
    """The doubtful points whose leverage, if all had as much, would add up to 0.2 or more."""
    noise = solution.misfit / np.sqrt(len(solution.cloud))
    sways = doubtful & (noise > floor * cloud.frame.scale)  # an exact hit is no accident
    if sways.any():
        with suppress(FitError):  # a fit with no standard errors confirms nothing
            leverage = position_error(solution, 1.0, cloud.frame.leave(cloud.w[:, doubtful])) ** 2
            sways[doubtful] = ~(leverage * len(leverage) < 0.2)
    return np.asarray(sways)


def robust_fit(
    model: ModelClass,
    cloud: Cloud,
    rng: int | np.random.Generator | None = 0,
    sigma: float | None = None,
) -> tuple[Solution, Mask]:
    """The geometric fit to the points that belong to the model, and a mask (N,) of those points.

    No threshold is needed. At least a quarter of the points must be inliers, and a model with
    many coefficients needs most of them to be. The solution's cloud holds the inliers, in order,
    in a frame of their own. `sigma` is the noise per unit of |u|, if it is known.

    Examples
    --------
    >>> points = [[0, 1], [1, 3], [2, 5], [3, 0], [4, 9], [5, 11]]
    >>> robust_fit(ModelClass.of(2, degree=1), Cloud.of(points))[1]
    array([ True,  True,  True, False,  True,  True])
    """
    rng, view = np.random.default_rng(rng), centered(cloud)
    basis = model.basis(view)
    size = (model.phi.n if basis is None else basis.shape[1]) - model.codim
    require_points(cloud.w.T, max(size, model.needed) + 2, f"a robust fit of {model.name}")
    floor = 1e-9 + resolution(cloud) / view.frame.scale
    noise = (sigma or np.inf) / view.frame.scale
    drawn = rng.choice(len(cloud), min(len(cloud), max(300, 12 * size)), replace=False)
    if len(np.unique(cloud.w[:, drawn], axis=1).T) < len(drawn):  # a repeat confirms nothing
        first = np.unique(cloud.w, axis=1, return_index=True)[1]
        drawn = rng.permutation(first)[: len(drawn)]
    inliers = np.zeros(len(cloud), dtype=bool)
    kept = consensus(model, view.take(drawn), floor, rng)
    lonely = suspects(view, drawn, kept, size)
    if (kept & lonely[drawn]).any() and (~lonely[drawn]).sum() > size + 1:
        drawn = drawn[~lonely[drawn]]
        kept = consensus(model, view.take(drawn), floor, rng)
    inliers[drawn] = kept
    try:
        solution = model.geometric(subset(cloud, inliers))
        for _ in range(10):
            revised = inliers_of(solution.variety, view, size, floor, noise)
            revised &= ~unconfirmed(solution, view, revised & lonely, floor)
            if np.count_nonzero(revised != inliers) <= len(cloud) // 2000:
                break
            inliers = revised
            solution = model.geometric(subset(cloud, inliers), solution.variety)
    except FitError as error:
        raise FitError(f"With the outliers set aside: {error}") from None
    return solution, inliers
