"""Trained policies as their users meet them: acting on observations, saved and loaded."""
