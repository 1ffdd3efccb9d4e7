"""The tests that need a GPU. `pytest -m gpu` runs them all."""

import pytest
import torch

ON_A_GPU = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU.")]
GPU = pytest.param(torch.device("cuda"), id="cuda", marks=ON_A_GPU)
DEVICES = [pytest.param(torch.device("cpu"), id="cpu"), GPU]
