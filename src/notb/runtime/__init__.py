"""Jobs on worker processes, with limits and a cache."""
