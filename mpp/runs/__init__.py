"""One runner for images and seeds (`job`), and the one owner of their results (`folder`)."""
