import json

import numpy as np
import pytest
from scipy import integrate, interpolate

import mtobs_helpers as mt
from benchmarks.dose import Study, trials
from mtobs_helpers.stats.dose.fitting import Spline
from mtobs_helpers.stats.dose.points import Pairing, read_points

DOSES = (20, 45, 100)


def exact(d_primes, images, name):
    """One channel whose sample means and SDs are exactly those of the given d'."""
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((2, images))
    noise = (noise - noise.mean(axis=1)[:, None]) / noise.std(axis=1, ddof=1)[:, None]
    lesion, truth, image = np.indices((np.size(d_primes), 2, images)).reshape(3, -1)
    values = noise[truth, image] + truth * np.atleast_1d(d_primes)[lesion]
    return mt.Ensemble(values[:, None], truth, lesion, [f"{name} {i}" for i in image])


def system(curve, name, doses=DOSES, images=400):
    return {d: mt.fully_trained(exact(curve(d), images, f"{name} {d}")) for d in doses}


def power_law(equal_at, slope=0.5):
    return lambda dose: 2 * (dose / equal_at) ** slope


@pytest.fixture(scope="module")
def reference():
    return system(power_law(100), "reference")


@pytest.mark.parametrize("slope", [0.25, 0.5, 1.0])
def test_a_power_law_of_any_slope_is_recovered(reference, slope):
    new = system(power_law(40, slope), "new")
    curve, result = mt.dose_curve(new), mt.dose_reduction(new, reference)
    assert (curve.trend, curve.bent, curve.basis) == ("rising", False, "fully trained")
    assert curve.slope.value == pytest.approx(slope, abs=0.005)
    assert curve.at([30, 70]) == pytest.approx(power_law(40, slope)(np.array([30, 70])), rel=0.005)
    assert result.value == pytest.approx(0.6, abs=0.005)
    assert result.equal_dose == pytest.approx(40, abs=0.5)
    assert isinstance(result, mt.Estimate)


def test_with_many_images_the_interval_is_that_of_the_delta_method():
    images, d_primes = 5000, np.array([1, 4, 2])
    new = system(power_law(40, 1), "new", (20, 80), images)
    result = mt.dose_reduction(new, system(power_law(100), "reference", [100], images))
    log_variances = (2 / d_primes**2 + 1 / 4) / images
    assert result.se == pytest.approx(0.4 * np.sqrt(log_variances @ [0.25, 0.25, 1]), rel=0.03)


def test_the_unit_of_dose_does_not_matter(reference):
    new = system(power_law(40), "new")
    scaled = [{dose / 730: each for dose, each in s.items()} for s in (new, reference)]
    assert str(mt.dose_reduction(*scaled)) == str(mt.dose_reduction(new, reference))


def test_a_bent_curve_is_followed(reference):
    def levelling_off(dose):
        x = np.log(dose / 35)
        return 2 * np.exp(0.6 * x - 0.25 * x**2)

    new = system(levelling_off, "new", (10, 20, 45, 100), images=1500)
    assert mt.dose_curve(new).bent
    assert mt.dose_reduction(new, reference).value == pytest.approx(0.65, abs=0.015)


def test_each_lesion_has_its_own_reduction():
    new = system(lambda dose: [power_law(30)(dose), power_law(70)(dose)], "new")
    old = system(lambda dose: [2, 2], "reference", [100])
    first, second = (mt.dose_reduction(new, old, subensemble=j).value for j in (0, 1))
    assert (first, second) == pytest.approx((0.7, 0.3), abs=0.005)
    assert second < mt.dose_reduction(new, old).value < first


@pytest.mark.parametrize(
    ("curve", "text", "low", "high"),
    [
        (power_law(5), "at least 80% (as is its whole 95% CI)", 0.8, 1),
        (power_law(400), "less than 0% (as is its whole 95% CI)", -np.inf, 0),
        (lambda dose: 3, "at least 80% (as is its whole 95% CI)", 0.8, 1),
        (lambda dose: 2, "undetermined (no measured dose is clearly enough", -np.inf, 1),
        (
            power_law(60, -0.5),
            "at least 80% (as is its whole 95% CI; the new system's d' falls",
            0.8,
            1,
        ),
        (
            lambda dose: 0,
            "less than 0% (as is its whole 95% CI; the new system's d' cannot",
            -np.inf,
            0,
        ),
    ],
)
def test_what_lies_beyond_the_doses_is_never_a_value(reference, curve, text, low, high):
    result = mt.dose_reduction(system(curve, "new"), reference)
    assert str(result).startswith(text)
    assert (result.low, result.high, result.se) == (low, high, np.inf)
    record = json.loads(json.dumps(result.record(), allow_nan=False))
    assert [record[key] for key in ("value", "low", "high", "se", "equal_dose")] == [None] * 5


