"""Handing out exercises in nbgrader's cell format, and grading them. See docs/teaching.md."""
