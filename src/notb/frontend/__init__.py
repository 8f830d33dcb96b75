"""slang's tree to a design. The only user of pyslang, which loads in worker processes alone."""
