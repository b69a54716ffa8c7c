"""Commands that measure accuracy and speed beside other tools. They need the evaluation data."""
