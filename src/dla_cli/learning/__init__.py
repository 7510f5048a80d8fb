"""What training a detector and training a shape model have in common."""
