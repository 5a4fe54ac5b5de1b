"""Code that the tests share. No test file imports another test file."""
