"""From a user's file, table or fitted model to a regression."""
