"""A monocular depth model, through transformers."""

import cv2
import numpy as np
import torch
from jaxtyping import Float, UInt8

from physeval_model.errors import InputError
from physeval_model.user_folder import expanded

METRIC_TYPES = "depth_pro", "glpn", "zoedepth"
"""These give depth. The others give inverse depth, unless their configuration says that they are metric."""


class DepthModel:
    def __init__(self, name: str) -> None:
        """`name` is a folder, or a model's name on the Hugging Face hub. None of its own code is run."""
        from transformers import AutoImageProcessor, AutoModelForDepthEstimation
        from transformers.utils import logging

        logging.disable_progress_bar()
        folder = expanded(name)
        self.name = str(folder.resolve()) if folder.is_dir() else name
        try:
            model, report = AutoModelForDepthEstimation.from_pretrained(
                self.name, use_safetensors=True, trust_remote_code=False, output_loading_info=True
            )
            self._processor = AutoImageProcessor.from_pretrained(self.name, trust_remote_code=False)
        except Exception as error:  # The hub's client and the loader have dozens of their own, with no common base.
            raise InputError(
                f"Cannot load '{name}' as a depth model with safetensors weights, from a folder or the Hugging Face "
                f"hub: {' '.join(str(error).split())[:300]}"
            ) from error
        if missing := sorted(key for key in report["missing_keys"] if key.startswith("head.")):
            raise InputError(f"'{name}' is not a trained depth model: it has no weights for {missing[0]}.")
        config = model.config
        self.inverse = (
            config.model_type not in METRIC_TYPES and getattr(config, "depth_estimation_type", "") != "metric"
        )
        """Whether its output grows with 1 / depth rather than with depth."""
        self._model = model.eval().to("cuda" if torch.cuda.is_available() else "cpu", torch.float32)

    @torch.no_grad()
    def __call__(self, rgb: UInt8[np.ndarray, "height width 3"]) -> Float[np.ndarray, "height width"]:
        """At an unknown scale and shift."""
        inputs = self._processor(images=rgb, return_tensors="pt", input_data_format="channels_last")
        outputs, size = self._model(**inputs.to(self._model.device)), rgb.shape[:2]
        # ZoeDepth pads its input, and needs the size to take that off again.
        sizes = {"source_sizes": [size]} if self._model.config.model_type == "zoedepth" else {}
        output = self._processor.post_process_depth_estimation(outputs, **sizes)[0]["predicted_depth"]
        return cv2.resize(output.float().cpu().numpy(), size[::-1], interpolation=cv2.INTER_LINEAR)