def test_one_end_can_be_a_bound(reference):
    result = mt.dose_reduction(system(power_law(22), "new"), reference)
    assert (result.value_is, result.low_is, result.high_is) == ("value", "value", "at least")
    assert str(result).startswith("78% (95% CI 7") and str(result).endswith("to at least 80%)")
    assert (result.record()["high"], result.record()["high_bound"]) == (None, 0.8)


def test_a_bound_is_rounded_to_the_side_on_which_it_is_true(reference):
    assert mt.dose_reduction(system(lambda d: 4, "new", [33.3]), reference).phrase == "at least 66%"
    assert (
        mt.dose_reduction(system(lambda d: 1, "new", [66.7]), reference).phrase == "less than 34%"
    )


def test_without_a_signal_nothing_is_claimed():
    new, old = (system(lambda dose: 0, name, images=20) for name in ("new", "reference"))
    assert str(mt.dose_reduction(new, old)).startswith("undetermined (the reference's d' cannot")
    assert (mt.dose_curve(new).trend, mt.dose_curve(new).slope) == ("no signal", None)


def test_an_estimate_of_zero_does_not_spoil_the_curve():
    new = system(lambda dose: power_law(40)(dose) * (dose > 1), "new", (1, *DOSES), images=20)
    assert mt.dose_curve(new).table()["d_prime"][0] == 0
    assert mt.dose_curve(new).at(45) == pytest.approx(power_law(40)(45), rel=0.1)


def test_a_system_saves_nothing_against_itself(reference):
    result = mt.dose_reduction(reference, reference)
    assert (result.value, result.value_is) == (pytest.approx(0, abs=0.005), "value")


def test_pairing_narrows_the_interval():
    ensembles = Study(100, paired=0.9).sample(np.random.default_rng(0))

    def width(relabel):
        results = {"new": {}, "reference": {}}
        for k, ((name, dose), each) in enumerate(ensembles.items()):
            results[name][dose] = mt.fully_trained(each.with_cases(each.case + relabel * k))
        return mt.dose_reduction(**results).se

    assert width(relabel=0) < 0.6 * width(relabel=1000)


def test_the_spread_of_a_paired_difference_is_the_textbook_one():
    correlation, cases = 0.6, 30
    off_diagonal = 1 - np.eye(2)
    pair = Pairing(np.eye(2) + correlation * off_diagonal, off_diagonal / cases, np.full(2, np.inf))
    expected = 2 * (1 - correlation), 4 * (1 - correlation**2) ** 2 / cases
    assert pair.variance_of_sum(np.array([1.0, -1.0])) == pytest.approx(expected)


def test_the_penalty_is_the_integral_of_the_squared_curvature(reference):
    spline, values = Spline(read_points(reference, None, "reference")), [0.3, 1.0, 0.2]
    curve = interpolate.CubicSpline(spline.knots, values, bc_type="natural")
    expected, _ = integrate.quad(lambda x: curve(x, 2) ** 2, *spline.knots[[0, -1]])
    assert np.sum((spline.bending() @ values) ** 2) == pytest.approx(expected)


def fixed_scores(curve, name, images=2000):
    ensembles = {dose: exact(curve(dose), images, f"{name} {dose}") for dose in DOSES}
    return {d: mt.compare_scores(mt.Scores.of(e, e.features[:, 0])) for d, e in ensembles.items()}


def test_fixed_scores_give_the_same_reduction():
    new, old = fixed_scores(power_law(40), "new"), fixed_scores(power_law(100), "reference")
    result = mt.dose_reduction(new, old)
    assert (result.value, result.basis) == (pytest.approx(0.6, abs=0.02), "fixed scores")


def test_perfect_scores_fix_no_dose():
    new, old = (fixed_scores(lambda dose: 20, name, 15) for name in ("new", "reference"))
    assert str(mt.dose_reduction(new, old)).startswith("undetermined (the reference's AUC is 1")


def test_bad_input_is_refused(reference):
    one = reference[100]
    for new, message in [
        ({}, "empty"),
        ({0: one}, "above zero"),
        ({"low": one}, "above zero"),
        ({np.nan: one}, "above zero"),
        ({0.3: one, 0.1 + 0.2: one}, "rounding"),
        ({50: 0.9}, "new at dose 50"),
        (fixed_scores(power_law(40), "new", 20), "different kinds"),
        (system(lambda dose: [1, 2], "new", [50], 20), "the same ones"),
    ]:
        with pytest.raises(ValueError, match=message):
            mt.dose_reduction(new, reference)
    with pytest.raises(ValueError, match="no sub-ensemble 'liver'"):
        mt.dose_curve(reference, subensemble="liver")
    with pytest.raises(ValueError, match="not extrapolated"):
        mt.dose_curve(reference).at(101)


@pytest.mark.parametrize("study", [Study(40, slope=0.8), Study(40, paired=0.8, slope=0.3)])
def test_the_interval_covers(study):
    rows = trials(study, 80)
    assert rows["covers"].mean() >= 0.89  # 2.5 standard errors below 95%
    assert rows["value"].median() == pytest.approx(study.saving, abs=0.06)
