# %% [markdown]
# # 4c · Where to start
#
# The solver of [4b](4b_algorithms_geometric.ipynb) walks downhill from where it is put. Does it
# matter where? The paper's program starts from the plain algebraic fit, in the data's own
# coordinates. Here is Simulation 8 from that start, and from Taubin's.

# %%
import matplotlib.pyplot as plt
import numpy as np

from varietyfit.algebraic import Cloud, bias_corrected, plain, taubin
from varietyfit.lowrank import lra
from varietyfit.nearest import distance
from varietyfit.plotting import BLUE, RED, draw, sample_curve, use_book_style
from varietyfit.polynomials import monomial_matrix, monomials, substitution
from varietyfit.solver import Span, evaluate, solve
from varietyfit.variety import Variety, named_curve


def prepare(points, degree):
    """The curves of a degree in Taubin's basis, the points as a cloud, and Taubin's ratios."""
    cloud, phi = Cloud.of(points), monomials(2, degree)
    ratios, vectors = taubin(cloud, phi)
    return Span(phi, [vectors]), cloud, ratios


def start_at(theta, family, cloud):
    """The parameters of an equation that is given in the data's own coordinates."""
    return family.params_of(substitution(family.phi, cloud.frame.center, cloud.frame.scale) @ theta)


use_book_style()
special = np.array([[1, 7], [2, 6], [5, 8], [7, 7], [9, 5], [3, 7], [6, 2], [8, 4]])
conics, eight_points, ratios = prepare(special, 2)
papers = start_at(lra(monomial_matrix(special, 2), rank=5).theta, conics, eight_points)
hyperbola, ellipse = (solve(conics, eight_points, start) for start in (papers, np.eye(6)[:1]))

# %%
_, axes = plt.subplots(1, 2, figsize=(8.5, 3.2))
for ax, fit, name in zip(axes, (hyperbola, ellipse), ("the plain fit", "Taubin's fit")):
    draw(fit.variety, [-4.5, 10, -1, 9], ax, color=BLUE, ls="--")
    ax.plot(*special.T, "o", color="black", mfc="white")
    ax.set_title(f"from {name}: misfit {fit.misfit:.4f}")
plt.show()
assert hyperbola.converged and ellipse.converged
assert abs(hyperbola.misfit - 1.6549) < 1e-4 and abs(ellipse.misfit - 1.1719) < 1e-4

# %% [markdown]
# Both have converged: no small change improves either curve. They disagree about which points
# belong together on a branch, and to get from one opinion to the other the curve must pass through
# worse ones. The hyperbola is a **local minimum**.
#
# The paper has the heading "Initial approximations" and only the program `bclra` under it. This
# chapter is ours. What it builds is a *heuristic*: it finds the best known minimum far more often
# than any one start, and proves nothing.
#
# **Goals.** See why there are several minima, and when. Compare starts by experiment. Build the
# library's search, and know its limits.
#
# **Prerequisites.** Taubin's ratios and the corrected moment matrix
# ([4a](4a_algorithms_algebraic.ipynb)); `solve`, `race` and `promote`
# ([4b](4b_algorithms_geometric.ipynb)).
#
# ## Rivals
#
# Taubin's method gives a whole basis of polynomials $R_1, R_2, \dots$, ranked by a rough distance
# to the data. Let us start from each mixture $R_1 \cos\alpha + R_2 \sin\alpha$ of the first two,
# and see where it leads.

# %%
print("Taubin's ratios:", ratios[:4].round(2))
angles = np.linspace(-90, 90, 37)
mixtures = np.c_[np.cos(np.radians(angles)), np.sin(np.radians(angles)), np.zeros((37, 4))]
ends = np.array([solve(conics, eight_points, start[None]).misfit for start in mixtures])

_, ax = plt.subplots(figsize=(6.4, 2.6))
for fit, style, color, name in (
    (ellipse, "o", BLUE, "ellipse"),
    (hyperbola, "x", RED, "hyperbola"),
):
    here = np.isclose(ends, fit.misfit, rtol=1e-4)
    ax.plot(angles[here], ends[here], style, color=color, label=name)
    assert here.sum() > 10
ax.set(xlabel="the start's angle α, in degrees", ylabel="misfit at the end", ylim=(1, 1.8))
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()
assert ratios[1] < 1.2 * ratios[0] < ratios[2] / 2

