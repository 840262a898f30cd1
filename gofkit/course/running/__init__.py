"""Running a notebook apart from its tests, so that the student's code can neither read nor forge them.

    sandbox ──steps──► examiner ◄──link──► kernel
    (the grader)       (the tests)         (the student's cells)

`sandbox` starts the other two, through `isolation` and `start`, and holds them to the limits. The examiner's
`namespace` fetches the student's names over the `link`, as `plain` data or as `handles`, and `guard` says how
far those are trusted. `surroundings` carries files, printed text and warnings across.
"""
