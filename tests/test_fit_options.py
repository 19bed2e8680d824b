"""Every combination of `fit`'s options gives a consistent result, or is refused with FitError."""

import io
import json
import pickle
from contextlib import suppress

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sympy.abc import x, y, z
from test_shapes import make

import varietyfit as vf
from varietyfit.fitting import METHODS, SHAPES
from varietyfit.shapes import named

COUNT, NOISE = 48, 0.02
DATA = [  # the shape, q, its degree and its dimension
    ("line", 2, 1, 1), ("circle", 2, 2, 1), ("ellipse", 2, 2, 1), ("line", 3, 1, 1),
    ("plane", 3, 1, 2), ("circle", 3, 2, 1), ("sphere", 3, 2, 2), ("ellipsoid", 3, 2, 2),
    ("cylinder", 3, 2, 2),
]  # fmt: skip


def draw_case(seed):
    """Noisy points on a shape, and random options, most of which suit it."""
    rng = np.random.default_rng(seed)
    name, q, degree, dim = DATA[seed % len(DATA)]
    exact = make(name, q, COUNT, rng, offset=rng.choice([0, 1000]))[0]
    points = exact + NOISE * rng.standard_normal(exact.shape)

    def pick(*values):
        return values[rng.integers(len(values))]

    quadrics = [a * b for a in (x, y, z, 1) for b in (x, y, z, 1) if q == 3 or z not in (a, b)]
    options = pick(*[{"shape": name}, {"degree": degree, "dim": dim}] * 3, {}, {"terms": quadrics})
    mixing = NOISE * (np.eye(q) + 0.3 * rng.standard_normal((COUNT, q, q)))
    for option, chance, value in [
        ("shape", 0.04, pick(*SHAPES)),
        ("degree", 0.06, pick(1, 2, 2, 5 - q)),
        ("dim", 0.06, pick(0, 1, q - 1)),
        ("method", 0.3, pick(*METHODS[1:])),
        ("terms", 0.04, pick([x**2 + y**2, x, y, 1], [x, y, 1])),
        ("through", 0.2, pick(exact[0], exact[:2])),
        ("bounded", 0.12, True),
        ("sigma", 0.25, NOISE * pick(1, 1 + np.arange(q), 1 + rng.random(COUNT), np.arange(q))),
        ("cov", 0.12, pick(mixing @ mixing.mT, mixing[0] @ mixing[0].T)),
        ("robust", 0.2, True),
        ("nan_policy", 0.3, pick("omit", "impute")),
    ]:
        if rng.random() < chance:
            options[option] = value
    if rng.random() < 0.15:
        options["start"] = vf.fit(exact, shape=name).variety
    if options.get("robust"):
        points[-4:] += 2 * rng.standard_normal((4, q))
    if "nan_policy" in options:
        points[3, 0] = points[7, -1] = points[11] = np.nan
    return points, options


def covariances(options, shape):
    """The noise that the options state, (N, q, q)."""
    if "cov" in options:
        return np.broadcast_to(options["cov"], (*shape, shape[1]))
    sigma = np.asarray(options.get("sigma", 1.0))
    sigma = np.broadcast_to(sigma[:, None] if sigma.shape == shape[:1] else sigma, shape)
    return sigma[:, :, None] ** 2 * np.eye(shape[1])


def check_geometry(fit, points, options):
    whole, there = ~np.isnan(points).any(axis=1), ~np.isnan(fit.distances)
    assert fit.projections.shape == fit.completed.shape == points.shape
    assert fit.distances.shape == fit.inliers.shape == fit.ambiguous.shape == (COUNT,)
    assert fit.inliers.dtype == bool and there[fit.inliers].all()
    assert there[whole].all() or (options["robust"] and options["sigma"].min() == 0)
    assert vf.distance(fit.variety, fit.projections[there]).max() < 1e-7
    moves = fit.projections - points
    assert np.sqrt(np.nansum(moves[there] ** 2, axis=1)) == pytest.approx(fit.distances[there])
    squares = 0
    for move, cov in zip(moves[fit.inliers], covariances(options, points.shape)[fit.inliers]):
        seen = ~np.isnan(move)
        squares += move[seen] @ np.linalg.pinv(cov[np.ix_(seen, seen)]) @ move[seen]
    assert fit.misfit == pytest.approx(np.sqrt(squares), rel=1e-5)
    if "sigma" not in options and "cov" not in options:
        assert fit.distances[whole] == pytest.approx(
            vf.distance(fit.variety, points[whole]), abs=1e-7
        )
        if fit.method != "bias-corrected":
            assert fit.sigma == pytest.approx(fit.misfit / np.sqrt(fit.dof))


