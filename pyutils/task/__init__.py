"""What every worker needs to run as a Nextflow task."""
