"""Checks any statement about any simulation. It knows no model, prior or theorem."""
