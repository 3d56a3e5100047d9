"""From a solver's answer to a linear or quadratic program to its last digits.

The inequalities that seem to hold with equality are taken to, and the linear KKT system is solved
by iterative refinement. A small ridge in its factor keeps the answer near the start wherever it is
not unique. Any row that then turns out to be on the wrong side changes sides.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from convexsvm.arithmetic import ROUNDOFF
from convexsvm.arrays import Floats, Mask, largest
from convexsvm.duality.conic import Conic, ConicPoint
from convexsvm.solvers.budget import Deadline

# Below the first, which is quick, the factor needs pivoting, and that may fill it in.
_RIDGES, _MOST_PIVOTED = (1e-8, 1e-13, 1e-19, 1e-26), 6_000
_MOST_CHANGES, _MOST_REFINEMENTS = 60, 20


def polished(conic: Conic, start: ConicPoint, deadline: Deadline) -> Iterator[ConicPoint]:
    """Each ridge goes on from the last. Other cones are left out, so they had better be slack."""
    (x, s, z), places, sizes = start, np.arange(len(start.s)), abs(conic.A)
    is_linear = places < conic.linear_rows
    signed = is_linear & (places >= conic.equalities)

    def reach(x: Floats) -> Floats:
        terms = sizes @ np.abs(x)
        return np.asarray(terms + np.abs(conic.b) + 1e-3 * largest(terms))

    active = z * reach(x) > s * largest(z[signed]) * 1e-3
    active = np.where(signed, active | (z > 1e3 * s), is_linear)
    for ridge in _RIDGES[: 1 if len(x) + len(s) > _MOST_PIVOTED else None]:
        for _ in range(_MOST_CHANGES):
            if deadline.passed or (solved := _solved(conic, active, x, z, ridge)) is None:
                break
            target, z = solved
            noise = 16 * ROUNDOFF * reach(target)
            s, next_s = conic.b - conic.A @ x, conic.b - conic.A @ target
            broken = signed & ~active & (next_s < -noise)
            if broken.any():  # go as far as the first of them
                before = np.maximum(s[broken], 0)
                shares = before / (before - next_s[broken])
                x = x + shares.min() * (target - x)
                active[np.flatnonzero(broken)[shares <= shares.min() + 1e-3 * shares.min()]] = True
                continue
            x, wrong = target, signed & (z < -1e3 * ROUNDOFF * largest(z))
            if not wrong.any():
                break
            active &= ~(wrong & (z <= z[wrong].min() / 10))
        z = np.where(signed, np.maximum(z, 0), z) * active
        for each in (_without_dust(conic, active, x, z), x):
            s = conic.b - conic.A @ each
            yield ConicPoint(each, np.where(signed, np.maximum(s, 0), s) * ~active, z)


def _without_dust(conic: Conic, active: Mask, x: Floats, z: Floats) -> Floats:
    """With zeros where they are meant, and variables exactly on the bounds that hold them."""
    x = np.where(np.abs(x) > max(ROUNDOFF * largest(x), ROUNDOFF * largest(z) / 100), x, 0)
    bounds = np.flatnonzero(active & (np.diff(conic.A.indptr) == 1))
    places = conic.A.indptr[bounds]
    x[conic.A.indices[places]] = conic.b[bounds] / conic.A.data[places] + 0.0
    return x


def _solved(
    conic: Conic, active: Mask, x: Floats, z: Floats, ridge: float
) -> tuple[Floats, Floats] | None:
    rows = conic.A[np.flatnonzero(active)]
    system = sparse.block_array([[conic.P, rows.T], [rows, None]], format="csr")
    signs = np.repeat([1.0, -1.0], [len(x), rows.shape[0]])
    sides, answer = np.append(-conic.q, conic.b[active]), np.append(x, z[active])
    try:
        solve = _factorised((system + sparse.diags_array(ridge * signs)).tocsc(), ridge)
    except (RuntimeError, ValueError):  # singular to the last bit
        return None
    last = np.full(2, np.inf)
    for _ in range(_MOST_REFINEMENTS):
        step = solve(sides - system @ answer)
        if not np.isfinite(step).all():
            return None
        answer = answer + step
        lengths = np.array([largest(step[: len(x)]), largest(step[len(x) :])])
        if not (lengths < 0.7 * last).any():
            break
        last = np.minimum(last, lengths)
    z = np.zeros(len(z))
    z[active] = answer[len(x) :]
    return answer[: len(x)], z


def _factorised(matrix: sparse.csc_array, ridge: float) -> Callable[[Floats], Floats]:
    import qdldl

    factor = qdldl.Solver(sparse.csc_matrix(matrix)) if ridge == _RIDGES[0] else splu(matrix)
    return lambda side: np.asarray(factor.solve(side))
