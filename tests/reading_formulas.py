"""A reader of printed formulas, which knows only the conventions of mathematics.

It computes a formula's value from its text. So a missing bracket, a clash of indices or a wrong
range gives another number than CVXPY's.
"""

import itertools
import re

import numpy as np
import scipy.special

LOW = "₀₁₂₃₄₅₆₇₈₉₊₋₌ᵢⱼₖₗₘₚᵣₕₜᵤᵥ"
HIGH = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
PLAIN = str.maketrans(LOW + HIGH + "−", "0123456789+-=ijklmprhtuv" + "0123456789--")
FUNCTIONS = {
    "exp": np.exp,
    "log": np.log,
    "max": lambda *each: max(each),
    "min": lambda *each: min(each),
    "huber": lambda z, M: 2 * scipy.special.huber(M, z),
    "cumsum": lambda x, axis=0: np.cumsum(x, axis),
    "vec": lambda x: np.ravel(x, "F"),
    "hstack": lambda *each: np.hstack(each),
    "vstack": lambda *each: np.vstack(each),
    "diag": np.diag,
    "kron": np.kron,
    "sum_largest": lambda x, k: np.sort(x, None)[-int(k) :].sum(),
    "sigma_max": lambda x: np.linalg.norm(x, 2),
}
OPERATORS = {"Σ": sum, "Π": np.prod, "max": max, "min": min}


class PastTheEndError(Exception):
    """An index has run off an axis, which is where an implied range ends."""


def value_of(text, arrays):
    """`arrays` has the value of each letter. For the rows or columns of a matrix it has those."""
    reader = Reader(text, arrays)
    formula = reader.sum()
    assert not reader.rest, reader.rest
    return formula({})


def entry(array, subscripts, at):
    array = np.squeeze(array)
    for subscript in subscripts:
        place = subscript(at)
        if place > len(array):
            raise PastTheEndError(subscript.letter)
        assert place >= 1
        array = array[place - 1]
    return array


def times(left, right):
    return left @ right if np.ndim(left) and np.ndim(right) else left * right


def over(letters, body, at):
    """The body's values, for each letter from 1 until it runs off an axis."""
    if not letters:
        return [body(at)]
    assert letters[0] not in at
    values = []
    for place in range(1, 100):
        try:
            values += over(letters[1:], body, at | {letters[0]: place})
        except PastTheEndError as end:
            if end.args[0] != letters[0]:
                raise
            return values
    raise AssertionError(f"Nothing says where {letters[0]} ends.")


