"""Results, on the disk and in memory."""
