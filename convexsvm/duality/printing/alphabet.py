"""The characters of mathematics, and their LaTeX."""

_LOWER_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_CAPITAL_NAMES = "Gamma Delta Theta Lambda Xi Phi Psi Omega"  # Σ and Π are the sum and the product
GREEK = {
    **dict(zip(_LOWER_NAMES.split(), "αβγδεζηθικλμνξπρστυφχψω", strict=True)),
    **dict(zip(_CAPITAL_NAMES.split(), "ΓΔΘΛΞΦΨΩ", strict=True)),
}

COMMANDS = {letter: rf"\{name} " for name, letter in GREEK.items()} | {
    "ε": r"\varepsilon ",
    "φ": r"\varphi ",
    "½": r"\tfrac{1}{2}",
    "¼": r"\tfrac{1}{4}",
    "‖": r"\Vert ",
    "Σ": r"\sum ",
    "Π": r"\prod ",
    "≥": r"\ge ",
    "≤": r"\le ",
    "≠": r"\ne ",
    "≈": r"\approx ",
    "⪰": r"\succeq ",
    "⪯": r"\preceq ",
    "≻": r"\succ ",
    "≺": r"\prec ",
    "∈": r"\in ",
    "−": "-",
    "±": r"\pm ",
    "·": r"\cdot ",
    "×": r"\times ",
    "∞": r"\infty ",
    "∂": r"\partial ",
    "∇": r"\nabla ",
    "√": r"\surd ",
    "→": r"\to ",
    "⇒": r"\Rightarrow ",
    "⇔": r"\Leftrightarrow ",
    "…": r"\ldots ",
    "ℓ": r"\ell ",
    "ℝ": r"\mathbb{R}",
    "ℤ": r"\mathbb{Z}",
    "′": "{}'",
}

SUBSCRIPTS = dict(zip("0123456789+−=ijklmprhtuvn", "₀₁₂₃₄₅₆₇₈₉₊₋₌ᵢⱼₖₗₘₚᵣₕₜᵤᵥₙ", strict=True))
SUPERSCRIPTS = dict(zip("0123456789+−()T", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ᵀ", strict=True))
BASELINE = {small: plain for each in (SUBSCRIPTS, SUPERSCRIPTS) for plain, small in each.items()}


def lowered(text: str) -> str:
    return text.translate(str.maketrans(SUBSCRIPTS))


def raised(text: str) -> str:
    return text.translate(str.maketrans(SUPERSCRIPTS))
