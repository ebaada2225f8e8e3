"""Decodes images, and embeds those of a document in its HTML."""

import io
from base64 import b64encode
from html import escape
from typing import TYPE_CHECKING

from geniusfilter.ingest.parsers.conversion import render_omitted_image
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils import limits

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow's other decoders are not used on untrusted data. One of them runs Ghostscript.
_DECODERS = ("PNG", "JPEG", "TIFF", "GIF", "BMP", "WEBP")
_BROWSER_FORMATS = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif"}
_MAX_UNSCALED_BYTES = limits.MB
_SCALED_SIZE = (1400, 1400)
_MAX_SCALED_IMAGE_COUNT = 20


def open_image(data: bytes) -> "Image":
    """Read the header of the image `data`. Raise `SkipError` if it is invalid or has too many pixels."""
    from PIL import Image

    # `check_image_size` replaces Pillow's limit, which first only warns.
    Image.MAX_IMAGE_PIXELS = None
    try:
        image = Image.open(io.BytesIO(data), formats=_DECODERS)
    except (OSError, ValueError) as error:
        raise SkipError(Reason.BROKEN, "it is damaged or not an image") from error
    check_image_size(image)
    return image


def check_image_size(image: "Image") -> None:
    if image.width * image.height > limits.MAX_IMAGE_PIXELS:
        raise SkipError(Reason.TOO_BIG, f"it has over {limits.MAX_IMAGE_PIXELS // 10**6} megapixels")


def flatten_image(image: "Image") -> "Image":
    """Return `image` upright and in RGB, with any transparency on a white background."""
    from PIL import Image, ImageOps

    image = ImageOps.exif_transpose(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


class ImageEmbedder:
    """Embeds the images of one document as data URLs, up to `MAX_EMBEDDED_IMAGE_BYTES` in all."""

    def __init__(self) -> None:
        self._remaining_bytes = limits.MAX_EMBEDDED_IMAGE_BYTES
        self._remaining_scale_count = _MAX_SCALED_IMAGE_COUNT

    def render_image(self, data: bytes, description: str) -> str:
        """Return an `img` element for `data`. A large image is scaled down; one that fails is omitted."""
        subtype = next((name for magic, name in _BROWSER_FORMATS.items() if data.startswith(magic)), "")
        if not subtype or len(data) > _MAX_UNSCALED_BYTES:
            data, subtype = self._scale_image(data), "jpeg"
        if not 0 < len(data) <= self._remaining_bytes:
            return render_omitted_image(description)
        self._remaining_bytes -= len(data)
        return (
            f'<img src="data:image/{subtype};base64,{b64encode(data).decode()}" alt="{escape(description)}">'
        )

    def _scale_image(self, data: bytes) -> bytes:
        """Return `data` as a JPEG within `_SCALED_SIZE`, or b"" if it cannot be decoded."""
        if not self._remaining_scale_count:
            return b""
        try:
            image, output = open_image(data), io.BytesIO()
            self._remaining_scale_count -= 1
            image.thumbnail(_SCALED_SIZE, reducing_gap=1)
            flatten_image(image).save(output, "JPEG", quality=80)
        # Pillow raises SyntaxError for a damaged PNG chunk.
        except (SkipError, OSError, ValueError, SyntaxError):
            return b""
        return output.getvalue()
