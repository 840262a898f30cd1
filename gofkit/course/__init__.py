"""Handing out exercises in nbgrader's cell format, and grading them. See docs/teaching.md.

`assign` reads a `roster` and each `exercise`, draws the students' data, and fills the course `folder`.

`grade` takes in the `submissions`, and turns each student's `notebook` into steps for `running`. The
replies and the instructor's `marks` make the `gradebook`, from which the `reports` are written.
"""
