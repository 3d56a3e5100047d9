"""Carrying out a plan. Every solve in the library goes through `run_plan`."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from convexsvm.certificate.report import Certificate
from convexsvm.errors import FloatRangeError
from convexsvm.solvers.base import Answer, AnyModel, DualAnswer, GaveUp, SolverFailed
from convexsvm.solvers.certify import certify, certify_iterate, check_before_solving, restarted
from convexsvm.solvers.options import Options
from convexsvm.solvers.results import AnyResult, Provenance, Run
from convexsvm.solvers.steps import Plan, Start, Step


def run_plan(plan: Plan) -> Run:
    """Take each step whose condition holds, and certify its answers.

    A problem that is proved to have no optimum raises its own error. Any other run ends with
    `run.best`, certified or not.

    A step ends when an answer is final or its solver has no more. A solver may also raise
    `SolverFailed`, which is noted, or `GaveUp`, which ends the run.
    """
    run = Run(plan.model, plan.options)
    # A solver may overflow on its way. The certificate then fails, which says all that matters.
    with np.errstate(all="ignore"):
        check_before_solving(plan.model, plan.options)
        for step in plan.steps:
            if not step.when.holds(run):
                continue
            try:
                _take(step, plan, run)
            except GaveUp as end:
                if step.relaxation is None:  # or the plan's own model is yet to be tried
                    run.gave_up = end.reason
                    break
            except SolverFailed as failure:
                run.failures.append(failure.with_traceback(None))
            except FloatRangeError:
                if run.has_overflowed or not plan.can_leave_floats:
                    raise
                run.has_overflowed = True
    return run


def _take(step: Step, plan: Plan, run: Run) -> None:
    """Add the step's results to the run, up to the first that is final."""
    relaxation = step.relaxation
    model = plan.model if relaxation is None else relaxation.model
    parent = run.best if step.start is Start.BEST else None
    start = None if step.start is Start.ZERO else plan.start
    if parent is not None:
        start = restarted(model, parent.answer)
    earlier_notes = parent.notes if parent else tuple(each.reason for each in run.failures)

    with closing(_answers(step, model, start, plan)) as answers:
        for answer in answers:
            result = certify(plan.model, answer, plan.options)
            if result is None:
                continue
            if relaxation is not None and not relaxation.holds(result.answer.beta):
                return
            result.provenance = _provenance(step, answer, parent, plan.options.raw)
            result.notes = tuple(dict.fromkeys(result.notes + earlier_notes + answer.notes))
            result.parent = parent
            run.results.append(result)
            if result.is_final:
                return


def _answers(
    step: Step, model: AnyModel, start: Answer | None, plan: Plan
) -> Generator[Answer, None, None]:
    """A finished answer keeps what the first solver said."""
    options = _with_certified_iterates(step, plan)
    for rough in step.solver.solve(model, start, options):
        if step.finisher is None:
            yield rough
            continue
        for answer in step.finisher.solve(model, rough, options):
            notes = rough.notes + answer.notes
            yield replace(answer, statement=rough.statement, status=rough.status, notes=notes)


def _with_certified_iterates(step: Step, plan: Plan) -> Options:
    """A solver reports its iterates as answers, and a listener gets their certificates."""
    if (listener := plan.options.listener) is None:
        return plan.options
    return replace(plan.options, listener=listener.through(partial(_certificate, step, plan)))


def _certificate(step: Step, plan: Plan, iterate: Answer) -> Certificate | None:
    """None for an iterate of a relaxation that is no point of the plan's own model."""
    relaxation = step.relaxation
    if relaxation and isinstance(iterate, DualAnswer) and not relaxation.holds(iterate.beta):
        return None
    return certify_iterate(plan.model, iterate, plan.options.tol)


def _provenance(step: Step, answer: Answer, parent: AnyResult | None, raw: bool) -> Provenance:
    """The credit for a refined answer stays with the solver that found it."""
    if parent is None or answer.statement is not None:
        is_untouched = raw and answer.statement is not None
        said = answer.statement, answer.status
        return Provenance(step.solver.name, *said, steps=answer.steps, raw=is_untouched)
    first = parent.provenance
    status = first.status
    if status is None and step.solver.name != first.solver:
        status = "unfinished"
    return replace(first, status=status, steps=first.steps + answer.steps)
