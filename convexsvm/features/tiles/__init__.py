"""The kernel matrix, evaluated a tile at a time and never held whole."""
