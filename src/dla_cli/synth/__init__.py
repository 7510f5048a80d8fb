"""New labelled pages from the blocks of real ones. `step.synthesise` is the entry point."""
