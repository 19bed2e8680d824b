# %% [markdown]
# # 5c · Which fit is the most accurate?
#
# The geometric fit comes closest to the *data*: that is its definition. But we want to be close to
# the *truth*. With enough points, does every method get there? Here are four fits to 100,000 noisy
# points on an arc of an ellipse, and a close look at the ellipse's tip.

# %%
import matplotlib.pyplot as plt
import numpy as np

from varietyfit.algebraic import Cloud
from varietyfit.geometric import ModelClass
from varietyfit.nearest import distance
from varietyfit.plotting import BLUE, GREEN, GREY, ORANGE, RED, draw, use_book_style
from varietyfit.polynomials import monomial_matrix
from varietyfit.uncertainty import kcr_bound
from varietyfit.variety import Variety

use_book_style()
rng = np.random.default_rng(0)
conics = ModelClass.of(2, 2)
STYLES = {
    "algebraic": {"color": ORANGE, "ls": ":", "marker": "v"},
    "taubin": {"color": GREEN, "ls": (0, (5, 1, 1, 1, 1, 1)), "marker": "^"},
    "bias-corrected": {"color": RED, "ls": "-.", "marker": "s"},
    "geometric": {"color": BLUE, "ls": "--", "marker": "o"},
}


def arc(count, width=2):
    """True points on an arc of x²/width² + y² = 1, at the middles of equal steps in angle."""
    angles = -0.5 + 3.9 * (np.arange(count) + 0.5) / count
    return np.column_stack([width * np.cos(angles), np.sin(angles)])


def four_fits(points):
    cloud = Cloud.of(points)
    fits = [conics.direct(cloud, method)[0] for method in list(STYLES)[:3]]
    return [*fits, conics.geometric(cloud).variety]


# %%
ellipse, points = Variety.from_theta([1, 0, 0, 4, 0, -4], 2, 2), rng.normal(arc(100_000), 0.1)
tip = [1.92, 2.06, -0.2, 0.2]
fig, (left, right) = plt.subplots(1, 2, figsize=(9, 3.2), width_ratios=[3, 2])
left.plot(*points[::40].T, ".", color="0.7", ms=2)
left.add_patch(plt.Rectangle(tip[::2], *np.diff(tip)[::2], fill=False, zorder=3))
left.set_title("one point in forty")
draw(ellipse, [-2.5, 2.5, -1.3, 1.4], left, color="k", lw=1)
draw(ellipse, tip, right, color="k", lw=1, label="true curve")
for variety, (method, style) in zip(four_fits(points), STYLES.items()):
    draw(variety, tip, right, label=method, **style | {"marker": ""})
right.set(aspect="auto", title="the small box, widened")
fig.legend(loc="outside right center")
plt.show()

# %% [markdown]
# With this many points chance has averaged out, and what remains is **bias**. Only the
# bias-corrected fit lies on the true curve. Even the geometric fit passes outside it. The paper
# compares its methods on single data sets of 20 to 30 points; this chapter is ours.
#
# **Goals.** Know the best accuracy that any method can have. Tell variance from bias on a log-log
# plot. Predict when the geometric fit's bias matters. Choose a method.
#
# **Prerequisites.** The direct fits ([4a](4a_algorithms_algebraic.ipynb)); covariance and leverage
# ([5b](5b_properties_sensitivity.ipynb)).
#
# ## The best that can be done
#
# We measure a fit's **error** as the root-mean-square distance from the true points to the fitted
# curve. Unlike an error in $\theta$, this does not depend on how the equation is written.
#
# Consider any smooth estimator that returns the true model when the data are exact. To first order
# its error $\delta$ is linear in the noise. Noise along the curve leaves the data exact, so only
# the noise $r$ across it counts: $\delta = -Kr$ for some matrix $K$. If the points all move on to a
# neighbouring model $\delta$, then $r = -J\delta$ and the estimator must follow, so $KJ = I$ (we
# use $k$ parameters, none redundant). Hence $K = J^+ + E$ with $EJ = 0$, and
#
# $$\operatorname{cov}\delta = \sigma^2 KK^\top = \sigma^2 (J^\top J)^{-1} + \sigma^2 EE^\top
# \succeq \sigma^2 (J^\top J)^{-1}.$$
#
# The sign $\succeq$ says that the difference is positive semidefinite: no combination of the
# parameters has a smaller variance. This is the **Kanatani-Cramér-Rao (KCR) bound**, and the
# geometric fit, with $E = 0$, attains it. At the true point $i$ it allows a squared error of
# $\sigma^2 h_i$, and the leverages $h_i$ add up to $k$. So in our measure, and to first order, the
# bound is the same for every curve:
#
# $$\text{error} \ge \sigma\sqrt{k/N}.$$

# %%
bounds = kcr_bound(arc(40), 2, 0.1, at=arc(40))
assert np.isclose(np.sqrt(np.mean(bounds**2)), 0.1 * np.sqrt(5 / 40))

