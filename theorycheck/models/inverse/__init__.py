"""Inverse problems on the unit square. Only `elements` needs scikit-fem, and it is imported when a problem is built."""
