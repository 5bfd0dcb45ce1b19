"""Networks for the paper's task: one upright object in the unit sphere, whole, from a part of it or from noise."""
