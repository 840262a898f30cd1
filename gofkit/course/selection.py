"""Which of a student's files counts, and what the instructor should know about the others."""

from pathlib import Path

from gofkit.course.exercise import Exercise
from gofkit.course.folder import Course, read_json
from gofkit.course.gradebook import Gradebook, Standing
from gofkit.course.notebook import Work, parse
from gofkit.course.origin import kept_origin, shares_a_word


def open_gradebook(course: Course, exercise: Exercise) -> Gradebook:
    data = read_json(course.data_file(exercise.name)).get("students", {})
    standings, contents = {}, {}
    for student in course.students:
        if student.id not in data:
            raise ValueError(f"{student.id} has no data for {exercise.name}: run `gofkit assign` again")
        standing = standings[student.id] = Standing(student, data[student.id])
        # Canvas numbers its uploads, so there the order in which the batches were graded does not matter.
        files = course.received(exercise.name, student)
        if all(kept_origin(path.name).attachment for path in files):
            files.sort(key=lambda path: kept_origin(path.name).attachment)
        standing.received = [path.name for path in files]
        if files:
            contents[student.id] = hash(_choose(standing, files, exercise).read_bytes())

    for standing in standings.values():
        if not standing.work:
            continue
        student, owner = standing.student, standings.get(standing.work.handed_to)
        if kept_origin(standing.file).is_groups:
            group = [s for s in standings.values() if s.student.group == student.group]
            group = [s for s in group if contents.get(s.student.id) == contents[student.id]]
            lead = next((member for member in group if member is owner), group[0])
            standing.group = [member.student.id for member in group]
            standing.marked_with = "" if lead is standing else lead.student.id
            if owner and owner.student.group == student.group:
                standing.data = data[owner.student.id]
                continue
        if standing.work.handed_to not in ("", student.id):
            standing.notes.append(f"this notebook was handed out to {standing.work.handed_to[:150]}")
        elif (name := kept_origin(standing.file).moodle_name) and not shares_a_word(name, student):
            standing.notes.append(f"this file came from {name}, and was matched by the id inside it")
    return Gradebook(exercise, list(standings.values()))


def _choose(standing: Standing, files: list[Path], exercise: Exercise) -> Path:
    """The last notebook counts, unless it attempts at most half as many tasks as another."""
    works = {path: Work(notebook, exercise) for path in files if (notebook := parse(path.read_bytes()))}
    attempts = {path: work.attempts for path, work in works.items()}
    worked = [path for path in works if attempts[path] > max(attempts.values()) / 2]
    chosen = (worked or list(works) or files)[-1]
    standing.file, standing.work = chosen.name, works.get(chosen)
    if others := [path.name for path in files if path != chosen]:
        why = (
            "" if chosen == files[-1] else ", because what came later has little or no work that can be read"
        )
        standing.notes.append(f"{chosen.name} counts{why}; also received: {', '.join(others)}")
    if standing.work:
        _find_written_answers(standing, standing.work, {path.name: work for path, work in works.items()})
    return chosen


def _find_written_answers(standing: Standing, work: Work, works: dict[str, Work]) -> None:
    """A question gets 0 unread only if no file holds any text that could be its answer."""
    for question, cells in work.written.items():
        elsewhere = [name for name, other in works.items() if other.written[question]]
        if not cells and elsewhere:
            cells = works[elsewhere[-1]].written[question]
            standing.notes.append(f"the answer to {question} is only in {elsewhere[-1]}")
        elif not cells and (cells := work.stray_text()):
            standing.notes.append(f"the answer to {question} is not in its place, so other text is shown")
        standing.answers[question] = cells
