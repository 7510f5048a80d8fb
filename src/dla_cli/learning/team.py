"""Further devices for one run: a process each, joined by `torch.distributed`.

They only turn batches into gradients. Pages, weights, the budget and all files stay with the first process, so its
safeguards hold as they are, and a run can be resumed on any number of devices.
"""

import copy
import os
import pickle
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch
import torch.distributed as distributed
from joblib.externals.loky.backend import get_context
from torch import Tensor, nn

from dla_cli.errors import DlaError
from dla_cli.learning.machine import Machine

MakeLoss = Callable[[Any, Machine], Callable[[Any], Tensor]]
"""From a network and its machine to the loss of a batch. It must pickle."""


class Team:
    """The first process's side. Each step is `hand_out`, the process's own batch, then `collect`."""

    def __init__(self, network: nn.Module, pipes: dict[str, Connection]) -> None:
        self._weights, self._pipes = _trained(network), pipes

    def hand_out(self, batches: Sequence[object]) -> None:
        """Give each device a batch, and the weights as they are now."""
        for (name, pipe), batch in zip(self._pipes.items(), batches, strict=True):
            with _blaming(name):
                pipe.send_bytes(pickle.dumps(batch))
        with _blaming("another device"):
            distributed.broadcast(_flat(self._weights), 0)

    def collect(self) -> float:
        """Add their gradients to the network's. Returns the sum of their losses."""
        total = sum(_answer(name, pipe) for name, pipe in self._pipes.items())
        slopes = _flat([weight.grad for weight in self._weights])
        with _blaming("another device"):
            distributed.reduce(slopes, 0)
        _unflatten(slopes, [weight.grad for weight in self._weights])
        return total


@contextmanager
def team_for(network: nn.Module, make_loss: MakeLoss, machine: Machine) -> Iterator[Team | None]:
    """A team of the machine's `others`, or None if it has none."""
    if not machine.others:
        yield None
        return
    context, pipes, size = get_context("loky"), {}, 1 + len(machine.others)
    with ExitStack() as stack:
        store = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dla-team-")), "store")
        task = pickle.dumps((copy.deepcopy(network).cpu(), make_loss))
        for rank, device in enumerate(machine.others, 1):
            pipe, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, task, device, machine.threads, store, rank, size))
            process.start()
            theirs.close()
            stack.callback(process.join)
            stack.callback(process.terminate)
            pipes[f"{device} (process {process.pid})"] = stack.enter_context(pipe)
        for name, pipe in pipes.items():
            _answer(name, pipe)
        _join(machine.device, store, 0, size)
        stack.callback(distributed.destroy_process_group)
        yield Team(network, pipes)
        for pipe in pipes.values():  # NCCL ends a group only when all its members do
            with suppress(OSError):
                pipe.send_bytes(b"")


def _serve(pipe: Connection, task: bytes, device: str, threads: int, store: Path, rank: int, size: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the first process saves its state, and then ends this one
    try:
        machine = Machine.prepare(device, threads)
        network, make_loss = pickle.loads(task)
        loss, weights = make_loss(machine.hold(network).train(), machine), _trained(network)
        pipe.send(0.0)
        _join(machine.device, store, rank, size)
        while sent := pipe.recv_bytes():
            batch = pickle.loads(sent)
            distributed.broadcast(current := _flat(weights), 0)
            _unflatten(current, weights)
            (value := loss(batch)).backward()
            pipe.send(value.item())
            distributed.reduce(_flat([weight.grad for weight in weights]), 0)
            network.zero_grad()
        distributed.destroy_process_group()
    except Exception as error:
        with ExitStack() as ending:
            ending.callback(os._exit, 1)  # also if the first process is gone, and nobody can be told
            pipe.send(str(error))


def _join(device: torch.device, store: Path, rank: int, size: int) -> None:
    """Over the loopback interface: both libraries would otherwise listen on the network."""
    for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        os.environ[variable] = "lo0" if sys.platform == "darwin" else "lo"
    if device.type == "cuda":
        torch.cuda.set_device(device)
    backend = "nccl" if device.type == "cuda" else "gloo"
    meeting = distributed.FileStore(str(store), size)  # type: ignore[attr-defined]
    distributed.init_process_group(backend, store=meeting, rank=rank, world_size=size)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError, RuntimeError) as error:
        cause = f"training on {name} failed: {str(error) or 'its process ended'}"
        raise DlaError(cause, "Go on with `dla train --resume`, on other devices if need be.") from None


def _answer(name: str, pipe: Connection) -> float:
    with _blaming(name):
        answer = pipe.recv()
        if isinstance(answer, str):
            raise RuntimeError(answer)
    return float(answer)


def _trained(network: nn.Module) -> list[nn.Parameter]:
    return [weight for weight in network.parameters() if weight.requires_grad]


def _flat(tensors: Sequence[Any]) -> Tensor:
    return torch.cat([tensor.detach().reshape(-1) for tensor in tensors])


@torch.no_grad()
def _unflatten(flat: Tensor, tensors: Sequence[Any]) -> None:
    for tensor, part in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):  # type: ignore[no-untyped-call]
        tensor.copy_(part.view(tensor.shape))
