# %% [markdown]
# # 1 · Introduction
#
# Here are eighty noisy points. You can see a curve in them at once. What is its equation?

# %%
import matplotlib.pyplot as plt
import numpy as np

from varietyfit.plotting import BLUE, GREY, RED, use_book_style

use_book_style()
rng = np.random.default_rng(1)
t = np.linspace(-1.3, 1.3, 80)
points = np.column_stack([t**2 - 1, t**3 - t]) + 0.03 * rng.standard_normal((80, 2))

_, ax = plt.subplots()
ax.plot(*points.T, "o", color="#333333", markerfacecolor="none")
ax.set(xlabel="x", ylabel="y", aspect="equal")
plt.show()

# %% [markdown]
# It cannot be $y = f(x)$: above most values of $x$ there are two values of $y$. It cannot be
# $x = g(y)$ either. The curve fitting that most of us were taught has nothing to say about it.
#
# This book is about the kind that does. It follows Ivan Markovsky's paper *Fitting affine varieties
# to data* (a draft of 2011, "the paper" from here on), writes the sections that the draft left
# empty, and [corrects its slips](../docs/errata.md). The book is also a program: its cells are the
# source of the Python library `varietyfit`, so by the end you will have read every line that you
# are about to use.
#
# **Goals.** Make a first fit. See why an implicit equation is a better model than a function, and
# what "closest" should mean. Tour the library, and choose your way through the book.
#
# **Prerequisites.** Linear algebra up to the singular value decomposition, partial derivatives, and
# a little NumPy. No algebraic geometry.
#
# ## A first fit

# %%
import varietyfit as vf

fit = vf.fit(points)
fit.plot()
plt.show()
fit

# %% [markdown]
# We gave it the points and nothing else. It decided that they lie on a curve of degree 3, found the
# cubic that passes closest to them, and estimated the noise, σ. (The *degree* is the highest total
# power in the equation. Degree 1 gives a line, 2 a *conic* such as an ellipse, and 3 a *cubic*.)
#
# Is it right? The first cell made the points from $x = t^2 - 1$ and $y = t^3 - t = tx$, so
# $y^2 = t^2x^2 = (x + 1)\,x^2$. The true equation is $x^3 + x^2 - y^2 = 0$, and the noise was 0.03.
# Those three terms stand out in the fitted equation, and the other seven are much smaller.

# %%
from sympy.abc import x, y

truth = vf.Variety.from_equations(x**3 + x**2 - y**2)
error = vf.distance(fit.variety, np.column_stack([t**2 - 1, t**3 - t]))
print(f"on average, the fitted curve is {error.mean():.3f} from the noise-free points")
cosine = fit.variety.theta.T @ truth.theta  # between the two unit vectors of coefficients
assert fit.variety.degree == 3 and abs(cosine) > 0.95
assert error.mean() < 0.015 and abs(fit.sigma - 0.03) < 0.005

# %% [markdown]
# The curve is closer to the truth than the points are. That is what a model is for.
#
# ## Explicit and implicit models
#
# Every fit rests on two choices: which models to allow, and how to measure a model's distance from
# the data.
#
# An **explicit** model is a function, $y = f(x)$. It appoints one variable the cause and the other
# the effect, and regression finds it by making the *vertical* errors small. But the two coordinates
# of a point on a gear or an orbit are equals, and both are measured with error.
#
# An **implicit** model is the set of points that satisfy an equation,
#
# $$\mathscr B = \{\, w \in \mathbb R^q \mid R(w) = 0 \,\}.$$
#
# When $R$ is a polynomial, or several, the set is called an **affine variety**. Lines, circles,
# ellipses, planes, spheres, cylinders and tori are all varieties, and so is the graph of any
# polynomial. Watch both kinds of model as we turn a parabola on its side.

# %%
s = np.linspace(-1, 1, 40)
arc = np.column_stack([s, 1.5 * s**2 - 0.6]) + 0.04 * rng.standard_normal((40, 2))
grid, misfits, residuals = np.linspace(-1.5, 1.5), [], []

