"""The GAN: what it sees, its networks, losses and weights, and fusion with the scan."""
