"""The default rule: a latent Gaussian model, seen through ordered classes and counting noise."""
