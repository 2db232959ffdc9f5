"""Centres, sizes, pixels, orientation and volumes."""

import nibabel
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from study_files import auc_of, disc, pair_count, pooled, stacks

import mtobs_helpers as mt
from mtobs_helpers.examples import blob
from mtobs_helpers.imaging import features as batching
from mtobs_helpers.imaging import rings
from mtobs_helpers.imaging.channel_sets import Family
from mtobs_helpers.imaging.regions import Region, outside_discs

FAMILIES = ("square", "laguerre-gauss", "dog", "gabor")


def two_classes(seed=0, count=30, side=32, centre=(12, 20), height=0.5):
    absent, present = np.random.default_rng(seed).normal(size=(2, count, side, side))
    return absent, present + height * blob(side, 2.5, centre)


@pytest.mark.parametrize("channels", FAMILIES)
def test_tissues_at_other_levels_give_the_scores_of_tissues_at_zero(tmp_path, channels):
    def scores(levels):
        tables = []
        for seed, level in enumerate(levels):
            absent, present = two_classes(seed, height=0)
            table = stacks(tmp_path, absent + level, present + level, subensemble=seed, size=6)
            tables.append(table.assign(row=[16, 16.3], column=[16, 15.8]))
        return mt.held_out_scores(mt.read_ensemble(pd.concat(tables), crop=16, channels=channels))

    np.testing.assert_allclose(scores([-800, 60]), scores([0, 0]), atol=1e-6)


def test_features_do_not_depend_on_other_rows(tmp_path):
    absent, present = two_classes()
    lung = stacks(tmp_path, absent - 800, present - 800, subensemble="lung", row=12.4, column=20)
    liver = stacks(tmp_path, *two_classes(1), subensemble="liver", row=9, column=7.7)
    together = mt.read_ensemble(pd.concat([liver, lung])).split()["lung"]
    np.testing.assert_allclose(together.features, mt.read_ensemble(lung).features, atol=1e-9)


