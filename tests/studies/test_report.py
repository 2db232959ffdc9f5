import json
import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

import mtobs_helpers as mt
from mtobs_helpers.cli import main
from mtobs_helpers.files import atomic_path

INSERTS = {
    "14 HU": (94.6, 160.4, 4.7),
    "7 HU": (94.6, 94.6, 7.8),
    "5 HU": (160.4, 94.6, 10.9),
    "3 HU": (160.4, 160.4, 15.5),
}
#: Pooled AUCs from a plain refit loop over the FDA's low-contrast CT set.
CT_AUCS = dict(
    zip(
        product(("fbp", "DL_denoised"), ("010", "055", "100")),
        (0.481, 0.839, 0.834, 0.748, 0.958, 0.961),
    )
)


def ct_stack(reference, method, dose, truth):
    name = f"signal_{truth}"
    return reference / "lcd_ct" / "small_dataset" / method / f"dose_{dose}" / name / f"{name}.mhd"


@pytest.mark.parametrize("key", CT_AUCS, ids="-".join)
def test_ct_images_through_channels_and_strategies(reference, key):
    stacks = [sitk.ReadImage(ct_stack(reference, *key, truth)) for truth in ("absent", "present")]
    images = np.concatenate([sitk.GetArrayFromImage(stack) for stack in stacks])
    features = [
        mt.apply_channels(
            images, mt.laguerre_gauss_channels(256, width=1.5 * size, count=3, centre=(y, x))
        )
        for y, x, size in INSERTS.values()
    ]
    e = mt.Ensemble(
        np.concatenate(features), np.tile(np.repeat([0, 1], 10), 4), np.repeat(range(4), 20)
    )
    assert mt.compare_strategies(e).pooled.value == pytest.approx(CT_AUCS[key], abs=6e-4)


def test_the_ct_set_goes_from_a_table_to_a_report(reference, tmp_path, capsys):
    rows = []
    for key in CT_AUCS:
        rows.append([" ".join(key), "", "absent", ct_stack(reference, *key, "absent"), "", "", ""])
        present = ct_stack(reference, *key, "present")
        rows += [
            [" ".join(key), name, "present", present, *place] for name, place in INSERTS.items()
        ]
    columns = ["condition", "subensemble", "truth", "image", "row", "column", "size"]
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "ct.csv", index=False)
    options = [
        "--layout",
        "stack",
        "--channels",
        "laguerre-gauss",
        "--channel-count",
        "3",
        "--json",
    ]
    assert main(["evaluate", str(tmp_path / "ct.csv"), *options, "--report", str(tmp_path)]) == 0

    printed = [record["pooled"]["value"] for record in json.loads(capsys.readouterr().out)]
    np.testing.assert_allclose(printed, list(CT_AUCS.values()), atol=6e-4)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    scores = pd.read_csv(tmp_path / "scores.csv").groupby("condition", sort=False)
    for value, (name, rows) in zip(printed, scores, strict=True):
        assert mt.auc(rows["multi_score"], rows["truth"]).value == pytest.approx(value)
        assert f"<td>{name}</td>\n<td>pooled</td>\n<td>{value:.3f}</td>" in page
    assert page.count("<td>unpaired</td>") == 15
    assert not re.search(r"<script|<link|(src|href)=\"http", page)


def feature_table(path, labels=("a", "b")):
    e = mt.ring_mixture([1, 2]).sample(20)
    table = pd.DataFrame({"ch1": e.features[:, 0], "truth": e.truth, "case": e.case})
    table["subensemble"] = np.array(labels)[e.subensemble - 1]
    pd.concat([table.assign(condition=label) for label in labels]).to_csv(path, index=False)
    return str(path)


def test_labels_and_paths_stay_text(tmp_path):
    labels = ("=1+1 <b>bold</b> | [x](y) *z*", r"_$\frac$ {0} `q` &amp;")
    path = feature_table(tmp_path / 'it\'s a "{table}" <i>.csv', labels)
    assert main(["evaluate", path, "--report", str(tmp_path / "{out}")]) == 0
    page = (tmp_path / "{out}" / "report.html").read_text(encoding="utf-8")
    assert "<td>=1+1 &lt;b&gt;bold&lt;/b&gt; | [x](y) *z*</td>" in page
    assert r"<td>_$\frac$ {0} `q` &amp;amp;</td>" in page
    assert not re.search("<[bi]>", page)
    saved = pd.read_csv(tmp_path / "{out}" / "scores.csv")
    assert set(saved["condition"]) == set(saved["subensemble"]) == {f"'{labels[0]}", labels[1]}


def test_the_input_is_never_overwritten(tmp_path, capsys):
    path = feature_table(tmp_path / "scores.csv")
    before = (tmp_path / "scores.csv").read_bytes()
    assert main(["evaluate", path, "--report", str(tmp_path)]) == 1
    assert "would overwrite" in capsys.readouterr().err
    assert (tmp_path / "scores.csv").read_bytes() == before


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    (tmp_path / "report.html").write_text("old")
    with pytest.raises(OSError, match="full"), atomic_path(tmp_path / "report.html") as scratch:
        scratch.write_text("half")
        raise OSError("the disk is full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
