"""What the lessons share: a printed check, and a figure that is saved, or with --show is shown."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

if hasattr(sys.stdout, "reconfigure"):
    sys.stdout.reconfigure(encoding="utf-8")


def check(name, computed, analytic, tol=1e-8):
    """Stops the lesson unless the two agree, relative to the largest analytic value."""
    computed, analytic = np.asarray(computed, float), np.asarray(analytic, float)
    error = np.abs(computed - analytic).max() / (np.abs(analytic).max() or 1)
    ours, theirs = (
        np.array2string(each + 0, precision=7, threshold=6, suppress_small=True)
        for each in (computed, analytic)
    )
    print(f"{'ok' if error <= tol else 'DIFFERS'}  {name}: {ours}, analytic {theirs}")
    if not error <= tol:
        raise SystemExit(f"The relative error is {error:.1e}.")


def panels(count):
    """Axes side by side."""
    return plt.subplots(1, count, figsize=(5.4 * count, 5), layout="constrained")[1]


def show(ax):
    if "--show" in sys.argv:
        plt.show()
        return
    path = Path("figures", Path(sys.argv[0]).stem + ".png")
    path.parent.mkdir(exist_ok=True)
    ax.figure.savefig(path, dpi=110)
    print(f"The figure is in {path}.")


def heights(span=25):
    """Sixteen people's ages, from 5 up, and their heights in cm."""
    random = np.random.RandomState(1)
    age = 5 + span * random.rand(16)
    return age, true_height(age) + 4 * random.randn(16)


def true_height(age):
    return 170 - 108 * np.exp(-0.2 * age)


def two_clouds(rows, apart):
    """Normal points in the plane, about (apart, apart) and its opposite, labelled 1 and −1."""
    y = np.resize([1, -1], rows)
    return np.random.default_rng(0).normal(size=(rows, 2)) + apart * y[:, None], y
