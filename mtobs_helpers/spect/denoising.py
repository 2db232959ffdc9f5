"""The small learnt denoiser of chapter 20, and the study that judges it.

The design is fixed here, and was settled before any of its results were computed.
The main outcome is the pooled held-out AUC of "network" minus that of "linear", with the anatomy
as the case. ``python -m benchmarks.denoiser`` runs the study.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy import ndimage
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPRegressor

from ..files import SOURCES
from ..validation import Floats
from .acquisition import Acquisition, acquisitions
from .chain import ImagingChain
from .grid import Floats32
from .methods import Reconstruction
from .population import Scan
from .study import Study, load_study

#: The low dose, as a share of the full one.
DOSE = 1 / 8
#: The usual processing: OS-EM iterations, and the filter's cutoff in cycles per voxel.
ITERATIONS, CUTOFF = 5, 0.16
#: The cutoffs of the smoothed copies from which both learnt methods work.
BANK = (0.06, 0.09, 0.12, 0.16, 0.22)
#: The side of the square, in the middle of a slice, over which RMSE and SSIM are taken.
REGION = 32
STUDY_PATH = SOURCES / "data" / "denoiser.nc"
_UNITS = 24
#: Training draws so many voxels of each scan, from within this distance (cm) of the heart's centre.
_VOXELS, _RADIUS = 2000, 8.0


def full_dose(acquisition: Acquisition) -> Floats32:
    """Process a scan as usual. This is the volume that the learnt methods try to recover."""
    return acquisition.butterworth(acquisition.osem(ITERATIONS), CUTOFF)


def smoothed_copies(acquisition: Acquisition) -> Floats32:
    """Reconstruct a scan at the low dose, and filter it at each cutoff of `BANK`.

    The copies have the shape (z, y, x, cutoffs), and the brightness of the full dose.
    """
    low = acquisition.at_dose(DOSE)
    return np.moveaxis(low.butterworth(low.osem(ITERATIONS) / DOSE, BANK), 0, -1)


@dataclass(frozen=True, eq=False)
class Denoiser:
    """Two ways to predict a voxel at full dose from its values in the `smoothed_copies`.

    Attributes
    ----------
    weights : ndarray of shape (cutoffs,)
        The linear filter.
    hidden : ndarray of shape (cutoffs, units)
        The weights into the network's hidden units.
    thresholds, outputs : ndarray of shape (units,)
        Where each unit starts to respond, and its weight in the result.
    offset : ndarray of shape ()
        Added to the result.
    """

    weights: Floats32
    hidden: Floats32
    thresholds: Floats32
    outputs: Floats32
    offset: Floats32

    @classmethod
    def fit(cls, copies: Floats, targets: Floats) -> "Denoiser":
        """Fit the linear filter by least squares, and the network to the errors that it leaves.

        `copies` has the shape (voxels, cutoffs), and `targets` holds those voxels at full dose.
        """
        weights = np.linalg.lstsq(copies, targets)[0]
        errors = targets - copies @ weights
        # A network learns best from uncorrelated numbers of size 1. Both changes of scale are
        # then folded into its weights.
        axes, size = PCA().fit(copies), errors.std()
        whitening = axes.components_.T / np.sqrt(axes.explained_variance_)
        network = MLPRegressor(
            hidden_layer_sizes=(_UNITS,),
            batch_size=min(500, len(copies) // 2),
            learning_rate_init=0.003,
            early_stopping=True,
            random_state=0,
        )
        network.fit((copies - axes.mean_) @ whitening, errors / size)
        hidden = whitening @ network.coefs_[0]
        return cls(
            weights=weights.astype(np.float32),
            hidden=hidden.astype(np.float32),
            thresholds=(axes.mean_ @ hidden - network.intercepts_[0]).astype(np.float32),
            outputs=(size * network.coefs_[1][:, 0]).astype(np.float32),
            offset=np.array(size * network.intercepts_[1][0], np.float32),
        )

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> "Denoiser":
        """Read the weights from the variables that `to_dataset` writes."""
        return cls(*(dataset[field.name].values for field in fields(cls)))

    def to_dataset(self) -> xr.Dataset:
        """Return the weights as the variables of a file."""
        axes = [("copy",), ("copy", "unit"), ("unit",), ("unit",), ()]
        named = zip(vars(self).items(), axes)
        return xr.Dataset({name: (dims, values) for (name, values), dims in named})

    def linear(self, copies: Floats32) -> Floats32:
        """Apply the linear filter.

        Parameters
        ----------
        copies : ndarray of shape (..., cutoffs)
            As from `smoothed_copies`.

        Returns
        -------
        ndarray of shape (...)
            The predicted voxels.
        """
        return copies @ self.weights

    def network(self, copies: Floats32) -> Floats32:
        """Apply the linear filter, and add the network's correction.

        Parameters
        ----------
        copies : ndarray of shape (..., cutoffs)
            As from `smoothed_copies`.

        Returns
        -------
        ndarray of shape (...)
            The predicted voxels.
        """
        units = np.maximum(copies @ self.hidden - self.thresholds, 0)
        return np.asarray(self.linear(copies) + units @ self.outputs + self.offset)

    def methods(self) -> dict[str, Reconstruction]:
        """Return the study's five conditions, as `simulate` takes them."""
        return {
            "full dose": full_dose,
            "unfiltered": lambda scan: scan.at_dose(DOSE).osem(ITERATIONS),
            "usual filter": lambda scan: full_dose(scan.at_dose(DOSE)),
            "linear": lambda scan: self.linear(smoothed_copies(scan)),
            "network": lambda scan: self.network(smoothed_copies(scan)),
        }


