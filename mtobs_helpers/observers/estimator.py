"""What scikit-learn asks of a classifier, without the second that it takes to import it.

Our observers work in its pipelines, searches and cross-validation. A study that uses none of
those never loads it.
"""

import inspect
from functools import cache
from typing import Any, Self


class Estimator:
    """A classifier whose settings are the arguments of `__init__`, kept under the same names."""

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        """Return each setting's default."""
        return {name: each.default for name, each in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings.

        Parameters
        ----------
        deep : bool, default True
            Has no effect, since no setting is an estimator itself.

        Returns
        -------
        dict
            Each setting's value.
        """
        return {name: getattr(self, name) for name in sorted(self._defaults())}

    def set_params(self, **settings: Any) -> Self:
        """Change some settings.

        Parameters
        ----------
        **settings
            Their new values.

        Returns
        -------
        self
            The same observer.
        """
        for name, value in settings.items():
            if name not in self._defaults():
                raise ValueError(f"{type(self).__name__} has no setting {name!r}")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults, settings = self._defaults(), self.get_params()
        changed = [f"{k}={v!r}" for k, v in settings.items() if repr(v) != repr(defaults[k])]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_clone__(self) -> Self:
        # A plain copy of the settings, so that the folds draw from one random generator in turn.
        return type(self)(**self.get_params())

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())