def test_the_grey_zero_matters_to_no_strategy_when_sizes_differ(tmp_path):
    images = np.random.default_rng(0).normal(size=(48, 24, 24))
    table = pd.DataFrame(
        {"truth": np.arange(48) % 2, "subensemble": np.arange(48) // 24, "row": 12, "column": 11.5}
    )
    table["size"] = 3 + 3 * table["subensemble"] + np.arange(48) // 2 % 3
    table["image"] = [str(tmp_path / f"{k}.npy") for k in range(48)]

    def scores(offset):
        for name, image in zip(table["image"], images):
            np.save(name, image + offset)
        e = mt.read_ensemble(table, channels="laguerre-gauss", channel_count=3)
        return mt.held_out_scores(e), mt.held_out_scores(e, single=True)

    np.testing.assert_allclose(scores(-30_000), scores(0), atol=1e-6)


@pytest.mark.parametrize("channels", FAMILIES)
@pytest.mark.usefixtures("unlevelled")
def test_strips_and_batches_give_the_plain_dot_products(tmp_path, monkeypatch, channels):
    monkeypatch.setattr(batching, "_STRIP_VALUES", 2000)
    monkeypatch.setattr("mtobs_helpers.studies.images.measuring._BATCH_PIXELS", 5000)
    absent, present = two_classes(count=10)
    table = stacks(tmp_path, absent, present, row=16, column=16, size=4)
    plain = {
        "square": mt.square_channels(32, centre=(16, 16)),
        "laguerre-gauss": mt.laguerre_gauss_channels(32, width=6, centre=(16, 16)),
        "dog": mt.difference_of_gaussians_channels(32, centre=(16, 16)),
        "gabor": mt.gabor_channels(32, centre=(16, 16)),
    }[channels]
    expected = mt.apply_channels(np.concatenate([absent, present]), plain)
    found = mt.read_ensemble(table, channels=channels).features
    np.testing.assert_allclose(found, expected, atol=1e-9)


def zoomed(folder, zooms):
    """One study, with each pixel of 0.8 mm divided into finer ones for some conditions."""
    rows = []
    for zoom in zooms:
        for truth, images in enumerate(two_classes(count=60, centre=(16, 16))):
            image = sitk.GetImageFromArray(images.repeat(zoom[0], 1).repeat(zoom[1], 2))
            image.SetSpacing((0.8 / zoom[1], 0.8 / zoom[0], 1))
            sitk.WriteImage(image, path := folder / f"{zoom}-{truth}.mha")
            rows.append([str(zoom), truth, str(path), *(16.5 * z - 0.5 for z in zoom)])
    table = pd.DataFrame(rows, columns=["condition", "truth", "image", "row", "column"])
    return table.assign(layout="stack", size=5.0, case="{n}")


@pytest.mark.parametrize(
    "options", [*({"channels": name} for name in FAMILIES), {"observer": "npwe"}], ids=str
)
def test_millimetres_compare_different_pixels_fairly(tmp_path, options):
    table = zoomed(tmp_path, [(1, 1), (3, 3), (1, 3)])
    with pytest.raises(ValueError, match=r"0.2667 x 0.2667 mm.*0.8 x 0.8 mm.*--units mm"):
        mt.read_table(table, **options)
    coarse, *others = mt.read_table(table, units="mm", crop=20, **options).ensembles.values()
    for fine in others:
        for ours, theirs in zip(coarse.features.T[:5], fine.features.T):
            assert np.corrcoef(ours, theirs)[0, 1] > 0.97
            assert theirs.std() / ours.std() == pytest.approx(1, abs=0.15)


def test_millimetres_from_the_option_scale_sizes_crops_and_frequencies(tmp_path):
    table = stacks(tmp_path, *two_classes(), row=12, column=20, size=6)
    for options in ({}, {"channels": "laguerre-gauss"}, {"observer": "npwe"}):
        in_pixels = mt.read_ensemble(table, crop=20, eye_peak=0.12, **options)
        in_mm = mt.read_ensemble(
            table.assign(size=3), units="mm", pixel_size=0.5, crop=10, eye_peak=0.24, **options
        )
        np.testing.assert_allclose(mt.held_out_scores(in_mm), mt.held_out_scores(in_pixels))
    with pytest.raises(ValueError, match=r"no pixel size.*--pixel-size"):
        mt.read_table(table, units="mm")


def test_a_stated_pixel_size_may_not_contradict_a_header_unless_the_row_says_so(tmp_path):
    table = zoomed(tmp_path, [(1, 1)])
    with pytest.raises(ValueError, match=r"header gives pixels of 0.8 x 0.8 mm"):
        mt.read_table(table, pixel_size=0.5)
    assert "0.5 x 0.5 mm" in mt.evaluate(table.assign(pixel_size=0.5)).methods()


def test_a_headers_default_of_one_is_not_taken_for_a_millimetre(tmp_path):
    for truth, images in enumerate(two_classes()):
        sitk.WriteImage(sitk.GetImageFromArray(images), tmp_path / f"{truth}.mha")
    table = pd.DataFrame({"truth": [0, 1], "image": [tmp_path / "0.mha", tmp_path / "1.mha"]})
    table = table.assign(row=12, column=20, layout="stack")
    with pytest.raises(ValueError, match="only the pixel size 1"):
        mt.read_table(table, units="mm")
    assert mt.read_table(table, units="mm", pixel_size=0.6).imaging.spacings[0][1:] == (0.6, 0.6)


def both_ways_round(folder, layout, arrays, axes):
    """The same images as NIfTI, stored as LPS and in another orientation."""
    rows = []
    for truth, files in enumerate(arrays):
        for k, array in enumerate(files):
            image = nibabel.Nifti1Image(array.T.astype("f4"), np.diag([-2, -2, 2, 1.0]))
            orientations = nibabel.orientations
            turn = orientations.ornt_transform(*map(orientations.axcodes2ornt, ("LPS", axes)))
            for name, each in (("A", image), ("B", image.as_reoriented(turn))):
                nibabel.save(each, path := folder / f"{name}{truth}-{k}.nii")
                rows.append(
                    {"condition": name, "truth": truth, "image": path, "case": f"{k} {{n}}"}
                )
    return pd.DataFrame(rows).assign(layout=layout, row=12, column=20)


@pytest.mark.parametrize(
    ("axes", "own_centre"), [("RAS", (19, 11)), ("LAS", (19, 20)), ("ALS", (20, 19))]
)
def test_images_stored_both_ways_round(tmp_path, axes, own_centre):
    table = both_ways_round(tmp_path, "stack", [[each] for each in two_classes()], axes)
    with pytest.raises(ValueError, match="different place in each; give --orientation LP"):
        mt.read_table(table)
    a, b = mt.read_table(table, orientation="LPS", channels="gabor").ensembles.values()
    np.testing.assert_allclose(a.features, b.features, atol=1e-9)
    table.loc[table["condition"] == "B", ["row", "column"]] = own_centre
    _, as_stored = mt.read_table(table, channels="gabor").ensembles.values()
    np.testing.assert_allclose(a.features, as_stored.features, atol=1e-9)


def test_volumes_stored_head_first_and_feet_first(tmp_path):
    volumes = np.random.default_rng(0).normal(size=(2, 5, 7, 24, 24))
    table = both_ways_round(tmp_path, "volume", volumes, "LPI").assign(slice=2)
    with pytest.raises(ValueError, match="stored as LPI and an earlier image as LPS"):
        mt.read_table(table, slices=3)
    a, b = mt.read_table(table, slices=3, orientation="LPS").ensembles.values()
    np.testing.assert_allclose(a.features, b.features, atol=1e-9)
    table.loc[table["condition"] == "B", "slice"] = 4
    _, as_stored = mt.read_table(table, slices=3).ensembles.values()
    np.testing.assert_allclose(a.features, as_stored.features, atol=1e-9)


def ball_study(folder, count, height):
    z, y, x = np.indices((7, 12, 12))
    signal = height * np.exp(-((z - 3) ** 2 + (y - 6) ** 2 + (x - 6) ** 2) / (2 * 1.3**2))
    absent, present = np.random.default_rng(0).normal(size=(2, count, *signal.shape))
    table = stacks(folder, absent, present + signal, row=6, column=6, slice=3, size=2.2)
    ideal = pair_count(*(np.tensordot(each, signal, 3) for each in (absent, present + signal)))
    return table, signal, ideal


@pytest.mark.parametrize("model", ["features", "scores", "volumetric"])
def test_several_slices_reach_the_ideal_observer_in_white_noise(tmp_path, model):
    table, signal, ideal = ball_study(tmp_path, 1000, 0.4)
    assert ideal == pytest.approx(auc_of(np.linalg.norm(signal)), abs=0.025)
    options = {"channels": "laguerre-gauss", "channel_count": 2}
    volume = mt.read_ensemble(table, slices=7, slice_model=model, **options)
    assert mt.strategy_aucs(volume).pooled == pytest.approx(ideal, abs=0.01)
    one_slice = mt.strategy_aucs(mt.read_ensemble(table, **options)).pooled
    assert one_slice == pytest.approx(auc_of(np.linalg.norm(signal[3])), abs=0.03)


@pytest.mark.parametrize("name", ["square", "dog"])
def test_volumetric_channels_have_their_stated_spectra(name):
    family = Family(name, 2) if name == "square" else Family(name, 10)
    region = Region((81, 81, 81), (40, 40, 40))
    channel = family.over(region, range(81))[-1]
    for frequency in (0.1, 0.18, 0.35):
        wave = np.cos(2 * np.pi * frequency * (np.arange(81) - 40))[:, None, None]
        sd = family.frequencies[-1]
        gaussians = np.exp(-0.5 * (frequency / np.array([1.67 * sd, sd])) ** 2)
        expected = float(frequency > 0.25) if name == "square" else gaussians[0] - gaussians[1]
        assert (channel * wave).sum() == pytest.approx(
            expected, abs=0.1 if name == "square" else 1e-3
        )


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"slices": 9}, {}, "9 slices around slice 3 go past the end"),
        ({}, {"slice": None}, "needs the signal's slice"),
        ({"slices": 7, "channel_count": 40}, {}, "more than the limit of 256"),
        ({"slice_model": "volumetric"}, {}, "needs several slices"),
    ],
)
def test_volumes_that_cannot_be_read_so(tmp_path, options, change, message):
    table, _, _ = ball_study(tmp_path, 4, 0)
    with pytest.raises(ValueError, match=message):
        mt.read_table(table.assign(**change), **options)


