"""An image brought to the scale and polarity that a model works at."""
