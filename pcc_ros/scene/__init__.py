"""Geometry of one frame and memory across frames. Nothing here is learned."""
