"""The claims that are no formulas. Each says what a replicate measures, how it is judged, and what to plot."""
