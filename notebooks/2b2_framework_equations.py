# %% [markdown]
# # 2b2 · Equations in and out
#
# *A first reading can skip this chapter. It converts SymPy's formulas to our vectors of
# coefficients and back, and [2c](2c_framework_varieties.ipynb) needs only to know that this can be
# done.*
#
# A surveyor gives us a circle of radius 2 cm, centred 512 km east and 5,412 km north of a map's
# origin. What is left of it once its equation is multiplied out in floating point?

# %%
import matplotlib.pyplot as plt
import numpy as np
import sympy
from sympy.abc import x, y, z

east, north, radius = 512_345, 5_412_345, sympy.Rational(2, 100)
circle = sympy.expand((x - east) ** 2 + (y - north) ** 2 - radius**2)
dx, dy = np.meshgrid(*[np.linspace(-0.1, 0.1, 121)] * 2)
values = sympy.lambdify((x, y), circle)(east + dx, north + dy)

_, ax = plt.subplots(figsize=(5.6, 3.4), dpi=90, layout="constrained")
ax.contourf(dx, dy, values <= 0, levels=[0.5, 1.5], colors="#e3a9a4")
ax.fill([], [], color="#e3a9a4", label="computed $R \\leq 0$")
ax.add_patch(plt.Circle((0, 0), 0.02, fill=False, lw=1.6, label="the circle"))
ax.set(xlabel="metres east of the centre", ylabel="metres north of the centre", aspect="equal")
ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
plt.show()
assert np.hypot(dx, dy)[values <= 0].max() > 0.04

# %% [markdown]
# The shaded set should be the disc. It is a pattern of rounding errors, more than twice as wide.
# The constant term has fourteen digits before the decimal point, and the squared radius is in the
# fourth after it: eighteen in all, where a float keeps sixteen. So an equation has to reach its
# frame ([2a](2a_framework_data.ipynb)) *before* it is rounded. None of this is in the paper, whose
# curves all lie near the origin.
#
# **Goals.** Read polynomials without rounding. Find a frame for an equation that comes with no
# data. Write coefficients back as formulas that a person can read and a program can trust.
#
# **Prerequisites.** Frames ([2a](2a_framework_data.ipynb)); coefficient vectors and the
# substitution matrix ([2b](2b_framework_polynomials.ipynb)).
#
# ## Reading
#
# Cells that begin with `# export` are the library's source: after you edit one, saving, `make
# notebooks` and a kernel restart carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.equations
"""Equations as formulas: reading them from SymPy without rounding, and writing them back."""

import re
from collections.abc import Sequence
from fractions import Fraction
from math import floor, log2, log10
from typing import TYPE_CHECKING, Any

import numpy as np

from varietyfit.points import EPS, Array, FitError, Frame
from varietyfit.polynomials import Monomials, binomial_table, monomials, substitution

if TYPE_CHECKING:
    import sympy

# %% [markdown]
# First the variables. Their order decides which column of the data is which, so it must be
# predictable: the order that the user gives, or else by name, with `w2` before `w10`.


# %%
# export to varietyfit.equations
def read_names(found: set[str], variables: Any) -> tuple[str, ...]:
    """The variables' names in order, given those found in the equations and the user's list."""
    if variables is None:
        variables = sorted(found, key=lambda s: (re.sub(r"\d+", lambda m: m[0].zfill(9), s), s))
    if isinstance(variables, str | set | frozenset) or not np.iterable(variables):
        raise FitError("Give the variables as a list, such as [x, y], in the order of the columns.")
    names = tuple(map(str, variables))
    if not names or len(set(names)) < len(names):
        raise FitError("Give at least one polynomial, in variables with distinct names.")
    if unknown := sorted(found - set(names)):
        raise FitError(f"The variables {', '.join(names)} leave out {', '.join(unknown)}: add it.")
    return names


def default_names(q: int) -> tuple[str, ...]:
    """x, y, z where they suffice, else the paper's w1, w2, ..."""
    return ("x", "y", "z")[:q] if q <= 3 else tuple(f"w{j + 1}" for j in range(q))


# %% [markdown]
# Every coefficient becomes a `Fraction`. A float is a fraction already, and a number such as $\sqrt
# 2$ gets fifty digits. Text is refused: SymPy would read it by running it as a program.


