# %% [markdown]
# # 7d · Your own data
#
# You have a file of points. What curve or surface do they follow, and can you trust the answer?
# This notebook is a template: **copy it, edit the next cell, and run all cells.** It needs only the
# installed library. As it stands, it fits a *simulated* measurement of an oval hole.

# %%
# A table with one point in each row: .csv, .tsv, .txt or .npy.
FILE = "data/oval_hole.csv"

# Names, or numbers counted from 1. None takes all columns, if they are plainly coordinates.
COLUMNS = ["x (mm)", "y (mm)"]

# Options for vf.fit, such as {"degree": 3} or {"shape": "circle", "robust": True}.
# With {} the data choose the degree and the dimension. The table below has more.
MODEL = {"shape": "ellipse"}

# A new folder for the results, such as "results/first-try". None keeps no files.
OUTPUT = None

# %% [markdown]
# | you know that | put in `MODEL` |
# |---|---|
# | it is a line, plane, circle, sphere, ellipse, ellipsoid or cylinder | `"shape": "circle"` |
# | it is some smooth curve or surface | `"degree": 3`, or nothing |
# | it is a curve in space | `"degree": 2, "dim": 1` |
# | it does not run off to infinity | `"degree": 4, "bounded": True` |
# | some points do not belong to it | `"robust": True`, with a shape or a degree |
# | the columns differ in precision, or in units | `"sigma": [0.1, 2.0]`, one for each column |
# | some cells are empty | `"nan_policy": "omit"` or `"impute"` |
#
# **Goals.** Read a file, fit it, judge the fit by four checks, and export the equation, the
# parameters and the figure.
#
# **Prerequisites.** None to run it. [6f](6f_extensions_together.ipynb) explains the options,
# [5b](5b_properties_sensitivity.ipynb) the checks and [7c](7c_examples_reading_files.ipynb) the
# files.
#
# ## Read and look

# %%
import json
import tempfile
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scipy
import sympy

import varietyfit as vf
from varietyfit.plotting import use_book_style

use_book_style()

table = vf.read_table(FILE, COLUMNS, allow_missing="nan_policy" in MODEL)
points, lines = table.to_numpy(), table.index.to_numpy()
names, q = [str(name) for name in table.columns], table.shape[1]
print(table.describe().loc[["count", "min", "max"]].to_string(float_format="{:.6g}".format))


# %%
def panels(count, height=3.0):
    """A row of axes in a new figure."""
    return plt.subplots(1, count, figsize=(max(3.1 * count, 5), height), squeeze=False)[1][0]


def label(ax, x, y):
    """Name the axes. A $ in a column's name stays a $."""
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)


dots = {"markersize": np.clip(40 / len(points) ** 0.5, 1, 4), "rasterized": True}
pairs = list(combinations(range(min(q, 3)), 2))
for ax, (i, j) in zip(panels(len(pairs)), pairs):
    ax.plot(points[:, i], points[:, j], "ko", **dots)
    label(ax, names[i], names[j])
plt.show()

# %% [markdown]
# Is the count what you expected? Are these the right columns? Look for stray points, for
# placeholders such as 0 or −999, and for parts of the shape that were not measured. An orthogonal
# distance mixes the columns, so they must share one unit, unless you give `sigma` for each.
#
# ## Fit

# %%
fit = vf.fit(table, **MODEL)
fit

# %%
has_errors = fit.method == "geometric" and fit.dof > 0
if q <= 3:
    ax = fit.plot(band=has_errors and q == 2)
    figure = ax.figure
    plt.show()

# %% [markdown]
# Each ± is one standard error. Compare the estimated σ with the precision of your instrument: if it
# is much larger, the model is wrong or there are outliers; if much smaller, the degree is so high
# that the model follows the noise. (With a `sigma` for each column, compare the reduced χ with 1.)
# Look also for pieces of the model where the object has none, which
# [7b](7b_examples_real_data.ipynb) calls ghosts.
#
# ## Judge
#
# A picture of the fit nearly always looks good, because the errors are small beside the shape. The
# residuals show the errors alone.
#
# ### 1. Is there a pattern?
#
# A curve in the plane or a surface in space has two sides, so `fit.residuals` has a sign: positive
# outside a closed shape. A curve in space has no sides, and its residuals stay positive. If you
# gave `sigma`, they count standard deviations.

