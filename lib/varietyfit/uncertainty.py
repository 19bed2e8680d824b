# Tangled from notebooks/5b_properties_sensitivity.py. Edit that, then run `make notebooks`.
"""How sure is a geometric fit? First-order covariances, confidence bands and influence."""

from collections.abc import Iterator
from numbers import Real

import numpy as np

from varietyfit.algebraic import Cloud
from varietyfit.points import EPS, Array, FitError, chunks
from varietyfit.polynomials import jet
from varietyfit.projection import columns
from varietyfit.solver import Solution, linearize


def noise_level(solution: Solution) -> float:
    """The estimate misfit / sqrt(dof) of σ; NaN if no degree of freedom is left to estimate it."""
    return solution.misfit / solution.dof**0.5 if solution.dof > 0 else np.nan


def noise_in_frame(solution: Solution, sigma: float | None) -> float:
    """Check a σ in the user's units, or estimate it if it is None, and give it in the frame's."""
    if sigma is None:
        if solution.dof < 1:
            raise FitError(
                "The model passes through these few points whatever their noise, so the noise "
                "cannot be estimated: add points, or give sigma."
            )
        sigma = noise_level(solution)
    elif isinstance(sigma, bool) or not isinstance(sigma, Real) or not 0 <= sigma < np.inf:
        raise FitError(f"sigma must be one finite number, 0 or more, not {sigma!r}.")
    return float(sigma) / solution.cloud.frame.scale


def jacobians(solution: Solution, cloud: Cloud, u: Array) -> Iterator[tuple[Array, Array]]:
    """Residuals (c, N) and their Jacobian (k, c, N) at the feet u, for one chunk after another."""
    family, params = solution.family, solution.params[None]
    table = jet(family.phi, family.theta(params))
    for part in chunks(len(cloud), family.phi.n):
        task = cloud.w[:, part], columns(cloud.root, part), u[None, :, part]
        residuals, _, jacobian = linearize(family, params, table, *task)
        yield residuals[0], jacobian[0]


def modes(solution: Solution) -> Array:
    """A matrix B, (k, freedom), with B Bᵀ = (JᵀJ)⁺: independent ways for the fit to be wrong."""
    freedom, count = solution.family.freedom, len(solution.params)
    if not np.isfinite(solution.normal.sum() + solution.cost):
        raise FitError("The fit found no real model, so it has no uncertainty: try another model.")
    _, squares, directions = np.linalg.svd(solution.normal, hermitian=True)
    singular = np.sqrt(squares)
    if singular[freedom - 1] < 1e-4 * singular[0]:  # JᵀJ has lost half its digits: go back to J
        triangle = np.zeros((count, count))
        for _, jacobian in jacobians(solution, solution.cloud, solution.u):
            rows = np.hstack([triangle.T, jacobian.reshape(count, -1)]).T
            triangle = np.linalg.qr(rows, mode="r")
        _, singular, directions = np.linalg.svd(triangle)
    if not singular[freedom - 1] > 100 * EPS * singular[0]:
        raise FitError(
            "The points leave some of the model's parameters undetermined, so their uncertainty "
            "is infinite: add points in other places, or choose a simpler model."
        )
    return np.asarray(directions[:freedom].T / singular[:freedom])


def parameter_covariance(solution: Solution, sigma: float | None = None) -> Array:
    """The first-order covariance σ² (JᵀJ)⁺ of `solution.params`, (k, k), of rank `freedom`.

    `sigma` is in the user's units, and is estimated if None. Where parameters are redundant, those
    combinations that leave the variety alone are held still. That choice does not affect the
    covariance G C Gᵀ of any quantity, with Jacobian G, that depends on the variety alone.
    """
    root = noise_in_frame(solution, sigma) * modes(solution)
    return root @ root.T
