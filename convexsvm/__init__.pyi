from . import analytic, testing
from .certificate.report import Certificate
from .errors import (
    ConvexSVMError,
    InputError,
    NotCertifiedError,
    NotConvexError,
    NotSeparableError,
)
from .exact.solution import ExactClassifierSolution, ExactSolution
from .formulations.hard_margin import HardMargin
from .formulations.least_squares import LeastSquares
from .formulations.soft_margin import SoftMargin
from .formulations.squared_hinge import SquaredHinge
from .interop.audit import audit
from .interop.libsvm_export import save_libsvm
from .interop.libsvm_model import load_libsvm
from .kernels.base import Kernel
from .kernels.bases import (
    Basis,
    FourierBasis,
    GaussianBasis,
    PolynomialBasis,
    SigmoidBasis,
    SplineBasis,
)
from .kernels.dot_product import Linear, Polynomial, Sigmoid
from .kernels.gram import nearest_psd
from .kernels.radial import RBF, Laplacian, TaylorRBF
from .kernels.supplied import BasisKernel, FunctionKernel, Precomputed
from .problem import Problem
from .program import Program
from .solution import ClassifierSolution, LeastSquaresSolution, Solution
from .verification.dual_check import DualCheck
from .verification.report import JointVerification, Verification

__version__: str

__all__ = [
    "RBF",
    "Basis",
    "BasisKernel",
    "Certificate",
    "ClassifierSolution",
    "ConvexSVMError",
    "DualCheck",
    "ExactClassifierSolution",
    "ExactSolution",
    "FourierBasis",
    "FunctionKernel",
    "GaussianBasis",
    "HardMargin",
    "InputError",
    "JointVerification",
    "Kernel",
    "Laplacian",
    "LeastSquares",
    "LeastSquaresSolution",
    "Linear",
    "NotCertifiedError",
    "NotConvexError",
    "NotSeparableError",
    "Polynomial",
    "PolynomialBasis",
    "Precomputed",
    "Problem",
    "Program",
    "Sigmoid",
    "SigmoidBasis",
    "SoftMargin",
    "Solution",
    "SplineBasis",
    "SquaredHinge",
    "TaylorRBF",
    "Verification",
    "analytic",
    "audit",
    "load_libsvm",
    "nearest_psd",
    "save_libsvm",
    "testing",
]
