# %% [markdown]
# # 5a · Does the answer depend on the coordinates?
#
# Two surveyors measure the same stones. One puts the origin at the gate, the other at the well.
# Each fits a conic, and they draw both on the same map. Do they get the same curve?

# %%
import matplotlib.pyplot as plt
import numpy as np
import sympy

from varietyfit.algebraic import Cloud
from varietyfit.geometric import ModelClass
from varietyfit.lowrank import lra
from varietyfit.nearest import distance, project
from varietyfit.plotting import BLUE, GREEN, RED, draw, use_book_style
from varietyfit.polynomials import monomial_matrix, monomials
from varietyfit.variety import Variety

use_book_style()
rng = np.random.default_rng(2)
angles = np.linspace(-0.3, 3.6, 25)
points = rng.normal(np.column_stack([2 * np.cos(angles), np.sin(angles)]), 0.12)


def raw(points, degree=2):
    """The paper's algebraic fit (16), in the coordinates as given."""
    phi = monomial_matrix(points, degree)
    return Variety.from_theta(lra(phi, len(phi) - 1).theta, 2, degree)


def geometric(points, degree=2):
    return ModelClass.of(2, degree).geometric(Cloud.of(points)).variety


def pulled_back(variety, A, b):
    """The conic whose image under w ↦ A w + b is the given one, by interpolating its equation."""
    grid = np.mgrid[-1:2, -1:2].reshape(2, -1).T
    theta = np.linalg.lstsq(monomial_matrix(grid, 2).T, variety(grid @ A.T + b))[0]
    return Variety.from_theta(theta, 2, 2)


box = [-2.8, 2.8, -1.8, 1.6]
fig, axes = plt.subplots(1, 2, figsize=(9, 3), sharey=True)
for ax, estimator, title in zip(axes, [raw, geometric], ["raw algebraic fit", "geometric fit"]):
    ax.plot(*points.T, "ko", mfc="none")
    for origin, color, dash in [((0, 0), BLUE, "-"), ((0, 1), RED, "--"), ((2, -1), GREEN, ":")]:
        seen = pulled_back(estimator(points - origin), np.eye(2), -np.array(origin))
        draw(seen, box, ax, color=color, ls=dash, label=f"origin at {origin}")
        ax.plot(*origin, "+", color=color, ms=12, mew=2)
    ax.set_title(title)
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
plt.show()

# %% [markdown]
# With the paper's algebraic fit, each choice of origin (the crosses) gives a different curve. With
# the geometric fit the three curves coincide. The paper notes the difference in one sentence after
# (5), and has a bare heading for it in Section 5. The table and the proofs here are ours.
#
# **Goals.** Say exactly what it means for a fit not to depend on the coordinates. Decide it for
# five estimators and four kinds of change, with a proof for each yes and a counterexample for each
# no. Know what to do when the axes have different units.
#
# **Prerequisites.** The direct fits ([4a](4a_algorithms_algebraic.ipynb)), the geometric fit
# ([4b](4b_algorithms_geometric.ipynb)) and `ModelClass`
# ([4c2](4c2_algorithms_any_dimension.ipynb)).
#
# ## Invariant, or equivariant?
#
# Change the coordinates by $T(w) = Aw + b$, with $A$ invertible. An estimator $F$, which takes
# points to a variety, is **equivariant** under $T$ if
#
# $$F(T(\mathcal{D})) = T(F(\mathcal{D})) \quad \text{for all data } \mathcal{D}:$$
#
# move and then fit, or fit and then move. A number that does not change at all is **invariant**.
# The paper calls the geometric distance invariant to scaling, and that is a slip: in millimetres
# the misfit is ten times what it is in centimetres. It is the fitted *curve* that stays the same.

# %%
misfits = [np.linalg.norm(distance(geometric(k * points), k * points)) for k in (1, 10)]
print("misfit {:.3f}, and after scaling by ten {:.2f}".format(*misfits))
assert np.isclose(misfits[1], 10 * misfits[0])

# %% [markdown]
# The model class is never the obstacle. If $R$ has degree $d$, so has $\tilde R = R \circ T^{-1}$,
# and $\tilde R(Tw) = R(w)$: the moved polynomial has the *same residuals* on the moved points. So
# exact models are equivariant under every $T$, and so is the sum $\sum R(w_i)^2$ that all algebraic
# fits make small. They differ only in how they rule out $R = 0$, and that is where to look.
#
# ## The table
#
# To measure a failure, take points on the first fit, move them by $T$, and see how far they are
# from the fit to the moved data. We report that gap as a share of the data's size. The second row
# is the library's `method="algebraic"`: the paper's fit, made after the data have been centred and
# scaled to unit size ([2a](2a_framework_data.ipynb)).


# %%
def direct(method):
    return lambda points, degree=2: ModelClass.of(2, degree).direct(Cloud.of(points), method)[0]


estimators = {"raw algebraic": raw}
estimators |= {method: direct(method) for method in ["algebraic", "taubin", "bias-corrected"]}
estimators |= {"geometric": geometric}

