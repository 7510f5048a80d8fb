"""A trained detector as MinerU's layout model. `step.export_mineru` is the entry point."""
