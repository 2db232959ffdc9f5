"""The methods paragraph: everything that is needed to repeat an analysis."""

from importlib.metadata import version
from pathlib import Path

from ..report.phrases import listing, spanning
from ..stats.trained.departures import NON_NORMAL
from .images.extraction import Imaging
from .results import Results
from .search import words
from .study import Reading


def paragraph(reading: Reading, aucs: Results, observer: str, seed: int) -> str:
    """Return the paragraph, given the sentence on the observer."""
    versions = ", ".join(f"{name} {version(name)}" for name in ("mtobs", "numpy", "scipy"))
    searched_signal = reading.options.known_signal and aucs.searches is not None
    parts = [
        *_data(reading),
        *(_images(reading, reading.imaging) if reading.imaging else []),
        observer,
        *_figures_of_merit(aucs, searched_signal),
        *words.methods(aucs, reading.options.known_signal),
        *_comparisons(aucs),
        *_doses(aucs),
        f"Software: {versions}; seed {seed}.",
    ]
    return " ".join(parts)


def observer(reading: Reading, internal_noise: float, sharing: float) -> str:
    """Return the sentence on the observer."""
    options = reading.options
    if reading.kind == "scores":
        return f"The scores (column {reading.features[0]}) were neither trained on nor reversed."
    if not isinstance(options.observer, str):
        text, kind = " ".join(repr(options.observer).split()), type(options.observer).__name__
        name = f"the classifier {kind if text.startswith('<') else text}"
    elif options.known_signal and reading.imaging:
        name = "the non-prewhitening observer"
        name += " with an eye filter" if options.observer == "npwe" else ""
    elif options.known_signal:
        name = "the difference of the training means of the features, without prewhitening"
    elif options.slice_model == "scores":
        name = (
            "a Hotelling template for the middle slice, applied to every slice, and then a linear "
            "discriminant of the slices' scores (Platisa et al. 2011)"
        )
    else:
        name = "the linear discriminant (Hotelling template) of the features"
    if sharing:
        name += f", with each covariance moved {sharing:g} of the way to that of all sub-ensembles"
    if internal_noise:
        name += (
            f", with internal noise of {internal_noise:g} times each feature's signal-absent "
            "variance, which was averaged over and not drawn"
        )
    return f"The observer was {name}."


def _data(reading: Reading) -> list[str]:
    counts = reading.counts()
    subject = "The study" if len(counts) == 1 else f"Each of the {len(counts)} conditions"
    found = [
        f"{subject} had {spanning(counts['absent'], 'd')} signal-absent and "
        f"{spanning(counts['present'], 'd')} signal-present images in "
        f"{spanning(counts['cases'], 'd')} cases.",
        *reading.case_notes,
    ]
    if reading.kind == "features":
        found.append(f"Each image was described by the features {listing(reading.features)}.")
    return found


def _images(reading: Reading, imaging: Imaging) -> list[str]:
    options, previews = reading.options, imaging.previews.values()
    found = []
    if imaging.spacings:
        sizes = listing(dict.fromkeys(f"{y:.4g} x {x:.4g}" for _, y, x in imaging.spacings), 4)
        found.append(f"The pixels measured {sizes} mm.")
    if options.orientation not in ("", "stored"):
        found.append(f"Images were turned to the orientation {options.orientation.upper()}.")
    found += _places(reading, imaging)

    region = "the whole image"
    if options.crop or options.channels.lower().endswith(".npy"):
        shapes = dict.fromkeys("{1} x {2}".format(*each.region.shape) for each in previews)
        region = f"a crop of {listing(shapes, 4)} pixels"
        if options.crop and options.units == "mm":
            region += f" ({options.crop:g} mm)"
    if options.slices > 1:
        region += f" in each of {options.slices} slices"
    channels = listing(dict.fromkeys(each.channel_set.describe(options.unit) for each in previews))
    if options.known_signal:
        if options.slices > 1:
            channels = channels.replace("disc of the stated", "ball of the stated")
        found.append(f"The template, over {region}, was {channels}.")
    else:
        channels += ", in three dimensions" if options.slice_model == "volumetric" else ""
        found.append(f"The features were the responses, over {region}, to {channels}.")
    if any(each.region.hidden for each in previews):
        found.append(
            "The other lesions were masked out, to 0.75 of their diameter plus a pixel, or about "
            "halfway to them if they were close or had no stated size."
        )
    found.append(
        "A constant was added to each channel so that it answered a uniform image as it does when "
        "centred in the region."
    )
    if any(each.offset for each in previews):
        found.append(
            "The absent images were brought to the grey level of the present ones, by an offset "
            "for each material. It was fitted by least squares away from the lesions, without "
            "outliers, and with the variation between images as covariates."
        )
    return found


