import json
import re

from support import run_command

import mvface


def test_repr_of_a_face_and_of_a_result_is_one_line():
    result = next(mvface.track("demo"))
    assert re.fullmatch(r"<Face id=0 confidence=[\d.]+ box=\(.{9,30}\) pose=\(.{5,20}\)>", repr(result.faces[0]))
    assert "\n" not in repr(result) and len(repr(result)) < 400


def test_to_dict_equals_the_face_in_json_lines():
    line = run_command("track", "demo", "--end", 0.01, "--jsonl", "-", "--fields", "all").stdout
    (expected,), (face,) = json.loads(line)["faces"], next(mvface.track("demo")).faces
    assert json.loads(json.dumps(face.to_dict())) == face.to_dict() == expected
