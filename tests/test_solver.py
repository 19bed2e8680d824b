"""The solver, against finite differences, closed forms and SciPy's general optimisers."""

import numpy as np
import pytest
import scipy

from varietyfit import solver
from varietyfit.algebraic import Cloud, taubin, up_to
from varietyfit.nearest import distance
from varietyfit.polynomials import monomials
from varietyfit.solver import Round, Span, begin, evaluate, is_minimum, minimize, solve

CONIC = monomials(2, 2)
CIRCLES = np.array(
    [[1, 0, 0, 1, 0, 0], [0, 0, 1, 0, 0, 0], [0, 0, 0, 0, 1, 0], [0, 0, 0, 0, 0, 1.0]]
).T


def arc(count, sigma, width=2.0):
    rng = np.random.default_rng(count)
    t = rng.uniform(0, 4, count)
    return np.c_[width * np.cos(t), np.sin(t)] + sigma * rng.standard_normal((count, 2))


def from_taubin(cloud, phi, basis=None):
    family = Span(phi, [taubin(cloud, phi, basis)[1]])
    return family, np.eye(len(family.owner))[:1]


def fit(cloud, phi, basis=None):
    family, start = from_taubin(cloud, phi, basis)
    return solve(family, cloud, start)


def saddle(count):
    rng = np.random.default_rng(0)
    t = rng.uniform(0, 2 * np.pi, count)
    return np.c_[np.cos(t), np.sin(t), np.cos(2 * t) / 2] + rng.normal(0, 0.01, (count, 3))


def two_quadrics(cloud):
    phi = monomials(3, 2)
    vectors = taubin(cloud, phi)[1]
    family = Span(phi, [vectors, vectors], freedom=16)
    return family, family.params_of(vectors[:, :2])


@pytest.mark.parametrize("case", ["curve", "weighted", "space curve"])
def test_gradient_agrees_with_finite_differences(case):
    cloud = Cloud.of(saddle(30) if case == "space curve" else arc(30, 0.05))
    if case == "weighted":
        root = np.eye(2)[..., None] + np.random.default_rng(0).uniform(-0.3, 0.3, (2, 2, 30))
        cloud = Cloud(cloud.frame, cloud.w, root)
    family, params = two_quadrics(cloud) if case == "space curve" else from_taubin(cloud, CONIC)

    def state(params):
        return evaluate(family, cloud, params, np.zeros((1, *cloud.w.shape)), 0.0, exact=True)

    steps = 1e-6 * np.eye(params.shape[1])
    slopes = [(state(params + h).cost - state(params - h).cost)[0] / 2e-6 for h in steps]
    np.testing.assert_allclose(2 * state(params).gradient[0], slopes, atol=1e-6)


@pytest.mark.parametrize("q", [2, 3, 5])
def test_a_hyperplane_is_the_one_that_the_svd_gives(q):
    points = np.random.default_rng(q).normal(size=(40, q)) * np.arange(1, q + 1)
    cloud, phi = Cloud.of(points), monomials(q, 1)
    solution = solve(Span(phi, [np.eye(q + 1)]), cloud, np.ones((1, q + 1)))
    assert solution.converged and solution.dof == 40 - q
    assert solution.misfit == pytest.approx(scipy.linalg.svdvals(points - points.mean(0))[-1], 1e-8)


@pytest.mark.parametrize("count", [12, 500, 40_000])
def test_a_circle_agrees_with_least_squares_on_centre_and_radius(count):
    points = arc(count, 0.05, width=1)
    expected = scipy.optimize.least_squares(
        lambda p: np.hypot(*(points - p[:2]).T) - p[2], [0, 0, 1], xtol=1e-14, ftol=1e-14
    )
    solution = fit(Cloud.of(points), CONIC, CIRCLES)
    a, _, b, _, c, _ = solution.variety.theta[:, 0]
    assert solution.converged and solution.dof == count - 3
    assert solution.misfit == pytest.approx(np.linalg.norm(expected.fun), rel=1e-7)
    np.testing.assert_allclose([-b / a / 2, -c / a / 2], expected.x[:2], atol=1e-5)


@pytest.mark.parametrize("case", ["conic", "space curve"])
def test_agrees_with_the_constrained_problem_in_slsqp(case):
    cloud = Cloud.of(arc(15, 0.05) if case == "conic" else saddle(16))
    family, start = from_taubin(cloud, CONIC) if case == "conic" else two_quadrics(cloud)
    w, p = cloud.w.ravel(), family.codim

    def constraints(x):
        feet, theta = x[: w.size].reshape(cloud.w.shape), x[w.size :].reshape(-1, p)
        gram = theta.T @ theta - np.eye(p)
        return np.r_[(theta.T @ family.phi(feet)).ravel(), gram[np.triu_indices(p)]]

    expected = scipy.optimize.minimize(
        lambda x: np.sum((x[: w.size] - w) ** 2),
        np.r_[w, np.linalg.qr(family.theta(start)[0])[0].ravel()],
        constraints={"type": "eq", "fun": constraints},
        method="SLSQP",
        options={"ftol": 1e-14, "maxiter": 300},
    )
    assert solve(family, cloud, start).cost == pytest.approx(expected.fun, rel=1e-6)


