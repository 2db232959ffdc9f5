"""A plug-in through which pydicom decodes JPEG, JPEG-LS and JPEG 2000 with imagecodecs.

Its decoders (libjpeg-turbo, CharLS and OpenJPEG) all have permissive licences.
"""

from functools import cache

import imagecodecs
from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import Decoder, DecodeRunner

from ..content import Refusal

_CODECS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
}


@cache
def decoder_for(syntax: uid.UID) -> Decoder:
    """Return a transfer syntax's decoder. Those that pydicom gives other programs are untouched."""
    if syntax in _CODECS:
        decoder = Decoder(syntax)
        decoder.add_plugin("imagecodecs", (__name__, "decode"))
        return decoder
    try:
        return get_decoder(syntax)
    except NotImplementedError:
        raise Refusal(
            f"its compression ({syntax.name}) is not read; export it uncompressed"
        ) from None


def is_available(syntax: str) -> bool:
    """Tell pydicom which transfer syntaxes this plug-in decodes."""
    return syntax in _CODECS


def decode(frame: bytes, runner: DecodeRunner) -> bytes:
    """Return one frame's pixels, as wide as the header says. pydicom then sees to their sign."""
    if not frame.rstrip(b"\x00\xff").endswith(b"\xff\xd9"):
        raise ValueError("no end-of-image marker")  # a decoder would make up the rest
    pixels = getattr(imagecodecs, _CODECS[runner.transfer_syntax])(frame)
    if pixels.shape != (runner.rows, runner.columns):
        raise ValueError("the compressed image has another size than the header gives")
    return pixels.astype(runner.pixel_dtype).tobytes()
