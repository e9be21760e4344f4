"""Claims: statements about named columns, and the formulas that they are written in."""
