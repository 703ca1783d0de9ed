"""scikit-learn estimators. This module needs scikit-learn; `import lowdist` does not."""

from lowdist.estimators._facility import FacilityLocation, KMedian
from lowdist.estimators._hdbscan import HDBSCAN
from lowdist.estimators._k_center import KCenter
from lowdist.estimators._neighbors_transformer import KNeighborsTransformer
from lowdist.estimators._random_projection import RandomProjection
from lowdist.estimators._regressors import LinearRegression, QuantileRegressor, RobustRegressor
from lowdist.estimators._single_linkage import SingleLinkage

__all__ = [
    "HDBSCAN",
    "FacilityLocation",
    "KCenter",
    "KMedian",
    "KNeighborsTransformer",
    "LinearRegression",
    "QuantileRegressor",
    "RandomProjection",
    "RobustRegressor",
    "SingleLinkage",
]
