"""Peers for Gaussian graphical models."""

import numpy as np


def graphical_lasso_cv(X):
    from sklearn.covariance import GraphicalLassoCV

    return lambda: np.argwhere(np.triu(GraphicalLassoCV().fit(X).precision_, 1))
