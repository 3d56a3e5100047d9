"""How problems, solutions and fitted estimators are pickled, so that later releases can load them.

A pickle names `convexsvm.restore`, the format's version and each class's name in the table below.
It names no module of the package, so that classes are free to move. Version 1, which release 0.1.0
wrote, does name the modules of that release. Those are made up when a pickle asks for them.

When a stored class moves, change its row. When its fields change, raise `VERSION`, and convert the
older states in `restore`.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple, SupportsIndex, TypeVar, cast

VERSION = 2

_Class = TypeVar("_Class", bound=type)


class _Row(NamedTuple):
    """Some `names`, with the module that has them and the one that had them in version 1."""

    module: str
    module_in_version_1: str | None
    names: str


_TABLE = (
    _Row("model.arguments", "problem", "_rebuild"),
    _Row("model.derived.dual_program", None, "DerivedDual"),
    _Row("model.program", "program", "Program _restated"),
    _Row("model.edits.edit", "edits", "Edit"),
    _Row("errors", "edits", "_UnknownVariableError"),
    _Row("duality.notation", "notation", "Notation"),
    _Row("formulations.crammer_singer", None, "CrammerSinger"),
    _Row("formulations.elastic_net", None, "ElasticNet"),
    _Row("formulations.epsilon_svr", None, "EpsilonSVR"),
    _Row("formulations.hard_margin", None, "HardMargin"),
    _Row("formulations.huber_regression", None, "HuberRegression"),
    _Row("formulations.kernel_ridge", None, "KernelRidge"),
    _Row("formulations.l1_svm", None, "L1SVM"),
    _Row("formulations.lasso", None, "Lasso"),
    _Row("formulations.least_squares", None, "LeastSquares"),
    _Row("formulations.logistic", None, "Logistic"),
    _Row("formulations.ls_svm", None, "LSSVM"),
    _Row("formulations.nearest_hulls", None, "NearestHulls"),
    _Row("formulations.nu_svm", None, "NuSVM"),
    _Row("formulations.nu_svr", None, "NuSVR"),
    _Row("formulations.one_class", None, "OneClass"),
    _Row("formulations.quantile_regression", None, "QuantileRegression"),
    _Row("formulations.soft_margin", None, "SoftMargin"),
    _Row("formulations.squared_hinge", None, "SquaredHinge"),
    _Row("formulations.svdd", None, "SVDD"),
    _Row("formulations.weston_watkins", None, "WestonWatkins"),
    # A class of the user's that was pickled whole, as cloudpickle does, names its bases.
    _Row("model.classifier", "formulations.classifier", "Classifier"),
    _Row("model.regressor", "formulations.regressor", "Regressor"),
    _Row("model.multiclass", None, "Multiclass"),
    _Row("model.unlabelled", None, "Unlabelled"),
    _Row("model.formulated.decorator", None, "Formulation"),
    _Row("features.kernels.base", "kernels.base", "Kernel"),
    # Solutions.
    _Row("model.solutions.least_squares", "solution", "LeastSquaresSolution"),
    _Row("model.solutions.stated", "solution", "EditedSolution"),
    _Row("model.solutions.stated", None, "ColumnPredictors MulticlassSolution StatedSolution"),
    _Row("model.solutions.ball", None, "BallPredictor BallSolution"),
    _Row("model.solutions.probabilities", None, "LogisticSolution SoftmaxSolution"),
    _Row("solvers.sparse_alpha.choice", None, "AlphaChoice"),
    _Row("solvers.results", "solution", "Provenance"),
    _Row("model.solutions.kernel", "kernel_solutions", "ClassifierSolution HullsSolution"),
    _Row("model.solutions.kernel", "kernel_solutions", "OneClassSolution RegressorSolution"),
    _Row("model.solutions.exact", "exact.solution", "ExactSolution ExactKernelSolution"),
    _Row("model.solutions.exact", "exact.solution", "ExactClassifierSolution"),
    _Row("model.solutions.exact", "exact.solution", "ExactOneClassSolution"),
    _Row("model.solutions.exact_program", None, "ExactEditedSolution ExactProgramSolution"),
    _Row("certificate.optimal_set", "exact.optimal_set", "OptimalSet"),
    _Row("certificate.report", None, "Certificate"),
    _Row("certificate.conic_kkt", None, "KKTCheck"),
    _Row("certificate.program_report", None, "ProgramCertificate"),
    _Row("certificate.failures", None, "Failure"),
    _Row("certificate.table", "solution", "Sample"),
    _Row("verification.report", None, "Slip Verification"),
    _Row("verification.joint", None, "JointVerification"),
    _Row("verification.dual_report", None, "DualCheck"),
    _Row("features.predictor", "duality.predictor", "ExpansionPredictor FeaturePredictor"),
    _Row("features.predictor", "duality.predictor", "PrecisePredictor"),
    _Row("features.predictor", None, "SharedExpansionPredictor"),
    # Kernels and bases.
    _Row("features.kernels.algebra", "kernels.algebra", "Constant Product Sum"),
    _Row("features.kernels.bases", "kernels.bases", "Basis FourierBasis PolynomialBasis"),
    _Row("features.kernels.placed_bases", "kernels.bases", "GaussianBasis SigmoidBasis"),
    _Row("features.kernels.placed_bases", "kernels.bases", "SplineBasis"),
    _Row("features.kernels.function_basis", None, "FunctionBasis"),
    _Row("features.kernels.dot_product", "kernels.dot_product", "Linear Polynomial Sigmoid"),
    _Row("features.kernels.radial", "kernels.radial", "Laplacian RBF TaylorRBF _Lowered"),
    _Row("features.kernels.supplied", "kernels.supplied", "BasisKernel FunctionKernel Precomputed"),
    # Estimators.
    _Row("estimators.basis_regressor", None, "BasisRegressor"),
    _Row("estimators.formulation_classifier", None, "FormulationClassifier"),
    _Row("estimators.formulation_outliers", None, "FormulationOutlierDetector"),
    _Row("estimators.formulation_regressor", None, "FormulationRegressor"),
    _Row("estimators.svm_classifier", None, "SVMClassifier"),
    _Row("estimators.svm_regressor", None, "SVMRegressor"),
    _Row("estimators.kernel_machine", None, "Expansion"),
    _Row("estimators.side_by_side", None, "JointFit"),
    _Row("interop.libsvm_model", None, "LibsvmModel"),
    # Paths and searches.
    _Row("studies.path", None, "GridPath"),
    _Row("studies.exact_path", None, "Event ExactPath _Record"),
    _Row("studies.scores", None, "CrossValidation Scores"),
    _Row("studies.series", None, "Series"),
    _Row("solvers.smo.merged_terms", "solvers.terms", "Merger"),
    _Row("solvers.smo.kernel_qp", "solvers.terms", "KernelQP Terms"),
    # Their parts.
    _Row("numerics.columns", "data", "Columns"),
    _Row("numerics.deferred", "deferred", "Deferred"),
    _Row("numerics.number_systems", "number_systems", "Balls Rationals"),
    _Row("numerics.rationals", "rationals", "Rounded"),
)
# Names of version 1, and what they are now.
_RENAMED = {
    "_rebuild": "rebuild",
    "_restated": "restate",
    "Terms": "KernelQP",
    "_UnknownVariableError": "UnknownVariableError",
}

_MODULE_OF = {name: f"convexsvm.{row.module}" for row in _TABLE for name in row.names.split()}


def stored(kind: _Class) -> _Class:
    """Make this class, and each subclass that is in the table, pickle through `restore`."""
    kind.__reduce_ex__ = _reduce  # type: ignore[method-assign,assignment]
    return kind


def reduced_to(kind: type, *arguments: object) -> tuple[Any, ...]:
    """The `__reduce__` of a class that is built anew, by its `__restore__` on these arguments."""
    return restore, (VERSION, _name_of(kind) or kind, arguments, None)


def _name_of(kind: type) -> str | None:
    """None for a user's class, which goes by its own module."""
    return kind.__name__ if _MODULE_OF.get(kind.__name__) == kind.__module__ else None


