"""Writes the findings as pages, tables and text for the terminal."""
