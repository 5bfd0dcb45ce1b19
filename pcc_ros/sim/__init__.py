"""Procedural scenes and ray-cast sensors."""
