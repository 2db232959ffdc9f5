import numpy as np
import pandas as pd
import pytest

import mtobs_helpers as mt

STACK = np.random.default_rng(0).integers(50, 30_000, (6, 20, 28)).astype(np.uint16) * 2


def table(folder, rows, **common):
    pd.DataFrame([{"row": 8.5, "column": 15.25} | common | row for row in rows]).to_csv(
        folder / "t.csv"
    )
    return folder / "t.csv"


def both_classes(folder, name, **common):
    return table(folder, [{"truth": 0}, {"truth": 1}], image=name, **common)


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        ({"image": "gone.npy"}, {}, "gone.npy does not exist"),
        ({"image": "small.npy"}, {}, r"size is \(18, 28\) but earlier images are \(20, 28\)"),
        ({"image": "stack.npy", "layout": "stack"}, {}, "give axes"),
        ({"image": "nan.npy"}, {}, r"\[0, 0\] is nan"),
        ({"row": 2}, {"crop": 10}, "goes past the edge"),
        ({"row": 9.5}, {}, "different centre"),
        ({"size": 4}, {}, "different size"),
        ({"slice": 1, "layout": "stack"}, {}, "a stack has no slice"),
        ({"row": None}, {}, "give the signal's centre"),
        ({"size": None}, {"channels": "laguerre-gauss"}, "diameter"),
    ],
)
def test_bad_images_are_named_by_row(tmp_path, second, options, message):
    arrays = {"a": STACK[0], "small": STACK[0, :18], "stack": STACK, "nan": STACK[0] * np.nan}
    for name, array in arrays.items():
        np.save(tmp_path / name, array)
    path = table(tmp_path, [{"truth": 0}, {"truth": 1} | second], image="a.npy", size=3)
    with pytest.raises(ValueError, match=rf"t\.csv, row 3, column.*{message}"):
        mt.read_ensemble(path, **options)


def test_crops_and_a_users_own_channels(tmp_path):
    np.save(tmp_path / "a.npy", STACK[0])
    path = both_classes(tmp_path, "a.npy", row=8, column=15)
    patch = STACK[0, 6:11, 13:18]
    cropped = mt.read_ensemble(path, crop=5).features[0]
    np.testing.assert_allclose(cropped, mt.apply_channels(patch, mt.square_channels(5)))
    np.save(tmp_path / "own.npy", np.eye(25).reshape(25, 5, 5))
    own = mt.read_ensemble(path, channels=str(tmp_path / "own.npy")).features[0]
    np.testing.assert_array_equal(own, patch.ravel())
    np.save(tmp_path / "own.npy", np.outer(*[np.arange(8) == 4] * 2))
    assert mt.read_ensemble(path, channels=tmp_path / "own.npy").features[0] == STACK[0, 8, 15]


def test_the_zero_of_the_grey_scale_does_not_matter_when_centres_vary(tmp_path):
    rng = np.random.default_rng(0)
    images = rng.normal(size=(40, 20, 28))
    rows = [{"truth": k % 2, "image": f"{k}.npy", "row": rng.uniform(5, 15)} for k in range(40)]

    def scores(offset):
        for k, image in enumerate(images):
            np.save(tmp_path / str(k), image + offset)
        return mt.held_out_scores(mt.read_ensemble(table(tmp_path, rows)))

    np.testing.assert_allclose(scores(-30_000), scores(0), atol=1e-6)