def training_voxels(chain: ImagingChain, scans: Sequence[Scan]) -> tuple[Floats, Floats]:
    """Draw voxels in and around the heart from some Tc scans, as `Denoiser.fit` takes them.

    The anatomy must be one on which the denoiser will not be judged.
    """
    copies, targets = [], []
    for acquisition in acquisitions(chain, "Tc", scans):
        places = np.stack(np.meshgrid(*acquisition.coordinates, indexing="ij"), axis=-1)
        distances = np.linalg.norm(places - chain.torso.heart_centre[::-1], axis=-1)
        near = np.argwhere((distances < _RADIUS) & acquisition.body)
        chosen = tuple(acquisition.rng.permutation(near)[:_VOXELS].T)
        copies.append(smoothed_copies(acquisition)[chosen])
        targets.append(full_dose(acquisition)[chosen])
    return np.concatenate(copies, dtype=float), np.concatenate(targets, dtype=float)


def middle(images: ArrayLike) -> Floats:
    """Cut out the square of `REGION` pixels around the defect's place.

    Parameters
    ----------
    images : array_like of shape (..., rows, columns)
        Square slices.

    Returns
    -------
    ndarray of shape (..., REGION, REGION)
        Their middles.
    """
    first = (np.shape(images)[-1] - REGION) // 2
    return np.asarray(images, float)[..., first : first + REGION, first : first + REGION]


def _ssim(x: Floats, y: Floats) -> float:
    """Return the structural similarity (Wang et al., 2004) of two images of grey levels 0 to 255.

    It is the mean over all squares of 7 x 7 pixels, each with its sample variances.
    """
    mean_x, mean_y, squares, products = (
        ndimage.uniform_filter(each, 7)[3:-3, 3:-3] for each in (x, y, x**2 + y**2, x * y)
    )
    variances = (squares - mean_x**2 - mean_y**2) * 49 / 48
    covariance = (products - mean_x * mean_y) * 49 / 48
    c1, c2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    luminance = (2 * mean_x * mean_y + c1) / (mean_x**2 + mean_y**2 + c1)
    return float(np.mean(luminance * (2 * covariance + c2) / (variances + c2)))


def fidelity(images: Mapping[str, xr.DataArray]) -> xr.Dataset:
    """Measure how close each method's images are to those at full dose.

    Parameters
    ----------
    images : mapping of str to xarray.DataArray
        Each method's `method_images`. "full dose" must be among them.

    Returns
    -------
    xarray.Dataset
        The `rmse` and `ssim` of every image, and the `signal` of each defect type: its mean present
        image minus its mean absent one. All are of the `middle`, in grey levels.
    """
    names = xr.DataArray(list(images), dims="name")
    slices = xr.concat(list(images.values()), names)
    regions = xr.DataArray(middle(slices), dims=slices.dims, coords=slices.coords)
    reference, pixels = regions.sel(name="full dose", drop=True), ["row", "column"]
    ssim = xr.apply_ufunc(
        _ssim, regions, reference, input_core_dims=[pixels, pixels], vectorize=True
    )
    means = regions.mean(["anatomy", "uptake"])
    measures = {
        "rmse": ((regions - reference) ** 2).mean(pixels) ** 0.5,
        "ssim": ssim,
        "signal": means.sel(truth=1, drop=True) - means.sel(truth=0, drop=True),
    }
    return xr.Dataset(measures).astype(np.float32)


def load_denoiser_study() -> tuple[Study, Denoiser]:
    """Open the study that comes with chapter 20.

    Returns
    -------
    study : spect.Study
        The features of the five methods. Its `dataset` also holds the variables of `fidelity`.
    denoiser : Denoiser
        The weights that it was run with.
    """
    study = load_study(STUDY_PATH)
    return study, Denoiser.from_dataset(study.dataset)