figure, axes = plt.subplots(1, 3, figsize=(9, 3.6), sharey=True)
for ax, angle in zip(axes, np.radians([0, 30, 90])):
    turned = arc @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    explicit, implicit = np.polynomial.Polynomial.fit(*turned.T, 2), vf.fit(turned, degree=2)
    ax.plot(*turned.T, "o", color=GREY, markerfacecolor="none", label="data")
    ax.plot(grid, explicit(grid), "-.", color=RED, label="explicit, $y = f(x)$")
    vf.draw(implicit.variety, [-1.5, 1.5] * 2, ax, color=BLUE, label="implicit, $R(x, y) = 0$")
    ax.set_title(f"turned by {np.degrees(angle):.0f}°")
    ax.label_outer()
    misfits.append(implicit.misfit)
    residuals.append(np.linalg.norm(turned[:, 1] - explicit(turned[:, 0])))
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
plt.show()
assert np.allclose(misfits, misfits[0]) and residuals[2] > 5 * residuals[0]

# %% [markdown]
# The points are the same in all three panels, and both models have degree 2. The implicit one turns
# with the data. The explicit one works only while the axes happen to suit it.
#
# ## What does "closest" mean?
#
# The easy answer is to put each point into the equation and make the values $R(w)$ small. This is
# the **algebraic** fit. The natural answer is to make the true, perpendicular distances small. This
# is the **geometric** fit. Its *misfit* is the root of the sum of their squares.

# %%
angles = np.linspace(-0.2, 1.15 * np.pi, 200)
oval = np.column_stack([2 * np.cos(angles), np.sin(angles)]) + 0.1 * rng.standard_normal((200, 2))
algebraic, geometric = vf.fit(oval, degree=2, method="algebraic"), vf.fit(oval, degree=2)

box, ellipse = [-2.5, 2.5, -1.4, 1.4], vf.Variety.from_equations(x**2 / 4 + y**2 - 1)
_, ax = plt.subplots(figsize=(7.5, 3.2))
ax.plot(*oval.T, ".", color="#999999", label="data")
vf.draw(ellipse, box, ax, color="black", linewidth=1, label="true curve")
vf.draw(algebraic.variety, box, ax, color=RED, linestyle="-.", label="algebraic fit")
vf.draw(geometric.variety, box, ax, color=BLUE, linestyle="--", label="geometric fit")
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()
far_side = [vf.distance(each.variety, [[0, -1]])[0] for each in (algebraic, geometric)]
assert geometric.misfit < algebraic.misfit and far_side[1] < far_side[0]

# %% [markdown]
# Both follow the points. On the side that was not measured, the geometric fit stays nearer the
# truth. (One sample proves little: [5c](5c_properties_accuracy.ipynb) compares the methods over
# many.) The geometric fit is also much harder to compute, and the paper's central idea explains
# why.
#
# Write each point's monomials $x^2, xy, x, y^2, y, 1$ as a column of a matrix $\Phi$. The points
# lie on a conic exactly when some combination of the rows is zero, that is, when $\Phi$ loses rank.

# %%
exact = np.column_stack([2 * np.cos(angles), np.sin(angles)])
ranks = [int(np.linalg.matrix_rank(vf.monomial_matrix(w, degree=2))) for w in (exact, oval)]
print("rank without noise: {}, with noise: {}".format(*ranks))
assert ranks == [5, 6]

# %% [markdown]
# So **fitting is low-rank approximation**. If any nearby matrix of lower rank will do, one SVD
# finds it, and we have the algebraic fit. If it must again be the monomial matrix *of some points*,
# we have the geometric fit, and a nonconvex problem. The same holds for every degree and dimension,
# so one program can fit them all.
#
# ## A short tour
#
# **Shapes, with error bars, despite outliers.** Ask for a shape by name and you get the numbers
# that an engineer would write down. A third of these points are clutter.

