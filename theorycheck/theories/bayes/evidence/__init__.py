"""What many experiments say together."""
