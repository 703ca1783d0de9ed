"""Random projection with the interface of scikit-learn's."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import assert_all_finite, check_array, check_is_fitted

from lowdist._arrays import Floats, Points
from lowdist._projection import Projection
from lowdist._run import as_integer
from lowdist.estimators._base import Estimator, seed_from


class RandomProjection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """A faster `GaussianRandomProjection` or `SparseRandomProjection`, which stores no matrix.

    Parameters
    ----------
    n_components : The number of outputs, or "auto" to take it from `eps`.
    eps : With "auto", all distances among the fitted rows stay within 1 +- eps, with 99%
        confidence. If that needs every feature, the values pass through unchanged. scikit-learn's
        eps is on squared distances, so it is about twice this one.
    method : "auto", "hadamard", "gaussian" or "sparse", as in `lowdist.Projection`.
    random_state : A whole number is the seed.
    n_jobs : The number of threads. None uses every core.

    Attributes
    ----------
    n_components_ : The number of outputs.
    projection_ : The `lowdist.Projection`.
    components_ : The matrix, of shape (n_components_, n_features_in_), computed when it is read.
    """

    metric = "euclidean"

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        eps: float = 0.1,
        method: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.eps = eps
        self.method = method
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype += ["float32"] * (self.n_components != "auto")
        return tags

    def fit(self, X: ArrayLike, y: object = None) -> RandomProjection:
        """Check `X`, and draw a map for its shape. `y` is ignored."""
        assert_all_finite(self._draw(X), input_name="X")
        return self

    def fit_transform(self, X: ArrayLike, y: object = None) -> Points:
        """Draw a map for the shape of `X`, and return the images of its rows."""
        points = self._draw(X)  # Projecting checks the values on the way.
        return self.projection_.transform(points, threads=self._threads())

    def transform(self, X: ArrayLike) -> Points:
        """Return the images of the rows of `X`, as a dense array."""
        check_is_fitted(self)
        points = self._validated(X, reset=False, accept_sparse="csr")
        return self.projection_.transform(points, threads=self._threads())

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """Return the shortest rows whose images are the rows of `X`."""
        rows: Floats = check_array(X) @ np.linalg.pinv(self.components_).T
        return rows

    @property
    def components_(self) -> Points:
        check_is_fitted(self)
        units = sparse.identity(self.n_features_in_, format="csr")
        return self.projection_.transform(units, threads=self._threads()).T

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _draw(self, X: ArrayLike) -> Points:
        points = self._validated(X, reset=True, accept_sparse="csr")
        rows, columns = points.shape
        size: dict[str, Any] = {"eps": self.eps, "rows": rows}
        if self.n_components != "auto":
            size = {"dim": as_integer(self.n_components, "n_components", 1, columns)}
        seed = seed_from(self.random_state)
        self.projection_ = Projection(columns, method=self.method, seed=seed, **size)
        self.n_components_ = self.projection_.dim
        return points
