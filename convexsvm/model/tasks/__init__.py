"""What differs between classifying, regression and finding outliers, once there is a model."""
