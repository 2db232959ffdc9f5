"""How often the dose reduction's 95% interval holds a known truth."""

import argparse
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle, product

import numpy as np
import pandas as pd

import mtobs_helpers as mt

CHANNELS = 4
#: The lesions' d' at the reference's highest dose, which is 100.
LESIONS = {1: np.array([2.0]), 4: np.array([1.3, 1.7, 2.1, 2.6])}


@dataclass(frozen=True)
class Study:
    """A reference whose d' goes as the root of dose, and a new system that saves `saving`."""

    images: int = 50
    lesions: int = 1
    #: The share of the noise variance that all conditions have in common, case by case.
    paired: float = 0.0
    #: The new system's log-log slope at the equal dose.
    slope: float = 0.5
    #: The change of that slope for each factor of e in dose.
    bend: float = 0.0
    saving: float = 0.5
    doses: tuple[float, ...] = (20, 45, 100)
    reference_doses: tuple[float, ...] = (20, 45, 100)
    #: Multiplies every d'.
    strength: float = 1.0
    held_out: bool = False

    def d_primes(self, system: str, dose: float) -> np.ndarray:
        """Return each lesion's true d'."""
        at_full_dose = self.strength * LESIONS[self.lesions]
        if system == "reference":
            return at_full_dose * np.sqrt(dose / 100)
        x = np.log(dose / (100 * (1 - self.saving)))
        return at_full_dose * np.exp(self.slope * x + self.bend * x**2 / 2)

    def sample(self, rng: np.random.Generator) -> dict[tuple[str, float], mt.Ensemble]:
        """Draw every condition. Each image shows all the lesions, as a phantom's does."""
        lesion, truth, image = np.indices((self.lesions, 2, self.images)).reshape(3, -1)
        common = rng.standard_normal((len(truth), CHANNELS))
        conditions = [*product(["new"], self.doses), *product(["reference"], self.reference_doses)]
        ensembles = {}
        for number, (system, dose) in enumerate(conditions):
            own = rng.standard_normal(common.shape)
            features = np.sqrt(self.paired) * common + np.sqrt(1 - self.paired) * own
            features[:, 0] += truth * self.d_primes(system, dose)[lesion]
            case = image if self.paired else image + number * self.images
            ensembles[system, dose] = mt.Ensemble(features, truth, lesion, case)
        return ensembles

    def analyse(self, rng: np.random.Generator) -> tuple[Mapping, Mapping]:
        """Return the results of the new system and of the reference, by dose."""
        ensembles = self.sample(rng)
        results: Mapping
        if self.held_out:
            results = mt.sweep(ensembles, names=("system", "dose"), resamples=60, rng=rng).results
        else:
            results = {key: mt.fully_trained(ensemble) for key, ensemble in ensembles.items()}
        new = {dose: results["new", dose] for dose in self.doses}
        return new, {dose: results["reference", dose] for dose in self.reference_doses}


def trials(study: Study, count: int) -> pd.DataFrame:
    """Return a row for each simulated study. Its value can be a bound, or 0 if undetermined."""
    rng = np.random.default_rng(zlib.crc32(repr(study).encode()))
    rows = []
    for _ in range(count):
        result = mt.dose_reduction(*study.analyse(rng))
        rows.append(
            {
                "covers": result.covers(study.saving),
                "overstates": result.low > study.saving,
                "both ends": np.isfinite(result.se),
                "value": result.value,
            }
        )
    return pd.DataFrame(rows)


def designs() -> dict[str, list[Study]]:
    """Return the studies of each table."""
    grid = product((10, 40, 200), (1, 4), (0.0, 0.8))
    slopes = cycle((0.3, 0.5, 0.8, 0.3, 0.8))
    return {
        "sizes": [Study(*cell, slope=slope) for cell, slope in zip(grid, slopes)],
        "shapes": [
            Study(40, slope=0.4, bend=-0.3, saving=0.6),
            Study(200, slope=0.4, bend=-0.3, saving=0.6),
            Study(200, paired=0.8, slope=0.4, bend=-0.3, saving=0.7),
            Study(200, slope=0.4, bend=-0.2, saving=0.7, doses=(10, 55, 100)),
            Study(40, reference_doses=(100,)),
            Study(40, saving=0.0, doses=(45, 100, 200)),
            Study(40, saving=0.85),
            Study(40, strength=0.4),
            Study(10, paired=0.8, strength=2.5),
        ],
        "held-out": [Study(10, held_out=True), Study(40, paired=0.8, slope=0.3, held_out=True)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--tables", nargs="+", choices=designs(), default=list(designs()))
    args = parser.parse_args()
    print("A ! marks coverage outside 92 to 99%. Each line names what differs from", Study())
    for name in args.tables:
        for study in designs()[name]:
            rows = trials(study, args.trials)
            changed = {k: v for k, v in vars(study).items() if v != getattr(Study, k)}
            covers = rows["covers"].mean()
            print(
                f"covers {covers:.3f}{' ' if 0.92 <= covers <= 0.99 else '!'} "
                f"overstates {rows['overstates'].mean():.3f}  "
                f"both ends {rows['both ends'].mean():.2f}  {changed}",
                flush=True,
            )


if __name__ == "__main__":
    main()