# %% [markdown]
# The first two ratios are nearly equal, so the direct fit can hardly choose between these mixtures,
# and each minimum claims a wide range of them. That is the general pattern. A curve with a small
# misfit has a small Taubin ratio, so it is made mostly of the first few polynomials. If the second
# ratio is far above the first, there is only one place to look. If not, we should **lean** the best
# polynomial towards each of its rivals, both ways.
#
# Cells that begin with `# export` are the library's source: after you edit one, saving, `make
# notebooks` and a kernel restart carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.starts
"""Where to look for the best geometric fit by one equation: a heuristic choice of starts."""

import numpy as np

from varietyfit.algebraic import Cloud, hermite_terms
from varietyfit.points import EPS, Array
from varietyfit.projection import dot
from varietyfit.solver import (
    LARGE_SAMPLE,
    SAME,
    Solution,
    Span,
    State,
    finish,
    heat,
    join,
    promote,
    race,
    solve,
)


# %%
# export to varietyfit.starts
def tilted(rows: Array, tilt: float, rivals: int) -> Array:
    """The first row, leaning each way towards each of the next few."""
    leans = tilt * rows[1 : 1 + rivals]
    return np.vstack([rows[0] + leans, rows[0] - leans])


# %% [markdown]
# ## A better first guess
#
# Taubin's ratio divides the mean of $R^2$ by the mean slope. A distance would divide *each point's*
# $R$ by the slope at that point, which is known as Sampson's approximation:
#
# $$\text{misfit}^2 \approx \sum_i \frac{R(w_i)^2}{\|\nabla R(w_i)\|^2} .$$
#
# The difference is greatest near a node or a small loop, where $R$ is flat and Taubin's fit hardly
# notices the points. We can take the slopes from the previous fit, use them as weights, and solve
# Taubin's problem again. A round or two costs less than one step of the solver.


# %%
# export to varietyfit.starts
def reweighted(family: Span, cloud: Cloud, params: Array, floor: float, rounds: int) -> Array:
    """Taubin's fit again, each point divided by the slope of the last fit there; and its rivals.

    Taubin's sum heeds the points where R is steep; a distance treats all alike. The `floor`, a
    share of the mean squared slope, keeps a point at a node from outweighing all the others.
    Returns parameters as rows, the best first, of equal mean slope.
    """
    (basis,), powers = family.bases, family.phi(cloud.w)
    values, slopes = basis.T @ powers, (family.phi.derivatives @ basis).mT @ powers
    if cloud.root is not None:
        slopes = np.einsum("ikn,ijn->jkn", slopes, cloud.root)
    for _ in range(rounds):
        squares = np.square(params @ slopes).sum(axis=0)
        if cloud.weights is None:
            typical = squares.mean()
        else:
            typical = squares @ cloud.weights / len(cloud) / cloud.weights
        weights = 1 / (squares + floor * typical + EPS**4)
        above = (values * weights) @ values.T
        both = above + ((slopes * weights) @ slopes.mT).sum(axis=0)
        white = np.linalg.inv(np.linalg.cholesky(both + 1e-12 * both.trace() * np.eye(len(both))))
        rows = np.linalg.eigh(white @ above @ white.T)[1].T @ white
        params = rows[0]
    return np.asarray(rows)


# %%
limacon, box = named_curve("limacon"), [-0.2, 0.9, -0.55, 0.55]
points = sample_curve(limacon, box, 60, sigma=0.008, rng=0)
family, cloud, _ = prepare(points, 4)
guesses = {
    "Taubin's fit": np.eye(15)[:1],
    "reweighted twice": reweighted(family, cloud, np.eye(15)[0], 0.1, 2)[:1],
}

_, axes = plt.subplots(1, 2, figsize=(7, 3.4))
found = []
for ax, (title, params) in zip(axes, guesses.items()):
    curve = Variety(family.phi, family.theta(params)[0], cloud.frame, 1)
    draw(curve, box, ax, color=BLUE, ls="--")
    ax.plot(*points.T, "o", color="black", mfc="none", ms=3.5, mew=0.7)
    found.append(np.linalg.norm(distance(curve, points)))
    ax.set_title(f"{title}: misfit {found[-1]:.3f}")
plt.show()
assert found[1] < 0.8 * found[0]

# %% [markdown]
# Taubin's fit follows most of the outer loop and goes astray near the node. The reweighted fit
# finds the inner loop too.
#
# ## An experiment
#
# Which start is best? We draw small, noisy samples from five of the paper's curves, and run the
# solver from each of four starts. We also run it from the true curve, which a user cannot do. A
# start succeeds if it ends within 1% of the best minimum that any of the five reaches.

