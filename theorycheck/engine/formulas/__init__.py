"""The four kinds of claim that are written as formulas."""
