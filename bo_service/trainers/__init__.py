"""Agents, functions and commands behind one protocol."""