def _reduce(self: Any, protocol: SupportsIndex) -> str | tuple[Any, ...]:
    if (name := _name_of(type(self))) is None:
        return object.__reduce_ex__(self, protocol)
    # A named tuple or a float is made from arguments, and anything else from its state alone.
    arguments = self.__getnewargs__() if hasattr(self, "__getnewargs__") else ()
    return restore, (VERSION, name, arguments, self.__getstate__())


def restore(version: int, name: str | type, arguments: tuple[object, ...], state: Any) -> object:
    """The object that a pickle stands for. `pickle` calls this, and nobody else need."""
    if version > VERSION:
        from convexsvm.errors import InputError  # which loads NumPy

        raise InputError(
            f"This object was stored in version {version} of the format, and this release of "
            f"convexsvm reads up to version {VERSION}. Upgrade convexsvm."
        )
    kind: Any = _find(name) if isinstance(name, str) else name
    if hasattr(kind, "__restore__"):
        return kind.__restore__(*arguments)
    restored = kind.__new__(kind, *arguments)
    if state is not None and hasattr(restored, "__setstate__"):
        restored.__setstate__(state)
    elif state is not None:
        vars(restored).update(state)
    return restored


restore.__module__ = "convexsvm"


def _find(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(name)
    return getattr(import_module(_MODULE_OF[name]), _RENAMED.get(name, name))


class _ModulesOfVersion1:
    """A finder and loader, which Python asks only for a module that has no file."""

    def __init__(self) -> None:
        moved = {row.module_in_version_1 for row in _TABLE if row.module_in_version_1}
        packages = {module.partition(".")[0] for module in moved}
        self._modules = {f"convexsvm.{module}" for module in moved | packages}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, cast(Any, self), is_package=True) if name in self._modules else None

    def create_module(self, spec: ModuleSpec) -> None:
        """An ordinary one will do."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _find


sys.meta_path.append(_ModulesOfVersion1())
