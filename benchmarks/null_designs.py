"""Randomly drawn studies as users would table them: clean ones, and ones that hide dependence."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import ndimage, signal

import mtobs_helpers as mt
from mtobs_helpers.cases import Cases, settle_cases, sketch
from mtobs_helpers.examples import blob
from mtobs_helpers.validation import Floats

SIDE = 16
_CHANNELS = np.array([blob(SIDE, sd).ravel() for sd in (0.8, 1.5, 3, 6)])


@dataclass(frozen=True, eq=False)
class Study:
    """A table with a row for each image, and the images' features, pixels or scores."""

    #: The columns condition, subensemble, truth and case, and perhaps row and column.
    table: pd.DataFrame
    #: Shape (images, features), or (images, SIDE, SIDE).
    values: Floats
    trained: bool = True

    def select(self, rows: np.ndarray) -> "Study":
        """Return some of the rows, in the given order."""
        table = self.table.iloc[rows].reset_index(drop=True)
        return replace(self, table=table, values=self.values[rows])

    def labelled(self, **columns: object) -> "Study":
        """Return the study with some columns replaced."""
        return replace(self, table=self.table.assign(**columns))

    def settle(self) -> Cases:
        """Return the cases, without the cost of files and intervals."""
        rows = np.arange(len(self.table))
        images = pd.DataFrame(
            {"row": rows + 2, "image": 0, "source": rows, "slice": np.nan, "y": np.nan, "x": np.nan}
            | {name: self.table[name] for name in ("condition", "subensemble", "truth", "case")}
        )
        if self.values.ndim == 2:
            return settle_cases(images, self.values, None, trained=self.trained)
        features = self.values.reshape(len(rows), -1) @ _CHANNELS.T
        return settle_cases(images, features, np.array([sketch(each) for each in self.values]))

    def evaluate(self, folder: Path) -> mt.Evaluation:
        """Analyse the study as its user would. Pixels go into a file for each image."""
        table = self.table if self.table["case"].iloc[0] else self.table.drop(columns="case")
        if not self.trained:
            return mt.evaluate(table.assign(score=self.values[:, 0]))
        if self.values.ndim == 2:
            columns = {f"ch{k + 1}": column for k, column in enumerate(self.values.T)}
            return mt.evaluate(table.assign(**columns), train=True)
        files = [str(folder / f"{k}.npy") for k in range(len(table))]
        for file, image in zip(files, self.values):
            np.save(file, image)
        if "row" in table:
            return mt.evaluate(table.assign(image=files), channel_count=3, crop=12)
        return mt.evaluate(table.assign(image=files, row=8, column=8), channel_count=4)


def _shape(rng: Generator) -> tuple[int, ...]:
    """Draw what an image is: so many features, or pixels."""
    return (SIDE, SIDE) if rng.random() < 0.35 else (int(rng.choice([2, 3, 6, 6, 6, 12])),)


def tabled(values: Floats, rng: Generator) -> Study:
    """Table an array of shape (conditions, sub-ensembles, 2, images, ...), in arbitrary units.

    Pixels get a random texture and a fixed structure, and features are mixed.
    """
    condition, subensemble, truth, _ = np.indices(values.shape[:4]).reshape(4, -1)
    table = pd.DataFrame(
        {
            "condition": np.char.add("system ", condition.astype(str)),
            "subensemble": np.char.add("lesion ", subensemble.astype(str)),
            "truth": truth,
            "case": "",
        }
    )
    values = values.reshape(-1, *values.shape[4:])
    if values.ndim == 3:
        smooth = ndimage.gaussian_filter(values, rng.uniform(0.3, 2), axes=(1, 2))
        return Study(table, smooth + 0.05 * values + 20 * rng.normal(size=(SIDE, SIDE)))
    count = values.shape[1]
    mixing = np.eye(count) + 0.5 * rng.normal(size=(count, count))
    return Study(table, (values @ mixing + 100 * rng.normal(size=count)) * 10 ** rng.uniform(-3, 3))


