"""The Parquet files that steps exchange."""
