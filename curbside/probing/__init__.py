"""Linear probes on hidden states, image encoders and the history: fitting, calibration and probe files."""
