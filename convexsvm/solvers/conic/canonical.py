"""From a CVXPY problem to its conic form and back, and that form as a statement for any solver."""

from collections.abc import Iterator
from itertools import groupby
from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.duality.conic import Cones, Conic, ConicPoint
from convexsvm.duality.cvxpy_internals import ConeDims
from convexsvm.duality.statement import Statement
from convexsvm.numerics.arrays import Floats, Mask

_NO_BOUND = 1e200  # for infinity, whose product with a multiplier of 0 is not 0


class Canonical:
    """CVXPY's own reduction of a problem, as it makes it for Clarabel."""

    def __init__(self, problem: cp.Problem) -> None:
        self._problem = problem
        data, self._chain, self._inverse = problem.get_problem_data(
            cp.CLARABEL, ignore_dpp=True, solver_opts={}
        )
        size, dims = len(data["c"]), data["dims"]
        P, A = (sparse.csr_array(data.get(name, (size, size)), copy=True) for name in "PA")
        A.eliminate_zeros()
        b = np.minimum(data["b"], _NO_BOUND)
        constant, cones = float(self._inverse[-1]["offset"]), tuple(_cones(dims))
        self.conic = Conic(P, data["c"], constant, A, b, dims.zero, dims.nonneg, cones)
        self._first_columns = data["param_prob"].var_id_to_col

    def columns_of(self, variable: cp.Variable | None) -> slice:
        """Its place in x, which is empty if CVXPY has put another variable there."""
        if variable is None or variable.id not in self._first_columns:
            return slice(0)
        first = self._first_columns[variable.id]
        return slice(first, first + variable.size)

    def unpack(self, x: Floats, z: Floats) -> None:
        """Leave this answer in the problem's variables and constraints."""
        answer = SimpleNamespace(status="Solved", x=x, z=z, obj_val=0, solve_time=0, iterations=0)
        self._problem.unpack_results(answer, self._chain, self._inverse)


def _cones(dims: ConeDims) -> Iterator[Cones]:
    listed: list[tuple[Any, int, Any]] = [("second-order", size, None) for size in dims.soc]
    listed += [("semidefinite", side * (side + 1) // 2, None) for side in dims.psd]
    listed += [("exponential", 3, None)] * dims.exp
    listed += [("power", 3, (power, 1 - power)) for power in dims.p3d]
    listed += [("power", len(powers) + 1, tuple(powers)) for powers in dims.pnd]
    start = dims.zero + dims.nonneg
    for (kind, size, powers), run in groupby(listed):
        rows = start + np.arange(size * len(list(run))).reshape(-1, size)
        yield Cones(kind, rows, powers and np.array(powers))
        start += rows.size


class ConicStatement(Statement):
    """Every solver gives x and z for this in one layout. The `far` inequalities are left out."""

    def __init__(self, conic: Conic, far: Mask) -> None:
        self._kept = ~far
        self._conic, self._x = conic, cp.Variable(len(conic.q))
        self._s = cp.Variable(len(conic.b) - conic.linear_rows) if conic.cones else None
        x, equal, linear = self._x, conic.equalities, conic.linear_rows
        rows, others = {}, []
        if equal:
            rows["equal"] = conic.A[:equal] @ x == conic.b[:equal]
        if len(unequal := equal + np.flatnonzero(self._kept[equal:linear])):
            rows["unequal"] = conic.A[unequal] @ x <= conic.b[unequal]
        if self._s is not None:
            rows["conic"] = conic.A[linear:] @ x + self._s == conic.b[linear:]
            for cones in conic.cones:
                flat = self._s[cones.rows.ravel() - linear]
                others += _memberships(cones, cp.reshape(flat, cones.rows.shape, order="C"))
        curvature = cp.quad_form(x, cp.psd_wrap(conic.P)) / 2 if conic.P.nnz else 0
        super().__init__(cp.Minimize(curvature + conic.q @ x), rows, others)

    @property
    def point(self) -> ConicPoint:
        """A solver's answer."""
        conic, x = self._conic, np.asarray(self._x.value)
        s = np.maximum(conic.b - conic.A @ x, 0)
        s[: conic.equalities] = 0
        if self._s is not None:
            s[conic.linear_rows :] = self._s.value
        z, parts = (
            np.zeros(len(s)),
            (np.ravel(each.dual_value) for each in self.constraints.values()),
        )
        z[self._kept] = np.concatenate([np.zeros(0), *parts])
        return ConicPoint(x, s, z)


def _memberships(cones: Cones, parts: cp.Expression) -> list[cp.Constraint]:
    if cones.kind == "second-order":
        return [cp.SOC(parts[:, 0], parts[:, 1:], axis=1)]
    if cones.kind == "exponential":
        return [cp.ExpCone(parts[:, 0], parts[:, 1], parts[:, 2])]
    if cones.kind == "semidefinite":
        side = int((2 * parts.shape[1]) ** 0.5)
        return [cp.reshape(cones.unpacking @ each, (side, side), order="C") >> 0 for each in parts]
    powers = np.asarray(cones.powers)
    if len(powers) == 2:
        return [cp.PowCone3D(parts[:, 0], parts[:, 1], parts[:, 2], powers[0])]
    return [cp.PowConeND(each[:-1], each[-1], powers) for each in parts]
