"""How cases are dealt into folds."""

import numpy as np
import pandas as pd
import pytest

import mtobs_helpers as mt
from mtobs_helpers.observers.folds import case_folds


@pytest.mark.parametrize("seed", range(3))
def test_each_fold_gets_its_share_of_every_class_and_subensemble(seed):
    sizes = np.array([10, 25, 5, 40])
    cell = np.repeat(range(4), sizes)
    features = np.random.default_rng(seed).normal(size=(len(cell), 2))
    ensemble = mt.Ensemble(features, cell % 2, cell // 2, case=np.arange(len(cell)))
    dealt = pd.crosstab(case_folds(ensemble, 5, seed), cell)
    assert dealt.to_numpy().tolist() == [(sizes // 5).tolist()] * 5