INSERTS = [(14.6, 15.3, 5, 1.2), (14.4, 33.5, 7, -0.9), (34, 24.2, 9, 0.7)]


def phantom(folder, scale=1.0):
    lesions = sum(contrast * disc(48, *place) for *place, contrast in INSERTS)
    body = 1000 * disc(48, 23.5, 23.5, 46)
    np.save(folder / "truth.npy", body + lesions)
    absent, present = body + np.random.default_rng(0).normal(size=(2, 30, 48, 48))
    return stacks(folder, absent, present + scale * lesions), folder / "truth.npy"


def test_sites_give_what_typed_centres_give(tmp_path):
    table, sites = phantom(tmp_path)
    found = mt.evaluate(table, sites=sites, channels="laguerre-gauss", channel_count=2)
    np.testing.assert_allclose(
        found.reading.sites[["row", "column", "size", "contrast"]], INSERTS, atol=0.05
    )
    typed = [
        table.assign(subensemble=site.site, row=site.row, column=site.column, size=site.size)
        for site in found.reading.sites.itertuples()
    ]
    by_hand = mt.evaluate(pd.concat(typed), channels="laguerre-gauss", channel_count=2)
    assert pooled(found) == pytest.approx(pooled(by_hand))
    assert found.reading.counts().iloc[0].tolist() == [30, 30, 3, 30]
    assert found.signal_checks()["verdict"].tolist() == ["found"] * 3
    known = mt.evaluate(table, sites=sites, observer="npw")
    assert min(auc.value for auc in known.sweep.results[""].subensembles.values()) > 0.95


