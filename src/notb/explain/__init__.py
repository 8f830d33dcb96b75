"""Why designs differ: witnesses, diagnoses, questions for the designer, and reports."""
