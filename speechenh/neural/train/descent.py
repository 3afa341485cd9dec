"""Gradient descent, on one device or several. The result depends neither on their number nor on interruptions."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, distributed
from torch.overrides import TorchFunctionMode
from torch.utils.data import DataLoader

from speechenh.errors import InputError
from speechenh.io.atomic import atomic_file
from speechenh.neural.network import Network
from speechenh.neural.train.batches import Batch, Batches, Mixtures
from speechenh.neural.train.curves import Point
from speechenh.neural.train.objective import clipped_gradient, summed_loss
from speechenh.neural.train.settings import Hardware, TrainingSettings
from speechenh.neural.train.torch_layers import TorchLayers, from_torch, to_torch

MOMENTUM, VARIANCE_MEMORY, ADAM_SHARE = 0.92, 0.99, 0.5


class _Float32Muon(TorchFunctionMode):
    """PyTorch's Muon orthogonalises in bfloat16, which most processors emulate at a tenth of the speed."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return args[0].clone() if function is Tensor.bfloat16 else function(*args, **(kwargs or {}))


@contextmanager
def _on_device(name: str) -> Iterator[torch.device]:
    """Joins the other processes, if `torchrun` started this one."""
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: PyTorch finds no GPU; use --device cpu, or install its CUDA build")
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if name == "cuda" else torch.device(name)
    if name == "cuda":
        torch.cuda.set_device(device)
    if distributed.is_torchelastic_launched():
        # The optimisers import this. Imported later, it would hold on to the group, whose threads then abort the exit.
        import_module("torch._dynamo")
        distributed.init_process_group("nccl" if name == "cuda" else "gloo")
    torch.set_flush_denormal(True)
    try:
        yield device
    finally:
        torch.set_flush_denormal(False)
        if distributed.is_initialized():
            distributed.destroy_process_group()


def _over_processes(value: Tensor) -> Tensor:
    if distributed.is_initialized():
        distributed.all_reduce(value)
    return value


class _Run:
    """The weights, and all else that a checkpoint holds."""

    def __init__(self, network: Network, settings: TrainingSettings, device: torch.device, compile: bool) -> None:
        self.weights = to_torch(network.weights, device)
        self.settings, self.device, self.compile = settings, device, compile
        matrices = [weight for name, weight in self.weights.items() if name.endswith(".matrix")]
        others = [weight for name, weight in self.weights.items() if not name.endswith(".matrix")]
        self.optimisers = (
            torch.optim.Muon(matrices, weight_decay=settings.schedule.weight_decay, momentum=MOMENTUM),
            torch.optim.Adam(others, betas=(MOMENTUM, VARIANCE_MEMORY), eps=1e-12, fused=True),
        )
        self.best = to_torch(network.weights)
        self.curves: list[Point] = []

    def _forward(self, batch: Batch) -> tuple[TorchLayers, Tensor]:
        layers = TorchLayers(self.weights, len(batch.examples), self.compile)
        return layers, summed_loss(layers, batch.to(self.device), self.settings)

    def loss(self, batch: Batch) -> float:
        with torch.no_grad():
            return float(_over_processes(self._forward(batch)[1])) / batch.size

    def learn(self, batch: Batch, step: int) -> float:
        """Takes one step, and returns the loss before it."""
        schedule, (layers, loss) = self.settings.schedule, self._forward(batch)
        gradient = _over_processes(clipped_gradient(loss, layers, schedule.max_gradient_norm)) / batch.size
        sizes = [weight.numel() for weight in self.weights.values()]
        for weight, part in zip(self.weights.values(), gradient.split(sizes), strict=True):
            weight.grad = part.view_as(weight)
        for optimiser, share in zip(self.optimisers, (1, ADAM_SHARE), strict=True):
            optimiser.param_groups[0]["lr"] = share * schedule.rate * schedule.share_of_rate(step)
            with _Float32Muon():
                optimiser.step()
        return float(_over_processes(loss.detach())) / batch.size

    def record(self, point: Point) -> None:
        if all(point.validation < earlier.validation for earlier in self.curves):
            self.best = {name: weight.clone() for name, weight in self.weights.items()}
        self.curves.append(point)

    def save(self, path: Path, identity: str) -> None:
        state = {
            "identity": identity,
            "weights": self.weights,
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
            "best": self.best,
            "curves": list(map(tuple, self.curves)),
        }
        with atomic_file(path) as partial, partial.open("wb") as file:
            torch.save(state, file)

    def resume(self, path: Path, identity: str) -> None:
        """A checkpoint of another run is passed over."""
        state = torch.load(path, "cpu", weights_only=True)
        if state["identity"] == identity:
            for name, weight in self.weights.items():
                weight.copy_(state["weights"][name])
            for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
                optimiser.load_state_dict(saved)
            self.best, self.curves = state["best"], [Point(*point) for point in state["curves"]]


def descend(
    network: Network,
    training: Mixtures,
    validation: Mixtures,
    settings: TrainingSettings,
    hardware: Hardware,
    checkpoint: tuple[Path, str] | None,
    progress: Callable[[str], None],
) -> tuple[Network, list[Point]]:
    """The network at its best validation loss, which may be where it started, and the curves.

    `checkpoint` is a file, and a text that identifies this run's inputs.
    """
    schedule = settings.schedule
    with _on_device(hardware.device) as device:
        rank, processes = (
            (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)
        )
        if processes > schedule.batch // 2:
            raise InputError(f"{processes} processes need a schedule.batch of {2 * processes} or more")
        # On a CPU the mixer takes a tenth of the time. A GPU needs every core for it.
        workers = hardware.threads - 1 if device.type == "cuda" else hardware.threads // 8
        torch.set_num_threads(max(hardware.threads - workers, 1))
        run = _Run(network, settings, device, hardware.compile)
        if checkpoint and checkpoint[0].exists():
            run.resume(*checkpoint)
        batches, held_out = (
            Batches(each, settings.network, schedule.batch, rank, processes) for each in (training, validation)
        )
        validation_set = [held_out[index] for index in range(min(schedule.validation_batches, schedule.steps))]

        def validate(step: int, training_loss: float) -> None:
            run.record(point := Point(step, training_loss, fmean(map(run.loss, validation_set))))
            progress(f"Network: step {step} of {schedule.steps}, {point}")
            if checkpoint and rank == 0:
                run.save(*checkpoint)

        if run.curves:
            progress(f"Network: resuming after step {run.curves[-1].step}")
        else:
            validate(0, math.nan)
        steps, losses = range(run.curves[-1].step, schedule.steps), []
        for step, batch in zip(steps, DataLoader(batches, None, sampler=steps, num_workers=workers), strict=True):
            losses.append(run.learn(batch, step))
            if (step + 1) % schedule.validation_steps == 0 or step + 1 == schedule.steps:
                validate(step + 1, fmean(losses))
                losses.clear()
        return Network(settings.network, from_torch(run.best)), run.curves
