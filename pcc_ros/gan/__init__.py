"""The GAN: what it sees, and its networks, losses and weights."""
