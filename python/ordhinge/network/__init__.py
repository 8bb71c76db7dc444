"""Networks of conditional dependence among zero-inflated variables."""
