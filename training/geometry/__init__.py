"""Shape PCA, ridge regression and 3D head geometry."""
