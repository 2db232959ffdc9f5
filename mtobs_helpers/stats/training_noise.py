"""Correct the training noise that resampling shows, and bound the bias of holding cases out.

A resample adds noise to a template that is noisy already. Where the template is mostly signal,
that counts the noise twice. Where it is all noise it can get no worse, and the count is right.
And where there are hardly more images than channels, a template fits every training image whatever
its weight, so that reweighting shows too little. `TrainingNoise.weight` allows for all three.
"""

from dataclasses import dataclass

import numpy as np

from ..observers.interface import Observer
from ..observers.linear import LinearDiscriminant

#: Gives the training part a weight of one, for an observer of which nothing is known.
_NEUTRAL_LEVERAGE = 0.5


@dataclass(frozen=True)
class TrainingNoise:
    """The quantities that set how much training adds to an AUC's error.

    `channels` counts the numbers that are learnt for the signal, over all the templates behind an
    AUC. `leverage` is the channels for each image behind the covariance, or 0 if none is learnt.
    `pessimism` is the share by which d' after training on all cases may exceed the held-out d'.
    """

    channels: float
    leverage: float
    pessimism: float

    @classmethod
    def of(
        cls,
        observer: Observer,
        channels: int,
        images: tuple[int, int],
        effective: tuple[float, float],
    ) -> "TrainingNoise":
        """Describe the training of one template.

        `channels` counts the independent ones. `images` are those of this template and those of all
        sub-ensembles, and `effective` the effective sample sizes of the same two.
        """
        leverage = _leverage(observer, channels, *images)
        # Each score comes from a template of its own, which lacks that case's share of the
        # degrees of freedom that the means and the covariance leave over.
        held_out = 2 * images[0] / effective[0]
        spare = images[0] * (1 - leverage) - 2
        # Images that are alike teach the covariance less. They still differ, so it cannot fit them
        # all, and reweighting hides nothing: they raise the weight no further than to one.
        alike = min(_leverage(observer, channels, *effective), _NEUTRAL_LEVERAGE)
        return cls(channels, max(leverage, alike), held_out / max(spare, held_out))

    @classmethod
    def mixed(cls, parts: list["TrainingNoise"], shares: np.ndarray) -> "TrainingNoise":
        """Describe the templates of several sub-ensembles together. The shares sum to one."""
        return cls(
            channels=float(shares @ [part.channels for part in parts] / (shares @ shares)),
            leverage=float(shares @ [part.leverage for part in parts]),
            pessimism=float(shares @ [part.pessimism for part in parts]),
        )

    def weight(
        self, auc: float, *, testing_se: float, training_variance: float, mirrored_variance: float
    ) -> float:
        """Return the factor on the part of a resample's error that comes from training again.

        If a share f of a template's power is noise from the class means, its AUC lies z standard
        errors above one half, with z^2 = channels (1 - f)^2 / f. The rest of the template is
        disturbed by the covariance, whose noise is leverage / (1 - leverage) times the signal.
        That gives the weight f + (1 - f) leverage / (1 - leverage).

        The best template can only get worse, so its noise moves both members of a mirrored pair
        the same way. A template that is not the best can get better too. That variance, which
        the pairs' means do not show, is never counted twice and keeps its full weight.

        `testing_se` is the AUC's standard error if the scores were fixed. The variances are those
        of the errors' training part, and of the mirrored pairs' means for a step of one.
        """
        z = max(auc - 0.5, 0) / max(testing_se, 1e-9)
        u = z**2 / max(self.channels, 1)
        noise_share = 1 / (1 + u / 2 + np.sqrt(u + u**2 / 4))
        weight = noise_share + (1 - noise_share) * self.leverage / (1 - self.leverage)
        if weight >= 1 or training_variance <= mirrored_variance:
            return float(weight)
        shown = mirrored_variance / training_variance
        return float(np.sqrt(shown * weight**2 + 1 - shown))


def _leverage(observer: Observer, channels: int, images: float, all_images: float) -> float:
    """Return the mean leverage of a training image on the observer's covariance."""
    if type(observer) is not LinearDiscriminant:
        return _NEUTRAL_LEVERAGE
    if not observer.prewhiten:
        return 0.0
    own = (1 - observer.sharing) ** 2
    leverage = channels * (own / images + (1 - own) / all_images)
    # Internal noise is known, not learnt, and keeps the covariance from fitting every image.
    return min(leverage, 1 / (1 + observer.internal_noise), 1 - 2 / images)