def _places(reading: Reading, imaging: Imaging) -> list[str]:
    places = imaging.places.reset_index().drop(columns="condition").drop_duplicates()
    if places["row"].isna().all():
        return ["Each image had its own signal centre."]
    described = []
    for place in places.dropna(subset="row").itertuples():
        text = f"row {round(place.row, 2):g}, column {round(place.column, 2):g}"
        text += f", slice {place.slice:.4g}" if place.slice >= 0 else ""
        text += f", diameter {place.size:.3g} {reading.options.units}" if place.size > 0 else ""
        described.append(f"{place.subensemble} ({text})" if place.subensemble else f"at {text}")
    subject = "The signals, with pixels counted from 0, were"
    if len(imaging.sites):
        files = listing(Path(name).name for name in imaging.sites["file"].unique())
        subject = f"The signals, found in {files} and with pixels counted from 0, were"
    return [f"{subject} {listing(described, 24)}."]


def _figures_of_merit(aucs: Results, known_signal: bool) -> list[str]:
    found = []
    if aucs.subensembles:
        design = next(iter(aucs.designs.values()))
        shares = listing(f"{k}: {share:.3g}" for k, share in zip(aucs.subensembles, design.shares))
        pooled = "Scores were pooled over the sub-ensembles"
        if not aucs.untrained and not known_signal:
            pooled = (
                "Each sub-ensemble had its own template, and scores were pooled (Li et al. 2017)"
            )
        elif aucs.searches or not aucs.scored:
            pooled += ", each measured from the midpoint of its classes and in their SD"
        found.append(
            f"{pooled}, with the same weights in both classes and all conditions ({shares})."
        )
    if aucs.trained:
        allowances = sorted({name for each in aucs.trained.values() for name in each.allowances})
        adjusted = f", adjusted for {listing(allowances)}" if allowances else ""
        found.append(
            "The fully trained AUC is that of the observer with unlimited training; it and its 95% "
            "interval come from the noncentral F distribution of the Mahalanobis distance between "
            f"the class means (Wunderlich et al. 2015){adjusted}."
        )
        if NON_NORMAL in allowances:
            found.append(
                "For non-normal images that distance was scaled to the Wilcoxon AUC of the scores, "
                "with an error from DeLong's terms and a jackknife of the template."
            )
    if aucs.untrained:
        found.append(
            "AUCs are Wilcoxon estimates, with 95% intervals from DeLong's variance, taken over "
            "cases where a case has several images."
        )
    elif not aucs.searches:
        found.append(
            "The held-out AUC estimates that of an observer trained on this many cases: it is the "
            "Wilcoxon AUC of scores from observers that were trained without the scored case. Its "
            f"95% interval comes from {aucs.sweep.resamples} balanced multiplier-bootstrap "
            "resamples of the cases, each with new training, and small-sample corrections."
        )
    return found


def _comparisons(aucs: Results) -> list[str]:
    if not aucs.pairs:
        return []
    pairings = sorted({pairing for *_, pairing in aucs.pairs})
    how = " or ".join(pairings) + ("" if pairings == ["unpaired"] else " by case")
    if aucs.quoted == "fully_trained":
        how += ", by combining the two intervals with their correlation (MOVER)"
    factors = list(aucs.conditions.levels)
    if len(factors) > 1:
        how += f", with one of the factors {listing(factors)} changed at a time"
    found = [f"Conditions were compared on the {aucs.name(aucs.quoted)}, {how}."]
    if len(aucs.pairs) > 1:
        found.append(f"P-values were adjusted for {len(aucs.pairs)} comparisons by Holm's method.")
    return found


def _doses(aucs: Results) -> list[str]:
    systems = aucs.conditions.systems() if aucs.conditions.dose else {}
    if not any(len(doses) > 1 for doses in systems.values()):
        return []
    fit = "log d' was fitted by a smooth curve in log dose, with no slope assumed"
    if len(systems) == 1:
        return [f"Over the doses, {fit}."]
    return [
        f"For each system, {fit}; a dose reduction is where the curve reaches the reference's d' "
        "at its highest dose, and was never extrapolated."
    ]
