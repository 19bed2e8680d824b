# %% [markdown]
# # 2a · Data
#
# Forty points lie exactly on a circle. A circle's equation is linear in its unknowns, $x^2 + y^2 =
# ax + by + c$, so least squares should find it to the last digit. Does it matter where the circle
# is?

# %%
import matplotlib.pyplot as plt
import numpy as np

plt.rcParams.update({"figure.dpi": 90, "figure.constrained_layout.use": True})
plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False})
angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 40)
ring = np.column_stack([np.cos(angles), np.sin(angles)])


def radius_of(points):
    """The radius of the circle x² + y² = ax + by + c, by linear least squares."""
    columns = np.column_stack([points, np.ones(len(points))])
    a, b, c = np.linalg.lstsq(columns, (points**2).sum(axis=1))[0]
    return np.sqrt(abs(c + a**2 / 4 + b**2 / 4))


def plot_errors(ax, method, *style, **options):
    """Plot the error in the unit radius against the ring's offset, and return the errors."""
    errors = np.array([abs(method(ring + offset) - 1) for offset in offsets])
    ax.loglog(offsets, np.maximum(errors, 1e-16), *style, markersize=4, **options)
    ax.set(xlabel="offset of the centre, in radii", ylabel="error in the radius")
    return errors


offsets = np.logspace(0, 8, 17)
_, ax = plt.subplots(figsize=(5.6, 3.2))
raw = plot_errors(ax, radius_of, "o--", color="#c8372d")
plt.show()
assert raw[0] < 1e-13 and raw[-1] > 0.1

# %% [markdown]
# It matters. Each factor of ten in the offset costs two digits, until `lstsq` takes the matrix for
# singular and the answer is nonsense. Such offsets are ordinary: map coordinates run to millions of
# metres, and a manhole is less than one across. Before any fitting, then, we decide what data are
# and in which coordinates we compute with them.
#
# **Goals.** Know the paper's notation for data, and the library's. Turn whatever a user has into a
# clean array, or say what is wrong with it. Move data into a frame where rounding does little harm.
#
# **Prerequisites.** NumPy arrays and linear least squares.
#
# ## Points
#
# The paper's data are $N$ observations of $q$ real variables,
#
# $$w_{\mathrm d} = \{\, w_{\mathrm d}(1), \dots, w_{\mathrm d}(N) \,\} \subset \mathbb R^q .$$
#
# The order of the points carries no information, and no variable is singled out as an output. In
# the plane we write $w = (x, y)$. That is all that this chapter takes from the paper; the rest is
# ours.
#
# The paper puts points in the *columns* of a matrix. Tables, and the rest of scientific Python, put
# them in *rows*. In this book `points` is always a user's $N \times q$ array, and `w` is always $q
# \times N$.
#
# Cells that begin with `# export` are the library's source: after you edit one, saving, `make
# notebooks` and a kernel restart carry the edit into later chapters ([8](8_programs.ipynb)).

# %%
# export to varietyfit.points
"""Data points: what counts as valid, and the frame in which we compute with them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
EPS = float(np.finfo(float).eps)


class FitError(ValueError):
    """Bad or degenerate input. The message gives the cause and the remedy."""


# %% [markdown]
# ## Checking the input
#
# `np.asarray(values, dtype=float)` is too obliging. It parses text, drops imaginary parts, and
# uncovers the entries that a masked array hides. We look at the values first. Integers and single
# precision become `float64`, because high powers overflow an integer and need more digits than
# single precision has.


# %%
# export to varietyfit.points
def as_real(values: ArrayLike, name: str) -> Array:
    """Any rectangular collection of real numbers as a float array; None and masks become NaN."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, as_real(values.data, name))
    if hasattr(values, "columns") and np.asarray(values).dtype == object:  # a mixed DataFrame
        table: Any = values
        values = table.to_numpy(dtype=object, na_value=np.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise FitError(f"The rows of {name} are ragged: give them all one length.") from None
    kinds = set(map(type, array.flat)) if array.dtype == object else {array.dtype.type}
    if any(issubclass(kind, complex | np.complexfloating) for kind in kinds):
        raise FitError(f"Found complex numbers in {name}: use real and imaginary parts as columns.")
    if any(issubclass(kind, str | bytes) for kind in kinds):
        raise FitError(f"Found text in {name}: pass numbers only (read_points reads a file).")
    try:
        if array.dtype.kind in "biufO":
            return array.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError):
        pass
    found = ", ".join(sorted(kind.__name__ for kind in kinds))
    raise FitError(f"Found {found} values in {name}: pass an array of real numbers.")


# %% [markdown]
# Next come the shape and the entries. One NaN would turn a whole fit into NaN, far from its cause,
# so we name the row while we still know it.


# %%
# export to varietyfit.points
def name_rows(bad: Mask) -> str:
    """The first few rows that hold a mark, for an error message."""
    rows = np.flatnonzero(bad.reshape(len(bad), -1).any(axis=1))
    more = f" and {len(rows) - 8} more" if len(rows) > 8 else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:8]))}{more} (counting from 0)"


