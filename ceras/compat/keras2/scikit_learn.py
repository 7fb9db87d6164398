"""Models as scikit-learn estimators, as `keras.wrappers.scikit_learn` made them."""

import inspect
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from ceras.common.hooks import Function
from ceras.compat.keras2.spellings import warn
from ceras.compat.keras2.training import classes_of
from ceras.models import Model
from ceras.utils import to_categorical

__all__ = ["KerasClassifier", "KerasRegressor"]


class _Wrapper(BaseEstimator):
    """Each of `sk_params` goes to those of `build_fn`, `fit` and `predict` that name it."""

    def __init__(self, build_fn: Callable[..., Model] | None = None, **sk_params: object) -> None:
        self.build_fn, self.sk_params = build_fn, {}  # type: ignore[var-annotated]
        self.set_params(**sk_params)

    def _builder(self) -> Any:
        return self.build_fn or self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return self.sk_params | {"build_fn": self.build_fn}

    def set_params(self, **params: Any) -> Self:
        self.build_fn = params.pop("build_fn", self.build_fn)
        takers = (self._builder(), Model.fit, Model.predict, Model.evaluate)
        known = {name for taker in takers for name in inspect.signature(taker).parameters}
        if unknown := params.keys() - known - {"nb_epoch"}:
            raise ValueError(
                f"Neither `build_fn` nor `fit` has the arguments {sorted(unknown)}. Check their "
                "spelling, or add them to `build_fn`."
            )
        self.sk_params = self.sk_params | params
        return self

    def _params_for(self, function: Function) -> dict[str, Any]:
        params = self.sk_params
        if "nb_epoch" in params:
            warn("nb_epoch=", "Write `epochs=`.")
            params = {"epochs": params["nb_epoch"]} | params
        return {x: params[x] for x in inspect.signature(function).parameters if x in params}

    def _targets(self, y: ArrayLike) -> Any:
        return y

    def fit(self, x: ArrayLike, y: ArrayLike, **kwargs: object) -> Any:
        """Builds a new `model`, trains it, and returns the `History`."""
        self.model = self._builder()(**self._params_for(self._builder()))
        return self.model.fit(x, self._targets(y), **self._params_for(Model.fit) | kwargs)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model")

    def _outputs(self, x: ArrayLike, **kwargs: object) -> np.ndarray:
        return self.model.predict(x, **self._params_for(Model.predict) | kwargs)

    def _scores(self, x: ArrayLike, y: ArrayLike, **kwargs: object) -> dict[str, float]:
        options = self._params_for(Model.evaluate) | kwargs
        return self.model.evaluate(x, self._targets(y), return_dict=True, **options)


class KerasClassifier(ClassifierMixin, _Wrapper):
    """Takes labels of any kind, or one-hot rows. Its score is the accuracy."""

    def fit(self, x: ArrayLike, y: ArrayLike, **kwargs: object) -> Any:
        y = np.asarray(y)
        self.classes_ = np.arange(y.shape[1]) if y[0].size > 1 else np.unique(y)
        self.n_classes_ = len(self.classes_)
        return super().fit(x, y, **kwargs)

    def _targets(self, y: ArrayLike) -> Any:
        y = np.asarray(y)
        if y[0].size > 1:
            return y
        labels, loss = np.searchsorted(self.classes_, y), self.model.loss
        name = getattr(loss, "name", getattr(loss, "__name__", loss))
        is_one_hot = name == "categorical_crossentropy"
        return to_categorical(labels, self.n_classes_) if is_one_hot else labels

    def predict(self, x: ArrayLike, **kwargs: object) -> np.ndarray:
        return self.classes_[classes_of(self._outputs(x, **kwargs))]

    def predict_proba(self, x: ArrayLike, **kwargs: object) -> np.ndarray:
        scores = self._outputs(x, **kwargs)
        return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores

    def score(self, x: ArrayLike, y: ArrayLike, **kwargs: object) -> float:
        scores = self._scores(x, y, **kwargs)
        if not (names := scores.keys() & {"acc", "accuracy"}):
            raise ValueError("The score is the accuracy. Compile with `metrics=['accuracy']`.")
        return scores[names.pop()]


class KerasRegressor(RegressorMixin, _Wrapper):
    """Its score is the loss, negated so that more is better."""

    def predict(self, x: ArrayLike, **kwargs: object) -> np.ndarray:
        return np.squeeze(self._outputs(x, **kwargs))

    def score(self, x: ArrayLike, y: ArrayLike, **kwargs: object) -> float:
        return -self._scores(x, y, **kwargs)["loss"]
