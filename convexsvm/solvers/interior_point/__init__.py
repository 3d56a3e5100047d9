"""The interior-point method (IPM), for explicit features."""