def _layout(rng: Generator, least: int = 20, most: int = 120) -> tuple[int, ...]:
    """Draw the shape of one condition's values."""
    return 1, int(rng.choice([1, 1, 1, 2, 3])), 2, int(rng.integers(least, most)), *_shape(rng)


def _shuffled(study: Study, rng: Generator) -> Study:
    return study.select(rng.permutation(len(study.table)))


def _with_fewer_present(study: Study, rng: Generator) -> Study:
    kept = (study.table["truth"] == 0) | (rng.random(len(study.table)) < rng.uniform(0.6, 0.9))
    return study.select(np.flatnonzero(kept))


def _numbered_rows(study: Study) -> Study:
    return study.labelled(case=[f"image {k}" for k in range(len(study.table))])


# Clean studies. `strength` is the signal's d', roughly.


def _signal(layout: tuple[int, ...], strength: float, rng: Generator) -> Floats:
    shift = rng.normal(size=(1, layout[1], 2, 1, *layout[4:]))
    shift[:, :, 0] = 0
    return strength * shift / np.sqrt(np.prod(layout[4:]))


def _independent(layout: tuple[int, ...], strength: float, rng: Generator) -> Study:
    return tabled(rng.normal(size=layout) + _signal(layout, strength, rng), rng)


def plain(rng: Generator, strength: float) -> Study:
    """Independent normal images, in classes of equal or unequal size, in any order."""
    study = _independent(_layout(rng, 12, 200), strength, rng)
    study = _with_fewer_present(study, rng) if rng.random() < 0.5 else study
    study = _numbered_rows(study) if rng.random() < 0.3 else study
    return _shuffled(study, rng) if rng.random() < 0.3 else study


def rare_class(rng: Generator, strength: float) -> Study:
    """Many images of one class, and from 5 to 30 of the other."""
    study = _independent(_layout(rng, 40, 200), strength, rng)
    place = study.table.groupby(["subensemble", "truth"]).cumcount()
    kept = (study.table["truth"] == rng.integers(2)) | (place < rng.integers(5, 31))
    return study.select(np.flatnonzero(kept))


def heavy_tails(rng: Generator, strength: float) -> Study:
    """Multivariate t images with 3 degrees of freedom, or log-normal values."""
    layout = _layout(rng)
    noise = rng.normal(size=layout)
    if rng.random() < 0.5:
        noise /= np.sqrt(rng.chisquare(3, layout[:4] + (1,) * len(layout[4:])))
    else:
        noise = np.exp(noise) / 2
    return tabled(noise + _signal(layout, strength, rng), rng)


def many_groups(rng: Generator, strength: float) -> Study:
    """Up to 5 conditions of up to 8 sub-ensembles."""
    layout = rng.integers(2, 6), rng.integers(2, 9), 2, rng.integers(15, 40), rng.choice([3, 6])
    return _independent(layout, strength, rng)


def stated_groups(rng: Generator, strength: float) -> Study:
    """Twins in order, or patients whom a case column names."""
    layout = _layout(rng, 12, 40)
    each = int(rng.choice([1, 1, 3, 5]))
    shared = rng.normal(size=(layout[3], *layout[4:])).repeat(each, axis=0)
    noise = rng.uniform(0.1, 1) * rng.normal(size=(*layout[:3], *shared.shape))
    study = tabled(shared + noise + _signal(layout, strength, rng), rng)
    if each == 1:
        return study
    patient = np.arange(len(study.table)) % len(shared) // each
    return study.labelled(case=patient.astype(str))


