"""Where many α are optimal: finding that out, and choosing a sparse one.

At an optimum, a multiplier uⱼ can change only if its loss is at a kink. Each has a point ψⱼ: its
features, and its coefficients in the equalities. A change δ stays optimal if it keeps u in its box
and Σ δⱼψⱼ = 0. So the optimal u form a polytope, at whose vertices the free ψⱼ are independent.

    multipliers.py   the u, the boxes and the ψⱼ of a form or of a composite
    dependence.py    coordinates for the points, and quick tests that they are independent
    vertex.py        from any optimal u to a vertex, by Carathéodory's reduction
    uniqueness.py    whether another α is optimal, by linear programs
    choice.py        the certified result at a vertex, which every solve asks for
"""
