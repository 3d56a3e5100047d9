"""CVXPY's nonlinear atoms: the function that encloses each, and its domain."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import cvxpy as cp
import numpy as np

from convexsvm.duality import cvxpy_internals
from convexsvm.duality.cvxpy_internals import (
    GeoMeanApprox,
    HuberAtom,
    PnormApprox,
    PowerApprox,
    exponent,
)
from convexsvm.duality.graph import functions
from convexsvm.duality.graph.nodes import Data, Function, Gather, Node
from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.enclosures import absolute, reshaped

if TYPE_CHECKING:
    from convexsvm.duality.graph.expressions import Reader

Rule = Callable[..., Enclosure]

_ELEMENTWISE: dict[type, Rule] = {
    cp.abs: absolute,
    cp.maximum: functions.maximum,
    cp.minimum: functions.minimum,
    HuberAtom: functions.huber,
    cp.exp: functions.exp,
    cp.log: functions.log,
    cp.log1p: functions.log1p,
    cp.logistic: functions.logistic,
    cp.entr: functions.entr,
    cp.rel_entr: functions.rel_entr,
    cp.kl_div: functions.kl_div,
}
_REDUCTIONS: dict[type, Rule] = {
    cp.max: functions.row_maxima,
    cp.min: functions.row_minima,
    cp.norm1: functions.norm1,
    cp.norm_inf: functions.norm_inf,
    cp.sum_largest: functions.sum_largest,
    cp.quad_over_lin: functions.quad_over_lin,
    cp.log_sum_exp: functions.log_sum_exp,
}
_SPECTRAL: dict[type, Rule] = {
    cp.lambda_max: functions.lambda_max,
    cp.log_det: functions.log_det,
    cp.sigma_max: functions.sigma_max,
    cp.normNuc: functions.nuclear_norm,
}
_POWERS, _NORMS, _MEANS = (
    (cp.Power, PowerApprox),
    (cp.Pnorm, PnormApprox),
    (cp.GeoMean, GeoMeanApprox),
)
_KNOWN = {*_ELEMENTWISE, *_REDUCTIONS, *_SPECTRAL, *_POWERS, *_NORMS, *_MEANS, cp.QuadForm}
_PIECEWISE = {
    *(cp.abs, cp.maximum, cp.minimum, HuberAtom, cp.max, cp.min, cp.norm1, cp.norm_inf),
    *(cp.sum_largest, cp.QuadForm),
}


def is_known(atom: Any) -> bool:
    """Whether it has an enclosure of its own. A subclass is another atom."""
    return type(atom) in _KNOWN


def is_piecewise_quadratic(atom: Any) -> bool:
    if isinstance(atom, cp.Power):
        return _exponent(atom) in (0, 1, 2)
    if isinstance(atom, cp.quad_over_lin):
        return bool(atom.args[1].is_constant())
    return type(atom) in _PIECEWISE


def function(atom: Any, read: "Reader") -> Node:
    kind, args = type(atom), atom.args
    rational = is_piecewise_quadratic(atom)
    if kind in _ELEMENTWISE:
        args = [*args, atom.M] if kind is HuberAtom else args
        nodes = [read.broadcast(each, atom.shape) for each in args]
        return Function(atom.size, _ELEMENTWISE[kind], *nodes, rational=rational)
    if kind in _POWERS:
        return _power(atom, read(args[0]))
    if kind in _SPECTRAL:
        return on_rows(_SPECTRAL[kind], (atom.size, *args[0].shape[-2:]), read(args[0]))
    if kind in _MEANS:
        terms, weights = cvxpy_internals.mean_terms(atom)
        mean = partial(functions.geo_mean, weights=weights)
        means = on_rows(mean, (atom.size, -1), read.in_rows(terms, 0))
        return Gather(np.arange(atom.size).reshape(atom.shape, order="F"), means)
    others = [Data(np.array(float(atom.k)))] if kind is cp.sum_largest else map(read, args[1:])
    rule = _norm(float(exponent(atom))) if kind in _NORMS else _REDUCTIONS[kind]
    rows = read.in_rows(args[0], atom.axis)
    return on_rows(rule, (atom.size, -1), rows, *others, rational=rational)


def on_rows(rule: Rule, shape: tuple[int, ...], *args: Node, rational: bool = False) -> Node:
    """The rule takes its first argument in this shape, and gives a number for each row."""

    def shaped(first: Enclosure, *others: Enclosure) -> Enclosure:
        return rule(reshaped(first, shape), *others)

    return Function(shape[0], shaped, *args, rational=rational)


def domain(atom: Any) -> list[cp.Constraint]:
    """The closure of the atom's domain, as far as the form of its arguments leaves it open."""
    arg = atom.args[0]
    if isinstance(atom, cp.log_det):
        return [arg >> 0]
    if isinstance(atom, cp.lambda_max) and not arg.is_symmetric() and arg.shape[-1] > 1:
        above = np.triu(np.ones(arg.shape, bool), 1)
        return [(arg - cp.swapaxes(arg, -2, -1))[above] == 0]
    # CVXPY's cone form of an increasing atom, such as x³, puts no bound on a convex argument.
    return [
        each >= 0
        for each in _nonnegative_arguments(atom)
        if each.is_concave()
        and not (each.is_nonneg() and (each.is_constant() or not each.is_affine()))
    ]


def _nonnegative_arguments(atom: Any) -> list[cp.Expression]:
    args: list[cp.Expression] = atom.args
    if isinstance(atom, cp.log1p):
        return [1 + args[0]]
    if isinstance(atom, cp.log | cp.entr | cp.rel_entr | cp.kl_div):
        return args
    if isinstance(atom, cp.quad_over_lin):
        return args[1:]
    if isinstance(atom, cp.GeoMean):
        return [cvxpy_internals.mean_terms(atom)[0]]
    if isinstance(atom, cp.Power):
        return args if _is_one_sided(atom) else []
    return args if isinstance(atom, cp.Pnorm) and exponent(atom) < 1 else []


def _exponent(atom: cp.Power) -> float:
    used = exponent(atom)
    return float(atom.p.value if used is None else used)


def _is_one_sided(atom: cp.Power) -> bool:
    """A whole power of a constant is just a number, whatever its sign."""
    is_number = atom.is_constant() and _exponent(atom).is_integer()
    return not is_number and cvxpy_internals.has_domain(atom)


def _power(atom: cp.Power, arg: Node) -> Node:
    p = _exponent(atom)
    if not p.is_integer():
        return Function(atom.size, partial(functions.power, exponent=p), arg, rational=False)
    if _is_one_sided(atom):
        arg = Function(atom.size, functions.positive_part, arg, rational=True)
    return Function(atom.size, partial(functions.whole_power, exponent=int(p)), arg, rational=True)


def _norm(p: float) -> Rule:
    return functions.norm2 if p == 2 else partial(functions.pnorm, exponent=p)