# %%
codim, used, residuals = q - fit.variety.dim, fit.inliers, fit.residuals

positions = [*zip(names[:3], fit.projections.T), (f"{table.index.name} in the file", lines)]
for k, (ax, (name, position)) in enumerate(zip(panels(len(positions), 2.6), positions)):
    ax.axhline(0, color="C5", linewidth=0.8)
    ax.plot(position[used], residuals[used], "o", **dots)
    label(ax, name, "" if k else "residual")
plt.show()
if not used.all():
    print(f"Left out, by {table.index.name}: {np.array2string(lines[~used], threshold=40)}")

# %% [markdown]
# You want an even, shapeless strip. Waves mean that the model is too simple; a fan, that the noise
# is unequal; a drift along the file, that something moved while you measured. Whenever neighbours
# err together the standard errors are too small, as [7b](7b_examples_real_data.ipynb) shows. In the
# sample file the strip is even, but for one point.
#
# ### 2. Is the noise Gaussian? 3. Does one point steer the fit?
#
# Divide each distance by its own standard error. For Gaussian noise the results follow a χ
# distribution, with one degree of freedom for each direction across the model, so when sorted they
# should match its quantiles. Cook's distance says how far the fit would move without a point.

# %%
if has_errors:
    standardized, cook = fit.influence.standardized[used], fit.influence.cook[used]
    expected = scipy.stats.chi(codim).ppf((np.arange(used.sum()) + 0.5) / used.sum())
    left, right = panels(2)
    left.plot(expected, np.sort(standardized), "o", **dots)
    left.axline((0, 0), slope=1, color="C5", linestyle="--")
    label(left, "expected of Gaussian noise", "standardized distance")
    right.plot(lines[used], cook, "o", **dots)
    label(right, f"{table.index.name} in the file", "Cook's distance")
    plt.show()
    suspects = pd.DataFrame({"standardized": standardized, "Cook": cook}, table.index[used])
    print(suspects.nlargest(3, "standardized").round(2).to_string())
    print(f"Most influential: {table.index.name} {suspects['Cook'].idxmax()}")
else:
    print("These checks need the geometric method, and more points than parameters.")

# %% [markdown]
# On the left, points far above the dashed line are outliers. On the right, a value near 1, or one
# that towers over the rest, marks a point on which the answer rests. Look up such lines in your
# file before you delete anything: they may be the most interesting measurements that you have. In
# the sample file one line stands out, and Exercise 3 deals with it.
#
# ### 4. Where is the model well determined?
#
# The band drawn with a plane curve is often thinner than the line. Here is the standard error
# behind it, of the model's position across itself, which exists in any dimension.