# %%
turn = rng.uniform(0, 2 * np.pi, 80)
ring = [3, 2] + 5 * np.column_stack([np.cos(turn), np.sin(turn)]) + rng.normal(0, 0.1, (80, 2))
cluttered = np.vstack([ring, [3, 2] + rng.uniform(-7, 7, (40, 2))])

circle = vf.fit(cluttered, shape="circle", robust=True)
circle.plot()
plt.show()
assert abs(circle.shape.radius - 5) < 3 * circle.stderr["radius"]
circle

# %% [markdown]
# The true circle has centre $(3, 2)$ and radius 5. Nobody had to say how far off an outlier is.
# Some clutter fell so near the ring that nothing could tell it from data, and so more than 80
# points were kept.
#
# **Surfaces and curves in space.** It is the same call, with three columns.

# %%
u, v = rng.uniform(0, 2 * np.pi, (2, 400))
reach = 2 + 0.8 * np.cos(v)
doughnut = np.column_stack([reach * np.cos(u), reach * np.sin(u), 0.8 * np.sin(v)])
wire = np.column_stack([np.cos(u), np.sin(u), 0.5 * np.cos(2 * u)])[:80]
torus = vf.fit(doughnut + rng.normal(0, 0.02, (400, 3)), degree=4)
loop = vf.fit(wire + rng.normal(0, 0.02, (80, 3)), degree=2, dim=1)

_, axes = plt.subplots(1, 2, figsize=(9, 4.2), subplot_kw={"projection": "3d"})
for ax, result, title in zip(axes, (torus, loop), ("degree=4", "degree=2, dim=1")):
    result.plot(ax).set_title(title)
    ax.get_legend().remove()
    ax.view_init(elev=40, azim=-50)
    ax.set_zticks([-0.5, 0.5])
    assert abs(result.sigma - 0.02) < 0.003
plt.show()

# %% [markdown]
# The torus has one equation of degree 4. The wire needs two, each of degree 2.
#
# **How sure is it?** A confidence band shows where the data hold the curve, and where they do not.

# %%
part = np.linspace(0.55 * np.pi, 1.92 * np.pi, 25)
sparse = np.column_stack([2 * np.cos(part), np.sin(part)]) + rng.normal(0, 0.06, (25, 2))
conic = vf.fit(sparse, degree=2)
conic.plot(plt.subplots(figsize=(7.5, 3.2))[1], band=True)
plt.show()
among_points, in_gap = conic.position_error([[-1.4, -0.7], [1.4, 0.7]])
assert in_gap > 2 * among_points

# %% [markdown]
# The band is narrow among the points and wide across the gap.
#
# **Hidden laws.** On exact data the library finds every equation that the points obey. Give it the
# sides of some right triangles, as points in space:

# %%
m, n = np.array([(m, n) for m in range(2, 8) for n in range(1, m)]).T
triangles = np.column_stack([m**2 - n**2, 2 * m * n, m**2 + n**2])  # (3, 4, 5), (8, 6, 10), ...
law = vf.exact_model(triangles, degree=2)
assert np.allclose(law([[20, 21, 29]]), 0) and law.dim == 2
law

# %% [markdown]
# It has rediscovered Pythagoras. There is more, from unequal errors to missing coordinates, and it
# works from a terminal too: `varietyfit fit points.csv`.

