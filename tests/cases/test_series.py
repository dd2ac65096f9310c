import pydicom
import pytest
from pydicom.data import get_testdata_file

from curbside import InputError


@pytest.fixture
def series(tmp_path):
    (tmp_path / "ct").mkdir()
    (tmp_path / "ct" / "notes.txt").write_text("not a slice")
    for n in range(9):
        data = pydicom.dcmread(get_testdata_file("CT_small.dcm", download=False))
        data.ImagePositionPatient = [0, 0, n]
        data.PixelData = (data.pixel_array * (data.pixel_array > 200 + 100 * n)).tobytes()
        data.save_as(tmp_path / "ct" / f"{(n * 4) % 9}")
    return tmp_path / "ct"


def test_the_result_says_which_slices_were_read(ask, series):
    warnings = ask(case={"images": [series]}).warnings
    assert [f"Image {n}: slice {3 * n - 1} of 9 was read." for n in (1, 2, 3)] == warnings[:3]


def test_two_patients_in_one_folder_are_refused(ask, series):
    pydicom.dcmread(get_testdata_file("MR_small.dcm", download=False)).save_as(series / "other")
    with pytest.raises(InputError, match="2 patients"):
        ask(case={"images": [series]})
