"""Turns a stealbench run folder into plots and a report.

Imports run one way: render -> plots -> analysis -> load -> the modules beside this one.
"""