def test_weighted_line_agrees_with_a_search_over_its_angle():
    cloud = Cloud.of(arc(25, 0.1, width=5))
    root = np.eye(2)[..., None] + np.random.default_rng(0).uniform(-0.4, 0.4, (2, 2, 25))

    def cost(angle):
        normal = np.array([np.cos(angle), np.sin(angle)])
        weights = 1 / np.square(np.einsum("i,ijn->jn", normal, root)).sum(axis=0)
        heights = normal @ cloud.w
        return weights @ (heights - np.average(heights, weights=weights)) ** 2

    expected = scipy.optimize.minimize_scalar(cost, bounds=(0, np.pi), options={"xatol": 1e-10})
    solution = fit(Cloud(cloud.frame, cloud.w, root), monomials(2, 1))
    assert solution.cost == pytest.approx(expected.fun, rel=1e-8)


def test_neither_chunks_nor_batches_change_the_sums(monkeypatch):
    cloud = Cloud.of(arc(100, 0.02))
    family, start = from_taubin(cloud, CONIC)
    starts = family.tidy(start + 0.02 * np.eye(6)[1:4])
    together = begin(family, cloud, starts, 1e-9)
    monkeypatch.setattr(solver, "chunks", lambda *_: [slice(0, 7), slice(7, 100)])
    for k in range(3):
        alone = begin(family, cloud, starts[k : k + 1], 1e-9)
        np.testing.assert_allclose(alone.normal[0], together.normal[k], rtol=1e-3, atol=1e-3)
        np.testing.assert_allclose(alone.cost[0], together.cost[k], rtol=1e-2)


def test_samples_lead_to_the_minimum_on_all_points():
    points = arc(20_000, 0.05)
    cloud = Cloud.of(points)
    family, start = from_taubin(cloud, CONIC)
    raced = solve(family, cloud, start + 0.3 * np.eye(6)[1:])
    assert raced.converged and raced.misfit == pytest.approx(fit(cloud, CONIC).misfit, rel=1e-7)
    assert raced.misfit == pytest.approx(np.linalg.norm(distance(raced.variety, points)), rel=1e-9)


def test_no_step_raises_the_cost_and_a_stopped_search_is_no_minimum():
    cloud = Cloud.of(arc(30, 0.1))
    family, start = from_taubin(cloud, CONIC)
    first = begin(family, cloud, family.tidy(start + 0.3 * np.eye(6)[1]), 0.05)
    states = [minimize(family, cloud, first, 1e-10, limit) for limit in (0, 1, 2, 3, 50)]
    assert (np.diff([state.cost[0] for state in states]) <= 0).all()
    assert not is_minimum(states[1], 1e-9) and is_minimum(states[-1], 1e-9)


def test_converged_is_false_when_the_steps_run_out(monkeypatch):
    monkeypatch.setattr(solver, "minimize", lambda family, cloud, state, *_, **__: state)
    assert not fit(Cloud.of(arc(30, 0.1)), CONIC).converged


def test_a_family_with_no_real_points_costs_infinity():
    family = Span(CONIC, [CIRCLES @ [[1], [0], [0], [1]]])  # x² + y² + 1
    solution = solve(family, Cloud.of(arc(10, 0.1)), np.ones((1, 1)))
    assert solution.cost == np.inf and not solution.converged


def test_params_of_inverts_theta():
    phi, rng = monomials(3, 2), np.random.default_rng(0)
    family = Span(phi, [up_to(phi, 1), rng.normal(size=(10, 7))])
    params = family.tidy(rng.normal(size=(1, 11)))
    np.testing.assert_allclose(family.params_of(3 * family.theta(params)[0]), params)


@pytest.mark.parametrize("bend", [1, -0.3, 1e-12, 0])
def test_the_closed_form_agrees_with_projection_as_a_circle_straightens(bend):
    cloud, params = Cloud.of(arc(30, 0.05)), np.array([[bend, 0.6, 0.8, -0.2]])
    quick, slow = (
        evaluate(kind(CONIC, [CIRCLES]), cloud, params, np.zeros((1, 2, 30)), 0.0, exact=True)
        for kind in (Round, Span)
    )
    for ours, expected in zip(quick, slow, strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-7, atol=1e-8)


def test_the_closed_form_is_only_for_round_noise():
    cloud, family = Cloud.of(arc(30, 0.05)), Round(CONIC, [CIRCLES])
    oval = Cloud(cloud.frame, cloud.w, np.diag([1, 0.5])[..., None].repeat(30, axis=2))
    start = np.array([[1.0, 0, 0, -1]])
    expected = solve(Span(CONIC, [CIRCLES]), oval, start).misfit
    assert solve(family, oval, start).misfit == pytest.approx(expected)
    assert solve(family, cloud, start).misfit != pytest.approx(expected, rel=0.05)