def sorted_by_kind(rng: Generator, strength: float) -> Study:
    """Two to four kinds of background or of lesion, one after another, that no column names."""
    layout = _layout(rng, 45)
    kinds = int(rng.integers(2, 5))
    levels = rng.normal(size=(kinds, *layout[4:])) / np.sqrt(np.prod(layout[4:]))
    levels = rng.uniform(0.5, 6) * levels[np.sort(rng.integers(kinds, size=layout[3]))]
    values = rng.normal(size=layout) + _signal(layout, strength, rng)
    values[:, :, int(strength > 0 and rng.random() < 0.5) :] += levels
    study = tabled(values, rng)
    study = _with_fewer_present(study, rng) if rng.random() < 0.3 else study
    return _numbered_rows(study) if rng.random() < 0.3 else study


def sorted_by_value(rng: Generator, strength: float) -> Study:
    """Features sorted by one of them, by their sum, or by something that goes with one."""
    layout = (*_layout(rng)[:4], int(rng.choice([1, 2, 3, 6, 12])))
    study = _independent(layout, strength, rng)
    first = study.values[:, 0] / study.values[:, 0].std()
    keys = first, -study.values.sum(axis=1), first + rng.normal(size=len(first))
    return study.select(np.argsort(keys[rng.integers(3)]))


def coarse_features(rng: Generator, strength: float) -> Study:
    """Counts or rounded features, with natural ties, sometimes sorted."""
    layout = (*_layout(rng, 30, 200)[:4], int(rng.choice([1, 2, 3, 6])))
    study = _independent(layout, strength, rng)
    values = (study.values - study.values.mean(axis=0)) / study.values.std(axis=0)
    if rng.random() < 0.5:
        values = rng.poisson(rng.uniform(0.5, 20) * np.exp(values / 2)).astype(float)
    else:
        values = np.round(values * 10 ** rng.uniform(0, 1.7))
    study = replace(study, values=values)
    return study.select(np.lexsort(values.T)) if rng.random() < 0.3 else study


def ratings(rng: Generator, strength: float) -> Study:
    """Fixed scores, continuous or on a scale of a few points, sometimes sorted."""
    layout = (*_layout(rng, 20, 200)[:4], 1)
    study = _independent(layout, 0, rng)
    scores = rng.normal(strength * study.table["truth"])
    scores = np.round(scores * rng.choice([0.5, 1, 10, 1e6]))
    study = replace(study, values=scores[:, None], trained=False)
    return study.select(np.argsort(scores)) if rng.random() < 0.5 else study


# Studies with no signal, whose tables hide their dependence.


def scan(layout: tuple[int, ...], rng: Generator) -> Floats:
    """Noise that is correlated along the images, by a slice profile or a recursive filter."""
    noise = rng.normal(size=(*layout[:3], layout[3] + 40, *layout[4:]))
    if rng.random() < 0.6:
        noise = ndimage.gaussian_filter1d(noise, rng.uniform(0.45, 1.6), axis=3)
    else:
        noise = signal.lfilter([1], [1, -rng.uniform(0.2, 0.8)], noise, axis=3)
    return noise[:, :, :, 20:-20] / noise.std()


def adjacent_slices(rng: Generator) -> Study:
    """A scan for each class, perhaps of unequal length, or with each slice called a case."""
    study = tabled(scan(_layout(rng, 50, 200), rng), rng)
    if rng.random() < 0.3:
        place = study.table.groupby(["subensemble", "truth"]).cumcount()
        study = study.select(np.flatnonzero(place <= place.max() * (1 - study.table["truth"] / 4)))
    return _numbered_rows(study) if rng.random() < 0.3 else study


def slowly_changing_slices(rng: Generator) -> Study:
    """A scan for each class that is only a few times as long as its correlation."""
    layout = _layout(rng, 30, 150)
    noise = rng.normal(size=(*layout[:3], layout[3] + 100, *layout[4:]))
    noise = signal.lfilter([1], [1, -rng.uniform(0.85, 0.98)], noise, axis=3)[:, :, :, 100:]
    return tabled(noise / noise.std() + rng.uniform(0, 1) * rng.normal(size=layout), rng)


