"""Figures, Markdown and HTML. Everything here reads results, and computes none."""
