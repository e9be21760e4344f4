"""One statement per file: what a replicate measures, the bound, how it is judged, and what to plot."""
