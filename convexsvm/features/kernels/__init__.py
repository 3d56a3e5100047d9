"""Kernels, their algebra, and bases."""
