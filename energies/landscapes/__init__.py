"""Terms and births for roofs, crowns and craters."""
