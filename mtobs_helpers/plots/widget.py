"""A figure that a reader can work on a web page, with a still picture for print."""

import base64
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Widget:
    """Shows its HTML `markup` on a web page or in a notebook, and its PNG `still` in print."""

    markup: str
    still: bytes

    def _repr_html_(self) -> str:
        """Give IPython the form for a web page."""
        return self.markup

    def _repr_png_(self) -> bytes:
        """Give IPython the form for print."""
        return self.still


def data_url(png: bytes) -> str:
    """Return a picture as an address that holds it, so that a page needs no other file."""
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
