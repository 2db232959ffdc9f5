"""The methods paragraph of a reader study."""

from importlib.metadata import version

from ...report.phrases import counted, listing, spanning
from .results import ReaderResults


def paragraph(results: ReaderResults) -> str:
    """Return everything that is needed to repeat the analysis."""
    versions = ", ".join(f"{name} {version(name)}" for name in ("mtobs", "numpy", "scipy"))
    parts = [
        *_data(results),
        *_figures_of_merit(results),
        *_intervals(results),
        *_model(results),
        f"Software: {versions}.",
    ]
    return " ".join(parts)


def _data(results: ReaderResults) -> list[str]:
    counts = results.read.counts()
    subject = "The study" if len(counts) == 1 else f"Each of the {len(counts)} conditions"
    cases = f"{spanning(counts['cases'], 'd')} cases"
    if not results.several_readers:
        return [f"{subject} had {cases}.", results.read.case_note]
    readers = f"{spanning(counts['readers'], 'd')} readers"
    return [
        f"{subject} had {readers} and {cases} (design: {results.design}).",
        results.read.case_note,
    ]


def _figures_of_merit(results: ReaderResults) -> list[str]:
    read, found = results.read, []
    alternatives = read.options.alternatives
    if read.kind == "ratings":
        found.append("Each reader's AUC is the Wilcoxon estimate, with ties counted one half.")
    if "lroc" in results.panels:
        found.append("The LROC area counts a pair only if the lesion was correctly localised.")
    if read.kind == "choices":
        found.append("The figure of merit is the proportion of correct answers.")
        if alternatives:
            found.append(
                f"It was converted to d' for {alternatives} alternatives with independent normal "
                "scores of equal variance."
            )
    elif alternatives:
        found.append(
            f"The proportion correct for {alternatives} alternatives was predicted from all trials "
            "that could be made of the rated images."
        )
    if results.quoted == "vus":
        found.append(
            "The volume under the ROC surface (VUS) is the share of triples whose scores are in "
            f"the order {' < '.join(read.classes)}, with ties broken at random (Nakas and "
            "Yiannoutsos 2004)."
        )
    if results.quoted == "pairwise_auc":
        found.append(
            f"Each pair of the classes {listing(read.classes)} has the Wilcoxon AUC of the ratio "
            "of its two probabilities, and the three AUCs were averaged. The decision was the most "
            "probable class, and the volume under the ROC surface is that of the expected class."
        )
    if results.subensembles:
        shares = listing(f"{label}: {share:.3g}" for label, share in results.shares.items())
        found.append(f"The sub-ensembles had the same weights throughout ({shares}).")
    return found


def _intervals(results: ReaderResults) -> list[str]:
    if results.random_readers:
        found = [
            "Readers and cases were treated as random, by the method of Obuchowski and Rockette "
            "(1995) with the degrees of freedom of Hillis (2007) and jackknife covariances over "
            "the cases."
        ]
    else:
        fixed = "Readers were treated as fixed. " if results.several_readers else ""
        found = [f"{fixed}Variances come from a jackknife over the cases."]
    found.append("Each figure has a 95% score interval, which stays between 0 and 1.")
    pairs = len(results.differences(results.quoted))
    if pairs:
        found.append(
            f"Conditions were compared on the {results.name(results.quoted)} by t tests, each from "
            "the data of its own two conditions."
        )
    if pairs > 1:
        found.append(f"P-values were adjusted for {counted(pairs, 'comparison')} by Holm's method.")
    return found


def _model(results: ReaderResults) -> list[str]:
    if not results.agreements:
        return []
    found = [
        f"The model ({results.read.model}) was treated as fixed, and its difference from each "
        "reader was analysed in the same way, without adjustment."
    ]
    agreement = results.agreements[results.d_prime_measure]
    if agreement.efficiency:
        found.append(
            "Efficiency is the square of the readers' d' over the model's, with Fieller's "
            "interval. Internal noise was added to the model's score so as to match the readers' "
            "mean d' over the conditions."
        )
    if agreement.predictions:
        found.append("Each condition was then predicted with the noise fitted to all the others.")
    return found
