"""The general-purpose peers, each set up as well as we know how. Set-up is not timed."""

import numpy as np
import odrpack
import scipy.optimize

from varietyfit.algebraic import Cloud, taubin
from varietyfit.geometric import coefficients_in
from varietyfit.polynomials import monomials
from varietyfit.variety import Variety


def prepared(points, degree, guess=None):
    """Normalised points, the monomials, and a start: the guess, or else Taubin's fit."""
    cloud, phi = Cloud.of(points), monomials(points.shape[1], degree)
    theta = (taubin(cloud, phi)[1] if guess is None else coefficients_in(guess, cloud, phi))[:, 0]
    return cloud, phi, theta / np.linalg.norm(theta)


def odr(points, degree, guess=None):
    """A call of odrpack's implicit model with analytic Jacobians, which returns its variety."""
    cloud, phi, start = prepared(points, degree, guess)
    fixed = np.arange(phi.n) == np.abs(start).argmax()  # one coefficient sets the scale

    def call():
        result = odrpack.odr_fit(
            lambda w, theta: theta @ phi(w),
            cloud.w,
            np.zeros(len(points)),
            start,
            task="implicit-ODR",
            fix_beta=fixed,
            jac_beta=lambda w, theta: phi(w),
            jac_x=lambda w, theta: phi.derivatives @ theta @ phi(w),
            maxit=500,
        )
        return Variety(phi, result.beta[:, None], cloud.frame, phi.q - 1)

    return call


def slsqp(points, degree):
    """A call of SLSQP on the paper's formulation, with feet and coefficients all unknown."""
    cloud, phi, start = prepared(points, degree)
    w, size = cloud.w.ravel(), cloud.w.size

    def constraints(x):
        theta = x[size:]
        return np.append(theta @ phi(x[:size].reshape(phi.q, -1)), theta @ theta - 1)

    def call():
        result = scipy.optimize.minimize(
            lambda x: np.sum((x[:size] - w) ** 2),
            np.concatenate([w, start]),
            method="SLSQP",
            constraints={"type": "eq", "fun": constraints},
            options={"maxiter": 500, "ftol": 1e-10},
        )
        return Variety(phi, result.x[size:, None], cloud.frame, phi.q - 1)

    return call