# %%
if has_errors:
    feet = fit.projections[used][:: 1 + used.sum() // 5000]
    errors, axes = fit.position_error(feet), panels(len(pairs))
    for ax, (i, j) in zip(axes, pairs):
        marks = ax.scatter(feet[:, i], feet[:, j], c=errors, s=2 * dots["markersize"] ** 2)
        label(ax, names[i], names[j])
    plt.colorbar(marks, ax=axes, label="standard error of position")
    plt.show()

# %% [markdown]
# The error is largest where the points thin out or end, and beyond them it grows: there another
# measurement helps most. It says where the *model* lies, not where the next point will fall, and it
# assumes that the first three checks were passed.
#
# ## Export
#
# The summary above is rounded for reading. These files have all the digits, which matters: far from
# the origin, the terms of an equation nearly cancel.
#
# | file | holds |
# |---|---|
# | `equation.txt` | the equations in short variable names, and which column each name means |
# | `equation.tex` | the same equations for LaTeX |
# | `fit.json` | the parameters, their standard errors, the coefficients and the misfit |
# | `residuals.csv` | by line of your file: the projection, the residual, whether it was used |
# | `figure.png`, `figure.pdf` | the data and the model, in two or three dimensions |


# %%
def export(folder):
    """Write the results into a folder that does not exist yet, and list them."""
    folder, variety = Path(folder).expanduser(), replace(fit.variety, names=None)
    if folder.exists():
        raise FileExistsError(f"{folder} exists, and is left as it is: choose a new OUTPUT.")
    key = [f"# {short} is the column {name!r}\n" for short, name in zip(variety.variables, names)]
    equations, record = variety.equations(), fit.to_dict() | {"columns": names}
    texts = {
        "equation.txt": "".join(key + [f"{side} = 0\n" for side in equations]),
        "equation.tex": "".join(f"\\[ {sympy.latex(side)} = 0 \\]\n" for side in equations),
        "fit.json": json.dumps(record, indent=2),
    }
    rows = pd.DataFrame(fit.projections, table.index, variety.variables).add_prefix("nearest_")
    folder.mkdir(parents=True)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    rows.assign(residual=residuals, used=used).to_csv(folder / "residuals.csv")
    for name in ["figure.png", "figure.pdf"] if q <= 3 else []:
        figure.savefig(folder / name, dpi=200, bbox_inches="tight")
    return ", ".join(sorted(path.name for path in folder.iterdir()))


if OUTPUT is None:
    with tempfile.TemporaryDirectory() as scratch:
        print(f"Set OUTPUT to keep {export(Path(scratch, 'trial'))}")
else:
    print(f"Wrote {export(OUTPUT)} in {OUTPUT}")

# %% [markdown]
# ## Summary
#
# - Look at the points before you fit, and at the residuals before you believe.
# - Standard errors hold if the residuals show no pattern, no outliers and no point that steers.
# - Trust the model only where there are points.
# - For a quick answer without a notebook, use `varietyfit fit FILE` ([8](8_programs.ipynb)).
#
# ## Exercises
#
# Delete this section from your copy. Its solutions read the sample file, whatever the settings.
#
# **1.** *(pencil)* One column is a time in seconds and the other a length in metres. You convert
# the length to millimetres. Does the fitted line stay the same line? What cures this?
#
# <details><summary>Solution</summary>
#
# No. The squared distance $\Delta t^2 + \Delta y^2$ becomes $\Delta t^2 + 10^6 \Delta y^2$, so it
# is now far cheaper to move a point in time. With `sigma` the cost is
# $(\Delta t/\sigma_t)^2 + (\Delta y/\sigma_y)^2$, which has no units.
#
# </details>
#
# **2.** *(computer)* Fit a circle to the sample. Which check fails? Measure the failure by the
# correlation between each residual and the next.

# %% tags=["hide-cell"]
# Solution
SAMPLE = Path("data/oval_hole.csv")
if SAMPLE.exists():  # a copy of this notebook may live elsewhere
    sample = vf.read_table(SAMPLE, ["x (mm)", "y (mm)"])
    for shape, low, high in [("circle", 0.8, 1), ("ellipse", -0.3, 0.3)]:
        signed = vf.fit(sample, shape=shape).residuals
        assert low < np.corrcoef(signed[1:], signed[:-1])[0, 1] < high  # the circle leaves waves

# %% [markdown]
# **3.** *(computer)* Fit the sample with `"robust": True`. Is the suspect left out? The file's
# first lines state the truth: are the semi-axes within two standard errors of it?

# %% tags=["hide-cell"]
# Solution
if SAMPLE.exists():
    plain, robust = (vf.fit(sample, shape="ellipse", robust=flag) for flag in (False, True))
    assert sample.index[plain.influence.standardized.argmax()] == 34  # point 31
    assert list(sample.index[~robust.inliers]) == [34]
    assert robust.sigma < 0.8 * plain.sigma
    assert (abs(robust.shape.semi_axes - [12, 8]) < 2 * robust.stderr["semi_axes"]).all()
