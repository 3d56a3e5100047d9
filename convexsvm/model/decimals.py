"""A problem's arguments, with every float read as the decimal that it prints as."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from convexsvm.features.kernels.base import Kernel
from convexsvm.numerics.arrays import dense
from convexsvm.numerics.rationals import decimal, decimals


def in_decimals(value: Any) -> Any:
    if isinstance(value, np.ndarray) or sparse.issparse(value):
        return decimals(dense(value))
    if isinstance(value, Mapping):
        return {key: in_decimals(each) for key, each in value.items()}
    if isinstance(value, Kernel) and dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return dataclasses.replace(value, **in_decimals(fields))
    return decimal(value) if isinstance(value, float) else value