def regions_of_the_same_slices(rng: Generator) -> Study:
    """All classes and sub-ensembles lie in one scan, and share part of its noise."""
    layout = _layout(rng, 50, 200)
    noise = scan((2, *layout[1:]), rng)
    return tabled(noise[:1] + rng.uniform(0, 2) * noise[1, 0, 0], rng)


def _twins(rng: Generator) -> Study:
    layout = _layout(rng, 25)
    shared = rng.normal(size=(1, layout[1], 1, *layout[3:]))
    most = 1.0 if len(layout) == 6 else 0.06 * layout[4]
    return tabled(shared + rng.uniform(0.02, most) * rng.normal(size=layout), rng)


def twins_out_of_order(rng: Generator) -> Study:
    """Twins in shuffled rows, or with each called a case."""
    study = _twins(rng)
    return _numbered_rows(study) if rng.random() < 0.3 else _shuffled(study, rng)


def twins_with_some_missing(rng: Generator) -> Study:
    """Twins in order, but some present images were lost."""
    return _with_fewer_present(_twins(rng), rng)


def repeated_images(rng: Generator) -> Study:
    """Images listed up to three times, in any order."""
    study = _independent(_layout(rng, 20, 60), 0, rng)
    copies = rng.integers(rng.integers(1, 4), 4, len(study.table))
    study = study.select(np.repeat(np.arange(len(copies)), copies))
    return _shuffled(study, rng) if rng.random() < 0.5 else study


def unnamed_patients(rng: Generator) -> Study:
    """Several images of each patient, who has one class or both, and no case column."""
    layout = _layout(rng, 15, 40)
    patients = rng.normal(size=(1, layout[1], rng.integers(1, 3), *layout[3:]))
    in_order = rng.random() < 0.6
    shared = patients.repeat(rng.integers(2, 7, layout[3]), axis=3)
    most = 1.0 if in_order or len(layout) == 6 else 0.05 * layout[4]
    noise = rng.uniform(0.05, most) * rng.normal(size=(*layout[:3], *shared.shape[3:]))
    study = tabled(shared + noise, rng)
    return study if in_order else _shuffled(study, rng)


def paired_conditions(rng: Generator) -> Study:
    """Two reconstructions of the same scans, or of the same independent images."""
    layout = (3, *_layout(rng, 50)[1:])
    noise = scan(layout, rng) if rng.random() < 0.5 else rng.normal(size=layout)
    return tabled(noise[0] + rng.uniform(0.1, 1) * noise[1:], rng)


def two_tissues(rng: Generator, strength: float) -> Study:
    """Pixels at two grey levels, with centres at other fractions of a pixel in each class."""
    layout = (1, 2, 2, int(rng.integers(20, 50)), SIDE, SIDE)
    study = _independent(layout, strength, rng)
    level = np.where(study.table["subensemble"] == "lesion 0", -800, 60)
    # A fixed structure would truly differ between the two centres, so it is taken out.
    values = study.values - study.values.mean(axis=0) + level[:, None, None]
    row, column = 8 + rng.uniform(0.05, 0.95, (2, 2))[:, study.table["truth"]]
    return replace(study, values=values).labelled(row=row, column=column)


# Designs for validation. No method or constant of the checks is to be chosen on these.


def _features_layout(rng: Generator, least: int, most: int) -> tuple[int, ...]:
    return 1, 1, 2, int(rng.integers(least, most)), int(rng.choice([3, 6, 12]))


def small_study(rng: Generator, strength: float) -> Study:
    """From 6 to 15 images a class, in one to three conditions."""
    return _independent((int(rng.integers(1, 4)), *_layout(rng, 6, 16)[1:]), strength, rng)


def many_features(rng: Generator, strength: float) -> Study:
    """From 15 to 40 features, and at times few more images than that."""
    layout = 1, 1, 2, int(rng.integers(25, 120)), int(rng.integers(15, 41))
    return _independent(layout, strength, rng)


