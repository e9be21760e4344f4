"""The judges that all claims share. They take estimates, and return numbers and enumerations."""
