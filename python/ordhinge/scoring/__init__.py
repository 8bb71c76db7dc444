"""From observed values to ordered classes and latent scores, free of sequencing depth."""
