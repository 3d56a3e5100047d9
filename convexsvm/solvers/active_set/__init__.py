"""Active-set methods, which take an approximate answer to the exact one."""
