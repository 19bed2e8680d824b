# Tangled from notebooks/2c_framework_varieties.py. Edit that, then run `make notebooks`.
"""The model: the set of real points at which some polynomials vanish."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import log2, log10
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from varietyfit.points import EPS, Array, FitError, Frame, Mask, as_points, as_real
from varietyfit.polynomials import Monomials, binomial_table, jet, monomials, substitution, unpack

if TYPE_CHECKING:
    import sympy

EMPTY = "The variety has no real points that could be found: check the signs in its equations."


def orthonormal(columns: Array) -> tuple[Array, Array]:
    """Orthonormal columns Θ with the same span, and the matrix Q such that Θ = columns @ Q.

    The first entry of each column of Θ that is not negligible is positive.
    """
    size = np.abs(columns).max(axis=0)
    theta, triangle = np.linalg.qr(columns / size)
    first = (np.abs(theta) > 1e-9).argmax(axis=0)
    signs = np.sign(theta[first, np.arange(theta.shape[1])])
    return theta * signs + 0.0, np.linalg.pinv(triangle, rcond=0) * signs / size[:, None]


def vanishes(phi: Monomials, theta: Array, w: Array) -> Mask:
    """Is R(w) = 0 as far as rounding can tell? One answer for each column of w."""
    powers = phi(w)
    noise = 8 * phi.degree * EPS * (np.abs(theta.T) @ np.abs(powers)) + EPS**2
    return np.asarray((np.abs(theta.T @ powers) <= noise).all(axis=0))


def shortest_step(values: Array, gradients: Array, hessians: Array, rank: int | None) -> Array:
    """The shortest steps (q, N) that cancel R's linear part, damped where a gradient is weak."""
    if len(values) == 1:
        squares = (gradients[0] ** 2).sum(axis=0)
        return np.asarray(gradients[0] * (values / np.where(squares > 1e-200, squares, np.inf)))
    mix, slopes, directions = np.linalg.svd(gradients.transpose(2, 0, 1), full_matrices=False)
    residuals = np.einsum("npk,pn->nk", mix, values)
    bends = np.linalg.norm(
        mix.mT @ hessians.reshape(len(values), -1, len(mix)).transpose(2, 0, 1), axis=2
    )
    damping = np.abs(residuals) * bends / 2 + (1e-10 * slopes[:, :1]) ** 2 + 1e-200
    lengths = residuals * slopes / (slopes**2 + damping)
    return np.asarray(np.einsum("nk,nki->in", lengths[:, :rank], directions[:, :rank]))


def settle(phi: Monomials, theta: Array, w: Array, rank: int | None = None) -> tuple[Array, Mask]:
    """Move columns onto the variety by shortest Gauss-Newton steps, and say which arrived.

    With a `rank`, only that many combinations of the equations, the steepest, need to hold.
    """
    table, w = jet(phi, theta), w.copy()
    arrived, moving = np.zeros(w.shape[1], dtype=bool), np.arange(w.shape[1])
    for _ in range(100):
        if not len(moving):
            break
        here = w[:, moving]
        values, gradients, hessians = unpack(table @ phi(here), phi.q)
        step, size = shortest_step(values, gradients, hessians, rank), 1 + np.abs(here).max(axis=0)
        left = np.abs(step) if rank else np.abs(values) / (np.abs(gradients).max(axis=1) + 1e-200)
        arrived[moving] = vanishes(phi, theta, here) | (left < 1e-13 * size).all(axis=0)
        w[:, moving] = here - np.clip(step, -size, size) * ~arrived[moving]
        moving = moving[~arrived[moving] & (size < 1e8)]
    return w, arrived


