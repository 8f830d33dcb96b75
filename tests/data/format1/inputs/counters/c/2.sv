module count(
