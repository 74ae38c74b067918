import pytest

from poollab.cli.read import read
from poollab.errors import InputError
from tests.readers.exports import BMG


def test_csv(text_file, capsys):
    read(text_file("well,target,result\nA1,=N,27.5\nA2,=N,0\nA3,=N,\nA4,=N,?\n"), csv=True)
    assert capsys.readouterr().out.splitlines() == [
        "plate,well,target,state,value",
        ",A1,'=N,detected,27.5",
        ",A2,'=N,not_detected,",
        ",A3,'=N,invalid,",
        ",A4,'=N,invalid,",
    ]


def test_a_signal_is_judged_only_by_an_assay(text_file, capsys):
    read(text_file(BMG), csv=True)
    assert ",A2,,measured,1.25" in capsys.readouterr().out
    read(text_file(BMG), csv=True, assay="elisa")
    assert ",A2,,detected,1.25" in capsys.readouterr().out


def test_map_is_legible_without_colour(text_file, capsys):
    read(text_file("well,target,result\nA1,[red]N,27.5\nA2,[red]N,neg\nB1,[red]N,fail\n"))
    out = capsys.readouterr().out
    assert 'Target "[red]N"' in out
    assert "A 27.5+     -     ." in out
    assert "1 detected (+)  1 not detected (-)  1 invalid (x)" in out


def test_pools_are_listed(text_file, capsys):
    read(text_file("pool_id,result\nP01,pos\n"))
    assert "P01:     +" in capsys.readouterr().out


def test_a_number_that_is_no_ct_names_the_file(text_file):
    with pytest.raises(InputError, match=r"file\.csv, row 2.*--assay"):
        read(text_file("well,result\nA1,5400\n"))
