"""One statement per file: what a replicate measures, how it is judged, and what to plot."""
