"""The one supervisor of child processes: workers, solvers, simulators and users' commands."""