turn = np.array([[np.cos(0.7), -np.sin(0.7)], [np.sin(0.7), np.cos(0.7)]])
stretch = np.diag([1.0, 4.0])
changes = {
    "translation": (np.eye(2), np.array([2, -1])),
    "rotation": (turn, np.zeros(2)),
    "scaling": (0.2 * np.eye(2), np.zeros(2)),
    "stretching": (stretch, np.zeros(2)),
}


def gap(estimator, A, b, points=points):
    """How far "move, then fit" is from "fit, then move", relative to the size of the data."""
    moved, feet = points @ A.T + b, project(estimator(points), points)
    return distance(estimator(moved), feet @ A.T + b).max() / Cloud.of(moved).frame.scale


# %%
gaps = np.array([[gap(F, *change) for change in changes.values()] for F in estimators.values()])
print(" " * 14, *(f"{name:>12}" for name in changes))
for name, row in zip(estimators, gaps):
    print(f"{name:14}", *(f"{'yes' if g < 1e-6 else f'no, {g:.1%}':>12}" for g in row))

proved = np.array([[0, 0, 0, 0], [1, 0, 1, 0], [1, 1, 1, 0], [1, 1, 1, 0], [1, 1, 1, 0]], bool)
assert (gaps[proved] < 1e-6).all() and (gaps[~proved] > 1e-3).all()

# %% [markdown]
# Each "no" is settled: these 25 points are its counterexample. A "yes" on one data set settles
# nothing, so each needs a proof. Translations, rotations and uniform scalings combine into the
# **similarities**, $T(w) = sQw + b$ with $Q$ orthogonal and $s > 0$; reflections come for free. The
# proofs hold for any $q$ and $d$. Where the best model is not unique, they say that $T$ maps the
# set of best models to the set of best models.
#
# ## The proofs
#
# **Geometric fit.** A similarity multiplies every distance by $s$, and maps the model class onto
# itself. So it multiplies the misfit (4) of every model by $s$, and the best stays the best. ∎
#
# **Taubin's fit** minimises $\sum R(w_i)^2 / \sum \|\nabla R(w_i)\|^2$. The numerator is the same
# for $\tilde R$. By the chain rule $\nabla\tilde R(Tw) = Q\,\nabla R(w)/s$, so the denominator is
# divided by $s^2$, for every $R$ alike. ∎
#
# **Bias-corrected fit.** Its quadratic form is
# $\theta^\top\Psi(\sigma^2)\theta = \operatorname{mean}_i (e^{-\sigma^2\Delta/2}R^2)(w_i)$, where
# $\Delta$ is the Laplacian. Since $(\Delta\tilde f)(Tw) = (\Delta f)(w)/s^2$, the form of
# $\tilde R$ on the moved data at noise $s\sigma$ equals that of $R$ at $\sigma$. So the first noise
# level at which the form has a null vector is multiplied by $s$, and the null vector is $\tilde R$.
# ∎
#
# **Algebraic fit in the frame.** Translating or scaling the data moves their mean and their size
# along with them. The normalised points, which are all that the fit sees, do not change. ∎
#
# SymPy confirms the two identities that did the work, for a general cubic:

# %%
x, y, t, b1, b2 = sympy.symbols("x y t b1 b2")
Q = sympy.Matrix([[1 - t**2, -2 * t], [2 * t, 1 - t**2]])  # a rotation, times s = 1 + t²
u, v = Q @ sympy.Matrix([x, y]) + sympy.Matrix([b1, b2])
cubic = sum(sympy.Symbol(f"c{i}{j}") * x**i * y**j for i, j in monomials(2, 3).powers)


def composed(f):
    return f.subs({x: u, y: v}, simultaneous=True)


def squared_slope(f):
    return f.diff(x) ** 2 + f.diff(y) ** 2


def laplacian(f):
    return f.diff(x, 2) + f.diff(y, 2)


for operator in [squared_slope, laplacian]:
    change = operator(composed(cubic)) - (1 + t**2) ** 2 * composed(operator(cubic))
    assert sympy.poly(change).is_zero

# %% [markdown]
# The geometric proof is about the true minimum, and a solver can miss that. Ours builds its starts
# from Taubin's polynomials ([4c](4c_algorithms_starts.ipynb)), which move with the data, so it
# tends to find the same minimum in any coordinates.
#
# ## Why the others fail
#
# The paper's fit rules out $R = 0$ by $\|\theta\| = 1$. But the length of a coefficient vector is
# no property of a curve. Here is one polynomial, $x^2 - y^2 + 1$, in five coordinate systems.

# %%
half = sympy.sqrt(2) / 2
for name, (u, v) in {
    "as given": (x, y),
    "translated": (x + 3, y),
    "rotated by 45°": (half * (x + y), half * (y - x)),
    "scaled": (2 * x, 2 * y),
    "stretched": (x, 2 * y),
}.items():
    R = sympy.Poly(u**2 - v**2 + 1, x, y)
    print(f"{name:15} {R.as_expr()!s:26} |θ|² = {sum(c**2 for c in R.coeffs())}")

