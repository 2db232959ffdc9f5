"""PyTomography's half of `benchmarks.reconstruction`. It runs in an environment of its own."""

import sys
import time

import numpy as np
import torch
from pytomography.algorithms import OSEM
from pytomography.callbacks import Callback
from pytomography.likelihoods import PoissonLogLikelihood
from pytomography.metadata.SPECT import SPECTObjectMeta, SPECTProjMeta, SPECTPSFMeta
from pytomography.projectors.SPECT import SPECTSystemMatrix
from pytomography.transforms.SPECT import SPECTAttenuationTransform, SPECTPSFTransform


def main(exchange: str) -> None:
    torch.set_num_threads(1)
    given = dict(np.load(exchange))
    voxel = float(given["bin_size"])

    def sigma(distance: np.ndarray) -> np.ndarray:
        geometric = given["collimator_slope"] * (distance + given["collimator_offset"])
        return np.hypot(given["intrinsic_fwhm"], geometric) / np.sqrt(8 * np.log(2))

    # Its angles start behind the patient, and its bins run the other way.
    counts = torch.tensor(given["counts"][:, ::-1].copy())
    system = SPECTSystemMatrix(
        [
            SPECTAttenuationTransform(torch.tensor(given["attenuation"])),
            SPECTPSFTransform(SPECTPSFMeta((), sigma)),
        ],
        [],
        SPECTObjectMeta([voxel] * 3, given["body"].shape),
        SPECTProjMeta(counts.shape[1:], [voxel] * 2, given["angles"] + 180, given["radii"]),
    )
    ends = {}

    class Clock(Callback):
        def run(self, volume: torch.Tensor, iteration: int, subset: int) -> torch.Tensor:
            ends[iteration] = time.perf_counter()
            return volume

    osem = OSEM(PoissonLogLikelihood(system, counts), object_initial=torch.tensor(given["body"]))
    volume = osem(n_iters=int(given["iterations"]), n_subsets=4, callback=Clock())
    np.savez(exchange, volume=volume.numpy(), seconds=np.diff(list(ends.values())).min())


if __name__ == "__main__":
    main(sys.argv[1])
