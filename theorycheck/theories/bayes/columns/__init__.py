"""What can be measured on a block of data sets, each thing once."""