# %% [markdown]
# ## What first order leaves out
#
# Noise along a tangent takes a point *off* a bent curve, and always to the outside: a step $e$
# along the tangent ends $\kappa e^2/2$ from a curve of curvature $\kappa$. So on average noisy
# points lie $\sigma^2\kappa/2$ outside, and the geometric fit follows them as far as its parameters
# let it. That is a least-squares problem with the Jacobian $J$, and $N$ plays no part in the
# answer.

# %%
probes = arc(100)
slopes = np.linalg.norm(probes * [2, 8], axis=1)  # of R = x² + 4y² - 4
curvature = 128 / slopes**3  # (Rxx Ry² + Ryy Rx²) / |∇R|³, on the ellipse
J = monomial_matrix(probes, 2).T / slopes[:, None]
shift = J @ np.linalg.lstsq(J, curvature / 2, rcond=1e-10)[0]
bias = np.sqrt(np.mean(shift**2))
print(f"predicted bias of the geometric fit: {bias:.2f} σ²")
print(f"at σ = 0.05 it equals the bound near N = {round(5 / (bias * 0.05) ** 2, -3):.0f}")

# %% [markdown]
# ## The experiment
#
# Two predictions, then: an error of $\sigma\sqrt{k/N}$ from chance, and a floor of order $\sigma^2$
# from bias. All four methods get the same noisy points. Large samples get fewer trials, to keep the
# cell short.


# %%
def errors(count, sigma, trials, width=2):
    """Each method's root-mean-square error, over the arc and over the trials."""
    truth, probes = arc(count, width), arc(min(count, 100), width)
    squares = [
        [np.mean(distance(variety, probes) ** 2) for variety in four_fits(rng.normal(truth, sigma))]
        for _ in range(trials)
    ]
    return np.sqrt(np.mean(squares, axis=0))


sizes = np.array([30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000])
by_size = np.array([errors(size, 0.05, 60 if size <= 1000 else 20) for size in sizes])
noises = np.array([0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2])
by_noise = np.array([errors(3000, sigma, 30) for sigma in noises])

# %%
fig, (left, right) = plt.subplots(1, 2, figsize=(9, 4))
for ax, x, measured, N, sigma in [
    (left, sizes, by_size, sizes, 0.05 + 0 * sizes),
    (right, noises, by_noise, 3000, noises),
]:
    for column, (method, style) in zip(measured.T, STYLES.items()):
        ax.loglog(x, column, label=method, mfc="none", **style)
    ax.loglog(x, sigma * np.sqrt(5 / N), "k", lw=1, label="KCR bound")
    ax.loglog(x, bias * sigma**2, color=GREY, lw=4, alpha=0.3, label="predicted geometric bias")
left.set(title="$\\sigma = 0.05$", xlabel="number of points $N$", ylabel="error")
right.set(title="$N = 3000$", xlabel="noise $\\sigma$", ylabel="error", ylim=(2e-5, None))
fig.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=3)
plt.show()

# %% [markdown]
# **On the left,** everyone starts near the bound, and then three methods level off in turn.
#
# - The *algebraic* fit goes first. Beyond a few hundred points, more data buy it almost nothing.
# - *Taubin's* fit removes much of that bias, and levels off lower.
# - The *geometric* fit follows the bound until it meets the grey line, its predicted bias.
# - The *bias-corrected* fit never levels off. It is **consistent**: its corrected moments are
#   unbiased at the true $\sigma$, so by the law of large numbers they tend to the noise-free ones.
#
# **On the right** is the same story told by the noise. Chance grows like $\sigma$ and bias like
# $\sigma^2$, so at low noise all four lines have slope 1, and the biased ones then bend towards
# slope 2. Here are the errors as multiples of the bound.

# %%
ratios = by_size / (0.05 * np.sqrt(5 / sizes))[:, None]
print(f"{'N':>7}", *(f"{method:>15}" for method in STYLES))
for size, row in zip(sizes, ratios):
    print(f"{size:7}", *(f"{ratio:15.1f}" for ratio in row))

plain, taubin, corrected, geometric = by_size.T
assert plain[-1] > 0.85 * plain[3] and plain[-1] > taubin[-1] > geometric[-1] > 2 * corrected[-1]
assert (ratios[:, 2] < 1.4).all()  # the bias-corrected fit keeps pace with the bound
assert np.allclose(ratios[:3, 3], 1, atol=0.15)  # the geometric fit meets it at first
assert np.isclose(geometric[-1], bias * 0.05**2, rtol=0.15)  # and ends on its predicted bias
assert np.allclose(by_noise[:3, 3], noises[:3] * np.sqrt(5 / 3000), rtol=0.2)
assert np.isclose(by_noise[-2, 3], bias * noises[-2] ** 2, rtol=0.25)

# %% [markdown]
# ## The price of a direct fit
#
# Why not always use the bias-corrected fit, then? Because it has $E \ne 0$. Every direct fit makes
# $\sum R(w_i)^2$ small, and $R(w_i) \approx \|\nabla R\|\,r_i$: it listens most to the points where
# $R$ happens to be steep. With $G = \operatorname{diag}\|\nabla R\|$, all three have the same
# first-order error, that of $K = (GJ)^+G$. On our ellipse the slope varies only by a factor of two,
# and little is lost. On a longer ellipse more is.