def test_a_lesion_gets_no_help_from_its_neighbours(tmp_path):
    table, sites = phantom(tmp_path)
    before = mt.read_ensemble(table, sites=sites).split()[1].features
    np.save(table["image"][1], np.load(table["image"][1]) + 50 * disc(48, *INSERTS[2][:3]))
    np.testing.assert_allclose(mt.read_ensemble(table, sites=sites).split()[1].features, before)


def test_sites_that_do_not_fit(tmp_path):
    table, sites = phantom(tmp_path)
    with pytest.raises(ValueError, match="column 'row': the file of sites gives this"):
        mt.read_table(table.assign(row=3), sites=sites)
    np.save(sites, disc(40, 20, 20, 5))
    with pytest.raises(ValueError, match=r"48 x 48 pixels but .*truth.npy has 40 x 40"):
        mt.read_table(table, sites=sites)
    np.save(sites, np.ones((48, 48)))
    with pytest.raises(ValueError, match="shows no lesion"):
        mt.read_table(table, sites=sites)


@pytest.mark.parametrize(
    ("stated", "height", "verdict"),
    [
        ((12, 20), 1, "found"),
        ((20, 12), 1, "elsewhere"),
        ((16, 20), 1, "elsewhere"),
        ((12, 20), 0, "too faint"),
    ],
)
def test_the_signal_is_sought_where_stated(tmp_path, stated, height, verdict):
    classes = two_classes(side=48, height=-height)
    study = mt.evaluate(stacks(tmp_path, *classes, row=stated[0], column=stated[1], size=6))
    (check,) = study.signal_checks().itertuples()
    assert check.verdict == verdict
    assert bool(study.cautions()) == (verdict == "elsewhere")
    if verdict == "elsewhere":
        assert np.hypot(check.row + check.down - 12, check.column + check.across - 20) <= 1.5
        assert "as stated" in repr(study)


@pytest.mark.parametrize("whole_pixels", [3_000_000, 1000], ids=["whole", "in blocks"])
def test_the_pictures_are_the_plain_means(tmp_path, monkeypatch, whole_pixels):
    monkeypatch.setattr("mtobs_helpers.studies.images.site_means._WHOLE_PIXELS", whole_pixels)
    absent, present = two_classes(count=10, side=64, centre=(20, 40), height=3)
    table = stacks(tmp_path, absent + 500, present + 500, row=40, column=20, size=6)
    study = mt.evaluate(table, channel_count=2)
    mean, _, _ = study.pictures("", "all")
    np.testing.assert_allclose(mean[:56, 12:], 500 + present.mean(axis=0)[8:, :53])
    assert np.isnan(mean[56:]).all()
    (check,) = study.signal_checks().itertuples()
    assert (check.down, check.across) == pytest.approx((-20, 20), abs=1.5)


def test_a_pattern_stands_for_its_files_in_numeric_order(tmp_path):
    absent, present = two_classes(count=12)
    for name, images in (("absent", absent), ("present", present)):
        for k, image in enumerate(images):
            np.save(tmp_path / f"{name}_{k}.npy", image)
    (tmp_path / "t.csv").write_text(
        "truth,image,row,column,case\n0,absent_*.npy,12,20,s{n}\n1,present_*.npy,12,20,s{n}\n"
    )
    whole = mt.read_ensemble(stacks(tmp_path, absent, present, row=12, column=20))
    np.testing.assert_allclose(mt.read_ensemble(tmp_path / "t.csv").features, whole.features)

    (tmp_path / "present_3.npy").unlink()
    with pytest.raises(ValueError, match=r"\{n\} would pair the wrong images; write \{\*\}"):
        mt.read_ensemble(tmp_path / "t.csv")
    (tmp_path / "t.csv").write_text((tmp_path / "t.csv").read_text().replace("{n}", "{*}"))
    e = mt.read_ensemble(tmp_path / "t.csv")
    assert e.case[e.truth == 1].tolist() == [f"s{k}" for k in range(12) if k != 3]
    with pytest.raises(ValueError, match="no file matches"):
        mt.read_table(pd.read_csv(tmp_path / "t.csv").assign(image="nothing*.npy"))


