"""Support vector machines and least squares, stated in CVXPY and certified by duality."""

from convexsvm import analytic, testing
from convexsvm.certificate.report import Certificate
from convexsvm.errors import (
    ConvexSVMError,
    InputError,
    NotCertifiedError,
    NotConvexError,
    NotSeparableError,
)
from convexsvm.exact.solution import ExactClassifierSolution, ExactSolution
from convexsvm.formulations.hard_margin import HardMargin
from convexsvm.formulations.least_squares import LeastSquares
from convexsvm.formulations.soft_margin import SoftMargin
from convexsvm.formulations.squared_hinge import SquaredHinge
from convexsvm.interop.audit import audit
from convexsvm.interop.libsvm_export import save_libsvm
from convexsvm.interop.libsvm_model import load_libsvm
from convexsvm.kernels.base import Kernel
from convexsvm.kernels.bases import (
    Basis,
    FourierBasis,
    GaussianBasis,
    PolynomialBasis,
    SigmoidBasis,
    SplineBasis,
)
from convexsvm.kernels.dot_product import Linear, Polynomial, Sigmoid
from convexsvm.kernels.gram import nearest_psd
from convexsvm.kernels.radial import RBF, Laplacian, TaylorRBF
from convexsvm.kernels.supplied import BasisKernel, FunctionKernel, Precomputed
from convexsvm.problem import Problem
from convexsvm.program import Program
from convexsvm.solution import ClassifierSolution, LeastSquaresSolution, Solution
from convexsvm.verification.dual_check import DualCheck
from convexsvm.verification.report import JointVerification, Verification

__version__ = "0.1.0"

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
