"""The paper's benchmark and experiments. `docs/paper.md` has the protocol and the results."""
