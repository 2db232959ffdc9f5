"""PNG files, through Pillow."""

from contextlib import ExitStack

import numpy as np
import PIL.Image
import PIL.ImageOps

from ..imagefile import ImageFile
from .content import Content, Refusal, check_shape, grey


def read(file: ImageFile, stack: ExitStack) -> Content:
    """Read an image as it is displayed. Its dots per inch are for printing, and are ignored."""
    with PIL.Image.open(file.path, formats=["PNG"]) as image:
        check_shape((1, 1, image.height, image.width))
        if ";16" in str(image.tile[0].args) and not image.mode.startswith("I"):
            # Pillow would keep 8 bits of each.
            raise Refusal("it has several 16-bit channels; save it with one grey channel")
        if getattr(image, "n_frames", 1) > 1:
            raise Refusal("it is animated; save each frame by itself, or all as a TIFF stack")
        upright = PIL.ImageOps.exif_transpose(image)
    pixels = grey(np.asarray(upright.convert("RGBA") if upright.mode == "P" else upright))
    return Content((1, 1, *pixels.shape), lambda volume, index: pixels)
