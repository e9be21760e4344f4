"""The chapters and figures that this theory adds to a report."""
