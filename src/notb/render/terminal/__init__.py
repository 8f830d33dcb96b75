"""Results in the terminal. All text goes through `layout.plain`, so a name is never markup."""
