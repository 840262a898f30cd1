"""Handing out exercises in nbgrader's cell format, and grading them. See docs/teaching.md.

`assign` reads a `roster` and each `exercise`, draws the students' data, and fills the course `folder`.

`grade` takes in the `submissions`, and makes a `plan` of steps for each student's `notebook`, which goes to
`running`. The replies and the instructor's `marks` make the `gradebook`, which gives the `reports` and the
`uploads`.
"""