class Reader:
    """Each method reads one construct, and gives a function of the indices' values."""

    def __init__(self, text, arrays):
        self.rest, self.arrays, self.norms = text, arrays, 0

    def take(self, pattern):
        if found := re.match(pattern, self.rest):
            self.rest = self.rest[found.end() :]
        return found

    def need(self, pattern):
        found = self.take(pattern)
        assert found, (pattern, self.rest)
        return found

    def sum(self):
        terms = [(-1 if self.take("−") else 1, self.term())]
        while sign := self.take(" ([+−]) "):
            terms.append((1 if sign[1] == "+" else -1, self.term()))
        return lambda at: sum(sign * term(at) for sign, term in terms)

    def term(self):
        if reduction := self.reduction():
            return reduction
        first = self.factor()
        if self.take("/"):
            divisor = self.factor()
            return lambda at: first(at) / divisor(at)
        closers = "|‖" if self.norms else "|"
        if not self.rest or re.match(rf"[{closers}),;\]]| [+−] | for ", self.rest):
            return first
        self.take("[ ·]")
        rest = self.term()
        return lambda at: times(first(at), rest(at))

    def reduction(self):
        if not (name := self.take(rf"(Σ|Π|max|min)(?=[{LOW}\[])")):
            return None
        if found := self.take(f"([{LOW}]+)₌([{LOW}]+)([{HIGH}]+) "):
            letter, first, last = (each.translate(PLAIN) for each in found.groups())
            values = range(int(first), int(last) + 1)
        elif found := self.take(r"\[(\d+) ≤ (.) ≤ (\d+)\] "):
            letter, values = found[2], range(int(found[1]), int(found[3]) + 1)
        elif found := self.take(r"\[(.) ∈ (.+?)\] "):
            letter, values = found[1], self.arrays[found[2]]
        else:
            letters, body = self.need(f"([{LOW}]+) ")[1].translate(PLAIN), self.term()
            return lambda at: OPERATORS[name[1]](over(letters, body, at))
        body = self.term()
        return lambda at: OPERATORS[name[1]]([body(at | {letter: each}) for each in values])

    def factor(self):
        base = self.primary()
        if self.take("ᵀ"):
            return lambda at: base(at).T
        if found := self.take(f"[{HIGH}]+"):
            return lambda at: base(at) ** float(found[0].translate(PLAIN))
        if self.take(r"\^\("):
            (exponent,) = self.list(r"\)")
            return lambda at: base(at) ** exponent(at)
        return base

    def list(self, closer):
        outer, self.norms = self.norms, 0
        parts = [self.argument()]
        while self.take(", "):
            parts.append(self.argument())
        self.need(closer)
        self.norms = outer
        return parts

    def argument(self):
        if found := self.take(r"axis=(\d)"):
            return lambda at: int(found[1])
        return self.sum()

    def primary(self):
        if found := self.take(r"\d+(\.\d+)?(e[-+]\d+)?|½|¼"):
            return lambda at: float({"½": 0.5, "¼": 0.25}.get(found[0], found[0]))
        if self.take("√"):
            inside = self.primary()
            return lambda at: np.sqrt(inside(at))
        if self.take(r"\|"):
            (inside,) = self.list(r"\|")
            return lambda at: abs(inside(at))
        if self.take("‖"):
            return self.norm()
        if self.take(r"\["):
            return self.array()
        if found := self.take(rf"({'|'.join(FUNCTIONS)}|)\("):
            parts = self.list(r"\)")
            function = FUNCTIONS.get(found[1], lambda *all: np.hstack(all) if all[1:] else all[0])
            return self.subscripted(lambda at: function(*(each(at) for each in parts)))
        letter = self.need(f"[A-Za-zα-ω](⁽[{HIGH}]+⁾)?")[0]
        subscripts = self.subscripts()
        letter += mark[0] if (mark := self.take(f"⁽[{HIGH}]+⁾")) else ""
        return lambda at: entry(self.arrays[letter], subscripts, at)

    def norm(self):
        self.norms += 1
        inside, p = self.sum(), self.need(f"‖([{LOW}]*|∞)(?!∞)")[1].translate(PLAIN)
        self.norms -= 1
        order = np.inf if p == "∞" else int(p or 2)
        return lambda at: np.linalg.norm(np.atleast_1d(inside(at)), order)

    def array(self):
        outer, self.norms = self.norms, 0
        rows, ranges = [[self.sum()]], {}
        while separator := self.take("([,;]) "):
            rows += [[]] if separator[1] == ";" else []
            rows[-1].append(self.sum())
        while found := self.take(r" for (.) = (\d+)(?:(?:, …|, \d+)*, (\d+))?"):
            ranges[found[1]] = range(int(found[2]), int(found[3] or found[2]) + 1)
        while found := self.take(r" for (.) ∈ (\w)"):
            ranges[found[1]] = self.arrays[found[2]]
        self.need(r"\]")
        self.norms = outer
        if not ranges:
            return lambda at: np.array([[each(at) for each in row] for row in rows])
        places = [
            dict(zip(ranges, each, strict=True)) for each in itertools.product(*ranges.values())
        ]
        shape = [len(each) for each in ranges.values()]
        return lambda at: np.reshape([rows[0][0](at | each) for each in places], shape)

    def subscripted(self, array):
        subscripts = self.subscripts()
        return lambda at: entry(array(at), subscripts, at) if subscripts else array(at)

    def subscripts(self):
        if self.take(r"\["):
            parts = re.split(",", self.need(r"([^\[\]]*)\]")[1])
        elif found := self.take(f"[{LOW}]+(,[{LOW}]+)*"):
            text = found[0].translate(PLAIN)
            parts = text.split(",") if re.search("[-+,0-9]", text) else list(text)
        else:
            return []
        return [self.subscript(each) for each in parts]

    def subscript(self, text):
        def place(at):
            if text[0].isupper():
                return int(Reader(text, self.arrays).primary()(at))
            return eval(re.sub(r"(\d)([a-z])", r"\1*\2", text.translate(PLAIN)), {}, at)

        place.letter = text
        return place
