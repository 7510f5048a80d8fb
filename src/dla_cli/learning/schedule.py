"""How a stage of training moves its weights. Free of torch."""

import math
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """A linear warm-up over `warmup` of the stage's length, and a cosine from `lr` to `final_lr`.

    Gradients add up until `update_pages` pages have been seen.
    """

    optimiser: str
    lr: float
    final_lr: float
    batch: int
    update_pages: int = 1
    momentum: float = 0.937
    weight_decay: float = 0.0005
    warmup: float = 0.05

    def rate(self, progress: float) -> float:
        """The learning rate at a share of the stage's length."""
        cosine = self.final_lr + (self.lr - self.final_lr) * (1 + math.cos(math.pi * progress)) / 2
        return cosine * min(1.0, 0.02 + progress / self.warmup) if self.warmup else cosine

    def tuned(self, lr: float | None, batch: int | None) -> Self:
        """With a user's highest rate and batch, where they gave them. The final rate keeps its ratio."""
        lr = lr or self.lr
        return replace(self, batch=batch or self.batch, lr=lr, final_lr=self.final_lr * lr / self.lr)
