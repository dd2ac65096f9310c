import json
import warnings
from pathlib import Path

import pytest

from curbside import InputError
from curbside.graph import Consultant
from curbside.models import encoders


def test_every_history_that_is_given_is_read(cli, film):
    code, out, _ = cli("consult", film, "--history", "Coughing up blood.", "--history", "A smoker.", "--json")
    assert (code, json.loads(out)["history"]) == (0, "Coughing up blood.\nA smoker.")


def test_every_bad_case_of_a_file_is_named_at_once(cli, film_cases):
    cases = film_cases(4)
    for number in (1, 3):
        Path(f"{number}.png").write_bytes(b"not an image")
    code, _, errors = cli("consult", cases)
    assert (code, "c1 was not read" in errors, "c3 was not read" in errors) == (2, True, True)


def test_no_decoders_warning_escapes_from_a_list(cli, labelled, monkeypatch, recwarn):
    admit = Consultant.admit
    monkeypatch.setattr(Consultant, "admit", lambda *given: warnings.warn("Doe^Jane", stacklevel=1) or admit(*given))
    assert cli("consult", labelled(2))[0] == 0
    assert not [warning for warning in recwarn if "Doe" in str(warning.message)]


def test_an_unknown_runtime_is_refused(monkeypatch):
    monkeypatch.setenv("CURBSIDE_RUNTIME", "tourch")
    with pytest.raises(InputError, match="onnx or torch"):
        encoders.embed("any", "cpu", ["text"])
