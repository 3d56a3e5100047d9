"""What a comparison ran on."""

import platform
import re
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from joblib import cpu_count

# The solvers of CVXPY's whose package has another name.
_PACKAGES = {
    "HIGHS": "highspy",
    "PROXQP": "proxsuite",
    "GUROBI": "gurobipy",
    "COPT": "coptpy",
    "SCIP": "pyscipopt",
    "GLPK": "cvxopt",
    "GLPK_MI": "cvxopt",
}
_LIBRARIES = ("convexsvm", "cvxpy", "numpy", "scipy", "numba", "scikit-learn")


@cache
def version_of(name: str) -> str:
    """The name and version of a package, or of a CVXPY solver's. Empty if it is not installed."""
    package = _PACKAGES.get(name, name.lower())
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return ""


@cache
def machine() -> str:
    """The processor, the cores that may be used, the system and the libraries."""
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    hardware = f"{processor}, {cpu_count()} cores, {platform.system()} {platform.machine()}"
    libraries = ", ".join(filter(None, map(version_of, _LIBRARIES)))
    return f"{hardware}; Python {platform.python_version()}, {libraries}"
