"""Terms and births for objects with an outline."""
