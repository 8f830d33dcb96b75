"""The public functions, and the Session that they run on. Every command is a thin layer over one of them."""
