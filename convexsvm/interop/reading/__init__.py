"""Data files as people save them: tables, LIBSVM format, and lists of α."""
