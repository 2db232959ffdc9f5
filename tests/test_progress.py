"""Slow work shows a bar to whoever is watching, and other work shows none."""

import io
import sys
import threading
import time

import numpy as np
import pytest

import mtobs_helpers as mt
from mtobs_helpers import progress, threeclass
from mtobs_helpers.examples import write_example_study


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.fixture
def shown(tmp_path, monkeypatch):
    """What a study writes to a stream, if work counts as slow after so many seconds."""
    table = write_example_study(tmp_path / "study", images=12)

    def run(stream, patience, **options):
        monkeypatch.setattr(progress, "PATIENCE", patience)
        monkeypatch.setattr(sys, "stderr", stream)
        mt.evaluate(table, channel_count=2, **options)
        return stream.getvalue()

    return run


@pytest.mark.parametrize(
    ("stream", "wish"), [(Terminal, None), (Notebook, None), (io.StringIO, True)]
)
def test_slow_work_shows_each_step(shown, stream, wish):
    text = shown(stream(), 0, progress=wish)
    assert all(step in text for step in ("Reading", "Checking cases", "Comparing"))


def test_the_long_loops_outside_an_evaluation_have_bars(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    noise = np.random.default_rng(0).normal(size=(20, 3, 2))
    mt.scan(noise, noise[:1])
    mt.compare_search(mt.Search(noise, np.arange(20) % 2, np.zeros(20, int)))
    mt.diagnose(mt.ring_mixture().sample(20))
    threeclass.validate(threeclass.random_conditions("univariate", 1), 10)
    mt.present(write_example_study(tmp_path / "study"), tmp_path / "pages", readers=1)
    steps = "Scanning", "Searching", "Diagnosing", "Validating", "Writing"
    assert [step for step in steps if step not in stream.getvalue()] == []


def test_no_bar_goes_to_a_file_or_against_a_wish_or_with_quick_work(shown, monkeypatch):
    assert shown(io.StringIO(), 0) == shown(Terminal(), 0, progress=False) == ""
    assert shown(Terminal(), 1e6) == ""
    monkeypatch.setenv(progress.NO_PROGRESS, "1")
    assert shown(Notebook(), 0) == ""


@pytest.mark.parametrize(("steps", "words"), [([], "Working [00:0"), ([1], "Waiting")])
def test_the_clock_runs_while_nothing_is_counted(monkeypatch, steps, words):
    monkeypatch.setattr(progress, "PATIENCE", 0.01)
    monkeypatch.setattr(sys, "stderr", stream := Terminal())

    def wait_for_the_words():
        for _ in range(600):
            if words in stream.getvalue():
                return True
            time.sleep(0.05)
        return False

    threads = threading.enumerate()
    with progress.showing(None):
        seen = [wait_for_the_words() for _ in progress.tracked(steps, "Waiting", "step")]
        assert all(seen) and wait_for_the_words()
    assert all(each in threads or "tick" not in each.name for each in threading.enumerate())
    assert stream.getvalue().split("\r")[-2].isspace()  # the line is left blank


def test_the_resampling_of_a_lone_study_shows_its_progress(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    mt.compare_strategies(mt.ring_mixture().sample(20))
    assert all(words in stream.getvalue() for words in ("Working", "Retraining"))


def test_what_is_worked_out_only_when_asked_for_shows_its_progress(tmp_path, monkeypatch):
    study = mt.evaluate(write_example_study(tmp_path / "study"), progress=False)
    ensemble = mt.ring_mixture().sample(20)
    calls = {
        "differences": study.differences,
        "comparisons": study.comparisons,
        "answer": study.answer,
        "scores": study.scores,
        "assumption_checks": study.assumption_checks,
        "fully_trained": lambda: mt.fully_trained(ensemble),
        "fit_gaussian_mixture": lambda: mt.fit_gaussian_mixture(ensemble.features),
        "insert_lesions": lambda: mt.insert_lesions(np.zeros((2, 16, 16)), (8, 8), 4),
    }
    monkeypatch.setattr(progress, "PATIENCE", 0)
    shown = {}
    for name, call in calls.items():
        monkeypatch.setattr(sys, "stderr", stream := Terminal())
        call()
        shown[name] = stream.getvalue()
    assert [name for name, text in shown.items() if "Working" not in text] == []
    assert "Subtracting" in shown["differences"]
