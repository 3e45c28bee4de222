"""From predictions to scores, calibration, evidence and a verdict, whichever way they were made."""
