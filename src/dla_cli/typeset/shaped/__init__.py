"""`demo:shapes`: pages on which one text wraps round another."""
