# Include this file in a Snakefile to measure its jobs. docs/workflows.md has the rest.
# Snakemake puts the folder of an included file on Python's path.
try:
    import jobgauge_hook
except ImportError as jobgauge_error:
    print("jobgauge: warning: this runs unmeasured:", jobgauge_error, file=__import__("sys").stderr)
else:
    jobgauge_hook.install(workflow)
