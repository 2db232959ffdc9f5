import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from mtobs_helpers import plots

# Unsorted, and without the pair (10, 0.5).
VALUES = pd.Series({(10, 0.1): 0.6, (2, 0.5): 0.9, (2, 0.1): 0.7, (1, 0.5): 0.895, (1, 0.1): 0.8})


def texts(labels):
    return [label.get_text() for label in labels]


def test_each_value_and_mark_lies_at_its_setting():
    ax = Figure().subplots()
    cells = plots.setting_map(
        VALUES, ax, near_optimal=VALUES > 0.89, not_worse=VALUES > 0.75, best=(2, 0.5)
    )
    assert texts(ax.get_xticklabels()) == ["1", "2", "10"]
    assert texts(ax.get_yticklabels()) == ["0.1", "0.5"]
    assert ax.get_ylim() == (0, 2)
    assert cells.get_array().tolist() == [[0.8, 0.7, 0.6], [0.895, 0.9, None]]
    dots, cross = ax.lines
    assert dots.get_xydata().tolist() == [[0.5, 0.5], [0.5, 1.5]]
    assert cross.get_xydata().tolist() == [[1.5, 1.5]]
    middles = {tuple(side.mean(axis=0)) for side in ax.collections[-1].get_segments()}
    assert middles == {(0, 1.5), (2, 1.5), (0.5, 1), (1.5, 1), (0.5, 2), (1.5, 2)}


def test_labels_are_not_read_as_mathematics():
    figure = Figure()
    values = VALUES.rename_axis([r"$\nothing$", "cutoff"])
    plots.setting_map(values, figure.subplots(), colour_label=r"$\none$")
    figure.draw_without_rendering()
    assert [ax.get_ylabel() for ax in figure.axes] == ["cutoff", r"\$\none\$"]


@pytest.mark.parametrize("values", [VALUES.droplevel(0), pd.concat([VALUES] * 2), VALUES * np.nan])
def test_values_that_make_no_map_are_refused(values):
    with pytest.raises(ValueError, match="one number for each pair"):
        plots.setting_map(values, Figure().subplots())


def test_a_sweeps_rows_make_a_map_that_takes_a_colour_bar():
    flags = {"optimum": VALUES == 0.9, "not_worse": VALUES > 0.89, "near_optimal": VALUES > 0.89}
    rows = pd.DataFrame({"auc": VALUES, **flags}).rename_axis(["iteration", "cutoff"]).reset_index()
    figure = Figure()
    ax = figure.subplots()
    bar = figure.colorbar(plots.auc_map(rows, "iteration", "cutoff", ax), ax=ax)
    assert (bar.vmin, bar.vmax) == (0.6, 0.9)
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[0.5, 1.5]], [[1.5, 1.5]]]