def local_dimension(phi: Monomials, theta: Array, point: Array) -> int:
    """Shake a point of the variety, let it settle again, and count the directions it moved in."""
    reach = 1e-3 * (1 + np.abs(point).max())
    shaken = reach * np.random.default_rng(0).standard_normal((phi.q, 8 * phi.q))
    w, arrived = settle(phi, theta, point[:, None] + shaken)
    moves = w - point[:, None]
    arrived &= np.linalg.norm(moves, axis=0) < 2 * np.linalg.norm(shaken, axis=0)
    moves = np.where(arrived, moves, 0) / (reach * np.sqrt(8 * phi.q))
    return int((np.linalg.svd(moves, compute_uv=False) > 0.25).sum())


def shift_exactly(phi: Monomials, theta: Any, shift: Sequence[Fraction], scale: Fraction) -> Any:
    """`substitution` applied in rational arithmetic, to an object array of Fractions."""
    weights, rest = binomial_table(phi)
    powers = (np.array(shift, dtype=object) ** np.array(phi.powers, dtype=object)).prod(axis=1)
    result = np.zeros(theta.shape, dtype=object)
    for a, b in zip(*weights.nonzero(), strict=True):
        result[a] += theta[b] * (int(weights[a, b]) * powers[rest[a, b]])
    return result * scale ** phi.degrees.astype(object)[:, None]


def natural_scale(phi: Monomials, theta: Array) -> float:
    """A power of two near the length at which R's lower terms balance its highest."""
    sizes = np.array([np.abs(theta[phi.degrees == k]).max(axis=0) for k in range(phi.degree + 1)])
    lengths = [
        (log2(size[k]) - log2(size[top])) / (top - k)
        for size in sizes.T
        for *lower, top in [np.flatnonzero(size)]
        for k in lower
    ]
    return float(2.0 ** round(max(lengths, default=0)))


def natural_frame(phi: Monomials, exact: Any) -> tuple[Frame, Array]:
    """A frame for equations that came without data, and their coefficients in it.

    The centre moves only if that shrinks the variety's scale a great deal, as it does for a
    small circle far from the origin. Completing the square finds it, in any degree.
    """
    theta, below_top = exact.astype(float), phi.degrees == phi.degree - 1
    slopes = (phi.derivatives @ theta)[:, below_top].reshape(phi.q, -1)
    center = np.linalg.lstsq(slopes.T, -theta[below_top].ravel())[0]
    shifted = shift_exactly(phi, exact, list(map(Fraction, center)), Fraction(1)).astype(float)
    if 8 * natural_scale(phi, shifted) < natural_scale(phi, theta) and phi.degree > 1:
        theta = shifted
    else:
        center = np.zeros(phi.q)
    scale = natural_scale(phi, theta)
    theta = theta * scale ** phi.degrees[:, None]
    return Frame(center, scale), theta / 2.0 ** np.round(np.log2(np.abs(theta).max(axis=0)))


def read_polynomials(exprs: Any, variables: Any = None) -> tuple[Monomials, Any, tuple[str, ...]]:
    """SymPy polynomials as monomials, exact coefficients (n, count) and the variables' names."""
    import sympy

    exprs = list(exprs) if np.iterable(exprs) and not isinstance(exprs, str) else [exprs]
    try:  # strict: text is refused, never evaluated
        exprs = [sympy.sympify(expr, strict=True) for expr in exprs]
        exprs = [(e.lhs - e.rhs if e.is_Equality else e).as_expr() for e in exprs]
    except (sympy.SympifyError, AttributeError):
        raise FitError("Give polynomials as SymPy expressions, such as x**2 + y**2 - 1.") from None
    symbols = {str(symbol): symbol for expr in exprs for symbol in expr.free_symbols}
    names = tuple(sorted(symbols) if variables is None else map(str, variables))
    if not exprs or not names or len(set(names)) < len(names):
        raise FitError("Give at least one polynomial, in variables with distinct names.")
    if unknown := sorted(set(symbols) - set(names)):
        raise FitError(f"{', '.join(unknown)} is not among the variables {', '.join(names)}.")
    generators = [symbols.get(name, sympy.Symbol(name)) for name in names]
    try:
        terms = [
            {power: Fraction(str(sympy.Rational(c if c.is_Number else c.evalf(30))))
             for power, c in sympy.Poly(expr, *generators).terms()}
            for expr in exprs
        ]  # fmt: skip
    except (sympy.PolynomialError, TypeError):
        raise FitError(f"Not all of {exprs} are polynomials with real coefficients.") from None
    phi = monomials(len(names), max(1, *(sum(power) for term in terms for power in term)))
    exact = [[term.get(power, Fraction(0)) for term in terms] for power in phi.powers]
    return phi, np.array(exact, dtype=object), names


