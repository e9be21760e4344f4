"""What the prior does to dimension, bias and coverage."""
