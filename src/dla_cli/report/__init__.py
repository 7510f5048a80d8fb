"""Pictures of pages and their blocks, and the HTML report on a workspace."""
