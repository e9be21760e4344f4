"""From a claim and its evidence to a finding, and from its numbers to words."""
