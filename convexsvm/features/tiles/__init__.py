"""A kernel matrix that is computed, or read, one small block at a time. Such a block is a tile.

`base.py` has the interface, and `choice.py` picks among the kinds: `radial.py` for the RBF and the
Laplacian kernel, `general.py` for any other, `stored.py` for values in memory, and `extended.py`
for twice the digits. `loops.py`, `block_loops.py` and `double_double.py` hold their compiled loops.
"""