# %%
SETTINGS = {  # box, number of points, noise
    "hyperbola": ([-2, 2, -2, 2], 20, 0.3),
    "folium": ([-2, 2, -2, 2], 25, 0.1),
    "eight": ([-1, 1, -1, 1], 25, 0.03),
    "limacon": ([-0.2, 0.8, -1, 1], 25, 0.01),
    "rose": ([-1, 1, -1, 1], 60, 0.01),
}
TRIALS, rng, problems, misfits = 12, np.random.default_rng(0), [], {}
for name, (box, count, sigma) in SETTINGS.items():
    curve = named_curve(name)
    samples = sample_curve(curve, box, TRIALS * count, sigma=sigma, rng=rng)
    for points in samples.reshape(TRIALS, count, 2):
        family, cloud, ratios = problem = prepare(points, curve.degree)
        unit = np.eye(len(ratios))
        starts = {
            "plain": family.params_of(plain(cloud, family.phi)[:, :1]),
            "Taubin": unit[:1],
            "bias-corrected": family.params_of(bias_corrected(cloud, family.phi)[1][:, :1]),
            "reweighted": reweighted(family, cloud, unit[0], 0.1, 2)[:1],
            "true curve": start_at(curve.theta, family, cloud),
        }
        problems.append(problem)
        for label, start in starts.items():
            misfits.setdefault(label, []).append(solve(family, cloud, start, ratios[0]).misfit)


# %%
def compare(misfits):
    """Chart how often each start reaches the best minimum, and return its overall rate."""
    table = np.array(list(misfits.values())).reshape(len(misfits), len(SETTINGS), TRIALS)
    rates = 100 * (table < 1.01 * table.min(axis=0)).mean(axis=2)
    rates = np.c_[rates, rates.mean(axis=1)]
    _, axes = plt.subplots(1, len(rates.T), figsize=(9.5, 2.3), sharex=True, sharey=True)
    colors = [{"true curve": "0.75", "best_fit": RED}.get(label, BLUE) for label in misfits]
    for ax, name, column in zip(axes, [*SETTINGS, "all five"], rates.T):
        ax.barh(list(misfits), column, color=colors)
        ax.set(title=name, xlabel="successes, %", xlim=(0, 100), ylim=(len(misfits) - 0.4, -0.6))
    plt.show()
    return dict(zip(misfits, rates[:, -1]))


rates = compare(misfits)
del rates["true curve"]
assert rates["plain"] < rates["reweighted"] < 90

# %% [markdown]
# On the conic almost any start will do. As the degree rises they all fail more often, and the rose
# defeats them most of the time. Overall the reweighted start does best, though twelve trials a
# curve cannot rank close neighbours. Removing the bias does not help much: with so few points, the
# trouble is scatter. Even the true curve is not always the best start, since noise can make another
# arrangement of branches fit better.
#
# No one start is good enough to be the default. We need several.
#
# ## Waves
#
# Starts are cheap in a batch, but not free, so we send them in waves and stop as soon as we can.
#
# - The first wave has six: Taubin's fit, the reweighted fit, and that leaning each way towards two
#   rivals. If most of them end at the best minimum, the landscape is simple and we stop.
# - The second is much wider: sharper weights, weights from the runner-up, stronger and weaker
#   leans.
# - It and any later waves also search around the leader. Reweighting by the leader's slopes shows
#   in which directions *it* is loosely held, and a lean that way can reconnect its branches at a
#   node. We stop when a wave brings no improvement and six starts have confirmed the leader.
# - If fewer have, the landscape is rugged, as it is when no curve of this degree quite fits. A last
#   wave then leans the leader itself, further and in more directions. If that finds a better
#   minimum the search goes on from there, up to seven waves in all.
#
# The sizes of the leans were chosen by trial. There is no theory behind them.


# %%
# export to varietyfit.starts
def explore(family: Span, cloud: Cloud, lead: Array, noise: float) -> State:
    """Race waves of starts until most of a wave agree on the best minimum, or none improves it."""
    unit = np.eye(len(lead))
    first = np.vstack([unit[0], lead[0], tilted(lead, 0.4, 2)])
    state = race(family, cloud, family.tidy(first), noise)
    if np.mean(state.cost < SAME * state.cost[0]) > 0.6:
        return state
    sharp = reweighted(family, cloud, unit[0], 0.01, 3)
    rival = reweighted(family, cloud, unit[1], 0.03, 2)
    starts = [sharp[0], rival[0], tilted(sharp, 0.4, 3), tilted(unit, 1, 3), tilted(unit, 0.2, 3)]
    stuck = False
    for _ in range(6):
        around = reweighted(family, cloud, state.params[0], 0.03, 1)
        if stuck:
            around[0] = state.params[0] * np.linalg.norm(around[0])
            starts = [tilted(around, 0.3, 6), tilted(around, 1, 4)]
        else:
            starts = [*starts, around[0], tilted(around, 0.15, 2), tilted(around, 0.5, 3)]
        best, new = state.cost[0], race(family, cloud, family.tidy(np.vstack(starts)), noise)
        state = join(state, new)
        state, starts = state.take(np.argsort(state.cost)), []
        was_stuck, stuck = stuck, not state.cost[0] < 0.995 * best
        if stuck and (was_stuck or np.count_nonzero(state.cost < SAME * state.cost[0]) >= 6):
            break
    return state


