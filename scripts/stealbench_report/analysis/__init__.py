"""Turns trials into estimates, tests and verdicts. It formats and draws nothing."""
