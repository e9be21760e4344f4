"""The posterior mass far from the mode."""
