"""Frozen values and the rules over them. No SQL, no torch."""
