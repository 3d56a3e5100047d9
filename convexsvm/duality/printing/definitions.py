"""What a symbol stands for, as a line under "where"."""

from math import prod
from typing import Any

import numpy as np
import scipy.sparse as sp

from convexsvm.duality.printing.algebra import literal
from convexsvm.duality.printing.arrays import dense, is_identity, only_value
from convexsvm.duality.printing.formula import COMMA, Formula, join, math, matrix, number, words
from convexsvm.duality.printing.symbols import Symbols
from convexsvm.duality.printing.terms import Symbol

_MOST_NUMBERS, _LONGEST_NUMBERS = 12, 48  # the second in characters
_EQUALS = math(" = ")


def definition(symbol: Symbol, symbols: Symbols) -> Formula | None:
    """None for a variable that speaks for itself."""
    name, vectors = symbols.spelling(symbol).written(), _vectors(symbol, symbols)
    if symbol.kind == "variable":
        if symbol.name is not None and not vectors:
            return None
        return name + _EQUALS + _kind_of_array(symbol.shape, "variable") + vectors
    value = symbol.source.value
    if symbol.kind == "positions":
        return (
            name + _EQUALS + (_numbers(value + 1) or _kind_of_array(symbol.shape, "of positions"))
        )
    numbers = None if value is None else _numbers(value)
    if symbol.kind == "parameter":
        now = ", now " + numbers if numbers else Formula()
        return name + _EQUALS + _kind_of_array(symbol.shape, "parameter") + now + vectors
    return name + _EQUALS + (numbers or _description(value)) + vectors


def _vectors(symbol: Symbol, symbols: Symbols) -> Formula:
    """How the parts of a matrix are written, if that is not by its own letter and two indices."""
    if symbol not in symbols.vectors:
        return Formula()
    if function := symbols.function_of_points(symbol):
        if symbol.is_gram_matrix:
            return ", with entries " + function.written() + math("(xᵢ, xⱼ)")
        return ", with rows " + function.written() + math("(xᵢ)")
    part = symbols.vectors[symbol].written(Formula.of("ᵢ", "i"))
    if not symbol.is_data and symbol.shape[-1] == 1:
        return Formula()  # one column, which goes by the plain letter
    return (", with rows " if symbol.is_data else ", with columns ") + part


def _size(shape: tuple[int, ...]) -> str:
    return " × ".join(f"{size:,}" for size in shape)


def _kind_of_array(shape: tuple[int, ...], kind: str) -> Formula:
    if kind == "of positions":
        return words(f"a list of {_size(shape)} positions")
    if len(shape) == 1:
        return words(f"a {kind} of length {_size(shape)}")
    size = _size(shape)
    is_said_with_a_vowel = size.startswith("8") or size.replace(",", " ").split(" ")[0] in (
        "11",
        "18",
    )
    return words(" ".join(filter(None, ["an" if is_said_with_a_vowel else "a", size, kind])))


def _description(value: Any) -> Formula:
    if is_identity(value):
        return words(f"the {_size(value.shape)} identity matrix")
    kind = {1: "vector", 2: "matrix"}.get(value.ndim, "array")
    array = _kind_of_array(value.shape, f"sparse {kind}" if sp.issparse(value) else kind)
    entry = only_value(value)
    return array if entry is None else array + ", all " + number(literal(entry).value)


def _numbers(value: Any) -> Formula | None:
    """The numbers themselves, if there are only a few."""
    if not 0 < prod(np.shape(value)) <= _MOST_NUMBERS or np.ndim(value) > 2:
        return None
    array = dense(value)
    if array.ndim == 0:
        return _number(array.item())
    rows = [[_number(each) for each in row] for row in np.atleast_2d(array)]
    numbers = join(rows[0], COMMA).bracketed() if array.ndim == 1 else matrix(rows)
    return numbers if len(numbers.text) <= _LONGEST_NUMBERS else None


def _number(value: complex) -> Formula:
    if value.imag:
        sign = math(" − " if value.imag < 0 else " + ")
        return _number(value.real) + sign + _number(abs(value.imag)) + math("√(−1)")
    exact = literal(value.real).value
    return number(float(exact) if abs(exact) == 0.5 else exact)