def as_rows(points: ArrayLike) -> Array:
    """The points as an (N, q) float array, which may share their memory."""
    array = as_real(points, "the points")
    if array.size == 0:
        raise FitError("There are no points: the input is empty.")
    if array.ndim == 3 and array.shape[1] == 1:  # an OpenCV contour
        array = array[:, 0]
    if array.ndim != 2:
        raise FitError(
            f"The points have shape {array.shape}, not (N, q): give one row to each point, "
            "as np.column_stack([x, y]) does."
        )
    return array


# %%
# export to varietyfit.points
def as_points(points: ArrayLike, *, allow_nan: bool = False) -> Array:
    """`as_rows`, with every entry checked.

    Examples
    --------
    >>> as_points([[1, 2], [3, 4], [5, 6]]).shape
    (3, 2)
    """
    array = as_rows(points)
    if not np.isfinite(array).all():
        if (infinite := np.isinf(array)).any():
            raise FitError(f"Found infinite values in {name_rows(infinite)}: remove them.")
        if not allow_nan:
            raise FitError(
                f"Found NaN in {name_rows(np.isnan(array))}: remove them, "
                'or fit with nan_policy="omit" or "impute".'
            )
    return array


# %%
def complaint(check, *arguments):
    """The message with which a check refuses its arguments."""
    try:
        check(*arguments)
    except FitError as error:
        return str(error)
    raise AssertionError("the input was accepted")


for bad in [[], [[1, 2], [3]], [[1, "2"]], [[1, 2j]], [1, 2, 3], [[1, 2], [3, None]]]:
    print(f"{bad!s:20}", complaint(as_points, bad))

# %% [markdown]
# Each message gives a cause and a remedy.
#
# A model also needs enough points: five for a conic. Repeats do not count, since the same point
# gives the same equation. Counting distinct rows means sorting them all, but usually the first few
# $x$ values already differ and settle the matter.


# %%
# export to varietyfit.points
def require_points(points: Array, needed: int, model: str) -> None:
    """Raise unless there are at least `needed` distinct points to determine the model."""
    count, q = points.shape
    if len(set(points[: 2 * needed, 0].tolist())) >= needed:  # the usual case, without sorting
        return
    distinct = len(np.unique(points, axis=0))
    if distinct < needed:
        given = f"{distinct} {'was' if distinct == 1 else 'were'} given"
        repeats = f" (in {count} rows)" if count > distinct else ""
        remedy = "Add points or choose a simpler model."
        if q > count:
            remedy = f"The array is {count} × {q}: if it is transposed, pass points.T."
        raise FitError(
            f"{needed} distinct points are needed for {model}; {given}{repeats}. {remedy}"
        )


# %%
print(complaint(require_points, np.tile(ring[:3], (10, 1)), 5, "a conic"))
print(complaint(require_points, ring.T, 5, "a conic"))

# %% [markdown]
# ## Frames
#
# Why did the circle fail? A float carries a relative error of about $\varepsilon \approx 10^{-16}$.
# At offset $L$ the numbers $x^2 + y^2$ are about $L^2$, so they are uncertain by $\varepsilon L^2$,
# and the radius hides in their differences. The points themselves are uncertain only by
# $\varepsilon L$. The information was there, and *we* destroyed it by squaring.
#
# The cure is to subtract first. A **frame** is a centre $c$ and a scale $s$, and in it a point has
# the coordinates
#
# $$u = (w - c) / s .$$
#
# There is one scale for all axes. That keeps right angles and multiplies every distance by the same
# number, so the closest model in the frame is the closest model outside it. As nearly all computing
# happens in a frame, the code keeps the name `w` for the points there.


# %%
# export to varietyfit.points
@dataclass(frozen=True, eq=False)
class Frame:
    """A shift and a uniform scaling that bring the data to the origin and to unit size.

    Users keep points as rows, (N, q). Inside a frame they are columns, (q, N), as in the paper,
    so that each coordinate is contiguous in memory.
    """

    center: Array
    scale: float = 1.0

    def enter(self, points: Array) -> Array:
        """Rows in the user's coordinates as columns in the frame's."""
        w = np.empty(points.shape[::-1])
        np.subtract(points.T, self.center[:, None], out=w)
        return w if self.scale == 1 else np.multiply(w, 1 / self.scale, out=w)

    def leave(self, w: Array) -> Array:
        """Columns in the frame's coordinates as rows in the user's."""
        return (w * self.scale + self.center[:, None]).T

    @property
    def roundoff(self) -> float:
        """How far rounding may have moved a point before it reached us, in the frame's units."""
        return EPS * (1 + float(np.abs(self.center).max()) / self.scale)


