"""Training: shapes, partial views of them, and the loop."""
