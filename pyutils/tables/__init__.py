"""The Parquet files that steps exchange, and readers for the tables that users bring."""
