# %% [markdown]
# # 7b · Real data
#
# So far every point came from a true curve plus independent Gaussian noise. Nobody promised that
# of a coin, a cup, a head or a fuel tank. What is left of the theory when the model is only roughly
# right? The paper's abstract announces real examples, but the draft has none, so these are ours.

# %%
import matplotlib.pyplot as plt
import numpy as np
from matplotlib import cbook
from scipy import ndimage
from skimage import color, data, feature, measure

import varietyfit as vf
from varietyfit.plotting import use_book_style

use_book_style()

coins, cup = data.coins(), data.coffee()
garage, _, disparity = data.stereo_motorcycle()
with cbook.get_sample_data("s1045.ima.gz") as file:
    scan = np.frombuffer(file.read(), ">u2").reshape(256, 256)

fig, axes = plt.subplots(1, 4, figsize=(9.5, 2.1), width_ratios=[1.27, 1.5, 1, 1.48])
for ax, image, title in zip(axes, [coins, cup, scan, garage], ["coins", "cup", "head", "tank"]):
    ax.imshow(image, cmap="gray")
    ax.set_title(title)
    ax.set_axis_off()
fig.set_dpi(75)
plt.show()

# %% [markdown]
# All four images are installed with scikit-image or Matplotlib, so nothing is downloaded. The
# credits are those of the packages.
#
# | image | source |
# |---|---|
# | coins | Greek coins from Pompeii, Brooklyn Museum Collection; no known copyright restrictions |
# | cup | Rachel Michetti, courtesy of Pikolo Espresso Bar; CC0 |
# | head | the MRI slice `s1045.ima.gz` in Matplotlib's sample data, which names no source |
# | tank | Middlebury 2014 stereo benchmark: Scharstein et al., GCPR 2014 |
#
# The stereo data were made by Nera Nesic, Porter Westling, Xi Wang, York Kitajima, Greg Krathwohl
# and Daniel Scharstein at Middlebury College.
#
# **Goals.** Turn an image into points. Read residuals. See why standard errors from pixels are too
# small, how far a robust fit goes, and what `bounded=True` does and does not promise.
#
# **Prerequisites.** Standard errors ([5b](5b_properties_sensitivity.ipynb)), shapes
# ([6d](6d_extensions_shapes.ipynb)), outliers ([6e](6e_extensions_outliers.ipynb)) and `vf.fit`
# ([6f](6f_extensions_together.ipynb)).
#
# ## Coins: are they round?
#
# The lighting is uneven, so we subtract the background: what remains of the picture when everything
# bright and smaller than 75 pixels is removed. An outline is then a line of constant brightness.
# Images are indexed by row and column, so we swap the two to get $(x, y)$, with $y$ downwards.

# %%
smooth = ndimage.gaussian_filter(coins.astype(float), 1)
relief = smooth - ndimage.gaussian_filter(ndimage.grey_opening(smooth, size=75), 15)


def outlines_at(image, level):
    """The long contours of an image, as (x, y) points in order, without the repeated last one."""
    return [line[:-1, ::-1] for line in measure.find_contours(image, level) if len(line) > 100]


def show(image, ax):
    """An image, faded so that curves show on it."""
    ax.imshow(image, cmap="gray", alpha=0.55)
    ax.set(xlabel="x (pixels)", ylabel="y (pixels)")


outlines = outlines_at(relief, 45)
circles = [vf.fit(outline, shape="circle") for outline in outlines]
ellipses = [vf.fit(outline, shape="ellipse") for outline in outlines]
assert len(outlines) == 24 and all(fit.converged for fit in circles + ellipses)

# %%
from matplotlib.patches import Circle

fig, (left, right) = plt.subplots(1, 2, figsize=(8.6, 3.6), width_ratios=[1.35, 1])
show(coins, left)
for fit in circles:
    left.add_patch(Circle(fit.shape.center, fit.shape.radius, fill=False, color="C0", lw=1.3))
left.annotate("A", circles[0].shape.center, ha="center", va="center", size=15, weight="bold")
left.set_title("24 fitted circles")
right.plot([fit.sigma for fit in circles], [fit.sigma for fit in ellipses], "o")
right.axline((0, 0), slope=1, color="C5", linestyle="--")
right.set(xlabel="σ of the circle (pixels)", ylabel="σ of the ellipse (pixels)", aspect="equal")
right.set(xlim=(0, 1.3), ylim=(0, 1.3), title="one dot for each coin")
plt.show()
assert all(e.sigma < c.sigma < 1.3 for c, e in zip(circles, ellipses))