# %% [markdown]
# ## Many points: one start and a test
#
# With thousands of points the reweighted start is nearly always right, and the waves would be
# wasted. Can we tell that a minimum is the best without looking for others? Nearly, because
# [4a](4a_algorithms_algebraic.ipynb) estimates the noise with no search at all. No curve of the
# right degree can get much below the noise. So if the leader's mean squared distance is already
# about the bias-corrected $\sigma^2$, there is little left to gain.
#
# We do not even need to compute that estimate. We take $s$ a little below the leader's mean squared
# distance, and check that $\Psi(s)$ is still positive definite. A small stretch of missed curve
# would hardly change the mean, so we also check the largest squared distance, which for $N$
# Gaussian errors is about $2\sigma^2 \log N$. This certificate is statistical, not a proof. When it
# fails, we only lose time.

# %%
# export to varietyfit.starts
SLACK = 0.87  # a rival whose cost is above this share of the leader's cannot be ruled out


def explains(family: Span, cloud: Cloud, state: State) -> bool:
    """Is the leader's misfit just the noise, so that no other curve can do much better?

    It is if no distance stands out, and the bias-corrected estimate of σ is about as large: that
    is, if the corrected moment matrix is still positive definite just below the leader's σ².
    """
    squares, variance = dot(state.u[0], state.u[0]), state.cost[0] / state.u.shape[-1]
    if not squares.max() < (2 * np.log(squares.size) + 6) * variance < np.inf:
        return False
    (basis,), triangle = family.bases, cloud.triangle(family.phi)
    terms = hermite_terms(family.phi, triangle.T @ triangle, cloud.shape)
    corrected = terms.T @ (SLACK * variance) ** np.arange(len(terms))
    return bool(np.linalg.eigvalsh(basis.T @ corrected @ basis)[0] > 0)


# %%
points = sample_curve(limacon, box := [-0.2, 0.9, -0.55, 0.55], 1000, sigma=0.004)
family, cloud, ratios = prepare(points, 4)
lead = reweighted(family, cloud, np.eye(15)[0], 0.1, 2)

_, axes = plt.subplots(1, 2, figsize=(7, 3.4))
for ax, start, right in zip(axes, (lead[:1], lead[1:2]), (True, False)):
    fit = solve(family, cloud, start, ratios[0])
    verdict = explains(family, cloud, evaluate(family, cloud, fit.params[None], fit.u[None], 0.0))
    ax.plot(*points.T, ".", color="0.6", ms=2, zorder=1)
    draw(fit.variety, box, ax, color=BLUE, ls="--").set_title("accepted" if verdict else "rejected")
    assert verdict == right
plt.show()

# %% [markdown]
# On the left is the minimum from the reweighted start, and on the right is where the solver gets to
# from the runner-up. The test tells them apart without comparing them.
#
# ## The default
#
# `best_fit` takes the cheapest route that the data allow: one start if Taubin's second ratio is
# over ten times the first (Exercise 1); one start and the test if there are many points; otherwise
# the waves, on a sample.

# %%
# export to varietyfit.starts
CLEAR_LEAD = 10  # Taubin's second ratio over the first, beyond which one start is enough


@np.errstate(all="ignore")
def best_fit(family: Span, cloud: Cloud, ratios: Array) -> Solution:
    """The best minimum that we can find, for one equation in the basis of Taubin's polynomials."""
    noise, unit = float(ratios[0]), np.eye(len(ratios))
    linear = family.phi.degree == 1 and cloud.root is None  # then Taubin's fit is the answer
    if len(ratios) == 1 or ratios[1] > CLEAR_LEAD * noise or linear:
        return solve(family, cloud, unit[:1], noise)  # no rival comes near Taubin's fit
    large, small, tried = cloud.sample(LARGE_SAMPLE), heat(family, cloud), []
    lead = reweighted(family, large, unit[0], 0.1, 2)
    if small is not cloud:  # with many points, one start is likely to do, and we can tell
        state = race(family, large, family.tidy(lead[:1]), noise)
        state = promote(family, cloud, state, noise)
        if explains(family, cloud, state):
            return finish(family, cloud, state)
        tried = [state.params]
    state = promote(family, cloud, explore(family, small, lead, noise), noise, *tried)
    return finish(family, cloud, state)