# %%
# export to varietyfit.equations
def read_polynomials(exprs: Any, variables: Any = None) -> tuple[Monomials, Any, tuple[str, ...]]:
    """SymPy polynomials as monomials, exact coefficients (n, count) and the variables' names."""
    import sympy

    exprs = list(exprs) if np.iterable(exprs) and not isinstance(exprs, str) else [exprs]
    try:  # strict: text is refused, never evaluated
        exprs = [sympy.sympify(expr, strict=True) for expr in exprs]
        exprs = [(e.lhs - e.rhs if e.is_Equality else e).as_expr() for e in exprs]
        symbols = {str(symbol): symbol for expr in exprs for symbol in expr.free_symbols}
    except (sympy.SympifyError, AttributeError):
        raise FitError("Give polynomials as SymPy expressions, such as x**2 + y**2 - 1.") from None
    names, terms = read_names(set(symbols), variables), []
    for expr in exprs:
        try:  # floats become fractions first, or multiplying out would round them
            exact = expr.xreplace({c: sympy.Rational(c) for c in expr.atoms(sympy.Float)})
            poly = sympy.Poly(exact, *(symbols.get(name, sympy.Symbol(name)) for name in names))
            numbers = [sympy.Rational(c if c.is_Number else c.evalf(50)) for c in poly.coeffs()]
        except (sympy.PolynomialError, TypeError):
            raise FitError(f"{expr} is not a polynomial with real coefficients.") from None
        terms.append({power: Fraction(c.p, c.q) for power, c in zip(poly.monoms(), numbers)})
    phi = monomials(len(names), max([1, *(sum(power) for term in terms for power in term)]))
    rows = [[term.get(power, Fraction(0)) for term in terms] for power in phi.powers]
    return phi, np.array(rows, dtype=object), names


# %%
phi, exact, names = read_polynomials(circle)
print(names, *exact.ravel(), sep="  ")
assert exact[-1, 0] == east**2 + north**2 - Fraction(4, 10_000)

# %% [markdown]
# ## A frame for an equation
#
# The substitution $w = c + s u$ of [2b](2b_framework_polynomials.ipynb) works in fractions too.


# %%
# export to varietyfit.equations
def as_fractions(values: Any) -> Any:
    """An array of floats as an object array of the very same numbers, as Fractions."""
    return np.frompyfunc(Fraction, 1, 1)(values)


def shift_exactly(phi: Monomials, theta: Any, shift: Sequence[Fraction], scale: Fraction) -> Any:
    """`substitution` applied in rational arithmetic, to an object array of Fractions."""
    weights, rest = binomial_table(phi)
    powers = (np.array(shift, dtype=object) ** np.array(phi.powers, dtype=object)).prod(axis=1)
    result = np.zeros(theta.shape, dtype=object)
    for a, b in zip(*weights.nonzero(), strict=True):
        result[a] += theta[b] * (int(weights[a, b]) * powers[rest[a, b]])
    return result * np.array([[scale**k] for k in phi.degrees.tolist()])


# %% [markdown]
# But which $s$? If $a_k$ is the size of the terms of degree $k$, then at distance $r$ from the
# origin they contribute about $a_k r^k$. The highest terms, of degree $d$, drown the others unless
#
# $$r \lesssim \max_{k < d}\, (a_k / a_d)^{1/(d-k)},$$
#
# so whatever is interesting happens within that radius. We round it to a power of two, by which
# floats multiply exactly. If all terms have one degree, the variety is a cone and has no scale; we
# then return zero.


# %%
# export to varietyfit.equations
def natural_scale(phi: Monomials, exact: Any) -> float:
    """A power of two near the length at which R's lower terms balance its highest."""
    lengths = []
    for column in np.abs(exact.T):
        sizes = [column[phi.degrees == k].max() for k in range(phi.degree + 1)]
        *lower, (top, highest) = [
            (k, log2(size.numerator) - log2(size.denominator))
            for k, size in enumerate(sizes)
            if size
        ]
        lengths += [(size - highest) / (top - k) for k, size in lower]
    return float(2.0 ** np.clip(round(max(lengths)), -1000, 1000)) if lengths else 0.0


# %% [markdown]
# And which $c$? We complete the square, in any degree. A shift by $c$ adds $c \cdot \nabla$ of the
# terms of degree $d$ to those of degree $d - 1$, so making the latter small is linear least
# squares. A direction on which the highest terms do not depend, as $y$ in $x^2 - y$, is left to the
# next degree down.


# %%
# export to varietyfit.equations
def complete_the_square(phi: Monomials, exact: Any) -> list[Array]:
    """Ever better guesses at the variety's centre, from its terms of ever lower degree."""
    centers, free = [np.zeros(phi.q)], np.eye(phi.q)
    for k in range(phi.degree, 0, -1):
        if not free.size:
            break
        shifted = shift_exactly(phi, exact, as_fractions(centers[-1]), Fraction(1))
        size = np.abs(shifted[phi.degrees == k]).max(axis=0)
        theta = shifted[:, size > 0] / size[size > 0]
        theta, below = np.clip(theta, -1e150, 1e150).astype(float), phi.degrees == k - 1
        slopes = (phi.derivatives @ theta)[:, below].reshape(phi.q, -1).T @ free
        u, strengths, vt = np.linalg.svd(slopes)
        rank = int((strengths > 1e-9).sum())
        step = -theta[below].ravel() @ u[:, :rank] / strengths[:rank] @ vt[:rank]
        if step.any():
            centers.append(centers[-1] + free @ step)
        free = free @ vt[rank:].T
    return centers[1:]