# %% [markdown]
# The data's own frame is centred on their mean, and its scale is their root-mean-square distance
# from it. Even the mean needs care, as a sum of large numbers rounds away the small differences
# between them. So we first subtract one of the points: two floats within a factor of two of each
# other subtract exactly.
#
# With a million points, the processor spends its time waiting for memory. Most of what we compute
# is a sum over points, so here and in later chapters we take them a run at a time, each run small
# enough to stay in the cache.


# %%
# export to varietyfit.points
def chunks(count: int, width: int) -> Iterator[slice]:
    """Cut `count` points into runs small enough that `width` numbers for each stay in cache."""
    size = max(2**16 // width, 512)
    return (slice(start, start + size) for start in range(0, count, size))


def normalize(points: Array) -> tuple[Frame, Array]:
    """The points' own frame, and the points in it: mean zero, mean squared length one."""
    (count, q), first = points.shape, Frame(points[0])
    mean, square = np.zeros(q), 0.0
    with np.errstate(over="ignore", invalid="ignore"):  # such data are refused below
        for run in chunks(count, q):
            w = first.enter(points[run])  # nearby numbers subtract exactly: no digit is lost
            mean, square = mean + w.sum(axis=1) / count, square + float(np.vdot(w, w)) / count
        scale = float(np.sqrt(square - mean @ mean))
    if not 1e-100 < scale < 1e100:
        if (points != first.center).any():
            raise FitError("The points' spread is outside 1e-100 to 1e100: change their units.")
        scale = 1.0
    frame = Frame(first.center + mean, scale)
    return frame, frame.enter(points)


# %%
def radius_in_frame(points):
    frame, w = normalize(points)
    return frame.scale * radius_of(w.T)


_, ax = plt.subplots(figsize=(6.6, 3.2))
plot_errors(ax, radius_of, "o--", color="#c8372d", label="as given")
framed = plot_errors(ax, radius_in_frame, "s-", color="#1f5fa8", label="in the frame")
limit = np.array([normalize(ring + offset)[0].roundoff for offset in offsets])
ax.loglog(offsets, limit, ":", color="black", label="rounding of the points")
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()
assert (framed < 5 * limit).all()

# %% [markdown]
# In the frame the error stays at or below the dotted line, `Frame.roundoff`, which is the error
# that the points had before we saw them. Later chapters use that level to tell exact data from
# noisy data.
#
# The scale matters as much as the centre. For data of size 1000, the monomials up to degree six
# would range from 1 to $10^{18}$, and a matrix that holds both looks singular. In the frame, all
# are of moderate size whatever the units were.

# %%
_, w = normalize(ring)
for units in (1e-9, 1e12):
    frame, same = normalize(units * (ring + 3))
    assert np.allclose(same, w) and np.allclose(frame.leave(same) / units, ring + 3)

# %% [markdown]
# ## Summary
#
# - Data are $N$ unordered points in $\mathbb R^q$: rows for users, columns inside the library.
# - `as_points` accepts any real table, and otherwise raises a `FitError` that gives cause and
#   remedy.
# - All computing happens in a `Frame`, where the data are centred and of unit size. An offset $L$
#   then costs $\varepsilon L$, which cannot be helped, in place of $\varepsilon L^2$.
#
# ## Exercises
#
# **1.** *(pencil)* Statisticians often divide each column by its own standard deviation. Why does a
# frame not do that?
#
# <details><summary>Solution</summary>
#
# It changes which point of a curve is nearest, and so changes the best fit; it also turns circles
# into ellipses. The point of $x + y = 1$ nearest to the origin is $(1/2, 1/2)$. With $v = y/2$ the
# line is $x + 2v = 1$, whose nearest point is $x = 1/5$, $v = 2/5$, that is $(1/5, 4/5)$.
#
# </details>
#
# **2.** *(pencil)* Single precision has $\varepsilon \approx 10^{-7}$. A file stores northings of
# about 5,000,000 m in it. Can a frame rescue a circle of radius 10 cm?
#
# <details><summary>Solution</summary>
#
# No. The points were rounded to about $\varepsilon L = 0.5$ m when they were stored. A frame
# prevents further loss, but cannot bring digits back.
#
# </details>
#
# **3.** *(computer)* Compare the condition number of the matrix with columns $x$, $y$, $1$ for
# `ring + 1e4`, as given and in its frame.

# %% tags=["hide-cell"]
# Solution
far = ring + 1e4
before, after = (np.linalg.cond(np.c_[p, np.ones(40)]) for p in (far, normalize(far)[1].T))
print(f"{before:.0e} as given, {after:.1f} in the frame")
assert before > 1e8 and after < 2

# %% [markdown]
# **4.** *(computer)* A camera gives pixel coordinates as 16-bit integers. Compute $x^2 + y^2$ for
# the pixel (300, 400), before and after `as_points`.

# %% tags=["hide-cell"]
# Solution
pixel = np.array([[300, 400]], dtype=np.int16)
assert (pixel**2).sum() != 500**2  # the squares wrapped round, without a warning
assert (as_points(pixel) ** 2).sum() == 500**2