# %% [markdown]
# The residuals are the same each time and the norm is not, so each system prefers different
# polynomials: those with long coefficient vectors. The frame repairs translation and scaling by
# always choosing the same origin and unit. It does not choose the axes' direction, and rotation
# still fails, for a small reason: $2xy$ is the same saddle as $x^2 - y^2$, but its squared norm is
# 4 rather than 2. Exercise 3 mends that.
#
# ## Stretching, and what to do about it
#
# No estimator survives stretching one axis, and none should. A stretch changes which direction is
# perpendicular, and turns round noise into oval noise. Each of our estimators assumes that the
# noise is round *in the coordinates that it is given*. To fit volts against seconds is therefore to
# claim that an error of one volt is as likely as one of a second.
#
# The cure is to state the noise. If a point's error has covariance $LL^\top$, the geometric fit
# measures its offset as $\|L^{-1}(w - \hat w)\|$. Under $T$ the offset becomes $A(w - \hat w)$ and
# $L$ becomes $AL$, so this length is invariant, and the fit is equivariant under **every** affine
# map. [6b](6b_extensions_missing_data.ipynb) makes this an option; here we set $L$ by hand.

# %%
stretched = points @ stretch.T
cloud = Cloud.of(stretched)
root = np.repeat(stretch[..., None] / 4, len(points), axis=2)  # only the shape of L matters
informed = ModelClass.of(2, 2).geometric(Cloud(cloud.frame, cloud.w, root)).variety
original = geometric(points)
assert distance(informed, project(original, points) @ stretch.T).max() < 1e-6

fig, ax = plt.subplots(figsize=(8, 3.2))
ax.plot(*points.T, "ko", mfc="none")
draw(original, box, ax, color="0.75", lw=4, label="fitted as given")
for variety, style in [
    (geometric(stretched), {"color": RED, "ls": "-.", "label": "stretched, noise taken as round"}),
    (informed, {"color": BLUE, "ls": "--", "label": "stretched, with its noise"}),
]:
    draw(pulled_back(variety, stretch, 0), box, ax, **style)
fig.legend(loc="outside right center")
plt.show()

# %% [markdown]
# All three are drawn in the original coordinates. The fit that was told of the stretched noise lies
# on the grey one. The other has answered a different question, in which an error in $y$ counts as
# four times as long as the same error in $x$.
#
# ## Summary
#
# - A fit should be *equivariant*: the curve moves with the data. The misfit scales with the units.
# - Taubin's, the bias-corrected and the geometric fit are equivariant under all similarities.
# - The paper's raw algebraic fit is so under none of the four changes. Normalising the data
#   repairs translation and scaling, but not rotation.
# - Stretching changes every fit, unless the noise is stretched too. If the axes have different
#   units, say how large the errors are in each.
#
# ## Exercises
#
# **1.** *(pencil)* Show that the raw algebraic fit *is* equivariant under swapping two axes, and
# under $x \mapsto -x$.
#
# <details><summary>Solution</summary>
#
# A swap permutes the monomials, and a reflection changes the sign of those odd in $x$. Both act on
# $\theta$ by an orthogonal matrix, so $\|\theta\|$ is unchanged, as the residuals always are.
#
# </details>
#
# **2.** *(pencil)* For degree 1, which cells of the raw fit's row become "yes"?
#
# <details><summary>Solution</summary>
#
# Write $R = a^\top w + c$, with $\|\theta\|^2 = \|a\|^2 + c^2$. A rotation about the origin turns
# $a$ and keeps $c$, so that cell becomes "yes". A translation changes $c$ alone, and a scaling or a
# stretch changes $a$ alone, so these still fail. With the constraint $\|a\| = 1$ instead, we get
# Taubin's fit, which for lines is the geometric fit.
#
# </details>
#
# **3.** *(computer)* Weigh the coefficient of $x^i y^j$ in $\|\theta\|^2$ by $i!\,j!/(i + j)!$,
# which gives Bombieri's norm on each degree. Show that the fit in the frame becomes equivariant
# under all three similarities.

# %% tags=["hide-cell"]
# Solution
from math import comb


def weighted(points):
    cloud, phi = Cloud.of(points), monomials(2, 2)
    scales = np.sqrt([[comb(i + j, i)] for i, j in phi.powers])
    return Variety(phi, scales * lra(scales * phi(cloud.w), 5).theta, cloud.frame, 1)


assert [gap(weighted, *change) < 1e-6 for change in changes.values()] == [True, True, True, False]

# %% [markdown]
# **4.** *(computer)* *Whiten* the points, so that their covariance is the identity, make Taubin's
# fit, and map it back. Show that this passes all four tests. What does it assume about the noise?

# %% tags=["hide-cell"]
# Solution
# Whitened copies of the data differ only by a similarity. The price is the assumption that the
# noise has the same shape as the cloud of points, for which there is seldom a reason.


def whitened(points):
    A = np.linalg.inv(np.linalg.cholesky(np.cov(points.T)))
    return pulled_back(direct("taubin")(points @ A.T), A, 0)


assert all(gap(whitened, *change) < 1e-6 for change in changes.values())
