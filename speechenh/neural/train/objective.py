"""A batch's loss, and the gradient to follow."""

import torch
from torch import Tensor

from speechenh.dsp.bands import BAND_OF_BIN
from speechenh.neural import filtering
from speechenh.neural.architecture import NetworkSettings
from speechenh.neural.definition import run_network
from speechenh.neural.train.batches import Batch, Example
from speechenh.neural.train.loss import spectral_loss
from speechenh.neural.train.settings import TrainingSettings
from speechenh.neural.train.torch_layers import TorchLayers


def _spread(values: Tensor, bins: int) -> Tensor:
    """Whole rows are much faster to gather than columns."""
    bands = torch.as_tensor(BAND_OF_BIN[:bins], device=values.device)
    return values.T.contiguous().index_select(0, bands).T.contiguous()


def enhanced(outputs: Tensor, example: Example, size: NetworkSettings) -> Tensor:
    """(2, frames, bins), from one example's outputs."""
    outputs, bins = filtering.by_band(outputs, size), example.noisy.shape[2]
    gain = torch.sigmoid(filtering.bin_logits(outputs, example.details.unbind(), bins, _spread))
    corrected = example.noisy.clone()
    if size.refined:
        corrected[..., : filtering.TAPPED_BINS] += torch.stack(filtering.correction(outputs, gain, example.neighbours))
    return corrected * gain


def summed_loss(layers: TorchLayers, batch: Batch, settings: TrainingSettings) -> Tensor:
    losses = []
    for outputs, example in zip(run_network(layers, batch.features, settings.network), batch.examples, strict=True):
        spectra = enhanced(outputs, example, settings.network), example.clean, example.noisy
        output, clean, noisy = (spectrum * example.weight for spectrum in spectra)
        losses.append(spectral_loss(output, clean, noisy, settings.loss))
    return torch.stack(losses).sum()


def clipped_gradient(loss: Tensor, layers: TorchLayers, max_norm: float) -> Tensor:
    """The sum of the examples' gradients, in one vector.

    Their norms differ a hundredfold, so each is clipped by itself: otherwise one example steers each step.
    """
    gradients = [each.flatten(1) for each in torch.autograd.grad(loss, list(layers.weights.values()))]
    norms = torch.stack([each.norm(dim=1) for each in gradients]).norm(dim=0)
    shares = (max_norm / norms).clamp(max=1)
    return torch.cat([shares @ each for each in gradients])
