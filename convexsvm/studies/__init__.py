"""Many solves of one problem: paths and cross-validation."""
