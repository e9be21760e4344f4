"""Checks any statement about any simulation. It knows no model and no theorem."""
