"""Classifiers as people bring them: in pipelines and searches, unweighted, or randomised."""

import numpy as np
import pytest
from scipy import special
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import RidgeClassifier
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier

import mtobs_helpers as mt
from mtobs_helpers.observers.heldout import make_scorer


def scaled(classifier):
    return make_pipeline(StandardScaler(), classifier)


class Probabilities:
    """A user's own observer that gives only one number, for the signal."""

    def __init__(self, link=special.expit):
        self.link = link

    def fit(self, features, truth):
        self.model = mt.LinearDiscriminant().fit(features, truth)

    def predict_proba(self, features):
        return self.link(self.model.decision_function(features))


@pytest.mark.parametrize(
    "observer",
    [
        scaled(RidgeClassifier()),
        make_pipeline(StandardScaler().set_output(transform="pandas"), RidgeClassifier()),
        make_pipeline(scaled(RidgeClassifier())),
        GridSearchCV(scaled(RidgeClassifier()), {"ridgeclassifier__alpha": [1]}, cv=2),
        GridSearchCV(
            scaled(RidgeClassifier()), [{"ridgeclassifier": [LinearDiscriminantAnalysis()]}], cv=2
        ),
        LinearDiscriminantAnalysis(),
        scaled(LinearDiscriminantAnalysis(priors=[0.5, 0.5])),
        NearestCentroid(),
    ],
)
def test_opposite_prevalences_mislead_no_linear_classifier(observer):
    e = mt.ring_mixture([1, 1]).sample(np.array([[300, 50], [50, 300]]))
    theirs, ours = mt.strategy_aucs(e, observer=observer, folds=2), mt.strategy_aucs(e, folds=2)
    assert theirs.single == pytest.approx(ours.single, abs=0.02)  # about 0.2 less, unbalanced
    assert theirs.pooled == pytest.approx(ours.pooled, abs=0.02)


@pytest.mark.parametrize("single", [False, True])
def test_a_pipeline_keeps_the_sharing_and_noise_of_its_last_step(single):
    e = mt.ring_mixture().sample(np.array([[12, 8], [9, 9], [7, 12]]))
    observer = mt.LinearDiscriminant(sharing=0.5, internal_noise=2)
    alone, piped = (mt.score_ensemble(e, o, single=single) for o in (observer, scaled(observer)))
    np.testing.assert_allclose([piped.values, piped.noise], [alone.values, alone.noise])


def test_a_resample_reaches_every_step_of_a_pipeline():
    e = mt.ring_mixture([0.5], channels=20).sample(8)
    copies, observer = np.tile([0.2, 1.8], 4), make_pipeline(SelectKBest(k=1), GaussianNB())
    scores = make_scorer(e, observer, single=False, folds=None, rng=0).score(copies).values
    for case in range(8):
        test = e.case_index == case
        rows = np.repeat(np.arange(16), np.tile([1, 9], 4)[e.case_index] * ~test)
        logs = observer.fit(e.features[rows], e.truth[rows]).predict_log_proba(e.features[test])
        np.testing.assert_allclose(scores[test], logs[:, 1] - logs[:, 0], rtol=1e-6)


def test_probabilities_that_round_to_one_keep_their_order():
    e = mt.ring_mixture([10.0]).sample(30)
    scores = mt.held_out_scores(e, observer=GaussianNB(), folds=3)
    assert scores.max() > 40
    assert len(np.unique(scores)) == len(e)


def test_one_probability_for_each_image_is_enough():
    e = mt.ring_mixture([1.0]).sample(12)
    np.testing.assert_allclose(
        mt.held_out_scores(e, observer=Probabilities()), mt.held_out_scores(e)
    )


def test_a_randomised_classifier_follows_rng():
    e, observer = mt.ring_mixture([1.0]).sample(10), scaled(ExtraTreeClassifier())
    first, again, other = (mt.held_out_scores(e, observer=observer, rng=k) for k in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()
    assert observer[-1].random_state is None


@pytest.mark.parametrize(
    ("observer", "message"),
    [
        (GaussianMixture(2), "ignores the truth"),
        (scaled(GaussianMixture(2)), "ignores the truth"),
        (KNeighborsClassifier(9), "KNeighborsClassifier cannot score.*n_neighbors"),
        (Probabilities(np.sinh), "call the method decision_function"),
        (GridSearchCV(mt.LinearDiscriminant(internal_noise=1), {}), "lost inside GridSearchCV"),
    ],
)
def test_what_cannot_work_is_named(observer, message):
    with pytest.raises(ValueError, match=message):
        mt.strategy_aucs(mt.ring_mixture([1.0]).sample(5), observer=observer)


@pytest.mark.parametrize("setting", [{"prewhiten": False}, {"sharing": 0.5}])
def test_a_setting_is_not_ignored_for_the_ensembles_own_classifier(setting):
    e = mt.ring_mixture([1.0]).sample(5)
    with pytest.raises(ValueError, match="made for GaussianNB"):
        mt.held_out_scores(mt.Ensemble(e.features, e.truth, observer=GaussianNB()), **setting)
