import numpy as np
import pytest
import torch

from fsreg.inference.model import predictor_of
from fsreg.models.base import Shape
from fsreg.models.configs import ACTIVATIONS, MLPConfig


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_numpy_and_pytorch_agree_for_every_activation(activation):
    torch.manual_seed(0)
    config = MLPConfig(hidden=[6, 5, 4], activation=activation, init="glorot")
    model, x = config.build(Shape(7, 2)), 20 * torch.randn(30, 7)
    np.testing.assert_allclose(
        predictor_of(config, model.weights(), 7, 2)(x.numpy()), model(x).detach(), atol=1e-4
    )