# %% [markdown]
# The circles look right, and miss by about a pixel or less. Yet every dot lies below the diagonal,
# many of them far below: an ellipse is better. Take the coin marked A.

# %%
coin, circle, ellipse = outlines[0], circles[0], ellipses[0]
ellipse


# %%
def bearing(fit, points):
    """The direction of each point from the centre, in degrees."""
    x, y = (points - fit.shape.center).T
    return np.degrees(np.arctan2(y, x))


fig, ax = plt.subplots(figsize=(7.5, 2.7))
ax.axhline(0, color="C5", linewidth=0.8)
ax.plot(bearing(circle, coin), circle.residuals, "x", color="C1", ms=3.5, label="circle")
ax.plot(bearing(ellipse, coin), ellipse.residuals, "o", color="C0", ms=3, label="ellipse")
ax.set(xlabel="direction from the centre (degrees)", ylabel="residual (pixels)")
fig.legend(loc="outside right center")
plt.show()
assert round(circle.sigma, 1) == 0.6

# %% [markdown]
# A residual is positive outside the shape. The circle's residuals make two waves in one turn, the
# signature of an ellipse. (Whether the coin or the photograph is stretched, one image cannot say;
# see Exercise 3.) The ellipse removes these waves, but what it leaves is not noise either. It is
# the coin's own uneven edge: each residual is nearly the same as its neighbour's.
#
# ## Why these standard errors are too small
#
# The summary claims the semi-axes to a few hundredths of a pixel. That rests on $N$ *independent*
# errors. If errors $k$ places apart round the outline have the correlation $\rho_k$, their mean has
# the variance
#
# $$ \frac{\sigma^2}{N} \sum_{k=0}^{N-1} \rho_k \quad \text{in place of} \quad \frac{\sigma^2}N, $$
#
# so the points are worth only $N / \sum \rho_k$ independent ones. The lens, our smoothing and the
# coin's dents all make neighbours err together. Three experiments show the effect on the major
# semi-axis:
#
# 1. Interpolate four times as many points along the same outline, which adds no information.
# 2. Cut the outline into $g$ arcs and refit without each in turn. The *block jackknife* estimates
#    the variance as $\frac{g - 1}{g} \sum_i (a_i - \bar a)^2$, and needs only the arcs to be
#    independent.
# 3. Change the brightness that we chose to call the edge.


# %%
def major(points):
    """The major semi-axis of the fitted ellipse."""
    return vf.fit(points, shape="ellipse").shape.semi_axes[0]


def jackknife(points, blocks):
    """The standard error of the major semi-axis, from leaving out one arc at a time."""
    arcs = np.array_split(np.arange(len(points)), blocks)
    return np.sqrt((blocks - 1) * np.var([major(np.delete(points, arc, 0)) for arc in arcs]))


residuals, claimed = ellipse.residuals, ellipse.stderr["semi_axes"][0]
neighbours = np.corrcoef(residuals, np.roll(residuals, 1))[0, 1]
denser = np.concatenate([coin + t * (np.roll(coin, -1, 0) - coin) for t in (0, 0.25, 0.5, 0.75)])
inflated, by_arcs = vf.fit(denser, shape="ellipse").stderr["semi_axes"][0], jackknife(coin, 12)
shift = major(outlines_at(relief, 40)[0]) - major(outlines_at(relief, 50)[0])

print(f"correlation of neighbouring residuals   {neighbours:.2f}")
print(f"standard error, as claimed              {claimed:.3f} pixels")
print(f"1. from four times the points           {inflated:.3f}")
print(f"2. by the jackknife, with 12 arcs       {by_arcs:.3f}")
print(f"3. change between levels 50 and 40      {shift:.3f}")
assert neighbours > 0.9 and 0.45 < inflated / claimed < 0.55
assert shift > by_arcs > 5 * claimed

# %% [markdown]
# Invented points halve the claimed error. The jackknife says that it was already too small by a
# factor of more than five. And our arbitrary choice of the edge moves the answer further still, an
# error that no residual can reveal because it moves all points alike. **For points from an image,
# read `stderr` as a lower bound.**
#
# ## The cup: a rim among clutter
#
# An edge detector does not know which edges we want. We take the strong edges of the blue channel,
# in which white china stands out from red and brown, in a window round the cup.


