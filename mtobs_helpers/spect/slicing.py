"""Short-axis images of a volume, and their grey levels.

The volume's cosine series is summed directly at the slice's pixels, so reorientation adds no blur
of its own.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..validation import Floats
from .filtering import cosine_basis
from .grid import Floats32, Grid
from .phantom import Torso


def window(image: Floats32, maximum: float | Floats32) -> NDArray[np.uint8]:
    """Map 0 to 0 and `maximum` to 255, clip, and truncate to integers."""
    return (255 * np.clip(image / maximum, 0, 1)).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class ShortAxisSlice:
    """A square slice across the long axis: the anterior wall is up and the septum to the left.

    `x` and `y` hold the cosine basis at each pixel, and `z` holds it at each row.
    """

    x: Floats32
    y: Floats32
    z: Floats32

    @classmethod
    def through(cls, centre: Floats, torso: Torso, grid: Grid, size: int) -> "ShortAxisSlice":
        """Place a slice of `size` by `size` voxels around `centre`, which is in cm."""
        steps = (np.arange(size) - (size - 1) / 2) * grid.voxel
        lateral, anterior, _ = torso.heart_axes
        points = centre + steps[:, None] * lateral - steps[:, None, None] * anterior
        x, y, z = np.moveaxis((points - grid.corner) / grid.voxel, -1, 0)
        nx, ny, nz = grid.shape
        # Beside the box there is air; above and below it the body goes on, as its mirror image.
        within = ((x >= 0) & (x <= nx) & (y >= 0) & (y <= ny))[..., None]
        return cls(cosine_basis(x, nx) * within, cosine_basis(y, ny), cosine_basis(z[:, 0], nz))

    def sample(self, coefficients: Floats32) -> Floats32:
        """Return the image of the volume that has these cosine coefficients."""
        nx, ny, nz = coefficients.shape
        by_row = (self.z[:, :nz] @ coefficients.reshape(-1, nz).T).reshape(-1, nx, ny)
        return np.einsum("rcy,rcy->rc", self.x[..., :nx] @ by_row, self.y[..., :ny])
