"""The quadratic program that agrees with a conic one to second order, for Newton's method.

A cone is g(s) ≥ 0 for a concave g with g(cs) = c·g(s). Near s₀ that becomes the linear inequality
∇g(s₀)·s ≥ 0, and with its multiplier λ the objective gains −½λ sᵀ∇²g(s₀)s. A norm that is 0 has no
gradient, and its rows become equalities. Semidefinite and power cones are left out.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.duality.conic import Cones, Conic
from convexsvm.numerics.arrays import Floats, Indices, Mask

SMOOTH_CONES = ("second-order", "exponential")


class Tangent(NamedTuple):
    """Its rows are `mixing` times the conic program's, so that z is mixingᵀ times its own."""

    program: Conic
    mixing: sparse.csr_array


def tangent_program(conic: Conic, x: Floats, z: Floats, is_zero: Mask) -> Tangent:
    """`is_zero` marks the rows of the norms that are held at 0."""
    s, identity = conic.b - conic.A @ x, sparse.eye_array(len(conic.b), format="csr")
    equal = np.append(np.arange(conic.equalities), np.flatnonzero(is_zero))
    blocks = [identity[equal], identity[conic.equalities : conic.linear_rows]]
    P, q = conic.P, conic.q
    for cones in conic.cones:
        rows = cones.rows[~is_zero[cones.rows[:, 0]]]
        if cones.kind not in SMOOTH_CONES or not len(rows):
            continue
        expand = _second_order if cones.kind == "second-order" else _exponential
        gradients, squares = expand(rows, s, z)
        blocks.append(gradients)
        for weights, terms in squares:  # ½ Σ weights·(terms·s)², with s = b − Ax
            slopes = terms @ conic.A
            P = P + slopes.T @ sparse.diags_array(weights) @ slopes
            q = q - (weights * (terms @ conic.b)) @ slopes
    mixing = sparse.vstack(blocks, format="csr")
    rows_of = mixing @ conic.A, mixing @ conic.b, len(equal), mixing.shape[0] - len(equal)
    return Tangent(Conic(sparse.csr_array(P), q, conic.constant, *rows_of, ()), mixing)


def zero_norms(cones: Cones, s: Floats, z: Floats, size: float) -> Indices:
    """The rows of those whose z is well inside its cone. `size` is a typical s over a typical z."""
    if cones.kind != "second-order":
        return np.zeros(0, np.intp)
    depth = -cones.excess(z, dual=True)
    return cones.rows[depth * size > s[cones.rows[:, 0]]].ravel()


_Expanded = tuple[sparse.csr_array, list[tuple[Floats, sparse.csr_array]]]


def _second_order(rows: Indices, s: Floats, z: Floats) -> _Expanded:
    """g(t, v) = t − ‖v‖, whose Hessian in v is −(I − uuᵀ)/‖v‖ with u = v/‖v‖."""
    lengths = np.linalg.norm(s[rows[:, 1:]], axis=1)
    lengths[lengths == 0] = np.inf
    units, weights = s[rows[:, 1:]] / lengths[:, None], np.maximum(z[rows[:, 0]], 0) / lengths
    along, entries = _by_cone(rows[:, 1:], units, len(s)), rows[:, 1:].reshape(-1, 1)
    gradients = _by_cone(rows[:, :1], 1.0, len(s)) - along
    each_entry = np.repeat(weights, units.shape[1]), _by_cone(entries, 1.0, len(s))
    return gradients, [each_entry, (-weights, along)]


def _exponential(rows: Indices, s: Floats, z: Floats) -> _Expanded:
    """g(x, y, t) = t − y·exp(x/y), whose Hessian is −exp(x/y)·aaᵀ/y with a = (1, −x/y, 0)."""
    y = np.maximum(s[rows[:, 1]], 1e-100)
    ratios = np.clip(s[rows[:, 0]] / y, -200, 200)
    powers, ones = np.exp(ratios), np.ones(len(rows))
    gradients = _by_cone(rows, np.column_stack([-powers, powers * (ratios - 1), ones]), len(s))
    bends = _by_cone(rows[:, :2], np.column_stack([ones, -ratios]), len(s))
    return gradients, [(np.maximum(z[rows[:, 2]], 0) * powers / y, bends)]


def _by_cone(places: Indices, values: Floats | float, width: int) -> sparse.csr_array:
    """A matrix with a row for each row of `places`, which has these values there."""
    starts = np.arange(0, places.size + 1, places.shape[1])
    entries = np.broadcast_to(values, places.shape).ravel()
    return sparse.csr_array((entries, places.ravel(), starts), (len(places), width))
