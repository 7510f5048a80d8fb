"""Camera-like and scanner-like copies of pages, with labels that follow the pixels. `step.augment` is the command."""
