"""The optima of each kind of model, from one that a solve has certified."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from convexsvm.certificate.composite.kkt import units_at
from convexsvm.certificate.intercept import mean_intercept
from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.duality.composite import CompositeModel
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.duality.terms.loss import Loss
from convexsvm.duality.terms.piecewise import PiecewiseLoss
from convexsvm.errors import NotCertifiedError
from convexsvm.numerics.arrays import Floats, Matrix, dense, largest
from convexsvm.numerics.rationals import floats, nearest
from convexsvm.verification.appraisal import appraise, float_form
from convexsvm.verification.candidate import Candidate
from convexsvm.verification.composite.completion import Completion
from convexsvm.verification.optima.kkt import KKTPoint
from convexsvm.verification.optima.polytope import (
    STACKED,
    Moves,
    Optima,
    Parts,
    Polytope,
    PolytopeOptima,
    null_space,
)


def form_optima(model: Model, own: Mapping[str, Any], features: Callable[[], Matrix]) -> Optima:
    """`own` is a solution's `unrounded`, and `features` gives the rows φ(xᵢ) of a statement."""
    exact_beta = model.beta_of(np.asarray(own["alpha"]))
    w = None if own["w"] is None else floats(np.asarray(own["w"]))
    candidate = Candidate(exact_beta, w if model.bare_form.l1 else None, None)
    form, assessment = appraise(model, candidate, DEFAULT_TOL, rigorous=False)
    beta, r, b = floats(exact_beta), floats(form.t - assessment.f.value), assessment.point.b
    intercept = nearest(mean_intercept(b) - form.offset(assessment.point.w)) if len(b) else 0.0

    def kkt() -> KKTPoint:
        return form_kkt(model, float_form(model), beta, r, w, floats(b))

    def alphas(u: Floats) -> Parts:
        parts = {"alpha": model.alpha_of(u[: len(beta)])}
        return parts | {STACKED: model.sides * u[: len(beta)]} if model.data.copies > 1 else parts

    primal = {"b": np.array(intercept)} | ({} if w is None else {"w": w})
    to_b = np.full((1, len(b)), 1 / max(len(b), 1))
    return PolytopeOptima(
        Polytope(primal, lambda: kkt().primal_moves(to_b)),
        Polytope(alphas(beta), lambda: _shown(kkt().dual_moves(), alphas)),
        unrounded={name: own[name] for name in ("alpha", "w") if own[name] is not None},
        stated_w=lambda: np.asarray((model.signs * model.alpha_of(beta)) @ features()),
    )


def form_kkt(
    model: Model, form: Form, beta: Floats, r: Floats, w: Floats | None, b: Floats
) -> KKTPoint:
    """A row for each term. After them come one for each weight in ‖w‖₁, or a ν-SVR's ε ≥ 0."""
    m = len(beta)
    losses: list[tuple[slice, Loss]] = [(slice(m), form.loss_term)]
    u, units, B = beta, np.full(m, form.unit(b)), form.groups.T
    D = sparse.csr_array((m, 0))
    if form.l1:
        assert w is not None
        bounds = np.full(len(w), float(form.l1))
        losses.append((slice(m, None), PiecewiseLoss(-bounds, bounds, 0 * bounds)))
        r, u = np.append(r, -w), np.append(u, -form.space.combine(beta).value)
        units = np.append(units, np.full(len(w), largest(w) or 1.0))
        B, D = np.pad(B, ((0, len(w)), (0, 0))), sparse.eye_array(m + len(w), len(w), k=-m)
    elif model.zero_width_tube is not None:  # whose intercepts are b + ε and b − ε
        losses.append((slice(m, None), PiecewiseLoss(*np.array([[0], [np.inf], [0]]))))
        r, u, units = np.append(r, (b[1] - b[0]) / 2), np.append(u, 0), np.append(units, units[0])
        B, D = np.vstack([B, [0.5, -0.5]]), sparse.csr_array((m + 1, 0))
    A, D, B = map(sparse.csr_array, (sparse.eye_array(len(r), m), D, B))
    return KKTPoint(form.space, 1, not form.l1, A, D, B, losses, r, u, units)


def composite_optima(
    model: CompositeModel,
    signs: Floats,
    stated_w: Callable[[Floats], Floats],
    alphas: Callable[[Floats], Parts] | None = None,
) -> Optima:
    """`stated_w` gives the coordinates of Σ cᵢφᵢ.

    `alphas` is the affine function that gives α for the multipliers u, if α is not yᵢβᵢ.
    """
    completion, terms = Completion(model, DEFAULT_TOL), model.terms
    if not completion.is_solved:
        raise NotCertifiedError("No optimal answer could be certified.")
    own, k, rows = completion.own, terms.outputs, terms.residuals
    space, u = own.primal.rows.space, own.point.u

    def as_outputs(array: Floats) -> Floats:
        return array if k > 1 else array[..., 0]

    def from_beta(u: Floats) -> Parts:
        return {"alpha": as_outputs(signs[:, None] * (u @ rows.A).reshape(-1, k)[: len(signs)])}

    def alpha_of_optimum() -> Parts:
        return {"alpha": as_outputs(signs[:, None] * own.beta[: len(signs)])}

    kkt = KKTPoint(
        *(space, k, terms.has_ridge, rows.A, rows.D, terms.whole_B(rows)),
        *(list(completion.rows.losses()), own.given.r.value[:-1], u),
        units_at(own.primal).rows,
    )
    primal = {"b": as_outputs(completion.intercept(own) if terms.has_intercept else np.zeros(k))}
    if space.is_explicit:
        primal["w"] = as_outputs(own.given.w.value)
    to_b = np.eye(k, rows.B.shape[1]) if terms.has_intercept else np.zeros((k, rows.B.shape[1]))
    return PolytopeOptima(
        Polytope(primal, partial(kkt.primal_moves, to_b)),
        Polytope(
            alpha_of_optimum() if alphas is None else alphas(u),
            lambda: _shown(kkt.dual_moves(), alphas or from_beta),
        ),
        stated_w=lambda: as_outputs(stated_w(own.given.w.value)),
    )


def fit_optima(
    own: Mapping[str, Any], design: Callable[[], Matrix] | None, has_intercept: bool
) -> Optima:
    """`design` gives the rows φ(xᵢ) that count. It is None if only one fit is optimal."""
    w = floats(np.asarray(own["w"]))

    def moves() -> Moves:
        directions, mean = np.zeros((len(w), 0)), np.zeros(len(w))
        if design is not None:
            features = dense(design())
            mean = features[0] if has_intercept else mean  # any row will do as the origin
            directions = null_space(features - mean)
        changes = {"w": directions, "b": -mean[None] @ directions}
        return Moves(changes, directions[:0], np.zeros(0))

    point = {"w": w, "b": np.array(nearest(own["b"]))}
    return PolytopeOptima(Polytope(point, moves), unrounded=own)


def _shown(moves: Moves, alphas: Callable[[Floats], Parts]) -> Moves:
    """The moves of u as those of α, which is an affine function of u."""
    directions = moves.changes["u"]
    at_0 = alphas(np.zeros(len(directions)))
    changes = {name: np.zeros((part.size, directions.shape[1])) for name, part in at_0.items()}
    for column, direction in enumerate(directions.T):
        for name, part in alphas(direction).items():
            changes[name][:, column] = np.ravel(part - at_0[name])
    return moves._replace(changes=changes)