# %% [markdown]
# ## Related methods
#
# The paper comes from control theory, and notes how many fields have met the same problem. The
# references are the paper's.
#
# | field | the connection | references |
# |---|---|---|
# | systems theory | a model is a set, its *behaviour* | Willems 1987, 2007 |
# | | our two distances are *misfit* and *latency* | Lemmerling, De Moor 2001 |
# | statistics | errors in variables | Gleser 1981; Fuller 1987; Söderström 2007 |
# | computer vision | conics | Bookstein 1979; Kanatani 1994; Fitzgibbon, Pilu, Fisher 1999 |
# | numerical analysis | geometric circles and ellipses | Gander, Golub, Strebel 1994 |
# | | consistent ellipsoids | Markovsky, Kukush, Van Huffel 2004 |
# | | structured total least squares | Rosen, Park, Glick 1998 |
# | image segmentation | level sets are implicit curves, moved by a PDE | Sethian 1999 |
# | machine learning | kernel PCA is an algebraic fit | Schölkopf, Smola, Müller 1999 |
# | | principal curves are a geometric fit | Hastie, Stuetzle 1989 |
# | | manifold learning | Zhang, Zha 2005 |
# | computer algebra | from a parametrisation to an equation | Cox, Little, O'Shea 2004 |
#
# Beside a spline or a principal curve, a variety gives you an equation with few parameters, and
# takes loops and crossings in its stride. The price is that a polynomial is global: it may grow
# branches where there are no data, and a wiggly outline needs a high degree.
# [7b](7b_examples_real_data.ipynb) shows both sides on real measurements.

# %% [markdown]
# ## The chapters
#
# A chapter's number is that of the paper's section.
#
# | chapter | the question |
# |---|---|
# | **The framework** | |
# | [2a Data](2a_framework_data.ipynb) | What counts as data? |
# | [2b Polynomials](2b_framework_polynomials.ipynb) | How do we compute with polynomials? |
# | [2b2 Equations](2b2_framework_equations.ipynb) | How do equations get in and out? |
# | [2c Varieties](2c_framework_varieties.ipynb) | What is a model, and how complex is it? |
# | [2d Drawing](2d_framework_drawing.ipynb) | How do we draw an equation? |
# | [2e Distance](2e_framework_distance.ipynb) | How far is a point from a curve? |
# | [2e2 Candidates](2e2_framework_candidates.ipynb) | Where could the nearest point be? |
# | [2f Nearest points](2f_framework_nearest_points.ipynb) | Which one is it? |
# | **The main idea** | |
# | [3 Equivalence](3_equivalence.ipynb) | What has fitting to do with rank? |
# | **Algorithms** | |
# | [4a Algebraic](4a_algorithms_algebraic.ipynb) | How far can linear algebra take us? |
# | [4b Geometric](4b_algorithms_geometric.ipynb) | How do we minimise true distances? |
# | [4c Starts](4c_algorithms_starts.ipynb) | How do we find the right minimum? |
# | [4c2 Any dimension](4c2_algorithms_any_dimension.ipynb) | What if one equation is not enough? |
# | [4d Complexity](4d_algorithms_complexity.ipynb) | Can the data choose the model? |
# | **Properties** | |
# | [5a Invariance](5a_properties_invariance.ipynb) | Do the coordinates matter? |
# | [5b Sensitivity](5b_properties_sensitivity.ipynb) | How sure is the fit? |
# | [5c Accuracy](5c_properties_accuracy.ipynb) | Which method is the most accurate? |
# | **Extensions** | |
# | [6a Centering](6a_extensions_centering.ipynb) | Should we subtract the mean? |
# | [6a2 Offsets](6a2_extensions_offsets.ipynb) | When does centering fail? |
# | [6b Missing data](6b_extensions_missing_data.ipynb) | What if errors differ? |
# | [6c Constraints](6c_extensions_constraints.ipynb) | How do we use what we already know? |
# | [6c2 Bounded](6c2_extensions_bounded.ipynb) | How do we get a closed curve? |
# | [6d Shapes](6d_extensions_shapes.ipynb) | What are the centre and the radius? |
# | [6d2 Ellipses](6d2_extensions_ellipses.ipynb) | Which conic is it? |
# | [6d3 Cylinders](6d3_extensions_cylinders.ipynb) | Where is the axis? |
# | [6e Outliers](6e_extensions_outliers.ipynb) | What if some points are wrong? |
# | [6e2 Robust fits](6e2_extensions_robust.ipynb) | What if the clutter is made of other curves? |
# | [6f Together](6f_extensions_together.ipynb) | How does it all become `vf.fit`? |
# | **Examples** | |
# | [7a Simulations](7a_examples_simulations.ipynb) | Can we reproduce the paper? |
# | [7a2 Figures](7a2_examples_figures.ipynb) | And make its figures again? |
# | [7b Real data](7b_examples_real_data.ipynb) | Does it work on measurements? |
# | [7c Reading files](7c_examples_reading_files.ipynb) | What did the spreadsheet mean? |
# | [7d Your data](7d_examples_your_data.ipynb) | What about *your* points? |
# | **Programs** | |
# | [8 Programs](8_programs.ipynb) | How does a book become a program? |