@pytest.mark.parametrize("count", [1, 5], ids=["summed over rings", "looked up"])
@pytest.mark.parametrize("shape", [(1, 260, 256), (17, 64, 66)])
def test_the_table_of_rings_gives_the_features_of_the_formula(shape, count):
    centre, hidden = (shape[0] // 2 - 0.2, 0.3, 60.6), ((9.0, -7.0, 4.0),)
    region, channels = (
        Region(shape, centre, (2.0, 0.5, 0.7), hidden=hidden),
        Family("square", 6, 0.7),
    )
    patches = np.random.default_rng(0).normal(-800, 10, (count, *shape))
    measurer = batching.Measurer()
    for patch in patches:
        measurer.add(channels, region, patch)
    found = measurer.responses().with_flat_response(measurer.flat_response(channels, region))
    rows = range(shape[1])
    expected = np.tensordot(
        patches, (channels.over(region, rows) * region.visible(rows)), ([1, 2, 3],) * 2
    )
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)
    assert (found != expected).all()  # so the table was used


@pytest.mark.parametrize("seed", range(30))
def test_folded_tiles_give_the_sum_over_the_pixels(seed, monkeypatch):
    monkeypatch.setattr(rings, "_TILE", 4)
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 12, 3).tolist())
    # Whole, half and other centres, up to the very edges.
    centre = tuple(rng.choice([-0.5, n - 0.5, *rng.integers(4 * n - 1, size=6) / 4]) for n in shape)
    region = Region(shape, centre, (2.0, 0.5, 0.7))
    table = rings.Rings.fit(lambda radius: np.array([np.cos(radius), radius]), 0.5, 30)
    patch, visible = rng.normal(7, size=shape), rng.random(shape[1:]) < 0.8
    expected = np.tensordot(table.values(region.radii(range(shape[1]))), (patch - 7) * visible, 3)
    np.testing.assert_allclose(table.responses(region, patch, visible, 7), expected, atol=1e-10)


@pytest.mark.parametrize("seed", range(10))
def test_discs_of_any_size_and_place_hide_the_pixels_within_them(seed):
    rng = np.random.default_rng(seed)
    discs = np.c_[rng.integers(-20, 100, (12, 2)), rng.integers(0, 24, 12)] / 2
    y, x = np.indices((30, 41))
    expected = np.all([np.hypot(y - a, x - b) > radius for a, b, radius in discs], axis=0)
    assert (outside_discs((30, 41), map(tuple, discs)) == expected).all()


def test_many_sites_on_the_same_patches_each_get_their_own_features():
    patches = list(np.random.default_rng(0).normal(size=(5, 1, 20, 20)))
    regions = [Region((1, 20, 20), (0, k, 3.5)) for k in range(19)]
    channels, measurer = Family("square", 3), batching.Measurer()
    for patch in patches:
        for region in regions:
            measurer.add(channels, region, patch)
    weights = [channels.over(region, range(20)) for region in regions]
    expected = [np.tensordot(each, patch, 3) for patch in patches for each in weights]
    np.testing.assert_allclose(measurer.responses().raw, expected, atol=1e-12)


@pytest.mark.parametrize(("side", "count"), [(32, 33), (32, 66), (256, 33), (256, 35)])
def test_an_image_in_both_classes_is_found_whatever_batch_it_falls_in(side, count):
    images = np.random.default_rng(0).normal(-800, 10, (count, side, side))
    images[-1], truth = images[0], np.arange(count) >= count // 2
    with pytest.raises(ValueError, match=f"row 0 and row {count - 1} are identical"):
        mt.evaluate_images(images, truth, centre=(15, 15), size=4)


@pytest.mark.parametrize("count", [1, 5], ids=["summed over rings", "looked up"])
def test_a_masked_lesion_has_no_part_in_an_images_level(count):
    region, measurer = Region((1, 256, 256), (0, 99, 99), hidden=((40, 0, 9),)), batching.Measurer()
    for _ in range(count):
        measurer.add(
            Family("square", 6), region, np.where(region.visible(range(256)), 7, 1e4)[None]
        )
    np.testing.assert_allclose(measurer.responses().level, 7)