# %% [markdown]
# We move only for a large gain, so that a curve near the origin keeps its simple coefficients.
# Rounding comes last of all.


# %%
# export to varietyfit.equations
def natural_frame(phi: Monomials, exact: Any) -> tuple[Frame, Array]:
    """A frame for equations that came without data, and their coefficients in it."""
    center, scale, best = np.zeros(phi.q), natural_scale(phi, exact), exact
    if scale and not 1e-100 < scale < 1e100:
        raise FitError("The equations' scale is outside 1e-100 to 1e100: change their units.")
    for guess in complete_the_square(phi, exact) if exact[phi.degrees > 1].any() else []:
        shifted = shift_exactly(phi, exact, as_fractions(guess), Fraction(1))
        if 8 * (smaller := natural_scale(phi, shifted)) < scale:
            center, scale, best = guess, smaller, shifted
    if scale <= 16 * EPS * np.abs(center).max():  # a cone, but for the rounding of its apex
        scale = 2.0 ** round(log2(max(1, 1e-9 * np.abs(center).max())))
        degrees = (best != 0) * phi.degrees[:, None]
        best = best * (phi.degrees[:, None] == degrees.max(axis=0))
    best = shift_exactly(phi, best, [Fraction(0)] * phi.q, Fraction(scale))
    bits = [c.numerator.bit_length() - c.denominator.bit_length() for c in np.abs(best).max(axis=0)]
    return Frame(center, scale), (best / [Fraction(2) ** k for k in bits]).astype(float)


# %%
frame, theta = natural_frame(phi, exact)
found = frame.scale * np.sqrt(-theta[-1, 0] / theta[0, 0])
print(f"centre {frame.center.round(3)}, scale {frame.scale}, radius {found:.12f}")
assert abs(found - 0.02) < 1e-15

# %% [markdown]
# The radius that was lost is back, to the last digit.
#
# ## Writing
#
# A fit with several equations returns some basis of their span, in which every equation has every
# monomial. Gauss–Jordan elimination gives the basis that a person would write. It pivots on the
# first monomial that is not small, which keeps it both tidy and stable.


# %%
# export to varietyfit.equations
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


# %% [markdown]
# Then we undo the frame, again in fractions. Terms no larger than the rounding error that they
# carry are dropped, and each equation is divided by one of its highest terms.


# %%
# export to varietyfit.equations
def expand(phi: Monomials, theta: Array, frame: Frame, given: bool) -> Any:
    """Exact coefficients outside the frame. An equation `given` by hand keeps its tiny terms."""
    theta = echelon(theta)
    sizes = np.abs(theta)
    blur = 1e3 * EPS * (sizes if given and theta.shape[1] == 1 else sizes.max(axis=0) + 0 * sizes)
    theta, scale = np.where(sizes > blur, theta, 0), Fraction(frame.scale)
    exact = shift_exactly(phi, as_fractions(theta), -as_fractions(frame.center) / scale, 1 / scale)
    if frame.roundoff < 100 * EPS:  # further out, the terms that nearly cancel hold the model
        back = substitution(phi, -frame.center / frame.scale)
        reach = np.abs(back) if given else substitution(phi, np.abs(frame.center) / frame.scale + 1)
        exact[np.abs(back @ theta) < reach @ (blur * (theta != 0))] = 0
    for column, in_frame in zip(exact.T, np.abs(theta.T)):
        highest = in_frame * (phi.degrees == phi.degrees[in_frame > 0].max())
        column /= column[np.argmax(highest > 0.11 * highest.max())]
    return exact


def as_sympy(phi: Monomials, column: Any, symbols: Sequence[Any], digits: int) -> "sympy.Expr":
    """One polynomial, to so many digits. Small whole numbers are written as such."""
    import sympy

    terms = []
    for power, coefficient in zip(phi.powers, column):
        number, whole = sympy.Float(sympy.Rational(coefficient), digits), round(coefficient)
        if abs(coefficient - whole) * 10**digits <= abs(whole) < 10**digits:
            number = sympy.Integer(whole)
        terms.append(sympy.Mul(number, *(s**e for s, e in zip(symbols, power))))
    return sympy.Add(*terms)