# %%
print("axes   predicted for direct fits  ", *(f"{method:>14}" for method in STYLES))
for width in [1, 2, 10]:
    truth = arc(100, width)
    GJ = monomial_matrix(truth / [width, 1], 2).T  # the span is all that matters
    slopes = np.linalg.norm(truth / [width**2, 1], axis=1)
    hat = (GJ @ np.linalg.pinv(GJ, rcond=1e-10)) * slopes / slopes[:, None]  # J K
    predicted = np.linalg.norm(hat) / np.sqrt(5)
    measured = errors(100, 0.001, 100, width) / (0.001 * np.sqrt(5 / 100))
    print(f"{width:2} : 1 {predicted:25.2f}  ", *(f"{ratio:14.2f}" for ratio in measured))
    assert np.allclose(measured, [predicted] * 3 + [1], rtol=0.12)

# %% [markdown]
# These are multiples of the bound, at very low noise. The direct fits agree with one another and
# with the prediction, while the geometric fit stays at 1, within the scatter of a hundred trials.
# An error larger by a factor $f$ takes $f^2$ times as many points to make good.
#
# ## Which to use when
#
# | situation | method | why |
# |---|---|---|
# | most of the time | `"geometric"` | it meets the bound, and comes with error bars |
# | very many points, sizeable noise | `"bias-corrected"` | it alone is consistent |
# | a quick look, a start, or thousands of fits | `"taubin"` | one small eigenproblem, modest bias |
# | exact data, or to reproduce the paper | `"algebraic"` | all methods agree on exact data |
#
# "Very many" has a formula. For a typical radius of curvature $\rho$, the bias $\sigma^2/2\rho$
# overtakes the bound $\sigma\sqrt{k/N}$ at
#
# $$N \approx 4k\,(\rho/\sigma)^2.$$
#
# Past that point the geometric fit's confidence band is also too narrow. But the correction is only
# as good as its assumption, that the noise is Gaussian, of one size, and the same in every
# direction. Exercise 4 breaks it.
#
# ## Summary
#
# - To first order no method beats an error of $\sigma\sqrt{k/N}$, and the geometric fit attains it.
# - The algebraic, Taubin's and the geometric fit each have a bias of order $\sigma^2$ that no
#   amount of data removes. On our arc it is largest for the first and least for the last.
# - The bias-corrected fit is consistent, at the price of some variance where $\|\nabla R\|$ varies.
#
# ## Exercises
#
# **1.** *(pencil)* Points are spread round a whole circle of radius $\rho$. Show that as
# $N \to \infty$ the geometric circle has radius about $\rho + \sigma^2/2\rho$, and the circle that
# minimises $\sum (x_i^2 + y_i^2 - a^2)^2$ about $\rho + \sigma^2/\rho$.
#
# <details><summary>Solution</summary>
#
# With noise $r$ across and $e$ along, a point's distance from the centre is
# $\sqrt{(\rho + r)^2 + e^2} \approx \rho + r + e^2/2\rho$. The geometric radius is the mean of
# that. The other is the root of its mean square, $\sqrt{\rho^2 + 2\sigma^2}$.
#
# </details>
#
# **2.** *(pencil)* A camera finds 2,000 edge points on a coin of radius 200 pixels, each good to
# half a pixel. You fit a circle. Does the geometric fit's bias matter?
#
# <details><summary>Solution</summary>
#
# No. With $k = 3$ the crossover is at $N \approx 12 \times 400^2$, about two million. The bias is
# 0.0006 pixels, against a chance error of $0.5\sqrt{3/2000} \approx 0.02$.
#
# </details>
#
# **3.** *(computer)* The bias-corrected fit also estimates $\sigma$. Check that this estimate is
# consistent too, even at $\sigma = 0.3$.

# %% tags=["hide-cell"]
# Solution
for size in [100, 10_000, 100_000]:
    clouds = [Cloud.of(rng.normal(arc(size), 0.3)) for _ in range(10)]
    misses = np.array([conics.direct(cloud, "bias-corrected")[1] - 0.3 for cloud in clouds])
    print(f"N = {size:6}: the estimate is off by {np.abs(misses).mean():.4f}")
    assert np.abs(misses).max() < 2 / np.sqrt(size)

# %% [markdown]
# **4.** *(computer)* Give $x$ noise of 0.1 and $y$ none. Is the bias-corrected fit still
# consistent?

# %% tags=["hide-cell"]
# Solution
# No: it corrects for round noise that is not there, and its error levels off like the others'.
floor = [errors(size, [0.1, 0], 5)[2] for size in [10_000, 100_000]]
print("error at N = 10,000: {:.3f}; at N = 100,000: {:.3f}".format(*floor))
assert floor[1] > 0.7 * floor[0]
