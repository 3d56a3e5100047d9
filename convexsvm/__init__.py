"""Support vector machines and least squares, stated in CVXPY and certified by duality."""

import lazy_loader

from convexsvm.stored import restore as restore  # which every pickle names

__version__ = "0.1.0"

# The public names are listed in __init__.pyi, and each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
