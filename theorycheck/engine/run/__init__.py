"""From experiments to tables."""
