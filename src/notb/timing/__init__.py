"""Comparisons that leave timing open: a fixed latency, or transfers on channels. This runs in workers."""