# %%
def edges(image, low, high):
    """Canny's edge pixels near the cup, as (x, y) points. Lower thresholds give more of them."""
    y, x = np.nonzero(feature.canny(image, 2, low, high))
    return np.column_stack([x, y])[(x > 150) & (x < 430) & (y < 230)]


strong = edges(cup[..., 2] / 255, 0.3, 0.5)
naive, rim = vf.fit(strong, shape="ellipse"), vf.fit(strong, shape="ellipse", robust=True)
rim

# %%
fig, (left, right) = plt.subplots(1, 2, figsize=(9, 3.7))
show(color.rgb2gray(cup), left)
left.plot(*strong[~rim.inliers].T, "k.", ms=1.5, label="outliers")
window = [150, 430, 0, 230]
vf.draw(naive.variety, window, left, color="C1", linestyle="-.", label="least squares")
vf.draw(rim.variety, window, left, color="C0", label="robust")
left.invert_yaxis()
right.axhline(0, color="C5", linewidth=0.8)
right.plot(bearing(rim, strong)[rim.inliers], rim.residuals[rim.inliers], "o", ms=2)
right.set(xlabel="direction from the centre (degrees)", ylabel="residual of an inlier (pixels)")
fig.legend(loc="outside upper left", ncols=3, markerscale=4)
plt.show()
assert 0.45 < rim.inliers.mean() < 0.55 and 12**-0.5 < rim.sigma < 0.6 and naive.sigma > 5

# %% [markdown]
# Half of the edge pixels lie elsewhere, most of them on the inner rim. Least squares settles
# between the two rims and fits neither. The robust fit takes the outer one, with no threshold from
# us. Its residuals have two parts: a strip one pixel wide, since the edges are whole pixels (that
# alone gives $\sigma = 1/\sqrt{12} \approx 0.29$), and slow waves that an ellipse cannot follow.
# The dip near 0° is where the spoon passes behind the rim.
#
# This clutter is harder than the uniform kind of [6e](6e_extensions_outliers.ipynb), because it
# consists of other curves. And the search is random, and needs a quarter of the points to be
# inliers. Let us go to that limit, by admitting the weaker edges too, and try two seeds.

# %%
weak = edges(color.rgb2gray(cup), 0.1, 0.3)
share = np.mean(vf.distance(rim.variety, weak) < 1.5)
tries = [vf.fit(weak, shape="ellipse", robust=True, rng=seed) for seed in range(2)]
print(f"{share:.0%} of {len(weak)} points are on the rim")
print("σ for each seed:", *(f"{fit.sigma:.1f}" for fit in tries))
assert all(np.allclose(fit.shape.semi_axes, rim.shape.semi_axes, atol=1) for fit in tries)

# %% [markdown]
# The same rim each time. Now past the limit, with the edges of the whole photograph.

# %%
everything, refusal = np.argwhere(feature.canny(color.rgb2gray(cup), 2, 0.1, 0.3))[:, ::-1], ""
print(f"{np.mean(vf.distance(rim.variety, everything) < 1.5):.0%} of the points are on the rim")
try:
    vf.fit(everything, shape="ellipse", robust=True)
except vf.FitError as error:
    refusal = str(error)
print(refusal)
assert "Crop" in refusal

# %% [markdown]
# A loose ellipse through the whole crowd would be a fit of sorts, but not an answer, and it is
# refused. Our window round the cup was the remedy. It is still wise to compare σ with what you know
# of the noise: among several ellipses, the clearest need not be the one that you meant.
#
# ## The head: an outline that is no conic
#
# We fill the head's silhouette, smooth it and take every fourth point of its outline. The bottom of
# the outline is where the scan fades out, not anatomy. A head is bounded, and a curve of odd degree
# never is, so the candidates have degree 2, 4 and 6.

# %%
silhouette = ndimage.binary_fill_holes(scan > 10).astype(float)
blurred = ndimage.gaussian_filter(silhouette, 3, mode="constant")
head = max(outlines_at(blurred, 0.5), key=len)[::4]
heads = {f"degree {d}, bounded": vf.fit(head, d, bounded=True) for d in (2, 4, 6)}
heads["degree 6, free"] = vf.fit(head, 6)

fig, axes = plt.subplots(2, 4, figsize=(9.5, 5.4), sharey="row", height_ratios=[2.6, 1])
for (top, bottom), (name, fit) in zip(axes.T, heads.items()):
    show(scan.max() - scan, top)
    top.plot(*head.T, ".", color="C1", ms=2.5)
    vf.draw(fit.variety, [-20, 240, -20, 290], top, color="C0", linewidth=1.3)
    top.set(title=f"{name}\nσ = {fit.sigma:.1f} pixels", ylim=(290, -20), ylabel="")
    bottom.plot(fit.distances, color="C0", linewidth=1)
    bottom.set(xlabel="point, from the neck")