def curved_features(rng: Generator, strength: float) -> Study:
    """Features that are curved functions of two hidden quantities, with a little noise."""
    layout = _features_layout(rng, 30, 200)
    hidden = rng.normal(size=(*layout[:4], 2)) + _signal((*layout[:4], 2), strength, rng)
    curved = np.tanh(hidden @ rng.normal(size=(2, layout[4])) + rng.normal(size=layout[4]))
    return tabled(curved + rng.uniform(0.02, 0.3) * rng.normal(size=layout), rng)


def balanced_kinds(rng: Generator, strength: float) -> Study:
    """Both classes hold as many images of each of 2 to 5 unnamed kinds, in shuffled rows."""
    layout, kinds = _layout(rng, 40), int(rng.integers(2, 6))
    levels = rng.uniform(1, 6) * rng.normal(size=(kinds, *layout[4:]))
    levels = levels[np.arange(layout[3]) % kinds] / np.sqrt(np.prod(layout[4:]))
    values = levels + rng.normal(size=layout) + _signal(layout, strength, rng)
    return _shuffled(tabled(values, rng), rng)


def twins_among_strangers(rng: Generator) -> Study:
    """From 30% to 80% of the images have a twin, in shuffled rows."""
    layout = _layout(rng, 40)
    backgrounds = rng.normal(size=layout)
    count = int(rng.uniform(0.3, 0.8) * layout[3])
    backgrounds[:, :, 1, :count] = backgrounds[:, :, 0, :count]
    noise = rng.uniform(0.02, 0.3) * rng.normal(size=layout)
    return _shuffled(tabled(backgrounds + noise, rng), rng)


def twins_on_skewed_backgrounds(rng: Generator) -> Study:
    """Shuffled twins on log-normal backgrounds."""
    layout = _layout(rng, 30)
    shared = np.exp(rng.normal(size=(1, layout[1], 1, *layout[3:])))
    return _shuffled(tabled(shared + rng.uniform(0.05, 0.5) * rng.normal(size=layout), rng), rng)


def many_noisy_twins(rng: Generator) -> Study:
    """Hundreds of shuffled twins, whose noise is up to as strong as their backgrounds."""
    layout = _features_layout(rng, 200, 500)
    shared = rng.normal(size=layout[3:])
    return _shuffled(tabled(shared + rng.uniform(0.3, 1) * rng.normal(size=layout), rng), rng)


def patients_of_unequal_noise(rng: Generator) -> Study:
    """One to four scattered images of each patient, some far noisier than others."""
    layout = _layout(rng, 20, 50)
    images = rng.integers(1, 5, layout[3])
    shared = rng.normal(size=layout).repeat(images, axis=3)
    sds = rng.uniform(0.05, 0.4, layout[3]).repeat(images).reshape(-1, *[1] * len(layout[4:]))
    return _shuffled(tabled(shared + sds * rng.normal(size=shared.shape), rng), rng)


CLEAN: tuple[Callable[[Generator, float], Study], ...] = (
    plain,
    rare_class,
    heavy_tails,
    many_groups,
    stated_groups,
    sorted_by_kind,
    sorted_by_value,
    coarse_features,
    ratings,
    two_tissues,
)
DEPENDENT: tuple[Callable[[Generator], Study], ...] = (
    adjacent_slices,
    slowly_changing_slices,
    regions_of_the_same_slices,
    twins_out_of_order,
    twins_with_some_missing,
    repeated_images,
    unnamed_patients,
    paired_conditions,
)
VALIDATION_CLEAN: tuple[Callable[[Generator, float], Study], ...] = (
    small_study,
    many_features,
    curved_features,
    balanced_kinds,
)
VALIDATION_DEPENDENT: tuple[Callable[[Generator], Study], ...] = (
    twins_among_strangers,
    twins_on_skewed_backgrounds,
    many_noisy_twins,
    patients_of_unequal_noise,
)
