"""The structured form that every formulation shares, and the spaces its points lie in."""