# %% [markdown]
# ## How to read and run the book
#
# From here on each chapter uses only those before it, so you can read straight through. There are
# shorter ways:
#
# - **For the paper's story:** 2b, 2c, 2e, 3, 4a, 4b and 7a.
# - **If you have points to fit today:** 7d, then 6d and 6e2 as you need them.
# - **For the statistics:** 4a, 4d, 5b and 5c.
#
# The outputs are stored, so the book reads without running. It is better run. `make lab`, at the
# top of the checkout, installs what is needed and opens this page; *Run ▸ Run All Cells* takes
# seconds in any chapter, and brings its sliders to life. You will meet three conventions:
#
# - An `assert` is a claim in the text, checked. If a cell runs, its claims hold.
# - A cell that starts with `# export to varietyfit.…` is part of the library. Edit it freely:
#   [8](8_programs.ipynb) tells how to carry the edit into later chapters.
# - Solutions are folded. Click to open one, after you have tried.

# %% [markdown]
# ## Summary
#
# - A model is a set of points. An affine variety is the set on which some polynomials vanish, and
#   it favours no variable and no direction.
# - The algebraic fit makes the equation's values small. The geometric fit makes distances small.
# - Both are low-rank approximations of a matrix of monomials.
#
# ## Exercises
#
# **1.** *(pencil)* Which lines, ellipses and parabolas in the plane are graphs $y = f(x)$?
#
# <details><summary>Solution</summary>
#
# A graph meets each vertical line at most once. That allows every line but the vertical ones, no
# ellipse, and only the parabolas whose axis is vertical. The implicit equation
# $ax^2 + bxy + cx + dy^2 + ey + f = 0$ covers them all.
#
# </details>
#
# **2.** *(pencil)* Why is there a conic through any five points? How many points can you always
# put a cubic through?
#
# <details><summary>Solution</summary>
#
# Each point gives one homogeneous linear equation for the six coefficients, and five such equations
# have a nonzero solution. A cubic has ten coefficients, so nine points. A perfect fit to so few
# points is no evidence of anything.
#
# </details>
#
# **3.** *(computer)* Fit the opening points with degrees 1 to 4, and print each fit's `sigma`. How
# might you choose the degree from these numbers?

# %% tags=["hide-cell"]
# Solution
sigmas = [vf.fit(points, degree).sigma for degree in (1, 2, 3, 4)]
print(np.round(sigmas, 2))  # it falls fast down to the noise, then slowly: see chapter 4d
assert sigmas[1] > 2 * sigmas[2] and sigmas[3] > 0.8 * sigmas[2]

# %% [markdown]
# **4.** *(computer)* The clover $(x^2 + y^2)^2 = x^3 - 3xy^2$ is a variety. Take 200 noisy points
# from it with `vf.sample_curve`. Does `vf.fit` find its degree?

# %% tags=["hide-cell"]
# Solution
clover = vf.Variety.from_equations((x**2 + y**2) ** 2 - x**3 + 3 * x * y**2)
found = vf.fit(vf.sample_curve(clover, [-1.5, 1.5, -1.5, 1.5], 200, sigma=0.015))
found.plot()
plt.show()
assert found.variety.degree == 4 and abs(found.sigma - 0.015) < 0.003
