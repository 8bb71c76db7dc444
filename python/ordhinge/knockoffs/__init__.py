"""Variable selection by row-permuted knockoffs: draws, sweeps, rules and the selector."""