axes[0, 0].set_ylabel("y (pixels)")
axes[1, 0].set_ylabel("distance (pixels)")
plt.show()

# %% [markdown]
# The ellipse misses the face and the neck. Degree 4 follows the outline about four times as
# closely, and is poorest under the chin and at the neck, where the outline turns sharply. Degree 6
# is closer again. A free sextic may send branches to infinity. A bounded one must close them,
# though it may do so far outside the picture.
#
# But bounded does not mean *one loop*. The misfit (4) asks that each point be near the curve, never
# that each part of the curve be near a point. So a fit may add a **ghost**, a piece that passes
# through empty space in order to serve a few points. We can measure ghosts by asking the question
# the other way round.

# %%
from scipy.spatial import KDTree

ghosts = {}
for name, fit in heads.items():
    on_curve = vf.sample_curve(fit.variety, [-20, 240, -20, 290], 1000, even=True)
    ghosts[name] = np.mean(KDTree(head).query(on_curve)[0] > fit.distances.max() + 3)
two, four, six, free = heads.values()
assert two.sigma > 3 * four.sigma and four.sigma > max(six.sigma, free.sigma)
assert ghosts["degree 2, bounded"] == 0 and max(ghosts.values()) > 0.1

# %% [markdown]
# The ellipse has no ghost, but at a higher degree more than a tenth of the drawn curve can be far
# from any point. These curves are good summaries of the points and bad masks of the head: the sign
# of the polynomial does not tell inside from outside. Nor should you read much into one sextic.
# With 27 parameters and no true curve to find, there are many local minima, and the search need not
# end in the lowest.
#
# ## The fuel tank: a surface in space
#
# Two cameras a distance $b$ apart see a point at positions that differ by a *disparity* $d$. With
# the focal length $f$, its depth is $fb/(d + d_0)$, where $d_0$ is the offset between the cameras'
# principal points. The constants are from scikit-image's documentation. We take a patch on the side
# of the motorcycle's tank, with $x$ to the right, $y$ away from us and $z$ up.

# %%
focal, baseline, offset, middle = 994.978, 193.001, 31.086, (311.193, 254.877)  # pixels, and mm


def scene(rows, columns):
    """The measured pixels of a window as (x, y), and their points in space, in millimetres."""
    row, column = np.mgrid[rows, columns][:, np.isfinite(disparity[rows, columns])]
    depth = focal * baseline / (disparity[row, column].astype(float) + offset)
    rays = np.column_stack([column - middle[0], np.full(len(row), focal), middle[1] - row])
    return np.column_stack([column, row]), rays * depth[:, None] / focal


pixels, tank = scene(slice(175, 232, 2), slice(395, 457, 2))
tanks = {shape: vf.fit(tank, shape=shape) for shape in ("plane", "cylinder", "ellipsoid")}
tanks["cubic"] = vf.fit(tank, degree=3)

fig = plt.figure(figsize=(9, 3.6))
left, right = fig.add_subplot(121), fig.add_subplot(122, projection="3d")
show(garage, left)
left.plot(*pixels.T, "k.", ms=1)
left.set(xlim=(320, 520), ylim=(270, 130))
right.set(xlabel="x (mm)", zlabel="z (mm)")
right.set_ylabel("y (mm)", labelpad=12)
tanks["ellipsoid"].plot(right)
plt.show()

# %% [markdown]
# In space the ellipsoid seems to pass through every point, but so would many surfaces. Maps of the
# residuals, as the camera sees them, are more telling. Note that each has its own scale.

# %%
fig, axes = plt.subplots(1, 4, figsize=(9.5, 3.2), sharey=True)
for ax, (name, fit) in zip(axes, tanks.items()):
    nearer = np.sign(np.sum((fit.projections - tank) * tank, axis=1))  # the camera is at 0
    look = {"cmap": "RdBu_r", "vmin": -3 * fit.sigma, "vmax": 3 * fit.sigma}
    marks = ax.scatter(*pixels.T, c=nearer * fit.distances, marker="s", s=24, lw=0, **look)
    ax.set(title=f"{name}: σ = {fit.sigma:.1f} mm", xlabel="x (pixels)", aspect="equal")
    fig.colorbar(marks, location="bottom", label="mm in front of the model")