# %%
assert np.isclose(best_fit(*prepare(special, 2)).misfit, ellipse.misfit)
misfits["best_fit"] = [best_fit(*problem).misfit for problem in problems]
rates = compare(misfits)
assert rates["best_fit"] > 80 and rates["best_fit"] > rates["reweighted"] + 10
assert rates["best_fit"] > rates["true curve"]

# %% [markdown]
# The same problems, with the search added in red. Other bars have shrunk where it found a minimum
# that was better than any known before. It succeeds more often than a start at the true curve does.
#
# A full bar means only that no other start did better. Lower minima may well exist, above all for
# the rose, whose 27 parameters are barely held by 60 points. We would not want an exhaustive search
# there: the very lowest misfit tends to belong to a curve whose spare branches thread the noise. If
# you know roughly what the curve should be, give it as the start
# ([4c2](4c2_algorithms_any_dimension.ipynb)); if you know its form, impose that
# ([6c](6c_extensions_constraints.ipynb)).
#
# ## Summary
#
# - Local minima are different ways to share the points among branches. They multiply when Taubin's
#   first ratios are close together: with few points, much noise or a high degree.
# - Reweighting by the slope improves Taubin's start, but no single start is reliable.
# - The default races waves of starts, leaning towards the rivals. With many points it tries one
#   start first, and accepts it if the misfit is just the noise.
# - The search is deterministic, and it is a heuristic. `converged` promises only a local minimum.
#
# ## Exercises
#
# **1.** *(pencil)* Taubin's polynomials can be scaled so that
# $\|T\theta\|^2 = \sum_k \rho_k^2 a_k^2$ and $\|S\theta\|^2 = \sum_k a_k^2$, where
# $\theta = \sum_k a_k \theta_k$ and $\rho_k$ are the ratios. If $\rho_2 \ge 10\rho_1$, how far can
# a curve whose ratio is at most $2\rho_1$ lean away from $\theta_1$?
#
# <details><summary>Solution</summary>
#
# Let $\sum a_k^2 = 1$ and $a_1 = \cos\alpha$. Then $4 \ge \cos^2\alpha + 100 \sin^2\alpha$, so
# $\sin^2\alpha \le 3/99$: about ten degrees. That is why a clear lead needs only one start.
#
# </details>
#
# **2.** *(pencil)* What would `reweighted` do with `floor=0` if a data point lay exactly at a node
# of the previous fit?
#
# <details><summary>Solution</summary>
#
# The slope there is zero, so that point would get all the weight. Every later fit would be forced
# through it, whatever the other points say.
#
# </details>
#
# **3.** *(computer)* Are random starts as good as ours? Give `solve` six random starts on each of
# the twelve limaçon problems, and compare with `best_fit`.

# %% tags=["hide-cell"]
# Solution
rng, chosen = np.random.default_rng(0), slice(3 * TRIALS, 4 * TRIALS)
blind = np.array(
    [solve(f, c, rng.standard_normal((6, 15)), r[0]).misfit for f, c, r in problems[chosen]]
)
ratio = blind / misfits["best_fit"][chosen]
assert np.sum(ratio > 1.01) > np.sum(ratio < 0.99)  # they lose more often than they win

# %% [markdown]
# **4.** *(computer)* For 100 points on the folium, how does the second ratio over the first depend
# on the noise? Below what noise does `best_fit` use only one start?

# %% tags=["hide-cell"]
# Solution
# The first ratio is the noise and the second hardly changes, so the lead goes as 1 / σ.
# It passes 10 a little below σ = 0.01.
leads = {}
for sigma in (0.001, 0.01, 0.1):
    ratios = prepare(sample_curve(named_curve("folium"), [-2, 2, -2, 2], 100, sigma=sigma), 3)[2]
    leads[sigma] = ratios[1] / ratios[0]
    print(f"σ = {sigma}: lead {leads[sigma]:.1f}")
assert leads[0.01] < CLEAR_LEAD < leads[0.001] and 8 < leads[0.001] / leads[0.01] < 12
