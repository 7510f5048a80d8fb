"""The device that networks run on, and the settings that make it fast."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from dla_cli.errors import UsageError
from dla_cli.parallel import cores, map_in_rounds, parallel_map
from dla_cli.parallel.memory import keep_freed_memory
from dla_cli.runtime.devices import torch_device


@dataclass(frozen=True)
class Machine:
    """`bf16` says whether the device computes in it natively, as emulating it is slower than 32 bits.

    `others` names further devices to train on, each with as many `threads`.
    """

    device: torch.device
    bf16: bool
    threads: int
    others: tuple[str, ...] = ()

    @classmethod
    def prepare(cls, device: str | None = None, jobs: int | None = None) -> Machine:
        """Take the named devices, or else a CUDA GPU, an Apple GPU or the CPU. They share `jobs` cores."""
        chosen, *others = (torch_device(name) for name in (device.split(",") if device else [None]))
        apart = len({chosen, *others}) > len(others) and all(one.type == "cuda" for one in (chosen, *others))
        if others and not apart and any(one.type != "cpu" for one in (chosen, *others)):
            raise UsageError(f"{device} cannot train together", "Name different CUDA GPUs, as in --device 0,1.")
        threads = max(1, cores(jobs) // (1 + len(others)))
        torch.set_num_threads(threads)
        keep_freed_memory()
        if chosen.type == "cuda":
            bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            bf16 = chosen.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        return cls(chosen, bf16, threads, tuple(map(str, others)))

    @property
    def is_cpu(self) -> bool:
        """Whether the network shares its cores with the loading of pages."""
        return self.device.type == "cpu"

    @property
    def minutes(self) -> float:
        """The budget of a run that was given none."""
        return 15.0 if self.is_cpu else 6.0

    def hold[Network: torch.nn.Module](self, network: Network) -> Network:
        """Move a network here, in the memory order that is fastest."""
        return network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]

    def autocast(self) -> torch.autocast:
        """The precision of a training pass."""
        return torch.autocast("cuda" if self.device.type == "cuda" else "cpu", torch.bfloat16, enabled=self.bf16)

    def __str__(self) -> str:
        where = f"{self.threads} CPU core{'s' * (self.threads > 1)}" if self.is_cpu else str(self.device)
        return f"{' and '.join([where, *self.others])}, {'bf16' if self.bf16 else 'fp32'}"


def made_ahead[T, R](make: Callable[[T], R], orders: Iterable[T], machine: Machine) -> Iterator[R]:
    """Batches for a network. A CPU makes a few on all its cores, then learns them: a thread beside it stalls it."""
    if machine.is_cpu:
        return map_in_rounds(make, orders, min(machine.threads, 8))
    return parallel_map(make, orders, max(2, min(machine.threads, 8)), threads=True)


@contextmanager
def one_thread_each() -> Iterator[None]:
    """For work that is spread over threads by page, which scales better than spreading each of torch's operations."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