def default_names(q: int) -> tuple[str, ...]:
    """x, y, z where they suffice, else the paper's w1, w2, ..."""
    return ("x", "y", "z")[:q] if q <= 3 else tuple(f"w{j + 1}" for j in range(q))


@dataclass(frozen=True, eq=False, repr=False)
class Variety:
    """The real solutions of p polynomial equations in q variables: the paper's ker(R), (2).

    Make one with `from_equations` or `from_theta`, or take it from a fit. It keeps its
    `coefficients` in a `frame` near the data, and all computing is done there.

    Examples
    --------
    >>> from sympy.abc import x, y
    >>> circle = Variety.from_equations(x**2 + y**2 - 1)
    >>> circle.dim, circle.degree
    (1, 2)
    """

    phi: Monomials
    coefficients: Array  # (n, p), in the frame
    frame: Frame
    known_dim: int | None = None
    names: tuple[str, ...] | None = None

    @staticmethod
    def from_equations(exprs: Any, variables: Any = None) -> "Variety":
        """From one SymPy polynomial or a list; `variables` are sorted by name by default."""
        phi, exact, names = read_polynomials(exprs, variables)
        return from_coefficients(phi, exact, names)

    @staticmethod
    def from_theta(theta: ArrayLike, q: int, degree: int) -> "Variety":
        """From the paper's Θ, (n,) or (n, p), in the order of (14) and the user's coordinates."""
        phi, columns = monomials(q, degree), as_real(theta, "theta")
        if columns.shape[:1] != (phi.n,) or not np.isfinite(columns).all():
            raise FitError(f"theta needs {phi.n} finite rows for degree {degree} in {q} variables.")
        return from_coefficients(phi, np.frompyfunc(Fraction, 1, 1)(columns.reshape(phi.n, -1)))

    @property
    def q(self) -> int:
        """The number of variables."""
        return self.phi.q

    @property
    def degree(self) -> int:
        """The highest total degree of the equations."""
        return self.phi.degree

    @property
    def variables(self) -> tuple[str, ...]:
        """The variables' names, in the order of the points' columns."""
        return self.names or default_names(self.q)

    @cached_property
    def dim(self) -> int:
        """The real dimension: along the data for a fit, else that of the largest piece found."""
        return real_dimension(self) if self.known_dim is None else self.known_dim

    @cached_property
    def _normalized(self) -> tuple[Array, Array]:
        with np.errstate(all="ignore"):
            back = substitution(
                self.phi, -self.frame.center / self.frame.scale, 1 / self.frame.scale
            )
        if not np.isfinite(back).all():
            raise FitError("The coefficients overflow in these units: use equations() instead.")
        return orthonormal(back @ self.coefficients)

    @property
    def theta(self) -> Array:
        """Θ, (n, p), with orthonormal columns, in the order of (14) and the user's coordinates."""
        return self._normalized[0].copy()

    def enter(self, points: ArrayLike) -> Array:
        """Check that points (N, q), or one point, belong to this space; give them in the frame."""
        array = as_real(points, "the points")
        array = as_points(array[None] if array.shape == (self.q,) else array)
        if array.shape[1] != self.q:
            hint = " The array looks transposed: pass points.T." * (len(array) == self.q)
            raise FitError(f"The points need {self.q} coordinates, not {array.shape[1]}.{hint}")
        w = self.frame.enter(array)
        if np.abs(w).max() > 10.0 ** (100 / self.degree):
            raise FitError("Some points are so far away that their powers overflow: remove them.")
        return w

    def __call__(self, points: ArrayLike) -> Array:
        """The residuals Θᵀφ(w) of (12), one row for each point: (N, p)."""
        return self.phi(self.enter(points)).T @ (self.coefficients @ self._normalized[1])

    def equations(self) -> "list[sympy.Expr]":
        """The polynomials in the user's coordinates, with enough digits to hold the model."""
        return write_polynomials(self)

    def __repr__(self) -> str:
        return "\n".join([describe(self), *(f"  {side} = 0" for side in shown(self, str))])

    def _repr_markdown_(self) -> str:
        return typeset(self)


