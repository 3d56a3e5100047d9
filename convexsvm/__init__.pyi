from . import analytic, equivalences, estimators, plots, testing
from .certificate.conic_kkt import KKTCheck
from .certificate.program_report import ProgramCertificate
from .certificate.report import Certificate
from .comparison.compare import compare
from .comparison.result import Comparison
from .duality.form import Form
from .duality.notation import Notation
from .errors import (
    ConvexSVMError,
    InputError,
    NotCertifiedError,
    NotConvexError,
    NotSeparableError,
)
from .features.kernels.base import Kernel
from .features.kernels.bases import Basis, FourierBasis, PolynomialBasis
from .features.kernels.dot_product import Linear, Polynomial, Sigmoid
from .features.kernels.function_basis import FunctionBasis
from .features.kernels.gram import nearest_psd
from .features.kernels.placed_bases import GaussianBasis, SigmoidBasis, SplineBasis
from .features.kernels.radial import RBF, Laplacian, TaylorRBF
from .features.kernels.supplied import BasisKernel, FunctionKernel, Precomputed
from .formulations.crammer_singer import CrammerSinger
from .formulations.elastic_net import ElasticNet
from .formulations.epsilon_svr import EpsilonSVR
from .formulations.hard_margin import HardMargin
from .formulations.huber_regression import HuberRegression
from .formulations.kernel_ridge import KernelRidge
from .formulations.l1_svm import L1SVM
from .formulations.lasso import Lasso
from .formulations.least_squares import LeastSquares
from .formulations.logistic import Logistic
from .formulations.ls_svm import LSSVM
from .formulations.nearest_hulls import NearestHulls
from .formulations.nu_svm import NuSVM
from .formulations.nu_svr import NuSVR
from .formulations.one_class import OneClass
from .formulations.quantile_regression import QuantileRegression
from .formulations.soft_margin import SoftMargin
from .formulations.squared_hinge import SquaredHinge
from .formulations.svdd import SVDD
from .formulations.weston_watkins import WestonWatkins
from .interop.audit import audit
from .interop.libsvm_export import save_libsvm
from .interop.libsvm_model import load_libsvm
from .model.classifier import Classifier
from .model.derived.derivation import Derivation, derive
from .model.derived.dual_program import DerivedDual
from .model.formulated.decorator import formulation
from .model.formulated.parts import PrimalParts
from .model.multiclass import Multiclass
from .model.problem import Problem
from .model.program import Program
from .model.regressor import Regressor
from .model.solutions.ball import BallSolution
from .model.solutions.base import Solution
from .model.solutions.exact import ExactClassifierSolution, ExactKernelSolution, ExactSolution
from .model.solutions.exact_program import ExactEditedSolution, ExactProgramSolution
from .model.solutions.kernel import (
    ClassifierSolution,
    HullsSolution,
    KernelSolution,
    OneClassSolution,
    RegressorSolution,
)
from .model.solutions.least_squares import LeastSquaresSolution
from .model.solutions.probabilities import LogisticSolution, SoftmaxSolution
from .model.solutions.stated import EditedSolution, MulticlassSolution, StatedSolution
from .model.unlabelled import Unlabelled
from .solvers.steps import Plan
from .studies.cross_validation import cross_validate
from .studies.exact_path import ExactPath
from .studies.path import Path
from .studies.scores import CrossValidation
from .verification.dual_report import DualCheck
from .verification.joint import JointVerification
from .verification.report import Verification

__version__: str

__all__ = [
    "L1SVM",
    "LSSVM",
    "RBF",
    "SVDD",
    "BallSolution",
    "Basis",
    "BasisKernel",
    "Certificate",
    "Classifier",
    "ClassifierSolution",
    "Comparison",
    "ConvexSVMError",
    "CrammerSinger",
    "CrossValidation",
    "Derivation",
    "DerivedDual",
    "DualCheck",
    "EditedSolution",
    "ElasticNet",
    "EpsilonSVR",
    "ExactClassifierSolution",
    "ExactEditedSolution",
    "ExactKernelSolution",
    "ExactPath",
    "ExactProgramSolution",
    "ExactSolution",
    "Form",
    "FourierBasis",
    "FunctionBasis",
    "FunctionKernel",
    "GaussianBasis",
    "HardMargin",
    "HuberRegression",
    "HullsSolution",
    "InputError",
    "JointVerification",
    "KKTCheck",
    "Kernel",
    "KernelRidge",
    "KernelSolution",
    "Laplacian",
    "Lasso",
    "LeastSquares",
    "LeastSquaresSolution",
    "Linear",
    "Logistic",
    "LogisticSolution",
    "Multiclass",
    "MulticlassSolution",
    "NearestHulls",
    "NotCertifiedError",
    "NotConvexError",
    "NotSeparableError",
    "Notation",
    "NuSVM",
    "NuSVR",
    "OneClass",
    "OneClassSolution",
    "Path",
    "Plan",
    "Polynomial",
    "PolynomialBasis",
    "Precomputed",
    "PrimalParts",
    "Problem",
    "Program",
    "ProgramCertificate",
    "QuantileRegression",
    "Regressor",
    "RegressorSolution",
    "Sigmoid",
    "SigmoidBasis",
    "SoftMargin",
    "SoftmaxSolution",
    "Solution",
    "SplineBasis",
    "SquaredHinge",
    "StatedSolution",
    "TaylorRBF",
    "Unlabelled",
    "Verification",
    "WestonWatkins",
    "analytic",
    "audit",
    "compare",
    "cross_validate",
    "derive",
    "equivalences",
    "estimators",
    "formulation",
    "load_libsvm",
    "nearest_psd",
    "plots",
    "save_libsvm",
    "testing",
]
