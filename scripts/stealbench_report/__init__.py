"""Statistics, plots and the report, made from a run folder and nothing else."""
