"""Does the theory cover a user's own table or fitted model?"""