def check_options(fit, points, options):
    variety, missing = fit.variety, np.isnan(points)
    assert fit.method == options.get("method", "geometric")
    assert variety.degree == options.get("degree", variety.degree)
    assert variety.dim == options.get("dim", variety.dim)
    assert type(fit.shape).__name__.lower() == options.get("shape", "nonetype")
    assert (fit.selection is None) == bool({"shape", "degree", "terms", "start"} & set(options))
    if "through" in options:
        assert vf.distance(variety, options["through"]).max() < 1e-8
    if "terms" in options:
        symbols = [x, y, z][: variety.q]
        span = [term.as_poly(*symbols) for term in map((x**0).__mul__, options["terms"])]
        span = np.array([[t.coeff_monomial(p) for t in span] for p in variety.phi.powers], float)
        assert span @ np.linalg.lstsq(span, variety.theta)[0] == pytest.approx(variety.theta)
    if options.get("bounded") and variety.degree == 2:
        assert fit.kind in ("circle", "ellipse", "sphere", "ellipsoid")
    if not options.get("robust"):
        assert fit.inliers[~missing.any(axis=1)].all()
    if options.get("nan_policy") == "omit":
        assert np.isnan(fit.distances[[3, 7, 11]]).all() and not fit.inliers[[3, 7, 11]].any()
    if options.get("nan_policy") == "impute":
        assert np.isfinite(fit.completed[[3, 7]]).all() and fit.ambiguous[11]
    assert (fit.completed[~missing] == points[~missing]).all()


def check_uncertainty(fit):
    if fit.method != "geometric":
        with pytest.raises(vf.FitError, match='needs method="geometric"'):
            _ = fit.stderr
        return
    fields = named(fit.shape) if fit.shape else {"theta": fit.variety.theta}
    assert {k: np.shape(v) for k, v in fit.stderr.items()} == {
        k: np.shape(v) for k, v in fields.items()
    }
    flat = np.concatenate([np.ravel(v, "C" if fit.shape else "F") for v in fit.stderr.values()])
    assert flat == pytest.approx(np.sqrt(fit.cov.diagonal())) and np.isfinite(fit.cov).all()
    assert np.linalg.eigvalsh(fit.cov)[0] >= -1e-8 * fit.cov.max()
    assert (np.isnan(fit.influence.leverage) == ~fit.inliers).all()
    assert fit.position_error(fit.projections[fit.inliers][:3]).shape == (3,)


def check_reports(fit, plot):
    record = json.loads(json.dumps(fit.to_dict(), allow_nan=False))
    assert (record["misfit"], record["dof"], record["points"]) == (fit.misfit, fit.dof, COUNT)
    assert type(fit.dof) is int and type(fit.converged) is bool and fit.dof > 0
    for text in (repr(fit), fit._repr_markdown_()):
        assert f"{fit.misfit:.4g}" in text and "nan" not in text.split() and "np." not in text
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)
    if plot:
        ax = fit.plot(band=fit.method == "geometric" and (fit.variety.q, fit.variety.dim) == (2, 1))
        ax.figure.savefig(io.BytesIO(), format="raw", dpi=20)
        assert (ax.get_xlabel(), ax.get_ylabel()) == ("x", "y")
        plt.close(ax.figure)


def run_case(seed, plot):
    """Check one combination, and say which options it honoured; none if it was refused."""
    points, options = draw_case(seed)
    arrays = [points, *(value for value in options.values() if isinstance(value, np.ndarray))]
    for array in arrays:
        array.flags.writeable = False
    fit = None
    with suppress(vf.FitError):
        fit = vf.fit(points, **options)
    if fit is None:
        return set()
    check_geometry(fit, points, options)
    check_options(fit, points, options)
    if np.min(options.get("sigma", 1)) > 0:  # an exact coordinate is singular along a tangent
        check_uncertainty(fit)
    check_reports(fit, plot)
    return {"points", *options}


@pytest.mark.parametrize("block", range(4))
def test_random_combinations(block):
    seeds = range(45 * block, 45 * (block + 1))
    honoured = [run_case(seed, plot=seed % 11 == 0) for seed in seeds]
    assert sum(map(bool, honoured)) > len(seeds) / 2 and len(set().union(*honoured)) >= 10