def from_coefficients(phi: Monomials, exact: Any, names: tuple[str, ...] | None = None) -> Variety:
    """A variety from exact coefficients, without the equations that repeat earlier ones."""
    exact = exact[:, (exact != 0).any(axis=0)]
    if not exact.size:
        raise FitError("The equation 0 = 0 holds everywhere: give a nonzero polynomial.")
    frame, theta = natural_frame(phi, exact)
    ranks = [np.linalg.matrix_rank(theta[:, : j + 1]) for j in range(theta.shape[1])]
    return Variety(phi, theta[:, np.diff(ranks, prepend=0) > 0], frame, names=names)


def scatter_on(variety: Variety, count: int = 256) -> Array:
    """Some columns on the variety, in its frame, settled from seeded points at many scales."""
    rng = np.random.default_rng(0)
    seeds = rng.standard_normal((variety.q, count)) * 10 ** rng.uniform(-1, 1, count)
    w, arrived = settle(variety.phi, variety.coefficients, seeds)
    return w[:, arrived]


def real_dimension(variety: Variety) -> int:
    """The largest local dimension that more than one probe finds; one may sit on a crossing."""
    found = scatter_on(variety)
    if not found.size:
        raise FitError(EMPTY)
    phi, theta = variety.phi, variety.coefficients
    if theta.shape[1] == 1:  # a polynomial that changes sign must vanish on a whole wall
        nearby = found + 1e-2 * np.random.default_rng(0).standard_normal(found.shape)
        values = (theta.T @ phi(nearby))[:, ~vanishes(phi, theta, nearby)]
        if (values < 0).any() and (values > 0).any():
            return phi.q - 1
    central = found[:, np.abs(found).max(axis=0) <= 2 + 2 * np.abs(found).max(axis=0).min()]
    dims = sorted(local_dimension(phi, theta, point) for point in central.T[:24])
    return min(dims[-2:][0], phi.q - 1)


def echelon(theta: Array) -> Array:
    """The same equations, recombined so that each has a monomial that the others lack."""
    rows, remaining = [], np.linalg.qr(theta)[0]
    for _ in range(theta.shape[1]):
        lengths = np.linalg.norm(remaining, axis=1)
        rows.append(row := int((lengths > 0.3 * lengths.max()).argmax()))
        remaining = (
            remaining - np.outer(remaining @ remaining[row], remaining[row]) / lengths[row] ** 2
        )
    return np.asarray(theta @ np.linalg.inv(theta[rows]), dtype=float)


