"""The comparison of two duals, from their programs to the findings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import cvxpy as cp

from convexsvm.duality.cvxpy_internals import given_name
from convexsvm.duality.printing import Printer
from convexsvm.duality.printing.known_arrays import as_constant
from convexsvm.numerics.arrays import Floats
from convexsvm.verification.dual_comparison.constraints import ConstraintFault
from convexsvm.verification.dual_comparison.objective import compare_objectives
from convexsvm.verification.dual_comparison.program import Program
from convexsvm.verification.dual_comparison.readings import TIE, Reading, find_readings
from convexsvm.verification.dual_comparison.sentences import Sentences

_ROUGHLY = 1e-4  # for a solver's point to count as optimal
_CLEARLY = 1e-2
_FINELY = 1e-11  # for objectives that seem the same, though the optima are not


class Explanation(NamedTuple):
    """Sentences: the `differences`, `remarks` on the reading, and the `legend` of their symbols."""

    differences: list[str]
    remarks: list[str]
    legend: list[str]
    is_the_same: bool
    has_wrong_term: bool
    is_in_alpha: bool


class Comparison:
    """Their program against ours, each with a solver's solution if there is one.

    Attributes
    ----------
    reading : Reading or None
        The change of variables under which most of them agree.
    """

    def __init__(
        self,
        programs: tuple[Program, Program],
        solutions: tuple[Floats | None, Floats | None],
        primal: cp.Problem,
        names: Mapping[str, Any],
    ) -> None:
        self._theirs, self._ours = programs
        self._their_solution = solutions[0]
        constants = primal.constants()
        self._names = named_constants(primal, names)
        self._readings = find_readings(*programs, solutions[1], [*self._names.values(), *constants])
        self.reading = next(iter(self._readings), None)

    def optimum_in_their_variables(self) -> Floats | None:
        return None if self.reading is None else _lifted(self.reading)

    def shows_a_difference(self, optimum: float, tol: float) -> bool:
        """Whether a solution of the derived dual, read in their variables, is none of theirs."""
        reading = self.reading
        if reading is None or reading.points.optimum is None:
            return False
        z = reading.points.inside(reading.points.optimum)
        is_solution = self._ours.attains(reading.points.view.lift(z), optimum, tol)
        return is_solution and not self._theirs.attains(reading.theirs.lift(z), optimum, tol)

    def explain(
        self, value: float, optimum: float, printer: Printer | None, *, correct: bool
    ) -> Explanation | None:
        """None if their variables cannot be read as ours."""
        readings = self._readings
        if correct:  # A right dual in variables that we do not know must not be found at fault.
            best_few = [each for each in readings if each.cost < readings[0].cost + TIE]
            readings = [each for each in best_few if self._maps_optima(each, optimum)]
        if not readings:
            return None
        best = readings[0]
        faults = self._faults(best)
        if not (correct or faults or best.objective.faults) and self._is_clearly_off(
            value, optimum
        ):
            faults = best.constraints.only_suspect()
        if not (correct or faults or best.objective.faults):
            best = replace(best, objective=compare_objectives(best.theirs, best.points, _FINELY))
        # Whoever named an array knows what it is.
        printer = printer or Printer(
            meanings={n: None for n, each in self._names.items() if each.shape}
        )
        sentences = Sentences(best, self._names, printer)
        differences = sentences.differences(faults)
        remarks = [*filter(None, [sentences.change_of_variables()]), *sentences.remarks()]
        if differences and (other := self._rival(best, readings)) is not None:
            rival = Sentences(other, self._names, printer)
            if instead := rival.differences(self._faults(other)):
                premise = rival.change_of_variables() or "Your variables are the derived dual's."
                remarks.append(" ".join(["The slip may instead be this one.", premise, *instead]))
        return Explanation(
            differences,
            remarks,
            _legend(printer, differences),
            is_the_same=not (best.slips or best.constraints.tightened),
            has_wrong_term=bool(best.objective.faults),
            is_in_alpha=all(each.factor == 1 and each.signs is None for each in best.links),
        )

    def _is_clearly_off(self, value: float, optimum: float) -> bool:
        """Whether their optimum is better than ours, by more than a solver's error."""
        return self._ours.sense * (value - optimum) > _CLEARLY * abs(optimum)

    def _faults(self, reading: Reading) -> list[ConstraintFault]:
        solution = self._their_solution
        return reading.constraints.faults(
            None if solution is None else reading.theirs.lower(solution)
        )

    def _maps_optima(self, reading: Reading, optimum: float) -> bool:
        """Whether it takes the solution of one program to a solution of the other."""
        if not reading.objective.faults:  # which is evidence enough
            return True
        if (x := _lifted(reading)) is not None and self._theirs.attains(x, optimum, _ROUGHLY):
            return True
        if self._their_solution is None:
            return False
        z = reading.points.inside(reading.theirs.lower(self._their_solution))
        return self._ours.attains(reading.points.view.lift(z), optimum, _ROUGHLY)

    @staticmethod
    def _rival(best: Reading, readings: list[Reading]) -> Reading | None:
        """One that is as good, and puts the fault in another part."""

        def blamed(reading: Reading) -> tuple[object, ...]:
            constraints = reading.constraints
            sources = set(constraints.theirs.source[constraints.their_left])
            return [each.their for each in reading.objective.faults], sources

        rivals = (each for each in readings[1:] if each.cost < best.cost + TIE)
        return next((each for each in rivals if blamed(each) != blamed(best)), None)


def named_constants(primal: cp.Problem, names: Mapping[str, Any]) -> dict[str, Any]:
    """What to print by name: these arrays and numbers, and the primal's own named constants."""
    leaves = cp.Variable | cp.Parameter
    arrays = {n: as_constant(n, each) for n, each in names.items() if not isinstance(each, leaves)}
    return arrays | {name: each for each in primal.constants() if (name := given_name(each))}


def _lifted(reading: Reading) -> Floats | None:
    optimum = reading.points.optimum
    return None if optimum is None else reading.theirs.lift(reading.points.inside(optimum))


def _legend(printer: Printer, said: list[str]) -> list[str]:
    lines = [each.text for each in printer.where()]
    lines = [line for line in lines if not any(f"with {line}." in each for each in said)]
    return [f"Here {'; '.join(lines)}."] if lines else []
