"""Pictures of pages and their blocks."""
