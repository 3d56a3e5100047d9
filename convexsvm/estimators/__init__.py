"""scikit-learn estimators, whose every fit is certified."""

from convexsvm.estimators.basis_regressor import BasisRegressor
from convexsvm.estimators.svm_classifier import SVMClassifier
from convexsvm.estimators.svm_regressor import SVMRegressor

__all__ = ["BasisRegressor", "SVMClassifier", "SVMRegressor"]
