from benchmarks.formats import WAYS, trials


def test_one_study_gives_one_result_however_it_is_stored():
    ways, aucs, changes = zip(*trials(4, seed=0))
    assert set().union(*ways) == set(WAYS)
    assert all(0.5 < auc < 1 for auc in aucs)  # at 1, a change could not show
    assert max(changes) < 1e-9