def write_polynomials(variety: Variety, digits: int = 15) -> "list[sympy.Expr]":
    """Expand the equations exactly, drop terms that are only rounding, and make each monic."""
    import sympy

    phi, frame = variety.phi, variety.frame
    theta = echelon(variety.coefficients)
    blur = 1e3 * EPS * np.abs(theta).max(axis=0)
    scale = Fraction(frame.scale)
    shift = [-Fraction(c) / scale for c in frame.center]
    exact = np.frompyfunc(Fraction, 1, 1)(np.where(np.abs(theta) > blur, theta, 0))
    exact = shift_exactly(phi, exact, shift, 1 / scale)
    if (offset := frame.roundoff / EPS) < 10:
        near_origin = substitution(phi, -frame.center / frame.scale)
        exact[np.abs(near_origin @ theta) < np.abs(near_origin).sum(axis=1)[:, None] * blur] = 0
    digits += int(phi.degree * log10(offset))  # far from the origin the terms nearly cancel
    symbols = [sympy.Symbol(name) for name in variety.variables]
    by_degree = np.argsort(-phi.degrees, kind="stable")
    polynomials = []
    for column, in_frame in zip(exact.T, np.abs(theta.T), strict=True):
        top = next(phi.degrees[row] for row in by_degree if column[row])
        sizes = in_frame * (phi.degrees == top)
        lead = column[np.argmax(sizes > 0.11 * sizes.max())]
        terms = []
        for power, coefficient in zip(phi.powers, column, strict=True):
            number = sympy.Float(sympy.Rational(coefficient / lead), digits)
            rounded = sympy.Float(str(number), digits)
            number = sympy.Integer(rounded) if abs(float(rounded)) == 1 else number
            terms.append(sympy.Mul(number, *(s**e for s, e in zip(symbols, power, strict=True))))
        polynomials.append(sympy.Add(*terms))
    return polynomials


def kind_of(dim: int, q: int) -> str:
    """What to call a variety of this dimension, and where it lies."""
    name = {0: "set of points", 1: "curve", 2: "surface"}.get(dim, f"{dim}-dimensional variety")
    return f"{name} in {({2: 'the plane', 3: 'space'}).get(q, f'{q} dimensions')}"


def describe(variety: Variety) -> str:
    """One line on a variety's complexity."""
    try:
        kind = kind_of(variety.dim, variety.q)
    except FitError:
        kind = "variety with no real points"
    p = variety.coefficients.shape[1]
    return f"A {kind}, of degree {variety.degree}" + f", with {p} equations" * (p > 1)


def shown(variety: Variety, printer: Any) -> list[str]:
    """The first few equations, to five digits and with the highest terms first."""
    import sympy

    polynomials = write_polynomials(variety, digits=5)[:6]
    if printer is str:
        return [sympy.sstr(each, order="grlex", full_prec=False) for each in polynomials]
    return [printer(each, order="grlex") for each in polynomials]


def typeset(variety: Variety) -> str:
    """Markdown with the equations as mathematics. Names that are not plain words stay text."""
    import sympy

    legend = ""
    if not all(name.isascii() and name.isalnum() for name in variety.variables):
        pairs = zip(default_names(variety.q), variety.variables, strict=True)
        legend = ", ".join(f"{letter} = {name!r}" for letter, name in pairs)
        legend = f"<pre>{html.escape(legend)}</pre>"
        variety = Variety(variety.phi, variety.coefficients, variety.frame, variety.known_dim)
    lines = [f"${side} = 0$" for side in shown(variety, sympy.latex)]
    return "\n\n".join([describe(variety), *lines, legend]).strip()


def named_curve(name: str) -> Variety:
    """One of the paper's seven curves, by name.

    Examples
    --------
    >>> named_curve("folium")
    A curve in the plane, of degree 3
      x**3 + y**3 - 3.0*x*y = 0
    """
    from sympy.abc import x, y

    curves = {
        "parabola": x**2 - y + 1,
        "hyperbola": x**2 - y**2 - 1,
        "cissoid": y**2 * (1 + x) - (1 - x) ** 3,
        "folium": x**3 + y**3 - 3 * x * y,
        "eight": y**2 - x**2 + x**4,
        "limacon": x**2 + y**2 - (4 * x**2 - 2 * x + 4 * y**2) ** 2,
        "rose": (x**2 + y**2) ** 3 - 4 * x**2 * y**2,
    }
    if name not in curves:
        raise FitError(f"There is no curve named {name!r}: choose from {', '.join(curves)}.")
    return Variety.from_equations(curves[name])
