"""The pages in the browser: the one that reviews a results folder, and the report."""