# %%
back = as_sympy(phi, expand(phi, theta, frame, given=True)[:, 0], (x, y), digits=30)
assert abs((back - circle).subs({x: east, y: north})) < 1e-14
print(as_sympy(phi, expand(phi, theta, frame, given=True)[:, 0], (x, y), digits=5))

# %% [markdown]
# With thirty digits the round trip is faithful. With the five digits that a reader wants, it is
# useless. For display we therefore measure from a round number near the centre, as the surveyor
# did.


# %%
# export to varietyfit.equations
def landmark(frame: Frame) -> Array:
    """A point with few digits near the frame's centre; zero where the origin is near enough."""
    places = -floor(log10(frame.scale))
    coarse = np.array([round(c, places) for c in frame.center.tolist()])
    fine = np.array([round(c, places + 4) for c in frame.center.tolist()])
    is_short = np.abs(fine - frame.center) <= 4 * EPS * np.abs(fine)
    return np.where(np.abs(fine) > 20 * frame.scale, np.where(is_short, fine, coarse), 0.0)


def spell(name: str, origin: float, latex: bool) -> str:
    """A variable as it is shown, measured from the origin. Its name must be a plain word."""
    number = f"{abs(origin):.15g}"
    if latex:
        number = re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", number)
        if short := re.fullmatch(r"([a-zA-Z])_?(\d+)", name):
            name = f"{short[1]}_{{{short[2]}}}"
        elif len(name) > 1:
            name = r"\mathrm{" + name.replace("_", r"\_") + "}"
    return f"({name} {'-' if origin > 0 else '+'} {number})" if origin else name


# %%
# export to varietyfit.equations
def readable(
    phi: Monomials, theta: Array, frame: Frame, given: bool, names: Sequence[str], latex: bool
) -> list[str]:
    """The polynomials as text or LaTeX, to five digits, with the highest terms first."""
    import sympy

    origin, symbols = landmark(frame), sympy.symbols(f"v:{phi.q}")
    if origin.any():  # terms below the rounding of the centre mean nothing
        theta = theta * (np.abs(theta) > min(8 * frame.roundoff, 1e-5) * np.abs(theta).max(axis=0))
    exact = expand(phi, theta, Frame(frame.center - origin, frame.scale), given)
    words = [spell(name, c, latex) for name, c in zip(names, origin)]
    write = sympy.latex if latex else sympy.sstr
    texts = [write(as_sympy(phi, c, symbols, 5), order="grlex", full_prec=False) for c in exact.T]
    return [re.sub(r"v(?:_\{)?(\d+)\}?", lambda v: words[int(v[1])], text) for text in texts]


# %%
(text,) = readable(phi, theta, frame, True, names, latex=False)
print(text)
assert text == "(x - 512345)**2 + (y - 5412345)**2 - 0.0004"

# %% [markdown]
# ## Summary
#
# - Far from the origin, the coefficients of a multiplied-out equation nearly cancel, and floats
#   cannot hold them. We read them as fractions, change frame exactly, and round last.
# - Completing the square finds a centre; the balance between degrees finds a scale.
# - Going back, a program needs more digits than a float has, and a person needs a shifted origin.
#
# ## Exercises
#
# **1.** *(pencil)* A circle of radius $r$ lies at distance $L \gg r$ from the origin. Its constant
# term is rounded, with relative error $\varepsilon \approx 10^{-16}$. By what fraction does the
# radius change?
#
# <details><summary>Solution</summary>
#
# The constant is $L^2 - r^2$, so $r^2$ changes by about $\varepsilon L^2$, and $r$ by the fraction
# $\varepsilon (L/r)^2 / 2$. At $L/r = 10^8$ nothing is left. Rounding the *centre* moves the circle
# only by the fraction $\varepsilon L / r$ of its radius.
#
# </details>
#
# **2.** *(computer)* Predict the frame of the parabola $y - 7000 = (x - 3000)^2$, then check.

# %% tags=["hide-cell"]
# Solution
phi, exact, _ = read_polynomials((x - 3000) ** 2 - (y - 7000))
frame, _ = natural_frame(phi, exact)
assert np.allclose(frame.center, [3000, 7000]) and frame.scale == 1  # the vertex

# %% [markdown]
# **3.** *(computer)* Mix the equations $x^2 - y$ and $xy - z$ with a random $2 \times 2$ matrix.
# Does `readable` find them again?

# %% tags=["hide-cell"]
# Solution
phi, exact, names = read_polynomials([x**2 - y, x * y - z])
mixed = exact.astype(float) @ np.random.default_rng(0).normal(size=(2, 2))
assert readable(phi, mixed, Frame(np.zeros(3)), False, names, False) == ["x**2 - y", "x*y - z"]
