"""Logged transitions, their pseudo-counts, and a cache for both."""
