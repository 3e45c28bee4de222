"""From tiles to slides to patients."""
