"""NN-MARS: logistic and ordinal regression on two learned hinges a feature."""
