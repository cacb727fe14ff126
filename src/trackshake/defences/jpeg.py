"""JPEG compression of every frame, which is meant to wash a faint perturbation out."""

import numpy as np
from pydantic import Field

from trackshake.core.arrays import Image
from trackshake.core.settings import Settings


class Jpeg(Settings):
    quality: int = Field(75, ge=1, le=100)

    def filter_frame(self, image: Image, random: np.random.Generator) -> Image:
        import cv2  # slow to import, and `list` has no need of it

        bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        _, encoded = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, self.quality])
        return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))
