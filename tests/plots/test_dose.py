import io

import numpy as np
import pytest
from matplotlib.figure import Figure

import mtobs_helpers as mt
from benchmarks.dose import Study
from mtobs_helpers import plots


def draw(study, name="new", **options):
    new, reference = study.analyse(np.random.default_rng(0))
    curves = {"reference": mt.dose_curve(reference), name: mt.dose_curve(new)}
    reduction = mt.dose_reduction(new, reference)
    figure = Figure()
    ax = figure.subplots()
    plots.dose_curves(curves, ax, reductions={name: reduction}, **options)
    figure.savefig(io.BytesIO(), format="svg")
    return ax, reduction


@pytest.mark.parametrize("measure", ["d_prime", "auc"])
def test_the_arrow_ends_on_the_new_curve(measure):
    ax, reduction = draw(Study(200), measure=measure)
    (arrow,) = ax.texts
    doses, heights = [line for line in ax.lines if len(line.get_xdata()) > 10][1].get_data()
    assert (doses[0], doses[-1]) == (20, 100)
    assert arrow.xy == pytest.approx(
        (reduction.equal_dose, np.interp(arrow.xy[0], doses, heights)), rel=0.002
    )


def test_a_bound_gets_no_arrow_and_labels_stay_text():
    ax, _ = draw(Study(200, saving=0.95), name=r"_$\oops$", dose_label=r"$\oops$")
    assert not ax.texts
    assert ax.get_legend().texts[1].get_text() == r"_\$\oops\$: dose saved at least 80%"


def test_an_estimate_of_zero_is_shown_at_the_edge():
    ax, _ = draw(Study(10, strength=0))
    edge = [line for line in ax.lines if line.get_marker() == "v"]
    assert edge and all(set(line.get_ydata()) == {ax.get_ylim()[0]} for line in edge)
