"""Claiming runs, training them and storing what they report."""
