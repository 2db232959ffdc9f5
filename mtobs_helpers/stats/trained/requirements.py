"""What a study needs in order to have a fully trained value."""

from ...ensemble import Ensemble
from ...observers.linear import LinearDiscriminant
from ...observers.whitening import Whitening
from ...validation import FEWEST_CASES

#: Images needed beyond the number of channels.
SPARE_IMAGES = 4


class NotApplicableError(ValueError):
    """The study has no fully trained value. The message says why, in words fit for a report."""


def require_plain_observer(ensemble: Ensemble) -> None:
    """Refuse an ensemble that was made for any but the default linear discriminant."""
    observer, plain = ensemble.observer, LinearDiscriminant()
    if observer is None:
        return
    if type(observer) is not LinearDiscriminant or observer.get_params() != plain.get_params():
        raise NotApplicableError(
            "a fully trained value is known only for the plain linear discriminant (the Hotelling "
            "observer), and this study uses another observer; quote its held-out AUC"
        )


def require_enough_data(white: Whitening, cases: list[int], where: str) -> None:
    """Refuse too few `cases` in either class, too few images, or features with no noise."""
    images = len(white.residuals)
    channels = white.means.shape[1] if white.rank == images - 2 else white.rank
    if min(cases) < FEWEST_CASES:
        raise NotApplicableError(
            f"{where} has {cases[0]} case(s) with absent images and {cases[1]} with present ones, "
            f"and a fully trained value needs {FEWEST_CASES} of each; add cases"
        )
    if images < white.rank + SPARE_IMAGES:
        raise NotApplicableError(
            f"{where} has {images} images, and a fully trained value for {channels} "
            f"channels needs {channels + SPARE_IMAGES}; add cases or use fewer channels"
        )
    try:
        white.require_training_rows(images, where)
    except ValueError as error:
        raise NotApplicableError(str(error)) from None
    if white.rank == 0:
        raise NotApplicableError(f"no feature varies in {where}, so there is nothing to train on")