axes[0].set(ylabel="y (pixels)", ylim=(232, 174))
plt.show()
assert (np.diff([fit.sigma for fit in tanks.values()]) < 0).all()

# %% [markdown]
# The plane leaves a dome. The curved models take the dome away, and a bar stands out: the maker's
# badge, a few millimetres proud of the paint, found by its residuals alone. The cubic has the least
# σ, but beware of red and blue speckles in its map. They are a ghost again: a second sheet passes
# close by, and each point takes the nearer one. No map looks like noise. The measurement is finer
# than all these models, so σ here measures *their* error, not the instrument's.
#
# Does the tank then "have" the fitted semi-axes? If so, the two halves of the patch should agree.

# %%
upper = pixels[:, 1] < 203
parts = {"whole": tank, "upper half": tank[upper], "lower half": tank[~upper]}
quadrics = {name: vf.fit(part, degree=2) for name, part in parts.items()}
for name, quadric in quadrics.items():
    print(f"{name:11} σ = {quadric.sigma:.1f} mm: {quadric.kind}")
assert quadrics["upper half"].kind != quadrics["lower half"].kind

# %% [markdown]
# They do not even agree on the kind of quadric, although each is fitted to about a millimetre. The
# ellipsoid describes this patch well, and says nothing about the rest of the tank.
#
# ## Summary
#
# - On real data σ often measures the model's error rather than noise. Residuals tell which.
# - Neighbouring pixels err together, so `stderr` is a lower bound. A block jackknife is more
#   honest, and neither sees a bias that moves all points alike.
# - A robust fit finds a rim among other curves, if it holds a quarter of the points. Else crop.
# - `bounded=True` rules out infinite branches, not ghosts. Draw the whole curve.
# - A close fit to a patch does not determine the shape beyond it.
#
# ## Exercises
#
# **1.** *(pencil)* An ellipse has the semi-axes $r + e$ and $r - e$, with $e$ small. Show that a
# fitted circle leaves two waves a turn, and $\sigma \approx e/\sqrt2$. Compare with coin A.
#
# <details><summary>Solution</summary>
#
# The point $((r + e)\cos t, (r - e)\sin t)$ is at the distance
# $\sqrt{r^2 + 2re\cos 2t + e^2} \approx r + e\cos 2t$ from the centre. The best circle has the
# radius $r$ and leaves $e\cos 2t$, whose mean square is $e^2/2$. Coin A has $e \approx 0.77$, which
# gives 0.54. Adding the ellipse's own σ in squares gives 0.6, the size of the circle's residuals.
#
# </details>
#
# **2.** *(pencil)* Errors $k$ places apart have the correlation $0.9^{|k|}$ on a long outline. By
# what factor is the standard error of their mean too small?
#
# <details><summary>Solution</summary>
#
# Summing both ways round, $\sum \rho_k = (1 + 0.9)/(1 - 0.9) = 19$. Nineteen points are worth one,
# and the factor is $\sqrt{19} \approx 4.4$.
#
# </details>
#
# **3.** *(computer)* If the coins were oval by accident, their major axes would point anywhere. Do
# they? What might explain it?

# %% tags=["hide-cell"]
# Solution
angles = np.degrees([fit.shape.angle for fit in ellipses])
# All 24 are within 45° of horizontal, which chance does once in 2**24 times. The cause is common
# to all coins: a stretched or tilted photograph, the lighting, or the way they were laid out.
assert (np.abs(angles) < 45).all()

# %% [markdown]
# **4.** *(computer)* Find the cup's inner rim among the outliers of the outer one.

# %% tags=["hide-cell"]
# Solution
inner = vf.fit(strong[~rim.inliers], shape="ellipse", robust=True)
assert inner.sigma < 1 and np.linalg.norm(inner.shape.center - rim.shape.center) < 5
assert np.allclose(inner.shape.semi_axes / rim.shape.semi_axes, 0.85, atol=0.03)

# %% [markdown]
# **5.** *(computer)* Fit a plane to the garage floor, from row 340 down, in spite of the wheels.
# How far does the camera look down? Is the floor, as measured, flat?

# %% tags=["hide-cell"]
# Solution
_, low = scene(slice(340, 500, 10), slice(0, 741, 10))
floor = vf.fit(low, shape="plane", robust=True)
assert 14 < np.degrees(np.arcsin(abs(floor.shape.normal[1]))) < 16
assert vf.fit(low[floor.inliers], degree=2).sigma < floor.sigma / 4  # no: it is slightly curved
